#include "exec/transactions.h"

#include <inttypes.h>

SIMTLAB_NUMBER(capacity, "tm.log_entries", "4096", 1, 32768, "words",
               "That a thread's read log can hold, and its write log");
SIMTLAB_NUMBER(watchdog, "tm.watchdog", "1024", 1, 1 << 30, "jumps",
               "In loops, after which a transaction is tried again and allowed twice as many");

static void create_logs(Warp *warp)
{
    const Grid *grid = warp->grid;
    SimtlabLogs *logs = simtlab_allocate(warp->block->scratch->arena, 1,
                                         sizeof *logs + grid->width * sizeof(Attempt));
    logs->capacity = (unsigned)simtlab_number(grid->config, &capacity);
    logs->first_patience = simtlab_number(grid->config, &watchdog);
    for (unsigned lane = 0; lane < grid->width; lane++)
        logs->attempts[lane].patience = logs->first_patience;
    warp->logs = logs;
}

void transaction_admit(Warp *warp, const Instruction *begin, SimtlabLanes lanes,
                       SimtlabLanes admitted)
{
    warp->logs->open |= admitted;
    set_predicate(warp, &begin->results[0], lanes, admitted);
}

bool transaction_excuses(Warp *warp, unsigned lane, Misstep misstep)
{
    SimtlabLogs *logs = warp->logs;
    if (!logs || !(logs->open & simtlab_bit(lane)))
        return false;
    if (!(logs->faulty & simtlab_bit(lane)))
        logs->attempts[lane].misstep = misstep;
    logs->faulty |= simtlab_bit(lane);
    return true;
}

static void forget(Attempt *attempt, bool undoes)
{
    for (unsigned i = attempt->undo.count; undoes && i-- > 0;)
        entry_write(&attempt->undo.items[i]);
    attempt->logs[SIMTLAB_READ_LOG].count = attempt->logs[SIMTLAB_WRITE_LOG].count = 0;
    attempt->undo.count = 0;
    attempt->jumps = attempt->first_read = 0;
    attempt->saw_change = false;
}

bool transaction_finish(Warp *warp, const Instruction *commit, SimtlabLanes lanes,
                        SimtlabLanes valid)
{
    SimtlabLogs *logs = warp->logs;
    if (valid & logs->faulty) {
        unsigned lane = simtlab_first(valid & logs->faulty);
        const Misstep *misstep = &logs->attempts[lane].misstep;
        thread_fault(warp, lane, misstep->instruction, misstep->kind,
                     "in a transaction, %s at 0x%" PRIx64, misstep->problem, misstep->address);
        return false;
    }
    EACH_BIT (lane, lanes & logs->open) {
        Attempt *attempt = &logs->attempts[lane];
        forget(attempt, !(valid >> lane & 1));
        if (valid >> lane & 1)
            attempt->patience = logs->first_patience;
        else if (logs->expired >> lane & 1)
            attempt->patience *= 2;
    }
    logs->open &= ~lanes;
    logs->faulty &= ~lanes;
    logs->expired &= ~lanes;
    set_predicate(warp, &commit->results[0], lanes, valid);
    return true;
}

static bool commit_alone(const Attempt *attempt, bool is_faulty)
{
    EACH (entry, attempt->logs[SIMTLAB_READ_LOG])
        if (!entry_is_current(entry))
            return false;
    if (!is_faulty)
        EACH (entry, attempt->logs[SIMTLAB_WRITE_LOG])
            entry_write(entry);
    return true;
}

static bool commit_at_once(Warp *warp, const Instruction *commit, SimtlabLanes lanes)
{
    const SimtlabLogs *logs = warp->logs;
    SimtlabLanes valid = 0;
    EACH_BIT (lane, lanes & ~logs->expired)
        valid |= (SimtlabLanes)commit_alone(&logs->attempts[lane], logs->faulty >> lane & 1)
                 << lane;
    return transaction_finish(warp, commit, lanes, valid);
}

// The second source says whether the jump that follows is the shortest way to the commit.
static void watch_jump(Warp *warp, const Instruction *watch, SimtlabLanes lanes)
{
    SimtlabLogs *logs = warp->logs;
    EACH_BIT (lane, lanes & ~logs->faulty)
        if (++logs->attempts[lane].jumps > logs->attempts[lane].patience)
            logs->expired |= simtlab_bit(lane);
    SimtlabLanes doomed = logs->faulty | logs->expired;
    SimtlabLanes chosen = source_predicate(warp, &watch->sources[0]);
    set_predicate(warp, &watch->results[0], lanes,
                  watch->sources[1].value ? chosen | doomed : chosen & ~doomed);
}

bool transaction_execute(Warp *warp, const Instruction *instruction, SimtlabLanes lanes)
{
    if (!warp->logs)
        create_logs(warp);
    disturb(warp->watch); // which does not see logs
    if (instruction->op == OP_TX_WATCH)
        watch_jump(warp, instruction, lanes);
    else if (warp->block->site.core)
        return true;
    else if (instruction->op == OP_TX_BEGIN)
        transaction_admit(warp, instruction, lanes, lanes);
    else
        return commit_at_once(warp, instruction, lanes);
    return true;
}

unsigned simtlab_log_length(const SimtlabLogs *logs, unsigned lane, SimtlabLog log)
{
    return logs->attempts[lane].logs[log].count;
}

uint64_t simtlab_logged_word(const SimtlabLogs *logs, unsigned lane, SimtlabLog log, unsigned i)
{
    return logs->attempts[lane].logs[log].items[i].word;
}
