// Each size has its own range, but the host has to hold their products.
#include "base/bits.h"
#include "base/config.h"
#include "memory/request.h"

// An entry costs the host some tens of bytes. Eight H100s have about a tenth of this.
#define MOST_ENTRIES ((uint64_t)1 << 27)

typedef struct {
    const char *key;
    unsigned units;            // of the key's, in an entry
    const char *copies[2];     // keys that say how many of it a GPU has
    const char *seam, *policy; // unless every machine has it
    const char *complaint;
} Table;

#define COMPLAINT(keys)                                                                         \
    "the machine is over the limit of 2^27 threads, cache lines and table entries in all. Its " \
    "largest part is gpu.count x " keys
#define IN_EACH(count, key, units)                                  \
    {                                                               \
        key, units, {count}, NULL, NULL, COMPLAINT(count " x " key) \
    }
#define IN_CORES(key, units) IN_EACH("core.count", key, units)
#define IN_SLICES(key, seam, policy)                              \
    {                                                             \
        key, 1, {"memory.partitions", "l2.slices"}, seam, policy, \
            COMPLAINT("memory.partitions x l2.slices x " key)     \
    }

static const Table TABLES[] = {
    IN_CORES("core.threads", 1),
    IN_CORES("shared.size", LINE_BYTES),
    IN_CORES("l1.size", LINE_BYTES),
    IN_CORES("constant.size", LINE_BYTES),
    IN_CORES("icache.size", LINE_BYTES),
    IN_CORES("texture.size", LINE_BYTES),
    IN_CORES("l1.pending", 1),
    IN_CORES("constant.pending", 1),
    IN_CORES("icache.pending", 1),
    IN_CORES("texture.fragment_fifo", 1),
    IN_CORES("texture.miss_fifo", 1),
    IN_CORES("texture.reorder_buffer", 1),
    IN_CORES("tlb.entries", 1),
    IN_EACH("memory.partitions", "tlb.second_entries", 1),
    IN_EACH("package.modules", "remote_cache.size", LINE_BYTES),
    IN_EACH("cpu.count", "cpu.l1_size", LINE_BYTES),
    IN_EACH("cpu.count", "cpu.l2_size", LINE_BYTES),
    IN_EACH("cpu.count", "region.cpu_entries", 1),
    {"l2.size", LINE_BYTES, .complaint = COMPLAINT("l2.size")},
    IN_SLICES("l2.pending", NULL, NULL),
    IN_SLICES("directory.entries", "coherence.model", "directory"),
    IN_SLICES("region.entries", "coherence.model", "region"),
    IN_SLICES("region.gpu_entries", "coherence.model", "region"),
    IN_SLICES("kilo.table", NULL, NULL),
    IN_SLICES("kilo.buckets", NULL, NULL),
    IN_SLICES("warptm.owners", "tm.model", "warp"),
    IN_SLICES("warptm.owners", "tm.model", "warp-tcd"),
    IN_SLICES("warptm.timer_buckets", "tm.model", "warp-tcd"),
};

static uint64_t entries_in(const Config *config, const Table *table)
{
    if (table->seam && !simtlab_selected(config, table->seam, table->policy))
        return 0;
    uint64_t entries = simtlab_setting(config, table->key) / table->units;
    for (unsigned i = 0; i < COUNT_OF(table->copies) && table->copies[i]; i++)
        entries *= simtlab_setting(config, table->copies[i]);
    return entries * simtlab_setting(config, "gpu.count");
}

static const char *machine_fits_host(const Config *config)
{
    uint64_t sum = 0;
    const Table *largest = TABLES;
    for (const Table *table = TABLES; table < TABLES + COUNT_OF(TABLES); table++) {
        sum += entries_in(config, table);
        largest = entries_in(config, table) > entries_in(config, largest) ? table : largest;
    }
    return sum > MOST_ENTRIES ? largest->complaint : NULL;
}
SIMTLAB_RULE(machine_fits_host);
