// Makes statistics small enough for a page, however many launches and kernels they have.
#include <stdlib.h>

#include "base/registry.h"
#include "cli/report/report.h"
#include "observe/features.h"

// For all the listings on a page. The kernels that took longest get theirs first.
enum { LISTING_BYTES = 10 << 20 };

// A launch's counters become [place, value, place, value...], without zeros. `places` numbers the
// names in the order that they were first seen.
static json_t *packed_counters(json_t *counters, json_t *places)
{
    json_t *packed = json_array();
    const char *name;
    json_t *value;
    json_object_foreach (counters, name, value) {
        if (json_number_value(value) == 0)
            continue;
        if (!json_object_get(places, name))
            json_object_set_new(places, name, json_integer((json_int_t)json_object_size(places)));
        json_array_append(packed, json_object_get(places, name));
        json_array_append(packed, value);
    }
    return packed;
}

static json_t *packed_list(const json_t *list, json_t *places)
{
    json_t *packed = json_array();
    size_t index;
    json_t *item;
    json_array_foreach (list, index, item) {
        json_t *copy = json_is_object(item) ? json_copy(item) : json_object();
        json_object_set_new(copy, "counters",
                            packed_counters(json_object_get(item, "counters"), places));
        json_object_del(copy, "hot_lines");
        json_array_append_new(packed, copy);
    }
    return packed;
}

typedef struct {
    json_t *profile;
    double cycles;
} Weighed;

static int longer_first(const void *left, const void *right)
{
    const Weighed *a = left;
    const Weighed *b = right;
    return (a->cycles < b->cycles) - (a->cycles > b->cycles);
}

static size_t bytes_of(const json_t *profile, const char *key)
{
    const json_t *value = json_object_get(profile, key);
    return value ? json_dumpb(value, NULL, 0, JSON_COMPACT) : 0;
}

static void limit_listings(const json_t *packed, const json_t *profiles, size_t room)
{
    static const char *const PARTS[] = {"code", "sources", "cores", "partitions"};
    Arena *arena = arena_create();
    size_t count = json_array_size(packed);
    Weighed *order = NEW_ARRAY(arena, Weighed, count + 1);
    for (size_t i = 0; i < count; i++) {
        const json_t *counters = json_object_get(json_array_get(profiles, i), "counters");
        order[i] = (Weighed){json_array_get(packed, i),
                             json_number_value(json_object_get(counters, "cycles"))};
    }
    qsort(order, count, sizeof *order, longer_first);
    for (size_t i = 0; i < count; i++) {
        size_t bytes = 0;
        for (unsigned part = 0; part < COUNT_OF(PARTS); part++)
            bytes += bytes_of(order[i].profile, PARTS[part]);
        if (bytes <= room) {
            room -= bytes;
            continue;
        }
        for (unsigned part = 0; part < COUNT_OF(PARTS); part++)
            json_object_del(order[i].profile, PARTS[part]);
        json_object_set_new(order[i].profile, "trimmed", json_true());
    }
    arena_destroy(arena);
}

static json_t *meanings_json(void)
{
    json_t *meanings = json_object();
    for (unsigned i = 0; i < registry()->counter_count; i++) {
        const SimtlabCounter *counter = registry()->counters[i];
        json_object_set_new(meanings, counter->name,
                            json_pack("[ss]", counter->unit, counter->help));
    }
    for (unsigned i = 0; i < registry()->parameter_count; i++) {
        const SimtlabParameter *parameter = registry()->parameters[i];
        json_object_set_new(meanings, parameter->key,
                            json_pack("[s?s]", parameter->unit, parameter->help));
    }
    return meanings;
}

json_t *report_data(const json_t *runs)
{
    json_t *places = json_object();
    json_t *packed = json_array();
    size_t index;
    json_t *run;
    json_array_foreach (runs, index, run) {
        json_t *stats = json_copy(json_object_get(run, "stats"));
        const json_t *profiles = json_object_get(json_object_get(run, "stats"), "profiles");
        json_object_set_new(stats, "kernels",
                            packed_list(json_object_get(stats, "kernels"), places));
        json_object_set_new(stats, "profiles", packed_list(profiles, places));
        json_object_set_new(stats, "features", features_json(json_object_get(stats, "total")));
        limit_listings(json_object_get(stats, "profiles"), profiles,
                       LISTING_BYTES / json_array_size(runs));
        json_array_append_new(packed, json_pack("{s:O?, s:o}", "label",
                                                json_object_get(run, "label"), "stats", stats));
    }
    return json_pack("{s:s, s:o, s:o, s:o}", "version", SIMTLAB_VERSION, "runs", packed, "places",
                     places, "meanings", meanings_json());
}
