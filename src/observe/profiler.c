// Sums each kernel's profile over its launches, until the next instalment takes the sums away.
#include "observe/profiler.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/names.h"
#include "observe/stats.h"

typedef struct {
    char *key;
    json_t *listing; // until it has been sent
    unsigned length;
    uint64_t launches, counts[SIMTLAB_MAX_COUNTERS];
    Profile *code;
    PartLoad *cores, *partitions;
    // Of its latest launch that had a profile. Launches that sampling infers are taken to be like
    // it.
    uint64_t latest_instructions;
    Profile *latest_code;
    PartLoad *latest_loads;
} Sums;

struct Profiler {
    Arena *arena;
    TimeSeries *series;
    unsigned core_count, partition_count;
    Names *by_key;
    ARRAY(Sums *) waiting; // that have launches to send
    uint64_t launches, launches_sent;
};

Profiler *profiler_create(System *system)
{
    Profiler *profiler = NEW(system->arena, Profiler);
    *profiler = (Profiler){
        .arena = system->arena,
        // Sampling counts most of a launch only at its end.
        .series = system->gpus->planner ? NULL : time_series_create(system),
        .core_count = (unsigned)simtlab_setting(system->config, "core.count"),
        .partition_count = (unsigned)simtlab_setting(system->config, "memory.partitions"),
        .by_key = names_create(system->arena),
    };
    return profiler;
}

// The same on every GPU and in every process, and not the same for another kernel of that name.
static uint64_t identity_of(const Program *program)
{
    uint64_t hash = mix_text(0, program->kernel->symbol->name);
    EACH (instruction, program->code)
        hash = mix(hash, (uint64_t)source_place(instruction).line << 8 | instruction->op);
    return hash;
}

static Sums *sums_of(Profiler *profiler, const Program *program)
{
    char key[32];
    size_t length = (size_t)snprintf(key, sizeof key, "%016" PRIx64, identity_of(program));
    Sums *sums = names_find(profiler->by_key, key, length);
    if (sums)
        return sums;
    Arena *arena = profiler->arena;
    sums = NEW(arena, Sums);
    sums->key = arena_text(arena, key, length);
    sums->listing = listing_json(program);
    sums->length = program->code.count;
    sums->code = NEW_ARRAY(arena, Profile, sums->length);
    sums->cores = NEW_ARRAY(arena, PartLoad, profiler->core_count + profiler->partition_count);
    sums->latest_code = NEW_ARRAY(arena, Profile, sums->length);
    sums->latest_loads =
        NEW_ARRAY(arena, PartLoad, profiler->core_count + profiler->partition_count);
    sums->partitions = sums->cores + profiler->core_count;
    names_set(profiler->by_key, sums->key, length, sums);
    return sums;
}

// For structures of nothing but counts.
static void add_words(void *sum, const void *more, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof(uint64_t); i++)
        ((uint64_t *)sum)[i] += ((const uint64_t *)more)[i];
}

static void add_scaled_words(void *sum, const void *more, size_t bytes, double factor)
{
    for (size_t i = 0; i < bytes / sizeof(uint64_t); i++)
        ((uint64_t *)sum)[i] += (uint64_t)llround((double)((const uint64_t *)more)[i] * factor);
}

json_t *profiler_add(Profiler *profiler, const Launch *launch, const KernelResult *result)
{
    Sums *sums = sums_of(profiler, launch->program);
    if (sums->launches++ == 0)
        PUSH(profiler->arena, profiler->waiting, sums);
    profiler->launches++;
    add_words(sums->counts, result->counts, sizeof sums->counts);
    size_t code_bytes = sums->length * sizeof(Profile);
    size_t load_bytes = (profiler->core_count + profiler->partition_count) * sizeof(PartLoad);
    uint64_t instructions = result->counts[counter_named("warp_instructions")->index];
    if (result->is_inferred) {
        double factor = (double)instructions / (double)larger(sums->latest_instructions, 1);
        add_scaled_words(sums->code, sums->latest_code, code_bytes, factor);
        add_scaled_words(sums->cores, sums->latest_loads, load_bytes, factor);
    } else {
        add_words(sums->code, result->profile, code_bytes);
        add_words(sums->cores, result->loads, load_bytes);
        memcpy(sums->latest_code, result->profile, code_bytes);
        memcpy(sums->latest_loads, result->loads, load_bytes);
        sums->latest_instructions = instructions;
    }
    return json_string(sums->key);
}

static void set_count(json_t *object, const char *name, uint64_t count)
{
    if (count)
        json_object_set_new(object, name, json_integer((json_int_t)count));
}

static json_t *profile_json(const Profile *profile)
{
    json_t *row = json_object();
#define SET(name) set_count(row, #name, profile->name);
    PROFILE_COUNTS(SET)
    json_t *stalls = json_object();
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        set_count(stalls, STALL_NAMES[stall], profile->stalls[stall]);
    if (json_object_size(stalls))
        json_object_set(row, "stalls", stalls);
    json_decref(stalls);
    return row;
}

static json_t *loads_json(const PartLoad *loads, unsigned count, const char *first,
                          const char *second)
{
    json_t *rows = json_array();
    for (const PartLoad *load = loads; load < loads + count; load++)
        json_array_append_new(rows, json_pack("{s:I, s:I}", first, (json_int_t)load->work, second,
                                              (json_int_t)load->bulk));
    return rows;
}

static json_t *take_sums(const Profiler *profiler, Sums *sums)
{
    json_t *code = json_array();
    for (unsigned pc = 0; pc < sums->length; pc++)
        json_array_append_new(code, profile_json(&sums->code[pc]));
    json_t *taken = json_pack(
        "{s:o*, s:{s:I, s:o, s:o, s:o, s:o}}", "listing", sums->listing, "sums", "launches",
        (json_int_t)sums->launches, "counters", counters_json(sums->counts, false), "code", code,
        "cores", loads_json(sums->cores, profiler->core_count, "instructions", "blocks"),
        "partitions",
        loads_json(sums->partitions, profiler->partition_count, "requests", "dram_sectors"));
    sums->listing = NULL;
    sums->launches = 0;
    memset(sums->counts, 0, sizeof sums->counts);
    memset(sums->code, 0, sums->length * sizeof(Profile));
    memset(sums->cores, 0, (profiler->core_count + profiler->partition_count) * sizeof(PartLoad));
    return taken;
}

json_t *profiler_instalment(Profiler *profiler, bool last)
{
    uint64_t unsent = profiler->launches - profiler->launches_sent;
    if (!profiler->launches || (!last && 4 * unsent <= profiler->launches_sent))
        return NULL;
    profiler->launches_sent = profiler->launches;
    json_t *profiles = json_object();
    EACH (sums, profiler->waiting)
        json_object_set_new(profiles, (*sums)->key, take_sums(profiler, *sums));
    profiler->waiting.count = 0;
    return json_pack("{s:o, s:o*}", "profiles", profiles, "series",
                     profiler->series ? time_series_json(profiler->series) : NULL);
}
