// The path from registers to units and back, when any mechanism has a stage on it.
#include "core/seams/operands.h"

#include <string.h>

SIMTLAB_POLICY(scalars, "scalar.model", "none", "scalar.model",
               "How values that are alike across a warp are found, and kept and computed once");
SIMTLAB_POLICY(storage, "regfile.model", "plain", "regfile.model", "Where registers are kept");
SIMTLAB_POLICY(hazards, "regfile.war", "none", "regfile.war",
               "How a write is kept from overtaking an earlier instruction's read");

static const struct {
    const SimtlabParameter *key;
    Stall stall;
} SEAMS[] = {
    {&scalars, STALL_REGISTERS},
    {&storage, STALL_REGISTERS},
    {&hazards, STALL_DEPENDENCY},
};

static SimtlabStage *add_stage(Scheduler *scheduler, OperandPath *path,
                               const SimtlabMechanism *mechanism, Stall stall)
{
    const SimtlabOperandHooks *hooks = &mechanism->operands;
    SimtlabStage **link = &scheduler->stages;
    while (*link)
        link = &(*link)->next;
    *link = NEW(scheduler->core->chip->arena, SimtlabStage);
    **link = (SimtlabStage){.scheduler = scheduler,
                            .path = path,
                            .mechanism = mechanism,
                            .hooks = hooks,
                            .stall = stall,
                            .timer = NEVER};
    path->hears_writes |= hooks->write != NULL;
    path->hears_progress |= hooks->collected || hooks->commit;
    path->hears_suspensions |= hooks->suspend != NULL;
    return *link;
}

void operands_create(Scheduler *scheduler, SimtlabSite site)
{
    static const SimtlabOperandHooks NONE;
    OperandPath *path = NEW(site.arena, OperandPath);
    for (unsigned i = 0; i < COUNT_OF(SEAMS); i++) {
        const SimtlabMechanism *mechanism = config_mechanism(site.config, SEAMS[i].key);
        if (memcmp(&mechanism->operands, &NONE, sizeof NONE) == 0)
            continue;
        if (mechanism->operands.spare) {
            scheduler->sparer = &mechanism->operands;
            scheduler->sparer_state = create_in_scheduler(scheduler->core, SEAMS[i].key, site);
            continue;
        }
        site.stage = add_stage(scheduler, path, mechanism, SEAMS[i].stall);
        site.stage->state = create_in_scheduler(scheduler->core, SEAMS[i].key, site);
        if (SEAMS[i].key == &hazards && scheduler->core->checks)
            path->orders_writes = site.stage;
    }
    const SimtlabMechanism *watcher = value_watcher(site.config);
    if (watcher)
        add_stage(scheduler, path, watcher, STALL_REGISTERS)->state = watcher->create(&site);
    path->counts_overtaking = watcher || path->orders_writes;
}

void simtlab_add_structure(SimtlabStorage *storage, SimtlabStructure structure)
{
    if (storage->count == SIMTLAB_MOST_STRUCTURES)
        panic("too many register structures to add %s", structure.name);
    storage->structures[storage->count++] = structure;
}

SimtlabStructure with_defaults(const Config *config, SimtlabStructure structure)
{
    structure.banks = (unsigned)larger(structure.banks, simtlab_setting(config, "core.schedulers"));
    if (!structure.ports)
        structure.ports = 2;
    if (!structure.access_bytes)
        structure.access_bytes =
            (unsigned)(simtlab_setting(config, "warp.width") * sizeof(uint32_t));
    return structure;
}

void describe_storage(const Config *config, SimtlabStorage *storage)
{
    *storage = (SimtlabStorage){.main_registers = simtlab_setting(config, "core.registers")};
    for (unsigned i = 0; i < COUNT_OF(SEAMS); i++) {
        const SimtlabOperandHooks *hooks = &config_mechanism(config, SEAMS[i].key)->operands;
        if (hooks->describe)
            hooks->describe(config, storage);
    }
    for (unsigned i = 0; i < storage->count; i++)
        storage->structures[i] = with_defaults(config, storage->structures[i]);
}

void operands_start(const WarpSlot *warp)
{
    EACH_STAGE_WITH (start, warp->scheduler)
        stage->hooks->start(stage->state, warp->number, warp->warp->grid->launch.program);
}

void operands_leave(const WarpSlot *warp)
{
    EACH_STAGE_WITH (leave, warp->scheduler)
        stage->hooks->leave(stage->state, warp->number);
    forget_reads(warp);
    if (warp->scheduler->resident_warps == 1)
        stages_drop_timers(warp->scheduler);
}

unsigned operands_state(const Group *group)
{
    EACH_STAGE_WITH (holds, group->scheduler)
        for (unsigned i = 0; i < group->part_count; i++)
            if (stage->hooks->holds(stage->state, group->parts[i], &group->instruction->timing))
                return stage->stall;
    choose_unit(group);
    return GROUP_READY + group->instruction->timing.unit;
}

