// Marks each value as uniform, affine in the lane number, or varying. Shapes start uniform and only
// rise. Once a branch's condition varies, whatever its paths write varies wherever they meet: lanes
// there may have come different ways, or left a loop on different trips. Arguments, results and
// saved values pass through local memory, so nothing is known after a call or at a function's
// start.
#include <string.h>

#include "compile/analysis/graph.h"
#include "compile/analysis/shapes.h"

enum { NO_NODE = UINT32_MAX, SHAPE_BITS = 2 };

typedef struct {
    const Program *program;
    const Graph *graph;
    SimtlabShapes *marks;
    unsigned registers; // with the predicates
    uint8_t *shapes;    // at the start of each node, for each of those
    bool *diverges;     // by node
    bool changed, may_overtake;
    // For one branch: the nodes that its paths reach before they reconverge. Each has the number of
    // the successor, or of the meeting of paths, that it can only be reached through.
    unsigned *through;
    bool *meets;
} Finder;

static uint8_t *shapes_at(const Finder *finder, unsigned node)
{
    return finder->shapes + (size_t)node * finder->registers;
}

static void raise_shape(Finder *finder, unsigned node, unsigned reg, uint8_t shape)
{
    uint8_t *known = &shapes_at(finder, node)[reg];
    finder->changed |= shape > *known;
    *known = (uint8_t)larger(*known, shape);
}

static bool may_wait_for_others(const Instruction *instruction)
{
    OpClass class = class_of(instruction);
    return instruction->timing.polls || instruction->op == OP_CALL ||
           (class >= CLASS_SHUFFLE && class <= CLASS_BARRIER) ||
           (class > CLASS_CONTROL && class != CLASS_TEXTURE);
}

// Returns whether that changed anything.
static bool trace_into(Finder *finder, unsigned n, unsigned branch, unsigned end)
{
    unsigned through = NO_NODE;
    bool meets = finder->meets[n];
    EACH (from, finder->graph->nodes.items[n].predecessors) {
        // A branch in a loop starts a path, and may also be reached by one.
        unsigned ways[] = {*from == branch ? n : NO_NODE,
                           *from == end ? NO_NODE : finder->through[*from]};
        for (unsigned i = 0; i < COUNT_OF(ways); i++)
            if (ways[i] != NO_NODE) {
                meets |= through != NO_NODE && through != ways[i];
                through = ways[i];
            }
    }
    through = meets ? n : through;
    bool changed = through != finder->through[n] || meets != finder->meets[n];
    finder->through[n] = through;
    finder->meets[n] = meets;
    return changed;
}

static void trace_paths(Finder *finder, unsigned branch, unsigned end)
{
    unsigned count = finder->graph->nodes.count;
    memset(finder->through, 0xff, count * sizeof *finder->through);
    memset(finder->meets, 0, count * sizeof *finder->meets);
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned i = 1; i <= count; i++)
            changed |= trace_into(finder, (branch + i) % count, branch, end);
    }
}

static void spoil_joins(Finder *finder, unsigned branch, const Instruction *jump)
{
    const Graph *graph = finder->graph;
    const Code *code = &finder->program->code;
    unsigned end = jump->reconverge < code->count ? graph->node_at[jump->reconverge] : NO_NODE;
    trace_paths(finder, branch, end);

    RegisterSet written = {0};
    for (unsigned n = 0; n < graph->nodes.count; n++) {
        if (n == end || finder->through[n] == NO_NODE)
            continue;
        for (uint32_t pc = graph->nodes.items[n].first; pc < graph->nodes.items[n].end; pc++) {
            const Instruction *instruction = &code->items[pc];
            finder->may_overtake |= may_wait_for_others(instruction);
            for (unsigned i = 0; i < instruction->timing.write_count; i++)
                registers_add(&written, instruction->timing.writes[i]);
        }
    }
    for (unsigned n = 0; n < graph->nodes.count; n++)
        for (unsigned reg = 0; finder->meets[n] && reg < finder->registers; reg++)
            if (registers_have(&written, reg))
                raise_shape(finder, n, reg, SIMTLAB_VARYING);
}

