// A CPU's two private caches, its outstanding misses, and its side of the coherence protocol. The
// second level includes the first, and keeps each line's permission and whether it is dirty.
#include "memory/cpu/cpu.h"
#include "memory/directory.h"
#include "simtlab/tags.h"

#define LEVEL(name, title, size, latency)                                                        \
    SIMTLAB_NUMBER(name##_size, "cpu." #name "_size", size, LINE_BYTES, 1 << 30, "bytes",        \
                   "Size of a CPU's " title);                                                    \
    SIMTLAB_NUMBER(name##_ways, "cpu." #name "_ways", "8", 1, 64, "lines", "Lines in each set"); \
    SIMTLAB_NUMBER(name##_latency, "cpu." #name "_latency", latency, 1, 10000, "CPU cycles",     \
                   "Of a load that hits there")
LEVEL(l1, "first cache", "32KiB", "4");
LEVEL(l2, "second private cache, which includes the first", "256KiB", "12");
SIMTLAB_NUMBER(most_misses, "cpu.pending", "16", 1, 256, "lines",
               "Misses that a CPU can have outstanding");

SIMTLAB_COUNTER(accesses, "cpu.accesses", "accesses", "The CPUs' loads and stores");
SIMTLAB_COUNTER(l1_misses, "cpu.l1_misses", "accesses", "That their first caches could not serve");
SIMTLAB_COUNTER(misses, "cpu.misses", "lines", "That they fetched from the shared L2");
SIMTLAB_COUNTER(shared_hits, "cpu.llc_hits", "lines", "Of those, that it held");
SIMTLAB_COUNTER(miss_cycles, "cpu.miss_cycles", "CPU cycles",
                "Summed over those, from the access to its data; over cpu.misses, the latency");
SIMTLAB_COUNTER(write_backs, "cpu.write_backs", "lines", "That they wrote back, evicted or probed");

static const char *sizes_divide(const Config *config)
{
    if (simtlab_number(config, &l1_size) % (simtlab_number(config, &l1_ways) * LINE_BYTES))
        return "cpu.l1_size must be a multiple of cpu.l1_ways x 128 bytes";
    if (simtlab_number(config, &l2_size) % (simtlab_number(config, &l2_ways) * LINE_BYTES))
        return "cpu.l2_size must be a multiple of cpu.l2_ways x 128 bytes";
    return NULL;
}
SIMTLAB_RULE(sizes_divide);

enum { DIRTY = 1 };

typedef struct Miss {
    struct Miss *next;
    Home home;
    uint64_t since;
    CpuAccess *loads;
    bool writes, is_sent;
    Permission asks; // as it was sent
} Miss;

typedef struct CpuCaches {
    SimtlabTags l1, l2, regions; // the last is empty unless coherence has buffers
    unsigned l1_latency, l2_latency, most_misses;
    unsigned slices, shift;
    bool is_coherent, checks;
    Miss *misses;    // oldest first
    Request *probes; // that wait for reads on the direct path
    Pool entries, packets;
} CpuCaches;

CpuCaches *caches_create(const Chip *chip)
{
    const Config *config = chip->config;
    SimtlabGrainShape shape = coherence_shape(config);
    CpuCaches *caches = NEW(chip->arena, CpuCaches);
    *caches = (CpuCaches){
        .l1 = simtlab_tags(chip->arena, simtlab_number(config, &l1_size) / LINE_BYTES,
                           simtlab_number(config, &l1_ways)),
        .l2 = simtlab_tags(chip->arena, simtlab_number(config, &l2_size) / LINE_BYTES,
                           simtlab_number(config, &l2_ways)),
        .l1_latency = (unsigned)simtlab_number(config, &l1_latency),
        .l2_latency = (unsigned)simtlab_number(config, &l2_latency),
        .most_misses = (unsigned)simtlab_number(config, &most_misses),
        .slices = chip->crossbar->partitions * chip->crossbar->slices_each,
        .shift = simtlab_first(shape.lines),
        .is_coherent = coherence_model(config),
        .checks = coherence_model(config) && simtlab_setting(config, "sim.check"),
        .entries = POOL_OF(chip->arena, Miss),
        .packets = POOL_OF(chip->arena, CpuPacket),
    };
    if (shape.cpu_entries)
        caches->regions = simtlab_tags(chip->arena, shape.cpu_entries, shape.ways);
    return caches;
}

static uint64_t line_key(const CpuCaches *caches, Home home)
{
    return home.line * caches->slices + home.slice;
}

static uint64_t grain_key(const CpuCaches *caches, Home home)
{
    return line_key(caches, (Home){home.slice, home.line >> caches->shift});
}

static Home home_of(const CpuCaches *caches, uint64_t key)
{
    return (Home){(unsigned)(key % caches->slices), key / caches->slices};
}

// The grain's nth line.
static Home line_in(const CpuCaches *caches, uint64_t grain, unsigned n)
{
    Home home = home_of(caches, grain);
    return (Home){home.slice, (home.line << caches->shift) + n};
}

static Home home_in(const CpuPacket *packet)
{
    return (Home){packet->slice, packet->request.slice_line};
}

static Permission permission_in(const SimtlabTags *tags, uint64_t key)
{
    const SimtlabTag *tag = tags->all ? simtlab_tag_find(tags, key) : NULL;
    return tag ? tag->state : MAY_NOTHING;
}

Permission caches_permission(const Cpu *cpu, Home home)
{
    const CpuCaches *caches = cpu->caches;
    return larger(permission_in(&caches->l2, line_key(caches, home)),
                  permission_in(&caches->regions, grain_key(caches, home)));
}

static void check(Cpu *cpu, Home home, Permission permission)
{
    const char *problem = cpu->caches->checks && !cpu->failure->kind
                              ? cpus_find_rival(cpu->chip, home, cpu->agent, permission)
                              : NULL;
    if (problem)
        error_set(cpu->failure, ERROR_MODEL, "%s", problem);
}

static void send(Cpu *cpu, PacketKind kind, Home home, Permission asks)
{
    static const RequestKind KINDS[] = {REQUEST_READ, REQUEST_WRITE, REQUEST_MESSAGE};
    CpuPacket *packet = pool_take(&cpu->caches->packets);
    *packet = (CpuPacket){
        {.public = {cpu->port.number, .warp = SIMTLAB_NO_WARP},
         .footprint = whole_line(0),
         .kind = KINDS[kind],
         .slice_line = home.line,
         .deliver = kind == PACKET_RELEASE ? directory_hear : NULL},
        kind,
        home.slice,
        .asks = asks,
    };
    cpu_send(cpu, packet, cpu->now + cpu->caches->l2_latency);
}

static void limit_line(Cpu *cpu, Home home, Permission most)
{
    CpuCaches *caches = cpu->caches;
    uint64_t key = line_key(caches, home);
    SimtlabTag *line = simtlab_tag_find(&caches->l2, key);
    if (!line)
        return;
    if (line->bits & DIRTY) {
        send(cpu, PACKET_WRITE_BACK, home, MAY_NOTHING);
        simtlab_count(cpu->chip->counts, &write_backs, 1);
    }
    line->bits = 0;
    line->state = most;
    if (most == MAY_NOTHING) {
        simtlab_tag_remove(&caches->l2, key);
        simtlab_tag_remove(&caches->l1, key);
    }
}

static void limit_lines(Cpu *cpu, uint64_t grain, Permission most)
{
    for (unsigned n = 0; n < 1U << cpu->caches->shift; n++)
        limit_line(cpu, line_in(cpu->caches, grain, n), most);
}

enum { DIRECT = 1, ASKING = 2 };

// The kinds of read that are on their way for a grain.
static unsigned reads_sent(const CpuCaches *caches, uint64_t grain)
{
    unsigned kinds = 0;
    for (const Miss *miss = caches->misses; miss; miss = miss->next)
        if (miss->is_sent && grain_key(caches, miss->home) == grain)
            kinds |= miss->asks ? ASKING : DIRECT;
    return kinds;
}

static bool is_probed(const CpuCaches *caches, uint64_t grain)
{
    for (const Request *probe = caches->probes; probe; probe = probe->next)
        if (grain_key(caches, home_in((const CpuPacket *)probe)) == grain)
            return true;
    return false;
}

// Evicts the oldest region of the set that has no read on its way. False if there is none.
static bool make_room_for_region(Cpu *cpu, uint64_t grain)
{
    CpuCaches *caches = cpu->caches;
    const SimtlabTag *last = simtlab_tag_victim(&caches->regions, grain);
    if (!last || simtlab_tag_find(&caches->regions, grain))
        return true;
    for (unsigned newer = 0; newer < caches->regions.ways; newer++) {
        uint64_t victim = (last - newer)->key;
        if (reads_sent(caches, victim))
            continue;
        limit_lines(cpu, victim, MAY_NOTHING);
        simtlab_tag_remove(&caches->regions, victim);
        send(cpu, PACKET_RELEASE, line_in(caches, victim, 0), MAY_NOTHING);
        return true;
    }
    return false;
}

// A region is asked for once, and its other misses wait for the answer.
static void try_to_send(Cpu *cpu, Miss *miss)
{
    CpuCaches *caches = cpu->caches;
    Permission asks = !caches->is_coherent ? MAY_NOTHING : miss->writes ? MAY_WRITE : MAY_READ;
    if (caches->regions.all) {
        uint64_t grain = grain_key(caches, miss->home);
        if (reads_sent(caches, grain) & ASKING || is_probed(caches, grain) ||
            !make_room_for_region(cpu, grain))
            return;
        if (simtlab_tag_use(&caches->regions, grain)->state >= asks)
            asks = MAY_NOTHING;
    }
    miss->asks = asks;
    miss->is_sent = true;
    send(cpu, PACKET_READ, miss->home, asks);
}

// The link that holds the line's miss, or where one would go.
static Miss **find_miss(CpuCaches *caches, Home home)
{
    Miss **link = &caches->misses;
    while (*link && ((*link)->home.line != home.line || (*link)->home.slice != home.slice))
        link = &(*link)->next;
    return link;
}

static bool await_line(Cpu *cpu, CpuAccess *access, Home home)
{
    CpuCaches *caches = cpu->caches;
    Miss **link = find_miss(caches, home);
    if (!*link) {
        if (caches->entries.in_use == caches->most_misses)
            return false;
        *link = pool_take(&caches->entries);
        **link = (Miss){.home = home, .since = cpu->now, .writes = access->writes};
        try_to_send(cpu, *link);
    }
    Miss *miss = *link;
    if (access->writes) {
        miss->writes = true;
        window_finish_access(cpu, access, cpu->now + 1);
    } else {
        access->next = miss->loads;
        miss->loads = access;
    }
    return true;
}

bool caches_access(Cpu *cpu, CpuAccess *access)
{
    CpuCaches *caches = cpu->caches;
    Home home = crossbar_home(cpu->chip->crossbar, access->line);
    uint64_t key = line_key(caches, home);
    bool is_in_l1 = false;
    if (permission_in(&caches->l2, key) >= (access->writes ? MAY_WRITE : MAY_READ)) {
        is_in_l1 = simtlab_tag_find(&caches->l1, key);
        simtlab_tag_use(&caches->l1, key);
        simtlab_tag_use(&caches->l2, key)->bits |= access->writes ? DIRTY : 0;
        unsigned latency = is_in_l1 ? caches->l1_latency : caches->l2_latency;
        window_finish_access(cpu, access, cpu->now + (access->writes ? 1 : latency));
    } else if (!await_line(cpu, access, home)) {
        return false;
    }
    simtlab_count(cpu->chip->counts, &accesses, 1);
    simtlab_count(cpu->chip->counts, &l1_misses, !is_in_l1);
    return true;
}

// A line that is being asked for again is not released, or the directory could lose what it gives.
static void make_room_for_line(Cpu *cpu, uint64_t key)
{
    CpuCaches *caches = cpu->caches;
    const SimtlabTag *victim = simtlab_tag_victim(&caches->l2, key);
    if (!victim || simtlab_tag_find(&caches->l2, key))
        return;
    Home home = home_of(caches, victim->key);
    limit_line(cpu, home, MAY_NOTHING);
    if (caches->is_coherent && !caches->regions.all && !*find_miss(caches, home))
        send(cpu, PACKET_RELEASE, home, MAY_NOTHING);
}

// The permission that a read has come back with. A new one is for the region's other lines too.
static Permission take_permission(Cpu *cpu, const CpuPacket *packet)
{
    CpuCaches *caches = cpu->caches;
    if (!caches->regions.all)
        return caches->is_coherent ? packet->gives : MAY_WRITE;
    uint64_t grain = grain_key(caches, home_in(packet));
    SimtlabTag *region = simtlab_tag_find(&caches->regions, grain);
    if (!packet->asks)
        return region->state;
    region->state = packet->gives;
    for (unsigned n = 0; n < 1U << caches->shift; n++) {
        Home home = line_in(caches, grain, n);
        SimtlabTag *line = simtlab_tag_find(&caches->l2, line_key(caches, home));
        if (line) {
            line->state = packet->gives;
            check(cpu, home, packet->gives);
        }
    }
    return packet->gives;
}

static void fill(Cpu *cpu, const CpuPacket *packet)
{
    CpuCaches *caches = cpu->caches;
    Home home = home_in(packet);
    uint64_t key = line_key(caches, home);
    Permission permission = take_permission(cpu, packet);
    make_room_for_line(cpu, key);
    SimtlabTag *line = simtlab_tag_use(&caches->l2, key);
    line->state = permission;
    simtlab_tag_use(&caches->l1, key);
    check(cpu, home, permission);

    Miss **link = find_miss(caches, home);
    Miss *miss = *link;
    if (!miss)
        panic("a CPU was given a line that it never asked for");
    for (const CpuAccess *load = miss->loads; load; load = load->next)
        window_finish_access(cpu, load, cpu->now + 1);
    simtlab_count(cpu->chip->counts, &misses, 1);
    simtlab_count(cpu->chip->counts, &shared_hits, packet->request.public.hit);
    simtlab_count(cpu->chip->counts, &miss_cycles, cpu->now - miss->since);
    if (miss->writes && permission < MAY_WRITE) { // a store joined it, and has to ask again
        *miss = (Miss){miss->next, home, cpu->now, .writes = true};
        return;
    }
    line->bits |= miss->writes ? DIRTY : 0;
    *link = miss->next;
    pool_give(&caches->entries, miss);
    window_unblock(cpu);
}

// False while a read on the direct path could still bring one of the grain's lines.
static bool answer(Cpu *cpu, CpuPacket *probe)
{
    CpuCaches *caches = cpu->caches;
    uint64_t grain = grain_key(caches, home_in(probe));
    unsigned sent = reads_sent(caches, grain);
    if (sent & DIRECT)
        return false;
    limit_lines(cpu, grain, probe->gives);
    SimtlabTag *region = caches->regions.all ? simtlab_tag_find(&caches->regions, grain) : NULL;
    if (region && !probe->gives && !sent)
        simtlab_tag_remove(&caches->regions, grain);
    else if (region)
        region->state = (unsigned)smaller(region->state, probe->gives);
    cpu_send(cpu, probe, cpu->now + caches->l2_latency);
    return true;
}

void caches_receive(Cpu *cpu, CpuPacket *packet)
{
    CpuCaches *caches = cpu->caches;
    if (packet->kind == PACKET_PROBE) {
        packet->request.next = caches->probes;
        caches->probes = &packet->request;
    } else {
        if (packet->kind == PACKET_READ)
            fill(cpu, packet);
        pool_give(&caches->packets, packet);
    }
    for (Request **link = &caches->probes; *link;) {
        Request *after = (*link)->next;
        if (answer(cpu, (CpuPacket *)*link))
            *link = after;
        else
            link = &(*link)->next;
    }
    for (Miss *miss = caches->misses; miss; miss = miss->next)
        if (!miss->is_sent)
            try_to_send(cpu, miss);
}
