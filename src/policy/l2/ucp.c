// Utility-based cache partitioning (Qureshi and Patt, MICRO 2006), and its TLP-aware form (Lee and
// Kim, HPCA 2012). The GPU and each CPU have shadow tags for a sample of the sets, which count the
// hits that each further way would bring. After each period the lookahead algorithm deals out the
// ways, and a miss then evicts a line of whoever has more than its share.
//
// TAP corrects that for a GPU. It divides the GPU's hits by how many times more often it comes than
// the busiest CPU. It also has one core bypass the L2 and compares its speed with another's: if
// they are alike, the GPU hides its misses, and gets one way.
//
// Departures: each slice decides for itself, and learns the two cores' progress from their loads. A
// period is far shorter than the papers' 5 million cycles, which few of our kernels last. A hit
// needs all its sectors. The thresholds are recalled from the paper, and were not checked against
// it.
#include "simtlab/mechanism.h"
#include "simtlab/tags.h"

SIMTLAB_NUMBER(period, "ucp.period", "20000", 1, 1 << 30, "core cycles",
               "Between partitions of the ways, under l2.policy=ucp or tap");
SIMTLAB_NUMBER(sampled_sets, "ucp.sets", "32", 1, 65536, "sets",
               "Of each slice, that have shadow tags");
SIMTLAB_NUMBER(speed_threshold, "tap.speed_threshold", "5", 0, 1000, "percent",
               "By which the caching core must outrun the bypassing one for the GPU to get ways");
SIMTLAB_NUMBER(rate_threshold, "tap.rate_threshold", "10", 1, 1 << 20, "times",
               "The GPU's accesses over the busiest CPU's, above which its hits are divided");

SIMTLAB_COUNTER(partitions, "ucp.partitions", "periods", "Summed over slices, that ended in one");
SIMTLAB_COUNTER(gpu_ways, "ucp.gpu_ways", "ways", "Summed over those, that the GPU got");
SIMTLAB_COUNTER(masked, "tap.masked", "periods", "After which the GPU seemed not to need the L2");
SIMTLAB_COUNTER(scaled, "tap.scaled", "periods", "After which the GPU's hits were divided");

enum { BYPASSING_CORE, CACHING_CORE, SAMPLED_CORES };

static const char *machine_suits(const SimtlabConfig *config)
{
    bool is_tap = simtlab_selected(config, "l2.policy", "tap");
    if (!is_tap && !simtlab_selected(config, "l2.policy", "ucp"))
        return NULL;
    if (simtlab_setting(config, "cpu.count") >= simtlab_setting(config, "l2.ways"))
        return "this l2.policy gives everyone a way, so l2.ways must exceed cpu.count";
    return is_tap && simtlab_setting(config, "core.count") < SAMPLED_CORES
               ? "l2.policy=tap compares two cores, so core.count must be at least 2"
               : NULL;
}
SIMTLAB_RULE(machine_suits);

typedef struct {
    SimtlabTags *shadows; // one set each; a tag's bits are its sectors
    uint64_t *hits;       // by place in the LRU order
    uint64_t accesses;    // in this period
    unsigned share;       // of the ways; zero before the first partition
} Monitor;

// What a core's load said, and when.
typedef struct {
    uint32_t instructions;
    uint64_t cycle;
} Report;

typedef struct {
    uint64_t *counts;
    unsigned ways, agents, spacing, samples;
    uint64_t period, period_end;
    Monitor *monitors;
    uint8_t *owners; // by line
    // For TAP.
    bool is_tap, gpu_is_masked;
    uint64_t speed_threshold, rate_threshold;
    Report first[SAMPLED_CORES], last[SAMPLED_CORES];
} Slice;

