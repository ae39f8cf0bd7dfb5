// Each way of ordering two accesses: a race is found without it, and none with it.
#include <string.h>

#include "check_rig.h"

#define SPIN(who, load) \
    "@!" who " bra done; spin: " load " %r2, [flag]; setp.eq.u32 %p4, %r2, 0; @%p4 bra spin;"
#define NEIGHBOUR(distance) "xor.b32 %r1, %word, 4*" #distance "; ld.shared.u32 %r2, [%r1];"
#define FILL "st.shared.u32 [%word], %t;"

// The body has a $ for the order, or for what is too weak in its place.
static void expect_needs(CheckedKernel kernel, const char *weak, const char *order,
                         const char *words)
{
    const char *at = strchr(kernel.body, '$');
    const char *before = TEXT("%.*s", (int)(at - kernel.body), kernel.body);
    kernel.body = TEXT("%s%s%s", before, weak, at + 1);
    expect_finding(kernel, "race", words);
    kernel.body = TEXT("%s%s%s", before, order, at + 1);
    expect_clean(kernel);
}

Test(check_race, a_finding_names_both_lines_both_threads_and_the_variable)
{
    CheckedKernel kernel = {
        .body = "@%p1 st.shared.u32 [data+8], %t;\n@%p2 ld.shared.u32 %r1, [data+8];"};
    expect_finding(kernel, "race", "byte 8 of data");
    expect_finding(kernel, "race", "write at test.ptx:2 by block (0,0,0), thread (1,0,0)");
    expect_finding(kernel, "race", "read at test.ptx:3 by block (0,0,0), thread (32,0,0)");
}

Test(check_race, a_pair_of_lines_is_reported_once_with_a_count)
{
    const json_t *findings = findings_of("", (CheckedKernel){FILL "\n" NEIGHBOUR(32), .blocks = 5});
    EXPECT_EQ(json_array_size(findings), 1);
    EXPECT_EQ(json_integer_value(json_object_get(json_array_get(findings, 0), "count")), 5UL * 64);
}

Test(check_race, block_barriers)
{
    expect_needs((CheckedKernel){.body = FILL "$" NEIGHBOUR(32)}, "bar.warp.sync -1;",
                 "bar.sync 0;", "different warps");
    expect_needs(
        (CheckedKernel){.body = FILL "bar.sync 0;" NEIGHBOUR(32) "$ st.shared.u32 [%word], %r2;"},
        "membar.gl;", "bar.sync 0;", "different warps");
    expect_needs(
        (CheckedKernel){"@%p0 st.global.u32 [%base], 1; bar.sync 0; $ ld.global.u32 %r1, [%base];",
                        .blocks = 2},
        "@%p3", "@%p2", "different blocks");
}

Test(check_race, named_barriers_order_only_those_that_wait)
{
    CheckedKernel kernel = {"setp.lt.u32 %p4, %tx, 32; setp.ge.u32 %p5, %tx, 64; @%p5 exit;"
                            "@%p0 st.shared.u32 [data], 1; $ @%p2 ld.shared.u32 %r1, [data];",
                            .threads = 96};
    expect_needs(kernel, "@%p4 bar.sync 1, 64; @!%p4 bar.arrive 1, 64;",
                 "@%p4 bar.arrive 1, 64; @!%p4 bar.sync 1, 64;", "different warps");
}

Test(check_race, only_syncwarp_orders_lanes)
{
    CheckedKernel kernel = {.body = FILL "$" NEIGHBOUR(1)};
    expect_needs(kernel, "shfl.sync.idx.b32 %r3, %t, 0, 31, -1;", "bar.warp.sync -1;",
                 "lanes of one warp");
    kernel.body = FILL "and.b32 %r3, %t, 16; shl.b32 %r3, 0xffff, %r3; bar.warp.sync %r3; $";
    expect_needs(kernel, NEIGHBOUR(16), NEIGHBOUR(8), "lanes of one warp");
}

Test(check_race, the_same_is_found_under_every_divergence_model_and_width)
{
    static const char *const SETTINGS[] = {"divergence.model=stack",
                                           "divergence.model=frontiers",
                                           "divergence.model=dual-path",
                                           "divergence.model=multi-path core.threads=1024",
                                           "divergence.model=dws core.threads=1024",
                                           "divergence.model=tbc",
                                           "divergence.model=large-warp",
                                           "warp.width=16",
                                           "warp.width=64"};
    for (unsigned i = 0; i < COUNT_OF(SETTINGS); i++) {
        EXPECT_EQ(
            json_array_size(findings_of(SETTINGS[i], (CheckedKernel){.body = FILL NEIGHBOUR(1)})),
            1);
        EXPECT_EQ(json_array_size(findings_of(
                      SETTINGS[i], (CheckedKernel){.body = FILL "bar.sync 0;" NEIGHBOUR(33)})),
                  0);
    }
}

