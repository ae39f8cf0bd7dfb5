// The five caches, and shared memory.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/gpgpusim/import.h"

#define FORM \
    "[TYPE:]SETS:LINE:WAYS,REPLACE:WRITE:ALLOCATE[:WRITE-ALLOCATE[:INDEX]],MSHR:N:MERGE,QUEUE"
enum { KIB = 1024 };

typedef enum { REPLACE, WRITE, ALLOCATE, WRITE_ALLOCATE, INDEX, POLICIES } Policy;

// The first letter of each is what a version without that field did.
static const char *const LETTERS[POLICIES] = {"LF", "RBTEL", "mfs", "NWFL", "LHPXC"};

typedef struct {
    Option *source; // NULL if it was not given
    const char *section;
    bool none, sectored;
    uint64_t bytes, line, ways;
    char policy[POLICIES];
    uint64_t entries, merges, queue, port;
} Cache;

static char letter_in(Import *import, Option *option, const char *field, const char *letters)
{
    if (strlen(field) == 1 && strchr(letters, *field))
        return *field;
    option_refuse(import, option, "has '%s' where one of the letters %s should be", field, letters);
    return *letters;
}

// Versions have added fields, and moved the commas, but letters and numbers still alternate.
static Cache read_cache(Import *import, const char *name, const char *section)
{
    enum { FEWEST_POLICIES = 3, MOST_BYTES = INT32_MAX };
    Option *option = option_take(import, name);
    Cache cache = {option, section, .none = option && strcmp(option->value, "none") == 0};
    if (!option || cache.none)
        return cache;
    Fields fields = option_split(import, option->value, ":,");
    const char *const *field = fields.text;
    if (isalpha((unsigned char)**field))
        cache.sectored = letter_in(import, option, *field++, "NS") == 'S';
    unsigned letters = 0;
    while (letters <= POLICIES && isalpha((unsigned char)*field[3 + letters]))
        letters++;
    if (letters <= FEWEST_POLICIES || !*field[3 + letters + 2]) {
        option_refuse(import, option, "takes none or " FORM ", not '%s'", option->value);
        return (Cache){.section = section};
    }
    uint64_t sets = option_field(import, option, *field++, 1);
    cache.line = option_field(import, option, *field++, 1);
    cache.ways = option_field(import, option, *field++, 1);
    cache.bytes = smaller(smaller(sets * cache.line, MOST_BYTES) * cache.ways, MOST_BYTES);
    for (Policy i = 0; i < POLICIES; i++)
        cache.policy[i] =
            i + 1 < letters ? letter_in(import, option, *field++, LETTERS[i]) : *LETTERS[i];
    letter_in(import, option, *field++, "ASFT");
    cache.entries = option_field(import, option, *field++, 1);
    cache.merges = option_field(import, option, *field++, 1);
    cache.queue = option_field(import, option, *field++, 1);
    if (*field[0])
        option_field(import, option, field[0], 0);
    cache.port = *field[1] ? option_field(import, option, field[1], 0) : 0;
    return cache;
}

static const char *key_of(Import *import, const Cache *cache, const char *name)
{
    return arena_format(import->arena, "%s.%s", cache->section, name);
}

static void choose(Import *import, const Cache *cache, const char *name, const char *word)
{
    option_selects(import, cache->source, key_of(import, cache, name), word);
}

// Keeps the capacity, with as many ways as will divide it. `bytes` is for one of the copies.
static void set_size(Import *import, const Cache *cache, uint64_t bytes, uint64_t ways,
                     uint64_t copies)
{
    const char *size_key = key_of(import, cache, "size"), *ways_key = key_of(import, cache, "ways");
    uint64_t lines = smaller(divide_up(bytes, LINE_BYTES),
                             parameter_named(size_key)->most / LINE_BYTES / copies);
    uint64_t nearest = smaller(ways, parameter_named(ways_key)->most);
    while (lines % nearest)
        nearest--;
    option_sets(import, cache->source, size_key, lines * LINE_BYTES * copies);
    option_sets(import, cache->source, ways_key, nearest);
    if (lines * LINE_BYTES != bytes)
        option_falls_short(import, cache->source, "it holds %" PRIu64 " bytes", lines * LINE_BYTES);
    if (nearest != ways)
        option_falls_short(import, cache->source, "it has %" PRIu64 " ways, not %" PRIu64, nearest,
                           ways);
}

