#include "base/registry.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "simtlab/mechanism.h"

static Registry all;
static Declarations *holding;

const Registry *registry(void)
{
    return &all;
}

void registry_hold(Declarations *held)
{
    holding = held;
}

static void require_room(bool room, bool taken, const char *name)
{
    if (!room)
        panic("too many declarations to add %s", name);
    if (taken)
        panic("%s is declared twice", name);
}

static int compare_names(const void *name, const void *item)
{
    return strcmp(name, (*(const SimtlabCounter *const *)item)->name);
}

static int compare_keys(const void *key, const void *item)
{
    return strcasecmp(key, (*(const SimtlabParameter *const *)item)->key);
}

const SimtlabCounter *find_counter(const char *name)
{
    const SimtlabCounter *const *found =
        bsearch(name, all.counters, all.counter_count, sizeof(void *), compare_names);
    return found ? *found : NULL;
}

// Puts an item in its place among `count` others, which are in order. Every process does this for
// each declaration as it starts.
static void insert(void *items, unsigned count, const void *item,
                   int (*compare)(const void *key, const void *item), const void *key)
{
    const void **sorted = items;
    unsigned low = 0;
    for (unsigned high = count; low < high;) {
        unsigned middle = (low + high) / 2;
        if (compare(key, &sorted[middle]) < 0)
            high = middle;
        else
            low = middle + 1;
    }
    memmove(&sorted[low + 1], &sorted[low], (count - low) * sizeof *sorted);
    sorted[low] = item;
}

void simtlab_declare_parameter(SimtlabParameter *parameter)
{
    if (holding) {
        PUSH(holding->arena, holding->parameters, parameter);
        return;
    }
    require_room(all.parameter_count < SIMTLAB_MAX_PARAMETERS, find_parameter(parameter->key),
                 parameter->key);
    parameter->index = all.parameter_count++;
    insert(all.parameters, parameter->index, parameter, compare_keys, parameter->key);
}

void simtlab_declare_counter(SimtlabCounter *counter)
{
    if (holding) {
        PUSH(holding->arena, holding->counters, counter);
        return;
    }
    require_room(all.counter_count < SIMTLAB_MAX_COUNTERS, find_counter(counter->name),
                 counter->name);
    counter->index = all.counter_count++;
    insert(all.counters, counter->index, counter, compare_names, counter->name);
}

static bool comes_after(const SimtlabMechanism *a, const SimtlabMechanism *b)
{
    int order = strcmp(a->seam, b->seam);
    return (order ? order : strcmp(a->name, b->name)) > 0;
}

void simtlab_declare_mechanism(const SimtlabMechanism *mechanism)
{
    if (holding) {
        PUSH(holding->arena, holding->mechanisms, mechanism);
        return;
    }
    require_room(all.mechanism_count < MAX_MECHANISMS,
                 find_mechanism(mechanism->seam, mechanism->name), mechanism->name);
    unsigned at = all.mechanism_count++;
    for (; at > 0 && comes_after(all.mechanisms[at - 1], mechanism); at--)
        all.mechanisms[at] = all.mechanisms[at - 1];
    all.mechanisms[at] = mechanism;
}

void simtlab_declare_rule(SimtlabRule *rule)
{
    if (holding) {
        PUSH(holding->arena, holding->rules, rule);
        return;
    }
    require_room(all.rule_count < MAX_RULES, false, "a rule");
    all.rules[all.rule_count++] = rule;
}

const SimtlabParameter *find_parameter(const char *key)
{
    const SimtlabParameter *const *found =
        bsearch(key, all.parameters, all.parameter_count, sizeof(void *), compare_keys);
    return found ? *found : NULL;
}

const SimtlabMechanism *find_mechanism(const char *seam, const char *name)
{
    for (unsigned i = 0; i < all.mechanism_count; i++) {
        const SimtlabMechanism *mechanism = all.mechanisms[i];
        if (strcmp(mechanism->seam, seam) == 0 && strcasecmp(mechanism->name, name) == 0)
            return mechanism;
    }
    return NULL;
}

const SimtlabCounter *counter_named(const char *name)
{
    const SimtlabCounter *counter = find_counter(name);
    if (!counter)
        panic("no counter is called %s", name);
    return counter;
}

void *mechanism_create(const SimtlabMechanism *mechanism, const SimtlabSite *site)
{
    return mechanism->create ? mechanism->create(site) : NULL;
}
