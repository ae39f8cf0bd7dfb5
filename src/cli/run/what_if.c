// --what-if: runs the program again with one cause of slowness removed, and compares its kernels.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/paths.h"
#include "cli/run/run.h"

static const struct {
    const char *name, *setting, *words;
} CAUSES[] = {
    {"bank-conflicts", "ideal.banks=true", "with no bank conflicts"},
    {"uncoalesced", "ideal.coalescing=true", "with every access coalesced"},
    {"cache-misses", "ideal.cache=true", "with every load an L1 hit"},
};

static uint64_t causes_named(const char *word)
{
    Nearest nearest = {.word = word};
    if (strcasecmp(word, "all") == 0)
        return low_bits(COUNT_OF(CAUSES));
    for (unsigned i = 0; i < COUNT_OF(CAUSES); i++) {
        if (strcasecmp(word, CAUSES[i].name) == 0)
            return simtlab_bit(i);
        nearest_consider(&nearest, CAUSES[i].name);
    }
    refuse("--what-if removes bank-conflicts, uncoalesced, cache-misses or all, not '%s'; did you "
           "mean '%s'?",
           word, nearest.best);
}

WhatIf plan_what_if(const Options *options, const Config *config)
{
    WhatIf plan = {.input_start = lseek(STDIN_FILENO, 0, SEEK_CUR)};
    EACH (list, options->what_ifs) {
        char *rest = arena_format(options->arena, "%s", *list);
        for (const char *word; (word = strsep(&rest, ","));)
            plan.causes |= causes_named(word);
    }
    if (plan.causes && simtlab_setting(config, "sim.functional"))
        refuse("--what-if compares times, so it cannot be used with --functional");
    return plan;
}

static void add_option(const Options *options, Words *words, const char *name, const char *value)
{
    if (value)
        PUSH(options->arena, *words, arena_format(options->arena, "--%s=%s", name, value));
}

// The same run, but for one setting, and with no output other than its statistics.
static Words command_for(const Options *options, const char *setting, const char *stats)
{
    Words words = {0};
    PUSH(options->arena, words, "simtlab");
    PUSH(options->arena, words, options->groups & TAKES_TRACE ? "replay" : "run");
    EACH (plugin, options->plugins)
        add_option(options, &words, "plugin", *plugin);
    add_option(options, &words, "gpu", options->gpu);
    EACH (own, options->settings)
        add_option(options, &words, "set", *own);
    add_option(options, &words, "set", setting);
    add_option(options, &words, "stats", stats);
    add_option(options, &words, "resume", options->saving.resume);
    add_option(options, &words, "kernel", options->kernel);
    add_option(options, &words, "grid", options->grid);
    add_option(options, &words, "block", options->block);
    add_option(options, &words, "shared", options->shared);
    EACH (argument, options->arguments)
        add_option(options, &words, "arg", *argument);
    PUSH(options->arena, words, "--");
    if (!options->rest[0]) // the name of a PTX file or a trace has been read
        PUSH(options->arena, words, options->target);
    for (char **word = options->rest; *word; word++)
        PUSH(options->arena, words, *word);
    PUSH(options->arena, words, NULL);
    return words;
}

// A file that was its standard input is read again; anything else now seems empty.
static int run_unseen(const WhatIf *plan, Words command)
{
    int saved[3];
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    bool rewound = lseek(STDIN_FILENO, plan->input_start, SEEK_SET) >= 0;
    fflush(NULL);
    for (int stream = rewound; stream < 3; stream++) {
        saved[stream] = fcntl(stream, F_DUPFD_CLOEXEC, 3);
        dup2(nothing, stream);
    }
    int status = run_child("/proc/self/exe", (char *const *)command.items, false, NULL);
    for (int stream = rewound; stream < 3; stream++) {
        dup2(saved[stream], stream);
        close(saved[stream]);
    }
    close(nothing);
    return status;
}