// Marks an instruction, and takes `shapes` past it. Returns whether its lanes may act differently.
static bool step_over(const Instruction *instruction, SimtlabShapes *marks, uint8_t *shapes)
{
    uint8_t sources[SIMTLAB_MOST_VALUES] = {0};
    bool parts = false;
    for (unsigned i = 0; i < marks->source_count; i++) {
        SimtlabMarked *source = &marks->sources[i];
        source->shape = (uint8_t)larger(shapes[source->reg], shapes[source->reg + source->wide]);
        sources[i] = source->shape;
        bool steers = source->role == SIMTLAB_GUARD ||
                      (class_of(instruction) == CLASS_CONTROL && instruction->op != OP_RET);
        parts |= steers && source->shape != SIMTLAB_UNIFORM;
    }
    marks->shape = parts ? SIMTLAB_VARYING : simtlab_result_shape(marks, sources);
    for (unsigned i = 0; i < instruction->timing.write_count; i++) {
        uint8_t *shape = &shapes[instruction->timing.writes[i]];
        *shape = is_guarded(instruction) ? (uint8_t)larger(*shape, marks->shape) : marks->shape;
    }
    return parts;
}

static void visit(Finder *finder, unsigned n)
{
    const Node *node = &finder->graph->nodes.items[n];
    uint8_t shapes[SIMTLAB_REGISTERS];
    memcpy(shapes, shapes_at(finder, n), finder->registers);
    for (uint32_t pc = node->first; pc < node->end; pc++) {
        const Instruction *instruction = &finder->program->code.items[pc];
        bool parts = step_over(instruction, &finder->marks[pc], shapes);
        if (instruction->op == OP_CALL)
            memset(shapes, SIMTLAB_VARYING, finder->registers);
        if (parts && !is_branch(instruction))
            finder->may_overtake |= may_wait_for_others(instruction) || instruction->op == OP_RET;
        if (parts && is_branch(instruction) && !finder->diverges[n]) {
            finder->diverges[n] = true;
            spoil_joins(finder, n, instruction);
        }
    }
    EACH (next, node->successors)
        for (unsigned reg = 0; reg < finder->registers; reg++)
            raise_shape(finder, *next, reg, shapes[reg]);
}

// The setting holds the shape of each of a thread's three indices.
static const void *find_uniformity(const Program *program, uint64_t setting)
{
    uint8_t thread_index[3];
    for (unsigned axis = 0; axis < 3; axis++)
        thread_index[axis] = (uint8_t)(setting >> axis * SHAPE_BITS & low_bits(SHAPE_BITS));
    SimtlabShapes *marks = NEW_ARRAY(program->arena, SimtlabShapes, program->code.count);
    for (uint32_t pc = 0; pc < program->code.count; pc++)
        marks[pc] = shape_rules(program, &program->code.items[pc], thread_index);

    Arena *scratch = arena_create();
    Finder finder = {program, graph_of(program), marks,
                     .registers = SIMTLAB_PREDICATES + program->registers};
    unsigned count = finder.graph->nodes.count;
    finder.shapes = simtlab_allocate(scratch, count, finder.registers);
    finder.diverges = NEW_ARRAY(scratch, bool, count);
    finder.through = NEW_ARRAY(scratch, unsigned, count);
    finder.meets = NEW_ARRAY(scratch, bool, count);
    for (unsigned n = 0; n < count; n++)
        if (finder.graph->nodes.items[n].is_entry)
            memset(shapes_at(&finder, n), SIMTLAB_VARYING, finder.registers);
    do {
        finder.changed = false;
        for (unsigned n = 0; n < count; n++)
            visit(&finder, n);
    } while (finder.changed);
    arena_destroy(scratch);

    SimtlabUniformity *result = NEW(program->arena, SimtlabUniformity);
    *result = (SimtlabUniformity){marks, finder.may_overtake};
    return result;
}

const SimtlabUniformity *simtlab_uniformity(const SimtlabKernel *kernel, const unsigned block[3],
                                            unsigned width)
{
    uint64_t setting = 0;
    for (unsigned axis = 0; axis < 3; axis++)
        setting |= (uint64_t)shape_of_thread_index(block, width, axis) << axis * SHAPE_BITS;
    return analysis_of(kernel, find_uniformity, setting);
}
