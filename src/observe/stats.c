#include "observe/stats.h"

#include <stdlib.h>
#include <string.h>

#include "observe/area.h"
#include "observe/energy.h"

enum { HOT_LINES = 5 };

static void *allocate_for_json(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory)
        out_of_memory();
    return memory;
}

void check_json_allocations(void)
{
    json_malloc_t present;
    json_get_alloc_funcs(&present, NULL);
    if (present == malloc)
        json_set_alloc_funcs(allocate_for_json, free);
}

// A program that embeds simtlab keeps its own allocator, which reports nothing.
static json_t *made(json_t *value)
{
    if (!value)
        out_of_memory();
    return value;
}

static void put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) != 0 && json_is_object(object))
        out_of_memory();
}

static void append(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) != 0)
        out_of_memory();
}

const char *as_utf8(Arena *arena, const char *text)
{
    json_t *string = text_json(text);
    const char *valid = arena_format(arena, "%s", json_string_value(made(string)));
    json_decref(string);
    return valid;
}

json_t *text_json(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    char plain[sizeof(Error)];
    snprintf(plain, sizeof plain, "%s", text);
    for (char *c = plain; *c; c++)
        *c = (char)(*c & 0x80 ? '?' : *c);
    return json_string(plain);
}

json_t *counters_json(const uint64_t *counts, bool with_zeros)
{
    json_t *counters = made(json_object());
    for (unsigned i = 0; i < registry()->counter_count; i++) {
        const SimtlabCounter *counter = registry()->counters[i];
        uint64_t value = counts[counter->index];
        if (with_zeros || value)
            put(counters, counter->name, json_integer((json_int_t)value));
    }
    return counters;
}

typedef struct {
    const char *location;
    Profile profile;
    uint64_t slots;
} SourceLine;

typedef ARRAY(SourceLine *) SourceLines;

static SourceLines gather_lines(Arena *arena, const Program *program, const Profile *profile)
{
    SourceLines lines = {0};
    Names *known = names_create(arena);
    EACH (instruction, program->code) {
        const Profile *own = &profile[instruction->timing.pc];
        if (!own->issued)
            continue;
        char location[512];
        format_location(instruction, location, sizeof location);
        SourceLine *line = names_find(known, location, strlen(location));
        if (!line) {
            line = NEW(arena, SourceLine);
            line->location = arena_format(arena, "%s", location);
            names_set(known, line->location, strlen(location), line);
            PUSH(arena, lines, line);
        }
        line->profile.issued += own->issued;
        line->slots += own->issued;
        for (Stall stall = 0; stall < STALL_COUNT; stall++) {
            line->profile.stalls[stall] += own->stalls[stall];
            line->slots += own->stalls[stall];
        }
    }
    return lines;
}

static json_t *line_json(const SourceLine *line)
{
    json_t *stalls = made(json_object());
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        if (line->profile.stalls[stall])
            put(stalls, STALL_NAMES[stall], json_integer((json_int_t)line->profile.stalls[stall]));
    return json_pack("{s:o, s:I, s:I, s:o}", "location", text_json(line->location), "slots",
                     (json_int_t)line->slots, "issued", (json_int_t)line->profile.issued, "stalls",
                     stalls);
}

static json_t *hot_lines_json(const Program *program, const Profile *profile)
{
    Arena *arena = arena_create();
    SourceLines lines = gather_lines(arena, program, profile);
    json_t *hottest = made(json_array());
    while (json_array_size(hottest) < smaller(lines.count, HOT_LINES)) {
        SourceLine *best = lines.items[0];
        EACH (line, lines)
            best = (*line)->slots > best->slots ? *line : best;
        append(hottest, line_json(best));
        best->slots = 0;
    }
    arena_destroy(arena);
    return hottest;
}

static json_t *extent_json(const unsigned extent[3])
{
    return json_pack("[III]", (json_int_t)extent[0], (json_int_t)extent[1], (json_int_t)extent[2]);
}