static void describe(SimtlabOperands *operands, const WarpSlot *warp, SimtlabLanes lanes,
                     const uint16_t *registers, unsigned count)
{
    operands->part = (SimtlabPart){warp->number, lanes};
    operands->live = warp->warp->live;
    operands->scalar = false;
    operands->cycle = warp->scheduler->core->now;
    operands->count = 0;
    for (unsigned i = 0; i < count; i++)
        if (registers[i] >= SIMTLAB_PREDICATES)
            operands->registers[operands->count++] = registers[i];
}

// What is kept for one warp is no use to a group drawn from several.
static const uint16_t *unspared(const Group *group, uint16_t *room, unsigned *count)
{
    const Scheduler *scheduler = group->scheduler;
    const SimtlabInstruction *instruction = &group->instruction->timing;
    *count = instruction->read_count;
    if (!scheduler->sparer || group->part_count > 1)
        return instruction->reads;
    *count = scheduler->sparer->spare(scheduler->sparer_state, group->parts[0], instruction, room);
    return room;
}

uint64_t operands_read_directly(const Group *group)
{
    const Scheduler *scheduler = group->scheduler;
    uint16_t room[SIMTLAB_REGISTERS];
    unsigned count;
    const uint16_t *registers = unspared(group, room, &count);
    return regfile_read(scheduler->registers, group->parts[0].warp, registers, count,
                        scheduler->core->now);
}

// The parts' lanes are apart, so one access of the main file serves all that need a register.
uint64_t operands_read(const Group *group, bool *scalar)
{
    Scheduler *scheduler = group->scheduler;
    const SimtlabInstruction *instruction = &group->instruction->timing;
    uint16_t wanted[SIMTLAB_REGISTERS];
    unsigned count = 0;
    uint64_t ready = 0;
    uint16_t room[SIMTLAB_REGISTERS];
    unsigned source_count;
    const uint16_t *sources = unspared(group, room, &source_count);
    for (unsigned i = 0; i < group->part_count; i++) {
        SimtlabOperands operands;
        operands.instruction = instruction;
        describe(&operands, &scheduler->warps[group->parts[i].warp], group->parts[i].lanes, sources,
                 source_count);
        operands.active = operands.part.lanes;
        if (is_guarded(group->instruction))
            operands.active &=
                exec_guard(scheduler->warps[operands.part.warp].warp, group->instruction);
        EACH_STAGE_WITH (read, scheduler)
            stage->hooks->read(stage->state, &operands);
        for (unsigned r = 0; r < operands.count; r++) {
            unsigned at = 0;
            while (at < count && wanted[at] != operands.registers[r])
                at++;
            wanted[at] = operands.registers[r];
            count += at == count;
        }
        ready = larger(ready, operands.cycle);
        *scalar = operands.scalar && group->part_count == 1;
    }
    ready = larger(ready, regfile_read(scheduler->registers, group->parts[0].warp, wanted, count,
                                       scheduler->core->now));
    follow_reads(group, ready);
    return ready;
}

// A later part of a group writes only the registers that no earlier one has.
static void share_writes(OperandPath *path, const Event *event, SimtlabOperands *results)
{
    if (!event->follows || path->writer != results->instruction || path->written_at != event->cycle)
        path->written = (RegisterSet){0};
    path->writer = results->instruction;
    path->written_at = event->cycle;
    unsigned kept = 0;
    for (unsigned i = 0; i < results->count; i++)
        if (!registers_have(&path->written, results->registers[i])) {
            registers_add(&path->written, results->registers[i]);
            results->registers[kept++] = results->registers[i];
        }
    results->count = kept;
}

static uint64_t place_results(Event *event)
{
    const WarpSlot *warp = event->warp;
    const Scheduler *scheduler = warp->scheduler;
    const SimtlabInstruction *instruction = &event->instruction->timing;
    event->stored = true;
    SimtlabOperands results;
    results.instruction = instruction;
    describe(&results, warp, event->lanes, instruction->writes, instruction->write_count);
    results.active = event->active & event->lanes;
    EACH_STAGE_WITH (write, scheduler)
        stage->hooks->write(stage->state, &results);
    share_writes(scheduler->stages->path, event, &results);
    return regfile_queue_writes(scheduler->registers, warp->number, results.registers,
                                results.count, results.cycle);
}

uint64_t operands_write(Event *event)
{
    const WarpSlot *warp = event->warp;
    const Scheduler *scheduler = warp->scheduler;
    const OperandPath *path = scheduler->stages->path;
    const SimtlabInstruction *instruction = &event->instruction->timing;
    uint64_t now = scheduler->core->now;
    uint64_t cycle = now;
    if (path->hears_writes && !event->stored)
        cycle = place_results(event);
    else if (!path->hears_writes && !event->follows)
        cycle = regfile_write(scheduler->registers, warp->number, instruction, now);
    if (cycle != now || !instruction->write_count)
        return cycle;
    if (path->counts_overtaking)
        check_overtaking(event);
    EACH_STAGE_WITH (commit, scheduler)
        stage->hooks->commit(stage->state, (SimtlabPart){warp->number, event->lanes}, instruction);
    return now;
}
