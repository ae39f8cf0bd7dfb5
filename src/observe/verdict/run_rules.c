// Advice that comes from no instruction's cost: on wrong programs, launches and copies.
#include <string.h>

#include "observe/verdict/rules.h"

// Fewer launches than this are not worth fusing.
enum { MANY_LAUNCHES = 4 };
// Shares: of a kernel's time that its launches take; of the run that overlap could save; and of the
// possible overlap that shows a program to be trying already.
static const double COSTLY_LAUNCHES = 0.5, WORTH_OVERLAPPING = 0.1, OVERLAPPING = 0.25;

// The first place in a deadlock's message that is in this kernel, from `plight` on.
static const Step *step_named(const Subject *subject, const char *plight)
{
    const char *place = strstr(plight, " at ");
    size_t length = place ? strcspn(place, "\n") : 0;
    EACH (step, subject->code) {
        const char *location = SAY(" at %s", step->location);
        const char *found = place ? memmem(place, length, location, strlen(location)) : NULL;
        if (found && strchr(" \n", found[strlen(location)]))
            return step;
    }
    return NULL;
}

json_t *deadlock_advice(const Subject *subject, const char *error)
{
    const char *spinning = strstr(error, "spin in a loop");
    bool simt = spinning && strstr(error, "divergence model never leaves");
    const char *first = strchr(error, '\n');
    const Step *step = step_named(subject, spinning ? spinning : first ? first : "");
    Wording words = {"find what these threads wait for",
                     "Threads wait here for something that no thread can still do.", error};
    if (simt)
        words =
            (Wording){"finish the critical section inside this loop",
                      "Some lanes spin here, waiting for lanes of their own warp that this GPU "
                      "will not run until the loop ends. Do the work and release the lock inside "
                      "the loop, or let one lane of each warp take the lock.",
                      error};
    return advice_json(simt ? "simt-deadlock" : "deadlock", words, step);
}

static const Step *step_at(const Subject *subject, const char *location)
{
    const Step *found = NULL;
    EACH (step, subject->code)
        if ((!found || !*found->kind) && strcmp(step->location, location) == 0)
            found = step;
    return found;
}

json_t *race_advice(const Subject *subject, const json_t *findings)
{
    size_t index;
    const json_t *finding;
    json_array_foreach (findings, index, finding) {
        if (!strstr(text_in(finding, "kind"), "race") ||
            strcmp(text_in(finding, "kernel"), text_in(subject->profile, "name")) != 0)
            continue;
        json_t *locations = json_object_get(finding, "locations");
        const char *first = json_string_value(json_array_get(locations, 0));
        Wording words = {"put this access and the other in order",
                         "Two threads touch the same memory, one of them writing, and nothing puts "
                         "them in order. Within a block, put __syncthreads() between the two; "
                         "between blocks, use atomics or another launch.",
                         text_in(finding, "text")};
        json_t *advice = advice_json("race", words, first ? step_at(subject, first) : NULL);
        json_t *others = json_deep_copy(locations);
        json_array_remove(others, 0);
        json_object_set_new(advice, "also", others);
        return advice;
    }
    return NULL;
}

json_t *launch_advice(const Subject *subject)
{
    if (subject->launches < MANY_LAUNCHES || subject->overhead < COSTLY_LAUNCHES * subject->cycles)
        return NULL;
    Wording words = {
        "do more in each launch",
        "Launching this kernel takes longer than running it. Fuse launches, loop inside "
        "the kernel, or put independent launches in different streams.",
        SAY("Each of %.0f launches costs %.0f cycles, and then works for %.0f.", subject->launches,
            subject->overhead / subject->launches, subject->work / subject->launches)};
    json_t *advice = advice_json("launch-overhead", words, NULL);
    set_speedup(advice, subject->cycles, subject->work + subject->overhead / subject->launches);
    return advice;
}

json_t *copy_advice(Arena *arena, const json_t *stats)
{
    const json_t *total = json_object_get(stats, "total");
    double kernels = number_in(total, "cycles");
    double copies = number_in(total, "copy.host_cycles");
    double exposed = number_in(total, "copy.exposed_cycles");
    double hidden = copies - exposed;
    double possible = fmin(copies, kernels);
    double whole = kernels + exposed;
    if (number_in(total, "untimed.warp_instructions") > 0)
        return NULL; // the kernels' time is not all there
    if (possible == 0 || hidden >= OVERLAPPING * possible ||
        possible - hidden < WORTH_OVERLAPPING * whole)
        return NULL;
    Wording words = {
        "overlap copies with kernels",
        "The cores stand idle during copies. If the data can be split into pieces, give each "
        "piece's "
        "copies and kernel a stream of their own, with cudaMemcpyAsync and pinned memory.",
        arena_format(
            arena,
            "Copies take %.0f%% of the GPU's time, and %.0f%% of that has no kernel beside it.",
            100 * copies / whole, 100 * exposed / copies)};
    json_t *advice = advice_json("exposed-copies", words, NULL);
    // With an engine for each direction, copies in also overlap copies out.
    double in = number_in(total, "link.bytes_in");
    double out = number_in(total, "link.bytes_out");
    if (number_in(json_object_get(stats, "config"), "copy.engines") > 1 && in + out > 0)
        copies *= fmax(in, out) / (in + out);
    set_speedup(advice, whole, fmax(kernels, copies));
    return advice;
}
