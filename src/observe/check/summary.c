// Findings, once they have left the program: added up, listed and printed.
#include <string.h>

#include "observe/check/check.h"
#include "observe/json.h"

enum { MOST_PRINTED = 50 };

static json_int_t count_of(const json_t *finding)
{
    return json_integer_value(json_object_get(finding, "count"));
}

void gather_findings(json_t *gathered, const json_t *instalment)
{
    size_t index;
    json_t *news;
    json_array_foreach (instalment, index, news) {
        json_t *known = json_object_get(gathered, text_in(news, "key"));
        json_object_set_new(news, "count", json_integer(count_of(known) + count_of(news)));
        json_object_set(gathered, text_in(news, "key"), news);
    }
}

// Whether a race's party is the reader: at that line, in the same kernel or else the same launch.
static bool is_reader(const json_t *race, size_t party, const json_t *read)
{
    const json_t *racer = json_array_get(json_object_get(race, "threads"), party);
    const json_t *reader = json_array_get(json_object_get(read, "threads"), 0);
    return json_equal(json_array_get(json_object_get(race, "locations"), party),
                      json_array_get(json_object_get(read, "locations"), 0)) &&
           (strcmp(text_in(race, "kernel"), text_in(read, "kernel")) == 0 ||
            json_equal(json_object_get(racer, "launch"), json_object_get(reader, "launch")));
}

// A read that races with the write that it needs finds nothing there if it happens to come first.
static bool follows_from_race(json_t *gathered, const json_t *finding)
{
    const char *key;
    json_t *race;
    if (strcmp(text_in(finding, "kind"), "uninitialised") != 0)
        return false;
    json_object_foreach (gathered, key, race)
        if (strcmp(text_in(race, "kind"), "race") == 0 &&
            strcmp(text_in(race, "space"), text_in(finding, "space")) == 0 &&
            (is_reader(race, 0, finding) || is_reader(race, 1, finding)))
            return true;
    return false;
}

json_t *list_findings(json_t *gathered)
{
    json_t *list = json_array();
    const char *key;
    json_t *finding;
    json_object_foreach (gathered, key, finding) {
        if (json_object_get(finding, "is_note") || follows_from_race(gathered, finding))
            continue;
        json_t *copy = json_copy(finding);
        json_object_del(copy, "key");
        json_array_append_new(list, copy);
    }
    return list;
}

bool has_findings(json_t *gathered)
{
    json_t *list = list_findings(gathered);
    bool any = json_array_size(list) > 0;
    json_decref(list);
    return any;
}

static void print_finding(const json_t *finding, FILE *file)
{
    const char *kernel = text_in(finding, "kernel");
    fprintf(file, "simtlab: check: %s\n", text_in(finding, "text"));
    if (*kernel || count_of(finding) > 1)
        fprintf(file, "  %lld time%s%s%s\n", count_of(finding), count_of(finding) > 1 ? "s" : "",
                *kernel ? " in " : "", kernel);
}

void print_findings(json_t *gathered, bool quiet, FILE *file)
{
    json_t *list = list_findings(gathered);
    size_t count = json_array_size(list);
    for (size_t i = 0; i < smaller(count, MOST_PRINTED); i++)
        print_finding(json_array_get(list, i), file);
    json_decref(list);
    if (count > MOST_PRINTED)
        fprintf(file, "simtlab: check: and %zu more, which --stats lists\n", count - MOST_PRINTED);
    if (quiet)
        return;
    unsigned notes = 0;
    const char *key;
    json_t *finding;
    json_object_foreach (gathered, key, finding)
        notes += json_object_get(finding, "is_note") != NULL;
    if (count)
        fprintf(file, "simtlab: --check found %zu problem%s\n", count, count > 1 ? "s" : "");
    else
        fputs("simtlab: --check found nothing\n", file);
    if (notes)
        fprintf(
            file,
            "  At %u place%s, threads write the same value in no order; see --check=same-value.\n",
            notes, notes > 1 ? "s" : "");
}
