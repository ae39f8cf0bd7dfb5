#include "core/preemption/eviction.h"

#include <math.h>

#include "core/lsu/lsu.h"

SIMTLAB_POLICY(policy, "preempt.policy", "none", "preempt.policy",
               "How a core gives up its blocks, for a more urgent kernel or another program");
SIMTLAB_NUMBER(read_ranges, "preempt.read_ranges", "8", 1, MOST_READ_RANGES, "ranges",
               "Of addresses, that say what a block may have read, and so may not overwrite if it "
               "is to be flushed");

SIMTLAB_COUNTER(switched, "preempt.switched", "blocks", "Stopped, to resume later");
SIMTLAB_COUNTER(flushed, "preempt.flushed", "blocks", "Dropped, to run again from their start");
SIMTLAB_COUNTER(drained, "preempt.drained", "blocks", "Left to finish on a core that was wanted");
SIMTLAB_COUNTER(pinned, "preempt.pinned", "blocks",
                "Those that allowed nothing else: of clusters, cooperative launches, traces, and "
                "kernels with transactions or worklists");
SIMTLAB_COUNTER(wasted, "preempt.flushed_instructions", "instructions",
                "That flushed blocks had run");
SIMTLAB_COUNTER(saved, "preempt.saved_bytes", "bytes", "Of contexts, written to memory");
SIMTLAB_COUNTER(restored, "preempt.restored_bytes", "bytes", "Of contexts, read back");
SIMTLAB_COUNTER(shared_bytes, "preempt.shared_bytes", "bytes",
                "Of shared memory, saved or restored");

struct Evictor {
    Client client; // first; woken in each cycle while it is busy
    Core *core;
    const SimtlabPreemptionHooks *hooks;
    void *state;
    unsigned block_slots, read_ranges;
    uint64_t fixed_latency; // of memory, or zero
    double bytes_per_cycle;
    bool is_busy;
    Context *transfers; // oldest first
    SimtlabVictim *victims;
    Context **contexts; // of those
};

const SimtlabMechanism *preemption_policy(const Config *config)
{
    return config_mechanism(config, &policy);
}

static const char *blocks_can_be_stopped(const Config *config)
{
    if (!preemption_policy(config)->preemption.plan)
        return NULL;
    if (simtlab_setting(config, "sim.sample"))
        return "sim.sample (--sample) takes blocks from cores itself, so preempt.policy must be "
               "none";
    const SimtlabDivergenceHooks *model =
        &config_mechanism(config, parameter_named("divergence.model"))->divergence;
    return model->save && model->restore && model->resume
               ? NULL
               : "this divergence.model has no hooks to save, restore and resume a warp, so "
                 "preempt.policy must be none";
}
SIMTLAB_RULE(blocks_can_be_stopped);

static void keep_busy(Evictor *evictor)
{
    if (!evictor->is_busy)
        client_wake_at(evictor->core, &evictor->client, evictor->core->now + 1);
    evictor->is_busy = true;
}

static void take_reply(Client *client, const Request *request)
{
    (void)request;
    ((Context *)client)->unanswered--;
}

static void begin_transfer(Evictor *evictor, Context *context, ContextPhase phase)
{
    context->client.reply = take_reply;
    context->phase = phase;
    context->lines = context_lines(context, context->block->live_warps);
    context->lines_sent = 0;
    context->answered_by = 0;
    context->next = NULL;
    Context **link = &evictor->transfers;
    while (*link)
        link = &(*link)->next;
    *link = context;
    keep_busy(evictor);
}

// Contexts go past the L1, a line in a cycle.
static void send_line(const Evictor *evictor, Context *context)
{
    Core *core = evictor->core;
    bool saves = context->phase == CONTEXT_SAVING;
    Footprint footprint = whole_line(context->address / LINE_BYTES + context->lines_sent);
    if (evictor->fixed_latency)
        context->answered_by = core->now + evictor->fixed_latency;
    else if (client_send(core, &context->client, saves ? REQUEST_WRITE : REQUEST_READ, &footprint))
        context->unanswered++;
    else
        return;
    context->lines_sent++;
    simtlab_count(core->counts, saves ? &saved : &restored, LINE_BYTES);
}

// These are too far apart to keep an instruction from a bank.
static void count_storage(const Core *core, const Context *context, const char *accesses)
{
    const Block *block = context->block;
    simtlab_count(core->counts, counter_named(accesses),
                  (uint64_t)context->registers * block->live_warps);
    simtlab_count(core->counts, &shared_bytes, block->grid->shared_bytes);
}

