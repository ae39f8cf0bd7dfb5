// Divergence-aware warp scheduling (Rogers, O'Connor and Aamodt, MICRO 2013), the detected version.
// A sampling warp finds out whether a loop has locality, which of its loads diverge, and which
// repeat one another's lines. From that and its active lanes, each warp in the loop predicts its
// footprint. The oldest warps whose footprints fit in the L1 together may load.
//
// Departures: loops come from backward jumps, not from marks that a compiler leaves, so a load that
// begins one issues before the prediction. The oldest warp with a footprint may always load. The
// repetition detector keeps only each load's first line. Every table is fully associative and
// replaces its oldest entry. Only sampling warps have victim tags, but 128 rather than 16, since an
// unrolled iteration loses more lines than that before it reuses one. daws.share is 90, not 30:
// with a hashed index, the L1 holds nearly its size in footprints.
#include "simtlab/mechanism.h"

SIMTLAB_NUMBER(share, "daws.share", "90", 1, 1000, "percent",
               "Of the L1's lines that footprints may fill: the paper's associativity factor");
SIMTLAB_NUMBER(samplers, "daws.samplers", "2", 1, 64, "loops", "That can have a sampling warp");
SIMTLAB_NUMBER(victims, "daws.victims", "128", 1, 1024, "tags", "Of lines that a sampler has lost");
SIMTLAB_NUMBER(repetitions, "daws.repetitions", "64", 1, 1024, "tags",
               "In the intra-loop repetition detector");
SIMTLAB_NUMBER(detected, "daws.divergences", "32", 1, 1024, "loads",
               "In the memory divergence detector");
SIMTLAB_NUMBER(classified, "daws.loads", "32", 1, 64, "loads",
               "In the static load classification table");
SIMTLAB_COUNTER(classifications, "daws.classified", "loads",
                "Entered in the classification table, as being in a loop with locality");
SIMTLAB_COUNTER(predictions, "daws.predictions", "iterations", "That began with a footprint");
SIMTLAB_COUNTER(predicted, "daws.predicted", "lines", "Those footprints, summed");

SIMTLAB_WATCHES_L1("warp.throttle", "daws");

enum {
    CONVERGED_LINES = 2, // consecutive words may straddle a boundary
    DIVERGED_ABOVE = 1,
    MOST_DIVERGENCE = 7,
};

// Instructions and loops may outlive their kernels here, so they are compared and never followed.
typedef const void *Key;

typedef struct {
    unsigned size, used, next;
} Fifo;

typedef struct {
    Key loop; // NULL if this entry is free
    uint32_t first, last;
    unsigned warp;
    int64_t locality; // loads that had some, less those that had none
    bool credited;    // the latest load had some
    uint64_t *victims;
    Fifo victim_order;
} Sampler;

typedef struct {
    Key load;
    unsigned count;
} Divergence;

typedef struct {
    const Sampler *by; // NULL once its iteration is over
    Key load;
    uint64_t line;
} Touch;

typedef struct {
    Key load, loop;
    bool diverged;
    unsigned repetition; // loads that share lines share this, the index of one of them
} Class;

typedef struct {
    Key loop;
    unsigned footprint;
    bool barred;
} Warp;

typedef struct {
    SimtlabCore *core;
    uint64_t *counts;
    unsigned share, sampler_count;
    uint64_t launch;
    uint64_t *owners; // of the L1's lines, by age, since a later warp may have the same number
    Warp *warps;
    Sampler *samplers;
    Divergence *divergences;
    Touch *touches;
    Class *classes;
    Fifo divergence_order, touch_order, class_order;
} Daws;

static unsigned take_oldest(Fifo *fifo)
{
    unsigned place = fifo->next;
    fifo->next = (place + 1) % fifo->size;
    fifo->used += fifo->used < fifo->size;
    return place;
}

static void empty(Fifo *fifo)
{
    fifo->used = fifo->next = 0;
}

