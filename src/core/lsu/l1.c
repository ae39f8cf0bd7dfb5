// What happens to one transaction: the L1 and the constant cache, and the requests that leave them.
#include "core/lsu/lsu.h"

CACHE_SETTINGS(l1, "a core's L1 data cache", 0, "128KiB", "16", "512", "32", "fill", "hashed");
SIMTLAB_NUMBER(latency, "l1.latency", "28", 1, 10000, "core cycles",
               "From a load that hits to an instruction that depends on it; a miss pays it too");
SIMTLAB_CHOICE(fetch_size, "l1.fetch", "sector", "sector|line", "What a miss brings in");
SIMTLAB_CHOICE(global_writes, "l1.write", "through", "through|evict",
               "Whether a global store updates a sector that the L1 holds, or removes it");
SIMTLAB_CHOICE(local_writes, "l1.local_write", "through", "through|evict|back",
               "The same for local stores, which can also stay in the L1 until evicted");
SIMTLAB_SWITCH(write_allocate, "l1.write_allocate", "true", "Give a line to a store that misses");
SIMTLAB_SWITCH(partial_allocate, "l1.partial_allocate", "true",
               "Even to a global store that fills none of its sectors");
SIMTLAB_SWITCH(global_loads, "l1.global_loads", "true",
               "Keep what any global load reads, and not only those marked .nc or .ca");
SIMTLAB_SWITCH(
    posts_writes, "l1.posted_writes", "false",
    "A block may leave before its stores are acknowledged, unless its kernel has fences");

CACHE_SETTINGS(constant, "a core's constant cache", LINE_BYTES, "64KiB", "8", "8", "64", "fill",
               "modulo");
SIMTLAB_NUMBER(constant_latency, "constant.latency", "28", 1, 10000, "core cycles",
               "From a constant load that hits to an instruction that depends on it");

SIMTLAB_COUNTER(writes, "l1.writes", "sectors", "The accesses that were stores");
SIMTLAB_COUNTER(bypasses, "l1.bypasses", "sectors", "The misses that a policy sent past the L1");
SIMTLAB_COUNTER(prefetches, "l1.prefetches", "sectors", "Fetched for no load");
SIMTLAB_COUNTER(write_misses, "l1.write_misses", "sectors", "The misses that were stores");

static const char *sizes_divide(const Config *config)
{
    if (!cache_size_divides(config, &l1_settings, 1))
        return "l1.size must be a multiple of l1.ways x 128 bytes";
    if (!cache_size_divides(config, &constant_settings, 1))
        return "constant.size must be a multiple of constant.ways x 128 bytes";
    return NULL;
}
SIMTLAB_RULE(sizes_divide);

unsigned l1_latency(const Config *config)
{
    return (unsigned)simtlab_number(config, &latency);
}

void l1_create(Lsu *lsu)
{
    const Chip *chip = lsu->core->chip;
    const Config *config = chip->config;
    lsu->l1 = cache_create(chip->arena, config, &l1_settings, WHOLE_CACHE, chip->counts);
    lsu->watcher = (CacheWatcher){lsu, .replaced = note_replacement};
    if (lsu->l1)
        cache_watch(lsu->l1, &lsu->watcher);
    lsu->constants =
        cache_create(chip->arena, config, &constant_settings, WHOLE_CACHE, chip->counts);
    lsu->l1_latency = l1_latency(config);
    lsu->constant_latency = (unsigned)simtlab_number(config, &constant_latency);
    lsu->fetch_with = simtlab_number(config, &fetch_size) ? WHOLE_LINE : 0;
    lsu->global_writes = (WritePolicy)simtlab_number(config, &global_writes);
    lsu->local_writes = (WritePolicy)simtlab_number(config, &local_writes);
    lsu->posts_writes = simtlab_number(config, &posts_writes);
    lsu->write_allocate = simtlab_number(config, &write_allocate);
    lsu->partial_allocate = simtlab_number(config, &partial_allocate);
    lsu->keeps_global_loads = simtlab_number(config, &global_loads);
}

void lsu_invalidate(Lsu *lsu, bool keep_dirty)
{
    lsu->core->port->emptied = lsu->core->now * lsu->core->chip->periods.core;
    if (lsu->l1)
        cache_invalidate(lsu->l1, keep_dirty);
    if (!keep_dirty)
        cache_invalidate(lsu->constants, false);
    if (lsu->blocked)
        lsu->core->lsu_wake = 0;
}