// Overlapping kernels may end in another order, so profiles are matched by what they are.
static const json_t *twin_of(const json_t *profile, const json_t *others)
{
    size_t index;
    const json_t *other;
    json_array_foreach (others, index, other)
        if (json_equal(json_object_get(profile, "name"), json_object_get(other, "name")) &&
            json_equal(json_object_get(profile, "sources"), json_object_get(other, "sources")) &&
            json_equal(json_object_get(profile, "launches"), json_object_get(other, "launches")))
            return other;
    return NULL;
}

static json_t *cycles_of(const json_t *profile)
{
    return json_object_get(json_object_get(profile, "counters"), "cycles");
}

// Times can be compared only if the same kernels ran, as often, and to their ends.
static bool ran_alike(const json_t *stats, const json_t *again)
{
    const json_t *launches = json_object_get(again, "kernels");
    const json_t *profiles = json_object_get(again, "profiles");
    size_t index;
    const json_t *item;
    json_array_foreach (launches, index, item)
        if (json_object_get(item, "error"))
            return false;
    json_array_foreach (json_object_get(stats, "profiles"), index, item)
        if (!twin_of(item, profiles))
            return false;
    return json_array_size(launches) == json_array_size(json_object_get(stats, "kernels"));
}

// Returns its wait status.
static int rerun(const Options *options, const WhatIf *plan, unsigned cause, json_t **stats)
{
    const char *folder = make_folder_in(options->arena, temporary_folder());
    const char *path = path_from(options->arena, folder, "stats.json");
    int status = run_unseen(plan, command_for(options, CAUSES[cause].setting, path));
    *stats = WIFEXITED(status) ? json_load_file(path, 0, NULL) : NULL;
    unlink(path);
    rmdir(folder);
    return status;
}

int add_what_ifs(const Options *options, const WhatIf *plan, json_t *stats)
{
    const json_t *profiles = json_object_get(stats, "profiles");
    json_t *results = json_array();
    int stopped_by = 0;
    EACH_BIT (cause, profiles ? plan->causes : 0) {
        json_t *again;
        int status = rerun(options, plan, (unsigned)cause, &again);
        if (WIFSIGNALED(status) && asks_to_stop(WTERMSIG(status))) {
            stopped_by = WTERMSIG(status);
            break;
        }
        if (!again || !ran_alike(stats, again) || !ran_alike(again, stats)) {
            fprintf(stderr,
                    "simtlab: warning: --what-if needs the same kernels to finish in each run, and "
                    "they did not %s\n",
                    CAUSES[cause].words);
            json_decref(again);
            break;
        }
        json_t *cycles = json_array();
        size_t index;
        const json_t *profile;
        json_array_foreach (profiles, index, profile)
            json_array_append(cycles,
                              cycles_of(twin_of(profile, json_object_get(again, "profiles"))));
        json_array_append_new(
            results, json_pack("{s:s, s:o}", "removed", CAUSES[cause].name, "cycles", cycles));
        json_decref(again);
    }
    if (json_array_size(results))
        json_object_set(stats, "what_if", results);
    json_decref(results);
    return stopped_by;
}

void print_what_ifs(const json_t *stats, FILE *file)
{
    const json_t *results = json_object_get(stats, "what_if");
    size_t index;
    const json_t *profile;
    json_array_foreach (results ? json_object_get(stats, "profiles") : NULL, index, profile) {
        fprintf(file, "what if: %s\n", json_string_value(json_object_get(profile, "name")));
        size_t number;
        const json_t *result;
        json_array_foreach (results, number, result) {
            uint64_t cause = causes_named(json_string_value(json_object_get(result, "removed")));
            double ideal =
                json_number_value(json_array_get(json_object_get(result, "cycles"), index));
            fprintf(file, "  %s%.2f times as fast %s\n",
                    is_estimate(json_object_get(profile, "counters")) ? "~" : "",
                    json_number_value(cycles_of(profile)) / ideal,
                    CAUSES[simtlab_first(cause)].words);
        }
    }
}