static void *create_table(const SimtlabSite *site, const SimtlabParameter *size, size_t entry,
                          Fifo *order)
{
    order->size = (unsigned)simtlab_number(site->config, size);
    return simtlab_allocate(site->arena, order->size, entry);
}

static void *create(const SimtlabSite *site)
{
    Daws *daws = simtlab_allocate(site->arena, 1, sizeof *daws);
    daws->core = site->core;
    daws->counts = site->counts;
    daws->share = (unsigned)simtlab_number(site->config, &share);
    daws->owners = simtlab_allocate(site->arena, (size_t)site->core->l1_sets * site->core->l1_ways,
                                    sizeof(uint64_t));
    daws->warps = simtlab_allocate(site->arena, site->core->warp_count, sizeof(Warp));
    daws->divergences = create_table(site, &detected, sizeof(Divergence), &daws->divergence_order);
    daws->touches = create_table(site, &repetitions, sizeof(Touch), &daws->touch_order);
    daws->classes = create_table(site, &classified, sizeof(Class), &daws->class_order);
    daws->sampler_count = (unsigned)simtlab_number(site->config, &samplers);
    daws->samplers = simtlab_allocate(site->arena, daws->sampler_count, sizeof(Sampler));
    for (Sampler *each = daws->samplers; each < daws->samplers + daws->sampler_count; each++)
        each->victims = create_table(site, &victims, sizeof(uint64_t), &each->victim_order);
    return daws;
}

// Detection

static Sampler *sampler_of(const Daws *daws, Key loop)
{
    for (Sampler *each = daws->samplers; each < daws->samplers + daws->sampler_count; each++)
        if (each->loop == loop)
            return each;
    return NULL;
}

static void end_iteration(const Daws *daws, const Sampler *sampler)
{
    for (unsigned i = 0; i < daws->touch_order.used; i++)
        if (daws->touches[i].by == sampler)
            daws->touches[i].by = NULL;
}

static void start_sampling(const Daws *daws, unsigned warp, const SimtlabLoop *loop)
{
    Sampler *sampler = sampler_of(daws, loop) ? NULL : sampler_of(daws, NULL);
    if (!sampler)
        return;
    *sampler = (Sampler){loop,
                         loop->first,
                         loop->last,
                         warp,
                         .victims = sampler->victims,
                         .victim_order.size = sampler->victim_order.size};
    end_iteration(daws, sampler);
}

static void stop_sampling_outside(const Daws *daws, unsigned warp, uint32_t pc)
{
    for (Sampler *each = daws->samplers; each < daws->samplers + daws->sampler_count; each++)
        if (each->warp == warp && (pc < each->first || pc > each->last))
            each->loop = NULL;
}

static uint64_t *owner_of(const Daws *daws, unsigned set, unsigned way)
{
    return &daws->owners[(size_t)set * daws->core->l1_ways + way];
}

static void inserted(void *self, unsigned set, unsigned way, uint64_t line, unsigned warp)
{
    (void)line;
    const Daws *daws = self;
    *owner_of(daws, set, way) = warp == SIMTLAB_NO_WARP ? UINT64_MAX : daws->core->warps[warp].age;
}

static void evicted(void *self, unsigned set, unsigned way, uint64_t line, unsigned warp)
{
    (void)set, (void)way;
    const Daws *daws = self;
    for (Sampler *each = daws->samplers; each < daws->samplers + daws->sampler_count; each++)
        if (each->loop && each->warp == warp)
            each->victims[take_oldest(&each->victim_order)] = line;
}

// Whether the warp brought this line in before, whether or not it is still there.
static bool has_locality(const Daws *daws, const Sampler *sampler, const SimtlabLoad *load)
{
    if (load->way >= 0 && (load->lookup == SIMTLAB_L1_HIT || load->lookup == SIMTLAB_L1_MERGE))
        return *owner_of(daws, load->set, (unsigned)load->way) == daws->core->warps[load->warp].age;
    for (unsigned i = 0; i < sampler->victim_order.used; i++)
        if (sampler->victims[i] == load->line)
            return true;
    return false;
}

