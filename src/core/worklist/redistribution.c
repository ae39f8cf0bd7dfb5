// The network between the cores' worklists. It holds no items: it hears what each core can spare or
// wants, and tells one to give to another. Each message takes dispatch.latency.
#include "core/worklist/worklist.h"

SIMTLAB_NUMBER(width, "worklist.width", "4", 1, LARGEST_DELIVERY, "items",
               "That a core can send to another each cycle");

SIMTLAB_COUNTER(deliveries, "worklist.deliveries", "messages",
                "Of items, from one core to another");
SIMTLAB_COUNTER(sent, "worklist.items_sent", "items", "That those carried");
SIMTLAB_COUNTER(rounds, "worklist.rounds", "rounds",
                "That began as the buffers were swapped, under worklist.buffers=2");

Worklist *worklist_create(const Core *core, const Grid *grid)
{
    Worklist *list = NEW(grid->arena, Worklist);
    list->fewest_blocks = worklist_fewest_blocks(grid);
    list->member_count = core->chip->core_count;
    list->members = NEW_ARRAY(grid->arena, Member, list->member_count);
    list->width = (unsigned)simtlab_number(core->chip->config, &width);
    return list;
}

// What it last said allows for every order that it has been sent.
static bool is_settled(const Member *member)
{
    return member->state.heard == member->orders_sent;
}

static void give_order(Member *member, OrderKind kind, uint64_t cycle)
{
    member->orders_sent++;
    member->order.kind = kind;
    member->order.blocks = member->state.blocks;
    core_post(member->core, &member->order.client, cycle + member->core->chip->dispatch_latency);
}

// From the core that can spare most to the one that wants most. False if there is no such pair.
static bool match(Worklist *list, Round round, uint64_t cycle)
{
    Member *giver = NULL;
    Member *taker = NULL;
    int spare = 0;
    int wanted = 0;
    for (Member *member = list->members; member < list->members + list->member_count; member++) {
        int surplus = is_settled(member) ? member->state.surplus[round] : 0;
        if (surplus > spare) {
            giver = member;
            spare = surplus;
        } else if (-surplus > wanted) {
            taker = member;
            wanted = -surplus;
        }
    }
    if (!giver || !taker)
        return false;
    taker->orders_sent++;
    giver->order.round = round;
    giver->order.taker = (unsigned)(taker - list->members);
    giver->order.count =
        (unsigned)smaller((uint64_t)(spare < wanted ? spare : wanted), LARGEST_DELIVERY);
    give_order(giver, ORDER_GIVE, cycle);
    return true;
}

static void end_round_if_idle(Worklist *list, uint64_t *counts, uint64_t cycle)
{
    Member *end = list->members + list->member_count;
    bool has_later = false;
    uint64_t blocks = 0;
    for (const Member *member = list->members; member < end; member++) {
        if (member->state.is_busy || !is_settled(member))
            return;
        has_later |= member->state.has_later;
        blocks += member->state.blocks;
    }
    if (blocks < list->fewest_blocks)
        return;
    simtlab_count(counts, &rounds, has_later);
    for (Member *member = list->members; member < end; member++)
        if (member->state.has_waiting)
            give_order(member, has_later ? ORDER_NEXT_ROUND : ORDER_FINISH, cycle);
}

// These two are effects, whose second argument is a cycle.
static void hear(void *subject, uint64_t cycle)
{
    Report report = *(Report *)subject;
    pool_give(report.pool, subject);
    Member *member = &report.list->members[report.core];
    member->state = report.state;
    while (match(report.list, THIS_ROUND, cycle) || match(report.list, NEXT_ROUND, cycle))
        continue;
    end_round_if_idle(report.list, member->core->counts, cycle);
}

static void arrive(void *subject, uint64_t cycle)
{
    Member *taker = subject;
    core_post(taker->core, &taker->order.client, cycle);
}

void redistribution_report(Core *core, Worklist *list, Pool *reports, CoreState state)
{
    Report *report = pool_take(reports);
    *report = (Report){reports, list, core->number, state};
    effects_add(core->chip->effects, core->now, (Effect){hear, report, core->now}, TOUCHES_NOTHING);
}

void redistribution_deliver(Core *core, const Worklist *list, Member *taker)
{
    unsigned count = taker->order.count;
    uint64_t arrival = core->now + core->chip->dispatch_latency + divide_up(count, list->width);
    simtlab_count(core->counts, &deliveries, 1);
    simtlab_count(core->counts, &sent, count);
    effects_add(core->chip->effects, core->now, (Effect){arrive, taker, arrival}, TOUCHES_NOTHING);
}
