// The clocks, and each core's capacity, schedulers and register file.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/gpgpusim/import.h"

// What GPGPU-Sim's machine always is, whatever its generation had.
static const char *const FIXED[][2] = {
    {"gpu.product", "GPGPU-Sim configuration"},
    {"issue.dependencies", "scoreboard"},
    {"divergence.model", "stack"},
    {"compile.converge", "false"},
    {"regfile.model", "plain"},
    {"regfile.layout", "swizzled"},
    {"int.multiplier", "int"},
    {"lsu.replays_issue", "false"},
    {"l1.posted_writes", "false"},
    {"l1.partial_allocate", "true"},
    {"l1.global_loads", "true"},
    {"tensor.single_passes", "1"},
    {"l2.dirty_ways", "0"},
    // Its latencies are whole ones, to which these would add.
    {"block.start_latency", "0"},
    {"block.warp_interval", "0"},
    {"dispatch.setup", "0"},
    {"launch.interval", "0"},
    {"lsu.address_cycles", "0"},
    {"tlb.entries", "0"},
    {"l2.halves", "1"},
};

static const struct {
    const char *name;
    unsigned least;
    const char *key;
} COPIED[] = {
    {"shader_registers", 1, "core.registers"},
    {"shader_cta", 1, "core.blocks"},
    {"num_sched_per_core", 1, "core.schedulers"},
    {"max_insn_issue_per_warp", 1, "issue.width"},
    {"reg_file_port_throughput", 1, "regfile.ports"},
    {"shmem_num_banks", 1, "shared.banks"},
    {"shmem_per_block", 0, "launch.shared"},
    {"smem_latency", 0, "shared.latency"},
    {"kernel_launch_latency", 0, "launch.latency"},
    {"max_concurrent_kernel", 1, "launch.concurrent"},
};

static void import_clocks(Import *import)
{
    static const char *const KEYS[] = {"clock.core", "clock.crossbar", "clock.l2", "clock.dram"};
    Option *option = option_take(import, "clock_domains");
    if (!option)
        return;
    Fields fields = option_split(import, option->value, ":");
    for (unsigned i = 0; i < COUNT_OF(KEYS); i++) {
        char *end;
        double mhz = strtod(fields.text[i], &end);
        if (*end || !(mhz > 0 && mhz < INT32_MAX)) {
            option_refuse(import, option, "takes CORE:NETWORK:L2:DRAM in MHz, not '%s'",
                          option->value);
            return;
        }
        uint64_t whole = (uint64_t)lround(mhz);
        if (option_sets(import, option, KEYS[i], whole) == whole && (double)whole != mhz)
            option_falls_short(import, option, "%s is rounded to %" PRIu64, KEYS[i], whole);
    }
    if (fields.count > COUNT_OF(KEYS))
        option_falls_short(import, option, "there are only four clocks");
}

static void import_capacity(Import *import)
{
    Option *clusters = option_take(import, "n_clusters");
    Option *each = option_take(import, "n_cores_per_cluster");
    uint64_t cores = option_number(import, each, 1, 1);
    option_sets(import, clusters ? clusters : each, "core.count",
                cores * option_number(import, clusters, 1, import_setting(import, "core.count")));
    if (cores > 1)
        option_falls_short(import, each, "every core has a crossbar port of its own");

    Option *pipeline = option_take(import, "shader_core_pipeline");
    if (pipeline) {
        Fields fields = option_split(import, pipeline->value, ":");
        uint64_t threads = option_field(import, pipeline, fields.text[0], 1);
        uint64_t width = option_field(import, pipeline, fields.text[1], 1);
        if (threads % width)
            option_refuse(import, pipeline, "must give a whole number of warps");
        option_sets(import, pipeline, "core.threads", threads);
        option_sets(import, pipeline, "warp.width", width);
    }

    Option *registers = option_take(import, "registers_per_block");
    if (option_number(import, registers, 0, NEVER) < import_setting(import, "core.registers"))
        option_falls_short(import, registers, "a block may have all of a core's registers");
}

static void import_scheduler(Import *import)
{
    Option *option = option_take(import, "scheduler");
    if (!option)
        return;
    enum { LRR = 0, STRICT_ROUND_ROBIN = 1, GTO = 2 }; // how GPGPU-Sim numbers its orders
    Fields fields = option_split(import, option->value, ":");
    const char *name = fields.text[0];
    if (strcmp(name, "lrr") == 0 || strcmp(name, "gto") == 0) {
        import_select(import, "warp.scheduler", name);
    } else if (strcmp(name, "old") == 0 || strcmp(name, "oldest") == 0) {
        import_select(import, "warp.scheduler", "oldest");
    } else if (strcmp(name, "two_level_active") == 0) {
        import_select(import, "warp.scheduler", "active-pool");
        option_sets(import, option, "active_pool.warps",
                    option_field(import, option, fields.text[1], 1));
        if (option_field(import, option, fields.text[2], 0) != LRR ||
            option_field(import, option, fields.text[3], 0) != STRICT_ROUND_ROBIN)
            option_falls_short(import, option, "active-pool keeps its own order at both levels");
    } else if (strcmp(name, "warp_limiting") == 0) {
        import_select(import, "warp.scheduler", "gto");
        import_select(import, "warp.throttle", "static");
        if (option_field(import, option, fields.text[1], 0) != GTO)
            option_falls_short(import, option, "the order is gto");
        option_sets(import, option, "static.warps",
                    option_field(import, option, fields.text[2], 1) *
                        import_setting(import, "core.schedulers"));
    } else if (*name) {
        import_select(import, "warp.scheduler", strcmp(name, "rrr") == 0 ? "lrr" : "gto");
        option_falls_short(import, option, "there is no such scheduler, so it is %s",
                           config_text(import->config, parameter_named("warp.scheduler")));
    } else {
        option_refuse(import, option, "lacks a scheduler's name");
    }
}