json_t *kernel_stats(const Launch *launch, const KernelResult *result, const Error *error)
{
    const Program *program = launch->program;
    const Occupancy *occupancy = &result->occupancy;
    bool has_profile = result->timed && !result->is_inferred;
    json_t *kernel = json_pack(
        "{s:o, s:o, s:o, s:i, s:I, s:i, s:{s:i, s:i, s:s}, s:o}", "name", text_json(program->name),
        "grid", extent_json(launch->grid), "block", extent_json(launch->block), "registers",
        (int)occupancy->registers, "shared_bytes",
        (json_int_t)program->shared_bytes + (json_int_t)launch->dynamic_shared, "local_bytes",
        (int)program->local_bytes, "occupancy", "blocks", (int)occupancy->blocks, "warps",
        (int)occupancy->warps, "limit", LIMIT_NAMES[occupancy->limit], "counters",
        counters_json(result->counts, has_profile));
    put(kernel, "launch", json_integer((json_int_t)launch->number));
    put(kernel, "gpu", json_integer(result->gpu));
    if (result->chosen_among) {
        put(kernel, "symbol", text_json(program->kernel->symbol->name));
        put(kernel, "timed", json_boolean(result->timed));
    }
    if (result->overlapped)
        put(kernel, "overlapped", json_true());
    if (result->timed)
        put(kernel, "start", json_integer((json_int_t)result->start));
    if (result->counts[counter_named("estimate.warp_instructions")->index])
        put(kernel, "estimate", json_string(has_profile ? "part" : "whole"));
    if (result->must_time)
        put(kernel, "not_sampled", json_string(result->must_time));
    if (has_profile)
        put(kernel, "hot_lines", hot_lines_json(program, result->profile));
    if (error)
        put(kernel, "error", text_json(error->message));
    return kernel;
}

json_t *config_json(const Config *config)
{
    json_t *values = made(json_object());
    for (unsigned i = 0; i < registry()->parameter_count; i++) {
        const SimtlabParameter *parameter = registry()->parameters[i];
        uint64_t number = simtlab_number(config, parameter);
        json_t *value = parameter->kind == SIMTLAB_KIND_NUMBER ? json_integer((json_int_t)number)
                        : parameter->kind == SIMTLAB_KIND_SWITCH
                            ? json_boolean(number)
                            : text_json(config_text(config, parameter));
        put(values, parameter->key, value);
    }
    return values;
}

void add_counters(json_t *sum, json_t *counters)
{
    const char *name;
    json_t *value;
    json_object_foreach (counters, name, value) {
        const json_t *before = json_object_get(sum, name);
        put(sum, name,
            json_is_real(value)
                ? json_real(json_number_value(before) + json_real_value(value))
                : json_integer(json_integer_value(before) + json_integer_value(value)));
    }
}

void convert_to_joules(json_t *counters)
{
    for (unsigned i = 0; i < registry()->counter_count; i++) {
        const SimtlabCounter *counter = registry()->counters[i];
        json_t *value = counts_joules(counter) ? json_object_get(counters, counter->name) : NULL;
        if (json_is_integer(value))
            put(counters, counter->name,
                json_real(json_number_value(value) / FEMTOJOULES_IN_A_JOULE));
    }
}

// Areas are not sums, so each launch and the total have the same.
static void set_areas(json_t *counters, const Areas *areas)
{
    for (unsigned i = 0; i < COUNT_OF(areas->totals); i++)
        put(counters, areas->totals[i].name,
            json_integer((json_int_t)areas->totals[i].square_micrometres));
}

static json_t *structures_json(const Areas *areas)
{
    json_t *structures = made(json_array());
    for (const Area *each = areas->structures; each < areas->structures + areas->count; each++)
        append(structures,
               json_pack("{s:o, s:I, s:I}", "name", text_json(each->name), "bytes",
                         (json_int_t)each->bytes, "area", (json_int_t)each->square_micrometres));
    return structures;
}

// A run without timing did not count zero cycles, so it leaves out what is zero.
json_t *run_stats(const Config *config, json_t *kernels, json_t *remainder)
{
    const uint64_t zeros[SIMTLAB_MAX_COUNTERS] = {0};
    bool timed = !simtlab_setting(config, "sim.functional");
    Areas areas;
    estimate_areas(config, &areas);
    json_t *total = counters_json(zeros, timed);
    add_counters(total, remainder);
    size_t index;
    json_t *kernel;
    json_array_foreach (kernels, index, kernel) {
        add_counters(total, json_object_get(kernel, "counters"));
        convert_to_joules(json_object_get(kernel, "counters"));
        if (timed && !json_is_false(json_object_get(kernel, "timed")))
            set_areas(json_object_get(kernel, "counters"), &areas);
    }
    convert_to_joules(total);
    if (timed)
        set_areas(total, &areas);
    json_t *estimate = is_estimate(total) ? json_true() : NULL;
    return json_pack("{s:i, s:o, s:o*, s:o, s:o, s:o, s:O}", "format", STATS_FORMAT, "gpu",
                     text_json(config_text(config, parameter_named("gpu.name"))), "estimate",
                     estimate, "config", config_json(config), "structures", structures_json(&areas),
                     "total", total, "kernels", kernels);
}
