#include "gpu/dispatch/dispatch.h"

#include "core/errands.h"
#include "gpu/dispatch/descriptions.h"
#include "gpu/dispatch/preemption.h"
#include "gpu/dispatch/room.h"
#include "gpu/dispatch/sharing.h"

SIMTLAB_NUMBER(latency, "dispatch.latency", "32", 1, 10000, "core cycles",
               "For a block to reach its core, or word of its end to come back");
SIMTLAB_NUMBER(interval, "dispatch.interval", "1", 1, 10000, "core cycles",
               "Between sending one block and the next");
SIMTLAB_NUMBER(setup, "dispatch.setup", "0", 0, 10000, "core cycles",
               "That it takes besides, to load a kernel's state into a core that last ran another");
SIMTLAB_POLICY(picker, "block.scheduler", "round-robin", "block.scheduler",
               "Which core gets the next block");

SIMTLAB_COUNTER(setup_waits, "dispatch.setup_cycles", "core cycles",
                "Summed over cores, for which each waited while others had dispatch.setup");

static const char *clocks_have_one_master(const Config *config)
{
    if (!config_mechanism(config, &picker)->blocks.speeds)
        return NULL;
    if (simtlab_setting(config, "gpu.count") > 1)
        return "this block.scheduler changes clocks, which all GPUs share, so gpu.count must be 1";
    return simtlab_selected(config, "clock.schedule", "none")
               ? NULL
               : "this block.scheduler changes clocks, so clock.schedule must be none";
}
SIMTLAB_RULE(clocks_have_one_master);

static const char *sampled_blocks_go_in_order(const Config *config)
{
    return config_mechanism(config, &picker)->blocks.plan && simtlab_setting(config, "sim.sample")
               ? "sim.sample (--sample) takes blocks in order, which this block.scheduler does not"
               : NULL;
}
SIMTLAB_RULE(sampled_blocks_go_in_order);

void dispatcher_init(Dispatcher *dispatcher, Chip *chip, Core *const *cores, Clocks *clocks)
{
    const Config *config = chip->config;
    SimtlabSite site = {config, chip->arena, chip->counts, .cores = chip->core_count};
    *dispatcher = (Dispatcher){
        .cores = cores,
        .counts = chip->counts,
        .core_count = chip->core_count,
        .group_cores = (unsigned)simtlab_setting(config, "cluster.cores"),
        .unused = simtlab_allocate(chip->arena, chip->core_count, sizeof *dispatcher->unused),
        .room = NEW_ARRAY(chip->arena, unsigned, chip->core_count),
        .offered = NEW_ARRAY(chip->arena, unsigned, chip->core_count),
        .picker = &config_mechanism(config, &picker)->blocks,
        .picker_state = mechanism_create(config_mechanism(config, &picker), &site),
        .ended = {.arena = chip->arena, .alarm = &dispatcher->alarm},
        .words = {.arena = chip->arena, .alarm = &dispatcher->alarm},
        .answers = {.arena = chip->arena, .alarm = &dispatcher->alarm},
        .preemptor = preemptor_create(dispatcher, chip),
        .tenancy = tenancy_create(chip),
        .clocks = clocks,
        .speeds = clocks->speeds,
        .alarm = NEVER,
        .period = chip->periods.core,
        .latency = simtlab_number(config, &latency),
        .interval = simtlab_number(config, &interval),
        .setup = simtlab_number(config, &setup),
        .loaded = simtlab_allocate(chip->arena, chip->core_count, sizeof *dispatcher->loaded),
        .next_review = NEVER,
    };
    chip->to_dispatcher = &dispatcher->words;
    chip->dispatch_latency = dispatcher->latency;
    for (unsigned core = 0; core < chip->core_count; core++)
        core_capacity(config, dispatcher->unused[core]);
}

static bool goes_before(const Claim *claim, const Claim *other)
{
    const Launch *own = &claim->grid->launch;
    const Launch *others = &other->grid->launch;
    return own->priority != others->priority ? own->priority < others->priority
                                             : own->number < others->number;
}

