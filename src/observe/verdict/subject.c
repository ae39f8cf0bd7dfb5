// Reads a kernel's profile and launches from the statistics.
#include "observe/verdict/subject.h"

#include <string.h>

#include "observe/profiler.h"

// A launch that lasts fewer round trips to DRAM is mostly starting and ending.
static const double STEADY = 10;
// A compare-and-swap that each warp issues more often is taken for a lock or a retry loop.
static const double RETRIES = 4;

bool is_kind(const Step *step, const char *kind)
{
    return strcmp(step->kind, kind) == 0;
}

bool is_in(const Step *step, const char *space)
{
    return strcmp(step->space, space) == 0;
}

bool is_retried(const Subject *subject, const Step *step)
{
    return strstr(text_in(step->row, "text"), ".cas") &&
           step->counts.issued > RETRIES * subject->warps;
}

bool is_brief(const Subject *subject)
{
    return subject->work < STEADY * subject->round_trip * subject->launches;
}

static const char *location_of(const Subject *subject, const json_t *row)
{
    const json_t *source = json_array_get(json_object_get(subject->profile, "sources"),
                                          (size_t)number_in(row, "file"));
    return arena_format(subject->arena, "%s:%.0f", text_in(source, "file"), number_in(row, "line"));
}

void add_counts(Counts *sum, const Counts *more)
{
#define ADD(name) sum->name += more->name;
    PROFILE_COUNTS(ADD)
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        sum->stalls[stall] += more->stalls[stall];
}

static Step read_step(const Subject *subject, const json_t *row, unsigned pc)
{
    Step step = {.row = row,
                 .kind = text_in(row, "kind"),
                 .space = text_in(row, "space"),
                 .location = location_of(subject, row),
                 .pc = pc,
                 .steps = fmax(1, number_in(row, "steps"))};
    while (step.unit < SIMTLAB_UNIT_CONTROL &&
           strcmp(UNIT_NAMES[step.unit], text_in(row, "unit")) != 0)
        step.unit++;
#define READ(name) step.counts.name = number_in(row, #name);
    PROFILE_COUNTS(READ)
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        step.counts.stalls[stall] = number_in(json_object_get(row, "stalls"), STALL_NAMES[stall]);
    return step;
}

// A stall is counted at the instruction that could not issue. Here it goes to what that waited for.
static void blame_stalls(Subject *subject)
{
    EACH (step, subject->code) {
        double *stalls = step->counts.stalls;
        if (step->pc > 0 && is_kind(step - 1, "barrier")) {
            step[-1].counts.stalls[STALL_BARRIER] += stalls[STALL_BARRIER];
            stalls[STALL_BARRIER] = 0;
        }
    }
    EACH (step, subject->code) {
        step->slots = step->counts.issued + step->counts.waited_for;
        for (Stall stall = 0; stall < STALL_COUNT; stall++)
            if (stall != STALL_MEMORY && stall != STALL_SHARED)
                step->slots += step->counts.stalls[stall];
        subject->slots += step->slots;
        if (step->pc == subject->opening && step->counts.issued == subject->warps) {
            subject->opening++;
            subject->opening_slots += step->slots;
        }
        subject->retries |= is_retried(subject, step);
        subject->loaded_bytes +=
            is_kind(step, "load") && !is_in(step, "local") ? step->counts.bytes : 0;
        add_counts(&subject->all, &step->counts);
    }
}

static double product(const json_t *extent)
{
    double all = 1;
    for (size_t axis = 0; axis < json_array_size(extent); axis++)
        all *= json_number_value(json_array_get(extent, axis));
    return all;
}

double threads_in_block(const json_t *launch)
{
    return product(json_object_get(launch, "block"));
}

static double cycles_of(const json_t *launch)
{
    return number_in(json_object_get(launch, "counters"), "cycles");
}

static void read_launches(Subject *subject, const json_t *launches)
{
    double width = setting(subject, "warp.width");
    double threads = 0;
    size_t index;
    const json_t *launch;
    json_array_foreach (launches, index, launch) {
        if ((double)index >= subject->launches)
            break; // the program crashed before their profiles were sent
        subject->unfinished |= json_object_get(launch, "error") != NULL;
        double blocks = product(json_object_get(launch, "grid"));
        double weight = ratio(cycles_of(launch), subject->cycles);
        const json_t *occupancy = json_object_get(launch, "occupancy");
        double room = setting(subject, "core.count") * number_in(occupancy, "blocks");
        subject->blocks += weight * blocks;
        subject->fill += weight * fmin(1, ratio(blocks, room));
        subject->occupancy +=
            weight * ratio(number_in(occupancy, "warps") * width, setting(subject, "core.threads"));
        subject->warps += blocks * ceil(ratio(threads_in_block(launch), width));
        threads += blocks * threads_in_block(launch);
        subject->overlapped |= json_is_true(json_object_get(launch, "overlapped"));
        if (!subject->longest || cycles_of(launch) > cycles_of(subject->longest))
            subject->longest = launch;
    }
    subject->full_warp = ratio(threads, subject->warps);
}

static void read_partitions(Subject *subject, const json_t *partitions)
{
    double most = 0;
    double least = INFINITY;
    double all = 0;
    size_t index;
    const json_t *partition;
    json_array_foreach (partitions, index, partition) {
        most = fmax(most, number_in(partition, "requests"));
        least = fmin(least, number_in(partition, "requests"));
        all += number_in(partition, "requests");
    }
    subject->imbalance = fmax(1, ratio(most * (double)json_array_size(partitions), all));
    double atomics = counter(subject, "l2.atomics");
    subject->hot_share = fmin(1, ratio(most - least, atomics));
    subject->hot_atomics = 2 * atomics > most - least &&
                           subject->hot_share * (double)json_array_size(partitions) >= UNEVEN;
}

Subject read_subject(Arena *arena, const json_t *stats, const json_t *profile,
                     const json_t *launches)
{
    Subject subject = {
        .arena = arena,
        .config = json_object_get(stats, "config"),
        .profile = profile,
        .counters = json_object_get(profile, "counters"),
        .launches = number_in(profile, "launches"),
        .cycles = cycles_of(profile),
    };
    read_launches(&subject, launches);
    read_partitions(&subject, json_object_get(profile, "partitions"));
    size_t pc;
    const json_t *row;
    json_array_foreach (json_object_get(profile, "code"), pc, row)
        PUSH(arena, subject.code, read_step(&subject, row, (unsigned)pc));
    blame_stalls(&subject);

    // Slots are lost to a launch only while the GPU has nothing else to run.
    double launching = ratio(counter(&subject, "stall.launch"), counter(&subject, "issue.slots"));
    subject.overhead = launching * subject.cycles;
    if (!subject.overlapped)
        subject.overhead +=
            ratio(counter(&subject, "dispatch.setup_cycles"), setting(&subject, "core.count"));
    subject.work = fmax(1, subject.cycles - subject.overhead);
    double held = ratio(counter(&subject, "core.busy_cycles"), setting(&subject, "core.count"));
    subject.busy = held > 0 ? fmin(1, held / subject.work) : 1;
    estimate_costs(&subject);
    charge_divergence(&subject);
    return subject;
}
