// RegLess's operand staging unit; see regless.c. An entry is reserved from its region's admission
// until its value is erased, or else until the region has drained. A live value then stays until
// its room is wanted.
#include "policy/regfile/regless/staging.h"

#include <math.h>

#include "policy/regfile/regless/backing.h"

SIMTLAB_NUMBER(entries, "regless.entries", "512", 1, 1 << 15, "registers",
               "In a core's operand staging units, a warp's worth each");
SIMTLAB_NUMBER(banks, "regless.banks", "8", 1, SIMTLAB_MOST_REGION_BANKS, "banks",
               "In a scheduler's unit; each has a read, a write and a preload every cycle");

SIMTLAB_COUNTER(preloads, "regless.preloads", "registers", "That a region needed on entry");
SIMTLAB_COUNTER(lookups, "regless.lookups", "registers", "Looked up in the staging unit's tags");
SIMTLAB_COUNTER(reads, "regless.reads", "registers", "Read from the staging unit");
SIMTLAB_COUNTER(writes, "regless.writes", "registers", "Written to the staging unit");
SIMTLAB_ENERGY(energy, "energy.regless_staging", "The operand staging units, and their tags");

static unsigned bank_size(const SimtlabConfig *config)
{
    return (unsigned)(simtlab_number(config, &entries) / simtlab_number(config, &banks) /
                      simtlab_setting(config, "core.schedulers"));
}

static const char *banks_have_entries(const SimtlabConfig *config)
{
    return simtlab_selected(config, "regfile.model", "regless") && !bank_size(config)
               ? "regless.entries must be at least regless.banks x core.schedulers"
               : NULL;
}
SIMTLAB_RULE(banks_have_entries);

enum { DECOMPRESSION_CYCLES = 3 };

typedef struct {
    uint16_t warp, reg; // the second is zero while it is free
    bool is_dirty;
    bool is_active;      // wanted, or awaiting a result, so that it cannot be evicted
    SimtlabLanes wanted; // the lanes whose region has it reserved
    uint64_t used;
} Entry;

typedef struct {
    Entry *entries;
    unsigned active;
    uint64_t read_free, write_free, tags_free;
} Bank;

struct Staging {
    SimtlabLifetimes lifetimes;
    Backing *backing;
    Eased *eased;
    void *self;
    const uint64_t *now;
    uint64_t *counts;
    SimtlabRegionLimits limits;
    Entry **tags; // by warp and register
    uint64_t clock;
    Bank banks[SIMTLAB_MOST_REGION_BANKS];
    uint64_t preloaded[SIMTLAB_MAX_SLOTS]; // for each warp
};

static Entry **tag_of(const Staging *staging, unsigned warp, unsigned reg)
{
    return &staging->tags[simtlab_value_index(&staging->lifetimes, warp, reg)];
}

static unsigned bank_of(const Staging *staging, unsigned warp, unsigned reg)
{
    return (warp + reg) % staging->limits.banks;
}

// Takes a bank's port, and returns the cycle at which it does.
static uint64_t take_port(uint64_t *free, uint64_t cycle)
{
    *free = simtlab_later(*free, cycle) + 1;
    return *free - 1;
}

// After any change to a value: it may have become evictable, or be erased and invalidated.
static void review(void *self, unsigned warp, unsigned reg)
{
    Staging *staging = self;
    const SimtlabValue *value = simtlab_value(&staging->lifetimes, warp, reg);
    Entry *entry = *tag_of(staging, warp, reg);
    if (!value->live && !value->writing)
        backing_invalidate(staging->backing, warp, reg);
    if (!entry)
        return;
    bool is_active = entry->wanted || value->writing;
    staging->banks[bank_of(staging, warp, reg)].active += is_active - entry->is_active;
    if (entry->is_active && !is_active)
        staging->eased(staging->self);
    entry->is_active = is_active;
    entry->used = ++staging->clock;
    if (!is_active && !value->live) {
        *entry = (Entry){0};
        *tag_of(staging, warp, reg) = NULL;
    }
}

// A free entry, else the least recently used that is clean, else that is dirty; or NULL.
static Entry *take_entry(Staging *staging, unsigned warp, unsigned reg)
{
    Entry *first = staging->banks[bank_of(staging, warp, reg)].entries;
    Entry *victim = NULL;
    for (Entry *each = first; each < first + staging->limits.in_bank; each++)
        if (!each->is_active && (!victim || each->is_dirty < victim->is_dirty ||
                                 (each->is_dirty == victim->is_dirty && each->used < victim->used)))
            victim = each;
    if (!victim)
        return NULL;
    Entry old = *victim;
    *victim = (Entry){.warp = (uint16_t)warp, .reg = (uint16_t)reg};
    if (old.reg) {
        SimtlabValue *value = simtlab_value(&staging->lifetimes, old.warp, old.reg);
        if (old.is_dirty)
            backing_evict(staging->backing, (SimtlabPart){old.warp, value->live}, old.reg, warp);
        simtlab_count(staging->counts, &reads, old.is_dirty);
        value->missing = value->live;
        *tag_of(staging, old.warp, old.reg) = NULL;
        simtlab_recheck(staging->lifetimes.stage, old.warp);
    }
    return *tag_of(staging, warp, reg) = victim;
}