// It may be in the queue already.
static void join_queue(Dispatcher *dispatcher, Claim *claim, uint64_t ready)
{
    Claim **link = &dispatcher->claims;
    while (*link && goes_before(*link, claim))
        link = &(*link)->next;
    if (*link != claim) {
        claim->next = *link;
        *link = claim;
    }
    dispatcher->next_review = smaller(dispatcher->next_review, ready);
}

void dispatcher_add(Dispatcher *dispatcher, Kernel *kernel, const Occupancy *occupancy,
                    uint64_t first_dispatch)
{
    Arena *arena = kernel->grid->arena;
    Claim *claim = NEW(arena, Claim);
    *claim = (Claim){
        .grid = kernel->grid,
        .occupancy = *occupancy,
        .first_dispatch = first_dispatch,
        .resident = NEW_ARRAY(arena, unsigned, dispatcher->core_count),
    };
    if (dispatcher->picker->plan && kernel->grid->cluster_size == 1)
        claim->plan =
            dispatcher->picker->plan(dispatcher->picker_state, arena, kernel->grid->block_count);
    kernel->dispatcher = &dispatcher->ended;
    kernel->dispatch_latency = dispatcher->latency;
    kernel->claim = claim;
    kernel->core_shared_bytes = occupancy->blocks * occupancy->needs[LIMIT_SHARED];

    if (dispatcher->preemptor)
        preemptor_add(dispatcher->preemptor, claim);
    join_queue(dispatcher, claim, first_dispatch);
    dispatcher->alarm = smaller(dispatcher->alarm, first_dispatch * dispatcher->period);
}

static bool is_served(const Dispatcher *dispatcher, const Claim *claim)
{
    return !dispatcher->holds_back && (!dispatcher->reserved || dispatcher->reserved == claim) &&
           (!dispatcher->tenancy || claim->grid->launch.tenant == dispatcher->tenant);
}

// Later kernels get only what is left over once the most urgent has sent all its blocks.
static void choose_kernel(Dispatcher *dispatcher, uint64_t now)
{
    dispatcher->current = NULL;
    dispatcher->next_review = NEVER;
    for (Claim **link = &dispatcher->claims, *claim; (claim = *link);) {
        if (!blocks_to_send(claim)) {
            *link = claim->next;
            continue;
        }
        if (claim->first_dispatch > now)
            dispatcher->next_review = smaller(dispatcher->next_review, claim->first_dispatch);
        else if (!dispatcher->current && is_served(dispatcher, claim))
            dispatcher->current = claim;
        link = &claim->next;
    }
    if (dispatcher->current && dispatcher->current->description)
        description_read(dispatcher->current->description, now);
    if (dispatcher->current && !dispatcher->current->grid->clusters_taken &&
        dispatcher->picker->begin)
        dispatcher->picker->begin(dispatcher->picker_state);
    for (unsigned core = 0; core < dispatcher->core_count; core++)
        measure_room(dispatcher, core);
}

static void take_back(Dispatcher *dispatcher, Block *block, uint64_t now)
{
    Claim *claim = ((Kernel *)block->grid->runner)->claim;
    claim->resident[block->core]--;
    for (unsigned i = 0; i < LIMIT_COUNT; i++)
        dispatcher->unused[block->core][i] += claim->occupancy.needs[i];
    measure_room(dispatcher, block->core);
    if (dispatcher->preemptor && preemptor_take_back(dispatcher->preemptor, claim, block))
        join_queue(dispatcher, claim, now);
    else if (--block->cluster->unfinished == 0)
        cluster_give(block->grid, block->cluster);
}