static Divergence *divergence_of(Daws *daws, Key load)
{
    for (unsigned i = 0; i < daws->divergence_order.used; i++)
        if (daws->divergences[i].load == load)
            return &daws->divergences[i];
    Divergence *entry = &daws->divergences[take_oldest(&daws->divergence_order)];
    *entry = (Divergence){load, 0};
    return entry;
}

static void detect_divergence(Daws *daws, const SimtlabLoad *load)
{
    Divergence *entry = divergence_of(daws, load->instruction);
    if (load->count > CONVERGED_LINES)
        entry->count += entry->count < MOST_DIVERGENCE;
    else
        entry->count -= entry->count > 0;
}

static Class *class_of(const Daws *daws, Key load)
{
    for (unsigned i = 0; i < daws->class_order.used; i++)
        if (daws->classes[i].load == load)
            return &daws->classes[i];
    return NULL;
}

static void classify(Daws *daws, const SimtlabInstruction *load)
{
    Class *class = class_of(daws, load);
    if (!class) {
        unsigned place = take_oldest(&daws->class_order);
        for (unsigned i = 0; i < daws->class_order.used; i++)
            if (daws->classes[i].repetition == place)
                daws->classes[i].repetition = i;
        class = &daws->classes[place];
        *class = (Class){load, load->loop, .repetition = place};
        simtlab_count(daws->counts, &classifications, 1);
    }
    class->diverged = divergence_of(daws, load)->count > DIVERGED_ABOVE;
}

static void share_repetition(const Daws *daws, const Class *earlier, const Class *later)
{
    if (!earlier || !later)
        return;
    unsigned from = later->repetition;
    for (unsigned i = 0; i < daws->class_order.used; i++)
        if (daws->classes[i].repetition == from)
            daws->classes[i].repetition = earlier->repetition;
}

static void detect_repetition(Daws *daws, const Sampler *sampler, const SimtlabLoad *load)
{
    for (const Touch *each = daws->touches; each < daws->touches + daws->touch_order.used; each++)
        if (each->by == sampler && each->line == load->line) {
            share_repetition(daws, class_of(daws, each->load), class_of(daws, load->instruction));
            return;
        }
    if (load->index == 0)
        daws->touches[take_oldest(&daws->touch_order)] =
            (Touch){sampler, load->instruction, load->line};
}

static void loaded(void *self, const SimtlabLoad *load)
{
    Daws *daws = self;
    if (!load->instruction->loop)
        return;
    if (load->index == 0 && simtlab_count_bits(load->lanes) > CONVERGED_LINES)
        detect_divergence(daws, load);
    Sampler *sampler = sampler_of(daws, load->instruction->loop);
    if (!sampler || sampler->warp != load->warp)
        return;
    // A load counts against its loop until one of its transactions shows locality.
    if (load->index == 0) {
        sampler->locality--;
        sampler->credited = false;
    }
    if (!sampler->credited && has_locality(daws, sampler, load)) {
        sampler->locality += 2;
        sampler->credited = true;
    }
    if (sampler->locality > 0)
        classify(daws, load->instruction);
    detect_repetition(daws, sampler, load);
}

// Prediction

static unsigned footprint(const Daws *daws, Key loop, unsigned lanes)
{
    uint64_t all = 0;
    uint64_t diverged = 0;
    for (const Class *each = daws->classes; each < daws->classes + daws->class_order.used; each++)
        if (each->loop == loop) {
            all |= simtlab_bit(each->repetition);
            diverged |= each->diverged ? simtlab_bit(each->repetition) : 0;
        }
    return simtlab_count_bits(diverged) * lanes +
           simtlab_count_bits(all & ~diverged) *
               (lanes < CONVERGED_LINES ? lanes : CONVERGED_LINES);
}

