// simtlab compare
#include "cli/compare/compare.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/draft.h"

typedef enum { BASELINE, METRIC, ABSOLUTE, APART, TOP, JSON, SVG, BARS, LABEL, COUNT } CompareFlag;

static const CommandFlag FLAGS[COUNT + 1] = {
    [BASELINE] = {"baseline", "WHICH",
                  "A file, variant or GPU, or KEY=VALUE,... (default: the first)"},
    [METRIC] = {"metric", "NAME", "speed (the default), a counter, or COUNTER/COUNTER"},
    [ABSOLUTE] = {"absolute", NULL, "Show the metric itself, not its ratio to the baseline"},
    [APART] = {"apart", "PROGRAM", "Show a program, but leave it out of the means; repeatable"},
    [TOP] = {"top", "N", "How many of the counters that moved most to show (default 5)"},
    [JSON] = {"json", NULL, "Print JSON"},
    [SVG] = {"svg", "FILE", "Draw bars, or lines if the swept parameter is a number"},
    [BARS] = {"bars", NULL, "Draw bars even then"},
    [LABEL] = {"label", "TEXT", "For the chart's vertical axis"},
};

int command_compare(Options *options)
{
    Arena *arena = options->arena;
    const char *given[COUNT] = {[METRIC] = "speed", [TOP] = "5"};
    Words paths = {0};
    Words apart = {0};
    while (*options->rest) {
        const char *value;
        int flag = next_flag(options, FLAGS, &value);
        if (flag == APART)
            PUSH(arena, apart, value);
        else if (flag != NOT_A_FLAG)
            given[flag] = value;
        else if (*options->rest)
            PUSH(arena, paths, *options->rest++);
    }
    if (!paths.count)
        refuse("nothing to compare\nusage: simtlab %s", options->usage);
    uint64_t top;
    if (!parse_quantity(given[TOP], &top) || top > SIMTLAB_MAX_COUNTERS)
        refuse("--top must be from 0 to %d, not '%s'", SIMTLAB_MAX_COUNTERS, given[TOP]);
    const char *baseline = given[BASELINE];
    if (baseline && has_suffix(baseline, ".json") && word_index(paths, baseline) < 0)
        PUSH(arena, paths, baseline);

    if (given[SVG])
        EACH (path, paths)
            check_apart(given[SVG], *path);

    Results results = read_results(arena, paths);
    Question question = {given[METRIC], baseline, apart, given[ABSOLUTE] != NULL, (unsigned)top};
    Comparison comparison = arrange_series(arena, &results, question);
    work_out_figures(&comparison);
    if (given[SVG])
        draw_comparison(&comparison, given[SVG], given[LABEL], given[BARS] != NULL);
    (given[JSON] ? print_comparison_json : print_comparison)(&comparison);
    json_decref(results.owned);
    return 0;
}
