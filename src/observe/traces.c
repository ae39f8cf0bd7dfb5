// Cores run a window one after another, so its rows are held, and then put in order of cycle. Those
// of one cycle stay in order of GPU and core, whatever the window's length.
#include <stdlib.h>
#include <string.h>

#include "observe/recorder.h"

#define COMMON_COLUMNS "cycle,launch,core,block,warp,pc,opcode,source,"

const char INSTRUCTION_TRACE_HEADER[] =
    "# simtlab instruction trace, format 1\n" COMMON_COLUMNS "mask\n";
const char MEMORY_TRACE_HEADER[] =
    "# simtlab memory trace, format 1\n" COMMON_COLUMNS "address,sectors,kind,l1\n";

enum { DESCRIPTIONS = 4096 };

typedef struct {
    uint64_t cycle;
    unsigned start, end; // in the held text
} HeldRow;

// An instruction's columns, which take long to print.
typedef struct {
    uint64_t launch;
    uint32_t pc;
    Text text;
} Description;

struct Trace {
    Arena *arena;
    const System *system;
    Output output;
    uint64_t window_end;
    Text held;
    ARRAY(HeldRow) rows;
    Description descriptions[DESCRIPTIONS];
};

Trace *trace_create(const System *system, const char *path)
{
    Trace *trace = NEW(system->arena, Trace);
    trace->arena = system->arena;
    trace->system = system;
    trace->output.path = arena_format(trace->arena, "%s", path);
    return trace;
}

static int earlier_first(const void *left, const void *right)
{
    const HeldRow *a = left;
    const HeldRow *b = right;
    return a->cycle != b->cycle ? (a->cycle > b->cycle) - (a->cycle < b->cycle)
                                : (a->start > b->start) - (a->start < b->start);
}

Output *trace_settle(Trace *trace)
{
    if (trace->rows.count)
        qsort(trace->rows.items, trace->rows.count, sizeof(HeldRow), earlier_first);
    EACH (row, trace->rows)
        text_add(trace->arena, &trace->output.unwritten, trace->held.items + row->start,
                 row->end - row->start);
    trace->rows.count = trace->held.count = 0;
    output_flush_if_full(&trace->output);
    return &trace->output;
}

static void add_opcode(Arena *arena, Text *text, const Instruction *instruction)
{
    char printed[256] = "";
    FILE *file = fmemopen(printed, sizeof printed - 1, "w");
    if (!file)
        out_of_memory();
    print_instruction(instruction, file);
    fclose(file);
    const char *opcode = printed + (*printed == '@' ? strcspn(printed, " ") + 1 : 0);
    text_add(arena, text, opcode, strcspn(opcode, " "));
}

static void add_source(Arena *arena, Text *text, const Instruction *instruction)
{
    char location[512];
    format_location(instruction, location, sizeof location);
    const char *quote = strpbrk(location, ",\"\r\n") ? "\"" : "";
    text_add_word(arena, text, quote);
    for (const char *c = location; *c; c++) {
        text_add(arena, text, c, 1);
        text_add(arena, text, c, *c == '"');
    }
    text_add_word(arena, text, quote);
}

static const Text *describe(Trace *trace, const Grid *grid, uint32_t pc)
{
    uint64_t launch = grid->launch.number;
    Description *known = &trace->descriptions[(mix(0, launch) + pc) % DESCRIPTIONS];
    if (known->launch == launch && known->pc == pc)
        return &known->text;
    known->launch = launch;
    known->pc = pc;
    known->text.count = 0;
    add_opcode(trace->arena, &known->text, &grid->code[pc]);
    text_add_word(trace->arena, &known->text, ",");
    add_source(trace->arena, &known->text, &grid->code[pc]);
    return &known->text;
}

static void add_word(Trace *trace, const char *word)
{
    text_add_word(trace->arena, &trace->held, word);
}

static void add_hex(Trace *trace, uint64_t number, unsigned least_digits)
{
    add_word(trace, ",0x");
    text_add_number(trace->arena, &trace->held, number, 16, least_digits);
}

static void begin_row(Trace *trace, uint64_t cycle, const Kernel *kernel, unsigned core,
                      uint64_t block, unsigned warp, uint32_t pc)
{
    if (cycle >= trace->window_end) {
        trace_settle(trace);
        trace->window_end = trace->system->now;
    }
    PUSH(trace->arena, trace->rows, (HeldRow){cycle, trace->held.count, 0});
    const uint64_t numbers[] = {cycle, kernel->grid->launch.number, core, block, warp, pc};
    for (unsigned i = 0; i < COUNT_OF(numbers); i++) {
        text_add_number(trace->arena, &trace->held, numbers[i], 10, 1);
        add_word(trace, ",");
    }
    const Text *description = describe(trace, kernel->grid, pc);
    text_add(trace->arena, &trace->held, description->items, description->count);
}

static void end_row(Trace *trace)
{
    add_word(trace, "\n");
    trace->rows.items[trace->rows.count - 1].end = trace->held.count;
}

void trace_issue(Trace *trace, const SimtlabIssue *issue)
{
    begin_row(trace, issue->cycle, issue->kernel, issue->core, issue->block, issue->warp,
              issue->instruction->pc);
    SimtlabLanes lanes = 0;
    for (unsigned i = 0; i < issue->part_count; i++)
        lanes |= issue->parts[i].lanes;
    add_hex(trace, lanes, warp_width(trace->system->config) / 4);
    end_row(trace);
}

void trace_transaction(Trace *trace, const SimtlabTransaction *transaction)
{
    begin_row(trace, transaction->cycle, transaction->kernel, transaction->core, transaction->block,
              transaction->warp, transaction->instruction->pc);
    add_hex(trace, transaction->line * LINE_BYTES, 1);
    add_hex(trace, transaction->sectors, 1);
    add_word(trace, transaction->kind == SIMTLAB_LOADS    ? ",load"
                    : transaction->kind == SIMTLAB_STORES ? ",store"
                                                          : ",atomic");
    add_word(trace, transaction->outcome == SIMTLAB_L1_HIT        ? ",hit"
                    : transaction->outcome == SIMTLAB_L1_MERGE    ? ",merge"
                    : transaction->outcome == SIMTLAB_L1_BYPASSED ? ",bypass"
                                                                  : ",miss");
    end_row(trace);
}
