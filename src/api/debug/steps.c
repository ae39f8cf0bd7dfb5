// The commands that let time go on, and where each step ends.
#include <string.h>

#include "api/debug/session.h"

static bool resume(Debugger *debugger, StepKind kind, uint64_t count)
{
    debugger->step.kind = kind;
    debugger->step.count = count;
    debugger->step.has_issued = false;
    debugger->resumes = debugger->has_run = true;
    return true;
}

bool debug_continue(Debugger *debugger, char *rest)
{
    return expect_end(debugger, rest) && resume(debugger, STEP_NONE, 0);
}

bool debug_run(Debugger *debugger, char *rest)
{
    if (*take_word(&rest))
        return COMPLAIN(debugger, "the program's arguments go on simtlab's own command line");
    if (debugger->has_run)
        return COMPLAIN(debugger, "the program is running, and cannot be started again; "
                                  "'continue' goes on with it");
    return resume(debugger, STEP_NONE, 0);
}

static bool can_step(Debugger *debugger)
{
    return !debugger->has_shown_failure ||
           COMPLAIN(debugger, "the kernel cannot go on; 'continue' gives the program its error");
}

bool debug_start(Debugger *debugger, char *rest)
{
    if (!expect_end(debugger, rest))
        return false;
    add_breakpoint(debugger, (Breakpoint){.kind = AT_KERNEL, .temporary = true});
    return resume(debugger, STEP_NONE, 0);
}

bool debug_cycle(Debugger *debugger, char *rest)
{
    uint64_t count;
    uint64_t now = debugger->system->now;
    return read_count(debugger, rest, &count) && can_step(debugger) &&
           resume(debugger, STEP_CYCLES, now + smaller(count, NEVER - now));
}

static bool start_step(Debugger *debugger, StepKind kind, char *rest)
{
    uint64_t count;
    if (!read_count(debugger, rest, &count) || !can_step(debugger))
        return false;
    const Warp *warp = need_warp(debugger);
    if (!warp)
        return false;
    const Instruction *next = next_of(warp, debugger->lane);
    if (kind == STEP_INSTRUCTION ? !warp->live : !next)
        return COMPLAIN(debugger, "the focused thread has exited; 'focus' chooses another");
    Levels *from = &debugger->step.from;
    if (next)
        find_levels(debugger->arena, from, trail_of(debugger, warp)->frames[debugger->lane], next);
    if (kind == STEP_OUT && from->count < 2)
        return COMPLAIN(debugger, "the thread is in the kernel's own code, with no call to finish");
    resume(debugger, kind, count);
    // A barrier that it waits at has issued already.
    const Group *group = group_with(warp, debugger->lane);
    debugger->step.has_issued = kind != STEP_INSTRUCTION && group && group->instruction != next;
    return true;
}

bool debug_stepi(Debugger *debugger, char *rest)
{
    return start_step(debugger, STEP_INSTRUCTION, rest);
}

bool debug_step(Debugger *debugger, char *rest)
{
    return start_step(debugger, STEP_INTO, rest);
}

bool debug_next(Debugger *debugger, char *rest)
{
    return start_step(debugger, STEP_OVER, rest);
}

bool debug_finish(Debugger *debugger, char *rest)
{
    return start_step(debugger, STEP_OUT, rest);
}

bool debug_detach(Debugger *debugger, char *rest)
{
    debugger->is_detached = expect_end(debugger, rest);
    return debugger->is_detached && resume(debugger, STEP_NONE, 0);
}

bool debug_quit(Debugger *debugger, char *rest)
{
    debugger->has_quit = debug_detach(debugger, rest);
    return debugger->has_quit;
}

// Code that the compiler made up, or a call into the runtime, is no line of a program's source.
static bool has_line(const Program *program, const Instruction *instruction)
{
    SourcePlace place = source_place(instruction);
    if (place.file != instruction->ptx_file || !place.line)
        return place.line;
    EACH (other, program->code)
        if (other->location)
            return false;
    return true;
}

static bool has_left(const Step *step, const Levels *levels)
{
    unsigned depth = step->from.count - (step->kind == STEP_OUT);
    if (levels->count < step->from.count || (step->kind == STEP_INTO && levels->count > depth))
        return true;
    for (unsigned i = 0; i < depth; i++) {
        SourcePlace was = step->from.items[i].place;
        SourcePlace is = levels->items[i].place;
        if (was.line != is.line || strcmp(was.file, is.file) != 0)
            return true;
    }
    return false;
}

static bool starts_new_line(Debugger *debugger, const Warp *warp, const Instruction *instruction)
{
    Step *step = &debugger->step;
    const Trail *trail = trail_of(debugger, warp);
    const Instruction *previous = trail->previous[debugger->lane];
    Levels *levels = &debugger->levels;
    if (!has_line(warp->grid->launch.program, instruction))
        return false;
    find_levels(debugger->arena, levels, trail->frames[debugger->lane], instruction);
    bool loops = previous && previous >= instruction && is_branch(previous) &&
                 levels->count == step->from.count && step->kind != STEP_OUT;
    if (!loops && !has_left(step, levels))
        return false;
    Levels spare = step->from;
    step->from = *levels;
    *levels = spare;
    return true;
}

bool step_ends_at(Debugger *debugger, const Warp *warp, SimtlabLanes lanes,
                  const Instruction *instruction)
{
    Step *step = &debugger->step;
    if (step->kind < STEP_INSTRUCTION || !step->has_issued)
        return false;
    lanes = lanes_on_line(warp, instruction, lanes);
    if (step->kind != STEP_INSTRUCTION &&
        !(lanes & simtlab_bit(debugger->lane) && starts_new_line(debugger, warp, instruction)))
        return false;
    return --step->count == 0;
}

bool step_is_stranded(const Debugger *debugger)
{
    if (debugger->step.kind < STEP_INSTRUCTION)
        return false;
    const Warp *warp = warp_named(debugger, debugger->focus);
    SimtlabLanes followed =
        debugger->step.kind == STEP_INSTRUCTION ? ALL_TRUE : simtlab_bit(debugger->lane);
    return !warp || !(warp->live & followed);
}
