// The spills and loans of virtual.c.
#include "policy/regfile/virtual/shortage.h"

#include "simtlab/spills.h"

SIMTLAB_NUMBER(patience, "virtual.patience", "2048", 16, 1 << 30, "core cycles",
               "Between loans to a throttled warp, while the others only spin or wait");
SIMTLAB_COUNTER(loans, "virtual.loans", "events", "A throttled warp was let take what it needed");

enum { MANAGER_CYCLES = 4, PATIENCES_WITHOUT_AN_EXIT = 64, NO_WARP = SIMTLAB_MAX_SLOTS };
enum { SPILLED = 0 }; // a spill's tag; a fetch's is its register

typedef struct {
    unsigned transfers;  // that it waits for
    SimtlabLanes served; // whose next instruction has been provided for
} Warp;

struct Shortage {
    Renaming *table;
    SimtlabStage *stage;
    const SimtlabGroups *groups;
    SimtlabSpills *spills;
    uint64_t *counts;
    uint64_t due; // its timer
    unsigned resident, by_age[SIMTLAB_MAX_SLOTS];
    Warp warps[SIMTLAB_MAX_SLOTS];

    // For loans.
    uint64_t patience, last_issue, polls_until, last_exit, next_audit;
    unsigned borrower, last_borrower;
};

static SimtlabValue *value_of(const Shortage *manager, unsigned warp, unsigned reg)
{
    return simtlab_value(&manager->table->lifetimes, warp, reg);
}

static unsigned registers_needed(const Shortage *manager, SimtlabPart part,
                                 const SimtlabInstruction *next)
{
    unsigned needed = 0;
    for (unsigned i = 0; i < next->write_count; i++)
        needed += lacks_mapping(manager->table, part.warp, next->writes[i]);
    for (unsigned i = 0; i < next->read_count; i++)
        needed += value_of(manager, part.warp, next->reads[i])->missing & part.lanes &&
                  lacks_mapping(manager->table, part.warp, next->reads[i]);
    return needed;
}

// The manager sees to very large needs too, since a change in a large room causes no recheck.
static bool needs_help(const Shortage *manager, SimtlabPart part, const SimtlabInstruction *next)
{
    const Warp *warp = &manager->warps[part.warp];
    unsigned needed = registers_needed(manager, part, next);
    return part.lanes & ~warp->served &&
           (needed > balances_room(manager->table->balances, part.warp) ||
            needed > PLENTY_OF_ROOM ||
            simtlab_missing_source(&manager->table->lifetimes, part, next));
}

static void wake_by(Shortage *manager, uint64_t cycle)
{
    if (cycle < manager->due)
        simtlab_stage_wake_at(manager->stage, manager->due = cycle);
}

// Being asked is how the manager learns that a warp wants something.
bool shortage_holds(Shortage *manager, SimtlabPart part, const SimtlabInstruction *next)
{
    if (manager->warps[part.warp].transfers)
        return true;
    if (!needs_help(manager, part, next))
        return false;
    wake_by(manager, *manager->groups->now + MANAGER_CYCLES);
    return true;
}

static bool names(const SimtlabInstruction *instruction, unsigned reg)
{
    bool found = false;
    for (unsigned i = 0; i < instruction->read_count; i++)
        found |= instruction->reads[i] == reg;
    for (unsigned i = 0; i < instruction->write_count; i++)
        found |= instruction->writes[i] == reg;
    return found;
}

static void spill(Shortage *manager, unsigned owner, unsigned reg, unsigned requester)
{
    simtlab_spill(manager->spills, simtlab_register_place(manager->spills, owner, reg), requester,
                  SPILLED);
    manager->warps[requester].transfers++;
}

static bool spill_from(Shortage *manager, unsigned victim, unsigned warp,
                       const SimtlabInstruction *next)
{
    if (manager->warps[victim].served)
        return false;
    for (unsigned i = manager->table->lifetimes.registers[victim]; i--;) {
        unsigned reg = SIMTLAB_PREDICATES + i;
        SimtlabValue *value = value_of(manager, victim, reg);
        if (lacks_mapping(manager->table, victim, reg) || value->writing ||
            (victim == warp && names(next, reg)))
            continue;
        value->missing = value->live;
        renaming_set(manager->table, victim, reg, false);
        simtlab_main_read(manager->stage, victim, reg, 0);
        spill(manager, victim, reg, warp);
        simtlab_recheck(manager->stage, victim);
        return true;
    }
    return false;
}