static void set_array(Import *import, const Cache *cache, uint64_t copies)
{
    set_size(import, cache, cache->bytes, cache->ways, copies);
    if (cache->line != LINE_BYTES)
        option_falls_short(import, cache->source, "lines are %d bytes", LINE_BYTES);
    choose(import, cache, "replacement", cache->policy[REPLACE] == 'F' ? "fifo" : "lru");
    choose(import, cache, "index", cache->policy[INDEX] == 'L' ? "modulo" : "hashed");
    if (cache->policy[INDEX] != 'L')
        option_falls_short(import, cache->source, "the hash is simtlab's own");
}

static void set_misses(Import *import, const Cache *cache)
{
    choose(import, cache, "allocate", cache->policy[ALLOCATE] == 'm' ? "miss" : "fill");
    // A streaming cache has an entry for every line.
    option_sets(import, cache->source, key_of(import, cache, "pending"),
                cache->policy[ALLOCATE] == 's' ? divide_up(cache->bytes, LINE_BYTES)
                                               : cache->entries);
    option_sets(import, cache->source, key_of(import, cache, "merges"), cache->merges);
    option_falls_short(import, cache->source, "there is no miss queue");
}

static void set_data(Import *import, const Cache *cache, const char *port_key)
{
    set_misses(import, cache);
    char allocation = cache->policy[WRITE_ALLOCATE];
    choose(import, cache, "write_allocate", allocation == 'N' ? "false" : "true");
    if (allocation == 'W' || allocation == 'F')
        option_falls_short(import, cache->source, "a write that misses fetches nothing");
    option_sets(import, cache->source, port_key,
                cache->port ? cache->port : smaller(cache->line, LINE_BYTES));
}

static bool is_described(Import *import, const Cache *cache, bool optional)
{
    if (cache->none && optional)
        choose(import, cache, "size", "0");
    else if (cache->none)
        option_falls_short(import, cache->source, "this cache cannot be left out");
    return cache->source && !cache->none;
}

static void import_shared(Import *import)
{
    Option *size = option_take(import, "shmem_size");
    Option *usual = option_take(import, "shmem_sizeDefault");
    uint64_t usual_bytes = option_number(import, usual, 0, 0);
    uint64_t bytes = option_number(import, size, 0, usual_bytes);
    option_sets(import, size ? size : usual, "shared.size", bytes);
    if (usual_bytes != bytes)
        option_falls_short(import, usual, "-gpgpu_shmem_size is used instead");
}

static void import_carveouts(Import *import, Option *option)
{
    if (!option)
        return;
    Fields sizes = option_split(import, option->value, ",");
    uint64_t least = option_field(import, option, sizes.text[0], 0);
    for (unsigned i = 1; i < sizes.count; i++)
        least = smaller(least, option_field(import, option, sizes.text[i], 0));
    option_sets(import, option, "shared.least", least * KIB);
    option_falls_short(import, option,
                       "above the least, sizes double to 64KiB and then go by 32KiB");
}

// An adaptive L1 gains ways from whatever shared memory a kernel leaves unused.
static void import_adaptive(Import *import, Cache *l1)
{
    enum { VOLTA_KIB = 128 }; // before there was an option for it
    Option *adaptive = option_take(import, "adaptive_cache_config");
    uint64_t kib = option_number(import, option_take(import, "unified_l1d_size"), 0, 0);
    Option *steps = option_take(import, "shmem_option");
    if (!option_number(import, adaptive, 0, 0)) {
        option_sets(import, adaptive ? adaptive : l1->source, "l1.pool", 0);
        return;
    }
    uint64_t bytes = option_sets(import, adaptive, "l1.pool", (kib ? kib : VOLTA_KIB) * KIB);
    import_carveouts(import, steps);
    if (!l1->bytes)
        return;
    l1->ways = larger(bytes / (l1->bytes / l1->ways), 1);
    l1->bytes = bytes;
}

