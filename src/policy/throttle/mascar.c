// Mascar (Sethia, Jamshidi and Mahlke, HPCA 2015). While the L1 is saturated, only the owner warp's
// misses go on, so that one warp has all its data, and can compute, before many have some. Other
// warps' misses wait in a re-execution queue, out of the way of hits. The owner gives up its place
// when it needs a value that it has asked for. The oldest warp that wants memory takes it, or, if
// the queue is full, the one at its head. Under saturation arithmetic issues ahead of memory
// instructions, and otherwise behind them.
//
// Departures: only loads are queued. A queued load is tried again once it may miss or its line has
// come, not round and round. Other warps stop loading while the queue is nearly full, since the
// owner's loads would wait behind theirs in lsu.queue.
#include <string.h>

#include "simtlab/mechanism.h"

SIMTLAB_NUMBER(capacity, "mascar.queue", "32", 1, 1024, "transactions",
               "In the re-execution queue");
SIMTLAB_NUMBER(
    margin, "mascar.margin", "4", 0, 1024, "entries",
    "The L1 is saturated with no more free than this, of l1.pending or crossbar.credits");
SIMTLAB_COUNTER(owners, "mascar.owners", "events", "A warp became the owner");
SIMTLAB_COUNTER(refusals, "mascar.refusals", "transactions",
                "Queued because they missed under saturation, and were not the owner's");
SIMTLAB_COUNTER(hits_under_misses, "mascar.hits_under_misses", "transactions",
                "That hit while others were in the re-execution queue");

SIMTLAB_WATCHES_L1("warp.throttle", "mascar");

typedef struct {
    SimtlabLoad *load;
    bool line_has_come;
} Entry;

typedef struct {
    SimtlabCore *core;
    uint64_t *counts;
    unsigned capacity, margin;

    bool saturated, exhausted, crowded;
    unsigned owner;
    Entry *queue;
    unsigned length, lines_come;
    unsigned *queued;            // for each warp
    const SimtlabLoad *retrying; // out of the queue, but keeping its room there
} Mascar;

static void *create(const SimtlabSite *site)
{
    Mascar *mascar = simtlab_allocate(site->arena, 1, sizeof *mascar);
    *mascar = (Mascar){
        .core = site->core,
        .counts = site->counts,
        .capacity = (unsigned)simtlab_number(site->config, &capacity),
        .margin = (unsigned)simtlab_number(site->config, &margin),
        .owner = SIMTLAB_NO_WARP,
        .queued = simtlab_allocate(site->arena, site->core->warp_count, sizeof(unsigned)),
    };
    mascar->queue = simtlab_allocate(site->arena, mascar->capacity, sizeof(Entry));
    return mascar;
}

static void review_soon(const Mascar *mascar)
{
    simtlab_wake_at(mascar->core, *mascar->core->now + 1);
}

static void update_bar(const Mascar *mascar, unsigned warp)
{
    if (warp == SIMTLAB_NO_WARP || mascar->core->warps[warp].state == SIMTLAB_WARP_ABSENT)
        return;
    unsigned kinds = mascar->queued[warp] ? SIMTLAB_ACCESSES : mascar->crowded ? SIMTLAB_LOADS : 0;
    simtlab_bar(mascar->core, warp, warp == mascar->owner ? 0 : kinds);
}

// The queue is crowded from when it is three quarters full until it is half empty.
static void update_crowding(Mascar *mascar)
{
    bool crowded = 4 * mascar->length > (mascar->crowded ? 2 : 3) * mascar->capacity;
    if (crowded == mascar->crowded)
        return;
    mascar->crowded = crowded;
    for (unsigned i = 0; i < mascar->core->resident; i++)
        update_bar(mascar, mascar->core->by_age[i]);
}

static void set_owner(Mascar *mascar, unsigned warp)
{
    unsigned before = mascar->owner;
    mascar->owner = warp;
    simtlab_count(mascar->counts, &owners, warp != SIMTLAB_NO_WARP);
    update_bar(mascar, before);
    update_bar(mascar, warp);
}

// With the queue full, the owner's next load may be stuck behind one that needs room there.
static bool owner_continues(const Mascar *mascar)
{
    unsigned owner = mascar->owner;
    if (owner == SIMTLAB_NO_WARP)
        return false;
    return mascar->queued[owner] || (mascar->length < mascar->capacity &&
                                     mascar->core->warps[owner].state == SIMTLAB_WARP_RUNNING &&
                                     !simtlab_awaits_data(mascar->core, owner));
}

static bool is_about_to_load(const Mascar *mascar, unsigned warp)
{
    if (mascar->core->warps[warp].state != SIMTLAB_WARP_RUNNING)
        return false;
    const SimtlabInstruction *next = simtlab_next_instruction(mascar->core, warp);
    return next && next->kind == SIMTLAB_LOADS && !simtlab_awaits_data(mascar->core, warp);
}

static unsigned oldest_wanting_memory(const Mascar *mascar)
{
    const unsigned *warp = mascar->core->by_age;
    while (!mascar->queued[*warp] && !is_about_to_load(mascar, *warp))
        warp++;
    return *warp;
}

static unsigned head_warp(const Mascar *mascar)
{
    return mascar->length ? mascar->queue[0].load->warp : SIMTLAB_NO_WARP;
}

static void review_owner(void *self)
{
    Mascar *mascar = self;
    if (owner_continues(mascar))
        return;
    bool can_choose = mascar->length && mascar->length < mascar->capacity;
    set_owner(mascar, can_choose ? oldest_wanting_memory(mascar) : head_warp(mascar));
}

