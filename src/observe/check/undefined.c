// Follows undefined values through registers. Libraries load whole tiles and ignore what they have
// no use for, so such a value is reported only once it can change what the kernel does.
#include <inttypes.h>
#include <string.h>

#include "exec/gcn/gcn.h"
#include "observe/check/state.h"

static unsigned number_of(const Operand *operand)
{
    return operand->index + (operand->kind == OPERAND_REGISTER ? SIMTLAB_PREDICATES : 0);
}

SimtlabLanes undefined_in(const CheckedWarp *warp, const Operand *operand)
{
    if (!warp->undefined_count || !is_register(operand))
        return 0;
    unsigned number = number_of(operand);
    return warp->undefined[number] | warp->undefined[number + operand->wide];
}

Source source_of(const CheckedWarp *warp, const Operand *operand, unsigned lane)
{
    unsigned number = number_of(operand);
    return warp->sources[number + !(warp->undefined[number] >> lane & 1)][lane];
}

static void set_defined(CheckedWarp *warp, const Operand *result, SimtlabLanes lanes)
{
    if (!(undefined_in(warp, result) & lanes))
        return;
    for (unsigned number = number_of(result); number <= number_of(result) + result->wide;
         number++) {
        warp->undefined_count -= warp->undefined[number] && !(warp->undefined[number] & ~lanes);
        warp->undefined[number] &= ~lanes;
    }
}

void set_undefined(CheckedWarp *warp, const Operand *result, unsigned lane, Source source)
{
    const Grid *grid = warp->warp->grid;
    if (!is_register(result))
        return;
    if (!warp->undefined) {
        warp->undefined = NEW_ARRAY(grid->arena, SimtlabLanes, SIMTLAB_REGISTERS);
        warp->sources = NEW_ARRAY(grid->arena, Source *, SIMTLAB_REGISTERS);
        warp->in_local = NEW_ARRAY(grid->arena, Source, grid->width);
    }
    for (unsigned number = number_of(result); number <= number_of(result) + result->wide;
         number++) {
        if (!warp->sources[number])
            warp->sources[number] = NEW_ARRAY(grid->arena, Source, grid->width);
        warp->undefined_count += !warp->undefined[number];
        warp->undefined[number] |= simtlab_bit(lane);
        warp->sources[number][lane] = source;
    }
}

void forget_undefined(CheckedWarp *warp)
{
    if (!warp->undefined)
        return;
    memset(warp->undefined, 0, SIMTLAB_REGISTERS * sizeof *warp->undefined);
    memset(warp->in_local, 0, warp->warp->grid->width * sizeof *warp->in_local);
    forget_scalars(warp);
    warp->undefined_count = 0;
}

void define_results(CheckedWarp *warp, const Instruction *instruction, SimtlabLanes lanes)
{
    for (unsigned i = 0; i < instruction->result_count; i++)
        set_defined(warp, &instruction->results[i], lanes);
    EACH (result, instruction->more_results)
        set_defined(warp, result, lanes);
}

// The lanes in which a defined source decides the result alone, as false does in a conjunction.
static SimtlabLanes decided_by(const CheckedWarp *warp, const Instruction *instruction,
                               const Operand *source, SimtlabLanes lanes)
{
    Opcode op = instruction->op;
    bool combines = instruction->combine && source == &instruction->sources[2];
    Mode logic = combines       ? instruction->combine
                 : op == OP_AND ? MODE_AND
                 : op == OP_OR  ? MODE_OR
                                : MODE_NONE;
    lanes &= ~undefined_in(warp, source);
    if (logic != MODE_AND && logic != MODE_OR)
        return 0;
    if (combines || instruction->type == TYPE_PRED)
        return lanes & (source_predicate(warp->warp, source) ^ (logic == MODE_AND ? ALL_TRUE : 0));
    SimtlabLanes zeros = 0;
    EACH_BIT (lane, logic == MODE_AND ? lanes : 0)
        zeros |= (uint64_t)!source_value(warp->warp, source, lane) << lane;
    return zeros;
}

static bool only_moves(const Instruction *instruction)
{
    return instruction->op == OP_MOV || instruction->op == OP_PACK ||
           instruction->op == OP_UNPACK || gcn_only_moves(instruction);
}

