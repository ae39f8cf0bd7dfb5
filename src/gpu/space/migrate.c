// Moving pages. The host's driver gathers a GPU's faults into a batch, takes a fixed time over it,
// and then sends the pages. A prefetch sends them unasked.
#include "gpu/space/pages.h"
#include "gpu/system.h"

SIMTLAB_NUMBER(fault_latency, "unified.fault_latency", "20000", 0, 1 << 30, "ns",
               "For the host to handle a batch of faults, before any page moves");
SIMTLAB_COUNTER(faults, "unified.faults", "faults", "Pages that cores waited for, each once");
SIMTLAB_COUNTER(batches, "unified.batches", "batches", "That the host handled those in");
SIMTLAB_COUNTER(prefetched, "unified.prefetched", "pages", "That prefetches brought to the GPU");
SIMTLAB_COUNTER(evictions, "unified.evictions", "pages", "Sent to the host to make room");

// One page's journey. The page is found afresh at each step, since its region may be freed.
typedef struct {
    Work work;
    uint64_t address;
    int place;
    bool writes;
} Move;

static Page *page_of(const Move *move)
{
    return simtlab_pages_in(move->work.system, move->address, 1).first;
}

static void retry_cores(System *system, uint64_t gpus)
{
    EACH_BIT (gpu, gpus & low_bits(MOST_GPUS))
        if (system->gpus[gpu].machine)
            machine_retry_faults(system->gpus[gpu].machine, system->now);
}

static bool evict_oldest(System *system, unsigned gpu)
{
    Region *home = NULL;
    Page *oldest = NULL;
    for (Region *region = simtlab_region_from(system, MANAGED_START); region;
         region = simtlab_region_from(system, region->address + 1)) {
        Pages pages = simtlab_pages_in(system, region->address, region->size);
        for (Page *page = pages.first; page < pages.end; page++)
            if (page->holders >> gpu & 1 && (!oldest || page->arrived < oldest->arrived)) {
                home = region;
                oldest = page;
            }
    }
    if (!oldest || oldest->arrived == system->now)
        return false;
    unsigned others = oldest->holders & ~(1U << gpu);
    if (!others)
        page_carry(system, home, oldest, HOST_PLACE);
    page_place(system, home, oldest, others ? others : 1U << HOST_PLACE);
    simtlab_count(system->gpus[gpu].counts, &evictions, 1);
    return true;
}

static void arrive(Work *work)
{
    const Move *move = (Move *)work;
    System *system = work->system;
    const AddressSpace *space = &system->space;
    Page *page = page_of(move);
    uint64_t waiting = page ? page->waiting : low_bits(system->gpu_count);
    if (page) {
        unsigned kept = page->read_mostly && !move->writes ? page->holders : 0;
        page_place(system, simtlab_region_at(system, move->address), page,
                   kept | 1U << move->place);
        page->in_transit = false;
        page->waiting = 0;
    }
    while (move->place != HOST_PLACE &&
           space->used[move->place] + space->paged[move->place] > space->capacity)
        if (!evict_oldest(system, (unsigned)move->place))
            break;
    retry_cores(system, waiting);
    simtlab_work_done(work);
}

static void depart(Work *work)
{
    const Move *move = (Move *)work;
    System *system = work->system;
    const Page *page = page_of(move);
    Time arrival =
        page ? page_carry(system, simtlab_region_at(system, move->address), page, move->place) : 0;
    simtlab_work_ring_at(work, larger(divide_up(arrival, system->period), system->now), arrive);
}

// A move that is cancelled must not leave its page waiting for it.
static void discard_move(Work *work)
{
    Page *page = page_of((Move *)work);
    if (page && work->unfinished_parts)
        page->in_transit = false;
}

static Move *create_move(System *system, uint64_t address, int place, bool writes)
{
    static const WorkHooks HOOKS = {.start = depart, .discard = discard_move};
    Move *move = simtlab_work_create(system, sizeof *move, &HOOKS);
    move->address = address;
    move->place = place;
    move->writes = writes;
    return move;
}

static void fault_reaches_host(Work *work)
{
    const Move *fault = (Move *)work;
    System *system = work->system;
    Gpu *gpu = &system->gpus[fault->place];
    Page *page = page_of(fault);
    if (pages_find(&gpu->mapper, fault->address / LINE_BYTES, fault->writes) != LINE_ABSENT) {
        retry_cores(system, simtlab_bit(gpu->number));
    } else if (page->in_transit) {
        page->waiting |= 1U << gpu->number;
    } else {
        page->in_transit = true;
        page->waiting = (uint16_t)(1U << gpu->number);
        simtlab_count(gpu->counts, &faults, 1);
        if (work_is_over(gpu->batch)) {
            uint64_t cycles = cycles_in(system, simtlab_number(system->config, &fault_latency));
            simtlab_work_keep(&gpu->batch, work_until(system, system->now + cycles));
            simtlab_count(gpu->counts, &batches, 1);
        }
        Move *move = create_move(system, fault->address, fault->place, fault->writes);
        simtlab_work_after(&move->work, gpu->batch);
        simtlab_work_submit(&move->work);
    }
    simtlab_work_done(work);
}

// Cores find their faults in no useful order, so those of one cycle are sorted by core.
void pages_fault(Mapper *mapper, PageFault fault)
{
    Gpu *gpu = (Gpu *)mapper;
    System *system = gpu->system;
    Move *message = simtlab_work_create(system, sizeof *message, NULL);
    message->work.state = WORK_STARTED;
    message->work.number = NEVER / 2 + (uint64_t)fault.core * MOST_GPUS + gpu->number;
    message->address = fault.line * LINE_BYTES;
    message->place = (int)gpu->number;
    message->writes = fault.writes;
    uint64_t crossing = larger(gpu->link.latency / system->period, LONGEST_WINDOW);
    simtlab_work_ring_at(&message->work, fault.cycle + crossing, fault_reaches_host);
}

typedef struct {
    Work work;
    uint64_t address, size;
    int place;
} Prefetch;

static void prefetch(Work *work)
{
    const Prefetch *request = (Prefetch *)work;
    System *system = work->system;
    const Region *region = simtlab_region_at(system, request->address);
    Pages pages = simtlab_pages_in(system, request->address, request->size);
    bool moves = system->timed && !system->space.integrated;
    for (Page *page = pages.first; moves && page < pages.end; page++) {
        if (page->in_transit || page->holders >> request->place & 1)
            continue;
        page->in_transit = true;
        Move *move =
            create_move(system, region->address + page_offset(region, page), request->place, false);
        simtlab_work_adopt(work, &move->work);
        simtlab_work_submit(&move->work);
        if (request->place != HOST_PLACE)
            simtlab_count(system->gpus[request->place].counts, &prefetched, 1);
    }
    simtlab_work_done(work);
}

Work *simtlab_pages_prefetch(System *system, uint64_t address, uint64_t size, int place)
{
    static const WorkHooks HOOKS = {.start = prefetch};
    simtlab_pages_notice_host(system);
    Pages pages = simtlab_pages_in(system, address, size);
    for (Page *page = pages.first; page < pages.end; page++)
        page->last_prefetch = (int8_t)place;
    Prefetch *request = simtlab_work_create(system, sizeof *request, &HOOKS);
    request->address = address;
    request->size = size;
    request->place = place;
    return &request->work;
}
