// Prefetching by spatial locality detection (Jog and others, ISCA 2013). A table records which
// lines of each macro-block have missed. Once enough have, the rest are prefetched into the L1.
//
// Departures: a prefetch that finds no table entry, way or credit is dropped, and tried again at
// its macro-block's next miss. One that goes has the same priority as a load.
#include "simtlab/mechanism.h"
#include "simtlab/tags.h"

SIMTLAB_NUMBER(entries, "spatial.entries", "64", 1, 1024, "macro-blocks",
               "In a core's fully associative table");
SIMTLAB_NUMBER(lines, "spatial.lines", "4", 2, 64, "lines", "In a macro-block");
SIMTLAB_NUMBER(threshold, "spatial.threshold", "2", 1, 63, "lines",
               "Of a macro-block, that must miss before the rest are prefetched");
SIMTLAB_COUNTER(sent, "spatial.prefetches", "lines", "That the detector prefetched");

static const char *leaves_something(const SimtlabConfig *config)
{
    return simtlab_number(config, &threshold) < simtlab_number(config, &lines)
               ? NULL
               : "spatial.threshold must be less than spatial.lines";
}
SIMTLAB_RULE(leaves_something);

typedef struct {
    SimtlabCore *core;
    uint64_t *counts;
    unsigned lines, threshold;
    SimtlabTags table; // of macro-blocks; a tag's bits are the lines missed or prefetched
} Detector;

static void *create(const SimtlabSite *site)
{
    uint64_t count = simtlab_number(site->config, &entries);
    Detector *detector = simtlab_allocate(site->arena, 1, sizeof *detector);
    *detector = (Detector){
        .core = site->core,
        .counts = site->counts,
        .lines = (unsigned)simtlab_number(site->config, &lines),
        .threshold = (unsigned)simtlab_number(site->config, &threshold),
        .table = simtlab_tags(site->arena, count, count),
    };
    return detector;
}

static void loaded(void *self, const SimtlabLoad *load)
{
    Detector *detector = self;
    if (load->lookup != SIMTLAB_L1_MISS)
        return;
    SimtlabTag *block = simtlab_tag_use(&detector->table, load->line / detector->lines);
    block->bits |= simtlab_bit((unsigned)(load->line % detector->lines));
    if (simtlab_count_bits(block->bits) < detector->threshold)
        return;
    for (unsigned i = 0; i < detector->lines; i++)
        if (!(block->bits & simtlab_bit(i)) &&
            simtlab_prefetch(detector->core, block->key * detector->lines + i)) {
            block->bits |= simtlab_bit(i);
            simtlab_count(detector->counts, &sent, 1);
        }
}

// The next launch finds the L1 empty, whatever the table says was fetched.
static void warp_changed(void *self, unsigned warp, SimtlabWarpState before)
{
    (void)warp, (void)before;
    Detector *detector = self;
    if (detector->core->resident == 0)
        simtlab_clear_tags(&detector->table);
}

SIMTLAB_MECHANISM(spatial, .seam = "l1.prefetch", .name = "spatial",
                  .summary = "Fetch the rest of a macro-block once a few of its lines have missed",
                  .core = {create, .warp_changed = warp_changed, .loaded = loaded});
