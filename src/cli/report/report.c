// simtlab report, and the page that --report writes.
#include "cli/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/draft.h"
#include "cli/flags.h"
#include "cli/paths.h"
#include "observe/stats.h"

static const char *read_part(Arena *arena, const char *name)
{
    const char *path = installed_path(arena, arena_format(arena, "share/simtlab/report/%s", name));
    size_t length;
    Error error;
    const char *text = read_file(arena, path, &length, &error);
    if (!text)
        refuse("a part of the report's page is not installed: %s", error.message);
    return text;
}

// JSON has '<' only inside strings. Without any, nothing in the data can end its <script>.
static int put_escaped(const char *text, size_t length, void *file)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] == '<')
            fputs("\\u003c", file);
        else
            putc(text[i], file);
    return 0;
}

// In page.html, {{data}} stands for the statistics and {{NAME}} for the file of that name. With no
// `file`, this only reads the parts.
static void fill_page(Arena *arena, const json_t *data, FILE *file)
{
    const char *rest = read_part(arena, "page.html");
    for (const char *open, *close; (open = strstr(rest, "{{")) && (close = strstr(open, "}}"));
         rest = close + 2) {
        const char *name = arena_text(arena, open + 2, (size_t)(close - open - 2));
        const char *part = strcmp(name, "data") == 0 ? NULL : read_part(arena, name);
        if (!file)
            continue;
        fwrite(rest, 1, (size_t)(open - rest), file);
        if (part)
            fputs(part, file);
        else
            json_dump_callback(data, put_escaped, file, JSON_COMPACT | JSON_REAL_PRECISION(7));
    }
    if (file)
        fputs(rest, file);
}

void check_report(Arena *arena, const char *path)
{
    check_writable(arena, path);
    fill_page(arena, NULL, NULL);
}

static void write_report(Arena *arena, const json_t *runs, const char *path)
{
    json_t *data = report_data(runs);
    Draft *draft = draft_open(arena, path);
    fill_page(arena, data, draft->file);
    json_decref(data);
    draft_commit(draft);
}

void report_run(Arena *arena, json_t *stats, const char *path)
{
    json_t *runs = json_pack("[{s:O}]", "stats", stats);
    write_report(arena, runs, path);
    json_decref(runs);
}

static json_t *read_stats(Arena *arena, const char *path)
{
    Error error;
    const char *text = read_text_file(arena, path, &error);
    if (!text)
        refuse("%s", error.message);
    return parse_stats(path, text);
}

static const char *read_arguments(Options *options, Words *files)
{
    static const CommandFlag FLAGS[] = {
        {"output", "FILE", "Or -o: the page, or - (default: STATS.html, beside STATS.json)"}, {0}};
    const char *output = NULL;
    while (*options->rest) {
        if (strcmp(*options->rest, "-o") == 0)
            *options->rest = arena_format(options->arena, "--output");
        const char *value;
        if (next_flag(options, FLAGS, &value) != NOT_A_FLAG)
            output = value;
        else if (*options->rest)
            PUSH(options->arena, *files, *options->rest++);
    }
    return output;
}

int command_report(Options *options)
{
    Arena *arena = options->arena;
    Words files = {0};
    const char *output = read_arguments(options, &files);
    if (files.count != 1 && files.count != 2)
        refuse("give one statistics file, or two to compare\nusage: simtlab %s", options->usage);
    static json_t *runs; // still reachable if a later file is refused
    runs = json_array();
    EACH (file, files)
        json_array_append_new(runs, json_pack("{s:o, s:o}", "label", text_json(*file), "stats",
                                              read_stats(arena, *file)));
    const char *first = files.items[0];
    size_t stem = strlen(first) - (has_suffix(first, ".json") ? strlen(".json") : 0);
    const char *path = !output ? arena_format(arena, "%.*s.html", (int)stem, first)
                       : strcmp(output, "-") == 0 ? "/dev/stdout"
                                                  : output;
    EACH (file, files)
        if (is_same_file(*file, path))
            refuse("cannot write %s: it holds the statistics", path);
    check_report(arena, path);
    write_report(arena, runs, path);
    json_decref(runs);
    if (!output)
        fprintf(stderr, "simtlab: wrote %s\n", path);
    return 0;
}
