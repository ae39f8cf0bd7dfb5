// Finds which writes reach which reads within each strand. Jumps there all go forwards, so one pass
// in order of PC sees every path into a block before the block.
#include <string.h>

#include "compile/analysis/strands.h"

enum { ONLY_IN_MAIN }; // the first value, which stands for any that comes from outside the strand

// Values that reach the same read are joined.
typedef struct {
    unsigned parent;
    bool needs_main;
} Value;

typedef struct {
    Use use;
    unsigned value;
} Sighting;

typedef struct {
    unsigned values[SIMTLAB_REGISTERS];
} Contents;

typedef struct {
    Arena *arena;
    const Program *program;
    const Graph *graph;
    SimtlabPlacement *marks;
    RegisterSet *live;   // before each PC
    RegisterSet pinned;  // that a callee or a caller may read
    Contents **arriving; // by node
    ARRAY(Value) values;
    ARRAY(Sighting) sightings;
} Search;

static unsigned root_of(const Search *search, unsigned value)
{
    Value *values = search->values.items;
    while (values[value].parent != value)
        value = values[value].parent = values[values[value].parent].parent;
    return value;
}

static unsigned new_value(Search *search, unsigned reg)
{
    unsigned value = search->values.count;
    PUSH(search->arena, search->values, (Value){value, registers_have(&search->pinned, reg)});
    return value;
}

static unsigned join(const Search *search, unsigned first, unsigned second)
{
    Value *values = search->values.items;
    if (first == ONLY_IN_MAIN || second == ONLY_IN_MAIN) {
        values[first].needs_main = values[second].needs_main = true;
        return ONLY_IN_MAIN;
    }
    unsigned root = root_of(search, first);
    values[root_of(search, second)].parent = root;
    return root;
}

static void leave_strand(const Search *search, const Contents *contents, uint32_t next)
{
    for (unsigned reg = 0; reg < SIMTLAB_REGISTERS; reg++)
        search->values.items[contents->values[reg]].needs_main |=
            registers_have(&search->live[next], reg);
}

static void follow_edge(const Search *search, const Contents *contents, unsigned node)
{
    uint32_t next = search->graph->nodes.items[node].first;
    Contents **arriving = &search->arriving[node];
    if (search->marks[next].starts) {
        leave_strand(search, contents, next);
        return;
    }
    if (!*arriving) {
        *arriving = NEW(search->arena, Contents);
        **arriving = *contents;
    }
    for (unsigned reg = 0; reg < SIMTLAB_REGISTERS; reg++) {
        unsigned *value = &(*arriving)->values[reg];
        *value = registers_have(&search->live[next], reg)
                     ? join(search, *value, contents->values[reg])
                     : ONLY_IN_MAIN;
    }
}

static void see_reads(Search *search, Contents *contents, const SimtlabInstruction *instruction)
{
    for (unsigned i = 0, position = 0; i < instruction->read_count; i++) {
        unsigned reg = instruction->reads[i];
        if (reg < SIMTLAB_PREDICATES)
            continue;
        bool fetches = contents->values[reg] == ONLY_IN_MAIN;
        if (fetches)
            contents->values[reg] = new_value(search, reg);
        Use use = {fetches ? USE_FETCH : USE_READ, instruction->pc, position++,
                   &search->marks[instruction->pc].reads[i]};
        PUSH(search->arena, search->sightings, (Sighting){use, contents->values[reg]});
    }
}

static void see_writes(Search *search, Contents *contents, const SimtlabInstruction *instruction)
{
    const SimtlabPlacement *mark = &search->marks[instruction->pc];
    for (unsigned i = 0; i < instruction->write_count; i++) {
        unsigned reg = instruction->writes[i];
        if (reg < SIMTLAB_PREDICATES)
            continue;
        unsigned value = instruction->leaves_core ? ONLY_IN_MAIN : new_value(search, reg);
        Use use = {USE_WRITE, instruction->pc, .place = &mark->writes[i]};
        if (value != ONLY_IN_MAIN)
            PUSH(search->arena, search->sightings, (Sighting){use, value});
        contents->values[reg] =
            mark->keeps_old ? join(search, contents->values[reg], value) : value;
    }
}

static void walk(Search *search, unsigned number)
{
    const Node *node = &search->graph->nodes.items[number];
    Contents contents = {0};
    if (search->arriving[number])
        contents = *search->arriving[number];
    for (uint32_t pc = node->first; pc < node->end; pc++) {
        if (search->marks[pc].starts) {
            leave_strand(search, &contents, pc);
            memset(&contents, 0, sizeof contents);
        }
        see_reads(search, &contents, &search->program->code.items[pc].timing);
        see_writes(search, &contents, &search->program->code.items[pc].timing);
    }
    EACH (next, node->successors)
        follow_edge(search, &contents, *next);
}

static void find_live_registers(Search *search)
{
    const Instruction *code = search->program->code.items;
    EACH (node, search->graph->nodes) {
        RegisterSet live = node->live_out;
        if (code[node->end - 1].op == OP_CALL)
            registers_unite(&search->pinned, &live);
        for (uint32_t pc = node->end; pc-- > node->first;) {
            live_before(&code[pc], &live);
            search->live[pc] = live;
        }
        if (node->is_entry && node->first > 0)
            registers_unite(&search->pinned, &live);
    }
}

Webs find_webs(Arena *scratch, const Program *program, SimtlabPlacement *marks)
{
    const Graph *graph = graph_of(program);
    Search search = {scratch,
                     program,
                     graph,
                     marks,
                     .live = NEW_ARRAY(scratch, RegisterSet, program->code.count),
                     .arriving = NEW_ARRAY(scratch, Contents *, graph->nodes.count)};
    new_value(&search, 0);
    find_live_registers(&search);
    for (unsigned node = 0; node < graph->nodes.count; node++)
        walk(&search, node);

    // A web for each value, of which only the roots' have any uses.
    Webs webs = {NEW_ARRAY(scratch, Web, search.values.count), search.values.count,
                 search.values.count};
    EACH (sighting, search.sightings) {
        Web *web = &webs.items[root_of(&search, sighting->value)];
        web->needs_main |= search.values.items[sighting->value].needs_main;
        PUSH(scratch, web->uses, sighting->use);
    }
    return webs;
}
