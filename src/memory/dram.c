#include "memory/dram.h"

#include "memory/dram_shape.h"

SIMTLAB_POLICY(scheduler, "dram.scheduler", "fr-fcfs", "dram.scheduler",
               "Which request a bank serves next");
SIMTLAB_POLICY(prefetcher, "l2.prefetch", "none", "l2.prefetch",
               "What DRAM sends to the L2 unasked");

SIMTLAB_COUNTER(reads, "dram.reads", "sectors", "Read from DRAM");
SIMTLAB_COUNTER(writes, "dram.writes", "sectors", "Written to DRAM");
SIMTLAB_COUNTER(requests, "dram.requests", "requests", "Reads and writes, each of up to a line");
SIMTLAB_COUNTER(activates, "dram.activates", "rows", "Rows opened");
SIMTLAB_COUNTER(precharges, "dram.precharges", "rows", "Rows closed to open another");
SIMTLAB_COUNTER(turnarounds, "dram.turnarounds", "events", "Changes between reading and writing");
SIMTLAB_COUNTER(refreshes, "dram.refreshes", "events",
                "Refreshes that were under way while their channel had work");
SIMTLAB_COUNTER(row_hits, "dram.row_hits", "requests", "That found their row open");
SIMTLAB_COUNTER(urgent_requests, "dram.urgent_requests", "requests",
                "That l2.policy put in the queue that goes first");
SIMTLAB_COUNTER(active_cycles, "dram.active_cycles", "DRAM cycles",
                "Summed over channels, for which each had a request waiting or moving data");
SIMTLAB_COUNTER(bank_cycles, "dram.bank_cycles", "DRAM cycles",
                "The same over banks; over dram.active_cycles, the bank-level parallelism");
SIMTLAB_COUNTER(bus_cycles, "dram.bus_cycles", "DRAM cycles",
                "In which data moved; over dram.active_cycles, the DRAM efficiency");

static const char *prefetcher_is_whole(const Config *config)
{
    const SimtlabPrefetchHooks *hooks = &config_mechanism(config, &prefetcher)->prefetch;
    return !hooks->served == !hooks->next && !hooks->banks == !hooks->next
               ? NULL
               : "this l2.prefetch must fill all of prefetch.served, prefetch.banks and "
                 "prefetch.next";
}
SIMTLAB_RULE(prefetcher_is_whole);

typedef struct {
    SimtlabDramRequest public;
    Transfer transfer;
    uint64_t order;
} Job;

// Measures the cycles in which a bank or a channel has any request.
typedef struct {
    unsigned requests;
    uint64_t counted_until;
} Activity;

// Times here are the first DRAM cycles at which something is allowed.
typedef struct {
    Job *job;
    uint64_t activate, column, precharge;
    bool just_opened;    // and not yet used
    uint64_t first_line; // of the row that it last used
    Activity activity;
} Bank;

struct Dram {
    Clock clock;
    uint64_t wake;
    Pool jobs;
    uint64_t arrivals, busy; // `busy` has a bit for each bank with a job
    Bank *banks;
    uint64_t *open_rows;
    uint64_t activate, read, write, refresh;
    uint64_t refresh_interval; // between one turn and the next
    bool writing;
    Activity activity;

    DramShape shape;
    const SimtlabDramHooks *scheduler;
    void *queue, *urgent_queue; // the scheduler's states; the second is made when first needed
    unsigned urgent_count;
    const SimtlabPrefetchHooks *prefetcher; // NULL for none
    void *prefetcher_state;
    SimtlabSite site;
    uint64_t *counts;
    DramDone *done;
    DramOffer *offer;
    void *context;
};

