#include "observe/features.h"

#include <string.h>

#include "base/arena.h"
#include "base/bits.h"
#include "base/text.h"
#include "observe/json.h"

enum { LINE_WIDTH = 100, NAME_WIDTH = 12 };

typedef enum { AS_FEATURE, AS_COUNT, AS_BYTES, AS_MEAN, AS_SHARE, AS_THOUSANDTHS } Style;

typedef struct {
    Style style;
    const char *counter, *divisor, *words;
} Row;

static const Row ROWS[] = {
#define FEATURE(name, counter) {AS_FEATURE, counter, NULL, name},
#define COUNT(counter, words) {AS_COUNT, counter, NULL, words},
#define BYTES(counter, words) {AS_BYTES, counter, NULL, words},
#define MEAN(counter, divisor, words) {AS_MEAN, counter, divisor, words},
#define SHARE(counter, divisor, words) {AS_SHARE, counter, divisor, words},
#define THOUSANDTHS(counter, words) {AS_THOUSANDTHS, counter, NULL, words},
#include "observe/features.def"
};

static const char *in_bytes(Arena *arena, double bytes)
{
    static const char *const UNITS[] = {"B", "KiB", "MiB", "GiB"};
    unsigned unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(UNITS); unit++)
        bytes /= 1024;
    return arena_format(arena, "%.*f %s", unit > 0, bytes, UNITS[unit]);
}

// NULL if it is to be left out.
static const char *value_of(Arena *arena, const Row *row, const json_t *counters)
{
    double value = number_in(counters, row->counter);
    if ((row->divisor ? number_in(counters, row->divisor) : value) <= 0)
        return NULL;
    if (row->divisor)
        value /= number_in(counters, row->divisor);
    if (row->style == AS_SHARE)
        return arena_format(arena, "%.1f%%", 100 * value);
    if (row->style == AS_THOUSANDTHS)
        return arena_format(arena, "%.2f", value / 1000);
    if (row->style == AS_BYTES)
        return in_bytes(arena, value);
    return row->style == AS_MEAN && value < 100 ? arena_format(arena, "%.2f", value)
                                                : with_commas(arena, (uint64_t)(value + 0.5));
}

json_t *features_json(const json_t *counters)
{
    Arena *arena = arena_create();
    json_t *features = json_array();
    json_t *figures = NULL; // of the feature that is being read, if it is in use
    for (const Row *row = ROWS; row < ROWS + COUNT_OF(ROWS); row++) {
        if (row->style == AS_FEATURE) {
            figures = number_in(counters, row->counter) > 0 ? json_array() : NULL;
            if (figures)
                json_array_append_new(
                    features, json_pack("{s:s, s:o}", "name", row->words, "figures", figures));
            continue;
        }
        const char *value = figures ? value_of(arena, row, counters) : NULL;
        if (value)
            json_array_append_new(figures, json_pack("{s:s, s:s, s:s}", "value", value, "words",
                                                     row->words, "counter", row->counter));
    }
    arena_destroy(arena);
    return features;
}

static void print_feature(const json_t *feature, FILE *file)
{
    size_t column = (size_t)fprintf(file, "%-*s", NAME_WIDTH, text_in(feature, "name"));
    size_t index;
    json_t *figure;
    json_array_foreach (json_object_get(feature, "figures"), index, figure) {
        size_t length = strlen(text_in(figure, "value")) + strlen(text_in(figure, "words")) + 3;
        if (index)
            fputc(',', file);
        if (index && column + length >= LINE_WIDTH) {
            fprintf(file, "\n%*s", NAME_WIDTH, "");
            column = NAME_WIDTH;
        }
        fprintf(file, " %s %s", text_in(figure, "value"), text_in(figure, "words"));
        column += length;
    }
    fputc('\n', file);
}

void print_features(const json_t *counters, FILE *file)
{
    json_t *features = features_json(counters);
    size_t index;
    json_t *feature;
    json_array_foreach (features, index, feature)
        print_feature(feature, file);
    json_decref(features);
}