static void send_block(Dispatcher *dispatcher, Block *block, unsigned core, uint64_t now)
{
    Claim *claim = dispatcher->current;
    claim->resident[core]++;
    for (unsigned i = 0; i < LIMIT_COUNT; i++)
        dispatcher->unused[core][i] -= claim->occupancy.needs[i];
    measure_room(dispatcher, core);
    block->core = core;
    uint64_t code = claim->grid->launch.program->code_address;
    dispatcher->next_send += dispatcher->interval;
    if (dispatcher->loaded[core] != code) {
        simtlab_count(dispatcher->counts, &setup_waits, claim->cores_set_up++ * dispatcher->setup);
        dispatcher->next_send += dispatcher->setup;
        dispatcher->loaded[core] = code;
    }
    dispatcher->last_arrival = now + dispatcher->latency;
    core_send_block(dispatcher->cores[core], block, dispatcher->last_arrival);
}

static Cluster *take_cluster(Dispatcher *dispatcher, unsigned core)
{
    const Claim *claim = dispatcher->current;
    if (!claim->plan)
        return cluster_take(claim->grid);
    uint64_t number = dispatcher->picker->take_block(claim->plan, core);
    if (number >= claim->grid->block_count)
        panic("block.scheduler gave core %u a block that is not in the grid", core);
    for (unsigned other = 0; other < dispatcher->core_count; other++)
        measure_room(dispatcher, other); // it may have been the last for others too
    return cluster_take_numbered(claim->grid, number);
}

// Blocks that have been preempted go before any that have not begun.
static void send_cluster(Dispatcher *dispatcher, uint64_t now)
{
    Claim *claim = dispatcher->current;
    unsigned size = claim->grid->cluster_size;
    const unsigned *room = size > 1 ? dispatcher->offered : dispatcher->room;
    unsigned core = dispatcher->picker->pick(dispatcher->picker_state, room);
    if (core >= dispatcher->core_count || room[core] == 0)
        panic("block.scheduler picked core %u, which has no room", core);
    bool is_new = !claim->stopped;
    Block *blocks = is_new ? take_cluster(dispatcher, core)->blocks : take_stopped_block(claim);
    dispatcher->next_send = now;
    for (unsigned rank = 0; rank < size; rank++) {
        if (rank > 0 || (size > 1 && room[core] < room[emptiest_neighbour(dispatcher, core)]))
            core = emptiest_neighbour(dispatcher, core);
        if (is_new && dispatcher->preemptor)
            preemptor_adopt(dispatcher->preemptor, claim, &blocks[rank]);
        send_block(dispatcher, &blocks[rank], core, now);
    }
    if (!blocks_to_send(claim) || (!is_new && !claim->stopped))
        choose_kernel(dispatcher, now);
}

static bool is_legal_speed(unsigned percent)
{
    return percent >= SIMTLAB_SLOWEST && percent <= SIMTLAB_FASTEST;
}

static void review_speeds(Dispatcher *dispatcher, uint64_t now)
{
    SimtlabSpeeds speeds = dispatcher->picker->speeds(dispatcher->picker_state);
    if (!is_legal_speed(speeds.core) || !is_legal_speed(speeds.memory))
        panic("block.scheduler asked for clocks of %u%% and %u%%, but the limits are %d%% and %d%%",
              speeds.core, speeds.memory, SIMTLAB_SLOWEST, SIMTLAB_FASTEST);
    if (speeds.core != dispatcher->speeds.core || speeds.memory != dispatcher->speeds.memory)
        clocks_request(dispatcher->clocks, now + dispatcher->latency, speeds);
    dispatcher->speeds = speeds;
}

static void hear(Dispatcher *dispatcher, Message word, uint64_t now)
{
    unsigned core = (unsigned)(word.source >> WORD_CORE_SHIFT);
    if (dispatcher->picker->hear)
        dispatcher->picker->hear(dispatcher->picker_state, core, word.number, now);
    measure_room(dispatcher, core);
    if (dispatcher->picker->speeds && mailbox_next(&dispatcher->words) > word.time)
        review_speeds(dispatcher, now);
}

static bool may_send(const Dispatcher *dispatcher)
{
    return dispatcher->current && dispatcher->all_room > 0 && !dispatcher->waits_for_room &&
           !dispatcher->current->description;
}

