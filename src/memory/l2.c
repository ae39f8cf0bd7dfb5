// The L2 as a whole: its settings, making its slices, and filling it outside simulated time.
#include "memory/slice.h"

CACHE_SETTINGS(l2, "the L2, over all slices", 0, "6MiB", "16", "192", "32", "miss", "hashed");
SIMTLAB_NUMBER(latency, "l2.latency", "70", 1, 10000, "L2 cycles",
               "From a slice taking a request, or its fill, to sending the reply");
SIMTLAB_POWER_OF_TWO(width, "l2.width", "32", 1, LINE_BYTES, "bytes",
                     "Data that a slice reads or writes each cycle");
SIMTLAB_POWER_OF_TWO(fetch_size, "l2.fetch", "32", SECTOR_BYTES, LINE_BYTES, "bytes",
                     "The aligned piece that a miss brings from DRAM");
SIMTLAB_SWITCH(write_back, "l2.write_back", "true",
               "Keep written sectors until they are evicted, rather than write them through");
SIMTLAB_NUMBER(dirty_ways, "l2.dirty_ways", "0", 0, 64, "lines",
               "Of a set, that may be dirty before a write sends the oldest to DRAM; 0 for all");
SIMTLAB_SWITCH(write_allocate, "l2.write_allocate", "true", "Give a line to a write that misses");
SIMTLAB_SWITCH(copies_fill, "l2.copies_fill", "true",
               "Copies to the device leave their data in it");
SIMTLAB_NUMBER(atomic_interval, "atomic.interval", "1", 1, 10000, "L2 cycles",
               "Between two atomic operations on one address");
SIMTLAB_NUMBER(atomic_latency, "atomic.latency", "28", 0, 10000, "L2 cycles",
               "That the atomics unit adds to a reply");

static uint64_t slice_count(const Config *config)
{
    return simtlab_setting(config, "memory.partitions") * simtlab_setting(config, "l2.slices");
}

static const char *size_divides(const Config *config)
{
    return cache_size_divides(config, &l2_settings, slice_count(config))
               ? NULL
               : "l2.size must be a multiple of l2.ways x 128 bytes, with one such set or more for "
                 "each of memory.partitions x l2.slices";
}
SIMTLAB_RULE(size_divides);

static const char *policies_have_a_cache(const Config *config)
{
    if (simtlab_number(config, &l2_size) &&
        !config_mechanism(config, parameter_named("memory.model"))->memory.latency)
        return NULL;
    if (!simtlab_selected(config, "l2.policy", "none"))
        return "l2.policy needs an L2, which this l2.size or memory.model leaves out";
    if (!simtlab_selected(config, "l2.prefetch", "none"))
        return "l2.prefetch needs an L2, which this l2.size or memory.model leaves out";
    return NULL;
}
SIMTLAB_RULE(policies_have_a_cache);

void slices_read_delays(Partition *partition)
{
    const Config *config = partition->chip->config;
    Time period = partition->clock.period;
    partition->latency = simtlab_number(config, &latency) * period;
    partition->atomic_interval = simtlab_number(config, &atomic_interval) * period;
    partition->atomic_latency = simtlab_number(config, &atomic_latency) * period;
    halves_read_settings(partition);
}

void slices_create(Partition *partition, unsigned number)
{
    const Chip *chip = partition->chip;
    const Config *config = chip->config;
    partition->width = (unsigned)simtlab_number(config, &width);
    partition->fetch_sectors = (unsigned)simtlab_number(config, &fetch_size) / SECTOR_BYTES;
    partition->dirty_ways = (unsigned)simtlab_number(config, &dirty_ways);
    partition->write_policy = simtlab_number(config, &write_back) ? WRITE_BACK : WRITE_THROUGH;
    partition->write_allocate = simtlab_number(config, &write_allocate);
    partition->is_watched = chip->pressure->period;
    slices_read_delays(partition);
    partition->slices = NEW_ARRAY(chip->arena, Slice, partition->slice_count);
    for (unsigned i = 0; i < partition->slice_count; i++) {
        Slice *slice = &partition->slices[i];
        CachePiece piece = {number * partition->slice_count + i, (unsigned)slice_count(config)};
        Port *port = &chip->crossbar->slices[piece.number];
        *slice = (Slice){
            .partition = partition,
            .number = i,
            .port = port,
            .arbiter = arbiter_create(chip->arena, config, port, chip->counts),
            .cache = cache_create(chip->arena, config, &l2_settings, piece, chip->counts),
            .from_dram = {.arena = chip->arena, .alarm = partition->alarm},
            .replies = {.arena = chip->arena, .alarm = partition->alarm},
            .stalled_since = NEVER,
        };
        port_open(port, chip->outbox, chip->counts, partition->alarm);
        slice->directory = directory_create(slice);
        slice->dram_path = dram_path_create(slice);
        slice_adopt_policy(slice);
    }
}

void partitions_note_copy(const Chip *chip, Partition *const *partitions, uint64_t address,
                          uint64_t size)
{
    // Of a long copy only the end can remain.
    uint64_t kept = smaller(size, 2 * simtlab_number(chip->config, &l2_size));
    if (!kept || !simtlab_number(chip->config, &copies_fill))
        return;
    unsigned each = chip->crossbar->slices_each;
    for (uint64_t line = (address + size - kept) / LINE_BYTES; line * LINE_BYTES < address + size;
         line++) {
        Home home;
        if (crossbar_find_home(chip->crossbar, line, &home))
            cache_preload(partitions[home.slice / each]->slices[home.slice % each].cache,
                          home.line);
    }
}

void partitions_warm(const Chip *chip, Partition *const *partitions, UntimedAccess touch)
{
    Home home = crossbar_home(chip->crossbar, touch.line);
    const Partition *partition = partitions[home.slice / chip->crossbar->slices_each];
    const Slice *slice = &partition->slices[home.slice % chip->crossbar->slices_each];
    if (!slice->cache || (touch.writes && !partition->write_allocate))
        return;
    bool dirties = touch.writes && partition->write_policy == WRITE_BACK;
    cache_warm(slice->cache, home.line,
               touch.writes ? touch.sectors : whole_pieces(touch.sectors, partition->fetch_sectors),
               dirties ? touch.sectors : 0);
    if (dirties && partition->dirty_ways)
        cache_clean(slice->cache, home.line, partition->dirty_ways);
    if (chip->crossbar->has_halves)
        warm_copy(slice, home, touch);
}