// A sampling warp that is barred would learn nothing more, so it leaves the job to another.
static void set_barred(const Daws *daws, unsigned warp, bool barred)
{
    if (daws->warps[warp].barred == barred)
        return;
    daws->warps[warp].barred = barred;
    simtlab_bar(daws->core, warp, barred ? SIMTLAB_LOADS : 0);
    if (barred)
        stop_sampling_outside(daws, warp, SIMTLAB_NO_PC);
}

// A warp that would overflow the L1 by itself gains nothing from having it alone.
static void set_footprint(const Daws *daws, unsigned changed, unsigned lines)
{
    uint64_t l1_lines = (uint64_t)daws->core->l1_sets * simtlab_usable_ways(daws->core);
    lines = lines > l1_lines ? 0 : lines;
    if (daws->warps[changed].footprint == lines)
        return;
    daws->warps[changed].footprint = lines;
    uint64_t room = l1_lines * daws->share / 100;
    unsigned total = 0;
    for (unsigned i = 0; i < daws->core->resident; i++) {
        unsigned warp = daws->core->by_age[i];
        unsigned own = daws->warps[warp].footprint;
        bool fits = !own || !total || total + own <= room;
        total += own;
        set_barred(daws, warp, !fits);
    }
}

// A loop with no locality of its own keeps the footprint of the one inside it, ready for next time.
static void predict(const Daws *daws, unsigned warp, Key loop, SimtlabLanes lanes)
{
    unsigned lines = footprint(daws, loop, simtlab_count_bits(lanes));
    if (!lines)
        return;
    simtlab_count(daws->counts, &predictions, 1);
    simtlab_count(daws->counts, &predicted, lines);
    set_footprint(daws, warp, lines);
}

static void issue(void *self, unsigned warp, const SimtlabInstruction *instruction,
                  SimtlabLanes lanes)
{
    const Daws *daws = self;
    const SimtlabLoop *loop = instruction->loop;
    if (daws->warps[warp].loop != loop) {
        daws->warps[warp].loop = loop;
        stop_sampling_outside(daws, warp, instruction->pc);
        if (loop)
            predict(daws, warp, loop, lanes);
        else
            set_footprint(daws, warp, 0);
    }
    if (loop && instruction->kind == SIMTLAB_LOADS && simtlab_count_bits(lanes) > CONVERGED_LINES &&
        !daws->warps[warp].barred)
        start_sampling(daws, warp, loop);
}

static void jumped(void *self, unsigned warp, const SimtlabInstruction *jump, SimtlabLanes lanes,
                   SimtlabLanes taken)
{
    (void)lanes;
    const Daws *daws = self;
    if (!jump->jumps_back || !jump->loop || !taken)
        return;
    const Sampler *sampler = sampler_of(daws, jump->loop);
    if (sampler && sampler->warp == warp)
        end_iteration(daws, sampler);
    predict(daws, warp, jump->loop, taken);
}

// A warp at a barrier makes room for those that it waits for.
static void warp_changed(void *self, unsigned warp, SimtlabWarpState before)
{
    Daws *daws = self;
    const SimtlabCore *core = daws->core;
    daws->warps[warp].loop = NULL;
    set_footprint(daws, warp, 0);
    if (core->warps[warp].state == SIMTLAB_WARP_FINISHED)
        stop_sampling_outside(daws, warp, SIMTLAB_NO_PC);
    if (before == SIMTLAB_WARP_ABSENT && core->resident == 1 &&
        daws->launch != simtlab_latest_launch(core)) {
        daws->launch = simtlab_latest_launch(core);
        empty(&daws->divergence_order);
        empty(&daws->class_order);
    }
}

SIMTLAB_MECHANISM(mechanism, .seam = "warp.throttle", .name = "daws",
                  .summary = "Only warps whose predicted footprints fit in the L1 may load (DAWS)",
                  .core = {create, .warp_changed = warp_changed, .issue = issue, .jumped = jumped,
                           .loaded = loaded, .inserted = inserted, .evicted = evicted});
