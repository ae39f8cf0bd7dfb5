// Bypassing on stalls, and the memory request prioritization buffer (Jia, Shaw and Martonosi, HPCA
// 2014). A miss that would wait for a way goes past the L1 instead. The buffer sits in front of the
// L1 and sorts loads into queues by a signature. Draining those in a fixed order lets a few warps
// finish with their lines before other warps evict them.
//
// Departures: a store passes the buffered loads, where the paper has it flush its queue first. A
// queue that has been passed over for issue.patience goes first, so that no warp starves.
#include "simtlab/mechanism.h"

typedef enum { BY_WARP, BY_BLOCK, BY_WARP_IN_BLOCK } Signature;
typedef enum { FIXED_ORDER, ROUND_ROBIN, LONGEST_FIRST } Drain;
typedef enum { NEVER_BYPASS, ON_WAYS, ON_ANY_STALL } Bypass;

enum { MOST_QUEUES = 64 };

SIMTLAB_CHOICE(signature, "mrpb.signature", "warp", "warp|block|warp-in-block",
               "The number that chooses a load's queue");
SIMTLAB_NUMBER(queues, "mrpb.queues", "48", 1, MOST_QUEUES, "queues",
               "In a core's buffer; larger signatures wrap round");
SIMTLAB_NUMBER(entries, "mrpb.entries", "8", 1, 1024, "transactions", "In each queue");
SIMTLAB_CHOICE(drain, "mrpb.drain", "fixed", "fixed|round-robin|longest",
               "Which queue sends a load to the L1 next");
SIMTLAB_SWITCH(greedy, "mrpb.greedy", "false", "Empty a queue before choosing another");
SIMTLAB_SWITCH(flush, "mrpb.flush", "true", "A full queue goes before all others");
SIMTLAB_NUMBER(latency, "mrpb.latency", "10", 0, 10000, "core cycles",
               "The least that a load spends in the buffer: the paper's 5, in shader clocks");
SIMTLAB_CHOICE(bypass, "mrpb.bypass", "ways", "none|ways|any",
               "The stalls that a miss avoids by going past the L1");
SIMTLAB_COUNTER(reordered, "mrpb.reordered", "transactions",
                "That reached the L1 after one that entered the buffer later");

static const char *is_the_only_buffer(const SimtlabConfig *config)
{
    return simtlab_selected(config, "l1.policy", "mrpb") &&
                   simtlab_selected(config, "warp.throttle", "mascar")
               ? "l1.policy=mrpb and warp.throttle=mascar would both queue the same loads"
               : NULL;
}
SIMTLAB_RULE(is_the_only_buffer);

// Only a cache with l1.allocate=miss reserves ways.
static bool has_associativity_stall(const SimtlabCore *core, const SimtlabLoad *load)
{
    return load->way < 0 && simtlab_count_bits(load->reserved_ways) == core->l1_ways;
}

static void *just_the_core(const SimtlabSite *site)
{
    return site->core;
}

static SimtlabRoute bypass_on_stall(void *core, const SimtlabLoad *load)
{
    return has_associativity_stall(core, load) ? SIMTLAB_BYPASS : SIMTLAB_USE_L1;
}

SIMTLAB_MECHANISM(
    stall_bypass, .seam = "l1.policy", .name = "stall-bypass",
    .summary = "A miss goes past the L1 if l1.allocate=miss has reserved its whole set",
    .core = {just_the_core, .route = bypass_on_stall});

typedef struct {
    SimtlabLoad *load;
    uint64_t entered;
} Entry;

typedef struct {
    Entry *ring;
    unsigned head, length;
} Queue;

typedef struct {
    SimtlabCore *core;
    uint64_t *counts;
    Signature signature;
    Drain drain;
    Bypass bypass;
    bool greedy, flush;
    unsigned count, entries;
    uint64_t latency, patience;

    Queue queues[MOST_QUEUES];
    uint64_t occupied, full;       // a bit for each queue
    unsigned last;                 // the queue that the L1 last took a load from
    uint64_t leaving, latest_left; // when the load on offer entered, and the latest of those taken
    // Queues that have had no turn since the last audit; and none since the one before.
    uint64_t passed_over, starving, next_audit;
} Buffer;

static void *create(const SimtlabSite *site)
{
    const SimtlabConfig *config = site->config;
    Buffer *buffer = simtlab_allocate(site->arena, 1, sizeof *buffer);
    *buffer = (Buffer){
        .core = site->core,
        .counts = site->counts,
        .signature = (Signature)simtlab_number(config, &signature),
        .drain = (Drain)simtlab_number(config, &drain),
        .bypass = (Bypass)simtlab_number(config, &bypass),
        .greedy = simtlab_number(config, &greedy),
        .flush = simtlab_number(config, &flush),
        .count = (unsigned)simtlab_number(config, &queues),
        .entries = (unsigned)simtlab_number(config, &entries),
        .latency = simtlab_number(config, &latency),
        .patience = simtlab_setting(config, "issue.patience"),
    };
    for (unsigned i = 0; i < buffer->count; i++)
        buffer->queues[i].ring = simtlab_allocate(site->arena, buffer->entries, sizeof(Entry));
    return buffer;
}

