// Accounts for every option that no part has taken, and lists all that were not honoured.
#include <fnmatch.h>
#include <string.h>

#include "base/gpgpusim/import.h"
#include "base/text.h"

// Options that describe something that simtlab does in one way only.
static const struct {
    const char *pattern;
    const char *harmless; // the value that agrees with it, if there is one
    const char *reason;
} UNMODELLED[] = {
    {"simd_model", "1", "divergence is handled by a stack"},
    {"inst_fetch_throughput", "1", "each scheduler refills one buffer a cycle"},
    {"operand_collector_num_*_ports_*", "0", "collector units have no ports to wait for"},
    {"specialized_unit_*", "0,4,4,4,4,BRA", "there is no such unit"},
    {"trace_opcode_latency_initiation_spec_op_*", NULL, "there is no such unit"},
    {"num_cta_barriers", "16", "a block has 16 barriers"},
    {"concurrent_kernel_sm", "1", "kernels can always share a core"},
    {"cdp_latency", NULL, "launch.child_latency and runtime.latency apply"},
    {"ignore_resources_limitation", "0", "a kernel that does not fit is refused"},
    {"ptx_convert_to_ptxplus", "0", "simtlab compiles the PTX itself"},
    {"max_insn", "0", "only cycles can be limited"},
    {"max_cta", "0", "only cycles can be limited"},
    {"max_completed_cta", "0", "only cycles can be limited"},
    {"checkpoint_option", "0", "there are no checkpoints"},
    {"resume_option", "0", "there are no checkpoints"},
    {"power_simulation_enabled", "0", "energy comes from simtlab's own model"},

    {"mem_unit_ports", "1", "the load/store unit makes one transaction a cycle"},
    {"shmem_limited_broadcast", "0", "shared memory can broadcast any number of words"},
    {"shmem_size_Pref*", NULL, "a kernel's cache preference changes nothing"},
    {"cache:dl1Pref*", "none", "a kernel's cache preference changes nothing"},
    {"l1_banks_byte_interleaving", "32", "the L1's banks are like shared memory's"},
    {"l1_banks_hashing_function", "0", "the L1's banks are like shared memory's"},
    {"l1_cache_write_ratio", "0", "written lines may fill the L1"},
    {"flush_l1_cache", "1", "a core empties its L1 for every launch"},
    {"l2_ideal", "0", "the L2 can miss"},
    {"local_mem_map", "1", "local memory is interleaved by thread"},

    {"n_cluster_ejection_buffer_size", NULL, "crossbar.credits limits replies"},
    {"n_ldst_response_buffer_size", NULL, "crossbar.credits limits replies"},
    {"icnt_out_buffer_limit", NULL, "crossbar.credits limits packets in flight"},
    {"icnt_subnets", "2", "requests and replies have a network each"},
    {"icnt_arbiter_algo", NULL, "packets go in order of arrival"},
    {"icnt_grant_cycles", "1", "packets go in order of arrival"},
    {"icnt:network_count", "2", "requests and replies have a network each"},
    {"icnt:subnets", "2", "requests and replies have a network each"},
    {"icnt:num_vcs", "1", "there are no virtual channels"},
    {"icnt:vc_buf_size", NULL, "crossbar.credits limits packets in flight"},
    {"icnt:*_buffer_size", "0", "crossbar.credits limits packets in flight"},
    {"icnt:sw_allocator", NULL, "packets go in order of arrival"},
    {"icnt:*_speedup", "1", "a port moves one flit a cycle"},
    {"icnt:*_delay", "0", "it is no part of crossbar.latency"},

    {"dram_partition_queues", NULL, "only dram.queue and crossbar.queue hold up a slice"},
    {"dram_return_queue_size", "0", "data from DRAM never waits"},
    {"dram_dual_bus_interface", "0", "a channel issues one command a cycle"},
    {"dram_bnkgrp_indexing_policy", "0", "there are no bank groups"},
    {"dram_seperate_write_queue_enable", "0", "reads and writes share dram.queue"},
    {"simple_dram_model", "0", "DRAM always has banks and rows"},
};

