// Loads under mechanisms that route them. A deferred load has had its values all the same, in the
// queue's order, so reordering changes only when its warp may use them.
#include "core/lsu/lsu.h"
#include "core/seams/policies.h"

SIMTLAB_FILTERS(policy, "l1.policy", "l1.policy", "What decides which loads use the L1, and when");
SIMTLAB_FILTERS(prefetcher, "l1.prefetch", "l1.prefetch", "What fetches lines ahead of loads");
SIMTLAB_COUNTER(deferrals, "l1.deferrals", "transactions",
                "That left the load/store queue for a policy's own, each once");

static const char *there_is_an_l1(const Config *config)
{
    if (simtlab_has_l1(config))
        return NULL;
    if (!simtlab_selected(config, "l1.policy", "none"))
        return "l1.policy needs l1.size above zero and memory.model=hierarchy";
    if (!simtlab_selected(config, "l1.prefetch", "none"))
        return "l1.prefetch needs l1.size above zero and memory.model=hierarchy";
    return NULL;
}
SIMTLAB_RULE(there_is_an_l1);

typedef struct {
    SimtlabLoad public;
    MemoryOp *op;
    Footprint footprint;
} Load;

static const SimtlabLookup LOOKUPS[CACHE_STATUSES] = {
    [CACHE_HIT] = SIMTLAB_L1_HIT,
    [CACHE_MISS] = SIMTLAB_L1_MISS,
    [CACHE_TABLE_FULL] = SIMTLAB_L1_TABLE_FULL,
    [CACHE_MERGES_FULL] = SIMTLAB_L1_MERGES_FULL,
    [CACHE_WAYS_RESERVED] = SIMTLAB_L1_WAYS_RESERVED,
    [CACHE_NEXT_LEVEL_FULL] = SIMTLAB_L1_CROSSBAR_FULL,
};

static uint64_t evictable(void *context, unsigned set, uint64_t ways)
{
    const Policies *policies = ((Lsu *)context)->core->policies;
    for (const Policy *each = policies->all; each < policies->all + policies->count; each++) {
        const SimtlabCoreHooks *hooks = &each->mechanism->core;
        uint64_t allowed = hooks->evictable ? ways & hooks->evictable(each->state, set, ways) : 0;
        ways = allowed ? allowed : ways;
    }
    return ways;
}

void l1_adopt_policies(Lsu *lsu)
{
    const Policies *policies = lsu->core->policies;
    lsu->loads = POOL_OF(lsu->core->chip->arena, Load);
    for (const Policy *each = policies->all; each < policies->all + policies->count; each++) {
        const SimtlabCoreHooks *hooks = &each->mechanism->core;
        lsu->is_routed |= hooks->route || hooks->loaded;
        if (hooks->evictable)
            lsu->watcher.evictable = evictable;
    }
}

static void look(const Lsu *lsu, Load *load)
{
    SimtlabLoad *seen = &load->public;
    CacheLook found = cache_look(lsu->l1, (CacheRead){seen->line, seen->sectors, lsu->fetch_with,
                                                      .next_level_full = crossbar_full(lsu->core)});
    seen->lookup = found.merges ? SIMTLAB_L1_MERGE : LOOKUPS[found.status];
    seen->set = found.set;
    seen->way = found.way;
    seen->empty_ways = found.empty;
    seen->reserved_ways = found.reserved;
}

static SimtlabRoute choose_route(const Policies *policies, const SimtlabLoad *load, Policy **by)
{
    SimtlabRoute route = SIMTLAB_USE_L1;
    for (Policy *each = policies->all; each < policies->all + policies->count; each++) {
        const SimtlabCoreHooks *hooks = &each->mechanism->core;
        SimtlabRoute own = hooks->route ? hooks->route(each->state, load) : SIMTLAB_USE_L1;
        if (own > route) {
            route = own;
            *by = each;
        }
    }
    return route;
}

static unsigned perform(Lsu *lsu, Load *load, SimtlabRoute route)
{
    SimtlabLoad *seen = &load->public;
    unsigned blocked = route == SIMTLAB_BLOCK    ? BLOCKED_BY_POLICY
                       : route == SIMTLAB_BYPASS ? l1_bypass(lsu, load->op, &load->footprint)
                                                 : l1_read(lsu, load->op, &load->footprint);
    if (blocked)
        return blocked;
    if (route == SIMTLAB_BYPASS)
        seen->lookup = SIMTLAB_L1_BYPASSED;
    else if (seen->way < 0)
        seen->way = cache_look(lsu->l1, (CacheRead){.line = seen->line}).way;
    TELL_POLICIES(lsu->core, loaded, seen);
    return NOT_BLOCKED;
}