static Time next_wake(const Dispatcher *dispatcher)
{
    uint64_t cycle =
        smaller(dispatcher->next_review, may_send(dispatcher) ? dispatcher->next_send : NEVER);
    cycle = smaller(cycle, dispatcher->tenancy ? dispatcher->tenancy->turn_ends : NEVER);
    Time message = smaller(mailbox_next(&dispatcher->ended), mailbox_next(&dispatcher->words));
    return smaller(cycle == NEVER ? NEVER : cycle * dispatcher->period,
                   smaller(message, mailbox_next(&dispatcher->answers)));
}

// With cores in two programs' hands, it serves one until that has no room, and then the other.
static void review_preemption(Dispatcher *dispatcher, uint64_t now)
{
    Preemptor *preemptor = dispatcher->preemptor;
    Tenancy *tenancy = dispatcher->tenancy;
    preemptor_review(preemptor, now);
    if (tenancy && tenancy_review(tenancy, preemptor_claims(preemptor), now)) {
        preemptor_give_cores(preemptor, tenancy->owners, now);
        choose_kernel(dispatcher, now);
    }
    if (tenancy && !has_room(dispatcher)) {
        dispatcher->tenant = !dispatcher->tenant;
        choose_kernel(dispatcher, now);
    }
    if (dispatcher->current && !has_room(dispatcher))
        preemptor_make_room(preemptor, dispatcher->current, now);
}

static void tick(Dispatcher *dispatcher, uint64_t now)
{
    Time time = now * dispatcher->period;
    while (mailbox_next(&dispatcher->words) <= time)
        hear(dispatcher, mailbox_take(&dispatcher->words), now);
    while (mailbox_next(&dispatcher->ended) <= time)
        take_back(dispatcher, mailbox_take(&dispatcher->ended).contents, now);
    while (mailbox_next(&dispatcher->answers) <= time) {
        Errand *errand = mailbox_take(&dispatcher->answers).contents;
        dispatcher->errands_answered++;
        errand->answered(errand, now);
    }
    if (dispatcher->next_review <= now)
        choose_kernel(dispatcher, now);
    if (dispatcher->preemptor)
        review_preemption(dispatcher, now);
    if (!may_send(dispatcher) || now < dispatcher->next_send || !has_room(dispatcher))
        return;
    send_cluster(dispatcher, now);
    if (dispatcher->preemptor)
        review_preemption(dispatcher, now);
}

void dispatcher_send_errand(Dispatcher *dispatcher, Errand *errand, unsigned core, uint64_t now)
{
    errand->core = dispatcher->cores[core];
    errand->answers = &dispatcher->answers;
    errand->number = dispatcher->errands++;
    errand_send(errand, now);
}

bool dispatcher_is_settled(const Dispatcher *dispatcher)
{
    return dispatcher->alarm == NEVER && dispatcher->last_arrival < dispatcher->now &&
           dispatcher->errands_answered == dispatcher->errands &&
           !(dispatcher->preemptor && preemptor_is_moving_blocks(dispatcher->preemptor));
}

void dispatcher_reserve(Dispatcher *dispatcher, const Claim *claim, bool holds_back, uint64_t now)
{
    dispatcher->reserved = claim;
    dispatcher->holds_back = holds_back;
    dispatcher->next_send = larger(dispatcher->next_send, now);
    choose_kernel(dispatcher, now);
    dispatcher->alarm = next_wake(dispatcher);
}

void dispatcher_note_untimed(Dispatcher *dispatcher, const Grid *grid)
{
    for (unsigned core = 0; core < smaller(dispatcher->core_count, grid->block_count); core++)
        dispatcher->loaded[core] = grid->launch.program->code_address;
}

void dispatcher_run(Dispatcher *dispatcher, uint64_t until)
{
    while ((dispatcher->alarm = next_wake(dispatcher)) < until * dispatcher->period)
        tick(dispatcher, dispatcher->alarm / dispatcher->period);
    dispatcher->now = until;
}
