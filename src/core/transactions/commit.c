// A warp's commit, from its core's side: it reads the logs back, takes a ticket, sends the parcels,
// and turns the units' votes into outcomes. memory/commit.h has the protocol.
#include <stdlib.h>

#include "core/transactions/transactions.h"

enum { ENTRY_BYTES = 2 * WORD_BYTES };

SIMTLAB_COUNTER(silent_commits, "tm.silent_commits", "transactions",
                "That only read, and that timers showed to need no validation");
SIMTLAB_COUNTER(warp_aborts, "tm.warp_aborts", "transactions",
                "Of tm.aborts, those that conflicted with another thread of their warp");
SIMTLAB_COUNTER(messages, "tm.messages", "packets", "That cores sent to commit units");

struct Batch {
    SimtlabLanes lanes, failed;
    CommitPart *parts;
    unsigned votes_due;
};

// A warp slot's, which its commits use in turn. Nothing in the arrays moves once a parcel is sent.
struct Commit {
    Client client; // first; woken for its next step, and given the units' messages
    Transactor *transactor;
    Core *core;
    const SimtlabCounter *flits;
    SimtlabLanes lanes, valid; // the first still need the commit units
    unsigned rows_due, receipts_due;
    uint64_t ticket;
    Batch batches[SIMTLAB_MAX_LANES];
    Parcel *parcels; // by partition
    ARRAY(struct Sorted) sorted;
    ARRAY(CommitEntry) entries;
    ARRAY(CommitPart) parts;
    ARRAY(Request) packets;
};

// An entry, and where it goes among those of its commit.
typedef struct Sorted {
    unsigned partition, batch;
    uint64_t line; // zero unless accesses are coalesced
    unsigned sequence;
    CommitEntry entry;
} Sorted;

static SimtlabLogs *logs_of(const Commit *commit)
{
    return commit->transactor->warp->warp->logs;
}

static Request message_for(Commit *commit, void (*deliver)(struct Slice *, Request *))
{
    return (Request){{commit->core->number, SIMTLAB_NO_WARP, .for_load = false},
                     .kind = REQUEST_MESSAGE,
                     .purpose = FOR_CLIENT,
                     .deliver = deliver,
                     .owner = &commit->client};
}

static void send(Commit *commit, const Parcel *to, Request *message, unsigned bytes)
{
    Core *core = commit->core;
    Crossbar *crossbar = core->chip->crossbar;
    crossbar_post(crossbar, core->port,
                  &crossbar->slices[(to - commit->parcels) * crossbar->slices_each], message, bytes,
                  core->now * core->chip->periods.core);
    simtlab_count(core->counts, commit->flits, message->flits);
    simtlab_count(core->counts, &messages, 1);
    core->lsu_wake = 0; // if it is blocked, the reason may now be another
}

static void send_outcome(Commit *commit, const Batch *batch)
{
    SimtlabLanes valid = batch->lanes & ~batch->failed;
    commit->valid |= valid;
    for (CommitPart *part = batch->parts; part; part = part->sibling) {
        part->passed = valid & ~logs_of(commit)->faulty;
        send(commit, part->parcel, &part->message, 0);
    }
}

