#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "observe/output.h"
#include "observe/profiler.h"
#include "observe/stats.h"

// Lines shown round those that have code; and the most of one file, and of one line.
enum { CONTEXT = 3, MOST_LINES = 2000, LONGEST_LINE = 400 };

const char *const UNIT_NAMES[SIMTLAB_UNITS] = {"int",    "float",   "double", "uniform", "sfu",
                                               "tensor", "texture", "memory", "control"};

typedef struct {
    const char *file;
    unsigned first, last;
} Excerpt;

typedef ARRAY(Excerpt) Excerpts;

static unsigned note_line(Arena *arena, Excerpts *excerpts, SourcePlace place)
{
    EACH (excerpt, *excerpts)
        if (strcmp(excerpt->file, place.file) == 0) {
            excerpt->first = (unsigned)smaller(excerpt->first, place.line);
            excerpt->last = (unsigned)larger(excerpt->last, place.line);
            return (unsigned)(excerpt - excerpts->items);
        }
    PUSH(arena, *excerpts, (Excerpt){place.file, place.line, place.line});
    return excerpts->count - 1;
}

static json_t *read_lines(const char *path, unsigned first, unsigned last)
{
    struct stat status;
    errno = 0;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file && errno == ENOMEM)
        out_of_memory();
    if (!file)
        return NULL;
    json_t *lines = json_array();
    char *line = NULL;
    size_t capacity = 0;
    for (unsigned number = 1; number <= last && next_line(file, &line, &capacity); number++) {
        size_t length = smaller(strcspn(line, "\r\n"), LONGEST_LINE);
        while (length > 0 && (line[length] & 0xc0) == 0x80)
            length--; // not in the middle of a character
        line[length] = '\0';
        if (number >= first)
            json_array_append_new(lines, text_json(line));
    }
    free(line);
    fclose(file);
    return lines;
}

static json_t *excerpt_json(const Excerpt *excerpt)
{
    unsigned first = excerpt->first > CONTEXT ? excerpt->first - CONTEXT : 1;
    unsigned last = (unsigned)smaller(excerpt->last + (uint64_t)CONTEXT, first + MOST_LINES - 1ULL);
    return json_pack("{s:o, s:i, s:o*}", "file", text_json(excerpt->file), "first", (int)first,
                     "lines", read_lines(excerpt->file, first, last));
}

static const char *kind_of(const Instruction *instruction)
{
    switch (class_of(instruction)) {
    case CLASS_LOAD:
        return "load";
    case CLASS_STORE:
        return "store";
    case CLASS_ATOMIC:
        return "atomic";
    case CLASS_BARRIER:
        return "barrier";
    case CLASS_MULTIPLY:
        return "multiply";
    default:
        return NULL;
    }
}

// Where lanes can go from an instruction that jumps, calls, returns or exits.
static void add_flow(json_t *row, const Instruction *instruction)
{
    Opcode op = instruction->op;
    if (!is_branch(instruction) && op != OP_CALL && op != OP_RET && op != OP_EXIT)
        return;
    json_t *next = json_array();
    JumpTable targets = branch_targets(instruction);
    EACH (target, targets)
        json_array_append_new(next, json_integer(*target));
    if (op == OP_CALL && !instruction->source_count)
        json_array_append_new(next, json_integer(instruction->target));
    if (op == OP_CALL || is_guarded(instruction))
        json_array_append_new(next, json_integer(instruction->timing.pc + 1));
    json_object_set_new(row, "next", next);
    if (is_branch(instruction) && json_array_size(next) > 1 &&
        instruction->reconverge != SIMTLAB_NO_PC)
        json_object_set_new(row, "reconverges", json_integer(instruction->reconverge));
}

static json_t *instruction_json(Arena *arena, const Instruction *instruction, unsigned file,
                                unsigned line)
{
    const char *text = printed_instruction(arena, instruction);
    json_t *row = json_pack(
        "{s:o, s:i, s:i, s:s, s:s*, s:s*}", "text", text_json(text), "file", (int)file, "line",
        (int)line, "unit", UNIT_NAMES[instruction->timing.unit], "kind", kind_of(instruction),
        "space", accesses_memory(instruction) ? SPACE_NAMES[instruction->space] : NULL);
    if (instruction->timing.steps > 1)
        json_object_set_new(row, "steps", json_integer(instruction->timing.steps));
    add_flow(row, instruction);
    return row;
}

json_t *listing_json(const Program *program)
{
    Arena *arena = arena_create();
    Excerpts excerpts = {0};
    json_t *code = json_array();
    EACH (instruction, program->code) {
        SourcePlace place = source_place(instruction);
        json_array_append_new(
            code,
            instruction_json(arena, instruction, note_line(arena, &excerpts, place), place.line));
    }
    json_t *sources = json_array();
    EACH (excerpt, excerpts)
        json_array_append_new(sources, excerpt_json(excerpt));
    arena_destroy(arena);
    return json_pack("{s:o, s:o, s:o}", "name", text_json(program->name), "code", code, "sources",
                     sources);
}
