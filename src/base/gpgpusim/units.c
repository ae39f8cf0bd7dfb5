// Execution units. GPGPU-Sim gives each kind of instruction a latency and an initiation interval,
// and simtlab gives each unit a latency and a width.
#include <inttypes.h>
#include <string.h>

#include "base/gpgpusim/import.h"

typedef enum { FLOAT, INT, SFU, DOUBLE, KIND_COUNT } Kind;
enum { ADD, MAX, MUL, MAD, DIV, OPCODES }; // the fields of a ptx_opcode option

static const struct {
    const char *section; // of simtlab's keys
    const char *unit, *ptx;
    unsigned fields;
    Kind stand_in; // what does its work where there are none
} KINDS[KIND_COUNT] = {
    [FLOAT] = {"float", "sp", "fp", OPCODES, FLOAT},
    [INT] = {"int", "int", "int", OPCODES, FLOAT},
    [SFU] = {"sfu", "sfu", "sfu", 1, SFU},
    [DOUBLE] = {"double", "dp", "dp", OPCODES, SFU},
};

// A figure, and where it was given.
typedef struct {
    Option *source;
    uint64_t value;
} Figure;

typedef struct {
    Figure latency, interval;
    uint64_t multiply_interval;
} Timing;

static Option *take(Import *import, const char *prefix, const char *kind)
{
    return option_take(import, arena_format(import->arena, "%s%s", prefix, kind));
}

static const char *key_of(Import *import, Kind kind, const char *name)
{
    return arena_format(import->arena, "%s.%s", KINDS[kind].section, name);
}

static Figure field_of(Import *import, Option *option, unsigned index)
{
    if (!option)
        return (Figure){NULL, 1};
    Fields fields = option_split(import, option->value, ",");
    return (Figure){option, option_field(import, option, fields.text[index], 1)};
}

static Timing trace_timing(Import *import, const char *unit)
{
    Option *option = take(import, "trace_opcode_latency_initiation_", unit);
    Figure interval = field_of(import, option, 1);
    return (Timing){field_of(import, option, 0), interval, interval.value};
}

// What simtlab times is closer to machine instructions than to PTX, so a trace's figures win.
static Timing choose_timing(Import *import, Timing trace, const char *kind, unsigned fields)
{
    Option *options[] = {take(import, "ptx_opcode_latency_", kind),
                         take(import, "ptx_opcode_initiation_", kind)};
    for (unsigned i = 0; i < COUNT_OF(options); i++) {
        for (unsigned field = 0; field < fields; field++)
            field_of(import, options[i], field);
        if (trace.latency.source)
            option_falls_short(import, options[i], "%s is used instead",
                               trace.latency.source->spelling);
        else if (fields > 1)
            option_falls_short(import, options[i], "the figure for ADD is the whole unit's");
    }
    if (trace.latency.source)
        return trace;
    return (Timing){field_of(import, options[0], ADD), field_of(import, options[1], ADD),
                    field_of(import, options[1], fields > 1 ? MUL : ADD).value};
}

// How many instructions of each kind can pass from issue to execution in a cycle, or zero if the
// file does not say. Versions added kinds to the middle of the list, which has them all twice.
static void read_widths(Import *import, uint64_t widths[KIND_COUNT])
{
    enum { ABSENT = -1 };
    static const struct {
        unsigned kinds;
        int place[KIND_COUNT];
    } LAYOUTS[] = {
        {5, {[FLOAT] = 0, [DOUBLE] = 1, [INT] = 2, [SFU] = 3}},
        {4, {[FLOAT] = 0, [DOUBLE] = 1, [INT] = ABSENT, [SFU] = 2}},
        {3, {[FLOAT] = 0, [DOUBLE] = ABSENT, [INT] = ABSENT, [SFU] = 1}},
    };
    Option *option = option_take(import, "pipeline_widths");
    if (!option)
        return;
    Fields fields = option_split(import, option->value, ",");
    uint64_t numbers[MOST_FIELDS] = {0};
    for (unsigned i = 0; i < fields.count; i++)
        numbers[i] = option_field(import, option, fields.text[i], 0);
    for (unsigned i = 0; i < COUNT_OF(LAYOUTS); i++) {
        unsigned kinds = LAYOUTS[i].kinds;
        if (fields.count <= 2 * kinds)
            continue;
        for (Kind kind = 0; kind < KIND_COUNT; kind++) {
            int place = LAYOUTS[i].place[kind];
            if (place != ABSENT)
                widths[kind] = smaller(numbers[place], numbers[kinds + (unsigned)place]);
        }
        if (numbers[2 * kinds] < import_setting(import, "core.schedulers"))
            option_falls_short(import, option, "only register banks limit write-back");
        return;
    }
    option_refuse(import, option, "takes 7 widths or more, not '%s'", option->value);
}