void follow_values(CheckedWarp *warp, const Instruction *instruction, SimtlabLanes lanes)
{
    const GcnForm *form = instruction->gcn;
    if (form && form->row->family == GCN_SCALAR_ROW) {
        follow_scalars(warp, instruction);
        return;
    }
    Source sources[SIMTLAB_MAX_LANES];
    SimtlabLanes undefined = form ? undefined_by_scalars(warp, instruction, lanes, sources) : 0;
    for (unsigned i = 0; i <= instruction->source_count; i++) {
        const Operand *source =
            i < instruction->source_count ? &instruction->sources[i] : &instruction->guard;
        SimtlabLanes own = undefined_in(warp, source) & lanes & ~undefined;
        if (own && instruction->op == OP_SELP && i < 2)
            own &= source_predicate(warp->warp, &instruction->sources[2]) ^ (i ? ALL_TRUE : 0);
        own &= own ? ~gcn_lanes_ignoring(warp->warp, instruction, source) : 0;
        EACH_BIT (lane, own) {
            sources[lane] = source_of(warp, source, lane);
            sources[lane].may_be_padding &= only_moves(instruction);
        }
        undefined |= own;
    }
    for (unsigned i = 0; i < instruction->source_count && undefined; i++)
        undefined &= ~decided_by(warp, instruction, &instruction->sources[i], undefined);
    if (form)
        follow_mask(warp, instruction, undefined, sources);
    define_results(warp, instruction, lanes);
    for (unsigned i = 0; i < instruction->result_count; i++)
        EACH_BIT (lane, undefined)
            set_undefined(warp, &instruction->results[i], lane, sources[lane]);
}

void follow_shuffle(CheckedWarp *warp, SimtlabLanes lanes)
{
    const Warp *values = warp->warp;
    Source sources[WARP_SIZE];
    SimtlabLanes undefined = 0;
    EACH_BIT (lane, lanes) {
        const Instruction *own = values->waits_at[lane];
        int found =
            shuffle_partner(own->mode, (int)lane, source_row(values, &own->sources[1])[lane],
                            source_row(values, &own->sources[2])[lane]);
        unsigned partner = found < 0 ? lane : (unsigned)found;
        SimtlabLanes named =
            names_lanes(own) ? source_row(values, &own->sources[3])[lane] : ALL_TRUE;
        if (partner != lane && !((lanes & named) >> partner & 1))
            sources[lane] = (Source){partner, own->timing.pc, (uint16_t)(warp->first_thread + lane),
                                     .space = SPACE_OF_SHUFFLE};
        else if (undefined_in(warp, &values->waits_at[partner]->sources[0]) >> partner & 1)
            sources[lane] = source_of(warp, &values->waits_at[partner]->sources[0], partner);
        else
            continue;
        undefined |= simtlab_bit(lane);
    }
    EACH_BIT (lane, warp->undefined_count ? lanes : 0)
        define_results(warp, values->waits_at[lane], simtlab_bit(lane));
    EACH_BIT (lane, undefined)
        set_undefined(warp, &values->waits_at[lane]->results[0], lane, sources[lane]);
}

void expect_defined(CheckedWarp *warp, const Instruction *instruction, const Operand *operand,
                    SimtlabLanes lanes, const char *use)
{
    EACH_BIT (lane, undefined_in(warp, operand) & lanes)
        report_undefined(warp, lane, instruction, source_of(warp, operand, lane), use);
}

void report_undefined(CheckedWarp *warp, unsigned lane, const Instruction *user, Source source,
                      const char *use)
{
    const CheckedBlock *block = warp->block;
    bool is_shuffle = source.space == SPACE_OF_SHUFFLE;
    Party reader = {block->launch, block->serial, source.pc, source.thread};
    Finding *finding =
        count_finding(is_shuffle ? FOUND_MASK : FOUND_UNINITIALISED, source.space, reader, reader);
    if (!finding)
        return;
    if (is_shuffle)
        finding_say(finding, "a shuffle reads lane %u, which is outside its mask or has exited",
                    (unsigned)source.address);
    else
        finding_say(finding, "uninitialised read of ");
    if (source.space == SPACE_SHARED)
        finding_add_shared(finding, block, source.address);
    else if (source.space == SPACE_GLOBAL)
        finding_add_global(finding, simtlab_region_at(block->checker->system, source.address),
                           source.address);
    else if (source.space == SPACE_LOCAL)
        finding_say(finding, "local memory, at byte %" PRIu64 " of the thread's stack",
                    source.address);
    finding_add_party(finding, is_shuffle ? "shuffle" : "read", reader);
    finding_add_party(finding, "use", party_of(block, warp->first_thread + lane, user));
    finding_say(finding, "\n  There the value %s.", use);
}
