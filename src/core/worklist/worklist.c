// A core's part of a launch's worklist. A lane pushes to its own bank and pulls from it. Every few
// cycles, worklist.balance moves items between the banks, and the core tells the network its state.
//
// Departures from the paper: a pull that finds nothing holds its warp, rather than have it spin,
// and first takes from the other lanes' banks. The list lasts for one launch, so buffers are
// swapped when all warps are idle and not between kernels. Launches that share a core each have
// whole banks.
#include "core/worklist/worklist.h"

#include "simtlab/mechanism.h"

SIMTLAB_POLICY(balance, "worklist.balance", "threshold", "worklist.balance",
               "How work items are spread over lanes and cores");
SIMTLAB_NUMBER(interval, "worklist.interval", "10", 1, 10000, "core cycles",
               "Between one turn of that and the next");
SIMTLAB_NUMBER(latency, "worklist.latency", "4", 1, 10000, "core cycles",
               "From a pull that finds items to an instruction that depends on it");

SIMTLAB_COUNTER(pushes, "worklist.pushes", "items", "That threads pushed");
SIMTLAB_COUNTER(pulls, "worklist.pulls", "items", "That threads were given");
SIMTLAB_COUNTER(asked, "worklist.asked", "lanes", "Of the pulls that gave any lane an item");
SIMTLAB_COUNTER(moves, "worklist.moves", "items", "From one bank of a core to another");

typedef struct Banks {
    Client client; // first; woken for a turn of balancing
    Client refills;
    Core *core;
    Worklist *list;
    ItemBanks store;
    const SimtlabWorklistHooks *policy;
    void *policy_state;
    unsigned interval, latency;
    bool is_turn_due, is_finishing;
    unsigned finishes_after; // this many blocks; a later one may have brought more work

    unsigned live_warps;
    const WarpSlot *joined;  // a warp that has, and so stays until the list is done; or NULL
    const Instruction *last; // that that warp pushed or pulled with
    ARRAY(Event) waiting;    // pulls, oldest first
    CoreState state, told;
    Pool reports;
} Banks;

static Banks *banks_of(const Core *core, const Grid *grid)
{
    return grid->worklist->members[core->number].order.banks;
}

static bool are_equal(const CoreState *a, const CoreState *b)
{
    return a->surplus[THIS_ROUND] == b->surplus[THIS_ROUND] &&
           a->surplus[NEXT_ROUND] == b->surplus[NEXT_ROUND] && a->heard == b->heard &&
           a->blocks == b->blocks && a->is_busy == b->is_busy && a->has_later == b->has_later &&
           a->has_waiting == b->has_waiting;
}

static int surplus_of(const Banks *banks, Round round)
{
    const ItemBuffer *buffer = banks->store.buffers[round];
    if (!banks->joined || !banks->policy->surplus)
        return 0;
    int surplus = banks->policy->surplus(banks->policy_state, buffer->counts);
    return surplus < 0 && items_count(&buffer->overflow) ? 0 : surplus;
}

static void report(Banks *banks)
{
    const ItemBanks *store = &banks->store;
    CoreState *state = &banks->state;
    for (Round round = THIS_ROUND; round <= store->last; round++)
        state->surplus[round] = surplus_of(banks, round);
    state->is_busy = buffer_count(store->buffers[THIS_ROUND]) || store->lines_due ||
                     banks->waiting.count < banks->live_warps;
    state->has_later = buffer_count(store->buffers[NEXT_ROUND]);
    state->has_waiting = banks->waiting.count;
    if (!are_equal(state, &banks->told))
        redistribution_report(banks->core, banks->list, &banks->reports, *state);
    banks->told = *state;
}

static void ask_for_turn(Banks *banks)
{
    if (!banks->is_turn_due)
        client_wake_at(banks->core, &banks->client,
                       (banks->core->now / banks->interval + 1) * banks->interval);
    banks->is_turn_due = true;
}

