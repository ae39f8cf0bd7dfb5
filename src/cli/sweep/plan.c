// Lists a sweep's runs, and gives each an identity.
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/plugins.h"
#include "base/bits.h"
#include "base/text.h"
#include "cli/run/replay.h"
#include "cli/run/saved.h"
#include "cli/sweep/sweep.h"

enum { MOST_RUNS = 100000 };

typedef struct {
    const char *given, *name;
} SweptGpu;

typedef struct {
    const Sweep *sweep;
    Plan plan;
    Hasher hasher;
    const Inputs *shared; // simtlab itself, the plug-ins, and the inputs that the user names
    Names *compiled;      // by source and architecture
    ARRAY(SweptGpu) gpus;
} Planner;

// Checks each value, and respells it as simtlab would.
static void check_settings(Planner *planner, Axes settings)
{
    Arena *arena = planner->sweep->arena;
    Config *config = config_create(arena);
    EACH (axis, settings) {
        Words spelt = {0};
        EACH (value, axis->values) {
            Error error;
            if (!config_set(config, axis->key, *value, &error))
                refuse("%s%s", axis->origin, error.message);
            const char *text = config_text(config, parameter_named(axis->key));
            if (word_index(spelt, text) >= 0)
                refuse("%s%s lists %s twice", axis->origin, axis->key, text);
            PUSH(arena, spelt, text);
        }
        axis->key = parameter_named(axis->key)->key;
        axis->values = spelt;
        if (word_index(planner->plan.columns, axis->key) < 0)
            PUSH(arena, planner->plan.columns, axis->key);
    }
}

static const char *placeholder(Arena *arena, const Axis *axis)
{
    return arena_format(arena, "{%s}", axis->key);
}

static bool uses(Arena *arena, const SweptProgram *program, const Axis *axis)
{
    EACH (word, program->command)
        if (strstr(*word, placeholder(arena, axis)))
            return true;
    return false;
}

static void check_arguments(Planner *planner)
{
    static const char TAKEN[] = "{program}{gpu}{variant}{status}{message}{run}{seconds}{out}";
    const Sweep *sweep = planner->sweep;
    EACH (axis, sweep->arguments) {
        const char *written = placeholder(sweep->arena, axis);
        if (strstr(TAKEN, written) || find_parameter(axis->key))
            refuse("%s'%s' already has a meaning, so cannot name an argument", axis->origin,
                   axis->key);
        bool used = false;
        EACH (program, sweep->programs)
            used |= uses(sweep->arena, program, axis);
        if (!used)
            refuse("%sno program has %s in its arguments", axis->origin, written);
        for (unsigned i = 0; i < axis->values.count; i++)
            if (word_index(axis->values, axis->values.items[i]) != (int)i)
                refuse("%s%s lists %s twice", axis->origin, axis->key, axis->values.items[i]);
        PUSH(sweep->arena, planner->plan.columns, axis->key);
    }
}

static void check_gpus(Planner *planner)
{
    Arena *arena = planner->sweep->arena;
    EACH (gpu, planner->sweep->gpus) {
        Config *config = config_create(arena);
        Error error;
        if (!config_load(config, *gpu, &error))
            refuse("%s", error.message);
        if (!planner->sweep->quiet)
            print_remarks(config);
        const char *name = config_text(config, parameter_named("gpu.name"));
        EACH (other, planner->gpus)
            if (strcmp(other->name, name) == 0)
                refuse("two GPUs are called '%s'; give %s a gpu.name of its own", name, *gpu);
        PUSH(arena, planner->gpus, (SweptGpu){*gpu, name});
    }
}

// The file that `simtlab run` would start, from the program's own folder.
static const char *locate(Arena *arena, const SweptProgram *program, const char *name)
{
    const char *beside = path_from(arena, program->folder, name);
    bool is_source = is_kernel_file(name) || is_trace_name(name) || is_capture(beside);
    const char *path = is_source || strchr(name, '/') ? NULL : find_program(arena, name);
    if (path)
        return path;
    if (access(beside, R_OK) != 0)
        refuse("%scannot run %s: %s%s", program->origin, name, strerror(errno),
               program->command.count == 1 && strchr(name, ' ')
                   ? ". Quotes round a whole command make it one word, as in a shell"
                   : "");
    if (!is_source && !find_program(arena, beside))
        refuse("%scannot run %s: it is not a program, nor a .cu, .ptx, .cl or .o file",
               program->origin, name);
    return beside;
}

