// Reads a sweep's file, whose keys are the flags' names.
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/ini_file.h"
#include "base/text.h"
#include "cli/sweep/options.h"

enum { SWEEP_FORMAT = 1 };

// A key outside any section. `given` has a bit for each that came before.
static void apply_key(Sweep *sweep, const IniEntry *entry, Place place, unsigned *given)
{
    const char *key = replace_all(sweep->arena, entry->name, "_", "-");
    Nearest nearest = {.word = key};
    for (SweepFlag flag = 0; flag < NO_WAIT; flag++) {
        nearest_consider(&nearest, SWEEP_FLAGS[flag].name);
        if (strcasecmp(key, SWEEP_FLAGS[flag].name) != 0)
            continue;
        if (flag >= FUNCTIONAL && *given >> flag & 1)
            refuse("%s%s is given twice", place.origin, key);
        *given |= 1U << flag;
        apply_sweep_flag(sweep, flag,
                         flag == PROGRAM ? entry->value : ini_unquoted(sweep->arena, entry->value),
                         place);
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
        apply_sweep_flag(sweep, is_set ? SET : VARY,
                         arena_format(arena, "%s=%s", entry->name, value), place);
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

void fill_in_from_file(Sweep *sweep, const char *path)
{
    Sweep file = read_file_of_sweep(sweep->arena, path);
    fill_in(sweep, &file);
}
