// A partition's state, shared by partition.c, which keeps its time, and slice.c, which serves its
// requests.
#ifndef MEMORY_SLICE_H
#define MEMORY_SLICE_H

#include "memory/arbiter.h"
#include "memory/cache.h"
#include "memory/directory.h"
#include "memory/dram.h"
#include "memory/network/controller.h"
#include "memory/partition.h"

typedef struct Slice {
    Partition *partition;
    unsigned number; // within it
    Port *port;
    Arbiter *arbiter;    // NULL if requests go in order of arrival
    DramPath *dram_path; // NULL if it is beside its DRAM
    Cache *cache;
    Directory *directory; // NULL with no coherence
    const SimtlabL2Hooks *policy;
    void *policy_state;
    Mailbox from_dram, replies; // the first also has the lines that its twin sends
    Time link_free;             // towards its twin
    Time wake, free;
    uint64_t stalled_since; // an L2 cycle, or NEVER if its first request is not stalled
    bool may_retry;
    CacheWatcher watcher;
} Slice;

struct Partition {
    Chip *chip;
    Slice *slices;
    unsigned slice_count;
    Dram *dram;
    Pool returns, copy_requests;
    Tlb *tlb;
    struct CommitUnit *commit_unit; // made when a transaction first needs it
    PartLoad load;
    Time *alarm, now, last_activity;
    unsigned sequence;   // keeps messages of one time in the order that they were posted
    uint64_t *last_rows; // that its slices were asked for, by bank
    Clock clock;
    Time latency, atomic_interval, atomic_latency;
    Time link_latency;
    unsigned width, link_width, fetch_sectors, dirty_ways;
    WritePolicy write_policy;
    bool write_allocate, is_watched; // the second by a mechanism, for its pressure
};

// l2.c
void slices_create(Partition *partition, unsigned number);
// For the period that the partition's clock now has.
void slices_read_delays(Partition *partition);

// slice.c. At an edge of the partition's clock.
void slice_tick(Slice *slice, Time now);
void slice_count_stall(Slice *slice, Time now);
// Makes room for a line that DRAM offers. Returns the sectors that it wants, if any.
unsigned slice_accept_prefetch(Slice *slice, uint64_t line);

// For a unit beside the slice. The request, which has a `deliver`, queues with those from cores.
void slice_submit(Slice *slice, Request *request);
// Hands the request to its `deliver` at a later time.
void slice_deliver_at(Slice *slice, Request *request, Time time);

// Sends a CPU's packet back to it, or a probe, as late as a reply would go.
void slice_send_back(Slice *slice, Request *request);

// A CacheWake: the request's data is in the slice, or needs none.
void slice_complete(void *context, void *waiter);
void slice_write_back(Slice *slice, const Footprint *eviction);

// slice_policy.c
void slice_adopt_policy(Slice *slice);
// For a policy with an `accessed` hook.
void slice_tell_policy(const Slice *slice, const Request *request);

// A line's owner is its agent, above the label of the read that brought it.
enum { AGENT_SHIFT = 32 };

static inline uint64_t agent_as_owner(const Slice *slice, const Request *request)
{
    return (uint64_t)agent_of(slice->partition->chip, request) << AGENT_SHIFT;
}

// halves.c
void halves_read_settings(Partition *partition);
// For a request that is far from its home.
void serve_far(Slice *slice, Request *request);
// The slice has served a request that its twin made for a line.
void send_copy(Slice *slice, Request *request);
// The slice has changed a line of its own.
void drop_copy(const Slice *slice, const Request *request);
// The other half's part in partitions_warm.
void warm_copy(const Slice *slice, Home home, UntimedAccess touch);

// The aligned runs of `piece` sectors that hold any of these.
static inline unsigned whole_pieces(unsigned sectors, unsigned piece)
{
    unsigned whole = 0;
    for (unsigned mask = (unsigned)low_bits(piece); mask & WHOLE_LINE; mask <<= piece)
        whole |= sectors & mask ? mask : 0;
    return whole;
}

// When the slice is free and has a request.
static inline Time has_request(const Slice *slice)
{
    Time next = slice->arbiter ? arbiter_next(slice->arbiter) : port_next(slice->port);
    if (slice->directory)
        next = smaller(next, directory_cleared_at(slice->directory));
    return larger(next, slice->free);
}

// When its port has room for the reply to one more.
static inline Time can_reply(const Slice *slice)
{
    Time room = port_has_room(slice->port);
    return room - smaller(room, slice->partition->latency);
}

// When the slice can take its next request, if that is not stalled.
static inline Time can_serve(const Slice *slice)
{
    Time time = larger(has_request(slice), can_reply(slice));
    return slice->dram_path ? larger(time, dram_path_room(slice->dram_path)) : time;
}

#endif