Dram *dram_create(Arena *arena, const Config *config, uint64_t *counts, DramDone *done,
                  void *context)
{
    Dram *dram = NEW(arena, Dram);
    *dram = (Dram){
        .clock.period = clock_periods(config).dram,
        .wake = NEVER,
        .jobs = POOL_OF(arena, Job),
        .shape = dram_shape(config),
        .done = done,
        .context = context,
    };
    dram->counts = counts;
    dram->refresh_interval = dram->shape.t.refi / dram->shape.refresh_turns;
    dram->refresh = dram->shape.t.refi ? dram->refresh_interval : NEVER;
    dram->banks = NEW_ARRAY(arena, Bank, dram->shape.rows.banks);
    dram->open_rows = NEW_ARRAY(arena, uint64_t, dram->shape.rows.banks);
    for (unsigned bank = 0; bank < dram->shape.rows.banks; bank++)
        dram->open_rows[bank] = SIMTLAB_NO_ROW;

    const SimtlabMechanism *mechanism = config_mechanism(config, &scheduler);
    dram->site = (SimtlabSite){config, arena, counts, .banks = dram->shape.rows.banks};
    dram->scheduler = &mechanism->dram;
    dram->queue = mechanism_create(mechanism, &dram->site);
    return dram;
}

void dram_offer_prefetches(Dram *dram, DramOffer *offer)
{
    const SimtlabMechanism *mechanism = config_mechanism(dram->site.config, &prefetcher);
    dram->offer = offer;
    dram->prefetcher = mechanism->prefetch.next ? &mechanism->prefetch : NULL;
    dram->prefetcher_state = mechanism_create(mechanism, &dram->site);
}

Clock *dram_clock(Dram *dram)
{
    return &dram->clock;
}

bool dram_full(const Dram *dram)
{
    return dram->jobs.in_use >= dram->shape.capacity;
}

Time dram_wake(const Dram *dram)
{
    return dram->wake == NEVER ? NEVER : edge_time(dram->clock, dram->wake);
}

static void begin_activity(Activity *activity, uint64_t cycle)
{
    if (activity->requests++ == 0)
        activity->counted_until = larger(activity->counted_until, cycle);
}

// Returns the cycles that have not been counted yet.
static uint64_t end_activity(Activity *activity, uint64_t cycle)
{
    uint64_t before = activity->counted_until;
    activity->requests--;
    activity->counted_until = larger(before, cycle);
    return activity->counted_until - before;
}

static void *join_urgent_queue(Dram *dram)
{
    if (!dram->urgent_queue)
        dram->urgent_queue =
            mechanism_create(config_mechanism(dram->site.config, &scheduler), &dram->site);
    dram->urgent_count++;
    simtlab_count(dram->counts, &urgent_requests, 1);
    return dram->urgent_queue;
}

void dram_add(Dram *dram, Transfer transfer, Time now)
{
    DramRow row = row_of(&dram->shape.rows, transfer.line);
    unsigned column = (unsigned)(transfer.line & low_bits(dram->shape.rows.shift));
    Job *job = pool_take(&dram->jobs);
    *job = (Job){
        {NULL, row.bank, row.number / dram->shape.rows.banks, transfer.write, column,
         transfer.label},
        transfer,
        dram->arrivals++,
    };
    dram->scheduler->add(transfer.urgent ? join_urgent_queue(dram) : dram->queue, &job->public);
    uint64_t cycle = edge_from(dram->clock, now + 1);
    begin_activity(&dram->activity, cycle);
    begin_activity(&dram->banks[row.bank].activity, cycle);
    dram->wake = smaller(dram->wake, cycle);
}

static void refresh_banks(Dram *dram, uint64_t banks, uint64_t due, uint64_t cycle)
{
    uint64_t start = due;
    EACH_BIT (bank, banks)
        start = larger(start, dram->banks[bank].precharge);
    uint64_t end = start + dram->shape.t.rp + dram->shape.t.rfc;
    EACH_BIT (bank, banks) {
        dram->open_rows[bank] = SIMTLAB_NO_ROW;
        dram->banks[bank].activate = larger(dram->banks[bank].activate, end);
    }
    simtlab_count(dram->counts, &refreshes, end > cycle);
}

