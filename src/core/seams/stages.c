// What a stage can ask of its core: a timer, values, the main file's ports, and a fault.
#include "core/seams/operands.h"

void simtlab_recheck(SimtlabStage *stage, unsigned warp)
{
    refresh_warp(&stage->scheduler->warps[warp]);
}

static void set_wake(Core *core)
{
    core->stage_wake = NEVER;
    for (unsigned i = 0; i < core->scheduler_count; i++)
        EACH_STAGE_WITH (timer, &core->schedulers[i])
            core->stage_wake = smaller(core->stage_wake, stage->timer);
    set_timer(core);
}

void simtlab_stage_wake_at(SimtlabStage *stage, uint64_t cycle)
{
    Core *core = stage->scheduler->core;
    stage->timer = stage->scheduler->resident_warps ? larger(cycle, core->now + 1) : NEVER;
    set_wake(core);
}

void stages_drop_timers(Scheduler *scheduler)
{
    for (SimtlabStage *stage = scheduler->stages; stage; stage = stage->next)
        stage->timer = NEVER;
    set_wake(scheduler->core);
}

void stages_tick(Core *core)
{
    for (unsigned i = 0; i < core->scheduler_count; i++)
        for (SimtlabStage *stage = core->schedulers[i].stages; stage; stage = stage->next)
            if (stage->hooks->timer && stage->timer <= core->now) {
                stage->timer = NEVER;
                stage->hooks->timer(stage->state);
            }
    set_wake(core);
}

const uint32_t *simtlab_stage_row(const SimtlabStage *stage, unsigned warp, unsigned reg)
{
    return register_row(warp_values(stage->scheduler->warps[warp].warp), reg - SIMTLAB_PREDICATES);
}

SimtlabLanes simtlab_stage_predicate(const SimtlabStage *stage, unsigned warp, unsigned reg)
{
    return warp_values(stage->scheduler->warps[warp].warp)->predicates[reg];
}

uint64_t simtlab_main_read(SimtlabStage *stage, unsigned warp, unsigned reg, uint64_t cycle)
{
    const Scheduler *scheduler = stage->scheduler;
    return regfile_read_one(scheduler->registers, warp, reg, larger(cycle, scheduler->core->now));
}

uint64_t simtlab_main_write(SimtlabStage *stage, unsigned warp, unsigned reg, uint64_t cycle)
{
    const Scheduler *scheduler = stage->scheduler;
    return regfile_queue_writes(scheduler->registers, warp, &(uint16_t){(uint16_t)reg}, 1,
                                larger(cycle, scheduler->core->now));
}

bool simtlab_stage_checks(const SimtlabStage *stage)
{
    return stage->scheduler->core->checks;
}

void simtlab_violation(SimtlabStage *stage, SimtlabPart part, const SimtlabInstruction *instruction,
                       unsigned reg, const char *what)
{
    bool general = reg >= SIMTLAB_PREDICATES;
    thread_fault(stage->scheduler->warps[part.warp].warp,
                 part.lanes ? simtlab_first(part.lanes) : 0,
                 (const Instruction *)instruction, // its timing comes first
                 ERROR_MODEL, "%s=%s %s: %c%u", stage->mechanism->seam, stage->mechanism->name,
                 what, general ? 'r' : 'p', general ? reg - SIMTLAB_PREDICATES : reg);
    stage->scheduler->core->halted = true;
}