// Keeps the rate of all the units together, with fewer of them if each would be under a lane wide.
static void set_rate(Import *import, Kind kind, Figure units, Figure interval, uint64_t width)
{
    uint64_t warp = import_setting(import, "warp.width");
    const char *lanes_key = key_of(import, kind, "lanes");
    uint64_t cycles =
        interval.source ? interval.value : divide_up(warp, import_setting(import, lanes_key));
    uint64_t busy = width ? smaller(units.value, width * cycles) : units.value;
    uint64_t all_lanes = larger(busy * warp / cycles, 1);
    uint64_t count = smaller(smaller(busy, all_lanes), import_setting(import, "core.schedulers"));
    Option *source = interval.source ? interval.source : units.source;
    option_sets(import, source, key_of(import, kind, "units"), count);
    uint64_t lanes =
        option_sets(import, source, lanes_key, smaller(all_lanes / larger(count, 1), warp));
    if (count * cycles != busy * divide_up(warp, lanes))
        option_falls_short(import, count < busy && units.source ? units.source : source,
                           "the nearest rate is %" PRIu64 " x %" PRIu64 " %s lanes", count, lanes,
                           KINDS[kind].section);
}

// Versions with no option for a kind of unit had no such unit.
static Figure count_units(Import *import, Kind kind, bool listed)
{
    Option *option =
        option_take(import, arena_format(import->arena, "num_%s_units", KINDS[kind].unit));
    bool optional = KINDS[kind].stand_in != kind;
    uint64_t fallback =
        listed && optional ? 0 : import_setting(import, key_of(import, kind, "units"));
    return (Figure){option, option_number(import, option, !optional, fallback)};
}

static void import_arithmetic(Import *import)
{
    uint64_t widths[KIND_COUNT] = {0};
    read_widths(import, widths);
    Figure counts[KIND_COUNT] = {0};
    for (Kind kind = 0; kind < KIND_COUNT; kind++) {
        Figure units = counts[kind] = count_units(import, kind, counts[FLOAT].source != NULL);
        Timing timing = choose_timing(import, trace_timing(import, KINDS[kind].unit),
                                      KINDS[kind].ptx, KINDS[kind].fields);
        option_sets(import, timing.latency.source, key_of(import, kind, "latency"),
                    timing.latency.value);
        if (kind == INT)
            option_sets(import, timing.interval.source, "int.multiply_passes",
                        divide_up(timing.multiply_interval, timing.interval.value));
        if (kind == INT && units.value == 0) {
            import_select(import, "int.units", "0");
            if (timing.latency.value != import_setting(import, "float.latency"))
                option_falls_short(import, timing.latency.source,
                                   "with no integer units, float.latency applies");
            continue;
        }
        if (units.value == 0) {
            units.value = counts[KINDS[kind].stand_in].value;
            option_falls_short(import, units.source ? units.source : timing.interval.source,
                               "double precision has units of its own, as many as the SFUs");
        }
        set_rate(import, kind, units, timing.interval, widths[kind]);
    }
}

// In one tensor instruction: PTX's 16 x 16 x 16, or the machine's largest at 16 bits.
static uint64_t multiply_adds(Import *import, bool traced)
{
    uint64_t architecture = import_setting(import, "gpu.architecture");
    return !traced ? 4096 : architecture >= 80 ? 2048 : architecture >= 75 ? 1024 : 256;
}

// Accel-Sim's specialised units 2, 3 and 4 take texture, tensor and uniform instructions.
static Timing specialised_timing(Import *import, const char *number, uint64_t *units)
{
    Option *unit = take(import, "specialized_unit_", number);
    Timing timing = trace_timing(import, arena_format(import->arena, "spec_op_%s", number));
    Fields fields = option_split(import, unit ? unit->value : "0,0", ",");
    bool enabled = option_field(import, unit, fields.text[0], 0);
    uint64_t count = option_field(import, unit, fields.text[1], enabled);
    if (!enabled)
        return (Timing){0};
    *units = count;
    return timing;
}

static void import_tensor(Import *import)
{
    uint64_t schedulers = import_setting(import, "core.schedulers");
    Option *available = option_take(import, "tensor_core_avail");
    uint64_t units =
        option_number(import, option_take(import, "num_tensor_core_units"), 0, schedulers);
    Timing plain = trace_timing(import, "tensor");
    Timing special = specialised_timing(import, "3", &units);
    Timing trace = special.latency.source ? special : plain;
    Timing timing = choose_timing(import, trace, "tensor", 1);
    if (!option_switch(import, available, true) || units == 0) {
        option_falls_short(import, available, "tensor instructions still run");
        return;
    }
    option_sets(import, timing.latency.source, "tensor.latency", timing.latency.value);
    option_sets(import, timing.interval.source, "tensor.rate",
                multiply_adds(import, trace.latency.source) * units /
                    (timing.interval.value * schedulers));
}

// Without such a unit, a file that lists its others has none.
static void import_uniform(Import *import)
{
    uint64_t units = 0;
    Timing timing = specialised_timing(import, "4", &units);
    Option *listed = option_take(import, units ? "specialized_unit_4" : "num_sp_units");
    option_sets(import, listed, "uniform.units", units);
    option_sets(import, timing.latency.source, "uniform.latency", timing.latency.value);
    if (timing.interval.source)
        option_sets(import, timing.interval.source, "uniform.lanes",
                    import_setting(import, "warp.width") / timing.interval.value);
}

void import_units(Import *import)
{
    import_arithmetic(import);
    import_tensor(import);
    import_uniform(import);
    uint64_t units;
    Timing texture = specialised_timing(import, "2", &units);
    option_sets(import, texture.latency.source, "texture.latency", texture.latency.value);
    option_falls_short(import, texture.interval.source, "the texture unit keeps its own rate");
}