// An idle channel sleeps through refreshes, and catches up with each bank's last when work comes.
static void refresh(Dram *dram, uint64_t cycle)
{
    uint64_t interval = dram->refresh_interval, turns = dram->shape.refresh_turns;
    uint64_t last = cycle / interval, missed = smaller(last - dram->refresh / interval + 1, turns);
    for (uint64_t turn = last + 1 - missed; turn <= last; turn++)
        refresh_banks(dram,
                      turns > 1 ? simtlab_bit(turn % turns) : low_bits(dram->shape.rows.banks),
                      turn * interval, cycle);
    dram->refresh = (last + 1) * interval;
}

static bool row_is_open(const Dram *dram, unsigned bank)
{
    return dram->open_rows[bank] == dram->banks[bank].job->public.row;
}

static uint64_t next_command_time(const Dram *dram, unsigned index)
{
    const Bank *bank = &dram->banks[index];
    if (row_is_open(dram, index))
        return larger(bank->column, bank->job->public.write ? dram->write : dram->read);
    if (dram->open_rows[index] == SIMTLAB_NO_ROW)
        return larger(bank->activate, dram->activate);
    return bank->precharge;
}

static void move_data(Dram *dram, Bank *bank, const Transfer *transfer, uint64_t cycle)
{
    bool write = transfer->write;
    unsigned sectors = count_sectors(transfer->sectors);
    uint64_t burst = divide_up((uint64_t)sectors * SECTOR_BYTES, dram->shape.width);
    uint64_t end = cycle + (write ? dram->shape.t.wl : dram->shape.t.cl) + burst;
    if (write) {
        dram->write = cycle + burst;
        dram->read = larger(dram->read, end + dram->shape.t.wtr);
    } else {
        dram->read = cycle + burst;
        dram->write = larger(dram->write,
                             larger(end + dram->shape.t.rtw, dram->shape.t.wl) - dram->shape.t.wl);
    }
    bank->precharge = larger(bank->precharge, write ? end + dram->shape.t.wr : cycle + burst);

    simtlab_count(dram->counts, write ? &writes : &reads, sectors);
    simtlab_count(dram->counts, &requests, 1);
    simtlab_count(dram->counts, &turnarounds, write != dram->writing);
    simtlab_count(dram->counts, &row_hits, !bank->just_opened);
    simtlab_count(dram->counts, &bus_cycles, burst);
    simtlab_count(dram->counts, &active_cycles, end_activity(&dram->activity, cycle + burst));
    simtlab_count(dram->counts, &bank_cycles, end_activity(&bank->activity, cycle + burst));
    dram->writing = write;
    bank->just_opened = false;
    dram->done(dram->context, transfer, edge_time(dram->clock, end + dram->shape.t.latency));
}

static void finish_job(Dram *dram, unsigned index, uint64_t cycle)
{
    Bank *bank = &dram->banks[index];
    Job *job = bank->job;
    if (dram->prefetcher) {
        bank->first_line = job->transfer.line - job->public.column;
        dram->prefetcher->served(dram->prefetcher_state, &job->public, bank->just_opened,
                                 (unsigned)dram->jobs.in_use - 1);
    }
    move_data(dram, bank, &job->transfer, cycle);
    dram->busy &= ~simtlab_bit(index);
    pool_give(&dram->jobs, job);
}

static void prefetch(Dram *dram, unsigned index, uint64_t cycle)
{
    Bank *bank = &dram->banks[index];
    unsigned column = dram->prefetcher->next(dram->prefetcher_state, index);
    if (column > low_bits(dram->shape.rows.shift))
        panic("l2.prefetch asked for line %u of a row, which has fewer", column);
    Transfer transfer = {.line = bank->first_line + column};
    dram->offer(dram->context, &transfer);
    if (!transfer.sectors)
        return;
    begin_activity(&dram->activity, cycle);
    begin_activity(&bank->activity, cycle);
    move_data(dram, bank, &transfer, cycle);
}

