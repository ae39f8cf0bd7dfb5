// simtlab map
#include "cli/map/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { GPU, SET, PLUGIN, SIMULATE, EVERY_WIDTH, JOBS, TIMEOUT, JSON, OPTION_COUNT };
enum { USUALLY_SIMULATED = 3, LARGEST_COUNT = 1000000 };
enum { NARROWEST = 4 }; // below this, a warp lies mostly along the other level

static const CommandFlag FLAGS[OPTION_COUNT + 1] = {
    [GPU] = {"gpu", "NAME|FILE", "A preset (default " DEFAULT_GPU "), or an INI file"},
    [SET] = {"set", "KEY=VALUE", "Override one parameter; repeatable"},
    [PLUGIN] = {"plugin", "FILE", "Load mechanisms from a .c or .so file; repeatable"},
    [SIMULATE] = {"simulate", "N|all", "The best N (default 3) and the fixed ones; 0 only scores"},
    [EVERY_WIDTH] = {"every-width", NULL, "Also the best for each level on x, at each width"},
    [JOBS] = {"jobs", "N", "Runs at once (default: enough to fill the processors)"},
    [TIMEOUT] = {"timeout", "SECONDS", "For each run"},
    [JSON] = {"json", NULL, "Print JSON"},
};

typedef struct {
    unsigned simulated;
    bool every_width;
} Wishes;

static unsigned count_from(int flag, const char *text, unsigned least)
{
    uint64_t count;
    if (!parse_quantity(text, &count) || count < least || count > LARGEST_COUNT)
        refuse("--%s takes a whole number from %u to %d, not '%s'", FLAGS[flag].name, least,
               LARGEST_COUNT, text);
    return (unsigned)count;
}

// Unlike a sweep's, it has one value, which may hold commas.
static void add_setting(Options *options, Sweep *sweep, const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        refuse("--set takes KEY=VALUE, not '%s'", text);
    Axis axis = {trim_text(sweep->arena, text, equals), .origin = ""};
    PUSH(sweep->arena, axis.values, equals + 1);
    PUSH(sweep->arena, sweep->settings, axis);
    PUSH(options->arena, options->settings, text);
}

static Wishes read_flags(Options *options, Sweep *sweep)
{
    Arena *arena = options->arena;
    Wishes wishes = {.simulated = USUALLY_SIMULATED};
    const char *value;
    for (int flag; (flag = next_flag(options, FLAGS, &value)) != NOT_A_FLAG;) {
        if (flag == GPU)
            options->gpu = value;
        if (flag == SET)
            add_setting(options, sweep, value);
        if (flag == PLUGIN)
            PUSH(arena, sweep->plugins, value);
        if (flag == SIMULATE)
            wishes.simulated = strcmp(value, "all") ? count_from(flag, value, 0) : LARGEST_COUNT;
        if (flag == JOBS)
            sweep->jobs = count_from(flag, value, 1);
        if (flag == TIMEOUT)
            sweep->timeout = count_from(flag, value, 1);
        wishes.every_width |= flag == EVERY_WIDTH;
        options->json |= flag == JSON;
    }
    if (wishes.every_width && !wishes.simulated)
        refuse("give --every-width or --simulate 0, not both");
    if (!*options->rest)
        refuse("no program to run\nusage: simtlab %s", options->usage);

    const char *here = working_folder(arena);
    Words command = {0};
    while (*options->rest)
        PUSH(arena, command, *options->rest++);
    add_program(sweep, NULL, command, here, "");
    PUSH(arena, sweep->gpus, options->gpu);
    fill_in_defaults(sweep, here);
    sweep->variants.count = 0;
    return wishes;
}

static bool is_first_of_its_width(const Pattern *pattern, const Candidate *candidate)
{
    unsigned level = candidate->mapping.levels[OUTER].on_x ? OUTER : INNER;
    unsigned width = candidate->mapping.levels[level].threads;
    if (width < NARROWEST || width > pattern->sizes[level])
        return false;
    for (const Candidate *better = pattern->candidates.items; better < candidate; better++)
        if (better->mapping.levels[level].on_x && better->mapping.levels[level].threads == width)
            return false;
    return true;
}