static void report(const Lsu *lsu, const MemoryOp *op, const Footprint *footprint,
                   SimtlabLookup outcome)
{
    const Core *core = lsu->core;
    if (!core->sink->memory)
        return;
    const WarpSlot *warp = op->write_back.warp;
    OpClass class = class_of(op->access.instruction);
    unsigned kind = class == CLASS_ATOMIC  ? SIMTLAB_ATOMICS
                    : class == CLASS_STORE ? SIMTLAB_STORES
                                           : SIMTLAB_LOADS;
    core->sink->memory(core->sink->self, &(SimtlabTransaction){core->now, core->number, warp->index,
                                                               warp->home->block->number,
                                                               &op->access.instruction->timing,
                                                               footprint->line, footprint->sectors,
                                                               kind, outcome, warp->home->kernel});
}

void write_back_eviction(Core *core, Footprint eviction)
{
    if (!eviction.sectors)
        return;
    EACH_BIT (sector, eviction.sectors)
        eviction.bytes[sector] = UINT32_MAX;
    core_send(core, REQUEST_WRITE, &eviction, FOR_NOBODY);
}

static Request *send_for(Lsu *lsu, MemoryOp *op, RequestKind kind, const Footprint *footprint)
{
    Request *request = warp_send(lsu->core, op->write_back.warp, kind, footprint, FOR_ACCESS);
    request->owner = op;
    op->unfinished++;
    return request;
}

static unsigned read_through(Lsu *lsu, MemoryOp *op, const Footprint *footprint, Purpose purpose,
                             unsigned with)
{
    Core *core = lsu->core;
    bool is_l1 = purpose == FOR_L1;
    const WarpSlot *warp = op->write_back.warp;
    CacheRead read = {footprint->line,     footprint->sectors, with, crossbar_full(core), op,
                      .owner = warp->owner};
    CacheResult result = cache_read(is_l1 ? lsu->l1 : lsu->constants, read);
    if (result.status > CACHE_MISS)
        return result.status;
    if (is_l1 && core->sink->memory)
        report(lsu, op, footprint,
               result.status == CACHE_HIT ? SIMTLAB_L1_HIT
               : result.forward           ? SIMTLAB_L1_MISS
                                          : SIMTLAB_L1_MERGE);
    if (is_l1 && result.status == CACHE_HIT)
        count_hit(lsu, result.owner, warp->owner, footprint->sectors);
    if (result.late_prefetch)
        count_late_prefetch(lsu);
    if (result.forward)
        warp_send(core, warp, REQUEST_READ,
                  &(Footprint){.line = footprint->line, .sectors = result.forward}, purpose)
            ->owner = op; // a hint for look_ahead
    write_back_eviction(core, result.eviction);
    op->unfinished += result.status == CACHE_MISS;
    op->write_back.cycle =
        larger(op->write_back.cycle, core->now + (is_l1 ? lsu->l1_latency : lsu->constant_latency));
    return NOT_BLOCKED;
}

unsigned l1_read(Lsu *lsu, MemoryOp *op, const Footprint *footprint)
{
    return read_through(lsu, op, footprint, FOR_L1, lsu->fetch_with);
}

unsigned l1_bypass(Lsu *lsu, MemoryOp *op, const Footprint *footprint)
{
    if (crossbar_full(lsu->core))
        return CACHE_NEXT_LEVEL_FULL;
    send_for(lsu, op, REQUEST_READ, footprint);
    report(lsu, op, footprint, SIMTLAB_L1_BYPASSED);
    cache_bypass(lsu->l1, footprint->line, footprint->sectors);
    simtlab_count(lsu->core->counts, &bypasses, count_sectors(footprint->sectors));
    return NOT_BLOCKED;
}

#define LOAD_HINTS (ONLY(FLAG_L1_NO_ALLOCATE) | RANGE(FLAG_L2_64B, FLAG_L2_256B))

static bool passes_l1_by(const Lsu *lsu, const Instruction *load, const Footprint *footprint)
{
    CacheRead probe = {.line = footprint->line, .sectors = footprint->sectors};
    return has_flag(load, FLAG_CG) ||
           (has_flag(load, FLAG_L1_NO_ALLOCATE) && cache_look(lsu->l1, probe).status != CACHE_HIT);
}

