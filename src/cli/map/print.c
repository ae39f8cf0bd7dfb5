// The answer of `simtlab map`, for people.
#include <string.h>

#include "cli/map/map.h"

enum { ALWAYS_LISTED = 8 };

static const char *stride_text(Arena *arena, const json_t *access, const char *key)
{
    const json_t *stride = json_object_get(access, key);
    if (json_is_integer(stride))
        return arena_format(arena, "%lld", json_integer_value(stride));
    return json_is_string(stride) ? json_string_value(stride) : "-";
}

static void print_accesses(Arena *arena, const json_t *pattern)
{
    const json_t *accesses = json_object_get(pattern, "accesses");
    if (!json_array_size(accesses)) {
        puts("  It makes no access to global memory.");
        return;
    }
    printf("  %-28s %-6s %5s %12s %13s %13s\n", "access", "kind", "bytes", "runs", "outer stride",
           "inner stride");
    size_t index;
    const json_t *access;
    json_array_foreach (accesses, index, access)
        printf("  %-28s %-6s %5lld %12lld %13s %13s\n", basename(text_in(access, "source")),
               text_in(access, "kind"), whole_in(access, "bytes"), whole_in(access, "runs"),
               stride_text(arena, access, "outer_stride"),
               stride_text(arena, access, "inner_stride"));
    printf("  Coalescing is worth %lld along the outer level, and %lld"
           " along the inner.\n",
           whole_in(pattern, "outer_weight"), whole_in(pattern, "inner_weight"));
}

static void print_candidate(const char *label, const json_t *candidate, const json_t *pattern)
{
    printf("  %-5s %-35s %10lld %10lld %7lld", label, text_in(candidate, "mapping"),
           whole_in(candidate, "score"), whole_in(candidate, "parallelism"),
           whole_in(candidate, "busy"));
    json_int_t calls = whole_in(candidate, "calls");
    if (calls)
        printf(" %11lld", whole_in(candidate, "cycles"));
    if (calls && calls != whole_in(pattern, "calls"))
        printf("  in %lld calls", calls);
    if (json_object_get(candidate, "problem"))
        printf("  %s", text_in(candidate, "problem"));
    putchar('\n');
}

static void print_candidates(Arena *arena, const json_t *pattern)
{
    printf("  %-5s %-35s %10s %10s %7s%s\n", "rank", "outer/inner", "score", "threads", "busy",
           json_object_get(pattern, "fastest") ? "      cycles" : "");
    size_t index;
    const json_t *candidate;
    json_array_foreach (json_object_get(pattern, "candidates"), index, candidate)
        if (index < ALWAYS_LISTED || json_object_get(candidate, "cycles") ||
            json_object_get(candidate, "problem"))
            print_candidate(arena_format(arena, "%zu", index + 1), candidate, pattern);
    json_array_foreach (json_object_get(pattern, "named"), index, candidate)
        print_candidate(text_in(candidate, "name"), candidate, pattern);
}

static void print_verdict(const json_t *pattern)
{
    const char *fastest = text_in(pattern, "fastest");
    const json_t *confirmed = json_object_get(pattern, "confirmed");
    double miss = 100 * json_real_value(json_object_get(pattern, "miss"));
    printf("  Of %zu candidates, the scores choose %s.\n",
           json_array_size(json_object_get(pattern, "candidates")), text_in(pattern, "choice"));
    if (!confirmed)
        puts("  Simulation has not checked that.");
    else if (miss == 0)
        puts("  Simulation confirms it: nothing simulated is faster.");
    else
        printf("  Simulation %s it: it takes %.1f%% longer than %s.\n",
               json_is_true(confirmed) ? "confirms" : "does not confirm", miss, fastest);
}

static void print_pattern(Arena *arena, const json_t *pattern)
{
    json_int_t calls = whole_in(pattern, "calls");
    printf("\n%s: a %s, %s%lld by %lld%s\n\n", text_in(pattern, "name"), text_in(pattern, "kinds"),
           calls > 1 ? arena_format(arena, "in %lld calls of up to ", calls) : "",
           whole_in(pattern, "outer_size"), whole_in(pattern, "inner_size"),
           json_is_true(json_object_get(pattern, "ragged")) ? " on average" : "");
    print_accesses(arena, pattern);
    putchar('\n');
    print_candidates(arena, pattern);
    putchar('\n');
    print_verdict(pattern);
}

void print_map_answer(Arena *arena, const json_t *answer)
{
    printf("%s holds up to %lld threads at once.\n", text_in(answer, "gpu"),
           whole_in(answer, "gpu_threads"));
    if (json_is_true(json_object_get(answer, "estimate")))
        puts("Cycles are estimates, from sim.sample.");
    size_t index;
    const json_t *pattern;
    const json_t *patterns = json_object_get(answer, "patterns");
    json_array_foreach (patterns, index, pattern)
        print_pattern(arena, pattern);

    printf("\nTo apply the best that was found, without recompiling:\n"
           "  export SIMTLAB_MAPPING='%s'\nOr in the code:\n",
           text_in(answer, "apply"));
    json_array_foreach (patterns, index, pattern)
        printf("  simtlab::Pattern{\"%s\", \"%s\"}\n", text_in(pattern, "name"),
               text_in(pattern, json_object_get(pattern, "fastest") ? "fastest" : "choice"));
}