static Built build_program(Planner *planner, const Config *config, const char *path)
{
    Arena *arena = planner->sweep->arena;
    if (is_trace_name(path)) {
        const Inputs *inputs = planner->shared;
        Words files = trace_inputs(arena, path);
        EACH (file, files)
            inputs = with_input(&planner->hasher, inputs, *file);
        return (Built){.inputs = inputs};
    }
    if (!has_suffix(path, ".cu"))
        return (Built){.inputs = with_input(&planner->hasher, planner->shared, path)};
    const char *key =
        arena_format(arena, "%" PRIu64 " %s", simtlab_setting(config, "gpu.architecture"), path);
    Built *known = names_find(planner->compiled, key, strlen(key));
    if (!known) {
        known = NEW(arena, Built);
        *known = with_compiled(&planner->hasher, planner->shared, config, path);
        names_set(planner->compiled, key, strlen(key), known);
    }
    return *known;
}

// An argument may be a file's name, or end with one: --in=FILE, u8[]=@FILE.
static const Inputs *with_argument(Planner *planner, const Run *run, const char *word)
{
    const Inputs *inputs = run->inputs;
    for (const char *rest = word; *rest; rest += *rest != '\0') {
        inputs = with_input(&planner->hasher, inputs,
                            path_from(planner->sweep->arena, run->working_folder, rest));
        rest += strcspn(rest, "=@");
    }
    return inputs;
}

static void identify(Planner *planner, Run *run, const Config *config, const char *path)
{
    Arena *arena = planner->sweep->arena;
    Built built = build_program(planner, config, path);
    run->compiled = built.compiled;
    run->inputs = built.inputs;
    if (!run->inputs) {
        run->status = "failed";
        run->problem = arena_format(arena, "cannot compile %s", run->command.items[0]);
        return;
    }
    run->config = config_as_text(arena, config);
    uint64_t hash = mix_text(mix_text(0, run->config), strrchr(path, '/'));
    for (unsigned i = 1; i < run->command.count; i++) {
        hash = mix_text(hash, run->command.items[i]);
        run->inputs = with_argument(planner, run, run->command.items[i]);
    }
    for (unsigned i = 0; i < registry()->parameter_count; i++) {
        const char *text = config_text(config, registry()->parameters[i]);
        if (registry()->parameters[i]->kind == SIMTLAB_KIND_PATH && *text == '/')
            run->inputs =
                with_input(&planner->hasher, run->inputs, arena_format(arena, "%s", text));
    }
    run->id = arena_format(arena, "runs/%016" PRIx64, hash_inputs(hash, run->inputs));
    run->folder = path_from(arena, planner->sweep->out, run->id);
}

// A number is written without a unit, so that it can be plotted.
static const char *cell_of(Arena *arena, const Config *config, const char *key)
{
    const SimtlabParameter *parameter = parameter_named(key);
    if (parameter->kind == SIMTLAB_KIND_NUMBER)
        return arena_format(arena, "%" PRIu64, simtlab_number(config, parameter));
    return arena_format(arena, "%s", config_text(config, parameter));
}

static const char *start_label(Planner *planner, const Run *run)
{
    const Sweep *sweep = planner->sweep;
    const char *label = run->program;
    if (sweep->gpus.count > 1)
        label = arena_format(sweep->arena, "%s, %s", label, run->gpu);
    return *run->variant ? arena_format(sweep->arena, "%s, %s", label, run->variant) : label;
}

// Adds one combination of the axes' values. The last axis changes fastest.
static void add_run(Planner *planner, const SweptProgram *program, const char *gpu, Run run,
                    Axes axes, unsigned combination, unsigned combinations)
{
    Arena *arena = planner->sweep->arena;
    Arena *scratch = arena_create();
    Config *config = config_create(scratch);
    Error error;
    if (!config_load(config, gpu, &error))
        refuse("%s", error.message);
    run.label = start_label(planner, &run);
    unsigned words = program->command.count;
    run.command = (Words){NEW_ARRAY(arena, const char *, words), words, words};
    memcpy(run.command.items, program->command.items, words * sizeof(const char *));
    unsigned columns = planner->plan.columns.count;
    run.values = (Words){NEW_ARRAY(arena, const char *, columns), columns, columns};
    for (unsigned i = 0; i < columns; i++)
        run.values.items[i] = "";

    EACH (axis, axes) {
        combinations /= axis->values.count;
        const char *value = axis->values.items[combination / combinations % axis->values.count];
        if (axis->values.count > 1)
            run.label = arena_format(arena, "%s, %s=%s", run.label, axis->key, value);
        if (find_parameter(axis->key)) {
            config_set(config, axis->key, value, &error);
            continue;
        }
        run.values.items[word_index(planner->plan.columns, axis->key)] = value;
        EACH (word, run.command)
            *word = replace_all(arena, *word, placeholder(scratch, axis), value);
    }
    EACH (key, planner->plan.columns)
        if (find_parameter(*key))
            run.values.items[key - planner->plan.columns.items] = cell_of(arena, config, *key);

    const char *path = locate(arena, program, run.command.items[0]);
    if (config_check(config, &error)) {
        identify(planner, &run, config, path);
    } else {
        run.status = "impossible";
        run.problem = replace_all(arena, arena_format(arena, "%s", error.message), "\n ", ";");
    }
    PUSH(arena, planner->plan.runs, run);
    arena_destroy(scratch);
}

