// When time stops, and the conversation while it has. A stop is between two cycles, or within one,
// when a scheduler has chosen an instruction and not yet issued it.
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/debug/link.h"
#include "api/debug/session.h"

enum { LOOK_FOR_SIGNALS_MS = 100 };

static volatile sig_atomic_t interrupted, is_at_prompt;
static struct sigaction usual_interrupt;

void debugger_interrupt(void)
{
    interrupted = true;
}

// Only the device can be stopped. A second Ctrl-C ends a program that is busy on the host.
static void on_host_interrupt(int number)
{
    static const char NOTE[] =
        "\nsimtlab: the program stops when it next waits for the GPU. Ctrl-C "
        "again ends it.\n";
    if (is_at_prompt)
        return;
    if (interrupted || write(STDERR_FILENO, NOTE, sizeof NOTE - 1) < 0) {
        signal(number, SIG_DFL);
        raise(number);
    }
    interrupted = true;
}

static unsigned link_flags(const Debugger *debugger)
{
    unsigned flags = debugger->has_quit ? LINK_QUITS : 0;
    EACH (breakpoint, debugger->breakpoints)
        flags |= breakpoint->unmatched ? LINK_HAS_UNMATCHED : 0;
    return flags;
}

// What is said until it is sent.
typedef struct {
    Printout *printout;
    locale_t plain, programs;
} Reply;

static void begin_reply(Debugger *debugger, Reply *reply)
{
    debugger->scratch = arena_create();
    reply->printout = printout_open(debugger->scratch);
    debugger->out = reply->printout->file;
    reply->plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!reply->plain)
        out_of_memory();
    reply->programs = uselocale(reply->plain);
}

static void send_reply(Debugger *debugger, Reply *reply, int link, unsigned flags)
{
    link_send(link, flags | link_flags(debugger), printout_close(reply->printout));
    arena_destroy(debugger->scratch);
    uselocale(reply->programs);
    freelocale(reply->plain);
}

// NULL if the prompt has gone, or a signal is to end the program.
static char *await_command(Debugger *debugger, int link)
{
    unsigned flags;
    while (!runner_caught_signal())
        if (poll(&(struct pollfd){link, POLLIN, 0}, 1, LOOK_FOR_SIGNALS_MS) > 0)
            return link_receive(debugger->scratch, link, &flags);
    return NULL;
}

static void converse(Debugger *debugger, Reply *reply)
{
    progress_clear(&debugger->runner->progress);
    fflush(stdout); // what the program has printed comes first
    int link = link_connect(debugger->address);
    if (link < 0)
        fprintf(stderr, "simtlab: warning: cannot reach the debugger's prompt: %s\n",
                strerror(errno));
    is_at_prompt = true;
    debugger->has_stopped = true;
    debugger->resumes = false;
    debugger->step.kind = STEP_NONE;
    debugger->listed = (SourcePlace){0};
    drop_spent_breakpoints(debugger);
    for (bool worked = true; !debugger->resumes;) {
        send_reply(debugger, reply, link, LINK_WANTS_COMMAND | (worked ? 0 : LINK_COMMAND_FAILED));
        begin_reply(debugger, reply);
        char *line = link < 0 ? NULL : await_command(debugger, link);
        debugger->is_detached = debugger->resumes = !line;
        worked = !line || run_command(debugger, line);
        if (!worked)
            SAY(debugger, "error: %s\n", debugger->error.message);
    }
    interrupted = is_at_prompt = false;
    send_reply(debugger, reply, link, 0);
    if (link >= 0)
        close(link);
}

// Commands see the system as it is in that cycle.
PRINTF_LIKE(3, 4) static void stop(Debugger *debugger, uint64_t cycle, const char *format, ...)
{
    System *system = debugger->system;
    uint64_t now = system->now;
    system->now = cycle;
    Reply reply;
    begin_reply(debugger, &reply);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(debugger->out, format, arguments);
    va_end(arguments);
    SAY(debugger, "\n");
    repair_focus(debugger);
    show_focus(debugger);
    converse(debugger, &reply);
    system->now = now;
}

