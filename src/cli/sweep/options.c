// Reads a sweep from flags and from a file, whose keys are the flags' names.
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/ini_file.h"
#include "base/text.h"
#include "cli/sweep/slurm.h"

enum { SWEEP_FORMAT = 1, MOST_JOBS = 4096, MOST_QUEUED = 1000000, LONGEST_TIMEOUT = 1000000000 };

typedef enum {
    PROGRAM,
    GPU,
    SET,
    VARIANT,
    VARY,
    PLUGIN,
    INPUT,
    SBATCH,
    // A file cannot repeat these.
    FUNCTIONAL,
    SAMPLE,
    TIME_KERNELS,
    MAX_CYCLES,
    TIMEOUT,
    JOBS,
    THREADS,
    OUT,
    CSV,
    SLURM,
    PARTITION,
    TIME,
    MEMORY,
    ACCOUNT,
    MAX_QUEUED,
    // A file cannot give these.
    NO_WAIT,
    CANCEL,
    LOCAL,
    FROM_FILE,
    RETRY,
    LIST,
    COLLECT,
    QUIET,
    SWEEP_FLAG_COUNT
} SweepFlag;

static const CommandFlag FLAGS[SWEEP_FLAG_COUNT + 1] = {
    [PROGRAM] = {"program", "'PROGRAM ARGS'", "Repeatable; 'NAME: PROGRAM ARGS' names it"},
    [GPU] = {"gpu", "A,B", "Presets or files (default " DEFAULT_GPU "); repeatable"},
    [SET] = {"set", "KEY=A,B", "A parameter's values; repeatable, for every combination"},
    [VARIANT] = {"variant", "'NAME: K=V K=V'", "Settings that go together; repeatable"},
    [VARY] = {"vary", "NAME=A,B", "Values for {NAME} in the programs' arguments"},
    [PLUGIN] = {"plugin", "FILE", "Load a mechanism of your own; repeatable"},
    [INPUT] = {"input", "PATH", "Something that programs read, but no argument names"},
    [FUNCTIONAL] = {"functional", NULL, "Results and instruction counts only"},
    [SAMPLE] = {"sample", NULL, "Time some launches and blocks, and estimate the rest"},
    [TIME_KERNELS] = {"time-kernels", "LIST", "Time only these, by name or launch number"},
    [MAX_CYCLES] = {"max-cycles", "N", "Stop each run there, keeping the statistics"},
    [TIMEOUT] = {"timeout", "SECONDS", "End any run that takes longer"},
    [JOBS] = {"jobs", "N", "Runs at once (default: to fill the processors; on Slurm, any number)"},
    [THREADS] = {"threads", "N", "Host threads for each run (default 1)"},
    [SLURM] = {"slurm", NULL, "Do the runs as Slurm job arrays; any option for Slurm implies it"},
    [SBATCH] = {"sbatch", "'OPTIONS'", "For Slurm: any of sbatch's options; repeatable"},
    [PARTITION] = {"partition", "NAME", "For Slurm, as in sbatch"},
    [TIME] = {"time", "H:MM:SS", "For Slurm: each run's time limit"},
    [MEMORY] = {"mem", "SIZE", "For Slurm: each run's memory, such as 4G"},
    [ACCOUNT] = {"account", "NAME", "For Slurm, as in sbatch"},
    [MAX_QUEUED] = {"max-queued", "N", "For Slurm: the most jobs that you may have in its queue"},
    [NO_WAIT] = {"no-wait", NULL, "For Slurm: submit, and leave"},
    [CANCEL] = {"cancel", NULL, "For Slurm: cancel this sweep's jobs"},
    [LOCAL] = {"local", NULL, "Run on this machine, whatever the file says"},
    [COLLECT] = {"collect", NULL, "Write the table of what has finished, and start nothing"},
    [OUT] = {"out", "DIR", "Where results are kept (default sweep)"},
    [CSV] = {"csv", "FILE", "The table (default DIR/" SWEEP_TABLE ")"},
    [FROM_FILE] = {"file", "FILE", "A sweep file, if its name does not end in .ini"},
    [RETRY] = {"retry", NULL, "Do the runs that failed again"},
    [LIST] = {"list", NULL, "List the runs and their status, and do none"},
    [QUIET] = {"quiet", NULL, "Print only errors"},
};

// Where something was said: in a file, or on the command line.
typedef struct {
    const char *folder, *origin;
} Place;

// Takes "NAME: " off the front.
static const char *take_name(Arena *arena, const char **text)
{
    const char *colon = *text + strcspn(*text, ":\"'");
    if (*colon != ':' || (colon[1] && colon[1] != ' '))
        return NULL;
    const char *name = trim_text(arena, *text, colon);
    *text = colon + 1;
    return name;
}