static void *create_ucp(const SimtlabSite *site)
{
    uint64_t wanted = simtlab_number(site->config, &sampled_sets);
    Slice *slice = simtlab_allocate(site->arena, 1, sizeof *slice);
    slice->counts = site->counts;
    slice->ways = site->ways;
    slice->agents = 1 + site->cpus;
    slice->samples = wanted < site->sets ? (unsigned)wanted : site->sets;
    slice->spacing = site->sets / slice->samples;
    slice->period = simtlab_number(site->config, &period);
    slice->owners = simtlab_allocate(site->arena, site->sets, site->ways);
    slice->monitors = simtlab_allocate(site->arena, slice->agents, sizeof(Monitor));
    for (Monitor *monitor = slice->monitors; monitor < slice->monitors + slice->agents; monitor++) {
        monitor->hits = simtlab_allocate(site->arena, site->ways, sizeof(uint64_t));
        monitor->shadows = simtlab_allocate(site->arena, slice->samples, sizeof(SimtlabTags));
        for (unsigned i = 0; i < slice->samples; i++)
            monitor->shadows[i] = simtlab_tags(site->arena, site->ways, site->ways);
    }
    return slice;
}

static void *create_tap(const SimtlabSite *site)
{
    Slice *slice = create_ucp(site);
    slice->is_tap = true;
    slice->speed_threshold = simtlab_number(site->config, &speed_threshold);
    slice->rate_threshold = simtlab_number(site->config, &rate_threshold);
    return slice;
}

typedef struct {
    Monitor *monitor;
    unsigned ways;
    double utility; // hits for each of them
} Bid;

// Of equal bids, that of whoever has least wins, so ways that nobody needs are spread evenly.
static void bid(Bid *best, Monitor *monitor, unsigned spare, uint64_t divisor)
{
    uint64_t hits = 0;
    for (unsigned ways = 1; ways <= spare; ways++) {
        hits += monitor->hits[monitor->share + ways - 1];
        double utility = (double)hits / (double)(ways * divisor);
        if (utility > best->utility ||
            (utility == best->utility && monitor->share < best->monitor->share))
            *best = (Bid){monitor, ways, utility};
    }
}

static void look_ahead(Slice *slice, uint64_t gpu_divisor)
{
    for (unsigned agent = 0; agent < slice->agents; agent++)
        slice->monitors[agent].share = 1;
    for (unsigned spare = slice->ways - slice->agents; spare > 0;) {
        Bid best = {slice->monitors, spare, -1}; // with no CPUs, even a masked GPU gets them
        if (!slice->gpu_is_masked)
            bid(&best, &slice->monitors[SIMTLAB_GPU], spare, gpu_divisor);
        for (unsigned cpu = 1; cpu < slice->agents; cpu++)
            bid(&best, &slice->monitors[cpu], spare, 1);
        best.monitor->share += best.ways;
        spare -= best.ways;
    }
}

// With no news of either core, the last verdict stands.
static void compare_cores(Slice *slice)
{
    double speeds[SAMPLED_CORES];
    bool is_known = true;
    for (unsigned core = 0; core < SAMPLED_CORES; core++) {
        Report first = slice->first[core], last = slice->last[core];
        is_known &= last.cycle > first.cycle;
        speeds[core] = is_known ? (uint32_t)(last.instructions - first.instructions) /
                                      (double)(last.cycle - first.cycle)
                                : 0;
        slice->first[core] = slice->last[core] = (Report){0};
    }
    if (is_known)
        slice->gpu_is_masked = 100 * speeds[CACHING_CORE] <=
                               (double)(100 + slice->speed_threshold) * speeds[BYPASSING_CORE];
    simtlab_count(slice->counts, &masked, slice->gpu_is_masked);
}

static uint64_t access_ratio(const Slice *slice)
{
    uint64_t busiest = 0;
    for (unsigned cpu = 1; cpu < slice->agents; cpu++)
        if (slice->monitors[cpu].accesses > busiest)
            busiest = slice->monitors[cpu].accesses;
    uint64_t gpu = slice->monitors[SIMTLAB_GPU].accesses;
    bool is_excessive = busiest && gpu > slice->rate_threshold * busiest;
    simtlab_count(slice->counts, &scaled, is_excessive);
    return is_excessive ? gpu / busiest : 1;
}

// Halving the counts lets the past fade.
static void end_period(Slice *slice)
{
    if (slice->is_tap)
        compare_cores(slice);
    look_ahead(slice, slice->is_tap ? access_ratio(slice) : 1);
    simtlab_count(slice->counts, &partitions, 1);
    simtlab_count(slice->counts, &gpu_ways, slice->monitors[SIMTLAB_GPU].share);
    for (Monitor *monitor = slice->monitors; monitor < slice->monitors + slice->agents; monitor++) {
        monitor->accesses = 0;
        for (unsigned way = 0; way < slice->ways; way++)
            monitor->hits[way] /= 2;
    }
}