static bool may_stop(const Debugger *debugger)
{
    return !debugger->is_detached && !debugger->has_shown_failure;
}

static void stop_at_failure(Debugger *debugger, const Grid *grid, const Error *error)
{
    const Block *block = debugger->system->watch.resident;
    if (grid && grid->fault.kind)
        set_focus(debugger, grid->fault_warp, simtlab_bit(grid->fault_lane));
    else if (block && current_grid(debugger) != grid)
        set_focus(debugger, block->warps, block->warps->live);
    debugger->has_shown_failure = true;
    stop(debugger, debugger->system->now, "Stopped before cycle %" PRIu64 ": %s",
         debugger->system->now, error->message);
}

static void on_failure(void *self, const Grid *culprit, const Error *error)
{
    Debugger *debugger = self;
    if (may_stop(debugger) && (culprit || error->kind == ERROR_DEADLOCK))
        stop_at_failure(debugger, culprit, error);
    debugger->has_shown_failure = false;
    debugger->step.kind = STEP_NONE;
}

// The soonest cycle that a breakpoint or a step asks for.
static uint64_t next_due(const Debugger *debugger)
{
    uint64_t due = debugger->step.kind == STEP_CYCLES ? debugger->step.count : NEVER;
    EACH (breakpoint, debugger->breakpoints)
        if (breakpoint->kind == AT_CYCLE && !breakpoint->hits)
            due = smaller(due, breakpoint->value);
    return may_stop(debugger) ? due : NEVER;
}

static void stop_when_due(Debugger *debugger, uint64_t cycle)
{
    unsigned number = 0;
    EACH (breakpoint, debugger->breakpoints) {
        if (breakpoint->kind != AT_CYCLE || breakpoint->value != cycle)
            continue;
        if (count_hit_of(breakpoint) && !breakpoint->disabled && !number)
            number = breakpoint->number;
    }
    if (number)
        stop(debugger, cycle, "Breakpoint %u, before cycle %" PRIu64, number, cycle);
    else if (debugger->step.kind == STEP_CYCLES && debugger->step.count == cycle)
        stop(debugger, cycle, "Before cycle %" PRIu64, cycle);
}

// Nothing happened in the cycles that were skipped, so any of them looks as the last does.
static void on_skip(void *self)
{
    Debugger *debugger = self;
    for (uint64_t due; (due = next_due(debugger)) < debugger->system->now;) {
        stop_when_due(debugger, due);
        if (debugger->has_quit)
            debugger->system->now = due;
    }
}

static void notice_launches(Debugger *debugger)
{
    const System *system = debugger->system;
    bool matched = false;
    for (unsigned i = 0; i < system->gpu_count; i++)
        for (const KernelWork *kernel = system->gpus[i].kernels; kernel; kernel = kernel->next)
            if (kernel->launch.number > debugger->launches_seen)
                matched |= match_breakpoints(debugger, kernel->launch.program);
    debugger->launches_seen = system->launches;
    int link = matched ? link_connect(debugger->address) : -1;
    if (link < 0)
        return;
    link_send(link, link_flags(debugger), "");
    close(link);
}

static const Grid *faulted_grid(const System *system)
{
    for (unsigned i = 0; system->watch.faulted && i < system->gpu_count; i++)
        for (const KernelWork *kernel = system->gpus[i].kernels; kernel; kernel = kernel->next)
            if (kernel->run.grid->fault.kind)
                return kernel->run.grid;
    return NULL;
}