bool l1_prefetch(Lsu *lsu, uint64_t line)
{
    Core *core = lsu->core;
    CacheResult result =
        cache_read(lsu->l1, (CacheRead){line, WHOLE_LINE, .next_level_full = crossbar_full(core)});
    if (result.forward)
        core_send(core, REQUEST_READ, &(Footprint){.line = line, .sectors = result.forward},
                  FOR_L1);
    simtlab_count(core->counts, &prefetches, count_sectors(result.forward));
    write_back_eviction(core, result.eviction);
    return result.forward;
}

// A miss brings the aligned 64, 128 or 256 bytes round each sector.
static unsigned read_with_hints(Lsu *lsu, MemoryOp *op, const Footprint *footprint)
{
    const Instruction *load = op->access.instruction;
    unsigned with = lsu->fetch_with;
    if (has_flag(load, FLAG_L2_64B))
        with |= (footprint->sectors & 0x3 ? 0x3 : 0) | (footprint->sectors & 0xc ? 0xc : 0);
    else if (load->flags & RANGE(FLAG_L2_128B, FLAG_L2_256B))
        with = WHOLE_LINE;
    unsigned awaited = op->unfinished;
    unsigned blocked = read_through(lsu, op, footprint, FOR_L1, with);
    if (has_flag(load, FLAG_L2_256B) && op->unfinished > awaited)
        l1_prefetch(lsu, footprint->line ^ 1);
    return blocked;
}

CacheResult l1_write(Lsu *lsu, const Footprint *footprint, WritePolicy policy, bool allocate,
                     uint64_t owner)
{
    CacheResult result = cache_write(lsu->l1, footprint, policy, allocate, owner);
    simtlab_count(lsu->core->counts, &writes, count_sectors(footprint->sectors));
    simtlab_count(lsu->core->counts, &write_misses, count_sectors(result.missed));
    return result;
}

static bool store_allocates(const Lsu *lsu, const Transaction *transaction)
{
    if (lsu->partial_allocate || transaction->space == SPACE_LOCAL)
        return lsu->write_allocate;
    for (unsigned sector = 0; sector < LINE_SECTORS; sector++)
        if (transaction->footprint.bytes[sector] == UINT32_MAX)
            return lsu->write_allocate;
    return false;
}

static void write_through(Lsu *lsu, MemoryOp *op, const Transaction *transaction)
{
    const Footprint *footprint = &transaction->footprint;
    CacheResult result = {.forward = footprint->sectors};
    if (lsu->l1) {
        WritePolicy policy = has_flag(op->access.instruction, FLAG_CG) ? WRITE_EVICT
                             : transaction->space == SPACE_LOCAL       ? lsu->local_writes
                                                                       : lsu->global_writes;
        result = l1_write(lsu, footprint, policy, store_allocates(lsu, transaction),
                          op->write_back.warp->owner);
    }
    report(lsu, op, footprint,
           !lsu->l1        ? SIMTLAB_L1_BYPASSED
           : result.missed ? SIMTLAB_L1_MISS
                           : SIMTLAB_L1_HIT);
    const WarpSlot *warp = op->write_back.warp;
    if (result.forward && lsu->posts_writes && !warp->warp->grid->launch.program->has_fences)
        warp_send(lsu->core, warp, REQUEST_WRITE, footprint, FOR_NOBODY);
    else if (result.forward)
        send_for(lsu, op, REQUEST_WRITE, footprint);
    write_back_eviction(lsu->core, result.eviction);
}

static Request **strong_bucket(Lsu *lsu, uint64_t line)
{
    return &lsu->strong[line % STRONG_BUCKETS];
}

// It goes past the L1, and is performed at its slice.
static void send_strong(Lsu *lsu, MemoryOp *op, const Transaction *transaction)
{
    OpClass class = class_of(op->access.instruction);
    RequestKind kind = class == CLASS_LOAD    ? REQUEST_READ
                       : class == CLASS_STORE ? REQUEST_WRITE
                                              : REQUEST_ATOMIC;
    Request *request = send_for(lsu, op, kind, &transaction->footprint);
    request->access = &op->access;
    request->lanes = transaction->lanes;
    request->repeats = kind == REQUEST_ATOMIC ? most_repeats(&op->access, transaction->lanes) : 0;

    Request **bucket = strong_bucket(lsu, transaction->footprint.line);
    request->next = *bucket;
    *bucket = request;
    lsu->strong_count++;
    if (lsu->l1 && kind != REQUEST_READ)
        cache_drop(lsu->l1, transaction->footprint.line, transaction->footprint.sectors);
}