static void import_l1(Import *import)
{
    Cache l1 = read_cache(import, "cache:dl1", "l1");
    import_adaptive(import, &l1);
    option_copy(import, "l1_latency", 0, "l1.latency");
    option_copy(import, "l1_banks", 1, "l1.lookups");
    if (is_described(import, &l1, true)) {
        set_array(import, &l1, 1);
        set_data(import, &l1, "l1.fill_width");
        choose(import, &l1, "fetch", l1.sectored ? "sector" : "line");
        char write = l1.policy[WRITE];
        choose(import, &l1, "write", write == 'T' || write == 'B' ? "through" : "evict");
        choose(import, &l1, "local_write",
               write == 'T'                   ? "through"
               : write == 'L' || write == 'B' ? "back"
                                              : "evict");
        if (write == 'B')
            option_falls_short(import, l1.source, "global stores write through");
    }
    Option *skip = option_take(import, "gmem_skip_L1D");
    if (option_switch(import, skip, false)) {
        import_select(import, "l1.size", "0");
        option_falls_short(import, skip, "local accesses skip the L1 too");
    }
}

static void import_l2(Import *import)
{
    Cache l2 = read_cache(import, "cache:dl2", "l2");
    uint64_t slices =
        import_setting(import, "memory.partitions") * import_setting(import, "l2.slices");
    if (is_described(import, &l2, true)) {
        set_array(import, &l2, slices);
        set_data(import, &l2, "l2.width");
        choose(import, &l2, "write_back", l2.policy[WRITE] == 'B' ? "true" : "false");
        option_sets(import, l2.source, "l2.fetch",
                    l2.sectored ? SECTOR_BYTES : smaller(l2.line, LINE_BYTES));
        if (!strchr("BT", l2.policy[WRITE]))
            option_falls_short(import, l2.source, "it writes through");
    }
    Option *copies = option_take(import, "perf_sim_memcpy");
    option_selects(import, copies, "l2.copies_fill",
                   option_switch(import, copies, true) ? "true" : "false");
    Option *textures = option_take(import, "cache:dl2_texture_only");
    if (option_switch(import, textures, false)) {
        import_select(import, "l2.size", "0");
        option_falls_short(import, textures, "there is no L2, even for textures");
    }
}

static void import_read_only(Import *import)
{
    Option *perfect = option_take(import, "perfect_inst_const_cache");
    bool never_miss = option_switch(import, perfect, false);
    if (never_miss)
        option_falls_short(import, perfect, "they can miss, as often at once as the preset's");
    Cache caches[] = {read_cache(import, "cache:il1", "icache"),
                      read_cache(import, "const_cache:l1", "constant")};
    for (unsigned i = 0; i < COUNT_OF(caches); i++) {
        if (!is_described(import, &caches[i], false))
            continue;
        set_array(import, &caches[i], 1);
        if (!never_miss)
            set_misses(import, &caches[i]);
    }

    // Its three numbers for misses are the lengths of queues.
    Cache texture = read_cache(import, "tex_cache:l1", "texture");
    if (is_described(import, &texture, false)) {
        set_array(import, &texture, 1);
        option_sets(import, texture.source, "texture.fragment_fifo", texture.entries);
        option_sets(import, texture.source, "texture.miss_fifo", texture.merges);
        option_sets(import, texture.source, "texture.reorder_buffer", texture.queue);
    }
}

void import_caches(Import *import)
{
    import_shared(import);
    import_l1(import);
    import_l2(import);
    import_read_only(import);
    if (option_switch(import, option_take(import, "perfect_mem"), false)) {
        import_select(import, "memory.model", "fixed");
        option_sets(import, &(Option){0}, "memory.latency", import_setting(import, "l1.latency"));
    }
}