// Options for statistics, debugging and tools, and those that only qualify one of the above.
static const char *const INERT[] = {
    "*_stat",
    "*_stats*",
    "visualizer_*",
    "trace",
    "trace_enabled",
    "trace_components",
    "trace_sampling_*",
    "trace_driven_mode",
    "liveness_message_freq",
    "cflog_interval",
    "deadlock_detect",
    "warpdistro_shader",
    "warp_issue_shader",
    "mem_addr_test",
    "icnt_verbose",
    "ptx_instruction_classification",
    "ptx_inst_debug_*",
    "ptx_use_cuobjdump",
    "ptx_save_converted_ptxplus",
    "save_embedded_ptx",
    "keep",
    "experimental_lib_support",
    "cdp_enabled",
    "*_size_limit",
    "runtime_*_limit",
    "checkpoint_*",
    "resume_*",
    "simt_core_sim_order",
    "reg_bank_use_warp_id",
    "num_mem_units",
    "dram_write_queue_size",
    "simple_dram_clock_multiplier",
    // Its power models.
    "power_*",
    "steady_*",
    "*wattch_*",
    "hw_perf_*",
    "dvfs_enabled",
    "clock_gated_*",
    "n_regfile_gating_group",
    "mcpat_*",
    // BookSim's own traffic and output, and what follows from the topology.
    "icnt:k",
    "icnt:use_map",
    "icnt:routing_function",
    "icnt:vc_allocator",
    "icnt:alloc_iters",
    "icnt:wait_for_tail_credit",
    "icnt:traffic",
    "icnt:injection_*",
    "icnt:sim_type",
    "icnt:packet_size*",
    "icnt:*_subnet",
    "icnt:*_vc",
    "icnt:MATLAB_OUTPUT",
    "icnt:DISPLAY_*",
    "icnt:*_out",
    "icnt:watch_*",
    "icnt:print_*",
    "icnt:enable_link_stats",
};

static bool matches(const char *pattern, const Option *option)
{
    return fnmatch(pattern, option->name, FNM_CASEFOLD) == 0;
}

static bool agrees(const char *value, const char *harmless)
{
    size_t length = harmless ? strlen(harmless) : 0;
    return harmless && strncmp(value, harmless, length) == 0 &&
           (!value[length] || strcmp(value + length, ".0") == 0);
}

static bool explain_unmodelled(Import *import, Option *option)
{
    for (unsigned i = 0; i < COUNT_OF(UNMODELLED); i++) {
        if (!matches(UNMODELLED[i].pattern, option))
            continue;
        if (!agrees(*option->value ? option->value : "1", UNMODELLED[i].harmless))
            option_falls_short(import, option, "%s", UNMODELLED[i].reason);
        return true;
    }
    return false;
}

static bool is_inert(const Option *option)
{
    for (unsigned i = 0; i < COUNT_OF(INERT); i++)
        if (matches(INERT[i], option))
            return true;
    return false;
}

static void explain_unknown(Import *import, Option *option)
{
    enum { A_SLIP = 2 };
    Nearest nearest = {.word = option->name};
    EACH (name, import->known)
        nearest_consider(&nearest, *name);
    option_falls_short(import, option, "unknown, and ignored");
    const char *tail = strstr(option->spelling, option->name);
    if (tail && nearest.distance <= A_SLIP)
        option_falls_short(import, option, "did you mean %.*s%s?", (int)(tail - option->spelling),
                           option->spelling, nearest.best);
}

static bool is_overridden(const Import *import, unsigned index)
{
    Option *const *options = import->options.items;
    for (unsigned later = index + 1; later < import->options.count; later++)
        if (strcasecmp(options[later]->name, options[index]->name) == 0)
            return true;
    return false;
}

void import_report(Import *import)
{
    enum { LONGEST_SHOWN = 24 };
    Arena *arena = import->arena;
    Error inert = {0};
    for (unsigned i = 0; i < import->options.count; i++) {
        Option *option = import->options.items[i];
        if (!option->taken && !is_overridden(import, i) && !explain_unmodelled(import, option)) {
            if (!is_inert(option))
                explain_unknown(import, option);
            else if (strcmp(option->value, "0") != 0)
                error_append(&inert, " %s", option->spelling);
        }
        bool shown = *option->value && strlen(option->value) <= LONGEST_SHOWN;
        if (option->shortfall)
            config_remark(import->config,
                          arena_format(arena, "%s:%u: %s%s%s: %s", option->file, option->line,
                                       option->spelling, shown ? " " : "",
                                       shown ? option->value : "", option->shortfall));
        bool ends_file =
            i + 1 == import->options.count || import->options.items[i + 1]->file != option->file;
        if (ends_file && *inert.message) {
            config_remark(import->config,
                          arena_format(arena, "%s: these do not affect the machine:%s",
                                       option->file, inert.message));
            *inert.message = '\0';
        }
    }
}
