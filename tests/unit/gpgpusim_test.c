// GPGPU-Sim's configuration files. Expected values are worked out from what its options mean.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rig.h"

static const char *const FILES[] = {"gpgpusim.config", "trace.config", "net.icnt", "more.config"};
static char folder[] = "/tmp/simtlab-test-XXXXXX";
static Config *config;
static Error error;

static void enter_folder(void)
{
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static void remove_folder(void)
{
    for (unsigned i = 0; i < COUNT_OF(FILES); i++)
        unlink(FILES[i]);
    rmdir(folder);
}

TestSuite(gpgpusim, .init = enter_folder, .fini = remove_folder);

static void save(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static bool loads(const char *text)
{
    save("gpgpusim.config", text);
    config = config_create(lasting_arena());
    return config_load(config, "gpgpusim.config", &error);
}

// `settings` is KEY=VALUE words.
static void expect_gives(const char *text, const char *settings)
{
    cr_assert(loads(text) && config_check(config, &error), "%s", error.message);
    for (char *rest = arena_format(lasting_arena(), "%s", settings); rest;) {
        char *value = strsep(&rest, " ");
        const char *key = strsep(&value, "=");
        cr_expect_str_eq(config_text(config, parameter_named(key)), value, "%s is %s, from %s", key,
                         config_text(config, parameter_named(key)), text);
    }
}

static bool remarked(const char *text)
{
    Words remarks = config_remarks(config);
    EACH (remark, remarks)
        if (strstr(*remark, text))
            return true;
    return false;
}

static void expect_refused(const char *text, const char *message)
{
    cr_expect(!loads(text) && strstr(error.message, message), "%s gave: %s", text, error.message);
}

Test(gpgpusim, options_set_the_parameters_that_they_mean)
{
    static const char *const CASES[][2] = {
        {"-gpgpu_n_clusters 5 -gpgpu_n_cores_per_cluster 3 -gpgpu_shader_core_pipeline 1024:64 "
         "-gpgpu_shader_registers 0x4000 -gpgpu_shader_cta 010",
         "core.count=15 core.threads=1024 warp.width=64 core.registers=16384 core.blocks=8"},
        {"-gpgpu_clock_domains 1000.0:1200:500.4:2000 -gpgpu_l2_rop_latency 120 -dram_latency 100",
         "clock.core=1000 clock.crossbar=1200 clock.l2=500 clock.dram=2000 l2.latency=60 "
         "dram.latency=200 crossbar.latency=2"},
        {"-gpgpu_num_sched_per_core 2 -gpgpu_num_reg_banks 16 "
         "-gpgpu_operand_collector_num_units_sp 6",
         "regfile.banks=8 regfile.collectors=6 issue.dependencies=scoreboard "
         "divergence.model=stack"},
        {"-gpgpu_enable_specialized_operand_collector 0 -gpgpu_operand_collector_num_units_gen 12 "
         "-gpgpu_operand_collector_num_units_sp 20",
         "regfile.collectors=3"},
        {"-gpgpu_scheduler two_level_active:5:0:1",
         "warp.scheduler=active-pool active_pool.warps=5"},
        {"-gpgpu_scheduler warp_limiting:2:3",
         "warp.scheduler=gto warp.throttle=static static.warps=12"},
        {"-gpgpu_coalesce_arch 13 -gpgpu_shmem_warp_parts 2",
         "coalesce.rule=segments coalesce.lanes=16"},
        {"-gpgpu_max_insn_issue_per_warp 2 -gpgpu_flush_l2_cache 1 -gpgpu_TB_launch_latency 7 "
         "-gpgpu_kernel_launch_latency 900",
         "issue.width=2 launch.flush=true dispatch.interval=7 launch.latency=900 tlb.entries=0"},
        {"-specialized_unit_4 1,2,4,4,4,UDP -trace_opcode_latency_initiation_spec_op_4 5,4",
         "uniform.units=2 uniform.latency=5 uniform.lanes=8"},
        {"-gpgpu_ptx_sim_mode 1\n", "sim.functional=true"},
        {"-gpgpu_perfect_mem 1 -gpgpu_l1_latency 9", "memory.model=fixed memory.latency=9"},

        // A warp each 64 cycles in four units is one each 32 in two.
        {"-gpgpu_num_dp_units 4 -ptx_opcode_initiation_dp 64,1,1,1,1",
         "double.units=2 double.lanes=1"},
        {"-gpgpu_num_sp_units 2 -gpgpu_num_sfu_units 1 -ptx_opcode_latency_fp 7,1,1,1,30 "
         "-ptx_opcode_initiation_fp 4,1,1,1,5 -ptx_opcode_initiation_int 2,2,6,2,8",
         "float.units=2 float.lanes=8 float.latency=7 int.units=0 int.multiply_passes=3"},
        {"-gpgpu_num_sp_units 4 -ptx_opcode_initiation_fp 1,1,1,1,1 -gpgpu_pipeline_widths "
         "2,1,1,2,1,1,4",
         "float.units=2 float.lanes=32"},
        {"-gpgpu_num_tensor_core_units 2 -ptx_opcode_initiation_tensor 32", "tensor.rate=64"},

        {"-gpgpu_cache:dl1 N:32:128:6,F:L:f:N:H,A:48:5,8",
         "l1.size=24KiB l1.ways=6 l1.replacement=fifo l1.write=evict l1.local_write=back "
         "l1.allocate=fill l1.write_allocate=false l1.index=hashed l1.pending=48 l1.merges=5 "
         "l1.fetch=line"},
        {"-gpgpu_cache:dl1 S:1:128:160,L:T:s:L:L,A:8:8,16:0,32",
         "l1.size=20KiB l1.ways=40 l1.pending=160 l1.write=through l1.fetch=sector "
         "l1.fill_width=32"},
        {"-gpgpu_cache:dl1 none", "l1.size=0"},
        {"-gpgpu_cache:dl1 S:16:128:16,L:T:m:L:L,A:8:8,16 -gpgpu_l1_banks 2",
         "l1.size=32KiB l1.pool=0 l1.lookups=2"},
        {"-gpgpu_cache:dl1 S:16:128:16,L:T:m:L:L,A:8:8,16 -gpgpu_adaptive_cache_config 1 "
         "-gpgpu_unified_l1d_size 96 -gpgpu_shmem_option 64,32",
         "l1.size=96KiB l1.ways=48 l1.pool=96KiB shared.least=32KiB"},
        {"-gpgpu_n_mem 3 -gpgpu_n_sub_partition_per_mchannel 4 -gpgpu_cache:dl2 "
         "64:128:8,L:B:m:W,A:32:4,4:0,64",
         "memory.partitions=3 l2.slices=4 l2.size=768KiB l2.write_back=true l2.width=64"},
        {"-gpgpu_n_mem 6 -gpgpu_cache:dl2 64:256:8:L:R:m,A:32:4,4",
         "l2.slices=1 l2.size=768KiB l2.write_back=false l2.index=modulo l2.fetch=128"},
        {"-gpgpu_tex_cache:l1 4:128:24,L:R:m:N:L,F:100:4,50:2 "
         "-gpgpu_const_cache:l1 64:64:2,L:R:f:N:L,A:2:32,4",
         "texture.size=12KiB texture.fragment_fifo=100 texture.miss_fifo=4 "
         "texture.reorder_buffer=50 constant.size=8KiB constant.pending=2"},

        {"-gpgpu_n_mem 6 -gpgpu_n_mem_per_ctrlr 2 -gpgpu_dram_buswidth 4 "
         "-dram_data_command_freq_ratio 2 -gpgpu_dram_scheduler 0",
         "dram.width=16 gpu.bus_width=384 dram.scheduler=fifo"},
        {"-gpgpu_dram_timing_opt 8:2:3:4:5:6:11:7:9:10:13",
         "dram.banks=8 dram.rrd=3 dram.rcd=4 dram.ras=5 dram.rp=6 dram.cl=7 dram.wl=9 dram.wtr=10 "
         "dram.wr=13 dram.refi=0"},
        {"-gpgpu_dram_timing_opt \"WR=13:nbk=8:CCD=2:RRD=3:RCD=4: # rows\n"
         "   RAS=5:RP=6:RC=11:CL=7:WL=9:CDLR=10\"",
         "dram.banks=8 dram.rrd=3 dram.rcd=4 dram.ras=5 dram.rp=6 dram.cl=7 dram.wl=9 dram.wtr=10 "
         "dram.wr=13"},
        {"-gpgpu_mem_addr_mapping dramid@9;00000000.00000000.00000000.00000000.0000RRRR.RRRRRRRR."
         "RRRBBBCC.CCCSSSSS",
         "memory.interleave=512 dram.row=1KiB memory.mapping=modulo dram.index=modulo"},
        {"-gpgpu_mem_addr_mapping 00000000.00000000.00000000.00000000.0000RRRR.RRRRRRRR."
         "BBBCDDCC.CCCSSSSS",
         "memory.interleave=1KiB dram.row=2KiB"},
    };
    for (unsigned i = 0; i < COUNT_OF(CASES); i++)
        expect_gives(CASES[i][0], CASES[i][1]);
}

Test(gpgpusim, what_is_left_out_comes_from_the_nearest_generation)
{
    // A GTX 480's cores run at half its shader clock of 1400 MHz, on a whole warp at a time.
    expect_gives("-gpgpu_ptx_force_max_capability 21",
                 "gpu.architecture=21 core.count=15 core.thread_registers=63 clock.core=700 "
                 "issue.interval=1 float.lanes=32");
    cr_expect(remarked("as on gtx480"));
    expect_gives("-gpgpu_ptx_force_max_capability 20 -gpgpu_compute_capability_major 7 "
                 "-gpgpu_compute_capability_minor 0",
                 "gpu.architecture=70 core.count=80");
}

Test(gpgpusim, it_is_read_as_a_command_line_in_which_the_last_word_wins)
{
    save("more.config", "-l1_latency 31 -gpgpu_shader_cta 3\n");
    expect_gives(
        "\xef\xbb\xbf# mine\r\n-gpgpu_shader_cta 2 -gpgpu_n_clusters\r\n\t7#cores\r\n"
        "-gpgpu_l1_latency 30 -config more.config -gpgpu_perfect_mem -gpgpu_shader_cta\xc2\xa0"
        "4",
        "core.count=7 l1.latency=31 core.blocks=4 memory.model=fixed");
}

Test(gpgpusim, the_files_beside_it_are_read)
{
    save("trace.config", "-trace_opcode_latency_initiation_sp 6,4\n"
                         "-specialized_unit_3 1,4,8,4,4,TENSOR\n"
                         "-trace_opcode_latency_initiation_spec_op_3 9,4\n");
    save("net.icnt", "// a mesh\nflit_size=48;\ntopology = mesh; routing_delay = 3; // slow\n"
                     "vc_alloc_delay = 0;\npacket_size ={{1,2}, {3}};\ninput_buffer_size = 20;\n");
    expect_gives("-ptx_opcode_latency_fp 4,4,4,4,39\n-inter_config_file net.icnt",
                 "float.latency=6 float.lanes=8 tensor.latency=9 tensor.rate=64 crossbar.width=48 "
                 "crossbar.queue=20 crossbar.latency=7");
    cr_expect(remarked("gpgpusim.config:1: -ptx_opcode_latency_fp 4,4,4,4,39: -trace_opcode"));
    cr_expect(remarked("net.icnt:3: topology mesh: the network is a crossbar"));

    expect_gives("-trace_opcode_latency_initiation_sp 5,1", "float.latency=5");
    expect_gives("-inter_config_file lost.icnt", "crossbar.latency=2");
    cr_expect(remarked("lost.icnt does not exist"));
    save("net.icnt", "flit_size = 32;\nk = 2\nn = 1;");
    expect_refused("-inter_config_file net.icnt", "net.icnt:2: k is not of the form");
    save("trace.config", "\n-trace_opcode_latency_initiation_sp 6,");
    expect_refused("-gpgpu_n_mem 2", "trace.config:2: -trace_opcode_latency_initiation_sp lacks");
}

Test(gpgpusim, only_what_is_not_honoured_is_listed)
{
    expect_gives("-gpgpu_n_clusters 2\n-gpgpu_max_insn 0\n-gpgpu_max_cta 5\n-gpgpu_shader_ctas 4\n"
                 "-gpgpu_runtime_stat 500\n-gpgpu_shmem_num_banks 128\n"
                 "-gpgpu_cache:il1 4:256:4,L:R:f:N,A:2:32,4\n",
                 "shared.banks=64 icache.size=4KiB");
    cr_expect(!remarked("-gpgpu_n_clusters") && !remarked("-gpgpu_max_insn"));
    cr_expect(remarked("gpgpusim.config:3: -gpgpu_max_cta 5: only cycles"));
    cr_expect(remarked(
        ":4: -gpgpu_shader_ctas 4: unknown, and ignored; did you mean -gpgpu_shader_cta?"));
    cr_expect(remarked("do not affect the machine: -gpgpu_runtime_stat"));
    cr_expect(remarked(":6: -gpgpu_shmem_num_banks 128: shared.banks is 64"));
    cr_expect(remarked(":7: -gpgpu_cache:il1 4:256:4,L:R:f:N,A:2:32,4: lines are 128 bytes"));
    cr_expect(remarked(":7: the options end here, so v100 stands in for -gpgpu_n_mem"));
}

Test(gpgpusim, mistakes_are_named_with_their_line)
{
    static const char *const CASES[][2] = {
        {"-gpgpu_n_clusters eighty", "has 'eighty' where a whole number should be"},
        {"-gpgpu_n_clusters 0", "where the least is 1"},
        {"-gpgpu_n_clusters -4", "has '-4'"},
        {"-gpgpu_n_clusters 99999999999999999999", "too large"},
        {"-gpgpu_n_clusters\n-gpgpu_n_mem 2", "lacks a number"},
        {"-gpgpu_n_clu", "cut short"},
        {"gpgpu_n_mem 2", "is not an option"},
        {"-gpgpu_perfect_mem yes", "takes 0 or 1"},
        {"-gpgpu_clock_domains 700:700:700", "takes CORE:NETWORK:L2:DRAM"},
        {"-gpgpu_clock_domains 700:nan:700:700", "takes CORE:NETWORK:L2:DRAM"},
        {"-gpgpu_shader_core_pipeline 1000:32", "whole number of warps"},
        {"-gpgpu_pipeline_widths 1,1,1", "7 widths or more"},
        {"-ptx_opcode_latency_int 4,13,4", "lacks a number"},
        {"-gpgpu_cache:dl1 S:4:128:64,L:T:m", "takes none or"},
        {"-gpgpu_cache:dl1 S:4:128:0,L:T:m:L:L,A:512:8,16", "where the least is 1"},
        {"-gpgpu_cache:dl2 S:4:128:4,Q:T:m:L:L,A:512:8,16", "has 'Q' where one of the letters LF"},
        {"-gpgpu_dram_timing_opt \"nbk=16:CCD=1:\n-dram_latency 4", "never closed"},
        {"-gpgpu_dram_timing_opt nbk=16:CCD=1", "lacks RRD"},
        {"-gpgpu_mem_addr_mapping dramid@8;0000RRRR.BBCCCSSS", "has 16 address bits"},
        {"-config lost.config", "cannot be read"},
        {"-config gpgpusim.config", "for ever"},
        {"-gpgpu_ptx_sim_mode 0 -gpgpu_n_clusters 8", "stops within a line and lacks -gpgpu_n_mem"},
    };
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        expect_refused(arena_format(lasting_arena(), "# one\n-keep 0\n%s", CASES[i][0]),
                       CASES[i][1]);
        cr_expect(strstr(error.message, "gpgpusim.config:3: ") == error.message, "%s",
                  error.message);
    }
    expect_refused("# nothing\n", "gpgpusim.config:1: the file has no options");
}
