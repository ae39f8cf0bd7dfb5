// Memory partitions: their number, their DRAM, and which addresses each has.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/gpgpusim/import.h"

typedef enum {
    BANKS,
    CCD,
    RRD,
    RCD,
    RAS,
    RP,
    RC,
    CL,
    WL,
    CDLR,
    WR,
    GROUPS,
    CCDL,
    RTPL,
    FIELDS
} Field;

// In the order that they have when they are not named. Early versions stopped before WR.
static const struct {
    const char *name, *key;
} TIMINGS[FIELDS] = {
    {"nbk", "dram.banks"}, {"CCD", NULL},        {"RRD", "dram.rrd"}, {"RCD", "dram.rcd"},
    {"RAS", "dram.ras"},   {"RP", "dram.rp"},    {"RC", NULL},        {"CL", "dram.cl"},
    {"WL", "dram.wl"},     {"CDLR", "dram.wtr"}, {"WR", "dram.wr"},   {"nbkgrp", NULL},
    {"CCDL", NULL},        {"RTPL", NULL},
};

// Returns a bit for each that is given.
static uint64_t read_timings(Import *import, Option *option, uint64_t values[FIELDS])
{
    Fields fields = option_split(import, option->value, ":; ");
    bool named = strchr(option->value, '=');
    uint64_t given = 0;
    for (unsigned i = 0; i < fields.count; i++) {
        Fields pair = option_split(import, fields.text[i], "=");
        Field field = named ? 0 : i;
        while (named && field < FIELDS && strcmp(pair.text[0], TIMINGS[field].name) != 0)
            field++;
        uint64_t value = option_field(import, option, pair.text[named], field == BANKS);
        if (field < FIELDS) {
            values[field] = value;
            given |= simtlab_bit(field);
        } else {
            option_falls_short(import, option, "%s is unknown", fields.text[i]);
        }
    }
    for (Field field = 0; field < (named ? GROUPS : WR); field++)
        if (!(given & simtlab_bit(field)))
            option_refuse(import, option, "lacks %s", TIMINGS[field].name);
    return given;
}

static void import_timings(Import *import, uint64_t burst_cycles)
{
    Option *option = option_take(import, "dram_timing_opt");
    if (option) {
        uint64_t values[FIELDS] = {0};
        uint64_t given = read_timings(import, option, values);
        for (Field field = 0; field < FIELDS; field++)
            if (TIMINGS[field].key && given & simtlab_bit(field))
                option_sets(import, option, TIMINGS[field].key, values[field]);
        // GPGPU-Sim has no refresh, and a fixed gap after a read.
        import_select(import, "dram.refi", "0");
        import_select(import, "dram.rtw", "2");
        if (values[CCD] > burst_cycles)
            option_falls_short(import, option, "bursts can be back to back, whatever CCD is");
        if (values[RC] > values[RAS] + values[RP])
            option_falls_short(import, option, "RC is RAS + RP");
        if (values[GROUPS] > 1)
            option_falls_short(import, option, "there are no bank groups");
    }
    if (option_switch(import, option_take(import, "dram_elimnate_rw_turnaround"), false)) {
        import_select(import, "dram.rtw", "0");
        import_select(import, "dram.wtr", "0");
    }
}

// The bus is the product of three options, so GPGPU-Sim's defaults complete any that are given.
static void import_channel(Import *import)
{
    Option *chips = option_take(import, "n_mem_per_ctrlr");
    Option *bus = option_take(import, "dram_buswidth");
    Option *rate = option_take(import, "dram_data_command_freq_ratio");
    uint64_t bytes = option_number(import, chips, 1, 1) * option_number(import, bus, 1, 4);
    uint64_t beats = option_number(import, rate, 1, 2);
    Option *source = bus ? bus : chips ? chips : rate;
    bytes = smaller(bytes, INT32_MAX);
    option_sets(import, source, "dram.width", bytes * beats);
    option_sets(import, source, "gpu.bus_width",
                8 * bytes * import_setting(import, "memory.partitions"));

    Option *burst = option_take(import, "dram_burst_length");
    uint64_t length = option_number(import, burst, 1, 4);
    if (length * bytes != SECTOR_BYTES)
        option_falls_short(import, burst, "a burst is %d bytes, not %" PRIu64, SECTOR_BYTES,
                           length * bytes);
    import_timings(import, divide_up(length, beats));
}

