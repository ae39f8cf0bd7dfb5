// Reads runs from a sweep's table or from statistics files.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/compare/compare.h"
#include "cli/csv.h"
#include "cli/sweep/sweep.h"

// Names go into JSON and SVG, which must be UTF-8.
static const char *printable(Arena *arena, const char *text)
{
    char *copy = arena_format(arena, "%s", as_utf8(arena, text));
    for (char *c = copy; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = ' ';
    return copy;
}

static json_t *counter_value(const char *path, const CsvRow *row, const char *name,
                             const char *cell)
{
    char *end;
    double value = strtod(cell, &end);
    if (*end || !isfinite(value))
        refuse("%s:%u: %s is '%s'; write a plain number, such as 1234.5", path, row->line, name,
               cell);
    return json_real(value);
}

// The columns before "status" say what was run, and those after it what came of that.
static Result read_row(Arena *arena, Words header, const CsvRow *row, const char *path)
{
    if (row->cells.count != header.count)
        refuse("%s:%u: the row has %u cells, and the header %u", path, row->line, row->cells.count,
               header.count);
    Result run = {.source = arena_format(arena, "%s:%u", path, row->line),
                  .message = "",
                  .counters = json_object()};
    for (unsigned i = 0; i < header.count; i++) {
        const char *name = header.items[i];
        const char *cell = printable(arena, row->cells.items[i]);
        if (strcmp(name, "program") == 0)
            run.program = cell;
        else if (strcmp(name, "status") == 0)
            run.status = strcasecmp(cell, "ok") == 0 ? "ok" : cell;
        else if (!run.status)
            PUSH(arena, run.values, cell);
        else if (strcmp(name, "message") == 0)
            run.message = cell;
        else if (*cell && *name && strcmp(name, "run") != 0 && strcmp(name, "seconds") != 0)
            json_object_set_new(run.counters, name, counter_value(path, row, name, cell));
    }
    return run;
}

// Skips any title above the header, and respells the names that a person may have capitalised.
static CsvRows from_header(CsvRows rows)
{
    static const char *const NAMES[] = {"program", "gpu",     "variant", "status",    "message",
                                        "run",     "seconds", "cycles",  TIME_COUNTER};
    for (; rows.count; rows.items++, rows.count--) {
        EACH (cell, rows.items->cells)
            for (unsigned i = 0; i < COUNT_OF(NAMES); i++)
                if (strcasecmp(*cell, NAMES[i]) == 0)
                    *cell = NAMES[i];
        if (word_index(rows.items->cells, "program") >= 0)
            break;
    }
    return rows;
}

// A column of someone's notes has no cell that starts as a number does.
static bool is_remark(CsvRows rows, unsigned column)
{
    for (unsigned i = 1; i < rows.count; i++) {
        Words cells = rows.items[i].cells;
        if (column < cells.count && strspn(cells.items[column], "+-.0123456789") > 0)
            return false;
    }
    return true;
}

static void read_table(Arena *arena, Results *results, char *text, const char *path)
{
    CsvRows rows = from_header(csv_read(arena, text, path));
    Words header = rows.count ? rows.items[0].cells : (Words){0};
    int program = word_index(header, "program");
    int status = word_index(header, "status");
    if (program < 0 || status < program)
        refuse("%s is neither statistics nor a sweep's table, whose header names the columns "
               "program and then status",
               path);
    if (rows.count == 1)
        refuse("%s has no runs", path);
    for (int i = 0; i < (int)header.count; i++) {
        const char *name = header.items[i] = printable(arena, header.items[i]);
        if (*name && word_index(header, name) != i)
            refuse("%s has two columns called %s", path, name);
        if (i < status && i != program)
            PUSH(arena, results->columns, strncmp(name, "set:", 4) == 0 ? name + 4 : name);
        if (i > status && strcmp(name, "message") != 0 && is_remark(rows, (unsigned)i))
            header.items[i] = "";
    }
    for (unsigned i = 1; i < rows.count; i++) {
        Result run = read_row(arena, header, &rows.items[i], path);
        json_array_append_new(results->owned, run.counters);
        PUSH(arena, results->runs, run);
    }
}

static json_t *load_stats(const char *path, const char *text)
{
    json_t *stats = parse_stats(path, text);
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(stats, "total"), name, value)
        if (!json_is_number(value))
            refuse("%s: %s is not a number", path, name);
    return stats;
}

