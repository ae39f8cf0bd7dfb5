// Setting breakpoints, and telling which lanes they stop.
#include <ctype.h>
#include <string.h>

#include "api/debug/session.h"
#include "base/text.h"

// The first line from the breakpoint's own on that has code.
typedef struct {
    const Breakpoint *breakpoint;
    bool has_file;
    uint64_t line;
} LineSearch;

static void search_place(LineSearch *search, const char *file, unsigned line)
{
    if (!file || !is_file_called(file, search->breakpoint->name))
        return;
    search->has_file = true;
    if (line >= search->breakpoint->value)
        search->line = smaller(search->line, line);
}

static void search_program(LineSearch *search, const Program *program)
{
    EACH (instruction, program->code) {
        search_place(search, instruction->ptx_file, instruction->ptx_line);
        for (const Location *at = instruction->location; at; at = at->caller)
            search_place(search, *at->file, at->line);
    }
}

// A program loads each of its modules when it first uses it. A PTX file is all that there is.
static bool wait_for_code(Debugger *debugger, Breakpoint *breakpoint)
{
    breakpoint->unmatched = !debugger->runner->journal.keeps;
    return breakpoint->unmatched;
}

// Kernels that have yet to be launched are compiled only if the others do not have the line.
static bool settle_line(Debugger *debugger, Breakpoint *breakpoint)
{
    LineSearch search = {breakpoint, false, NEVER};
    Kernels kernels = loaded_kernels(debugger);
    for (unsigned compiles = 0; compiles < 2; compiles++)
        EACH (kernel, kernels)
            if (search.line != breakpoint->value &&
                (compiles ? program_of(*kernel) : (*kernel)->program))
                search_program(&search, (*kernel)->program);
    if (!search.has_file)
        return COMPLAIN(debugger, "no loaded code is from %s (nvcc -lineinfo gives source lines)",
                        breakpoint->name) ||
               wait_for_code(debugger, breakpoint);
    if (search.line == NEVER)
        return COMPLAIN(debugger, "%s has no device code at or after line %" PRIu64,
                        breakpoint->name, breakpoint->value);
    if (search.line != breakpoint->value)
        SAY(debugger, "Line %" PRIu64 " has no instruction of its own.\n", breakpoint->value);
    breakpoint->value = search.line;
    return true;
}

static bool read_line(Debugger *debugger, char *word, Breakpoint *breakpoint)
{
    char *colon = strrchr(word, ':');
    if (colon)
        *colon = '\0';
    breakpoint->kind = AT_LINE;
    breakpoint->name = colon ? word : need_file(debugger);
    if (!breakpoint->name ||
        !read_number(debugger, colon ? colon + 1 : word, "a line", &breakpoint->value))
        return false;
    return breakpoint->value && *breakpoint->name
               ? settle_line(debugger, breakpoint)
               : COMPLAIN(debugger, "expected LINE or FILE:LINE, with lines counted from 1");
}

static bool read_pc(Debugger *debugger, char *word, Breakpoint *breakpoint)
{
    char *plus = strrchr(word, '+');
    if (plus)
        *plus = '\0';
    const Program *program = need_kernel(debugger, plus ? word : "");
    if (!program || !read_number(debugger, plus ? plus + 1 : word, "a PC", &breakpoint->value))
        return false;
    breakpoint->kind = AT_PC;
    breakpoint->name = program->name;
    return breakpoint->value < program->code.count ||
           COMPLAIN(debugger, "%s has PCs 0 to %u", program->name, program->code.count - 1);
}

static bool read_cycle(Debugger *debugger, char *rest, Breakpoint *breakpoint)
{
    uint64_t now = debugger->system->now;
    breakpoint->kind = AT_CYCLE;
    if (!read_number(debugger, take_word(&rest), "a cycle", &breakpoint->value))
        return false;
    return breakpoint->value > now
               ? expect_end(debugger, rest)
               : COMPLAIN(debugger, "it is already cycle %" PRIu64 ", and time only goes on", now);
}

// A kernel's full name has spaces in it, so a place runs up to the first word of a filter.
static char *take_place(char **rest)
{
    char *place = take_word(rest);
    for (char *end = place + strlen(place); **rest; end += strlen(end)) {
        char word[16] = "";
        sscanf(*rest, "%15s", word);
        if (!*word || is_filter_word(word))
            break;
        take_word(rest);
        *end = ' ';
    }
    return place;
}