Test(check_race, volatile_exchange_is_right_only_in_lock_step)
{
    CheckedKernel kernel = {.body = "st.volatile.shared.u32 [%word], %t; xor.b32 %r1, %word, 4;"
                                    "ld.volatile.shared.u32 %r2, [%r1];"};
    expect_text(field_of(findings_of("", kernel), 0, "text"), "lanes of one warp");
    EXPECT_EQ(json_array_size(findings_of("divergence.model=stack", kernel)), 0);
}

Test(check_race, volatile_exchange_between_warps_needs_a_barrier)
{
#define ACROSS                                                                   \
    "xor.b32 %r1, %t, 32; sub.u32 %r1, %r1, %t; mad.lo.u32 %r1, %r1, 4, %word; " \
    "ld.volatile.shared.u32 %r2, [%r1];"
    CheckedKernel kernel = {.body = "st.volatile.shared.u32 [%word], %t;" ACROSS};
    expect_finding(kernel, "race", "different warps");
    EXPECT_EQ(json_array_size(findings_of("divergence.model=stack", kernel)), 1);
    expect_clean((CheckedKernel){.body = "st.volatile.shared.u32 [%word], %t; bar.sync 0;" ACROSS});
}

Test(check_race, a_first_guess_for_a_swap_should_be_volatile)
{
#define SWAP "add.u32 %r2, %r1, 1; atom.global.cas.b32 %r1, [flag], %r1, %r2;"
    expect_finding((CheckedKernel){.body = "ld.global.u32 %r1, [flag];" SWAP}, "race",
                   "make it volatile");
    expect_clean((CheckedKernel){.body = "ld.volatile.global.u32 %r1, [flag];" SWAP});
}

Test(check_race, bytes_are_told_apart)
{
    expect_needs(
        (CheckedKernel){.body =
                            "@%p0 st.global.u16 [%base+2], 1; @%p2 ld.global.u8 %r1, [%base+$];"},
        "3", "1", "race");
    expect_needs(
        (CheckedKernel){
            .body = "@%p0 st.global.v2.u64 [%base], {%own, %own}; @%p2 st.global.u8 [%base+$], 9;"},
        "15", "16", "race");
}

Test(check_race, atomics_race_only_with_plain_accesses_or_beyond_their_scope)
{
    expect_needs(
        (CheckedKernel){.body = "@%p0 st.shared.u32 [data], 0; $ red.shared.add.u32 [data], 1;"},
        "", "bar.sync 0;", "atomic");
    expect_needs(
        (CheckedKernel){.body = "red.global.add.u32 [flag], 1; $ @%p2 ld.global.u32 %r1, [flag];"},
        "", "bar.sync 0;", "atomic");
    expect_needs((CheckedKernel){"red.$.global.add.u32 [flag], 1;", .blocks = 2}, "cta", "gpu",
                 "scope");
}

Test(check_race, a_flag_needs_a_fence_of_enough_scope_on_each_side)
{
    CheckedKernel kernel = {
        "@%p0 st.global.u32 [%base], 1; $ @%p0 st.volatile.global.u32 [flag], 1;" SPIN(
            "%p3", "ld.volatile.global.u32") "membar.gl; ld.global.u32 %r1, [%base]; done:",
        .blocks = 2};
    expect_needs(kernel, "", "membar.gl;", "different blocks");
    expect_needs(kernel, "membar.cta;", "@%p0 fence.acq_rel.sys;", "different blocks");
    kernel.body = "@%p0 st.global.u32 [%base], 1; @%p0 st.release.gpu.global.u32 [flag], 1;" SPIN(
        "%p3", "$.global.u32") "ld.global.u32 %r1, [%base]; done:";
    expect_needs(kernel, "ld.relaxed.gpu", "ld.acquire.gpu", "different blocks");
    kernel.body =
        "@%p0 st.global.u32 [%base], 1; membar.cta; @%p0 st.volatile.global.u32 [flag], 1;" SPIN(
            "$", "ld.volatile.global.u32") "membar.cta; ld.global.u32 %r1, [%base]; done:";
    expect_needs(kernel, "%p3", "%p2", "different blocks");
}

