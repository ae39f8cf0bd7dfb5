#include "memory/dram_shape.h"

#define TIMING(name, fallback, help) \
    SIMTLAB_NUMBER(name, "dram." #name, fallback, 0, 100000, "DRAM cycles", help)

SIMTLAB_NUMBER(bank_count, "dram.banks", "16", 1, 64, "banks", "Banks in each channel");
SIMTLAB_POWER_OF_TWO(row_size, "dram.row", "2KiB", LINE_BYTES, 1 << 20, "bytes", "Size of a row");
SIMTLAB_POWER_OF_TWO(width, "dram.width", "32", 1, LINE_BYTES, "bytes",
                     "Data that a channel moves in each cycle of its command clock");
SIMTLAB_NUMBER(queue, "dram.queue", "64", 1, 4096, "requests", "Size of a channel's request store");
SIMTLAB_POLICY(bank_index, "dram.index", "hashed", "index", "How rows are spread over banks");
TIMING(latency, "111", "Time in the controller and the interface, beyond the timings below");
TIMING(cl, "12", "From a read command to its data");
TIMING(wl, "2", "From a write command to its data");
TIMING(rcd, "12", "From activating a row to using it");
TIMING(rp, "12", "From precharging a bank to activating it");
TIMING(ras, "28", "From activating a row to precharging it");
TIMING(rrd, "3", "Between activations of different banks");
TIMING(wr, "10", "From the end of a write to precharging its bank");
TIMING(wtr, "3", "Bus turnaround: from the end of a write to a read command");
TIMING(rtw, "2", "Bus turnaround: from the end of a read to write data");
TIMING(refi, "3420", "Between two refreshes of a bank; zero for none");
TIMING(rfc, "70", "For which a refresh holds its banks");
SIMTLAB_SWITCH(by_bank, "dram.refresh_by_bank", "false",
               "Banks are refreshed in turn while the others work, rather than all at once");

static const char *refresh_leaves_time(const Config *config)
{
    uint64_t interval = simtlab_number(config, &refi);
    uint64_t lost = simtlab_number(config, &rfc) + simtlab_number(config, &rp) +
                    simtlab_number(config, &ras) + simtlab_number(config, &rcd);
    if (interval && simtlab_number(config, &by_bank) &&
        interval < simtlab_number(config, &bank_count))
        return "dram.refresh_by_bank needs a dram.refi of at least dram.banks";
    return interval == 0 || interval > 2 * lost + 2
               ? NULL
               : "dram.refi must be over twice the sum of dram.rfc, dram.rp, dram.ras and dram.rcd";
}
SIMTLAB_RULE(refresh_leaves_time);

RowMap dram_row_map(const Config *config)
{
    return (RowMap){simtlab_first(simtlab_number(config, &row_size) / LINE_BYTES),
                    (unsigned)simtlab_number(config, &bank_count),
                    &config_mechanism(config, &bank_index)->index};
}

DramShape dram_shape(const Config *config)
{
#define READ(name) .name = simtlab_number(config, &(name))
    RowMap rows = dram_row_map(config);
    return (DramShape){
        .rows = rows,
        .width = (unsigned)simtlab_number(config, &width),
        .capacity = (unsigned)simtlab_number(config, &queue),
        .refresh_turns = simtlab_number(config, &by_bank) ? rows.banks : 1,
        .t = {READ(latency), READ(cl), READ(wl), READ(rcd), READ(rp), READ(ras), READ(rrd),
              READ(wr), READ(wtr), READ(rtw), READ(refi), READ(rfc)},
    };
}