static bool read_breakpoint(Debugger *debugger, char *rest, Breakpoint *breakpoint)
{
    char first[16] = "";
    sscanf(rest, "%15s", first);
    bool has_keyword = strcmp(first, "cycle") == 0 || strcmp(first, "kernel") == 0;
    if (has_keyword)
        take_word(&rest);
    if (strcmp(first, "cycle") == 0)
        return read_cycle(debugger, rest, breakpoint);
    char second[16] = "";
    sscanf(rest, "%15s", second);
    char *place = has_keyword && is_filter_word(second) ? "" : take_place(&rest);
    if (!read_filter(debugger, rest, &breakpoint->filter))
        return false;
    if (!*place)
        return has_keyword || COMPLAIN(debugger, "say where: KERNEL, LINE, FILE:LINE, *PC, "
                                                 "'kernel' for any, or 'cycle N'");
    if (*place == '*')
        return read_pc(debugger, place + 1, breakpoint);
    const char *colon = strrchr(place, ':');
    if (!has_keyword && (colon ? colon == place || colon[-1] != ':'
                               : !isalpha((unsigned char)*place) && *place != '_'))
        return read_line(debugger, place, breakpoint);
    breakpoint->name = place;
    return need_kernel(debugger, place) || wait_for_code(debugger, breakpoint);
}

static const char *breakpoint_text(Debugger *debugger, const Breakpoint *breakpoint)
{
    Arena *arena = debugger->scratch;
    const char *name = breakpoint->name;
    uint64_t value = breakpoint->value;
    const char *place =
        breakpoint->kind == AT_CYCLE  ? arena_format(arena, "cycle %" PRIu64, value)
        : breakpoint->kind == AT_PC   ? arena_format(arena, "pc %" PRIu64 " of %s", value, name)
        : breakpoint->kind == AT_LINE ? place_text(debugger, (SourcePlace){name, (unsigned)value})
        : name                        ? arena_format(arena, "kernel %s", name)
                                      : "any kernel";
    return arena_format(arena, "%s%s%s", place, breakpoint->filter.given ? ", for" : "",
                        filter_text(debugger, &breakpoint->filter));
}

Breakpoint *add_breakpoint(Debugger *debugger, Breakpoint breakpoint)
{
    breakpoint.number = ++debugger->breakpoints_made;
    if (breakpoint.name)
        breakpoint.name = arena_format(debugger->arena, "%s", breakpoint.name);
    PUSH(debugger->arena, debugger->breakpoints, breakpoint);
    return &debugger->breakpoints.items[debugger->breakpoints.count - 1];
}

static bool set_breakpoint(Debugger *debugger, char *rest, bool temporary)
{
    Breakpoint wanted = {.temporary = temporary};
    if (!read_breakpoint(debugger, rest, &wanted))
        return false;
    if (wanted.unmatched)
        SAY(debugger, "warning: %s\n", debugger->error.message);
    const Breakpoint *made = add_breakpoint(debugger, wanted);
    SAY(debugger, "%s %u at %s%s\n", temporary ? "Temporary breakpoint" : "Breakpoint",
        made->number, breakpoint_text(debugger, made),
        made->unmatched ? ", pending until the program loads it" : "");
    return true;
}

bool debug_break(Debugger *debugger, char *rest)
{
    return set_breakpoint(debugger, rest, false);
}

bool debug_tbreak(Debugger *debugger, char *rest)
{
    return set_breakpoint(debugger, rest, true);
}

static Breakpoint *need_breakpoint(Debugger *debugger, const char *word)
{
    uint64_t number;
    if (!read_number(debugger, word, "a breakpoint's number", &number))
        return NULL;
    EACH (breakpoint, debugger->breakpoints)
        if (breakpoint->number == number)
            return breakpoint;
    error_set(&debugger->error, ERROR_REFUSED, "there is no breakpoint %s", word);
    return NULL;
}

// Whether each is among the numbers; with none, all are. NULL after a complaint.
static const bool *choose(Debugger *debugger, char *rest)
{
    bool *chosen = NEW_ARRAY(debugger->scratch, bool, debugger->breakpoints.count + 1);
    const char *word = take_word(&rest);
    memset(chosen, !*word, debugger->breakpoints.count);
    for (; *word; word = take_word(&rest)) {
        const Breakpoint *breakpoint = need_breakpoint(debugger, word);
        if (!breakpoint)
            return NULL;
        chosen[breakpoint - debugger->breakpoints.items] = true;
    }
    return chosen;
}

static void drop(Debugger *debugger, const bool *chosen)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < debugger->breakpoints.count; i++)
        if (!chosen[i])
            debugger->breakpoints.items[kept++] = debugger->breakpoints.items[i];
    debugger->breakpoints.count = kept;
}

bool debug_delete(Debugger *debugger, char *rest)
{
    const bool *chosen = choose(debugger, rest);
    if (chosen)
        drop(debugger, chosen);
    return chosen;
}

void drop_spent_breakpoints(Debugger *debugger)
{
    bool *spent = NEW_ARRAY(debugger->scratch, bool, debugger->breakpoints.count + 1);
    EACH (each, debugger->breakpoints)
        spent[each - debugger->breakpoints.items] = each->temporary && each->hits > each->to_ignore;
    drop(debugger, spent);
}

