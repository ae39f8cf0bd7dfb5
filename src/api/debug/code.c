// Finding kernels and files by name, and showing their source and instructions.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "api/debug/session.h"
#include "base/text.h"

enum { LINES_LISTED = 10, INSTRUCTIONS_ROUND = 8 };

Kernels loaded_kernels(Debugger *debugger)
{
    Kernels kernels = {0};
    for (unsigned i = 0; i < debugger->system->gpu_count; i++)
        for (DeviceModule *module = debugger->runner->device->siblings[i].modules; module;
             module = module_after(module))
            EACH (function, simtlab_module_contents(module)->functions) {
                const Symbol *symbol = (*function)->symbol;
                if ((*function)->is_kernel && symbol->definition == symbol)
                    PUSH(debugger->scratch, kernels,
                         simtlab_module_kernel_at(module, function_address(*function)));
            }
    return kernels;
}

const Program *program_of(DeviceKernel *kernel)
{
    Error error;
    return simtlab_kernel_prepare(kernel, &(Launch){0}, &error) ? kernel->program : NULL;
}

// Its result's type, its namespaces, its template's arguments and its parameters may be left out.
static bool is_spelt(const char *full, const char *name)
{
    size_t length = strlen(name);
    int depth = 0;
    for (const char *at = full; *at; at++) {
        if (!depth && (at == full || strchr(" :", at[-1])) && strncmp(at, name, length) == 0 &&
            strchr("(<", at[length]))
            return true;
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
    }
    return false;
}

bool is_called(const Program *program, const char *name)
{
    return is_spelt(program->name, name) || strcmp(program->kernel->symbol->name, name) == 0;
}

// With no name, it is the current one.
const Program *need_kernel(Debugger *debugger, const char *name)
{
    const Grid *grid = current_grid(debugger);
    if (grid && (!*name || is_called(grid->launch.program, name)))
        return grid->launch.program;
    Nearest nearest = {.word = name};
    Kernels kernels = *name ? loaded_kernels(debugger) : (Kernels){0};
    EACH (kernel, kernels) {
        const char *mangled = (*kernel)->function->symbol->name;
        if (strcmp(mangled, name) == 0 ||
            is_spelt(demangle(debugger->scratch, mangled, true), name))
            return simtlab_kernel_prepare(*kernel, &(Launch){0}, &debugger->error)
                       ? (*kernel)->program
                       : NULL;
        const char *plain = demangle(debugger->scratch, mangled, false);
        nearest_consider(&nearest, arena_text(debugger->scratch, plain, strcspn(plain, "<")));
    }
    if (nearest.best)
        error_set(&debugger->error, ERROR_REFUSED,
                  "no loaded kernel is called '%s'; did you mean '%s'?", name, nearest.best);
    else
        error_set(&debugger->error, ERROR_REFUSED, "no kernel is in flight");
    return NULL;
}

bool is_file_called(const char *path, const char *name)
{
    name += strncmp(name, "./", 2) == 0 ? 2 : 0;
    size_t length = strlen(path);
    size_t tail = strlen(name);
    return tail <= length && strcmp(path + length - tail, name) == 0 &&
           (tail == length || path[length - tail - 1] == '/');
}

// In the kernel's own body, rather than in what it has inlined.
static SourcePlace start_of(Debugger *debugger, const Program *program)
{
    const Instruction *first = program->code.items;
    EACH (instruction, program->code)
        if (!first->location)
            first = instruction->location ? instruction : first;
    Levels levels = {0};
    find_levels(debugger->scratch, &levels, NULL, first);
    return levels.items[0].place;
}

// The innermost that has a line, which a call into the runtime does not.
static Level current_level(Debugger *debugger)
{
    const Warp *warp = warp_named(debugger, debugger->focus);
    const Instruction *next = warp ? next_of(warp, debugger->lane) : NULL;
    Levels levels = {0};
    if (next)
        find_levels(debugger->scratch, &levels, trail_of(debugger, warp)->frames[debugger->lane],
                    next);
    while (levels.count--)
        if (levels.items[levels.count].place.line)
            return levels.items[levels.count];
    const Program *program = need_kernel(debugger, "");
    return program ? (Level){start_of(debugger, program), program->code.items, false} : (Level){0};
}

