// The whole system at a glance: its kernels, its cores and its counters.
#include <fnmatch.h>
#include <string.h>

#include "api/debug/session.h"
#include "base/text.h"
#include "observe/area.h"
#include "observe/energy.h"

bool info_kernels(Debugger *debugger, char *rest)
{
    if (!expect_end(debugger, rest))
        return false;
    const System *system = debugger->system;
    if (!system->kernels_in_flight)
        SAY(debugger, "No kernel is in flight\n");
    for (unsigned i = 0; i < system->gpu_count; i++)
        for (const KernelWork *kernel = system->gpus[i].kernels; kernel; kernel = kernel->next) {
            const Launch *launch = &kernel->launch;
            const Grid *grid = kernel->run.grid;
            SAY(debugger, "%c launch %" PRIu64 " on gpu %u, since cycle %" PRIu64 ": %s\n",
                grid == current_grid(debugger) ? '*' : ' ', launch->number, i, kernel->start,
                launch->program->name);
            SAY(debugger,
                "    grid (%u,%u,%u), block (%u,%u,%u); blocks started %" PRIu64 ", ended %" PRIu64
                "\n",
                launch->grid[0], launch->grid[1], launch->grid[2], launch->block[0],
                launch->block[1], launch->block[2], grid->blocks_started, kernel->run.blocks_ended);
        }
    return true;
}

static void show_core(Debugger *debugger, const Warp *warp, const Warp *focus)
{
    const Core *core = core_of(warp);
    SAY(debugger, "%c ", core == core_of(focus) ? '*' : ' ');
    if (debugger->system->gpu_count > 1)
        SAY(debugger, "gpu %u ", work_of(warp->grid)->gpu->number);
    SAY(debugger, "core %u: %u warp%s; blocks", core->number, core->resident_warps,
        plural(core->resident_warps));
    for (unsigned found = 0, i = 0; found < core->resident_blocks; i++) {
        const Block *block = core->blocks[i].block;
        found += block != NULL;
        if (block)
            SAY(debugger, " (%u,%u,%u)", block->index[0], block->index[1], block->index[2]);
    }
    SAY(debugger, "\n");
}

bool info_cores(Debugger *debugger, char *rest)
{
    const Warp *focus = expect_end(debugger, rest) ? need_warp(debugger) : NULL;
    if (!focus)
        return false;
    unsigned count = debugger->system->gpu_count * debugger->core_count;
    const Warp **one_of = simtlab_allocate(debugger->scratch, count, sizeof(void *));
    for (const Block *block = debugger->system->watch.resident; block; block = block->next)
        one_of[work_of(block->grid)->gpu->number * debugger->core_count + block->core] =
            block->warps;
    for (unsigned i = 0; i < count; i++)
        if (one_of[i])
            show_core(debugger, one_of[i], focus);
    return true;
}

// "l1" stands for "l1.*".
static bool choose_counters(Debugger *debugger, const char *pattern, bool *chosen)
{
    Nearest nearest = {.word = pattern};
    const char *family = TEXT(debugger, "%s.*", pattern);
    bool any = false;
    for (unsigned i = 0; i < registry()->counter_count; i++) {
        const char *name = registry()->counters[i]->name;
        nearest_consider(&nearest, name);
        if (fnmatch(pattern, name, 0) == 0 || fnmatch(family, name, 0) == 0)
            any = chosen[i] = true;
    }
    return any ||
           COMPLAIN(debugger, "no counter matches '%s'; did you mean '%s'?", pattern, nearest.best);
}

bool info_counters(Debugger *debugger, char *rest)
{
    bool chosen[SIMTLAB_MAX_COUNTERS] = {0};
    bool all_but_zeros = !*rest;
    for (const char *word; *(word = take_word(&rest));)
        if (!choose_counters(debugger, word, chosen))
            return false;
    uint64_t totals[SIMTLAB_MAX_COUNTERS];
    system_totals_so_far(debugger->system, totals);
    for (unsigned i = 0; i < registry()->counter_count; i++) {
        const SimtlabCounter *counter = registry()->counters[i];
        int64_t value = (int64_t)totals[counter->index];
        if (!chosen[i] && !(all_but_zeros && value))
            continue;
        if (is_area(counter))
            value = (int64_t)area_counted(debugger->system->config, counter);
        if (counts_joules(counter))
            SAY(debugger, "%-32s %.6g\n", counter->name, (double)value / FEMTOJOULES_IN_A_JOULE);
        else
            SAY(debugger, "%-32s %" PRId64 "\n", counter->name, value);
    }
    return true;
}
