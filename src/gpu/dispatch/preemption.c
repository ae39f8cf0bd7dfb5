// An urgent kernel that has no room asks every core with less urgent blocks what it would cost to
// give them up, and then takes as many as it needs. A program takes all the cores that it is given.
#include "gpu/dispatch/preemption.h"

#include "core/preemption/eviction.h"
#include "gpu/dispatch/sharing.h"

SIMTLAB_NUMBER(deadline, "preempt.deadline", "15000", 0, 1000000000, "ns",
               "Within which a request for cores should be met, at clock.core");

SIMTLAB_COUNTER(requests, "preempt.requests", "requests",
                "For cores, by an urgent kernel or for another program");
SIMTLAB_COUNTER(cores_taken, "preempt.cores", "cores",
                "That were told to give up blocks for those");
SIMTLAB_COUNTER(
    latency, "preempt.latency", "core cycles",
    "Summed over requests, until those blocks had left or the kernel had sent all its own");
SIMTLAB_COUNTER(missed, "preempt.missed", "requests", "That took longer than preempt.deadline");

typedef struct Summons Summons;

typedef struct {
    Order order;
    Summons *summons;
    bool has_offered;
    bool is_wanted; // its core, for as long as it has blocks to give up
} CoreOrder;

// One request.
struct Summons {
    Summons *next;
    Preemptor *preemptor;
    Demand demand;
    const Claim *claim; // unless it is for a program
    uint64_t made_at;
    bool is_open, is_asking;
    unsigned unanswered;
    CoreOrder orders[]; // by core
};

struct Preemptor {
    Dispatcher *dispatcher;
    Arena *arena;
    bool has_policy; // with none, blocks are left to finish
    uint64_t deadline;
    Claim *claims;
    Summons *summonses; // those that are closed and answered are used again
    uint64_t next_context;
};

Preemptor *preemptor_create(Dispatcher *dispatcher, const Chip *chip)
{
    bool has_policy = preemption_policy(chip->config)->preemption.plan;
    if (!has_policy && !programs_take_cores(chip->config))
        return NULL;
    Preemptor *preemptor = NEW(chip->arena, Preemptor);
    *preemptor = (Preemptor){
        dispatcher, chip->arena, has_policy,
        .deadline = cycles_at_set_clock(chip->config, simtlab_number(chip->config, &deadline))};
    return preemptor;
}

void preemptor_add(Preemptor *preemptor, Claim *claim)
{
    if (!preemptor->claims)
        preemptor->next_context = 0;
    claim->next_unfinished = preemptor->claims;
    preemptor->claims = claim;
}

const Claim *preemptor_claims(const Preemptor *preemptor)
{
    return preemptor->claims;
}

// A block's storage is used again and again, and keeps its place in memory.
void preemptor_adopt(Preemptor *preemptor, const Claim *claim, Block *block)
{
    const Grid *grid = block->grid;
    if (!preemptor->has_policy)
        return;
    if (!block->context) {
        block->context = NEW(grid->arena, Context);
        *block->context = (Context){
            .block = block,
            .address = CONTEXT_START + preemptor->next_context % CONTEXT_SPAN,
            .registers = claim->occupancy.registers,
        };
        preemptor->next_context +=
            (uint64_t)context_lines(block->context, grid->block_warps) * LINE_BYTES;
    }
    context_reset(block->context);
}

bool preemptor_take_back(Preemptor *preemptor, Claim *claim, Block *block)
{
    Context *context = block->context;
    if (context && context_is_stopped(context)) {
        context->next = NULL;
        *(claim->stopped_count++ ? &claim->last_stopped->next : &claim->stopped) = context;
        claim->last_stopped = context;
        return true;
    }
    claim->finished_instructions += context ? context->instructions : 0;
    if (++claim->finished < claim->grid->block_count)
        return false;
    Claim **link = &preemptor->claims;
    while (*link != claim)
        link = &(*link)->next_unfinished;
    *link = claim->next_unfinished;
    return false;
}