static void add_gpus(Sweep *sweep, const char *list, Place place)
{
    Arena *arena = sweep->arena;
    Words names = split_list(arena, list);
    EACH (name, names) {
        if (!**name)
            refuse("%sthe list of GPUs has an empty name", place.origin);
        const char *path = path_from(arena, place.folder, *name);
        bool is_file = strpbrk(*name, "/.") || access(path, F_OK) == 0;
        Words presets = preset_names(arena);
        EACH (preset, presets)
            is_file &= strcasecmp(*preset, *name) != 0;
        PUSH(arena, sweep->gpus, is_file ? path : *name);
    }
}

static double read_timeout(const char *value, Place place)
{
    char *end;
    double seconds = strtod(value, &end);
    if (*end || !(seconds > 0 && seconds <= LONGEST_TIMEOUT))
        refuse("%sthe timeout is a number of seconds above 0, not '%s'", place.origin, value);
    return seconds;
}

static unsigned read_count(SweepFlag flag, const char *value, unsigned most, Place place)
{
    uint64_t count;
    if (!parse_quantity(value, &count) || count < 1 || count > most)
        refuse("%s%s must be from 1 to %u, not '%s'", place.origin, FLAGS[flag].name, most, value);
    return (unsigned)count;
}

static Venue read_venue(const char *value, Place place)
{
    static const char *const SPELLINGS[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (unsigned i = 0; i < COUNT_OF(SPELLINGS); i++)
        if (strcasecmp(value, SPELLINGS[i]) == 0)
            return i % 2 ? ON_SLURM : ON_THIS_MACHINE;
    refuse("%sslurm is true or false, not '%s'", place.origin, value);
}

static void add_sbatch_options(Sweep *sweep, SweepFlag flag, const char *value, Place place)
{
    Arena *arena = sweep->arena;
    if (!*value)
        refuse("%s%s needs a value", place.origin, FLAGS[flag].name);
    Words options = {0};
    if (flag == SBATCH)
        options = split_command(arena, value, place.origin);
    else
        PUSH(arena, options, arena_format(arena, "--%s=%s", FLAGS[flag].name, value));
    check_sbatch_options(options, place.origin);
    EACH (option, options)
        PUSH(arena, sweep->sbatch_options, *option);
}

// Its commas are within one value.
static void add_timed_kernels(Sweep *sweep, const char *list, Place place)
{
    add_axis(sweep->arena, &sweep->settings, "sim.timed_kernels=*", place.origin);
    sweep->settings.items[sweep->settings.count - 1].values.items[0] = list;
}

static const char *read_path(Arena *arena, SweepFlag flag, const char *value, Place place)
{
    if (!*value)
        refuse("%s%s needs a path", place.origin, FLAGS[flag].name);
    const char *path = path_from(arena, place.folder, value);
    if ((flag == PLUGIN || flag == INPUT) && access(path, R_OK) != 0)
        refuse("%scannot read %s: %s", place.origin, value, strerror(errno));
    return path;
}

static void apply(Sweep *sweep, SweepFlag flag, const char *value, Place place)
{
    Arena *arena = sweep->arena;
    const char *name = flag == PROGRAM || flag == VARIANT ? take_name(arena, &value) : NULL;
    switch (flag) {
    case PROGRAM:
        add_program(sweep, name, split_command(arena, value, place.origin), place.folder,
                    place.origin);
        break;
    case VARIANT:
        add_variant(sweep, name, value, place.origin);
        break;
    case GPU:
        add_gpus(sweep, value, place);
        break;
    case SET:
    case VARY:
        add_axis(arena, flag == SET ? &sweep->settings : &sweep->arguments, value, place.origin);
        break;
    case FUNCTIONAL:
        apply(sweep, SET, arena_format(arena, "sim.functional=%s", value), place);
        break;
    case SAMPLE:
        apply(sweep, SET, arena_format(arena, "sim.sample=%s", value), place);
        break;
    case TIME_KERNELS:
        add_timed_kernels(sweep, value, place);
        break;
    case MAX_CYCLES:
        if (strcmp(value, "0") == 0 || strchr(value, ','))
            refuse("%smax-cycles is one number, at least 1, not '%s'", place.origin, value);
        apply(sweep, SET, arena_format(arena, "sim.max_cycles=%s", value), place);
        break;
    case PLUGIN:
        PUSH(arena, sweep->plugins, read_path(arena, flag, value, place));
        break;
    case INPUT:
        PUSH(arena, sweep->inputs, read_path(arena, flag, value, place));
        break;
    case OUT:
    case CSV:
        *(flag == OUT ? &sweep->out : &sweep->table) = read_path(arena, flag, value, place);
        break;
    case TIMEOUT:
        sweep->timeout = read_timeout(value, place);
        break;
    case JOBS:
    case THREADS:
        *(flag == JOBS ? &sweep->jobs : &sweep->threads) =
            read_count(flag, value, MOST_JOBS, place);
        break;
    case MAX_QUEUED:
        sweep->most_queued = read_count(flag, value, MOST_QUEUED, place);
        break;
    case SLURM:
    case LOCAL:
        sweep->venue = flag == SLURM ? read_venue(value, place) : ON_THIS_MACHINE;
        break;
    case SBATCH:
    case PARTITION:
    case TIME:
    case MEMORY:
    case ACCOUNT:
        add_sbatch_options(sweep, flag, value, place);
        break;
    default:
        sweep->no_wait |= flag == NO_WAIT;
        sweep->cancel |= flag == CANCEL;
        sweep->collect |= flag == COLLECT || flag == CANCEL;
        sweep->retry |= flag == RETRY;
        sweep->list |= flag == LIST;
        sweep->quiet |= flag == QUIET;
    }
}

// A key outside any section. `given` has a bit for each that came before.
static void apply_key(Sweep *sweep, const IniEntry *entry, Place place, unsigned *given)
{
    const char *key = replace_all(sweep->arena, entry->name, "_", "-");
    Nearest nearest = {.word = key};
    for (SweepFlag flag = 0; flag < NO_WAIT; flag++) {
        nearest_consider(&nearest, FLAGS[flag].name);
        if (strcasecmp(key, FLAGS[flag].name) != 0)
            continue;
        if (flag >= FUNCTIONAL && *given >> flag & 1)
            refuse("%s%s is given twice", place.origin, key);
        *given |= 1U << flag;
        apply(sweep, flag,
              flag == PROGRAM ? entry->value : ini_unquoted(sweep->arena, entry->value), place);
        return;
    }
    if (strchr(key, '.'))
        refuse("%sa parameter such as %s goes under [set]", place.origin, entry->name);
    refuse("%sunknown key '%s'; did you mean '%s'?", place.origin, entry->name, nearest.best);
}

static void apply_in_section(Sweep *sweep, const IniEntry *entry, Place place)
{
    Arena *arena = sweep->arena;
    const char *section = entry->section;
    const char *value = ini_unquoted(arena, entry->value);
    bool is_set = strcasecmp(section, "set") == 0;
    if (is_set || strcasecmp(section, "vary") == 0)
        apply(sweep, is_set ? SET : VARY, arena_format(arena, "%s=%s", entry->name, value), place);
    else if (strcasecmp(section, "programs") == 0)
        add_program(sweep, entry->name, split_command(arena, entry->value, place.origin),
                    place.folder, place.origin);
    else if (strcasecmp(section, "variants") == 0)
        add_variant(sweep, entry->name, value, place.origin);
    else
        refuse("%sunknown section [%s]; there are [programs], [set], [variants] and [vary]",
               place.origin, section);
}

static void locate_paths(Arena *arena, Axes settings, const char *folder)
{
    EACH (axis, settings)
        EACH (value, axis->values)
            *value = value_from_folder(arena, axis->key, *value, folder);
}

static Sweep read_file_of_sweep(Arena *arena, const char *path)
{
    Sweep sweep = {.arena = arena};
    IniEntries entries = {0};
    Error error;
    if (!ini_read(arena, path, INI_COMMANDS, &entries, &error))
        refuse("%s", error.message);
    const IniEntry *format = NULL;
    EACH (entry, entries)
        if (!format && !*entry->section && strcasecmp(entry->name, "format") == 0)
            format = entry;
    uint64_t number;
    if (!format)
        refuse("%s is not a sweep file, which starts with: format = %d", path, SWEEP_FORMAT);
    if (!parse_quantity(ini_unquoted(arena, format->value), &number) || number != SWEEP_FORMAT)
        refuse("%s:%u: this simtlab reads format %d, not %s", path, format->line, SWEEP_FORMAT,
               format->value);

    char folder[PATH_MAX];
    if (!realpath(dirname(arena_format(arena, "%s", path)), folder))
        refuse("cannot find the folder of %s: %s", path, strerror(errno));
    Place place = {.folder = arena_format(arena, "%s", folder)};
    unsigned given = 0;
    EACH (entry, entries) {
        place.origin = arena_format(arena, "%s:%u: ", path, entry->line);
        if (*entry->section)
            apply_in_section(&sweep, entry, place);
        else if (entry != format)
            apply_key(&sweep, entry, place, &given);
    }
    locate_paths(arena, sweep.settings, place.folder);
    EACH (variant, sweep.variants)
        locate_paths(arena, variant->settings, place.folder);
    return sweep;
}

static Axes overridden(Arena *arena, Axes axes, Axes overrides)
{
    EACH (axis, overrides) {
        Axis *same = find_axis(axes, axis->key);
        if (same)
            *same = *axis;
        else
            PUSH(arena, axes, *axis);
    }
    return axes;
}

// Flags replace what the file says of the same thing. Plug-ins and inputs add up. So do sbatch's
// options, of which it takes the last.
static void fill_in(Sweep *sweep, const Sweep *file)
{
    if (!sweep->programs.count)
        sweep->programs = file->programs;
    if (!sweep->variants.count)
        sweep->variants = file->variants;
    if (!sweep->gpus.count)
        sweep->gpus = file->gpus;
    sweep->settings = overridden(sweep->arena, file->settings, sweep->settings);
    sweep->arguments = overridden(sweep->arena, file->arguments, sweep->arguments);
    EACH (plugin, file->plugins)
        if (word_index(sweep->plugins, *plugin) < 0)
            PUSH(sweep->arena, sweep->plugins, *plugin);
    EACH (input, file->inputs)
        PUSH(sweep->arena, sweep->inputs, *input);
    Words sbatch_options = file->sbatch_options;
    EACH (option, sweep->sbatch_options)
        PUSH(sweep->arena, sbatch_options, *option);
    sweep->sbatch_options = sbatch_options;
    sweep->venue = sweep->venue ? sweep->venue : file->venue;
    sweep->most_queued = sweep->most_queued ? sweep->most_queued : file->most_queued;
    sweep->threads = sweep->threads ? sweep->threads : file->threads;
    sweep->out = sweep->out ? sweep->out : file->out;
    sweep->table = sweep->table ? sweep->table : file->table;
    sweep->jobs = sweep->jobs ? sweep->jobs : file->jobs;
    sweep->timeout = sweep->timeout > 0 ? sweep->timeout : file->timeout;
}

void fill_in_defaults(Sweep *sweep, const char *here)
{
    cpu_set_t processors;
    unsigned usable =
        sched_getaffinity(0, sizeof processors, &processors) == 0 ? CPU_COUNT(&processors) : 1;
    if (!sweep->threads)
        sweep->threads = 1;
    if (!sweep->jobs && sweep->venue != ON_SLURM)
        sweep->jobs = larger(usable / sweep->threads, 1);
    if (!sweep->gpus.count)
        PUSH(sweep->arena, sweep->gpus, DEFAULT_GPU);
    if (!sweep->variants.count)
        PUSH(sweep->arena, sweep->variants, (Variant){.name = ""});
    if (!sweep->out)
        sweep->out = path_from(sweep->arena, here, "sweep");
    if (!sweep->table)
        sweep->table = path_from(sweep->arena, sweep->out, SWEEP_TABLE);
}

Sweep read_sweep(Options *options)
{
    Arena *arena = options->arena;
    char here[PATH_MAX];
    if (!getcwd(here, sizeof here))
        refuse("cannot find the working folder: %s", strerror(errno));
    Place place = {arena_format(arena, "%s", here), ""};
    Sweep sweep = {.arena = arena};
    Words files = {0};
    for (;;) {
        const char *value;
        int flag = next_flag(options, FLAGS, &value);
        if (flag == FROM_FILE)
            PUSH(arena, files, value);
        else if (flag != NOT_A_FLAG)
            apply(&sweep, (SweepFlag)flag, value, place);
        else if (*options->rest && has_suffix(*options->rest, ".ini"))
            PUSH(arena, files, *options->rest++);
        else
            break;
    }
    Words command = {0};
    while (*options->rest)
        PUSH(arena, command, *options->rest++);
    if (command.count)
        add_program(&sweep, NULL, command, place.folder, "");
    if (!sweep.venue &&
        (sweep.sbatch_options.count || sweep.most_queued || sweep.no_wait || sweep.cancel))
        sweep.venue = ON_SLURM;
    if (sweep.venue != ON_SLURM && (sweep.no_wait || sweep.cancel))
        refuse("--no-wait and --cancel are for Slurm, so cannot go with --local");
    if (sweep.list && sweep.cancel)
        refuse("give --list or --cancel, not both");
    if (files.count > 1)
        refuse("a sweep takes one file, not both %s and %s", files.items[0], files.items[1]);
    if (files.count) {
        Sweep file = read_file_of_sweep(arena, files.items[0]);
        fill_in(&sweep, &file);
    }
    if (!sweep.programs.count)
        refuse("no program to run\nusage: simtlab %s", options->usage);
    fill_in_defaults(&sweep, place.folder);
    return sweep;
}