static void import_controller(Import *import)
{
    static const char *const SCHEDULERS[] = {"fifo", "fr-fcfs"};
    Option *scheduler = option_take(import, "dram_scheduler");
    uint64_t number = option_number(import, scheduler, 0, 0);
    option_selects(import, scheduler, "dram.scheduler", SCHEDULERS[number != 0]);
    if (number >= COUNT_OF(SCHEDULERS))
        option_falls_short(import, scheduler, "there is no such scheduler, so it is fr-fcfs");

    Option *queue = option_take(import, "frfcfs_dram_sched_queue_size");
    uint64_t entries = option_number(import, queue, 0, 0);
    option_sets(import, queue, "dram.queue",
                entries ? entries : parameter_named("dram.queue")->most);

    // GPGPU-Sim counts this in core cycles.
    Option *latency = option_take(import, "dram_latency");
    option_sets(
        import, latency, "dram.latency",
        divide_up(option_number(import, latency, 0, 0) * import_setting(import, "clock.dram"),
                  import_setting(import, "clock.core")));
}

// A letter for each address bit, from the top: Device, Bank, Row, Column, or S for a column within
// a burst. "dramid@N;" before them puts the device at bit N instead.
static void read_mapping(Import *import, Option *option)
{
    enum { ADDRESS_BITS = 64 };
    Fields parts = option_split(import, option->value, "@;");
    bool placed = strcmp(parts.text[0], "dramid") == 0;
    uint64_t device = placed ? option_field(import, option, parts.text[1], 0) : NEVER;
    unsigned bits = 0, columns = 0;
    for (const char *c = placed ? parts.text[2] : option->value; *c; c++) {
        int letter = toupper((unsigned char)*c);
        if (strchr(".| ", letter))
            continue;
        if (!strchr(placed ? "0BRCS" : "0BRCSD", letter))
            option_refuse(import, option, "has '%c' among its address bits", *c);
        bits++;
        columns += letter == 'C' || letter == 'S';
        device = letter == 'D' ? ADDRESS_BITS - bits : device;
    }
    if (bits != ADDRESS_BITS)
        option_refuse(import, option, "has %u address bits, not %d", bits, ADDRESS_BITS);
    if (device >= ADDRESS_BITS || columns >= ADDRESS_BITS) {
        option_refuse(import, option, "does not say which bits choose the channel");
        return;
    }
    option_sets(import, option, "memory.interleave", simtlab_bit((unsigned)device));
    option_sets(import, option, "dram.row", simtlab_bit(columns));
    option_falls_short(import, option, "bank bits come above all of the column bits");
}

static void import_index(Import *import, const char *name, const char *key, const Option *mapping)
{
    Option *option = option_take(import, name);
    bool hashed = option_number(import, option, 0, 0);
    option_selects(import, option ? option : mapping, key, hashed ? "hashed" : "modulo");
    if (hashed)
        option_falls_short(import, option, "the hash is simtlab's own");
}

static void import_addresses(Import *import)
{
    Option *mapping = option_take(import, "mem_addr_mapping");
    Option *mask = option_take(import, "mem_address_mask");
    if (mapping)
        read_mapping(import, mapping);
    else
        option_falls_short(import, mask, "only -gpgpu_mem_addr_mapping is read");
    import_index(import, "memory_partition_indexing", "memory.mapping", mapping);
    import_index(import, "dram_bnk_indexing_policy", "dram.index", mapping);
}

static uint64_t all_slices(const Import *import)
{
    return import_setting(import, "memory.partitions") * import_setting(import, "l2.slices");
}

// Each slice stays as the preset had it, unless the file goes on to describe one.
static void import_partitions(Import *import)
{
    uint64_t set_bytes = import_setting(import, "l2.ways") * LINE_BYTES;
    uint64_t sets = import_setting(import, "l2.size") / set_bytes / all_slices(import);
    // Early versions had one slice in a partition, and no option for it.
    Option *partitions = option_take(import, "n_mem");
    Option *slices = option_take(import, "n_sub_partition_per_mchannel");
    option_sets(import, partitions, "memory.partitions", option_number(import, partitions, 1, 0));
    option_sets(import, slices ? slices : partitions, "l2.slices",
                option_number(import, slices, 1, 1));
    option_sets(import, slices ? slices : partitions, "l2.size",
                sets * set_bytes * all_slices(import));
}

void import_dram(Import *import)
{
    import_partitions(import);
    import_channel(import);
    import_controller(import);
    import_addresses(import);
}
