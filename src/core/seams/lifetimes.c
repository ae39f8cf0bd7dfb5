// Applies the compiler's last-use marks to the lanes that pass them.
#include "simtlab/lifetimes.h"

#include "core/seams/operands.h"

SimtlabLifetimes simtlab_lifetimes(const SimtlabSite *site, SimtlabDied *died, void *self)
{
    size_t values = (size_t)site->warps * SIMTLAB_REGISTERS;
    return (SimtlabLifetimes){site->stage, died, self, site->warps,
                              .values = NEW_ARRAY(site->arena, SimtlabValue, values)};
}

void simtlab_note_start(SimtlabLifetimes *lifetimes, unsigned warp, const SimtlabKernel *kernel)
{
    lifetimes->marks[warp] = simtlab_last_uses(kernel);
    lifetimes->registers[warp] = kernel->registers;
    for (unsigned i = 0; i < kernel->registers; i++)
        *simtlab_value(lifetimes, warp, SIMTLAB_PREDICATES + i) = (SimtlabValue){0};
}

static void release(const SimtlabLifetimes *lifetimes, SimtlabPart part, unsigned reg)
{
    SimtlabValue *value = simtlab_value(lifetimes, part.warp, reg);
    value->live &= ~part.lanes;
    value->missing &= ~part.lanes;
    value->released |= part.lanes;
    if (!value->live && !value->writing)
        lifetimes->died(lifetimes->self, part.warp, reg);
}

static void check_sources(const SimtlabLifetimes *lifetimes, SimtlabPart part,
                          const SimtlabInstruction *instruction)
{
    for (unsigned i = 0; i < instruction->read_count; i++) {
        unsigned reg = instruction->reads[i];
        SimtlabLanes lanes = part.lanes & simtlab_value(lifetimes, part.warp, reg)->released;
        if (lanes)
            simtlab_violation(lifetimes->stage, (SimtlabPart){part.warp, lanes}, instruction, reg,
                              "read a register that it had released");
    }
}

static void begin_results(const SimtlabLifetimes *lifetimes, const SimtlabOperands *operands)
{
    const SimtlabInstruction *timing = operands->instruction;
    SimtlabPart part = operands->part;
    bool keeps = keeps_old_values((const Instruction *)timing); // its timing comes first
    for (unsigned i = 0; i < timing->write_count; i++) {
        if (timing->writes[i] < SIMTLAB_PREDICATES)
            continue;
        SimtlabValue *value = simtlab_value(lifetimes, part.warp, timing->writes[i]);
        value->live |= operands->active;
        value->writing |= part.lanes;
        value->loading |= timing->leaves_core ? part.lanes : 0;
        value->released &= ~(keeps ? operands->active : part.lanes);
    }
}

bool simtlab_note_read(SimtlabLifetimes *lifetimes, const SimtlabOperands *operands)
{
    const SimtlabInstruction *timing = operands->instruction;
    SimtlabPart part = operands->part;
    const SimtlabLastUse *marks = &lifetimes->marks[part.warp][timing->pc];
    for (unsigned i = 0; i < marks->on_entry.count; i++)
        release(lifetimes, part, marks->on_entry.registers[i]);
    for (unsigned i = 0; i < marks->undefined.count; i++)
        simtlab_value(lifetimes, part.warp, marks->undefined.registers[i])->released &= ~part.lanes;
    if (simtlab_stage_checks(lifetimes->stage))
        check_sources(lifetimes, part, timing);
    begin_results(lifetimes, operands);
    for (unsigned i = 0; i < marks->after.count; i++)
        release(lifetimes, part, marks->after.registers[i]);

    if (((const Instruction *)timing)->op != OP_EXIT || !operands->active)
        return false;
    for (unsigned i = 0; i < lifetimes->registers[part.warp]; i++)
        release(lifetimes, (SimtlabPart){part.warp, operands->active}, SIMTLAB_PREDICATES + i);
    return operands->active == operands->live;
}

void simtlab_note_write(SimtlabLifetimes *lifetimes, const SimtlabOperands *results)
{
    const SimtlabInstruction *timing = results->instruction;
    SimtlabPart part = results->part;
    for (unsigned i = 0; i < timing->write_count; i++) {
        SimtlabValue *value = simtlab_value(lifetimes, part.warp, timing->writes[i]);
        value->writing &= ~part.lanes;
        value->loading &= ~part.lanes;
        value->missing &= ~results->active;
        if (timing->writes[i] >= SIMTLAB_PREDICATES && !value->live && !value->writing)
            lifetimes->died(lifetimes->self, part.warp, timing->writes[i]);
    }
}

void simtlab_save_lifetimes(SimtlabLifetimes *lifetimes, unsigned warp, SimtlabContext *context)
{
    for (unsigned i = 0; i < lifetimes->registers[warp]; i++) {
        SIMTLAB_SAVE(context, *simtlab_value(lifetimes, warp, SIMTLAB_PREDICATES + i));
        release(lifetimes, (SimtlabPart){warp, ALL_TRUE}, SIMTLAB_PREDICATES + i);
    }
}

void simtlab_restore_lifetimes(SimtlabLifetimes *lifetimes, unsigned warp, SimtlabContext *context)
{
    for (unsigned i = 0; i < lifetimes->registers[warp]; i++) {
        SimtlabValue *value = simtlab_value(lifetimes, warp, SIMTLAB_PREDICATES + i);
        SIMTLAB_RESTORE(context, *value);
        value->missing = value->live;
    }
}

bool simtlab_awaits_result(const SimtlabLifetimes *lifetimes, SimtlabPart part,
                           const SimtlabInstruction *instruction)
{
    SimtlabLanes writing = 0;
    for (unsigned i = 0; i < instruction->read_count; i++)
        writing |= simtlab_value(lifetimes, part.warp, instruction->reads[i])->writing;
    for (unsigned i = 0; i < instruction->write_count; i++)
        writing |= simtlab_value(lifetimes, part.warp, instruction->writes[i])->writing;
    return writing & part.lanes;
}

unsigned simtlab_missing_source(const SimtlabLifetimes *lifetimes, SimtlabPart part,
                                const SimtlabInstruction *instruction)
{
    for (unsigned i = 0; i < instruction->read_count; i++)
        if (simtlab_value(lifetimes, part.warp, instruction->reads[i])->missing & part.lanes)
            return instruction->reads[i];
    return 0;
}