const char *need_file(Debugger *debugger)
{
    return debugger->listed.file ? debugger->listed.file : current_level(debugger).place.file;
}

const char *place_text(Debugger *debugger, SourcePlace place)
{
    const char *slash = strrchr(place.file, '/');
    return place.line ? TEXT(debugger, "%s:%u", slash ? slash + 1 : place.file, place.line)
                      : place.file;
}

const char *instruction_text(Debugger *debugger, const Instruction *instruction)
{
    const char *text = printed_instruction(debugger->scratch, instruction);
    const char *comment = strstr(text, "  //");
    return TEXT(debugger, "pc %u (%.*s)", instruction->timing.pc,
                (int)(comment ? (size_t)(comment - text) : strlen(text)), text);
}

// False after a complaint.
static bool read_lines(Debugger *debugger, const char *path, Words *lines)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return COMPLAIN(debugger,
                        "there is no file '%s' to list. nvcc -lineinfo gives source lines, and "
                        "'disassemble' needs none",
                        path);
    char *rest = read_text_file(debugger->scratch, path, &debugger->error);
    if (!rest)
        return false;
    while (rest && *rest)
        PUSH(debugger->scratch, *lines, strsep(&rest, "\n"));
    return true;
}

static void show_pc(Debugger *debugger, const Instruction *instruction, bool is_next)
{
    SAY(debugger, "%s%5u  ", is_next ? "=>" : "  ", instruction->timing.pc);
    print_instruction(instruction, debugger->out);
    SAY(debugger, "\n");
}

static const char *source_text(Debugger *debugger, SourcePlace place)
{
    Words lines = {0};
    const char *text = read_lines(debugger, place.file, &lines) && place.line - 1 < lines.count
                           ? lines.items[place.line - 1]
                           : "";
    return TEXT(debugger, "%s%s%s", place_text(debugger, place), *text ? ": " : "",
                text + strspn(text, " \t"));
}

static const char *function_at(Debugger *debugger, const Program *program, uint32_t pc)
{
    const Entry *best = NULL;
    EACH (entry, program->entries)
        if (entry->pc <= pc && (!best || entry->pc > best->pc))
            best = entry;
    const Function *function = best ? best->function : program->kernel;
    return demangle(debugger->scratch, function->symbol->name, false);
}

void show_instruction(Debugger *debugger, const Program *program, const Instruction *instruction)
{
    Level level = current_level(debugger);
    if (level.instruction)
        SAY(debugger, "%s at %s\n", function_at(debugger, program, level.instruction->timing.pc),
            source_text(debugger, level.place));
    show_pc(debugger, instruction, true);
}

// The path that the loaded code knows a file by.
static const char *path_of(Debugger *debugger, const char *name)
{
    Kernels kernels = loaded_kernels(debugger);
    EACH (kernel, kernels)
        for (unsigned pc = 0; (*kernel)->program && pc < (*kernel)->program->code.count; pc++)
            for (const Location *at = (*kernel)->program->code.items[pc].location; at;
                 at = at->caller)
                if (*at->file && is_file_called(*at->file, name))
                    return *at->file;
    const char *current = need_file(debugger);
    return current && is_file_called(current, name) ? current : name;
}

// Reads "FIRST,LAST", or one number, which leaves `last` as it was.
static bool read_range(Debugger *debugger, char *text, const char *what, uint64_t range[2])
{
    if (!read_number(debugger, strsep(&text, ","), what, &range[0]) ||
        (text && !read_number(debugger, text + strspn(text, " "), what, &range[1])))
        return false;
    return !text || range[0] <= range[1] || COMPLAIN(debugger, "the range ends before it starts");
}

static bool starts_with_digit(const char *text)
{
    return isdigit((unsigned char)*text);
}