// Victims are warps at barriers, then any others, the youngest first; and last the warp itself.
static bool make_room(Shortage *manager, unsigned warp, const SimtlabInstruction *next)
{
    if (manager->table->used < manager->table->size)
        return true;
    for (unsigned any = 0; any < 2; any++)
        for (unsigned i = manager->resident; i--;) {
            unsigned victim = manager->by_age[i];
            if (victim != warp && (any || simtlab_at_barrier(manager->groups, victim)) &&
                spill_from(manager, victim, warp, next))
                return true;
        }
    return spill_from(manager, warp, warp, next);
}

// If nothing can be spilled, a source goes straight to the collector and a result to memory.
static void serve(Shortage *manager, SimtlabPart part, const SimtlabInstruction *next)
{
    for (unsigned i = 0; i < next->read_count + next->write_count; i++) {
        bool is_source = i < next->read_count;
        unsigned reg = is_source ? next->reads[i] : next->writes[i - next->read_count];
        if (is_source && !(value_of(manager, part.warp, reg)->missing & part.lanes))
            continue;
        if (lacks_mapping(manager->table, part.warp, reg) && make_room(manager, part.warp, next))
            renaming_set(manager->table, part.warp, reg, true);
        if (is_source)
            simtlab_fetch(manager->spills, simtlab_register_place(manager->spills, part.warp, reg),
                          part.warp, reg);
        manager->warps[part.warp].transfers += is_source;
    }
    manager->warps[part.warp].served |= part.lanes;
    balances_share_out(manager->table->balances);
    simtlab_recheck(manager->stage, part.warp);
}

static void transferred(void *self, unsigned warp, unsigned reg)
{
    Shortage *manager = self;
    if (reg != SPILLED && is_mapped(manager->table, warp, reg)) {
        value_of(manager, warp, reg)->missing = 0;
        simtlab_main_write(manager->stage, warp, reg, 0);
    }
    if (--manager->warps[warp].transfers == 0)
        simtlab_recheck(manager->stage, warp);
}

// A group's warps, those that need help with it, and those that need more than their room.
typedef struct {
    uint64_t warps, wanting, throttled;
} Wants;

static Wants wants_of(const Shortage *manager, SimtlabGroup group)
{
    Wants wants = {0};
    bool waits = false;
    for (const SimtlabPart *part = group.parts; part < group.parts + group.part_count; part++) {
        if (simtlab_at_barrier(manager->groups, part->warp))
            return (Wants){0};
        wants.warps |= simtlab_bit(part->warp);
        waits |= simtlab_awaits_result(&manager->table->lifetimes, *part, group.next);
        if (waits || !needs_help(manager, *part, group.next))
            continue;
        wants.wanting |= simtlab_bit(part->warp);
        if (registers_needed(manager, *part, group.next) >
            balances_room(manager->table->balances, part->warp))
            wants.throttled |= simtlab_bit(part->warp);
    }
    return waits ? (Wants){.warps = wants.warps} : wants;
}

static uint64_t oldest_of(const Shortage *manager, uint64_t warps)
{
    for (unsigned i = 0; i < manager->resident; i++)
        if (warps & simtlab_bit(manager->by_age[i]))
            return simtlab_bit(manager->by_age[i]);
    return 0;
}

// The warps that run may be waiting for one that is throttled, so those take turns to borrow.
static void audit(Shortage *manager, uint64_t throttled)
{
    uint64_t now = *manager->groups->now;
    bool is_still = now - manager->last_issue >= manager->patience;
    for (unsigned i = 0; i < manager->resident; i++)
        is_still &= !manager->groups->in_flight[manager->by_age[i]];
    bool is_slow = now - manager->last_exit >= PATIENCES_WITHOUT_AN_EXIT * manager->patience;
    manager->next_audit = now + manager->patience;
    manager->borrower = NO_WARP;
    if (!is_still && !is_slow && now >= manager->polls_until)
        return;
    manager->borrower = manager->last_borrower =
        simtlab_first_from(throttled, manager->last_borrower + 1);
    manager->last_exit = now;
    simtlab_count(manager->counts, &loans, 1);
}

