// A warp waits at a begin for one of its core's places, and keeps it until all its lanes have
// committed. Its logs are rows of addresses and values, which it writes through the L1.
#include "core/transactions/transactions.h"

#include "core/hidden_memory.h"
#include "simtlab/mechanism.h"

// A row is an address and a value for each lane. Its offset has to fit 32 bits, so very long logs
// share lines.
enum { ROW_WORDS = 2, ROWS_APART = 1 << 10 };
#define LOG_SPAN \
    ((uint64_t)ROWS_APART * 2 * SIMTLAB_MAX_SLOTS * ROW_WORDS * WORD_BYTES * SIMTLAB_MAX_LANES)

SIMTLAB_NUMBER(places, "tm.warps", "2", 1, 1024, "warps",
               "Of a core, that can be in transactions at once");
SIMTLAB_NUMBER(latency, "tm.latency", "4", 1, 10000, "core cycles",
               "For a begin or a commit that has nothing to wait for");

SIMTLAB_COUNTER(attempts, "tm.attempts", "transactions", "That threads began, retries included");
SIMTLAB_COUNTER(commits, "tm.commits", "transactions", "That committed");
SIMTLAB_COUNTER(aborts, "tm.aborts", "transactions", "That had to be tried again");
SIMTLAB_COUNTER(expiries, "tm.watchdog_aborts", "transactions", "Of those, by tm.watchdog");
SIMTLAB_COUNTER(log_rows, "tm.log_rows", "rows", "Of addresses and values, that warps logged");
SIMTLAB_COUNTER(begin_cycles, "tm.begin_cycles", "core cycles",
                "Summed over warps, for which each waited to begin");
SIMTLAB_COUNTER(commit_cycles, "tm.commit_cycles", "core cycles",
                "Summed over warps, for which each waited at a commit");
SIMTLAB_COUNTER(warp_commits, "tm.warp_commits", "instructions", "Commits that warps issued");

CommitOrder *commit_order(const Core *core)
{
    const Chip *chip = core->chip;
    if (chip->crossbar->commit_order)
        return chip->crossbar->commit_order;
    CommitOrder *order = chip->crossbar->commit_order = NEW(chip->arena, CommitOrder);
    const SimtlabTimerHooks *timers = &core->transactions->model->timers;
    if (timers->create) {
        order->timers = timers;
        order->timer_state =
            timers->create(&(SimtlabSite){chip->config, chip->arena, .counts = chip->counts});
    }
    return order;
}

// The timer that a load's reply carries. A first read comes after every write so far.
static void note_reading(void *core, Attempt *attempt, uint64_t word)
{
    const CommitOrder *order = commit_order(core);
    if (!attempt->first_read)
        attempt->first_read = order->time + 1;
    attempt->saw_change |=
        order->timers->last_written(order->timer_state, word) >= attempt->first_read;
}

// Warps tend to be at the same row, so those lie together.
SimtlabSpillRange log_row(const Transactor *transactor, SimtlabLog log, unsigned row)
{
    const Scheduler *scheduler = transactor->warp->scheduler;
    uint32_t bytes = scheduler->core->warp_width * ROW_WORDS * WORD_BYTES;
    uint32_t index =
        (row % ROWS_APART * 2 + log) * scheduler->warp_count + transactor->warp->number;
    return (SimtlabSpillRange){index * bytes, bytes};
}

static void row_moved(void *self, unsigned warp, unsigned tag)
{
    const Scheduler *scheduler = self;
    if (tag == ROW_FETCHED)
        commit_row_fetched(
            scheduler->core->transactions->transactors[scheduler->warps[warp].index].commit);
}

static void start(Transactor *transactor, SimtlabLanes admitted)
{
    Core *core = transactor->warp->scheduler->core;
    Warp *warp = transactor->warp->warp;
    const Event *begin = &transactor->waits_at;
    transaction_admit(warp, begin->instruction, begin->active, admitted);
    warp->logs->reading = core->transactions->model->timers.create ? note_reading : NULL;
    warp->logs->reader = core;
    simtlab_count(core->counts, &attempts, count_bits(admitted));
    simtlab_count(core->counts, &begin_cycles, core->now - transactor->since);
    release_warp(*begin, core->now + core->transactions->latency);
}

static void take_turn(Client *client)
{
    Transactor *transactor = (Transactor *)client;
    start(transactor, simtlab_bit(simtlab_first(transactor->waits_at.active)));
}

static void create_unit(Core *core)
{
    const Chip *chip = core->chip;
    unsigned warps = core->scheduler_count * core->schedulers->warp_count;
    TransactionUnit *unit = core->transactions = NEW(chip->arena, TransactionUnit);
    *unit = (TransactionUnit){
        .core = core,
        .model = transaction_model(chip->config),
        .free_places = (unsigned)simtlab_number(chip->config, &places),
        .latency = (unsigned)simtlab_number(chip->config, &latency),
        .transactors = NEW_ARRAY(chip->arena, Transactor, warps),
        .logs = simtlab_allocate(chip->arena, core->scheduler_count, sizeof(void *)),
    };
    if (unit->model->resolver.create)
        unit->resolver = unit->model->resolver.create(
            &(SimtlabSite){chip->config, chip->arena, .counts = chip->counts});
    for (unsigned i = 0; i < warps; i++)
        unit->transactors[i] = (Transactor){{.wake = take_turn}, .warp = warp_slot(core, i)};
    for (unsigned i = 0; i < core->scheduler_count; i++)
        unit->logs[i] =
            spills_open(&core->schedulers[i], chip->arena,
                        LOG_START + (core->number * core->scheduler_count + i) * LOG_SPAN,
                        row_moved, &core->schedulers[i]);
    core->tells_issues = true;
}