Block *take_stopped_block(Claim *claim)
{
    Context *context = claim->stopped;
    claim->stopped = context->next;
    claim->stopped_count--;
    return context->block;
}

static bool has_victims(const Preemptor *preemptor, Demand demand, unsigned core)
{
    for (const Claim *each = preemptor->claims; each; each = each->next_unfinished)
        if (each->resident[core] && gives_way(each->grid, demand))
            return true;
    return false;
}

static Demand demand_of(const Claim *claim)
{
    return (Demand){.priority = claim->grid->launch.priority};
}

// The kernel's blocks that would fit, if the core gave up its victims or else as it is.
static uint64_t room_on(const Preemptor *preemptor, const Claim *claim, unsigned core, bool evicts)
{
    uint64_t room = claim->occupancy.blocks - claim->resident[core];
    for (unsigned i = 0; i < LIMIT_COUNT; i++) {
        uint64_t unused = preemptor->dispatcher->unused[core][i];
        for (const Claim *each = preemptor->claims; evicts && each; each = each->next_unfinished)
            if (gives_way(each->grid, demand_of(claim)))
                unused += each->resident[core] * each->occupancy.needs[i];
        if (claim->occupancy.needs[i])
            room = smaller(room, unused / claim->occupancy.needs[i]);
    }
    return room;
}

static uint64_t gain_on(const Preemptor *preemptor, const Claim *claim, unsigned core)
{
    return room_on(preemptor, claim, core, true) - room_on(preemptor, claim, core, false);
}

static void hear_answer(Errand *errand, uint64_t now);

static void send_order(Summons *summons, unsigned core, uint64_t now)
{
    Preemptor *preemptor = summons->preemptor;
    Order *order = &summons->orders[core].order;
    summons->orders[core].is_wanted = true;
    simtlab_count(preemptor->dispatcher->counts, &cores_taken, !summons->is_asking);
    if (!preemptor->has_policy)
        return;
    order->errand = (Errand){{.wake = eviction_take_order}, .answered = hear_answer};
    order->demand = summons->demand;
    order->only_asks = summons->is_asking;
    order->deadline = summons->made_at + preemptor->deadline;
    order->lengths.count = 0;
    for (const Claim *each = preemptor->claims; each; each = each->next_unfinished)
        if (each->resident[core] && each->finished)
            PUSH(preemptor->arena, order->lengths,
                 (UsualLength){each->grid, each->finished_instructions / each->finished});
    summons->unanswered++;
    dispatcher_send_errand(preemptor->dispatcher, &order->errand, core, now);
}

// Of two cores that are late, the sooner.
static bool is_cheaper(SimtlabCost a, SimtlabCost b, double allowed)
{
    bool is_late = a.latency > allowed || b.latency > allowed;
    return is_late && a.latency != b.latency ? a.latency < b.latency : a.waste < b.waste;
}

static void take_cheapest_cores(Summons *summons, uint64_t now)
{
    const Preemptor *preemptor = summons->preemptor;
    const Dispatcher *dispatcher = preemptor->dispatcher;
    double allowed = (double)(summons->made_at + preemptor->deadline) - (double)now;
    CoreOrder *orders = summons->orders;
    for (unsigned core = 0; core < dispatcher->core_count; core++) {
        orders[core].has_offered = orders[core].is_wanted;
        orders[core].is_wanted = false;
    }
    summons->is_asking = false;
    for (uint64_t gained = 0; gained < blocks_to_send(summons->claim);) {
        CoreOrder *best = NULL;
        for (CoreOrder *each = orders; each < orders + dispatcher->core_count; each++)
            if (each->has_offered &&
                (!best || is_cheaper(each->order.cost, best->order.cost, allowed)))
                best = each;
        if (!best)
            return;
        best->has_offered = false;
        gained += gain_on(preemptor, summons->claim, (unsigned)(best - orders));
        send_order(summons, (unsigned)(best - orders), now);
    }
}