// A variant's own settings replace the sweep's.
static void add_runs(Planner *planner, const SweptProgram *program, const SweptGpu *gpu,
                     const Variant *variant)
{
    const Sweep *sweep = planner->sweep;
    Axes axes = {0};
    EACH (axis, sweep->settings)
        if (!find_axis(variant->settings, axis->key))
            PUSH(sweep->arena, axes, *axis);
    EACH (axis, variant->settings)
        PUSH(sweep->arena, axes, *axis);
    EACH (axis, sweep->arguments)
        if (uses(sweep->arena, program, axis))
            PUSH(sweep->arena, axes, *axis);
    uint64_t combinations = 1;
    EACH (axis, axes)
        combinations = smaller(combinations * axis->values.count, MOST_RUNS + 1);
    if (planner->plan.runs.count + combinations > MOST_RUNS)
        refuse("this sweep has over %d runs; split it, or list fewer values", MOST_RUNS);
    Run run = {program->name, gpu->name, variant->name, .working_folder = program->folder};
    for (unsigned i = 0; i < combinations; i++)
        add_run(planner, program, gpu->given, run, axes, i, (unsigned)combinations);
}

static void hash_shared_inputs(Planner *planner)
{
    const Sweep *sweep = planner->sweep;
    Hasher *hasher = &planner->hasher;
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        refuse("cannot find simtlab's own program: %s", strerror(errno));
    planner->plan.simtlab = arena_format(sweep->arena, "%s", self);
    const Inputs *inputs = with_input(hasher, planner->shared, planner->plan.simtlab);
    inputs = with_input(hasher, inputs, runtime_folder(sweep->arena));
    EACH (input, sweep->inputs)
        inputs = with_input(hasher, inputs, *input);
    planner->shared = inputs;
}

// They are loaded here too, so that their keys can be checked.
static void load_plugins(Planner *planner)
{
    EACH (file, planner->sweep->plugins) {
        planner->hasher.compiling = has_suffix(*file, ".c");
        planner->shared = with_input(&planner->hasher, planner->shared, *file);
        const char *library = plugin_library(planner->sweep->arena, *file);
        planner->shared = with_input(&planner->hasher, planner->shared, library);
        planner->hasher.compiling = false;
        PUSH(planner->sweep->arena, planner->plan.libraries, library);
        Error error;
        if (!plugin_load(*file, library, &error))
            refuse("%s", error.message);
    }
}

Plan list_runs(const Sweep *sweep)
{
    Arena *arena = sweep->arena;
    Planner planner = {.sweep = sweep,
                       .hasher = {arena, names_create(arena), sweep->out, .table = sweep->table},
                       .compiled = names_create(arena)};
    load_plugins(&planner);
    check_settings(&planner, sweep->settings);
    EACH (variant, sweep->variants)
        check_settings(&planner, variant->settings);
    check_arguments(&planner);
    check_gpus(&planner);
    // Before anything is compiled, which is slow.
    EACH (program, sweep->programs)
        if (!strchr(program->command.items[0], '{'))
            locate(arena, program, program->command.items[0]);

    hash_shared_inputs(&planner);
    EACH (program, sweep->programs)
        EACH (gpu, planner.gpus)
            EACH (variant, sweep->variants)
                add_runs(&planner, program, gpu, variant);
    return planner.plan;
}

Runs runs_to_do(const Sweep *sweep, const Plan *plan)
{
    Runs runs = {0};
    Names *seen = names_create(sweep->arena);
    EACH (run, plan->runs) {
        if (!run->id || run->in_queue || names_find(seen, run->id, strlen(run->id)))
            continue;
        names_set(seen, run->id, strlen(run->id), run);
        if (!is_finished(sweep, run))
            PUSH(sweep->arena, runs, run);
    }
    return runs;
}