static void hear(Client *client, const Request *message)
{
    Commit *commit = (Commit *)client;
    if (message->deliver == commit_unit_take_parcel) {
        if (--commit->receipts_due == 0)
            transaction_ended(commit->transactor, commit->valid);
        return;
    }
    const CommitPart *vote = (const CommitPart *)message;
    vote->batch->failed |= vote->failed;
    if (--vote->batch->votes_due == 0)
        send_outcome(commit, vote->batch);
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int in_sending_order(const void *left, const void *right)
{
    const Sorted *a = left;
    const Sorted *b = right;
    int order = compare_numbers(a->partition, b->partition);
    order = order ? order : compare_numbers(a->batch, b->batch);
    order = order ? order : compare_numbers(a->entry.writes, b->entry.writes);
    order = order ? order : compare_numbers(a->line, b->line);
    return order ? order : compare_numbers(a->sequence, b->sequence);
}

static void sort_log(Commit *commit, unsigned lane, SimtlabLog log)
{
    const Chip *chip = commit->core->chip;
    bool is_one_batch = commit->core->transactions->model->resolver.resolve;
    unsigned batch = is_one_batch ? 0 : lane;
    commit->batches[batch].lanes |= simtlab_bit(lane);
    EACH (logged, logs_of(commit)->attempts[lane].logs[log]) {
        uint64_t line = logged->word / LINE_BYTES;
        Home home = crossbar_home(chip->crossbar, line);
        PUSH(chip->arena, commit->sorted,
             (Sorted){home.slice / chip->crossbar->slices_each,
                      batch,
                      is_one_batch ? line : 0,
                      commit->sorted.count,
                      {*logged, home, (uint8_t)lane, .writes = log == SIMTLAB_WRITE_LOG}});
    }
}

static void sort_entries(Commit *commit)
{
    commit->sorted.count = commit->entries.count = 0;
    for (unsigned i = 0; i < SIMTLAB_MAX_LANES; i++)
        commit->batches[i] = (Batch){0};
    EACH_BIT (lane, commit->lanes) {
        if (!is_serial(commit->core->transactions))
            sort_log(commit, lane, SIMTLAB_READ_LOG);
        sort_log(commit, lane, SIMTLAB_WRITE_LOG);
    }
    qsort(commit->sorted.items, commit->sorted.count, sizeof(Sorted), in_sending_order);
    EACH (sorted, commit->sorted)
        PUSH(commit->core->chip->arena, commit->entries, sorted->entry);
}

static void make_parts(Commit *commit)
{
    commit->parts.count = 0;
    for (unsigned i = 0; i < commit->sorted.count; i++) {
        const Sorted *sorted = &commit->sorted.items[i];
        if (i == 0 || sorted[-1].partition != sorted->partition ||
            sorted[-1].batch != sorted->batch)
            PUSH(commit->core->chip->arena, commit->parts,
                 (CommitPart){message_for(commit, commit_unit_take_outcome),
                              .parcel = &commit->parcels[sorted->partition],
                              .entries = &commit->entries.items[i],
                              .batch = &commit->batches[sorted->batch],
                              .has_voted = is_serial(commit->core->transactions)});
        CommitPart *part = &commit->parts.items[commit->parts.count - 1];
        part->entry_count++;
        part->lanes |= simtlab_bit(sorted->entry.lane);
    }
    for (unsigned i = commit->parts.count; i-- > 0;) {
        CommitPart *part = &commit->parts.items[i];
        part->next = part->parcel->parts;
        part->parcel->parts = part;
        part->parcel->unretired++;
        part->sibling = part->batch->parts;
        part->batch->parts = part;
        part->batch->votes_due++;
    }
}

static void send_parcels(Commit *commit)
{
    const Chip *chip = commit->core->chip;
    commit->packets.count = 0;
    for (unsigned i = 0; i < commit->entries.count * ENTRY_BYTES / LINE_BYTES; i++)
        PUSH(chip->arena, commit->packets, message_for(commit, commit_unit_take_packet));
    Request *packet = commit->packets.items;
    commit->receipts_due = chip->crossbar->partitions;
    for (Parcel *parcel = commit->parcels; parcel < commit->parcels + commit->receipts_due;
         parcel++) {
        unsigned bytes = 0;
        for (const CommitPart *part = parcel->parts; part; part = part->next)
            bytes += part->entry_count * ENTRY_BYTES;
        for (; bytes > LINE_BYTES; bytes -= LINE_BYTES)
            send(commit, parcel, packet++, LINE_BYTES);
        send(commit, parcel, &parcel->message, bytes);
    }
}

static void use_ticket(Client *client)
{
    Commit *commit = (Commit *)client;
    for (unsigned i = 0; i < commit->core->chip->crossbar->partitions; i++)
        commit->parcels[i] =
            (Parcel){message_for(commit, commit_unit_take_parcel), .ticket = commit->ticket};
    sort_entries(commit);
    make_parts(commit);
    send_parcels(commit);
    // With nothing to validate, nobody votes.
    for (unsigned i = 0; is_serial(commit->core->transactions) && i < SIMTLAB_MAX_LANES; i++)
        send_outcome(commit, &commit->batches[i]);
}

// An effect, whose second argument is its cycle.
static void give_ticket(void *subject, uint64_t cycle)
{
    Commit *commit = subject;
    commit->ticket = commit_order(commit->core)->tickets++;
    core_post(commit->core, &commit->client, cycle + commit->core->chip->dispatch_latency);
}

static void ask_for_ticket(Client *client)
{
    Commit *commit = (Commit *)client;
    Core *core = commit->core;
    client->wake = use_ticket;
    effects_add(core->chip->effects, core->now, (Effect){give_ticket, commit, core->now},
                TOUCHES_NOTHING);
}

static void resolve(Commit *commit)
{
    Core *core = commit->core;
    const TransactionUnit *unit = core->transactions;
    unsigned cycles = 0;
    if (unit->model->resolver.resolve) {
        SimtlabLanes kept =
            unit->model->resolver.resolve(unit->resolver, logs_of(commit), commit->lanes, &cycles);
        if (!kept || kept & ~commit->lanes)
            panic("tm.model kept no lane of a commit, or one that was not in it");
        simtlab_count(core->counts, &warp_aborts, count_bits(commit->lanes & ~kept));
        commit->lanes = kept;
    }
    commit->client.wake = ask_for_ticket;
    client_wake_at(core, &commit->client, core->now + 1 + cycles);
}

void commit_row_fetched(Commit *commit)
{
    if (--commit->rows_due == 0)
        resolve(commit);
}

static void fetch_logs(Commit *commit)
{
    const Transactor *transactor = commit->transactor;
    const WarpSlot *warp = transactor->warp;
    commit->rows_due = 1;
    for (SimtlabLog log = SIMTLAB_READ_LOG; log <= SIMTLAB_WRITE_LOG; log++)
        for (unsigned row = 0; row < transactor->rows[log]; row++, commit->rows_due++)
            simtlab_fetch(commit->core->transactions->logs[warp->scheduler->number],
                          log_row(transactor, log, row), warp->number, ROW_FETCHED);
    commit_row_fetched(commit);
}

// Commit units are only in the GPU's own partitions.
static bool logs_are_local(const Commit *commit)
{
    const Mapper *mapper = commit->core->chip->crossbar->mapper;
    const SimtlabLogs *logs = logs_of(commit);
    EACH_BIT (lane, commit->lanes)
        for (SimtlabLog log = SIMTLAB_READ_LOG; log <= SIMTLAB_WRITE_LOG; log++)
            EACH (entry, logs->attempts[lane].logs[log]) {
                if (!is_foreign(mapper, entry->word / LINE_BYTES))
                    continue;
                thread_fault(commit->transactor->warp->warp, lane,
                             commit->transactor->waits_at.instruction, ERROR_REFUSED,
                             "a transaction can use only its GPU's own memory, and not pinned, "
                             "managed or another GPU's");
                return false;
            }
    return true;
}

// Those that wrote nothing, and whose reads are known to have been valid at one time.
static SimtlabLanes find_silent(const Commit *commit)
{
    const TransactionUnit *unit = commit->core->transactions;
    SimtlabLanes silent = 0;
    EACH_BIT (lane, commit->lanes) {
        const Attempt *attempt = &logs_of(commit)->attempts[lane];
        if (attempt->logs[SIMTLAB_WRITE_LOG].count)
            continue;
        bool is_timely = attempt->first_read && !attempt->saw_change;
        simtlab_count(commit->core->counts, &silent_commits, is_timely);
        if (is_timely || is_serial(unit) || !attempt->logs[SIMTLAB_READ_LOG].count)
            silent |= simtlab_bit(lane);
    }
    return silent;
}

static Commit *create_commit(Transactor *transactor)
{
    Core *core = transactor->warp->scheduler->core;
    Commit *commit = NEW(core->chip->arena, Commit);
    commit->client.reply = hear;
    commit->transactor = transactor;
    commit->core = core;
    commit->flits = counter_named("crossbar.request_flits");
    commit->parcels = NEW_ARRAY(core->chip->arena, Parcel, core->chip->crossbar->partitions);
    return commit;
}

void commit_start(Transactor *transactor)
{
    if (!transactor->commit)
        transactor->commit = create_commit(transactor);
    Commit *commit = transactor->commit;
    const SimtlabLogs *logs = logs_of(commit);
    commit->lanes = transactor->waits_at.active & logs->open & ~logs->expired;
    if (!logs_are_local(commit)) {
        commit->core->halted = true;
        return;
    }
    commit->valid = find_silent(commit);
    commit->lanes &= ~commit->valid;
    if (commit->lanes)
        fetch_logs(commit);
    else
        transaction_ended(transactor, commit->valid);
}