static unsigned queue_of(const Buffer *buffer, const SimtlabLoad *load)
{
    const SimtlabWarp *warp = &buffer->core->warps[load->warp];
    unsigned number = buffer->signature == BY_WARP    ? load->warp
                      : buffer->signature == BY_BLOCK ? warp->block
                                                      : warp->in_block;
    return number % buffer->count;
}

static SimtlabRoute route(void *self, const SimtlabLoad *load)
{
    const Buffer *buffer = self;
    if (load->deferrals == 0)
        return buffer->full & simtlab_bit(queue_of(buffer, load)) ? SIMTLAB_BLOCK : SIMTLAB_DEFER;
    if (buffer->bypass == ON_ANY_STALL && load->lookup > SIMTLAB_L1_MISS)
        return SIMTLAB_BYPASS;
    return buffer->bypass == NEVER_BYPASS ? SIMTLAB_USE_L1 : bypass_on_stall(buffer->core, load);
}

static void set_length(Buffer *buffer, unsigned number, unsigned length)
{
    uint64_t bit = simtlab_bit(number);
    buffer->queues[number].length = length;
    buffer->occupied = length > 0 ? buffer->occupied | bit : buffer->occupied & ~bit;
    buffer->full = length == buffer->entries ? buffer->full | bit : buffer->full & ~bit;
}

// A load that the L1 could not take goes back to the head of its queue, where its entry still is.
static void defer(void *self, SimtlabLoad *load)
{
    Buffer *buffer = self;
    unsigned number = queue_of(buffer, load);
    Queue *queue = &buffer->queues[number];
    if (load->deferrals > 1)
        queue->head = (queue->head + buffer->entries - 1) % buffer->entries;
    else
        queue->ring[(queue->head + queue->length) % buffer->entries] =
            (Entry){load, *buffer->core->now};
    set_length(buffer, number, queue->length + 1);
}

static unsigned longest(const Buffer *buffer, uint64_t among)
{
    unsigned best = simtlab_first(among);
    while (among &= among - 1)
        if (buffer->queues[simtlab_first(among)].length > buffer->queues[best].length)
            best = simtlab_first(among);
    return best;
}

static unsigned choose(const Buffer *buffer, uint64_t among)
{
    if (among & buffer->starving)
        among &= buffer->starving;
    if (buffer->flush && among & buffer->full)
        among &= buffer->full;
    if (buffer->greedy && among & simtlab_bit(buffer->last))
        return buffer->last;
    if (buffer->drain == LONGEST_FIRST)
        return longest(buffer, among);
    return simtlab_first_from(among, buffer->drain == ROUND_ROBIN ? buffer->last + 1 : 0);
}

static void audit(Buffer *buffer)
{
    buffer->starving = buffer->passed_over;
    buffer->passed_over = buffer->occupied;
    buffer->next_audit = *buffer->core->now + buffer->patience;
}

static SimtlabLoad *resume(void *self)
{
    Buffer *buffer = self;
    uint64_t now = *buffer->core->now;
    if (now >= buffer->next_audit)
        audit(buffer);
    uint64_t soonest = UINT64_MAX;
    for (uint64_t among = buffer->occupied; among;) {
        unsigned number = choose(buffer, among);
        Queue *queue = &buffer->queues[number];
        Entry entry = queue->ring[queue->head];
        if (entry.entered + buffer->latency <= now) {
            queue->head = (queue->head + 1) % buffer->entries;
            set_length(buffer, number, queue->length - 1);
            buffer->leaving = entry.entered;
            return entry.load;
        }
        soonest = entry.entered < soonest ? entry.entered : soonest;
        among &= ~simtlab_bit(number);
    }
    simtlab_wake_at(buffer->core, soonest + buffer->latency);
    return NULL;
}

static void loaded(void *self, const SimtlabLoad *load)
{
    Buffer *buffer = self;
    buffer->last = queue_of(buffer, load);
    buffer->passed_over &= ~simtlab_bit(buffer->last);
    buffer->starving &= buffer->occupied;
    if (buffer->leaving < buffer->latest_left)
        simtlab_count(buffer->counts, &reordered, 1);
    else
        buffer->latest_left = buffer->leaving;
}

SIMTLAB_MECHANISM(
    mrpb, .seam = "l1.policy", .name = "mrpb",
    .summary = "Reorder loads in queues before the L1, and bypass it on stalls (MRPB)",
    .core = {create, .route = route, .defer = defer, .resume = resume, .loaded = loaded});
