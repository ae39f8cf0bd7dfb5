// The answer of `simtlab map`, for people.
#include <inttypes.h>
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
        printf("  %-28s %-6s %5" PRIu64 " %12" PRIu64 " %13s %13s\n",
               basename(text_member(access, "source")), text_member(access, "kind"),
               whole_member(access, "bytes"), whole_member(access, "runs"),
               stride_text(arena, access, "outer_stride"),
               stride_text(arena, access, "inner_stride"));
    printf("  Coalescing is worth %" PRIu64 " along the outer level, and %" PRIu64
           " along the inner.\n",
           whole_member(pattern, "outer_weight"), whole_member(pattern, "inner_weight"));
}

static void print_candidate(const char *label, const json_t *candidate, const json_t *pattern)
{
    printf("  %-5s %-35s %10" PRIu64 " %10" PRIu64 " %7" PRIu64, label,
           text_member(candidate, "mapping"), whole_member(candidate, "score"),
           whole_member(candidate, "parallelism"), whole_member(candidate, "busy"));
    uint64_t calls = whole_member(candidate, "calls");
    if (calls)
        printf(" %11" PRIu64, whole_member(candidate, "cycles"));
    if (calls && calls != whole_member(pattern, "calls"))
        printf("  in %" PRIu64 " calls", calls);
    if (json_object_get(candidate, "problem"))
        printf("  %s", text_member(candidate, "problem"));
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
        print_candidate(text_member(candidate, "name"), candidate, pattern);
}

static void print_verdict(const json_t *pattern)
{
    const char *fastest = text_member(pattern, "fastest");
    const json_t *confirmed = json_object_get(pattern, "confirmed");
    double miss = 100 * json_real_value(json_object_get(pattern, "miss"));
    printf("  Of %zu candidates, the scores choose %s.\n",
           json_array_size(json_object_get(pattern, "candidates")), text_member(pattern, "choice"));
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
    uint64_t calls = whole_member(pattern, "calls");
    printf("\n%s: a %s, %s%" PRIu64 " by %" PRIu64 "%s\n\n", text_member(pattern, "name"),
           text_member(pattern, "kinds"),
           calls > 1 ? arena_format(arena, "in %" PRIu64 " calls of up to ", calls) : "",
           whole_member(pattern, "outer_size"), whole_member(pattern, "inner_size"),
           json_is_true(json_object_get(pattern, "ragged")) ? " on average" : "");
    print_accesses(arena, pattern);
    putchar('\n');
    print_candidates(arena, pattern);
    putchar('\n');
    print_verdict(pattern);
}

void print_map_answer(Arena *arena, const json_t *answer)
{
    printf("%s holds up to %" PRIu64 " threads at once.\n", text_member(answer, "gpu"),
           whole_member(answer, "gpu_threads"));
    if (json_is_true(json_object_get(answer, "estimate")))
        puts("Cycles are estimates, from sim.sample.");
    size_t index;
    const json_t *pattern;
    const json_t *patterns = json_object_get(answer, "patterns");
    json_array_foreach (patterns, index, pattern)
        print_pattern(arena, pattern);

    printf("\nTo apply the best that was found, without recompiling:\n"
           "  export SIMTLAB_MAPPING='%s'\nOr in the code:\n",
           text_member(answer, "apply"));
    json_array_foreach (patterns, index, pattern)
        printf("  simtlab::Pattern{\"%s\", \"%s\"}\n", text_member(pattern, "name"),
               text_member(pattern, json_object_get(pattern, "fastest") ? "fastest" : "choice"));
}
