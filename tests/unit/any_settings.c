#include "any_settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "random_settings.h"

// Extremes of time and size multiply, and many together would take hours to simulate.
enum { MOST_SLOWNESS = 2 };

#define PICK(seed, ...)                                \
    ((const char *[]){__VA_ARGS__}[next_random(seed) % \
                                   (sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))])

static bool is_in_key(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool names_key(const char *message, const char *key)
{
    for (const char *at = message; (at = strstr(at, key)); at++)
        if ((at == message || !is_in_key(at[-1])) && !is_in_key(at[strlen(key)]))
            return true;
    return false;
}

bool names_any_key(const char *message)
{
    for (unsigned i = 0; i < registry()->parameter_count; i++)
        if (names_key(message, registry()->parameters[i]->key))
            return true;
    return false;
}

// A machine that is too large is put down to its largest part, whichever key was the last straw.
bool blames(const char *message, const char *key)
{
    return names_key(message, key) ||
           (strstr(message, "Its largest part") && names_any_key(message));
}

Config *config_from(const DrawnSettings *drawn, Error *error)
{
    Config *config = config_create(lasting_arena());
    bool valid =
        config_load(config, drawn->preset, error) && config_assign(config, "sim.check=true", error);
    EACH (setting, drawn->settings)
        valid = valid && config_assign(config, *setting, error);
    return valid && config_check(config, error) ? config : NULL;
}

// An end of its range, a neighbour of that or of its present value, or anything between.
static uint64_t any_number(const SimtlabParameter *parameter, uint64_t present, uint64_t *seed)
{
    uint64_t anywhere = next_random(seed) % (parameter->most + 1);
    unsigned shift = 1 + next_random(seed) % 3;
    const uint64_t numbers[] = {
        parameter->least,
        parameter->least,
        parameter->least + 1,
        parameter->most,
        parameter->most - 1,
        present + 1,
        present >> shift,
        present << shift,
        anywhere >> next_random(seed) % (64 - __builtin_clzll(anywhere | 1)),
    };
    uint64_t number = numbers[next_random(seed) % COUNT_OF(numbers)];
    number = smaller(larger(number, parameter->least), parameter->most);
    return parameter->power_of_two ? (uint64_t)1 << (63 - __builtin_clzll(number)) : number;
}

static const char *any_text(const char *key, uint64_t *seed)
{
    if (strcmp(key, "clock.schedule") == 0)
        return PICK(seed, "0:core=25", "3000:memory=400 4000:core=400", "1:memory=25", "fast");
    if (strcmp(key, "cpu.pattern") == 0)
        return PICK(seed, "stream", "chase", "random+stream", "idle", "");
    if (strcmp(key, "sim.timed_kernels") == 0)
        return PICK(seed, "1", "2-", "te*", "other", "3-1");
    return PICK(seed, "", "none", "two words", "100%s");
}

static const char *any_value(const Config *config, const SimtlabParameter *parameter,
                             uint64_t *seed)
{
    if (parameter->kind == SIMTLAB_KIND_NUMBER)
        return TEXT("%lu", any_number(parameter, simtlab_number(config, parameter), seed));
    if (parameter->kind == SIMTLAB_KIND_TEXT || parameter->kind == SIMTLAB_KIND_PATH)
        return any_text(parameter->key, seed);
    Words words = parameter_choices(lasting_arena(), parameter);
    const char *word = words.items[next_random(seed) % words.count];
    const SimtlabMechanism *mechanism = find_mechanism(parameter->choices, word);
    if (mechanism && !*mechanism->summary)
        return config_text(config, parameter); // a faulty one, that another test declares
    if (parameter->kind == SIMTLAB_KIND_FILTERS && next_random(seed) % 2)
        return TEXT("%s+%s", word, random_word(parameter, seed));
    return word;
}

static const char *bad_value(const SimtlabParameter *parameter, uint64_t *seed)
{
    if (parameter->kind == SIMTLAB_KIND_TEXT)
        return PICK(seed, "caf\xc3\xa9", "a;b", repeated("long", 100));
    if (parameter->kind != SIMTLAB_KIND_NUMBER)
        return PICK(seed, "", "7", "nonesuch", "+", "none+none");
    return PICK(seed, TEXT("%lu", parameter->most + 1), TEXT("%lu", parameter->least - 1), "-1", "",
                "1.5", "4 apples", "18446744073709551616", "17179869184GiB");
}

static const char *misspelt(const char *key, uint64_t *seed)
{
    int at = (int)(next_random(seed) % strlen(key));
    const char *word = TEXT("%.*s%s%s", at, key, PICK(seed, "", "q", "qq"), key + at + 1);
    return find_parameter(word) ? TEXT("%s.", key) : word;
}

typedef struct {
    DrawnSettings drawn;
    Config *config;
    const char *conflict, *conflicting_key; // the last that was left out
    unsigned slowness;
} Drawing;

static void try_setting(Drawing *drawing, const char *key, const char *value)
{
    const char *setting = TEXT("%s=%s", key, value);
    const char *before = config_text(drawing->config, parameter_named(key));
    Error error;
    if (config_set(drawing->config, key, value, &error) && config_check(drawing->config, &error)) {
        PUSH(lasting_arena(), drawing->drawn.settings, setting);
        return;
    }
    cr_expect(blames(error.message, key), "%s is refused without its name: %s", setting,
              error.message);
    cr_assert(config_set(drawing->config, key, before, &error), "%s", error.message);
    drawing->conflict = setting;
    drawing->conflicting_key = key;
}

static bool chooses(const SimtlabParameter *parameter)
{
    return parameter->kind == SIMTLAB_KIND_POLICY || parameter->kind == SIMTLAB_KIND_FILTERS;
}

// Of a value that makes a run far longer, or a machine far larger.
static unsigned slowness_of(const SimtlabParameter *parameter, const char *value)
{
    const char *unit = parameter->unit;
    uint64_t number = strtoull(value, NULL, 10);
    if (strcmp(unit, "cores") == 0 || strcmp(unit, "partitions") == 0)
        return number > 256 ? MOST_SLOWNESS : 0;
    if (strcmp(unit, "CPUs") == 0)
        return number > 4 ? MOST_SLOWNESS : 0;
    if (strcmp(unit, "MHz") == 0)
        return number < 100;
    return (strstr(unit, "cycles") || strcmp(unit, "ns") == 0) && number > 5000;
}

// Each key has its own random numbers, so that a new parameter leaves the others' draws alone.
static void draw_each(Drawing *drawing, uint64_t seed, bool policies, unsigned percent)
{
    Mechanisms selected = config_selected(lasting_arena(), drawing->config);
    uint64_t first = (seed >> 48) * registry()->parameter_count >> 16;
    for (unsigned i = 0; i < registry()->parameter_count; i++) {
        const SimtlabParameter *parameter =
            registry()->parameters[(first + i) % registry()->parameter_count];
        uint64_t own = mix_text(seed, parameter->key);
        bool matters_more = !policies && belongs_to_one_of(parameter, selected);
        if (chooses(parameter) != policies ||
            next_random(&own) % 100 >= (matters_more ? 3 * percent : percent))
            continue;
        const char *value = any_value(drawing->config, parameter, &own);
        unsigned slowness = drawing->slowness + slowness_of(parameter, value);
        if (slowness > MOST_SLOWNESS)
            continue;
        drawing->slowness = slowness;
        try_setting(drawing, parameter->key, value);
    }
}

static void spoil(Drawing *drawing, uint64_t *seed)
{
    DrawnSettings *drawn = &drawing->drawn;
    const SimtlabParameter *parameter =
        registry()->parameters[next_random(seed) % registry()->parameter_count];
    unsigned how = next_random(seed) % 3;
    const char *setting = TEXT("%s=%s", parameter->key, bad_value(parameter, seed));
    drawn->culprit = parameter->key;
    if (how == 1) {
        drawn->culprit = misspelt(parameter->key, seed);
        setting = TEXT("%s=%s", drawn->culprit, parameter->fallback);
    }
    // Settings that followed it may have resolved the conflict.
    Error error;
    if (how == 2 && drawing->conflict &&
        !(config_assign(drawing->config, drawing->conflict, &error) &&
          config_check(drawing->config, &error))) {
        drawn->culprit = drawing->conflicting_key;
        setting = drawing->conflict;
    }
    PUSH(lasting_arena(), drawn->settings, setting);
}

DrawnSettings draw_settings(uint64_t seed)
{
    static const unsigned PERCENTS[] = {2, 5, 10, 25};
    Words presets = preset_names(lasting_arena());
    Drawing drawing = {.drawn.preset = presets.items[next_random(&seed) % presets.count]};
    Error error;
    drawing.config = config_from(&drawing.drawn, &error);
    cr_assert(drawing.config, "%s", error.message);
    if (next_random(&seed) % 4) // so that a small grid crowds it
        try_setting(&drawing, "core.count", PICK(&seed, "1", "2", "3", "4"));
    if (next_random(&seed) % 8 == 0) // which most of the CPUs' parameters need
        try_setting(&drawing, "memory.integrated", "true");
    if (simtlab_setting(drawing.config, "memory.integrated"))
        try_setting(&drawing, "cpu.count", PICK(&seed, "0", "1", "2"));
    unsigned percent = PERCENTS[next_random(&seed) % COUNT_OF(PERCENTS)];
    draw_each(&drawing, next_random(&seed), true, 10 + 2 * percent);
    draw_each(&drawing, next_random(&seed), false, percent);
    // With long latencies, a visit to every part in every cycle could take hours.
    if (simtlab_setting(drawing.config, "sim.step"))
        try_setting(&drawing, "sim.max_cycles", "30000");
    if (next_random(&seed) % 4 == 0)
        spoil(&drawing, &seed);
    return drawing.drawn;
}
