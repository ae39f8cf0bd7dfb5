// What goes wrong in a thread. A grid keeps the earliest, whichever host thread finds it first.
#include <pthread.h>
#include <stdarg.h>

#include "exec/threads.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void describe_thread(const Warp *warp, unsigned lane, const Instruction *instruction, Error *error)
{
    const unsigned *block = warp->block->index;
    unsigned thread[3];
    split_index(warp->index * warp->grid->width + lane, warp->grid->launch.block, thread);
    char location[LONGEST_LOCATION];
    format_location(instruction, location, sizeof location);
    error_append(error, "\n  in %s\n  block (%u,%u,%u), thread (%u,%u,%u)\n  at %s%s",
                 warp->grid->launch.program->name, block[0], block[1], block[2], thread[0],
                 thread[1], thread[2], location,
                 instruction->location             ? ""
                 : warp->grid->launch.program->gcn ? " (-g gives source lines)"
                                                   : " (nvcc -lineinfo gives source lines)");
}

// Takes the place of what was kept, if that came later.
static bool supersedes(const Warp *warp, const Error *kept, Moment *moment)
{
    Moment now = {*warp->block->clock, warp->block->core};
    if (kept->kind &&
        (moment->cycle != now.cycle ? moment->cycle < now.cycle : moment->core <= now.core))
        return false;
    *moment = now;
    return true;
}

void thread_fault(Warp *warp, unsigned lane, const Instruction *instruction, ErrorKind kind,
                  const char *format, ...)
{
    Grid *grid = warp->grid;
    warp->faulted = true;
    warp->watch->faulted = true;
    pthread_mutex_lock(&lock);
    if (supersedes(warp, &grid->fault, &grid->fault_moment)) {
        grid->fault_warp = warp;
        grid->fault_lane = lane;
        grid->fault.kind = kind;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(grid->fault.message, sizeof grid->fault.message, format, arguments);
        va_end(arguments);
        describe_thread(warp, lane, instruction, &grid->fault);
    }
    pthread_mutex_unlock(&lock);
}

void thread_warning(const Warp *warp, const Error *warning)
{
    Grid *grid = warp->grid;
    pthread_mutex_lock(&lock);
    if (supersedes(warp, &grid->warning, &grid->warning_moment))
        grid->warning = *warning;
    pthread_mutex_unlock(&lock);
}

void grid_give_warning(Grid *grid)
{
    if (grid->warned || !grid->warning.kind)
        return;
    grid->warned = true;
    if (grid->sink->warning)
        grid->sink->warning(grid->sink->self, grid->warning.message);
}

const Warp *warp_values(Warp *warp)
{
    if (!warp->source)
        return warp;
    warp->watch->faulted = true;
    pthread_mutex_lock(&lock);
    error_set(&warp->grid->fault, ERROR_REFUSED,
              "a mechanism read a register's value, and a trace has none. Its declaration "
              "should set .needs_values");
    pthread_mutex_unlock(&lock);
    return warp;
}
