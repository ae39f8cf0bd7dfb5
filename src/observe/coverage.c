// Says how much of a run was timed, where that is not all of it.
#include <math.h>
#include <string.h>

#include "base/names.h"
#include "observe/stats.h"

enum { RANGES_SHOWN = 8, NAMES_SHOWN = 12, NAME_WIDTH = 96 };

static json_int_t number_of(const json_t *launch)
{
    return json_integer_value(json_object_get(launch, "launch"));
}

static bool was_timed(const json_t *launch)
{
    return !json_is_false(json_object_get(launch, "timed"));
}

static bool matches_any(const LaunchChoice *choice, const json_t *launches)
{
    size_t index;
    const json_t *launch;
    json_array_foreach (launches, index, launch) {
        const char *symbol = json_string_value(json_object_get(launch, "symbol"));
        if (symbol && was_timed(launch) &&
            launch_is_chosen(choice, symbol, (uint64_t)number_of(launch)))
            return true;
    }
    return false;
}

static void print_names(Arena *arena, const json_t *launches, FILE *file)
{
    Names *seen = names_create(arena);
    unsigned count = 0;
    size_t index;
    json_t *launch;
    json_array_foreach (launches, index, launch) {
        const char *name = json_string_value(json_object_get(launch, "name"));
        if (names_find(seen, name, strlen(name)))
            continue;
        names_set(seen, name, strlen(name), launch);
        if (count++ < NAMES_SHOWN)
            fprintf(file, "  %.*s%s\n", NAME_WIDTH, name, strlen(name) > NAME_WIDTH ? "..." : "");
    }
    if (count > NAMES_SHOWN)
        fprintf(file, "  and %u more, which --stats lists\n", count - NAMES_SHOWN);
}

static void warn_of_unmatched(Arena *arena, LaunchList list, const json_t *launches, FILE *file)
{
    const char *unmatched = NULL;
    EACH (choice, list)
        if (!matches_any(choice, launches))
            unmatched = unmatched ? arena_format(arena, "%s or '%s'", unmatched, choice->text)
                                  : arena_format(arena, "'%s'", choice->text);
    if (!unmatched)
        return;
    size_t count = json_array_size(launches);
    fprintf(file, "simtlab: warning: --time-kernels: no launch matches %s. There %s %zu%s\n",
            unmatched, count == 1 ? "was" : "were", count, count ? ", of:" : ".");
    print_names(arena, launches, file);
}

// Launches are listed as they ended, which need not be in order.
static void print_timed_numbers(Arena *arena, const json_t *launches, FILE *file)
{
    json_int_t last = 0;
    size_t index;
    const json_t *launch;
    json_array_foreach (launches, index, launch)
        last = number_of(launch) > last ? number_of(launch) : last;
    bool *timed = NEW_ARRAY(arena, bool, (size_t)last + 2);
    json_array_foreach (launches, index, launch)
        timed[number_of(launch)] |= was_timed(launch);
    unsigned ranges = 0;
    for (json_int_t first = 1; first <= last; first++) {
        if (!timed[first] || timed[first - 1])
            continue;
        json_int_t end = first;
        while (timed[end + 1])
            end++;
        if (ranges++ == RANGES_SHOWN) {
            fputs(", ...", file);
            return;
        }
        fprintf(file, "%s%lld", ranges > 1 ? ", " : ": ", first);
        if (end > first)
            fprintf(file, "-%lld", end);
    }
}

bool is_estimate(const json_t *counters)
{
    return number_in(counters, "estimate.warp_instructions") > 0;
}

double relative_margin(const json_t *counters)
{
    return number_in(counters, "estimate.margin") / fmax(number_in(counters, "cycles"), 1);
}

// Of the launches that had to be timed in full, the longest.
static void print_unsampled(const json_t *launches, FILE *file)
{
    const json_t *longest = NULL;
    double most = -1;
    size_t count = 0;
    size_t index;
    const json_t *launch;
    json_array_foreach (launches, index, launch) {
        double cycles = number_in(json_object_get(launch, "counters"), "cycles");
        if (!json_object_get(launch, "not_sampled"))
            continue;
        count++;
        longest = cycles > most ? launch : longest;
        most = fmax(most, cycles);
    }
    if (count)
        fprintf(file, "%zu could not be sampled, such as %.*s: %s.\n", count, NAME_WIDTH / 2,
                json_string_value(json_object_get(longest, "name")),
                json_string_value(json_object_get(longest, "not_sampled")));
}

static void print_sampling(const json_t *stats, FILE *file)
{
    const json_t *total = json_object_get(stats, "total");
    if (is_estimate(total))
        fprintf(
            file,
            "An estimate, from timing %.1f%% of the instructions. Only their counts are exact.\n",
            100 - 100 * number_in(total, "estimate.warp_instructions") /
                      number_in(total, "warp_instructions"));
    else
        fputs("--sample left nothing out, so this is exact.\n", file);
    print_unsampled(json_object_get(stats, "kernels"), file);
}

void print_coverage(const json_t *stats, FILE *file)
{
    if (json_is_true(json_object_get(json_object_get(stats, "config"), "sim.sample")))
        print_sampling(stats, file);
    const json_t *launches = json_object_get(stats, "kernels");
    const char *text =
        json_string_value(json_object_get(json_object_get(stats, "config"), "sim.timed_kernels"));
    if (!text || strcmp(text, "*") == 0)
        return;
    size_t timed = 0;
    size_t index;
    const json_t *launch;
    json_array_foreach (launches, index, launch)
        timed += was_timed(launch);
    Arena *arena = arena_create();
    fprintf(file, "Timed %zu of %zu", timed, json_array_size(launches));
    print_timed_numbers(arena, launches, file);
    fputs(timed < json_array_size(launches) ? ". Cycles and energy leave out the others.\n" : ".\n",
          file);
    LaunchList list;
    Error error;
    if (launch_list_parse(arena, text, &list, &error))
        warn_of_unmatched(arena, list, launches, file);
    arena_destroy(arena);
}