static void hand_back(Core *core, Context *context)
{
    context->phase = CONTEXT_SAVED;
    if (context->is_flushed) {
        simtlab_count(core->counts, &wasted, context->instructions);
        context_discard(context);
    }
    return_block(core, context->block);
}

static void run_block(Core *core, Context *context)
{
    bool resumes = context->phase == CONTEXT_RESTORING;
    context->phase = CONTEXT_RUNNING;
    place_block(core, context->block, resumes);
    if (!resumes)
        return;
    count_storage(core, context, "regfile.writes");
    context_scatter(core, context);
}

static void move_contexts(Evictor *evictor)
{
    Core *core = evictor->core;
    bool has_sent = false;
    for (Context **link = &evictor->transfers, *context; (context = *link);) {
        bool has_more = context->lines_sent < context->lines;
        if (has_more && !has_sent)
            send_line(evictor, context);
        has_sent |= has_more;
        if (has_more || context->unanswered || context->answered_by > core->now) {
            link = &context->next;
            continue;
        }
        *link = context->next;
        (context->phase == CONTEXT_RESTORING ? run_block : hand_back)(core, context);
    }
}

static void stop(Evictor *evictor, Context *context)
{
    context->phase = CONTEXT_STOPPING;
    context->is_marked = false;
    context_stop(evictor->core, context);
    simtlab_count(evictor->core->counts, context->is_flushed ? &flushed : &switched, 1);
    keep_busy(evictor);
}

// The dispatcher gives its registers to no other block until they have been saved.
static void leave_core(Evictor *evictor, BlockSlot *slot)
{
    Core *core = evictor->core;
    Context *context = slot->block->context;
    context->cycles += core->now - slot->started;
    context_gather(core, context);
    vacate_block(core, slot);
    if (context->is_flushed) {
        hand_back(core, context);
        return;
    }
    count_storage(core, context, "regfile.reads");
    begin_transfer(evictor, context, CONTEXT_SAVING);
}

static bool has_run_here(const Context *context)
{
    return context->instructions > context->instructions_on_arrival;
}

static void tick(Client *client)
{
    Evictor *evictor = (Evictor *)client;
    BlockSlot *slots = evictor->core->blocks;
    bool is_stopping = false;
    for (BlockSlot *slot = slots; slot < slots + evictor->block_slots; slot++) {
        if (!slot->block || !slot->block->live_warps)
            continue;
        Context *context = slot->block->context;
        if (context->is_marked && has_run_here(context))
            stop(evictor, context);
        if (context->phase != CONTEXT_STOPPING)
            continue;
        is_stopping |= slot->in_flight > 0;
        if (!slot->in_flight)
            leave_core(evictor, slot);
    }
    move_contexts(evictor);
    evictor->is_busy = false;
    if (is_stopping || evictor->transfers)
        keep_busy(evictor);
}

// These have state in the core, or in other blocks, that a context does not hold.
static bool is_pinned(const Grid *grid)
{
    return grid->cluster_size > 1 || grid->launch.cooperative || grid->launch.source ||
           grid->launch.program->is_pinned;
}

// Programs that take turns must each get somewhere, so a block that is run again is not flushed.
static void add_victim(const Evictor *evictor, const Order *order, SimtlabEviction *eviction,
                       Context *context, uint64_t cycles_here)
{
    const Block *block = context->block;
    if (context->is_marked || !gives_way(block->grid, order->demand))
        return;
    SimtlabVictim victim = {
        .instructions = context->instructions,
        .cycles = context->cycles + cycles_here,
        .can_switch = !is_pinned(block->grid),
        .can_flush = !is_pinned(block->grid) && evictor->hooks->flushes &&
                     !context->idempotence.is_lost &&
                     !(order->demand.is_for_program && context->was_ever_flushed),
    };
    if (context->phase != CONTEXT_RESTORING)
        victim.context_bytes = (uint64_t)context_lines(context, block->live_warps) * LINE_BYTES;
    EACH (length, order->lengths)
        if (length->grid == block->grid)
            victim.usual_instructions = length->instructions;
    evictor->contexts[eviction->count] = context;
    eviction->victims[eviction->count++] = victim;
}

