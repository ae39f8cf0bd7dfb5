#include "random_settings.h"

#include <stdlib.h>
#include <string.h>

bool is_valid(const char *settings)
{
    Arena *arena = arena_create();
    Config *config = config_create(arena);
    char *rest = arena_format(arena, "%s", settings);
    Error error;
    bool valid = config_load(config, strsep(&rest, " "), &error);
    while (valid && rest)
        valid = config_assign(config, strsep(&rest, " "), &error);
    valid = valid && config_check(config, &error);
    arena_destroy(arena);
    return valid;
}

const char *with_if_valid(const char *settings, const char *key, const char *value)
{
    const char *longer = TEXT("%s %s=%s", settings, key, value);
    return is_valid(longer) ? longer : settings;
}

const char *random_word(const SimtlabParameter *parameter, uint64_t *seed)
{
    Words words = parameter_choices(lasting_arena(), parameter);
    for (;;) { // other tests declare faulty mechanisms, which have no summary
        const char *word = words.items[next_random(seed) % words.count];
        const SimtlabMechanism *mechanism = find_mechanism(parameter->choices, word);
        if (!mechanism || *mechanism->summary)
            return word;
    }
}

// A mechanism's parameters start with its name.
static bool belongs_to_one_of(const SimtlabParameter *parameter, Mechanisms mechanisms)
{
    EACH (mechanism, mechanisms) {
        char *prefix = TEXT("%s.", (*mechanism)->name);
        for (char *dash; (dash = strchr(prefix, '-'));)
            *dash = '_';
        if (strncmp(parameter->key, prefix, strlen(prefix)) == 0)
            return true;
    }
    return false;
}

// Its default, or a half, a quarter and so on of that, so that its structures fill and its spells
// end.
static const char *random_value(const Config *config, const SimtlabParameter *parameter,
                                uint64_t *seed)
{
    if (parameter->kind != SIMTLAB_KIND_NUMBER)
        return random_word(parameter, seed);
    uint64_t value = simtlab_number(config, parameter) >> next_random(seed) % 5;
    return TEXT("%lu", larger(value, parameter->least));
}

const char *with_smaller_structures(const char *settings, uint64_t *seed)
{
    const Registry *all = registry();
    Rig *rig = rig_for("%s sim.functional=true", settings);
    Mechanisms selected = config_selected(lasting_arena(), rig->config);
    for (unsigned i = 0; i < all->parameter_count; i++)
        if (all->parameters[i]->kind != SIMTLAB_KIND_TEXT &&
            belongs_to_one_of(all->parameters[i], selected))
            settings = with_if_valid(settings, all->parameters[i]->key,
                                     random_value(rig->config, all->parameters[i], seed));
    simtlab_device_close(rig->device);
    return settings;
}

Seeds seeds_from(const char *variable, uint64_t usual_count)
{
    const char *chosen = getenv(variable);
    char *rest = NULL;
    uint64_t first = chosen ? strtoull(chosen, &rest, 10) : 1;
    return (Seeds){first, rest && *rest ? strtoull(rest + 1, NULL, 10) : usual_count};
}