// False if the core has no item for it.
static bool serve(Banks *banks, const Event *pull)
{
    ItemBanks *store = &banks->store;
    Warp *warp = pull->warp->warp;
    const ItemBuffer *buffer = store->buffers[THIS_ROUND];
    unsigned given = 0;
    EACH_BIT (lane, pull->active) {
        if (!buffer->counts[lane])
            continue;
        worker_give(warp, pull->instruction, lane, item_banks_take(store, THIS_ROUND, lane));
        given++;
    }
    EACH_BIT (lane, given ? 0 : pull->active) {
        if (!buffer->banked)
            break;
        worker_give(warp, pull->instruction, lane, item_banks_take_from_fullest(store, THIS_ROUND));
        given++;
    }
    simtlab_count(banks->core->counts, &pulls, given);
    simtlab_count(banks->core->counts, &asked, given ? count_bits(pull->active) : 0);
    return given;
}

// The banks' ports serve one in each cycle. False if they served none.
static bool serve_waiting(Banks *banks)
{
    unsigned served = 0;
    for (; served < banks->waiting.count && serve(banks, &banks->waiting.items[served]); served++)
        release_warp(banks->waiting.items[served], banks->core->now + banks->latency + served);
    banks->waiting.count -= served;
    for (unsigned i = 0; served && i < banks->waiting.count; i++)
        banks->waiting.items[i] = banks->waiting.items[i + served];
    return served;
}

// True if anything moved.
static bool balance_banks(Banks *banks, Round round)
{
    const unsigned *counts = banks->store.buffers[round]->counts;
    SimtlabMove chosen[SIMTLAB_MAX_LANES];
    unsigned count =
        banks->policy->pair ? banks->policy->pair(banks->policy_state, counts, chosen) : 0;
    SimtlabLanes used = ~low_bits(banks->store.lanes);
    for (const SimtlabMove *move = chosen; move < chosen + count; move++) {
        SimtlabLanes pair = simtlab_bit(move->from % 64) | simtlab_bit(move->to % 64);
        if (pair & used || counts[move->from % 64] <= counts[move->to % 64])
            panic("worklist.balance moved an item from bank %u to %u, which it may not", move->from,
                  move->to);
        used |= pair;
        item_banks_move(&banks->store, round, move->from, move->to);
    }
    simtlab_count(banks->core->counts, &moves, count);
    return count;
}

static void finish(Banks *banks)
{
    EACH (pull, banks->waiting) {
        worker_dismiss(pull->warp->warp, pull->instruction, pull->active);
        release_warp(*pull, banks->core->now + banks->latency);
    }
    banks->waiting.count = 0;
    banks->joined = NULL;
}

// Only a turn tells warps that the list is done, so none is due once they have all left.
static void take_turn(Client *client)
{
    Banks *banks = (Banks *)client;
    banks->is_turn_due = false;
    if (banks->is_finishing && banks->finishes_after == banks->state.blocks)
        finish(banks);
    banks->state.heard += banks->is_finishing;
    banks->is_finishing = false;
    bool moved = false;
    for (Round round = THIS_ROUND; round <= banks->store.last; round++)
        moved |= balance_banks(banks, round);
    if (serve_waiting(banks) || moved)
        ask_for_turn(banks);
    if (banks->joined)
        item_banks_refill(&banks->store, banks->joined);
    report(banks);
}

static void refill_arrived(Client *client)
{
    ask_for_turn((Banks *)((char *)client - offsetof(Banks, refills)));
}

static void overflow(const Banks *banks)
{
    Warp *warp = banks->joined->warp;
    thread_fault(warp, simtlab_first(warp->live), banks->last, ERROR_REFUSED,
                 "a core has more work items than worklist.entries and worklist.overflow allow");
    banks->core->halted = true;
}

