#include "cli/sweep/options.h"
#include "cli/draft.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/text.h"
#include "cli/sweep/slurm.h"

enum { MOST_JOBS = 4096, MOST_QUEUED = 1000000, LONGEST_TIMEOUT = 1000000000 };

const CommandFlag SWEEP_FLAGS[SWEEP_FLAG_COUNT + 1] = {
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
        refuse("%s%s must be from 1 to %u, not '%s'", place.origin, SWEEP_FLAGS[flag].name, most,
               value);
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
        refuse("%s%s needs a value", place.origin, SWEEP_FLAGS[flag].name);
    Words options = {0};
    if (flag == SBATCH)
        options = split_command(arena, value, place.origin);
    else
        PUSH(arena, options, arena_format(arena, "--%s=%s", SWEEP_FLAGS[flag].name, value));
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
        refuse("%s%s needs a path", place.origin, SWEEP_FLAGS[flag].name);
    const char *path = path_from(arena, place.folder, value);
    if ((flag == PLUGIN || flag == INPUT) && access(path, R_OK) != 0)
        refuse("%scannot read %s: %s", place.origin, value, strerror(errno));
    return path;
}

void apply_sweep_flag(Sweep *sweep, SweepFlag flag, const char *value, Place place)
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
        apply_sweep_flag(sweep, SET, arena_format(arena, "sim.functional=%s", value), place);
        break;
    case SAMPLE:
        apply_sweep_flag(sweep, SET, arena_format(arena, "sim.sample=%s", value), place);
        break;
    case TIME_KERNELS:
        add_timed_kernels(sweep, value, place);
        break;
    case MAX_CYCLES:
        if (strcmp(value, "0") == 0 || strchr(value, ','))
            refuse("%smax-cycles is one number, at least 1, not '%s'", place.origin, value);
        apply_sweep_flag(sweep, SET, arena_format(arena, "sim.max_cycles=%s", value), place);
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
    Place place = {working_folder(arena), ""};
    Sweep sweep = {.arena = arena};
    Words files = {0};
    for (;;) {
        const char *value;
        int flag = next_flag(options, SWEEP_FLAGS, &value);
        if (flag == FROM_FILE)
            PUSH(arena, files, value);
        else if (flag != NOT_A_FLAG)
            apply_sweep_flag(&sweep, (SweepFlag)flag, value, place);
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
    if (files.count)
        fill_in_from_file(&sweep, files.items[0]);
    if (files.count && sweep.table)
        check_apart(sweep.table, files.items[0]);
    if (!sweep.programs.count)
        refuse("no program to run\nusage: simtlab %s", options->usage);
    fill_in_defaults(&sweep, place.folder);
    return sweep;
}