static bool on_cycle(void *self)
{
    Debugger *debugger = self;
    const System *system = debugger->system;
    uint64_t now = system->now;
    on_skip(debugger);
    if (debugger->launches_seen != system->launches)
        notice_launches(debugger);
    if (!may_stop(debugger) || !system->launches)
        return !debugger->has_quit;
    const Grid *faulted = faulted_grid(system);
    if (faulted)
        stop_at_failure(debugger, faulted, &faulted->fault);
    else if (!debugger->has_stopped)
        stop(debugger, now, "Stopped at the first launch, before cycle %" PRIu64, now);
    else if (next_due(debugger) == now)
        stop_when_due(debugger, now);
    else if (step_is_stranded(debugger))
        stop(debugger, now, "Before cycle %" PRIu64 ": the %s that was being stepped has exited",
             now, debugger->step.kind == STEP_INSTRUCTION ? "warp" : "thread");
    else if (interrupted)
        stop(debugger, now, "Interrupted before cycle %" PRIu64, now);
    return !debugger->has_quit;
}

// While one warp is being stepped, the others would otherwise keep taking the focus.
static bool applies(const Debugger *debugger, const Breakpoint *breakpoint, const Warp *warp)
{
    return !breakpoint->disabled &&
           (debugger->step.kind == STEP_NONE || breakpoint->kind == AT_KERNEL ||
            is_named(warp, debugger->focus));
}

// True if it stopped.
static bool consider_part(Debugger *debugger, const Group *group, SimtlabPart part)
{
    const Warp *warp = group->scheduler->warps[part.warp].warp;
    uint64_t now = core_of(warp)->now;
    const Breakpoint *first = NULL;
    SimtlabLanes lanes = 0;
    EACH (breakpoint, debugger->breakpoints) {
        SimtlabLanes caught =
            applies(debugger, breakpoint, warp)
                ? lanes_caught(debugger, breakpoint, warp, part.lanes, group->instruction)
                : 0;
        if (caught && count_hit_of(breakpoint) && !first) {
            first = breakpoint;
            lanes = caught;
        }
    }
    if (!first && !(is_named(warp, debugger->focus) &&
                    step_ends_at(debugger, warp, part.lanes, group->instruction)))
        return false;
    set_focus(debugger, warp, first ? lanes : part.lanes);
    debugger->issuing = group;
    if (first)
        stop(debugger, now, "Breakpoint %u, in cycle %" PRIu64, first->number, now);
    else
        stop(debugger, now, "In cycle %" PRIu64, now);
    debugger->issuing = NULL;
    return true;
}

void debugger_before_issue(Debugger *debugger, const SimtlabIssue *issue)
{
    if (debugger->is_detached)
        return;
    const Group *group = issue->group;
    for (unsigned i = 0; i < group->part_count && may_stop(debugger); i++)
        if (consider_part(debugger, group, group->parts[i]))
            break;
    follow_issue(debugger, group);
}

bool debugger_has_quit(const Debugger *debugger)
{
    return debugger && debugger->has_quit;
}

Debugger *debugger_open(Runner *runner, const char *address)
{
    System *system = runner->device->system;
    Arena *arena = arena_create();
    Debugger *debugger = NEW(arena, Debugger);
    debugger->runner = runner;
    debugger->system = system;
    debugger->arena = arena;
    debugger->address = arena_format(arena, "%s", address);
    debugger->core_count = (unsigned)simtlab_setting(system->config, "core.count");
    debugger->cores = NEW_ARRAY(arena, CoreTrails, system->gpu_count * debugger->core_count);
    system->stepper = (Stepper){on_cycle, on_skip, on_failure, debugger};

    struct sigaction stopping = {.sa_handler = on_host_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, NULL, &usual_interrupt);
    if (usual_interrupt.sa_handler != SIG_IGN)
        sigaction(SIGINT, &stopping, NULL);
    return debugger;
}

void debugger_close(Debugger *debugger)
{
    if (!debugger)
        return;
    sigaction(SIGINT, &usual_interrupt, NULL);
    debugger->system->stepper = (Stepper){0};
    arena_destroy(debugger->arena);
}