static void hear_answer(Errand *errand, uint64_t now)
{
    Summons *summons = ((CoreOrder *)errand)->summons;
    if (--summons->unanswered == 0 && summons->is_open && summons->is_asking)
        take_cheapest_cores(summons, now);
}

static Summons *open_summons(Preemptor *preemptor, Demand demand, const Claim *claim, uint64_t now)
{
    unsigned cores = preemptor->dispatcher->core_count;
    Summons *summons = preemptor->summonses;
    while (summons && (summons->is_open || summons->unanswered))
        summons = summons->next;
    if (!summons) {
        summons =
            simtlab_allocate(preemptor->arena, 1, sizeof *summons + cores * sizeof(CoreOrder));
        summons->next = preemptor->summonses;
        preemptor->summonses = summons;
    }
    *summons = (Summons){summons->next,   preemptor,         demand, claim, now,
                         .is_open = true, .is_asking = claim};
    for (unsigned core = 0; core < cores; core++) {
        summons->orders[core].summons = summons;
        summons->orders[core].is_wanted = false;
    }
    return summons;
}

static void close_summons(Summons *summons, uint64_t now)
{
    uint64_t *counts = summons->preemptor->dispatcher->counts;
    summons->is_open = false;
    simtlab_count(counts, &requests, 1);
    simtlab_count(counts, &latency, now - summons->made_at);
    simtlab_count(counts, &missed, now - summons->made_at > summons->preemptor->deadline);
}

static bool is_met(const Summons *summons)
{
    const Preemptor *preemptor = summons->preemptor;
    if (summons->claim && !blocks_to_send(summons->claim))
        return true;
    for (unsigned core = 0; core < preemptor->dispatcher->core_count; core++)
        if (summons->orders[core].is_wanted && has_victims(preemptor, summons->demand, core))
            return false;
    return true;
}

void preemptor_review(Preemptor *preemptor, uint64_t now)
{
    for (Summons *each = preemptor->summonses; each; each = each->next)
        if (each->is_open && is_met(each))
            close_summons(each, now);
}

static bool has_asked(const Preemptor *preemptor, const Claim *claim)
{
    for (const Summons *each = preemptor->summonses; each; each = each->next)
        if (each->is_open && each->claim == claim)
            return true;
    return false;
}

static bool outranks_any(const Preemptor *preemptor, const Claim *claim)
{
    for (const Claim *each = preemptor->claims; each; each = each->next_unfinished)
        if (gives_way(each->grid, demand_of(claim)))
            return true;
    return false;
}

void preemptor_make_room(Preemptor *preemptor, const Claim *claim, uint64_t now)
{
    if (!preemptor->has_policy || !outranks_any(preemptor, claim) || has_asked(preemptor, claim))
        return;
    Summons *summons = NULL;
    for (unsigned core = 0; core < preemptor->dispatcher->core_count; core++) {
        if (!gain_on(preemptor, claim, core))
            continue;
        summons = summons ? summons : open_summons(preemptor, demand_of(claim), claim, now);
        send_order(summons, core, now);
    }
}

// A program that loses its cores before it has had them all has waited for that long.
void preemptor_give_cores(Preemptor *preemptor, const unsigned *owners, uint64_t now)
{
    for (Summons *each = preemptor->summonses; each; each = each->next)
        if (each->is_open && !each->claim)
            close_summons(each, now);
    Summons *by_tenant[TENANTS] = {0};
    for (unsigned core = 0; core < preemptor->dispatcher->core_count; core++) {
        Demand demand = {.is_for_program = true, .tenant = owners[core]};
        Summons **summons = &by_tenant[demand.tenant];
        if (!has_victims(preemptor, demand, core))
            continue;
        *summons = *summons ? *summons : open_summons(preemptor, demand, NULL, now);
        send_order(*summons, core, now);
    }
}

bool preemptor_is_moving_blocks(const Preemptor *preemptor)
{
    const Dispatcher *dispatcher = preemptor->dispatcher;
    for (unsigned core = 0; core < dispatcher->core_count; core++)
        if (eviction_is_under_way(dispatcher->cores[core]))
            return true;
    return false;
}