static void update_saturation(Mascar *mascar, unsigned just_answered)
{
    SimtlabActivity now = simtlab_activity(mascar->core);
    now.requests -= just_answered;
    mascar->saturated = (now.pending && now.pending + mascar->margin >= now.most_pending) ||
                        (now.requests && now.requests + mascar->margin >= now.most_requests);
    mascar->exhausted = now.pending >= now.most_pending || now.requests >= now.most_requests;
}

static bool may_miss(const Mascar *mascar, unsigned warp)
{
    return !mascar->saturated || mascar->owner == warp ||
           (mascar->owner == SIMTLAB_NO_WARP && !mascar->length);
}

static SimtlabRoute route(void *self, const SimtlabLoad *load)
{
    const Mascar *mascar = self;
    if (load->lookup == SIMTLAB_L1_HIT || load->lookup == SIMTLAB_L1_MERGE)
        return SIMTLAB_USE_L1;
    bool has_room = mascar->length < mascar->capacity;
    if (!may_miss(mascar, load->warp))
        return has_room ? SIMTLAB_DEFER : SIMTLAB_BLOCK;
    bool would_hold_up = load->lookup != SIMTLAB_L1_MISS && !load->deferrals;
    return would_hold_up && has_room ? SIMTLAB_DEFER : SIMTLAB_USE_L1;
}

static void defer(void *self, SimtlabLoad *load)
{
    Mascar *mascar = self;
    simtlab_count(mascar->counts, &refusals, load->deferrals == 1 && !may_miss(mascar, load->warp));
    mascar->queue[mascar->length++] = (Entry){load, false};
    if (load->deferrals > 1)
        mascar->retrying = NULL;
    else
        mascar->queued[load->warp]++;
    update_bar(mascar, load->warp);
    update_crowding(mascar);
    if (!owner_continues(mascar) || (load->warp == mascar->owner && load->deferrals == 1))
        review_soon(mascar);
}

// Hits go first, since they need nothing that could run out.
static unsigned next_to_retry(const Mascar *mascar)
{
    for (unsigned i = 0; mascar->lines_come && i < mascar->length; i++)
        if (mascar->queue[i].line_has_come)
            return i;
    for (unsigned i = 0; !mascar->exhausted && i < mascar->length; i++)
        if (may_miss(mascar, mascar->queue[i].load->warp))
            return i;
    return mascar->length;
}

static SimtlabLoad *resume(void *self)
{
    Mascar *mascar = self;
    unsigned place = next_to_retry(mascar);
    if (place == mascar->length)
        return NULL;
    Entry *entry = &mascar->queue[place];
    SimtlabLoad *load = entry->load;
    mascar->lines_come -= entry->line_has_come;
    memmove(entry, entry + 1, (--mascar->length - place) * sizeof *entry);
    mascar->retrying = load;
    return load;
}

static void loaded(void *self, const SimtlabLoad *load)
{
    Mascar *mascar = self;
    bool was_queued = load == mascar->retrying;
    if (was_queued) {
        mascar->retrying = NULL;
        mascar->queued[load->warp]--;
        update_bar(mascar, load->warp);
        update_crowding(mascar);
    }
    if (load->lookup == SIMTLAB_L1_HIT) {
        simtlab_count(mascar->counts, &hits_under_misses, mascar->length > 0);
    } else {
        update_saturation(mascar, 0);
        if (mascar->saturated && mascar->owner == SIMTLAB_NO_WARP && !mascar->length)
            set_owner(mascar, load->warp);
    }
    if (load->warp == mascar->owner && !mascar->queued[load->warp] &&
        (was_queued || load->index + 1 == load->count))
        review_soon(mascar);
}

static void inserted(void *self, unsigned set, unsigned way, uint64_t line, unsigned warp)
{
    (void)set, (void)way, (void)warp;
    Mascar *mascar = self;
    for (Entry *each = mascar->queue; each < mascar->queue + mascar->length; each++)
        if (each->load->line == line && !each->line_has_come) {
            each->line_has_come = true;
            mascar->lines_come++;
        }
}

static void replied(void *self, const SimtlabRequest *request)
{
    (void)request;
    update_saturation(self, 1);
    review_owner(self);
}

static void issue(void *self, unsigned warp, const SimtlabInstruction *instruction,
                  SimtlabLanes lanes)
{
    (void)lanes;
    Mascar *mascar = self;
    if (warp != mascar->owner)
        return;
    if (instruction->jumps_back && !mascar->queued[warp])
        set_owner(mascar, head_warp(mascar)); // it may be spinning until a queued warp has run
    review_soon(mascar);
}

static void warp_changed(void *self, unsigned warp, SimtlabWarpState before)
{
    (void)before;
    Mascar *mascar = self;
    if (warp == mascar->owner)
        review_owner(mascar);
    update_bar(mascar, warp);
}

static bool ranks_last(void *self, unsigned warp, const SimtlabInstruction *next)
{
    (void)warp;
    return ((const Mascar *)self)->saturated == ((next->kind & SIMTLAB_ACCESSES) != 0);
}

SIMTLAB_MECHANISM(mechanism, .seam = "warp.throttle", .name = "mascar",
                  .summary = "While the L1 is saturated, one warp at a time may miss (Mascar)",
                  .core = {create, .timer = review_owner, .warp_changed = warp_changed,
                           .issue = issue, .route = route, .defer = defer, .resume = resume,
                           .loaded = loaded, .inserted = inserted, .replied = replied,
                           .ranks_last = ranks_last});