Test(check_race, a_write_after_the_fence_is_not_released)
{
    expect_needs(
        (CheckedKernel){"$ @%p0 st.volatile.global.u32 [flag], 1;" SPIN(
                            "%p3", "ld.acquire.gpu.global.u32") "ld.global.u32 %r1, [%base]; done:",
                        .blocks = 2},
        "membar.gl; @%p0 st.global.u32 [%base], 1;", "@%p0 st.global.u32 [%base], 1; membar.gl;",
        "race");
}

Test(check_race, a_lock)
{
    expect_needs(
        (CheckedKernel){
            "@!%first exit; spin: atom.global.cas.b32 %r1, [flag], 0, 1; setp.ne.u32 %p4, %r1, 0;"
            "@%p4 bra spin; ld.global.u32 %r2, [%base]; add.u32 %r2, %r2, 1; st.global.u32 "
            "[%base], %r2;"
            "$ atom.global.exch.b32 %r1, [flag], 0;",
            .blocks = 20},
        "", "membar.gl;", "race");
}

Test(check_race, the_last_block_reads_what_all_have_fenced)
{
    expect_needs(
        (CheckedKernel){"st.global.u32 [%own], %t; $ bar.sync 0; mov.u32 %r1, 0;"
                        "@%first atom.global.add.u32 %r1, [flag], 1; setp.eq.u32 %p4, %r1, 7;"
                        "bar.red.or.pred %p4, 0, %p4; @!%p4 exit; mad.wide.u32 %d0, %tx, 32, %base;"
                        "ld.global.u32 %r2, [%d0+4];",
                        .blocks = 8},
        "", "membar.gl;", "different blocks");
}

Test(check_race, a_shuffle_passes_on_what_a_lane_has_acquired)
{
    expect_needs(
        (CheckedKernel){
            .body = "@%p2 st.global.u32 [%base], 1; @%p2 st.release.cta.global.u32 [flag], 1;" SPIN(
                "%p0", "ld.acquire.cta.global.u32") "done: $ @%p1 ld.global.u32 %r1, [%base];"},
        "", "shfl.sync.idx.b32 %r3, %t, 0, 31, -1;", "different warps");
}

Test(check_race, cluster_barriers)
{
    expect_needs(
        (CheckedKernel){FILL "$ xor.b32 %r1, %rank, 1; mapa.shared::cluster.u32 %r1, %word, %r1;"
                             "ld.shared::cluster.u32 %r2, [%r1];" CLUSTER_SYNC,
                        .blocks = 6, .cluster = 2},
        "barrier.cluster.arrive.relaxed; barrier.cluster.wait;", CLUSTER_SYNC, "cluster barrier");
}

#define MBARRIER(count) "@%first mbarrier.init.shared.b64 [bars], " #count "; bar.sync 0;"

Test(check_race, mbarriers)
{
    expect_needs((CheckedKernel){.body = MBARRIER(64) "$" WAIT("bars", "0") NEIGHBOUR(32)},
                 "mbarrier.arrive.shared.b64 _, [bars];" FILL,
                 FILL "mbarrier.arrive.shared.b64 _, [bars];", "different warps");
}

#define COPY(offset) \
    "cp.async.ca.shared.global [%word+" #offset "], [%own], 4; cp.async.commit_group;"

Test(check_race, a_copy_has_to_be_waited_for)
{
    expect_needs((CheckedKernel){.body = COPY(0) "$ ld.shared.u32 %r1, [%word];"}, "bar.sync 0;",
                 "cp.async.wait_all;", "asynchronous write");
    expect_needs((CheckedKernel){.body = COPY(0) COPY(
                                     256) "cp.async.wait_group 1; ld.shared.u32 %r1, [%word+$];"},
                 "256", "0", "waited");
    expect_needs((CheckedKernel){.body = COPY(0) "$" NEIGHBOUR(32)},
                 "bar.sync 0; cp.async.wait_all;", "cp.async.wait_all; bar.sync 0;", "waited");
    expect_needs((CheckedKernel){.body = MBARRIER(64) COPY(0) "$" WAIT("bars", "0") NEIGHBOUR(32)},
                 "mbarrier.arrive.shared.b64 _, [bars];",
                 "cp.async.mbarrier.arrive.noinc.shared.b64 [bars];", "waited");
}

Test(check_race, so_has_a_bulk_copy)
{
    expect_needs(
        (CheckedKernel){
            .body = MBARRIER(
                1) "@%first mbarrier.arrive.expect_tx.shared.b64 _, [bars], 256;"
                   "@%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                   "[data], [%base], 256, [bars];"
                   "$ ld.shared.u32 %r1, [%word];" WAIT("bars", "0")},
        "bar.sync 0;", WAIT("bars", "0"), "asynchronous write");
    expect_needs(
        (CheckedKernel){
            .body = FILL
            "bar.sync 0; @%first cp.async.bulk.global.shared::cta.bulk_group [%base], [data], 256;"
            "cp.async.bulk.commit_group; $ bar.sync 0;" FILL},
        "", "cp.async.bulk.wait_group.read 0;", "asynchronous read");
}

