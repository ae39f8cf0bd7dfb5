// What `simtlab map` found, as the JSON that --json prints and the text is drawn from.
#include "cli/map/map.h"

enum { MAP_FORMAT = 1 };
// Simulation confirms a choice that takes at most this much longer than the fastest.
static const double TOLERANCE = 0.05;

static json_t *whole(uint64_t number)
{
    return json_integer((json_int_t)number);
}

static json_t *movement_json(const Movement *movement)
{
    if (!movement->pairs)
        return json_null();
    return has_stride(movement) ? json_integer(movement->stride) : json_string("irregular");
}

static json_t *accesses_json(const Pattern *pattern)
{
    json_t *accesses = json_array();
    EACH (access, pattern->accesses)
        json_array_append_new(accesses,
                              json_pack("{s:s, s:s, s:o, s:o, s:o, s:o}", "source", access->source,
                                        "kind", access->kind, "bytes", whole(access->bytes), "runs",
                                        whole(access->runs), "outer_stride",
                                        movement_json(&access->along[OUTER]), "inner_stride",
                                        movement_json(&access->along[INNER])));
    return accesses;
}

static bool has_cycles(const Candidate *candidate)
{
    return candidate->is_simulated && !candidate->problem;
}

static json_t *candidate_json(Arena *arena, const Candidate *candidate)
{
    json_t *json = json_pack("{s:s, s:s*, s:o, s:o, s:o, s:o*}", "mapping",
                             mapping_text(arena, &candidate->mapping), "name", candidate->name,
                             "score", whole(candidate->score), "parallelism",
                             whole(candidate->parallelism), "busy", whole(candidate->busy),
                             "problem", candidate->problem ? text_json(candidate->problem) : NULL);
    if (has_cycles(candidate))
        json_object_update_new(
            json, json_pack("{s:o, s:o, s:o, s:o, s:o}", "calls", whole(candidate->calls), "cycles",
                            whole(candidate->cycles), "warp_instructions",
                            whole(candidate->instructions), "sectors", whole(candidate->sectors),
                            "dram_reads", whole(candidate->dram_reads)));
    return json;
}

// The choice, if nothing was simulated.
static const Candidate *fastest_of(const Pattern *pattern)
{
    const Candidate *fastest = pattern->candidates.items;
    EACH (candidate, pattern->candidates)
        if (has_cycles(candidate) && (!has_cycles(fastest) || candidate->cycles < fastest->cycles))
            fastest = candidate;
    return fastest;
}

static json_t *pattern_json(Arena *arena, const Pattern *pattern)
{
    const Candidate *choice = pattern->candidates.items;
    const Candidate *fastest = fastest_of(pattern);
    json_t *searched = json_array();
    json_t *named = json_array();
    EACH (candidate, pattern->candidates)
        json_array_append_new(candidate->name ? named : searched, candidate_json(arena, candidate));
    json_t *json =
        json_pack("{s:s, s:s, s:o, s:o, s:o, s:b, s:o, s:o, s:o, s:s, s:o, s:o}", "name",
                  pattern->name, "kinds", pattern->kinds, "calls", whole(pattern->calls),
                  "outer_size", whole(pattern->sizes[OUTER]), "inner_size",
                  whole(pattern->sizes[INNER]), "ragged", pattern->ragged, "accesses",
                  accesses_json(pattern), "outer_weight", whole(coalescing_weight(pattern, OUTER)),
                  "inner_weight", whole(coalescing_weight(pattern, INNER)), "choice",
                  candidate_text(arena, choice), "candidates", searched, "named", named);
    if (has_cycles(fastest))
        json_object_set_new(json, "fastest", json_string(candidate_text(arena, fastest)));
    if (has_cycles(choice)) {
        double miss =
            (double)(choice->cycles - fastest->cycles) / (double)larger(fastest->cycles, 1);
        json_object_set_new(json, "miss", json_real(miss));
        json_object_set_new(json, "confirmed", json_boolean(miss <= TOLERANCE));
    }
    return json;
}

json_t *answer_for(Arena *arena, const Config *config, Patterns patterns)
{
    json_t *all = json_array();
    const char *advice = "";
    EACH (pattern, patterns) {
        json_array_append_new(all, pattern_json(arena, pattern));
        advice = arena_format(arena, "%s%s%s=%s", advice, *advice ? ";" : "", pattern->name,
                              candidate_text(arena, fastest_of(pattern)));
    }
    return json_pack("{s:i, s:o, s:o, s:b, s:o, s:s}", "format", MAP_FORMAT, "gpu",
                     text_json(config_text(config, parameter_named("gpu.name"))), "gpu_threads",
                     whole(gpu_threads(config)), "estimate",
                     (int)simtlab_setting(config, "sim.sample"), "patterns", all, "apply", advice);
}