static void fill(Staging *staging, unsigned warp, unsigned reg)
{
    if (!*tag_of(staging, warp, reg))
        return;
    simtlab_value(&staging->lifetimes, warp, reg)->missing = 0;
    simtlab_count(staging->counts, &writes, 1);
}

static void brought(void *self, unsigned warp, unsigned reg)
{
    Staging *staging = self;
    fill(staging, warp, reg);
    if (!backing_is_busy(staging->backing, warp))
        staging->eased(staging->self);
}

void staging_preload(Staging *staging, unsigned warp, unsigned reg)
{
    uint64_t cycle =
        take_port(&staging->banks[bank_of(staging, warp, reg)].tags_free, *staging->now) + 1;
    simtlab_count(staging->counts, &preloads, 1);
    simtlab_count(staging->counts, &lookups, 1);
    if (simtlab_value(&staging->lifetimes, warp, reg)->missing &&
        backing_fetch(staging->backing, warp, reg)) {
        fill(staging, warp, reg);
        cycle += DECOMPRESSION_CYCLES;
    }
    staging->preloaded[warp] = simtlab_later(staging->preloaded[warp], cycle);
}

uint64_t staging_ready_at(const Staging *staging, unsigned warp)
{
    return backing_is_busy(staging->backing, warp) ? UINT64_MAX : staging->preloaded[warp];
}

// Lanes that come in part of the way through have finished with some of a region's values.
static bool is_needed(const Entrants *entrants, const SimtlabRegionValue *named)
{
    return named->last >= entrants->pc;
}

// A value that other lanes need is preloaded too, since this region's writes are merged into it.
static void reserve(Staging *staging, const Entrants *entrants, SimtlabPart part,
                    const SimtlabRegionValue *named)
{
    Entry *entry = *tag_of(staging, part.warp, named->reg);
    entry->wanted |= part.lanes;
    review(staging, part.warp, named->reg);
    SimtlabLanes undefined = entrants->pc == entrants->region->first ? part.lanes : 0;
    if (named->is_input ||
        simtlab_value(&staging->lifetimes, part.warp, named->reg)->missing & ~undefined)
        staging_preload(staging, part.warp, named->reg);
}

uint64_t staging_admit(Staging *staging, const Entrants *entrants)
{
    const SimtlabRegion *region = entrants->region;
    const SimtlabPart *end = entrants->parts + entrants->count;
    // What is staged already goes first, so that the rest cannot evict it.
    for (const SimtlabPart *part = entrants->parts; part < end; part++)
        for (unsigned i = 0; i < region->count; i++)
            if (is_needed(entrants, &region->values[i]) &&
                *tag_of(staging, part->warp, region->values[i].reg))
                reserve(staging, entrants, *part, &region->values[i]);
    uint64_t lacking = 0;
    for (const SimtlabPart *part = entrants->parts; part < end; part++)
        for (unsigned i = 0; i < region->count; i++) {
            if (!is_needed(entrants, &region->values[i]) ||
                *tag_of(staging, part->warp, region->values[i].reg))
                continue;
            if (take_entry(staging, part->warp, region->values[i].reg))
                reserve(staging, entrants, *part, &region->values[i]);
            else
                lacking |= simtlab_bit(part->warp);
        }
    return lacking;
}

bool staging_has_room(const Staging *staging, const Entrants *entrants)
{
    const SimtlabRegion *region = entrants->region;
    unsigned needed[SIMTLAB_MOST_REGION_BANKS] = {0};
    for (const SimtlabPart *part = entrants->parts; part < entrants->parts + entrants->count;
         part++)
        for (unsigned i = 0; i < region->count; i++) {
            const Entry *entry = *tag_of(staging, part->warp, region->values[i].reg);
            unsigned bank = bank_of(staging, part->warp, region->values[i].reg);
            needed[bank] += !entry || !entry->is_active;
            if (staging->banks[bank].active + needed[bank] > staging->limits.in_bank)
                return false;
        }
    return true;
}

bool staging_is_idle(const Staging *staging)
{
    for (unsigned i = 0; i < staging->limits.banks; i++)
        if (staging->banks[i].active)
            return false;
    return true;
}