// A plain access takes effect here, so it must not overtake a strong one still on its way.
static bool overtakes_strong(Lsu *lsu, const Footprint *footprint, bool is_write)
{
    for (const Request *other = *strong_bucket(lsu, footprint->line); other; other = other->next) {
        if (other->footprint.line != footprint->line || (!is_write && other->kind == REQUEST_READ))
            continue;
        for (unsigned sector = 0; sector < LINE_SECTORS; sector++)
            if (other->footprint.bytes[sector] & footprint->bytes[sector])
                return true;
    }
    return false;
}

unsigned l1_access(Lsu *lsu, MemoryOp *op, const Transaction *transaction)
{
    const Instruction *instruction = op->access.instruction;
    const Footprint *footprint = &transaction->footprint;
    bool is_load = !writes_memory(instruction);
    bool strong = transaction->space == SPACE_GLOBAL && is_strong(instruction);
    if (transaction->space == SPACE_CONST)
        return read_through(lsu, op, footprint, FOR_CONSTANTS, WHOLE_LINE);
    if (!strong && lsu->strong_count && overtakes_strong(lsu, footprint, !is_load))
        return BLOCKED_BY_ORDER;
    if (lsu->ideals.cache && is_load && !strong) {
        op->write_back.cycle = larger(op->write_back.cycle, lsu->core->now + lsu->l1_latency);
        return NOT_BLOCKED;
    }
    bool may_keep = lsu->keeps_global_loads || transaction->space != SPACE_GLOBAL ||
                    instruction->flags & (ONLY(FLAG_NC) | ONLY(FLAG_CA));
    if (is_load && lsu->l1 && !strong && may_keep) {
        if (!(instruction->flags & (ONLY(FLAG_CG) | LOAD_HINTS)))
            return lsu->is_routed ? l1_route(lsu, op, footprint) : l1_read(lsu, op, footprint);
        if (!passes_l1_by(lsu, instruction, footprint))
            return read_with_hints(lsu, op, footprint);
    }

    if (crossbar_full(lsu->core))
        return CACHE_NEXT_LEVEL_FULL;
    if (strong || is_load)
        report(lsu, op, footprint, SIMTLAB_L1_BYPASSED);
    if (strong)
        send_strong(lsu, op, transaction);
    else if (is_load)
        send_for(lsu, op, REQUEST_READ, footprint);
    else
        write_through(lsu, op, transaction);
    return NOT_BLOCKED;
}

static void l1_data_arrived(void *context, void *op)
{
    Lsu *lsu = context;
    finish_part(lsu, op, lsu->core->now + lsu->l1_latency);
}

static void constant_arrived(void *context, void *op)
{
    Lsu *lsu = context;
    finish_part(lsu, op, lsu->core->now + lsu->constant_latency);
}

static void forget_strong(Lsu *lsu, const Request *request)
{
    Request **link = strong_bucket(lsu, request->footprint.line);
    while (*link != request)
        link = &(*link)->next;
    *link = request->next;
    lsu->strong_count--;
}

// Every reply comes here, since each returns a credit.
void lsu_reply(Lsu *lsu, const Request *request)
{
    Core *core = lsu->core;
    const Footprint *footprint = &request->footprint;
    if (request->purpose == FOR_L1)
        write_back_eviction(
            core, cache_fill(lsu->l1, footprint->line, footprint->sectors, l1_data_arrived, lsu));
    else if (request->purpose == FOR_CONSTANTS)
        cache_fill(lsu->constants, footprint->line, footprint->sectors, constant_arrived, lsu);
    else if (request->purpose == FOR_ACCESS)
        finish_part(lsu, request->owner,
                    core->now + (request->kind == REQUEST_WRITE ? 1 : lsu->l1_latency));
    if (request->access && request->purpose == FOR_ACCESS)
        forget_strong(lsu, request);
    if (lsu->blocked)
        core->lsu_wake = 0;
}