// Statistics do not name their program, so its kernels stand for it.
static Result describe_run(Arena *arena, const json_t *stats, const char *path)
{
    Result run = {"", path, "ok", "", "", .counters = json_object_get(stats, "total")};
    Words names = {0};
    size_t index;
    json_t *kernel;
    json_array_foreach (json_object_get(stats, "kernels"), index, kernel) {
        const char *name = json_string_value(json_object_get(kernel, "name"));
        name = name ? printable(arena, arena_text(arena, name, strcspn(name, "("))) : "";
        const char *error = json_string_value(json_object_get(kernel, "error"));
        if (error) {
            run.status = strstr(error, "stopped at the limit") ? "stopped" : "failed";
            run.message = arena_text(arena, error, strcspn(error, "\n"));
        }
        if (word_index(names, name) >= 0)
            continue;
        PUSH(arena, names, name);
        run.program = arena_format(arena, "%s%s%s", run.program, *run.program ? "+" : "", name);
        char *grid = json_dumps(json_object_get(kernel, "grid"), JSON_COMPACT);
        run.launches = arena_format(arena, "%s%s", run.launches, grid ? grid : "");
        free(grid);
    }
    const char *incomplete = text_in(json_object_get(stats, "host"), "incomplete");
    if (*incomplete) {
        run.status = "incomplete";
        run.message = printable(arena, incomplete);
    }
    if (!*run.program)
        run.program = "(no kernels)";
    return run;
}

static const char *setting_of(Arena *arena, const json_t *stats, const char *key)
{
    json_t *value = strcmp(key, "gpu") == 0
                        ? json_object_get(stats, key)
                        : json_object_get(json_object_get(stats, "config"), key);
    if (json_is_integer(value))
        return arena_format(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    return json_is_string(value) ? printable(arena, json_string_value(value)) : "";
}

static void add_column(Arena *arena, Results *results, const json_t *files, const char *key)
{
    PUSH(arena, results->columns, key);
    for (unsigned i = 0; i < results->runs.count; i++)
        PUSH(arena, results->runs.items[i].values,
             strcmp(key, "file") == 0 ? printable(arena, results->runs.items[i].source)
                                      : setting_of(arena, json_array_get(files, i), key));
}

static bool has_twins(const Results *results)
{
    EACH (run, results->runs)
        for (const Result *other = results->runs.items; other < run; other++) {
            bool same = strcmp(run->program, other->program) == 0;
            for (unsigned i = 0; same && i < run->values.count; i++)
                same = strcmp(run->values.items[i], other->values.items[i]) == 0;
            if (same)
                return true;
        }
    return false;
}

// The GPU, each parameter on which the files differ, and if need be the files' own names.
static void choose_columns(Arena *arena, Results *results, const json_t *files)
{
    add_column(arena, results, files, "gpu");
    const json_t *first = json_array_get(files, 0);
    size_t index;
    json_t *stats;
    json_array_foreach (files, index, stats) {
        const char *key;
        json_t *value;
        json_object_foreach (json_object_get(stats, "config"), key, value)
            if (!json_equal(value, json_object_get(json_object_get(first, "config"), key)) &&
                word_index(results->columns, key) < 0)
                add_column(arena, results, files, key);
    }
    if (has_twins(results))
        add_column(arena, results, files, "file");
}

Results read_results(Arena *arena, Words paths)
{
    Results results = {.owned = json_array()};
    json_t *files = json_array();
    json_array_append_new(results.owned, files);
    for (unsigned i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        struct stat status;
        if (word_index(paths, path) != (int)i)
            refuse("%s is given twice", path);
        if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
            path = arena_format(arena, "%s/" SWEEP_TABLE, path);
        Error error;
        char *text = read_text_file(arena, path, &error);
        if (!text)
            refuse("%s", error.message);
        if (!has_suffix(path, ".json") && text[strspn(text, " \t\n")] != '{') {
            if (paths.count > 1)
                refuse("%s is not statistics; give statistics files, or one sweep alone", path);
            read_table(arena, &results, text, path);
            return results;
        }
        json_t *stats = load_stats(path, text);
        json_array_append_new(files, stats);
        Result run = describe_run(arena, stats, path);
        PUSH(arena, results.runs, run);
    }
    choose_columns(arena, &results, files);
    return results;
}