Test(check_race, writes_of_one_value_are_reported_only_on_request)
{
    CheckedKernel kernel = {
        .body = "st.shared.u32 [data], 7; st.shared.u32 [data], 7; ld.shared.u32 %r1, [data];"};
    expect_clean(kernel);
    kernel.extras = CHECK_SAME_VALUE;
    expect_finding(kernel, "same-value", "same value");
    expect_finding((CheckedKernel){.body = "st.shared.u32 [data], %t;"}, "race", "write");
    expect_finding((CheckedKernel){.body = "setp.lt.u32 %p4, %t, 32; @%p4 st.shared.u32 [data], 7; "
                                           "ld.shared.u32 %r1, [data];"},
                   "race", "read");
}

typedef enum { UNORDERED, STARTS_AFTER, DEPENDS, DEPENDS_THROUGH_ANOTHER, QUEUED_LATER } Queueing;

// Only one kernel is in flight at a time, so they never really overlap.
static size_t races_between_launches(Queueing queueing)
{
    CheckRig check = check_rig("launch.concurrent=1", 0);
    Work *first = checked_launch(check, (CheckedKernel){.body = "st.global.u32 [%own], %t;"});
    if (queueing == QUEUED_LATER) {
        simtlab_work_submit(first);
        finish_all(check.rig);
    }
    Work *second = checked_launch(check, (CheckedKernel){.body = "ld.global.u32 %r1, [%own];"});
    if (queueing == STARTS_AFTER)
        simtlab_work_after_start(second, first);
    if (queueing == DEPENDS)
        simtlab_work_after(second, first);
    if (queueing == DEPENDS_THROUGH_ANOTHER) {
        Work *event = simtlab_work_create(check.rig->device->system, sizeof *event, NULL);
        simtlab_work_after(event, first);
        simtlab_work_after(second, event);
        simtlab_work_submit(event);
    }
    if (queueing != QUEUED_LATER)
        simtlab_work_submit(first);
    simtlab_work_submit(second);
    return json_array_size(finish_checking(check));
}

Test(check_race, launches_are_ordered_by_dependencies_and_not_by_time)
{
    for (Queueing queueing = UNORDERED; queueing <= QUEUED_LATER; queueing++)
        EXPECT_EQ(races_between_launches(queueing), queueing < DEPENDS);
}

static void count_warning(void *self, const char *message)
{
    expect_text(message, "check.history");
    ++*(unsigned *)self;
}

Test(check_race, a_full_history_is_said_once_and_checking_goes_on)
{
    unsigned warnings = 0;
    CheckRig check = check_rig("check.history=64KiB sim.functional=true", 0);
    check.rig->sink = (SimtlabSink){&warnings, .warning = count_warning};
    simtlab_work_submit(checked_launch(
        check, (CheckedKernel){"st.global.u32 [%own], %t; setp.ge.u32 %p4, %t, 19190;"
                               "@%p4 st.global.u32 [flag], %t;",
                               .blocks = 300}));
    EXPECT_EQ(json_array_size(finish_checking(check)), 1);
    EXPECT_EQ(warnings, 1);
}

// The vector is aligned, and so crosses the memory's 1,024th byte.
static const json_t *store_in_registered_memory(unsigned word_offset)
{
    static _Alignas(4096) uint8_t host[4096];
    CheckRig check = check_rig("", 0);
    RegionRequest request = {REGION_REGISTERED, 2048, .bytes = host + 4};
    check.rig->address = simtlab_region_create(check.rig->device->gpu, request)->address;
    CheckedKernel kernel = {.body = TEXT("@%%p0 st.global.u32 [%%base+%u], %%t;"
                                         "@%%p2 st.global.v4.u32 [%%base+1020], {%%t,%%t,%%t,%%t};",
                                         word_offset)};
    simtlab_work_submit(checked_launch(check, kernel));
    return finish_checking(check);
}

Test(check_race, registered_memory_may_start_at_any_address)
{
    EXPECT_EQ(json_array_size(store_in_registered_memory(0)), 0);
    expect_text(field_of(store_in_registered_memory(1028), 0, "text"),
                "byte 1028 of an allocation of 2048 bytes");
}