// Serves all that would have gone to the main file.
static void use_banks(Staging *staging, SimtlabOperands *operands, bool is_write)
{
    for (unsigned i = 0; i < operands->count; i++) {
        Bank *bank = &staging->banks[bank_of(staging, operands->part.warp, operands->registers[i])];
        uint64_t *port = is_write ? &bank->write_free : &bank->read_free;
        operands->cycle = simtlab_later(operands->cycle, take_port(port, *staging->now));
    }
    simtlab_count(staging->counts, is_write ? &writes : &reads, operands->count);
    simtlab_count(staging->counts, &lookups, operands->count);
    operands->count = 0;
}

void staging_read(Staging *staging, SimtlabOperands *operands, const SimtlabRegion *region)
{
    SimtlabPart part = operands->part;
    use_banks(staging, operands, false);
    simtlab_note_read(&staging->lifetimes, operands);
    for (unsigned i = 0; i < region->count; i++) {
        Entry *entry = *tag_of(staging, part.warp, region->values[i].reg);
        uint32_t last = region->values[i].is_output ? region->last : region->values[i].last;
        bool is_last = last == operands->instruction->pc;
        if (entry && is_last)
            entry->wanted &= ~part.lanes;
        // Lanes that had too little room may be about to write an entry that they never reserved.
        if (entry && (is_last || !entry->is_active))
            review(staging, part.warp, region->values[i].reg);
    }
}

void staging_write(Staging *staging, SimtlabOperands *results)
{
    unsigned warp = results->part.warp;
    use_banks(staging, results, true);
    simtlab_note_write(&staging->lifetimes, results);
    for (unsigned i = 0; i < results->instruction->write_count; i++) {
        unsigned reg = results->instruction->writes[i];
        SimtlabValue *value = simtlab_value(&staging->lifetimes, warp, reg);
        Entry *entry = *tag_of(staging, warp, reg);
        if (entry) {
            entry->is_dirty |= results->active != 0;
            if (entry->is_dirty && !value->missing)
                backing_invalidate(staging->backing, warp, reg);
            review(staging, warp, reg);
        } else if (value->live & results->active) {
            value->missing |= value->live & results->active;
            backing_write(staging->backing, warp, reg);
        }
    }
}

void staging_save(Staging *staging, unsigned warp, SimtlabContext *context)
{
    for (unsigned i = 0; i < staging->lifetimes.registers[warp]; i++) {
        Entry *entry = *tag_of(staging, warp, SIMTLAB_PREDICATES + i);
        if (entry)
            entry->wanted = 0;
    }
    simtlab_save_lifetimes(&staging->lifetimes, warp, context);
}

SimtlabLifetimes *staging_lifetimes(Staging *staging)
{
    return &staging->lifetimes;
}

SimtlabRegionLimits staging_limits(const SimtlabConfig *config)
{
    return (SimtlabRegionLimits){.banks = (uint16_t)simtlab_number(config, &banks),
                                 .in_bank = (uint16_t)bank_size(config)};
}

Staging *staging_create(const SimtlabSite *site, Eased *eased, void *self)
{
    Staging *staging = simtlab_allocate(site->arena, 1, sizeof *staging);
    *staging = (Staging){
        simtlab_lifetimes(site, review, staging),
        backing_create(site, brought, staging),
        eased,
        self,
        site->groups->now,
        site->counts,
        staging_limits(site->config),
        .tags = (Entry **)simtlab_allocate(site->arena, site->warps,
                                           SIMTLAB_REGISTERS * sizeof(Entry *)),
    };
    for (unsigned i = 0; i < staging->limits.banks; i++)
        staging->banks[i].entries =
            simtlab_allocate(site->arena, staging->limits.in_bank, sizeof(Entry));
    return staging;
}

// Its wires are shorter than the millimetre of a 128 KiB file by as much as its side is. Tags are
// of two bytes, and come with the live lanes of every register that kernels may name.
void staging_describe(const SimtlabConfig *config, SimtlabStorage *storage)
{
    unsigned width = (unsigned)simtlab_setting(config, "warp.width");
    unsigned bank_count =
        (unsigned)(simtlab_number(config, &banks) * simtlab_setting(config, "core.schedulers"));
    uint64_t count = (uint64_t)bank_size(config) * bank_count;
    SimtlabStructure data = {"staging unit",  count * width * 4, bank_count,
                             .reads = &reads, .writes = &writes, .energy = &energy};
    SimtlabStructure tags = {"tags and live lanes",
                             2 * count + storage->main_registers / 8,
                             bank_count,
                             .access_bytes = 2 + width / 8,
                             .reads = &lookups,
                             .energy = &energy};
    data.distance = (unsigned)(1000 * sqrt((double)data.bytes / (128 << 10)));
    simtlab_add_structure(storage, data);
    simtlab_add_structure(storage, tags);
    backing_describe(config, storage);
    storage->main_registers = 0;
}
