// Finds a program's patterns, and how their addresses move. It runs untimed twice: with a warp's
// lanes along the outer level, and along the inner. From lane to lane, only that index changes.
#include <string.h>

#include "cli/map/map.h"

const char *const MAPPING_NAMES[NAMED_MAPPINGS] = {"1d", "block", "warp", "own"};

static Pattern *pattern_named(Patterns patterns, const char *name)
{
    EACH (pattern, patterns)
        if (strcmp(pattern->name, name) == 0)
            return pattern;
    return NULL;
}

static const char *copy_member(Arena *arena, const json_t *object, const char *key)
{
    return arena_format(arena, "%s", text_in(object, key));
}

static void take_sizes(Arena *arena, Pattern *pattern, const json_t *call)
{
    pattern->elements = whole_in(call, "elements");
    pattern->sizes[OUTER] = whole_in(call, "outer_size");
    pattern->sizes[INNER] = divide_up(pattern->elements, larger(pattern->sizes[OUTER], 1));
    for (unsigned i = 0; i < NAMED_MAPPINGS; i++)
        pattern->named[i] = copy_member(arena, call, MAPPING_NAMES[i]);
}

static void add_call(Arena *arena, Patterns *patterns, const json_t *call)
{
    const char *kinds = text_in(call, "kinds");
    Pattern *pattern = pattern_named(*patterns, text_in(call, "name"));
    if (!pattern) {
        PUSH(arena, *patterns,
             (Pattern){copy_member(arena, call, "name"), copy_member(arena, call, "kinds"),
                       .reduces = {strstr(kinds, "reduce of"), strstr(kinds, "of reduce")},
                       .most_threads = UINT32_MAX});
        pattern = &patterns->items[patterns->count - 1];
    }
    if (strcmp(pattern->kinds, kinds) != 0)
        refuse("'%s' names both a %s and a %s; give each its own name", pattern->name,
               pattern->kinds, kinds);
    if (!pattern->calls++ || (uint64_t)whole_in(call, "elements") > pattern->elements)
        take_sizes(arena, pattern, call);
    const json_t *kernel = json_array_get(json_object_get(call, "kernels"), 0);
    pattern->ragged |= json_is_true(json_object_get(call, "ragged"));
    pattern->most_threads = smaller(pattern->most_threads, whole_in(call, "most_threads"));
    pattern->shared_bytes = larger(pattern->shared_bytes, whole_in(call, "shared_bytes"));
    pattern->registers = larger(pattern->registers, whole_in(kernel, "registers"));
}

static PatternAccess *access_for(Arena *arena, Pattern *pattern, const json_t *kernel,
                                 const json_t *measured)
{
    unsigned pc = whole_in(measured, "pc");
    EACH (access, pattern->accesses)
        if (access->pc == pc && strcmp(access->kernel, text_in(kernel, "name")) == 0)
            return access;
    PUSH(arena, pattern->accesses,
         (PatternAccess){copy_member(arena, kernel, "name"), copy_member(arena, measured, "source"),
                         copy_member(arena, measured, "kind"), pc,
                         .bytes = whole_in(measured, "bytes")});
    return &pattern->accesses.items[pattern->accesses.count - 1];
}

// Launches vote for their strides with their pairs.
static void add_movement(Movement *movement, const json_t *measured)
{
    const json_t *stride = json_object_get(measured, "stride");
    uint64_t pairs = whole_in(measured, "pairs");
    movement->pairs += pairs;
    if (stride && json_integer_value(stride) == movement->stride) {
        movement->agreeing += pairs;
    } else if (stride && pairs > movement->agreeing) {
        movement->stride = json_integer_value(stride);
        movement->agreeing = pairs;
    }
}

bool has_stride(const Movement *movement)
{
    return 2 * movement->agreeing > movement->pairs;
}

// Lanes along the inner level would each repeat a row's own accesses, so runs are the others'.
static void add_accesses(Arena *arena, Pattern *pattern, const json_t *call, unsigned level)
{
    const json_t *kernel = json_array_get(json_object_get(call, "kernels"), 0);
    size_t index;
    const json_t *measured;
    json_array_foreach (json_object_get(kernel, "strides"), index, measured) {
        PatternAccess *access = access_for(arena, pattern, kernel, measured);
        add_movement(&access->along[level], measured);
        access->runs += level == OUTER ? whole_in(measured, "runs") : 0;
    }
}

Patterns survey_patterns(Subject *subject, const Config *config)
{
    Arena *arena = subject->sweep.arena;
    const char *program = subject->sweep.programs.items[0].command.items[0];
    unsigned lanes = warp_width(config);
    // Any pattern can have these, and neither needs a combiner.
    Trial trials[LEVELS] = {
        [OUTER] = {.mappings = arena_format(arena, "x,%u,span(all)/y,1,span(all)", lanes)},
        [INNER] = {.mappings = arena_format(arena, "y,1,span(all)/x,%u,span(all)", lanes)},
    };
    run_trials(subject, trials, LEVELS, false);
    Patterns patterns = {0};
    for (unsigned level = 0; level < LEVELS; level++) {
        if (trials[level].problem)
            refuse("cannot survey %s: %s%s", program, trials[level].problem, trials[level].output);
        size_t index;
        const json_t *call;
        json_array_foreach (trials[level].calls, index, call) {
            if (level == OUTER)
                add_call(arena, &patterns, call);
            Pattern *pattern = pattern_named(patterns, text_in(call, "name"));
            if (pattern)
                add_accesses(arena, pattern, call, level);
        }
        json_decref(trials[level].calls);
    }
    if (!patterns.count)
        refuse("%s ran no nested pattern. 'simtlab map' is for programs that call those of "
               "<simtlab/device/patterns.cuh>",
               program);
    return patterns;
}