static void hand_over(Lsu *lsu, Policy *keeper, Load *load)
{
    const SimtlabMechanism *mechanism = keeper->mechanism;
    if (!mechanism->core.defer || !mechanism->core.resume)
        panic("%s deferred a load, but has no hooks to keep it", mechanism->name);
    load->public.deferrals++;
    keeper->deferred++;
    lsu->deferred++;
    mechanism->core.defer(keeper->state, &load->public);
}

// The core may have seemed to have nothing to do while the load waited for its operands.
static void let_timers_ring(Core *core)
{
    core->policies->dormant = false;
    policies_set_wake(core);
}

unsigned l1_route(Lsu *lsu, MemoryOp *op, const Footprint *footprint)
{
    const Event *source = &op->write_back;
    Load load = {
        {.instruction = &source->instruction->timing,
         .warp = source->warp->index,
         .lanes = source->lanes,
         .index = lsu->next_transaction,
         .count = lsu->transactions.count,
         .line = footprint->line,
         .sectors = footprint->sectors},
        op,
        *footprint,
    };
    Policy *by = NULL;
    look(lsu, &load);
    SimtlabRoute route = choose_route(lsu->core->policies, &load.public, &by);
    if (route >= SIMTLAB_DEFER)
        let_timers_ring(lsu->core);
    if (route != SIMTLAB_DEFER)
        return perform(lsu, &load, route);

    Load *kept = pool_take(&lsu->loads);
    *kept = load;
    op->unfinished++;
    simtlab_count(lsu->core->counts, &deferrals, 1);
    hand_over(lsu, by, kept);
    l1_reconsider(lsu->core);
    return NOT_BLOCKED;
}

void l1_reconsider(Core *core)
{
    Policies *policies = core->policies;
    for (unsigned i = 0; core->lsu->deferred && i < policies->count; i++) {
        policies->all[i].fruitless = 0;
        policies->all[i].resume_at = 0;
    }
    if (core->lsu->deferred || core->lsu->blocked)
        core->lsu_wake = 0;
}

// Only the draining of the crossbar's port comes with no event of its own.
static void rest(const Lsu *lsu, Policy *keeper)
{
    keeper->fruitless = 0;
    keeper->resume_at = lsu_port_drains(lsu);
}

// False if it had nothing to try.
static bool resume(Lsu *lsu, Policy *keeper)
{
    Load *load = (Load *)keeper->mechanism->core.resume(keeper->state);
    if (!load) {
        rest(lsu, keeper);
        return false;
    }
    keeper->deferred--;
    lsu->deferred--;
    Policy *by = keeper;
    look(lsu, load);
    SimtlabRoute route = choose_route(lsu->core->policies, &load->public, &by);
    if (route != SIMTLAB_DEFER && perform(lsu, load, route) == NOT_BLOCKED) {
        finish_part(lsu, load->op, lsu->core->now + 1);
        pool_give(&lsu->loads, load);
        lsu->deferred_first = false;
        l1_reconsider(lsu->core);
        return true;
    }
    hand_over(lsu, keeper, load);
    if (route != SIMTLAB_DEFER || ++keeper->fruitless >= keeper->deferred)
        rest(lsu, keeper);
    return true;
}

void l1_resume(Lsu *lsu)
{
    const Core *core = lsu->core;
    Policies *policies = core->policies;
    for (Policy *each = policies->all; each < policies->all + policies->count; each++)
        if (each->deferred && core->now >= larger(each->resume_at, lsu->l1_free) &&
            resume(lsu, each)) {
            lsu->l1_free = core->now + lsu->pass_cycles;
            lsu->free = larger(lsu->free, lsu->l1_free);
        }
}

uint64_t l1_next_resume(const Lsu *lsu)
{
    const Policies *policies = lsu->core->policies;
    uint64_t next = NEVER;
    for (const Policy *each = policies->all; each < policies->all + policies->count; each++)
        if (each->deferred)
            next = smaller(next, larger(each->resume_at, lsu->l1_free));
    return next;
}

bool simtlab_prefetch(SimtlabCore *view, uint64_t line)
{
    const Core *core = ((Policy *)view)->core;
    bool is_local = find_line(core->chip->crossbar->mapper, line, false) == LINE_LOCAL;
    return core->lsu->l1 && is_local && l1_prefetch(core->lsu, line);
}