static bool set_disabled(Debugger *debugger, char *rest, bool disabled)
{
    const bool *chosen = choose(debugger, rest);
    for (unsigned i = 0; chosen && i < debugger->breakpoints.count; i++)
        if (chosen[i])
            debugger->breakpoints.items[i].disabled = disabled;
    return chosen;
}

bool debug_enable(Debugger *debugger, char *rest)
{
    return set_disabled(debugger, rest, false);
}

bool debug_disable(Debugger *debugger, char *rest)
{
    return set_disabled(debugger, rest, true);
}

bool debug_ignore(Debugger *debugger, char *rest)
{
    uint64_t count;
    Breakpoint *breakpoint = need_breakpoint(debugger, take_word(&rest));
    if (!breakpoint || !read_number(debugger, take_word(&rest), "a count", &count) ||
        !expect_end(debugger, rest))
        return false;
    breakpoint->to_ignore = breakpoint->hits + smaller(count, NEVER - breakpoint->hits);
    SAY(debugger, "Breakpoint %u lets its next %" PRIu64 " hit%s go by\n", breakpoint->number,
        count, plural(count));
    return true;
}

bool info_breakpoints(Debugger *debugger, char *rest)
{
    if (!expect_end(debugger, rest))
        return false;
    SAY(debugger, "%s\n", debugger->breakpoints.count ? "Number   Hits  Where" : "No breakpoints");
    EACH (each, debugger->breakpoints)
        SAY(debugger, "%6u %6" PRIu64 "  %s%s%s%s\n", each->number, each->hits,
            breakpoint_text(debugger, each), each->temporary ? " (temporary)" : "",
            each->disabled ? " (disabled)" : "", each->unmatched ? " (pending)" : "");
    return true;
}

bool count_hit_of(Breakpoint *breakpoint)
{
    return ++breakpoint->hits > breakpoint->to_ignore;
}

bool match_breakpoints(Debugger *debugger, const Program *program)
{
    bool any = false;
    EACH (breakpoint, debugger->breakpoints) {
        LineSearch search = {breakpoint, false, NEVER};
        if (breakpoint->unmatched && breakpoint->kind == AT_LINE)
            search_program(&search, program);
        if (breakpoint->unmatched &&
            (breakpoint->kind == AT_LINE ? search.line == breakpoint->value
                                         : is_called(program, breakpoint->name))) {
            breakpoint->unmatched = false;
            any = true;
        }
    }
    return any;
}

static bool is_line(const Breakpoint *breakpoint, const char *file, unsigned line)
{
    return line == breakpoint->value && file && is_file_called(file, breakpoint->name);
}

// What a line has inlined belongs to it.
static bool is_within(const Breakpoint *breakpoint, const Instruction *instruction)
{
    for (const Location *at = instruction->location; at; at = at->caller)
        if (is_line(breakpoint, *at->file, at->line))
            return true;
    return is_line(breakpoint, instruction->ptx_file, instruction->ptx_line);
}

// Those that come from another line, or go round a loop within this one.
static SimtlabLanes lanes_entering(const Breakpoint *breakpoint, const Trail *trail,
                                   SimtlabLanes lanes, const Instruction *instruction)
{
    SourcePlace own = source_place(instruction);
    EACH_BIT (lane, lanes) {
        const Instruction *previous = trail->previous[lane];
        if (previous && is_within(breakpoint, previous) &&
            !(previous >= instruction && is_line(breakpoint, own.file, own.line)))
            lanes &= ~simtlab_bit(lane);
    }
    return lanes;
}

SimtlabLanes lanes_caught(Debugger *debugger, const Breakpoint *breakpoint, const Warp *warp,
                          SimtlabLanes lanes, const Instruction *instruction)
{
    uint32_t pc = instruction->timing.pc;
    if (breakpoint->kind == AT_CYCLE)
        return 0;
    if (breakpoint->kind == AT_LINE) {
        lanes = lanes_on_line(warp, instruction, lanes);
        lanes = is_within(breakpoint, instruction)
                    ? lanes_entering(breakpoint, trail_of(debugger, warp), lanes, instruction)
                    : 0;
    } else if (pc != breakpoint->value ||
               (breakpoint->name && !is_called(warp->grid->launch.program, breakpoint->name))) {
        lanes = 0;
    } else if (breakpoint->kind == AT_KERNEL) {
        // It stops once for a launch, unless it names threads within one.
        bool for_each_warp = breakpoint->filter.given >> BY_CORE;
        if (for_each_warp ? trail_of(debugger, warp)->last != NULL
                          : work_of(warp->grid)->run.warp_instructions > 0)
            lanes = 0;
    }
    return lanes ? lanes & lanes_matching(&breakpoint->filter, warp) : 0;
}
