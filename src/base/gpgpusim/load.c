// Gathers a configuration's files, and chooses the preset that fills the gaps in them.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/gpgpusim/gpgpusim.h"
#include "base/gpgpusim/import.h"
#include "base/text.h"

// Accel-Sim keeps the timing of machine instructions in a second file.
static const char *const TRACE_FILES[] = {"trace.config", "gpgpusim.trace.config"};

// Every whole configuration has these, at intervals from its start to its end.
static const char *const LANDMARKS[] = {
    "n_clusters", "n_mem",          "clock_domains",   "shader_core_pipeline",
    "cache:il1",  "dram_scheduler", "dram_timing_opt",
};

static bool has_trace_options(const Import *import)
{
    EACH (option, import->options)
        if (strcasestr((*option)->name, "trace_opcode_"))
            return true;
    return false;
}

// Accel-Sim's scripts may have joined the two already, and added overrides.
static void read_trace_file(Import *import, const char *path)
{
    for (unsigned i = 0; i < COUNT_OF(TRACE_FILES) && !has_trace_options(import); i++) {
        const char *other = path_beside(import, path, TRACE_FILES[i]);
        if (access(other, F_OK) == 0)
            read_gpgpusim_file(import, other, NULL);
    }
}

// Before version 4, the only sign of the generation is which PTX is to be run.
static Option *take_architecture(Import *import, uint64_t *architecture)
{
    static const char *const HINTS[] = {"occupancy_sm_number", "ptx_force_max_capability"};
    Option *source = NULL;
    for (unsigned i = 0; i < COUNT_OF(HINTS); i++) {
        Option *hint = option_take(import, HINTS[i]);
        uint64_t number = option_number(import, hint, 0, 0);
        if (number) {
            source = hint;
            *architecture = number;
        }
    }
    Option *major = option_take(import, "compute_capability_major");
    uint64_t minor = option_number(import, option_take(import, "compute_capability_minor"), 0, 0);
    if (major)
        *architecture = 10 * option_number(import, major, 1, 0) + minor;
    return major ? major : source;
}

static uint64_t apart(uint64_t a, uint64_t b)
{
    return larger(a, b) - smaller(a, b);
}

// By generation, then by revision, then by size. A file cannot describe an integrated GPU.
static const char *nearest_preset(Import *import, uint64_t architecture)
{
    uint64_t cores = option_number(import, option_take(import, "n_clusters"), 1, 0);
    const char *best = DEFAULT_GPU;
    uint64_t least = NEVER;
    Words presets = preset_names(import->arena);
    EACH (name, presets) {
        Config *preset = config_create(import->arena);
        Error unusable;
        if (!config_load(preset, *name, &unusable) || simtlab_setting(preset, "memory.integrated"))
            continue;
        if (!simtlab_selected(preset, "gpu.isa", "ptx"))
            continue;
        uint64_t own = simtlab_setting(preset, "gpu.architecture");
        uint64_t distance = apart(own / 10, architecture / 10) << 48 |
                            apart(own, architecture) << 32 |
                            apart(simtlab_setting(preset, "core.count"), cores);
        if (distance < least) {
            least = distance;
            best = *name;
        }
    }
    return best;
}

static void scale(Import *import, const char *key, uint64_t times, uint64_t divisor)
{
    uint64_t value = divide_up(import_setting(import, key) * times, divisor);
    option_sets(import, &(Option){0}, key, value);
}

// GPGPU-Sim's core cycle is an issue slot, where the oldest presets count faster shader clocks.
static void count_in_issue_slots(Import *import)
{
    static const char *const LANES[] = {"int.lanes", "float.lanes", "double.lanes", "sfu.lanes"};
    uint64_t ratio = import_setting(import, "issue.interval");
    const Config *defaults = config_create(import->arena);
    for (unsigned i = 0; i < registry()->parameter_count; i++) {
        const SimtlabParameter *parameter = registry()->parameters[i];
        if (strcmp(parameter->unit, "core cycles") == 0 &&
            simtlab_number(import->config, parameter) != simtlab_number(defaults, parameter))
            scale(import, parameter->key, 1, ratio);
    }
    for (unsigned i = 0; i < COUNT_OF(LANES); i++)
        scale(import, LANES[i], ratio, 1);
    scale(import, "clock.core", 1, ratio);
    scale(import, "power.core_clock", 1, ratio);
}

// A few options alone are a configuration too, so gaps are an error only in a file that starts as
// whole ones do and stops within a line.
static void report_gaps(Import *import, const Option *last, const char *text, const char *preset)
{
    const char *missing = "";
    for (unsigned i = 0; i < COUNT_OF(LANDMARKS); i++)
        if (!option_take(import, LANDMARKS[i]))
            missing = arena_format(import->arena, "%s -gpgpu_%s", missing, LANDMARKS[i]);
    if (!*missing)
        return;
    if (option_take(import, "ptx_sim_mode") && !has_suffix(text, "\n"))
        option_refuse(
            import, last,
            "is the last option of a file that stops within a line and lacks%s; is it cut short?",
            missing);
    config_remark(import->config,
                  arena_format(import->arena, "%s:%u: the options end here, so %s stands in for%s",
                               last->file, last->line, preset, missing));
}

bool gpgpusim_load(Config *config, Arena *scratch, const char *path, const char *text, Error *error)
{
    Import import = {scratch, config, .error = error};
    read_gpgpusim_file(&import, path, text);
    if (import.options.count == 0)
        return REFUSE(error, "%s:1: the file has no options; is it cut short?", path);
    const Option *last = import.options.items[import.options.count - 1];
    read_trace_file(&import, path);

    uint64_t architecture = 0;
    Option *generation = take_architecture(&import, &architecture);
    const char *preset = generation ? nearest_preset(&import, architecture) : DEFAULT_GPU;
    if (import.failed || !config_load(config, preset, error))
        return false;
    config_remark(config,
                  arena_format(scratch, "%s: what it leaves out is as on %s", path, preset));
    report_gaps(&import, last, text, preset);
    count_in_issue_slots(&import);
    option_sets(&import, generation, "gpu.architecture", architecture);

    import_core(&import);
    import_units(&import);
    import_dram(&import);
    import_caches(&import);
    import_network(&import);
    import_report(&import);
    return !import.failed;
}