// They have an open row, which no request of theirs is about to use.
static uint64_t prefetching_banks(const Dram *dram)
{
    uint64_t banks = dram->prefetcher->banks(dram->prefetcher_state, dram->busy) &
                     low_bits(dram->shape.rows.banks);
    EACH_BIT (bank, banks)
        if (dram->open_rows[bank] == SIMTLAB_NO_ROW ||
            (dram->busy >> bank & 1 && row_is_open(dram, bank)))
            banks &= ~simtlab_bit(bank);
    return banks;
}

static void issue_command(Dram *dram, unsigned index, uint64_t cycle)
{
    Bank *bank = &dram->banks[index];
    if (row_is_open(dram, index)) {
        finish_job(dram, index, cycle);
    } else if (dram->open_rows[index] == SIMTLAB_NO_ROW) {
        dram->open_rows[index] = bank->job->public.row;
        bank->just_opened = true;
        dram->activate = cycle + dram->shape.t.rrd;
        bank->column = cycle + dram->shape.t.rcd;
        bank->precharge = cycle + dram->shape.t.ras;
        simtlab_count(dram->counts, &activates, 1);
    } else {
        dram->open_rows[index] = SIMTLAB_NO_ROW;
        bank->activate = cycle + dram->shape.t.rp;
        simtlab_count(dram->counts, &precharges, 1);
    }
}

// Returns how many.
static unsigned give_banks_jobs(Dram *dram, void *queue)
{
    for (unsigned given = 0;; given++) {
        uint64_t idle = low_bits(dram->shape.rows.banks) & ~dram->busy;
        Job *job = (Job *)dram->scheduler->take(queue, idle, dram->open_rows);
        if (!job)
            return given;
        if (!(idle & simtlab_bit(job->public.bank)))
            panic("dram.scheduler took a request for bank %u, which is busy", job->public.bank);
        dram->banks[job->public.bank].job = job;
        dram->busy |= simtlab_bit(job->public.bank);
    }
}

typedef struct {
    uint64_t cycle, wake;
    uint64_t rank; // of the best so far; lower goes first
    unsigned bank;
} Choice;

static void consider(Choice *choice, unsigned bank, uint64_t allowed, uint64_t rank)
{
    choice->wake = smaller(choice->wake, allowed);
    if (allowed <= choice->cycle && rank < choice->rank) {
        choice->rank = rank;
        choice->bank = bank;
    }
}

// Of the commands that are allowed now, one that moves data goes first, and then the oldest. A
// prefetch stands in for the request that it keeps waiting, or else goes last.
void dram_tick(Dram *dram, Time now)
{
    if (dram->wake == NEVER)
        return;
    uint64_t cycle = edge_from(dram->clock, now);
    if (cycle >= dram->refresh)
        refresh(dram, cycle);
    if (dram->urgent_count)
        dram->urgent_count -= give_banks_jobs(dram, dram->urgent_queue);
    give_banks_jobs(dram, dram->queue);

    uint64_t prefetching = dram->prefetcher ? prefetching_banks(dram) : 0;
    Choice choice = {cycle, dram->refresh, NEVER, 0};
    EACH_BIT (bank, dram->busy & ~prefetching)
        consider(&choice, bank, next_command_time(dram, bank),
                 dram->banks[bank].job->order | (uint64_t)!row_is_open(dram, bank) << 62);
    EACH_BIT (bank, prefetching)
        consider(&choice, bank, dram->read,
                 dram->busy >> bank & 1 ? dram->banks[bank].job->order : NEVER - 1);
    if (choice.rank != NEVER)
        (prefetching >> choice.bank & 1 ? prefetch : issue_command)(dram, choice.bank, cycle);
    bool has_work = dram->jobs.in_use || (dram->prefetcher && prefetching_banks(dram));
    dram->wake = has_work ? larger(choice.wake, cycle + 1) : NEVER;
}