// GPGPU-Sim counts these for a core, and simtlab for a scheduler.
static void share_out(Import *import, Option *option, const char *key, uint64_t total)
{
    uint64_t schedulers = import_setting(import, "core.schedulers");
    uint64_t each = option_sets(import, option, key, divide_up(total, schedulers));
    if (total % schedulers)
        option_falls_short(import, option, "%s is rounded up to %" PRIu64 " for each scheduler",
                           key, each);
}

static void import_collectors(Import *import)
{
    static const struct {
        const char *kind;
        unsigned fallback;
    } POOLS[] = {{"gen", 0}, {"sp", 4},  {"sfu", 4},        {"mem", 2},
                 {"dp", 0},  {"int", 0}, {"tensor_core", 0}};
    Option *specialise = option_take(import, "enable_specialized_operand_collector");
    bool specialised = option_switch(import, specialise, true);
    Option *source = NULL;
    uint64_t total = 0;
    for (unsigned i = 0; i < COUNT_OF(POOLS); i++) {
        Option *pool = option_take(
            import, arena_format(import->arena, "operand_collector_num_units_%s", POOLS[i].kind));
        uint64_t units = option_number(import, pool, 0, POOLS[i].fallback);
        if (i > 0 && !specialised)
            continue;
        total += units;
        source = source ? source : pool;
        if (i > 0 && units)
            option_falls_short(import, pool, "any collector unit takes any instruction");
    }
    if (total == 0)
        option_refuse(import, source, "leaves a core with no collector units");
    share_out(import, source, "regfile.collectors", total);
}

static void import_registers(Import *import)
{
    Option *banks = option_take(import, "num_reg_banks");
    share_out(import, banks, "regfile.banks", option_number(import, banks, 1, 0));
    Option *sub_cores = option_take(import, "sub_core_model");
    if (!option_switch(import, sub_cores, false) && import_setting(import, "core.schedulers") > 1)
        option_falls_short(import, sub_cores ? sub_cores : banks,
                           "each scheduler has its own share of the banks and collector units");
    import_collectors(import);
}

// A scheduler has one unit of each kind, so the two of a pair always differ.
static void import_pairing(Import *import)
{
    Option *option = option_take(import, "dual_issue_diff_exec_units");
    if (!option_switch(import, option, true) && import_setting(import, "issue.width") > 1)
        option_falls_short(import, option, "two instructions that issue together need two units");
}

static void import_coalescing(Import *import)
{
    enum { FIRST_WITH_SECTORS = 40 };
    uint64_t generation = option_number(import, option_take(import, "coalesce_arch"), 0,
                                        import_setting(import, "gpu.architecture"));
    import_select(import, "coalesce.rule",
                  generation < FIRST_WITH_SECTORS ? "segments" : "sectors");
    Option *parts = option_take(import, "shmem_warp_parts");
    uint64_t count = option_number(import, parts, 1, 1);
    option_sets(import, parts, "coalesce.lanes",
                count == 1 ? SIMTLAB_MAX_LANES : import_setting(import, "warp.width") / count);
}

static void import_launches(Import *import)
{
    Option *each = option_take(import, "TB_launch_latency");
    uint64_t cycles = option_number(import, each, 0, 0);
    if (cycles) {
        option_sets(import, each, "dispatch.interval", cycles);
        option_falls_short(import, each, "it passes between blocks, not all before the first");
    }
    Option *flush = option_take(import, "flush_l2_cache");
    bool flushes = option_switch(import, flush, false);
    option_selects(import, flush, "launch.flush", flushes ? "true" : "false");
    if (flushes)
        option_falls_short(import, flush, "all caches are emptied, and before each launch");
}

static void import_run(Import *import)
{
    Option *mode = option_take(import, "ptx_sim_mode");
    Option *limit = option_take(import, "max_cycle");
    if (option_switch(import, mode, false))
        import_select(import, "sim.functional", "true");
    else
        option_sets(import, limit, "sim.max_cycles", option_number(import, limit, 0, 0));
}

void import_core(Import *import)
{
    for (unsigned i = 0; i < COUNT_OF(FIXED); i++)
        import_select(import, FIXED[i][0], FIXED[i][1]);
    for (unsigned i = 0; i < COUNT_OF(COPIED); i++)
        option_copy(import, COPIED[i].name, COPIED[i].least, COPIED[i].key);
    import_clocks(import);
    import_capacity(import);
    import_scheduler(import);
    import_pairing(import);
    import_registers(import);
    import_coalescing(import);
    import_launches(import);
    import_run(import);
}