static bool choose_lines(Debugger *debugger, char *rest, const char **file, uint64_t range[2])
{
    SourcePlace place = debugger->listed;
    char *colon = strrchr(rest, ':');
    if (starts_with_digit(colon ? colon + 1 : rest)) {
        if (colon)
            *colon = '\0';
        *file = colon ? path_of(debugger, rest) : need_file(debugger);
        return *file && read_range(debugger, colon ? colon + 1 : rest, "a line", range);
    }
    if (*rest) {
        const Program *program = need_kernel(debugger, rest);
        place = program ? start_of(debugger, program) : (SourcePlace){0};
    } else if (place.file) {
        range[1] = place.line + LINES_LISTED - 1;
    } else {
        place = current_level(debugger).place;
    }
    *file = place.file;
    range[0] = place.line;
    return place.file;
}

bool debug_list(Debugger *debugger, char *rest)
{
    const char *file;
    uint64_t range[2] = {0, NEVER};
    Words lines = {0};
    if (!choose_lines(debugger, rest, &file, range) || !read_lines(debugger, file, &lines))
        return false;
    if (range[0] > lines.count)
        return COMPLAIN(debugger, "%s has %u lines", file, lines.count);
    if (range[1] == NEVER) {
        range[0] -= smaller(range[0], LINES_LISTED / 2);
        range[1] = larger(range[0], 1) + LINES_LISTED - 1;
    }
    SourcePlace now =
        warp_named(debugger, debugger->focus) ? current_level(debugger).place : (SourcePlace){0};
    unsigned line = (unsigned)larger(range[0], 1);
    for (; line <= smaller(range[1], lines.count); line++)
        SAY(debugger, "%s%5u  %s\n",
            now.file && line == now.line && strcmp(file, now.file) == 0 ? "=>" : "  ", line,
            lines.items[line - 1]);
    debugger->listed = (SourcePlace){arena_format(debugger->arena, "%s", file), line};
    return true;
}

bool debug_disassemble(Debugger *debugger, char *rest)
{
    const Program *program = need_kernel(debugger, starts_with_digit(rest) ? "" : rest);
    if (!program)
        return false;
    const Warp *warp = warp_named(debugger, debugger->focus);
    const Instruction *next = warp ? next_of(warp, debugger->lane) : NULL;
    uint64_t range[2] = {0, NEVER};
    if (starts_with_digit(rest) && !read_range(debugger, rest, "a PC", range))
        return false;
    if (range[0] >= program->code.count)
        return COMPLAIN(debugger, "%s has PCs 0 to %u", program->name, program->code.count - 1);
    uint64_t middle = starts_with_digit(rest) ? range[0] : !*rest && next ? next->timing.pc : NEVER;
    if (middle != NEVER && range[1] == NEVER) {
        range[0] = middle - smaller(middle, INSTRUCTIONS_ROUND);
        range[1] = middle + INSTRUCTIONS_ROUND;
    }
    const char *shown = "";
    for (uint64_t pc = range[0]; pc <= smaller(range[1], program->code.count - 1); pc++) {
        const Instruction *instruction = &program->code.items[pc];
        const char *place = place_text(debugger, source_place(instruction));
        if (instruction->location && strcmp(place, shown) != 0)
            SAY(debugger, "  // %s\n", shown = place);
        show_pc(debugger, instruction, instruction == next);
    }
    return true;
}

bool debug_where(Debugger *debugger, char *rest)
{
    const Warp *warp = expect_end(debugger, rest) ? need_warp(debugger) : NULL;
    if (!warp)
        return false;
    const Instruction *next = next_of(warp, debugger->lane);
    if (!next)
        return COMPLAIN(debugger, "the focused thread has exited; 'focus' chooses another");
    Levels levels = {0};
    find_levels(debugger->scratch, &levels, trail_of(debugger, warp)->frames[debugger->lane], next);
    for (unsigned i = levels.count; i-- > 0;) {
        const Level *level = &levels.items[i];
        uint32_t pc = level->instruction->timing.pc;
        SAY(debugger, "#%-2u pc %u in %s%s", levels.count - 1 - i, pc,
            level->is_inlined ? "a function inlined into " : "",
            function_at(debugger, warp->grid->launch.program, pc));
        if (level->place.line)
            SAY(debugger, " at %s", source_text(debugger, level->place));
        SAY(debugger, "\n");
    }
    return true;
}