static void give_turn(Transactor *transactor, uint64_t cycle)
{
    Core *core = transactor->warp->scheduler->core;
    core_post(core, &transactor->client, cycle + core->chip->dispatch_latency);
}

// These two are effects, whose second argument is their cycle.
static void join_line(void *subject, uint64_t cycle)
{
    Transactor *transactor = subject;
    CommitOrder *order = commit_order(transactor->warp->scheduler->core);
    transactor->next = NULL;
    *(order->first_in_line ? &order->last_in_line->next : &order->first_in_line) = transactor;
    order->last_in_line = transactor;
    if (order->first_in_line == transactor)
        give_turn(transactor, cycle);
}

static void leave_line(void *core, uint64_t cycle)
{
    CommitOrder *order = commit_order(core);
    order->first_in_line = order->first_in_line->next;
    if (order->first_in_line)
        give_turn(order->first_in_line, cycle);
}

static void begin_serially(Core *core, Transactor *transactor)
{
    if (transactor->warp->warp->logs->open)
        start(transactor, 0); // another path of the warp has the turn
    else
        effects_add(core->chip->effects, core->now, (Effect){join_line, transactor, core->now},
                    TOUCHES_NOTHING);
}

static void begin(TransactionUnit *unit, Transactor *transactor)
{
    transactor->unfinished |= transactor->waits_at.active;
    if (!transactor->has_place && !unit->free_places) {
        transactor->next = NULL;
        *(unit->first_waiting ? &unit->last_waiting->next : &unit->first_waiting) = transactor;
        unit->last_waiting = transactor;
        return;
    }
    unit->free_places -= !transactor->has_place;
    transactor->has_place = true;
    start(transactor, transactor->waits_at.active);
}

static void give_up_place(TransactionUnit *unit, Transactor *transactor)
{
    transactor->has_place = false;
    unit->free_places++;
    Transactor *next = unit->first_waiting;
    if (!next)
        return;
    unit->first_waiting = next->next;
    begin(unit, next);
}

static unsigned longest_log(const SimtlabLogs *logs, SimtlabLog log)
{
    uint64_t longest = 0;
    EACH_BIT (lane, logs->open)
        longest = larger(longest, simtlab_log_length(logs, lane, log));
    return (unsigned)longest;
}

void transaction_ended(Transactor *transactor, SimtlabLanes valid)
{
    Core *core = transactor->warp->scheduler->core;
    TransactionUnit *unit = core->transactions;
    Warp *warp = transactor->warp->warp;
    const Event *commit = &transactor->waits_at;
    SimtlabLanes tried = commit->active & warp->logs->open;
    simtlab_count(core->counts, &commits, count_bits(valid));
    simtlab_count(core->counts, &aborts, count_bits(tried & ~valid));
    simtlab_count(core->counts, &expiries, count_bits(tried & warp->logs->expired));
    simtlab_count(core->counts, &commit_cycles, core->now - transactor->since);
    core->halted |= !transaction_finish(warp, commit->instruction, commit->active, valid);
    release_warp(*commit, core->now + unit->latency);
    for (SimtlabLog log = SIMTLAB_READ_LOG; log <= SIMTLAB_WRITE_LOG; log++)
        transactor->rows[log] = longest_log(warp->logs, log);

    transactor->unfinished &= ~valid;
    if (is_serial(unit) && tried)
        effects_add(core->chip->effects, core->now, (Effect){leave_line, core, core->now},
                    TOUCHES_NOTHING);
    else if (transactor->has_place && !transactor->unfinished)
        give_up_place(unit, transactor);
}

static const char *why_impossible(const Core *core)
{
    if (lsu_has_fixed_latency(core->lsu))
        return "commit units, which this memory.model leaves out";
    return core->chip->crossbar->pages
               ? "each word's commit unit to be known, and under this package.pages it is not"
               : NULL;
}

void issue_transaction(Core *core, Event result)
{
    const Instruction *instruction = result.instruction;
    if (instruction->op == OP_TX_WATCH) {
        wheel_add(&core->wheel, result);
        return;
    }
    if (why_impossible(core)) {
        thread_fault(result.warp->warp, simtlab_first(result.lanes), instruction, ERROR_REFUSED,
                     "transactions need %s", why_impossible(core));
        core->halted = true;
        return;
    }
    if (!core->transactions)
        create_unit(core);
    TransactionUnit *unit = core->transactions;
    Transactor *transactor = &unit->transactors[result.warp->index];
    suspend_warp(result.warp, STALL_TRANSACTION);
    transactor->waits_at = result;
    transactor->since = core->now;
    simtlab_count(core->counts, &warp_commits, instruction->op == OP_TX_COMMIT);
    if (instruction->op == OP_TX_COMMIT)
        commit_start(transactor);
    else if (is_serial(unit))
        begin_serially(core, transactor);
    else
        begin(unit, transactor);
}

void transactions_note_issue(Core *core, const WarpSlot *warp, const Instruction *instruction)
{
    TransactionUnit *unit = core->transactions;
    if (!is_logged(instruction) || is_serial(unit))
        return;
    Transactor *transactor = &unit->transactors[warp->index];
    SimtlabLog log = instruction->op == OP_TX_LD ? SIMTLAB_READ_LOG : SIMTLAB_WRITE_LOG;
    unsigned longest = longest_log(warp->warp->logs, log);
    // Lanes with shorter logs add to an earlier row, which costs as much.
    unsigned first = (unsigned)smaller(transactor->rows[log], longest - (longest > 0));
    for (unsigned row = first; row < longest; row++)
        simtlab_spill(unit->logs[warp->scheduler->number], log_row(transactor, log, row),
                      warp->number, ROW_WRITTEN);
    simtlab_count(core->counts, &log_rows, longest - first);
    transactor->rows[log] = longest;
}