// Returns how many.
static unsigned choose_simulated(Pattern *pattern, Wishes wishes)
{
    unsigned count = 0;
    EACH (candidate, pattern->candidates) {
        candidate->is_simulated = candidate - pattern->candidates.items < wishes.simulated ||
                                  (candidate->name && wishes.simulated) ||
                                  (wishes.every_width && is_first_of_its_width(pattern, candidate));
        count += candidate->is_simulated;
    }
    return count;
}

// NULL once a pattern has no more.
static Candidate *candidate_in_trial(const Pattern *pattern, unsigned trial)
{
    EACH (candidate, pattern->candidates)
        if (candidate->is_simulated && !trial--)
            return candidate;
    return NULL;
}

static void add_launch(Candidate *candidate, const json_t *kernel)
{
    const json_t *counters = json_object_get(kernel, "counters");
    if (json_is_false(json_object_get(kernel, "timed")))
        candidate->problem = "sim.timed_kernels leaves it untimed";
    candidate->cycles += whole_in(counters, "cycles");
    candidate->instructions += whole_in(counters, "warp_instructions");
    candidate->dram_reads += whole_in(counters, "dram.reads");
    candidate->sectors +=
        whole_in(counters, "global.load_sectors") + whole_in(counters, "global.store_sectors");
}

static void take_result(const Pattern *pattern, Candidate *candidate, const Trial *trial)
{
    size_t index;
    const json_t *call;
    json_array_foreach (trial->calls, index, call) {
        if (strcmp(text_in(call, "name"), pattern->name) != 0)
            continue;
        candidate->calls++;
        size_t number;
        const json_t *kernel;
        json_array_foreach (json_object_get(call, "kernels"), number, kernel)
            add_launch(candidate, kernel);
    }
    if (!candidate->calls)
        candidate->problem = trial->problem ? trial->problem : "the pattern was not called";
}

// Each run tries a mapping of every pattern. False if any run fails.
static bool simulate(Subject *subject, Patterns patterns, Wishes wishes)
{
    Arena *arena = subject->sweep.arena;
    unsigned count = 0;
    EACH (pattern, patterns)
        count = larger(count, choose_simulated(pattern, wishes));
    Trial *trials = NEW_ARRAY(arena, Trial, count);
    for (unsigned i = 0; i < count; i++)
        EACH (pattern, patterns) {
            const Candidate *candidate = candidate_in_trial(pattern, i);
            const char *before = trials[i].mappings;
            trials[i].mappings = arena_format(
                arena, "%s%s%s=%s", before ? before : "", before ? ";" : "", pattern->name,
                candidate_text(arena, candidate ? candidate : pattern->candidates.items));
        }
    run_trials(subject, trials, count, true);

    bool all_ran = true;
    for (unsigned i = 0; i < count; i++) {
        if (trials[i].problem)
            warn_user("the program failed with SIMTLAB_MAPPING='%s': %s%s", trials[i].mappings,
                      trials[i].problem, trials[i].output);
        EACH (pattern, patterns) {
            Candidate *candidate = candidate_in_trial(pattern, i);
            if (candidate)
                take_result(pattern, candidate, &trials[i]);
            all_ran &= !candidate || !candidate->problem;
        }
        json_decref(trials[i].calls);
    }
    return all_ran;
}

int command_map(Options *options)
{
    Arena *arena = options->arena;
    signal(SIGCHLD, SIG_DFL); // if our parent ignored it, no child could be waited for
    Subject subject = {.sweep.arena = arena};
    Wishes wishes = read_flags(options, &subject.sweep);
    subject_open(&subject);
    options->quiet = true; // the GPU's remarks have been printed
    const Config *config = load_config(options);
    if (wishes.simulated && simtlab_setting(config, "sim.functional"))
        refuse("with sim.functional there are no times to compare; --simulate 0 only scores");

    Patterns patterns = survey_patterns(&subject, config);
    EACH (pattern, patterns)
        score_candidates(arena, config, pattern);
    bool all_ran = simulate(&subject, patterns, wishes);

    json_t *answer = answer_for(arena, config, patterns);
    if (options->json) {
        json_dumpf(answer, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
        putchar('\n');
    } else {
        print_map_answer(arena, answer);
    }
    json_decref(answer);
    return all_ran ? 0 : EXIT_FAILURE;
}
