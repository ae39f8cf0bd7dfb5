#include "memory/link.h"

SIMTLAB_NUMBER(bandwidth, "link.bandwidth", "12000", 1, 1 << 24, "MB/s",
               "That a GPU's PCIe link carries in each direction, in large packets");
SIMTLAB_NUMBER(latency, "link.latency", "500", 0, 1 << 20, "ns", "To cross the link, one way");
SIMTLAB_NUMBER(header, "link.header", "24", 0, 256, "bytes",
               "Sent with each request that a core makes across the link, and with its reply");

SIMTLAB_COUNTER(bytes_in, "link.bytes_in", "bytes", "That crossed the link to the GPU");
SIMTLAB_COUNTER(bytes_out, "link.bytes_out", "bytes", "That crossed it from the GPU");
SIMTLAB_COUNTER(requests, "link.requests", "requests",
                "That cores made of memory on the host or on another GPU");

void link_set_core_speed(Link *link, const Config *config, unsigned percent)
{
    link->per_byte = 10 * (Time)NANOSECOND * percent / simtlab_number(config, &bandwidth);
    link->latency = simtlab_number(config, &latency) * NANOSECOND * percent / 100;
}

Link link_create(const Config *config, uint64_t *counts)
{
    Link link = {.header_bytes = (unsigned)simtlab_number(config, &header)};
    link_set_core_speed(&link, config, 100);
    link.counts = counts;
    return link;
}

Time link_carry(Link *link, Direction direction, uint64_t bytes, Time now)
{
    simtlab_count(link->counts, direction == LINK_IN ? &bytes_in : &bytes_out, bytes);
    return link->free[direction] = larger(link->free[direction], now) + bytes * link->per_byte;
}

Time link_run_bridge(Link *link, Chip *chip, Time until)
{
    Port *port = chip->crossbar->bridge;
    Time now;
    while ((now = port_next(port)) < until) {
        Request *request = port_peek(port);
        port_take(chip->crossbar, port, request->flits);
        if (request->access)
            effects_add_strong(chip->effects, now / chip->periods.core, request->access,
                               request->lanes, request->footprint.line);

        unsigned data = count_sectors(request->footprint.sectors) * SECTOR_BYTES;
        unsigned asked = link->header_bytes + (request->kind == REQUEST_READ ? 0 : data);
        unsigned answered = link->header_bytes + (request->kind == REQUEST_WRITE ? 0 : data);
        Time there = link_carry(link, LINK_OUT, asked, now) + link->latency;
        Time back = link_carry(link, LINK_IN, answered, there) + link->latency;
        crossbar_send_reply(chip->crossbar, port, request, back);
        simtlab_count(link->counts, &requests, 1);
    }
    return now;
}