static void keep_time(Slice *slice, uint64_t cycle)
{
    if (cycle < slice->period_end)
        return;
    if (slice->period_end)
        end_period(slice);
    slice->period_end = cycle + slice->period;
}

static void monitor_access(Slice *slice, const SimtlabL2Access *access)
{
    Monitor *monitor = &slice->monitors[access->agent];
    monitor->accesses++;
    if (access->set % slice->spacing || access->set / slice->spacing >= slice->samples)
        return;
    SimtlabTags *shadow = &monitor->shadows[access->set / slice->spacing];
    const SimtlabTag *tag = simtlab_tag_find(shadow, access->line);
    if (tag && !access->writes && !(access->sectors & ~tag->bits))
        monitor->hits[tag - shadow->all]++;
    simtlab_tag_use(shadow, access->line)->bits |= access->sectors;
}

static void accessed(void *self, const SimtlabL2Access *access)
{
    Slice *slice = self;
    const SimtlabRequest *request = access->request;
    keep_time(slice, access->cycle);
    bool is_sampled = slice->is_tap && request->for_load && request->core < SAMPLED_CORES;
    if (is_sampled) {
        slice->last[request->core] = (Report){request->l2_label, access->cycle};
        if (!slice->first[request->core].cycle)
            slice->first[request->core] = slice->last[request->core];
    }
    if (!is_sampled || request->core != BYPASSING_CORE)
        monitor_access(slice, access);
}

static void placed(void *self, unsigned set, unsigned way, unsigned agent)
{
    Slice *slice = self;
    slice->owners[(size_t)set * slice->ways + way] = (uint8_t)agent;
}

static uint64_t lines_of(const Slice *slice, unsigned set, unsigned agent)
{
    uint64_t ways = 0;
    for (unsigned way = 0; way < slice->ways; way++)
        ways |= (uint64_t)(slice->owners[(size_t)set * slice->ways + way] == agent) << way;
    return ways;
}

static uint64_t evictable_for(void *self, unsigned set, unsigned newcomer)
{
    const Slice *slice = self;
    if (!slice->monitors[newcomer].share)
        return UINT64_MAX;
    uint64_t own = lines_of(slice, set, newcomer);
    if (simtlab_count_bits(own) >= slice->monitors[newcomer].share)
        return own;
    uint64_t surplus = 0;
    for (unsigned agent = 0; agent < slice->agents; agent++) {
        uint64_t lines = lines_of(slice, set, agent);
        if (simtlab_count_bits(lines) > slice->monitors[agent].share)
            surplus |= lines;
    }
    return surplus;
}

static unsigned judge(void *self, const SimtlabRequest *request)
{
    (void)self;
    return request->core == BYPASSING_CORE ? SIMTLAB_L2_BYPASS : 0;
}

// A core counts its instructions, and each of its requests carries the count.
static void *create_count(const SimtlabSite *site)
{
    return simtlab_allocate(site->arena, 1, sizeof(uint32_t));
}

static void issue(void *self, unsigned warp, const SimtlabInstruction *instruction,
                  SimtlabLanes lanes)
{
    (void)warp, (void)instruction, (void)lanes;
    ++*(uint32_t *)self;
}

static void sending(void *self, SimtlabRequest *request)
{
    request->l2_label = *(uint32_t *)self;
}

SIMTLAB_MECHANISM(
    ucp, .seam = "l2.policy", .name = "ucp",
    .summary = "Share the ways among the GPU and the CPUs by the hits that they bring",
    .create = create_ucp,
    .l2 = {.accessed = accessed, .placed = placed, .evictable_for = evictable_for});

SIMTLAB_MECHANISM(
    tap, .seam = "l2.policy", .name = "tap",
    .summary = "The same, allowing for the GPU's access rate and its hiding of misses",
    .create = create_tap,
    .l2 = {judge, .accessed = accessed, .placed = placed, .evictable_for = evictable_for},
    .core = {.create = create_count, .issue = issue, .sending = sending});