// Blocks that are on their way out already are not among them.
static SimtlabEviction find_victims(const Evictor *evictor, const Order *order)
{
    const Core *core = evictor->core;
    SimtlabEviction eviction = {evictor->victims, 0,
                                order->deadline - smaller(order->deadline, core->now),
                                evictor->bytes_per_cycle};
    for (const BlockSlot *slot = core->blocks; slot < core->blocks + evictor->block_slots; slot++)
        if (slot->block && slot->block->live_warps &&
            slot->block->context->phase == CONTEXT_RUNNING)
            add_victim(evictor, order, &eviction, slot->block->context, core->now - slot->started);
    for (Context *context = evictor->transfers; context; context = context->next)
        if (context->phase == CONTEXT_RESTORING)
            add_victim(evictor, order, &eviction, context, 0);
    return eviction;
}

// For the same reason, a block is not switched for another program until it has issued something.
static void evict(Evictor *evictor, const Order *order, const SimtlabVictim *victim,
                  Context *context)
{
    uint64_t *counts = evictor->core->counts;
    if (victim->technique == SIMTLAB_BY_DRAINING) {
        simtlab_count(counts, &drained, 1);
        simtlab_count(counts, &pinned, !victim->can_switch);
        return;
    }
    context->is_flushed = victim->technique == SIMTLAB_BY_FLUSHING;
    if (!(context->is_flushed ? victim->can_flush : victim->can_switch))
        panic("preempt.policy chose a technique that a block does not allow");
    if (order->demand.is_for_program && !context->is_flushed && !has_run_here(context)) {
        context->is_marked = true;
    } else if (context->phase == CONTEXT_RUNNING) {
        stop(evictor, context);
    } else {
        simtlab_count(counts, context->is_flushed ? &flushed : &switched, 1);
        context->phase = CONTEXT_TURNING_BACK;
        context->lines = context->lines_sent;
    }
}

void eviction_take_order(Client *client)
{
    Order *order = (Order *)client;
    Evictor *evictor = order->errand.core->evictor;
    SimtlabEviction eviction = find_victims(evictor, order);
    order->cost = evictor->hooks->plan(evictor->state, &eviction);
    for (unsigned i = 0; !order->only_asks && i < eviction.count; i++)
        evict(evictor, order, &eviction.victims[i], evictor->contexts[i]);
    errand_answer(&order->errand);
}

void eviction_take_block(Core *core, Context *context)
{
    context->instructions_on_arrival = context->instructions;
    if (context->phase == CONTEXT_SAVED)
        begin_transfer(core->evictor, context, CONTEXT_RESTORING);
    else
        run_block(core, context);
}

void eviction_note_issue(Core *core, Event result)
{
    Evictor *evictor = core->evictor;
    Context *context = result.warp->home->block->context;
    context->instructions++;
    if (context->is_marked)
        keep_busy(evictor);
    if (evictor->hooks->flushes && result.active)
        idempotence_note(
            &context->idempotence,
            (IdempotenceLimits){evictor->read_ranges, result.warp->warp->grid->launch.has_aliases},
            result.instruction, result.op ? &result.op->access : NULL);
}

bool eviction_is_under_way(const Core *core)
{
    return core->evictor && core->evictor->is_busy;
}

// Its own port, or its part of DRAM's peak if that is less.
static double share_of_bandwidth(const Config *config)
{
    double port = (double)(simtlab_setting(config, "crossbar.width") *
                           simtlab_setting(config, "clock.crossbar"));
    double dram =
        (double)(simtlab_setting(config, "memory.partitions") *
                 simtlab_setting(config, "dram.width") * simtlab_setting(config, "clock.dram"));
    return fmin(port, dram / (double)simtlab_setting(config, "core.count")) /
           (double)simtlab_setting(config, "clock.core");
}

void eviction_create(Core *core)
{
    const Chip *chip = core->chip;
    const Config *config = chip->config;
    const SimtlabMechanism *mechanism = preemption_policy(config);
    if (!mechanism->preemption.plan)
        return;
    unsigned slots = (unsigned)simtlab_setting(config, "core.blocks");
    SimtlabSite site = {config, chip->arena, chip->counts, .cores = chip->core_count};
    core->evictor = NEW(chip->arena, Evictor);
    *core->evictor = (Evictor){
        .client.wake = tick,
        .core = core,
        .hooks = &mechanism->preemption,
        .state = mechanism_create(mechanism, &site),
        .block_slots = slots,
        .read_ranges = (unsigned)simtlab_number(config, &read_ranges),
        .fixed_latency = client_fixed_latency(core),
        .bytes_per_cycle = client_fixed_latency(core) ? LINE_BYTES : share_of_bandwidth(config),
        .victims = NEW_ARRAY(chip->arena, SimtlabVictim, slots),
        .contexts = (Context **)simtlab_allocate(chip->arena, slots, sizeof(Context *)),
    };
}
