// Finishes a kernel of GCN's. It is machine code already, so no pass changes it.
#include "base/text.h"
#include "compile/compile.h"
#include "compile/passes.h"

static bool is_scalar(const GcnForm *form, GcnOperation operation)
{
    return form->row->family == GCN_SCALAR_ROW && form->row->operation == operation;
}

// EXEC, SCC and VCC are predicates only so that they can be guards.
static void drop_predicates(SimtlabInstruction *timing)
{
    while (timing->read_count && timing->reads[0] < SIMTLAB_PREDICATES) {
        timing->reads++;
        timing->read_count--;
    }
}

static void describe_wait(SimtlabInstruction *timing, unsigned bits)
{
    static const uint8_t LOW[] = {[SIMTLAB_VMCNT] = 0, [SIMTLAB_EXPCNT] = 4, [SIMTLAB_LGKMCNT] = 8};
    for (unsigned counter = 0; counter < SIMTLAB_WAIT_COUNTERS; counter++) {
        unsigned any = GCN_COUNTER_LIMITS[counter];
        timing->most[counter] = (uint8_t)(bits >> LOW[counter] & any);
        timing->awaited |= (timing->most[counter] < any) << counter;
    }
}

// Southern Islands reads a store's data late, as every generation does for the global data store.
static uint8_t counters_raised(const Instruction *access)
{
    const GcnForm *form = access->gcn;
    bool is_vector = form->format == GCN_MUBUF || form->format == GCN_FLAT;
    bool sends_late = is_vector ? form->generation == GCN1 && access->op != OP_LD : form->gds;
    unsigned own = 1U << (is_vector ? SIMTLAB_VMCNT : SIMTLAB_LGKMCNT);
    return (uint8_t)(sends_late ? own | 1U << SIMTLAB_EXPCNT : own);
}

static void describe_timing(Instruction *instruction)
{
    const GcnForm *form = instruction->gcn;
    SimtlabInstruction *timing = &instruction->timing;
    drop_predicates(timing);
    if (form->row->family == GCN_MEMORY_ROW) {
        timing->counter = counters_raised(instruction);
    } else if (form->row->family == GCN_VECTOR_ROW) {
        timing->unit = form->row->unit;
        timing->steps = form->row->steps;
        timing->kind = form->result.kind ? SIMTLAB_OTHERS : SIMTLAB_COMPARISONS;
    } else if (instruction->op == OP_GCN) {
        timing->unit = gcn_is_vector_format(form->format) ? SIMTLAB_UNIT_INT : SIMTLAB_UNIT_UNIFORM;
    } else if (is_scalar(form, GCN_WAIT)) {
        timing->unit = SIMTLAB_UNIT_CONTROL;
        describe_wait(timing, form->immediate);
    } else if (is_scalar(form, GCN_NOP)) {
        timing->unit = SIMTLAB_UNIT_CONTROL;
        timing->steps = form->immediate % (form->generation == GCN1 ? 8 : 16) + 1;
    }
}

// The access to `length` of the whole's elements, from `first` on.
static Instruction part_of(const Instruction *whole, unsigned first, unsigned length,
                           int64_t offset)
{
    Instruction part = *whole;
    part.flags = (part.flags & ~vector_flag(vector_length(whole))) | vector_flag(length);
    part.offset += offset;
    for (unsigned i = 0; i < length; i++) {
        part.results[i] = whole->results[first + i];
        part.sources[1 + i] = whole->sources[1 + first + i];
    }
    if (whole->op == OP_LD)
        part.result_count = (uint8_t)length;
    else
        part.source_count = (uint8_t)(1 + length);
    return part;
}

static void split_access(Arena *arena, const Instruction *access)
{
    GcnForm *form = access->gcn;
    unsigned length = form->row->length;
    if (vector_length(access) == 1)
        return;
    form->parts =
        (Code){NEW_ARRAY(arena, Instruction, larger(length, 2)), 0, (unsigned)larger(length, 2)};
    if (gcn_has(form, GCN_PAIR)) {
        unsigned stride = 4 * length * (gcn_has(form, GCN_STRIDED) ? GCN_LANES : 1);
        PUSH(arena, form->parts, part_of(access, 0, length, stride * (form->immediate & 0xff)));
        PUSH(arena, form->parts, part_of(access, length, length, stride * (form->immediate >> 8)));
    } else {
        for (unsigned i = 0; i < length; i++)
            PUSH(arena, form->parts, part_of(access, i, 1, 4 * i));
    }
}

static void list_entries(Program *program, const GcnCode *code)
{
    unsigned next = 1;
    EACH (instruction, program->code)
        if (next < code->routines.count &&
            instruction->ptx_line == code->routines.items[next]->start &&
            (instruction->gcn || code->routines.items[next]->end == instruction->ptx_line))
            PUSH(program->arena, program->entries,
                 (Entry){code->routines.items[next++]->function, instruction->timing.pc, NULL});
}

Program *compile_gcn(Arena *arena, const GcnObject *object, const Function *kernel,
                     const Target *target, Error *error)
{
    GcnCode code;
    const char *name = demangle(arena, kernel->symbol->name, true);
    if (!gcn_read_kernel(arena, object, kernel, &code, error)) {
        error_prefix(error, "cannot run %s:\n", name);
        return NULL;
    }
    Program *program = NEW(arena, Program);
    *program = (Program){
        .kernel = kernel,
        .name = name,
        .gcn = code.kernel,
        .registers = code.kernel->vector_registers,
        .scalar_registers = code.kernel->scalar_registers,
        .parameter_bytes = code.kernel->argument_bytes,
        .shared_bytes = code.kernel->lds_bytes,
        .local_bytes = code.kernel->scratch_bytes,
        .recursive = code.kernel->has_dynamic_stack,
        .arena = arena,
    };
    Unit unit = {.arena = arena, .function = code.function, .target = target};
    assemble(arena, program, &unit, 1);
    list_entries(program, &code);
    EACH (instruction, program->code) {
        const GcnForm *form = instruction->gcn;
        if (!form)
            continue;
        describe_timing(instruction);
        program->gcn_bytes = (uint32_t)larger(program->gcn_bytes, form->at + form->size);
        if (accesses_memory(instruction))
            split_access(arena, instruction);
    }
    return program;
}