void shortage_timer(Shortage *manager)
{
    manager->due = UINT64_MAX;
    SimtlabSlots wanting = 0;
    Wants all = {0};
    SIMTLAB_EACH_BIT (slot, ~simtlab_empty_slots(manager->groups)) {
        Wants wants = wants_of(manager, simtlab_group(manager->groups, slot));
        all.warps |= wants.warps;
        all.throttled |= wants.throttled;
        wanting |= wants.wanting ? simtlab_bit(slot) : 0;
    }
    uint64_t entitled = oldest_of(manager, all.warps & balances_favoured(manager->table->balances));
    if (all.throttled & ~entitled && *manager->groups->now >= manager->next_audit)
        audit(manager, all.throttled & ~entitled);
    if (manager->borrower != NO_WARP && *manager->groups->now < manager->next_audit)
        entitled |= simtlab_bit(manager->borrower);
    SIMTLAB_EACH_BIT (slot, wanting) {
        SimtlabGroup group = simtlab_group(manager->groups, slot);
        Wants wants = wants_of(manager, group);
        if (!(wants.warps & entitled) && wants.throttled)
            wake_by(manager, manager->next_audit);
        else
            for (unsigned i = 0; wants.wanting && i < group.part_count; i++)
                serve(manager, group.parts[i], group.next);
    }
}

void shortage_read(Shortage *manager, const SimtlabOperands *operands)
{
    const SimtlabInstruction *instruction = operands->instruction;
    SimtlabPart part = operands->part;
    Warp *warp = &manager->warps[part.warp];
    SimtlabPart unserved = {part.warp, part.lanes & ~warp->served};
    unsigned absent = simtlab_missing_source(&manager->table->lifetimes, unserved, instruction);
    if (absent && simtlab_stage_checks(manager->stage))
        simtlab_violation(manager->stage, part, instruction, absent, "read a spilled register");
    warp->served &= ~part.lanes;
    manager->last_issue = *manager->groups->now;
    if (instruction->polls)
        manager->polls_until = manager->last_issue + manager->patience;

    if (instruction->unit == SIMTLAB_UNIT_CONTROL && manager->due != UINT64_MAX)
        wake_by(manager,
                manager->last_issue + MANAGER_CYCLES); // another warp may be the one to spill
}

void shortage_note_exit(Shortage *manager)
{
    manager->last_exit = *manager->groups->now;
}

void shortage_spill_results(Shortage *manager, const SimtlabOperands *results)
{
    unsigned warp = results->part.warp;
    for (unsigned i = 0; i < results->instruction->write_count; i++) {
        unsigned reg = results->instruction->writes[i];
        SimtlabValue *value = value_of(manager, warp, reg);
        if (!lacks_mapping(manager->table, warp, reg) || !(value->live & results->active))
            continue;
        value->missing |= value->live & results->active;
        spill(manager, warp, reg, warp);
    }
}

void shortage_start(Shortage *manager, unsigned warp)
{
    if (!manager->resident) {
        manager->due = UINT64_MAX; // any timer was dropped
        manager->last_issue = manager->last_exit = *manager->groups->now;
    }
    manager->by_age[manager->resident++] = warp;
}

// A warp that is preempted may have been provided for.
void shortage_leave(Shortage *manager, unsigned warp)
{
    manager->warps[warp].served = 0;
    unsigned kept = 0;
    for (unsigned i = 0; i < manager->resident; i++)
        if (manager->by_age[i] != warp)
            manager->by_age[kept++] = manager->by_age[i];
    manager->resident = kept;
}

Shortage *shortage_create(const SimtlabSite *site, Renaming *table)
{
    Shortage *manager = simtlab_allocate(site->arena, 1, sizeof *manager);
    *manager = (Shortage){
        .table = table,
        .stage = site->stage,
        .groups = site->groups,
        .spills = simtlab_spills(site, transferred, manager),
        .counts = site->counts,
        .patience = simtlab_number(site->config, &patience),
        .borrower = NO_WARP,
    };
    return manager;
}