static void give(Banks *banks, const Order *order)
{
    Member *taker = &banks->list->members[order->taker];
    Order *delivery = &taker->order;
    delivery->kind = ORDER_TAKE;
    delivery->round = order->round;
    delivery->count = (unsigned)smaller(order->count, banks->store.buffers[order->round]->banked);
    for (unsigned i = 0; i < delivery->count; i++)
        delivery->items[i] = item_banks_take_from_fullest(&banks->store, order->round);
    redistribution_deliver(banks->core, banks->list, taker);
}

static void obey(Client *client)
{
    const Order *order = (Order *)client;
    Banks *banks = order->banks;
    if (order->kind == ORDER_GIVE)
        give(banks, order);
    else if (order->kind == ORDER_NEXT_ROUND)
        item_banks_swap(&banks->store);
    else if (order->kind == ORDER_TAKE &&
             !item_banks_receive(&banks->store, order->round, banks->joined, order->items,
                                 order->count))
        overflow(banks);
    banks->is_finishing = order->kind == ORDER_FINISH;
    banks->finishes_after = order->blocks;
    banks->state.heard += !banks->is_finishing;
    ask_for_turn(banks);
}

static void push(Banks *banks, const Event *event)
{
    uint32_t items[SIMTLAB_MAX_LANES];
    EACH_BIT (lane, event->active)
        items[lane] =
            (uint32_t)source_value(event->warp->warp, &event->instruction->sources[0], lane);
    simtlab_count(banks->core->counts, &pushes, count_bits(event->active));
    if (!item_banks_push(&banks->store, event->warp, event->active, items))
        overflow(banks);
}

static void pull(Banks *banks, Event event)
{
    const Worker *worker = &event.warp->warp->worker;
    suspend_warp(event.warp, STALL_WORKLIST);
    if (!worker->has_joined || serve(banks, &event) || !worker->is_idle)
        release_warp(event, banks->core->now + banks->latency);
    else
        PUSH(banks->store.arena, banks->waiting, event);
}

void issue_worklist(Core *core, Event result)
{
    const Warp *warp = result.warp->warp;
    Banks *banks = banks_of(core, warp->grid);
    if (warp->worker.has_joined) {
        banks->joined = result.warp;
        banks->last = result.instruction;
        ask_for_turn(banks);
    }
    if (result.instruction->op == OP_WL_PUSH)
        push(banks, &result);
    else
        pull(banks, result);
}

void worklist_note_block(Core *core, const Block *block)
{
    Banks *banks = banks_of(core, block->grid);
    banks->live_warps += block->grid->block_warps;
    banks->state.blocks++;
    report(banks);
}

void worklist_note_exit(Core *core, const Warp *warp)
{
    Banks *banks = banks_of(core, warp->grid);
    banks->live_warps--;
    report(banks);
}

void worklist_prepare(Core *core, Block *block)
{
    Grid *grid = block->grid;
    if (!grid->worklist)
        grid->worklist = worklist_create(core, grid);
    Member *member = &grid->worklist->members[core->number];
    if (member->core)
        return;
    const Config *config = core->chip->config;
    const SimtlabMechanism *mechanism = config_mechanism(config, &balance);
    Arena *arena = block->scratch->arena;
    SimtlabSite site = {config, arena, core->counts, .lanes = core->warp_width};
    Banks *banks = NEW(arena, Banks);
    *banks = (Banks){
        .client.wake = take_turn,
        .refills.wake = refill_arrived,
        .core = core,
        .list = grid->worklist,
        .policy = &mechanism->worklist,
        .policy_state = mechanism_create(mechanism, &site),
        .interval = (unsigned)simtlab_number(config, &interval),
        .latency = (unsigned)simtlab_number(config, &latency),
        .reports = POOL_OF(arena, Report),
    };
    item_banks_init(&banks->store, core, arena, &banks->refills);
    member->core = core;
    member->order.client.wake = obey;
    member->order.banks = banks;
}
