// The L1.5 of MCM-GPU (Arunkumar and others, ISCA 2017), which holds only remote data. Software
// keeps it coherent, as it does the L1s: writes go through it, strong accesses go past it, and it
// is emptied whenever one of its cores empties its own L1, for a new kernel or at a fence.
//
// Departures: it is emptied when that core's next request comes, and not if it has been since. A
// read that finds no entry in the pending-request table goes past it rather than wait.
#include "memory/network/remote_cache.h"

#include "memory/cache.h"
#include "memory/network/state.h"

CACHE_SETTINGS(remote_cache, "each module's cache of other modules' lines", 0, "2MiB", "16", "1024",
               "32", "fill", "hashed");
SIMTLAB_NUMBER(latency, "remote_cache.latency", "20", 1, 10000, "crossbar cycles",
               "That it adds to each request that a core sends out of the module, hit or miss");
SIMTLAB_NUMBER(banks, "remote_cache.banks", "8", 1, 256, "requests", "That it looks up each cycle");

SIMTLAB_COUNTER(flushes, "remote_cache.flushes", "flushes",
                "Summed over modules, for new kernels and for fences");

struct RemoteCache {
    Network *network;
    unsigned module;
    Cache *cache;
    Pool fetches;
    Time emptied, now;
    bool hit; // the latest read did here, or the fetch that is being filled in did in the L2
};

static bool is_wanted(const Config *config)
{
    return simtlab_setting(config, "package.modules") > 1 &&
           simtlab_number(config, &remote_cache_size);
}

static const char *cache_is_possible(const Config *config)
{
    if (!is_wanted(config))
        return NULL;
    if (!cache_size_divides(config, &remote_cache_settings, 1))
        return "remote_cache.size must be a multiple of remote_cache.ways x 128 bytes";
    return simtlab_setting(config, "sim.sample")
               ? "sim.sample (--sample) does not warm the caches of package.modules, so "
                 "remote_cache.size must be 0"
               : NULL;
}
SIMTLAB_RULE(cache_is_possible);

RemoteCache *remote_cache_create(Network *network, const Config *config, unsigned module)
{
    if (!is_wanted(config))
        return NULL;
    Arena *arena = network->flow.arena;
    RemoteCache *own = NEW(arena, RemoteCache);
    *own = (RemoteCache){
        .network = network,
        .module = module,
        .cache =
            cache_create(arena, config, &remote_cache_settings, WHOLE_CACHE, network->flow.counts),
        .fetches = POOL_OF(arena, Request),
    };
    return own;
}

// Whatever its size, a request takes a bank for a cycle.
WireKind remote_cache_lookups(const Config *config)
{
    unsigned width = (unsigned)simtlab_number(config, &banks) * LINE_BYTES;
    return (WireKind){.width = width,
                      .granule = LINE_BYTES,
                      .latency = (unsigned)simtlab_number(config, &latency),
                      .buffer = width};
}

static Request *read_line(RemoteCache *own, Request *request)
{
    const Footprint *footprint = &request->footprint;
    CacheResult result =
        cache_read(own->cache, (CacheRead){footprint->line, footprint->sectors, .waiter = request});
    if (result.status > CACHE_MISS) {
        cache_bypass(own->cache, footprint->line, footprint->sectors);
        return request;
    }
    own->hit = result.status == CACHE_HIT;
    if (!result.forward)
        return NULL;
    Request *fetch = pool_take(&own->fetches);
    *fetch = copy_of_request(request);
    fetch->footprint.sectors = result.forward;
    fetch->is_for_module = true;
    fetch->delay = 0; // each answer has its own
    return fetch;
}

Request *remote_cache_look_up(RemoteCache *own, Request *request, Time emptied, Time now)
{
    if (emptied > own->emptied) {
        cache_invalidate(own->cache, false);
        own->emptied = now;
        simtlab_count(own->network->flow.counts, &flushes, 1);
    }
    if (request->kind == REQUEST_READ && !request->access)
        return read_line(own, request);
    if (request->kind == REQUEST_WRITE && !request->access)
        cache_write(own->cache, &request->footprint, WRITE_THROUGH, false, 0);
    else if (request->kind != REQUEST_READ)
        cache_drop(own->cache, request->footprint.line, request->footprint.sectors);
    return request;
}

static void answer(void *context, void *waiter)
{
    const RemoteCache *own = context;
    Request *request = waiter;
    request->public.hit = own->hit;
    network_answer(own->network, own->module, request, own->now);
}

void remote_cache_take(RemoteCache *own, Request *request, Time now)
{
    own->now = now;
    if (request->is_for_module) {
        own->hit = request->public.hit;
        cache_fill(own->cache, request->footprint.line, request->footprint.sectors, answer, own);
        pool_give(&own->fetches, request);
    } else if (own->hit) {
        answer(own, request);
    }
}
