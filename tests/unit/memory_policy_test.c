// The policies of the crossbar, the L2 and DRAM, and the counters of row locality.
#include <string.h>

#include "memory/arbiter.h"
#include "memory/dram.h"
#include "memory_rig.h"

// A row is 16 lines, and with 16 banks the next row of the same bank is 256 lines on.
enum { NEXT_BANK = 16, NEXT_ROW = 256 };

typedef struct {
    uint64_t counts[SIMTLAB_MAX_COUNTERS];
    const char *order; // the lines that moved
} Channel;

static void note_done(void *context, const Transfer *transfer, Time done)
{
    (void)done;
    Channel *channel = context;
    channel->order = TEXT("%s%s%lu", channel->order, *channel->order ? " " : "", transfer->line);
}

static void accept_all(void *context, Transfer *transfer)
{
    (void)context;
    transfer->sectors = WHOLE_LINE;
}

// The transfers, each of a whole line, arrive together just before cycle 100.
static const Channel *serve(const char *settings, const Transfer *transfers, unsigned count)
{
    Rig *rig = rig_for("plain sim.functional=true dram.index=modulo %s", settings);
    Channel *channel = NEW(rig->arena, Channel);
    channel->order = "";
    Dram *dram = dram_create(rig->arena, rig->config, channel->counts, note_done, channel);
    dram_offer_prefetches(dram, accept_all);
    for (unsigned i = 0; i < count; i++) {
        Transfer transfer = transfers[i];
        transfer.sectors = WHOLE_LINE;
        dram_add(dram, transfer, edge_time(*dram_clock(dram), 100) - 1);
    }
    while (dram_wake(dram) != NEVER)
        dram_tick(dram, dram_wake(dram));
    return channel;
}

#define SERVE(settings, ...) \
    serve(settings, (Transfer[]){__VA_ARGS__}, COUNT_OF(((Transfer[]){__VA_ARGS__})))
#define READ(number)     \
    {                    \
        .line = (number) \
    }
#define EXPECT_ORDER(channel, want) cr_expect_str_eq((channel)->order, want)

static uint64_t count_of(const Channel *channel, const char *counter)
{
    return channel->counts[counter_named(counter)->index];
}

Test(banked_fifo, banks_overtake_one_another_but_rows_do_not)
{
#define TWO_BANKS READ(0), READ(NEXT_ROW), READ(1), READ(NEXT_BANK)
    EXPECT_ORDER(SERVE("dram.scheduler=fifo", TWO_BANKS), "0 256 16 1");
    EXPECT_ORDER(SERVE("dram.scheduler=banked-fifo", TWO_BANKS), "0 16 256 1");
    EXPECT_ORDER(SERVE("dram.scheduler=fr-fcfs", TWO_BANKS), "0 1 16 256");
}

Test(fair_dram, the_open_row_goes_first_and_then_the_warp_furthest_behind)
{
    const Channel *channel = SERVE("dram.scheduler=fair", {0, .label = 30}, {256, .label = 20},
                                   {512, .label = 10}, {513, .label = 40}, {768, .label = 20});
    EXPECT_ORDER(channel, "512 513 256 768 0");
    EXPECT_EQ(count_of(channel, "fair.dram_overtakes"), 3);
}

// Each warp reads a row of its own from one slow bank, and then takes a ticket. While warp 0 is
// served, warp 1 asks after a long loop, and then warp 2 after a sleep.
Test(fair_dram, a_request_carries_its_warps_progress)
{
    for (unsigned fair = 0; fair < 2; fair++) {
        Rig *rig = rig_for("plain core.count=1 memory.partitions=1 l2.size=0 dram.banks=1 "
                           "dram.rcd=1000 dram.refi=0 dram.scheduler=%s",
                           fair ? "fair" : "fr-fcfs");
        rig->dynamic_shared = 16;
        run_kernel(
            rig, 1, 96,
            "shr.u32 %r0, %t, 5; mad.wide.u32 %d0, %r0, 8192, %base; mov.u32 %r1, 0;"
            "setp.eq.u32 %p0, %r0, 1; selp.u32 %r2, 8, 1, %p0;"
            "again: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, %r2; @%p1 bra again;"
            "setp.eq.u32 %p2, %r0, 2; selp.u32 %r3, 400, 0, %p2; nanosleep.u32 %r3;"
            "ld.global.u32 %r4, [%d0]; add.u32 %r4, %r4, 8; atom.shared.add.u32 %r5, [%r4], 1;"
            "bar.sync 0; st.global.u32 [%own+65536], %r5;");
        EXPECT_EQ(rig->words[16384 + 32] > rig->words[16384 + 64], fair);
    }
}

Test(medic, each_bank_empties_the_urgent_queue_first)
{
    const Channel *channel = SERVE("", READ(0), READ(1), {256, .urgent = true}, READ(257),
                                   {512, .urgent = true}, {258, .urgent = true});
    EXPECT_ORDER(channel, "256 258 512 0 1 257");
    EXPECT_EQ(count_of(channel, "dram.urgent_requests"), 3);
}

#define OPEN_ROW "l2.prefetch=open-row open_row.busy_minimum=2 open_row.quiet_minimum=3"

Test(open_row, an_idle_bank_reads_the_rest_of_its_row)
{
    EXPECT_ORDER(SERVE(OPEN_ROW, READ(13), READ(2)), "13 2 3 4 5 6 7 8 9 10 11 12 14 15 0 1");
    EXPECT_ORDER(SERVE(OPEN_ROW, {13, .write = true}), "13");
}

// The queue is longer than its average at first. After 256 equal lengths and a fall, it is shorter.
Test(open_row, a_waiting_request_lets_only_the_minimum_go_first)
{
    EXPECT_ORDER(SERVE(OPEN_ROW, READ(0), {256, .write = true}), "0 1 2 256");

    const SimtlabMechanism *mechanism = find_mechanism("l2.prefetch", "open-row");
    Rig *rig = rig_for("plain sim.functional=true " OPEN_ROW);
    void *self = mechanism->create(&(SimtlabSite){rig->config, rig->arena, .banks = 1});
    for (unsigned i = 0; i <= 256; i++)
        mechanism->prefetch.served(self, &(SimtlabDramRequest){0}, true, i < 256 ? 10 : 9);
    unsigned lines = 0;
    for (; mechanism->prefetch.banks(self, 1); lines++)
        mechanism->prefetch.next(self, 0);
    EXPECT_EQ(lines, 3);
}

// With one partition, a row is 2 KiB of consecutive addresses, in both slices.
Test(open_row, a_later_load_hits_on_the_prefetched_lines)
{
    Rig *rig = rig_for("plain memory.partitions=1 l2.prefetch=open-row");
    run_kernel(rig, 1, 32, "ld.global.u32 %r0, [%own+4096];");
    EXPECT_EQ(counted(rig, "l2.prefetched"), 15ULL * 4);
    EXPECT_EQ(counted(rig, "dram.reads"), 16ULL * 4);
    EXPECT_EQ(counted(rig, "dram.activates"), 1);
    run_kernel(rig, 1, 512, "ld.global.u32 %r0, [%own+4096];");
    EXPECT_EQ(counted(rig, "l2.misses"), 0);
}

// Bank 0 opens at 100 and reads at 112 and 116; bank 1 opens at 103 and reads at 120. Each read
// takes 4 cycles.
Test(row_locality, hits_parallelism_and_efficiency_are_counted)
{
    const Channel *channel = SERVE("", READ(0), READ(1), READ(NEXT_BANK));
    EXPECT_EQ(count_of(channel, "dram.row_hits"), 1);
    EXPECT_EQ(count_of(channel, "dram.bus_cycles"), 12);
    EXPECT_EQ(count_of(channel, "dram.active_cycles"), 24);
    EXPECT_EQ(count_of(channel, "dram.bank_cycles"), 20 + 24);
}

// Two cores in step each fetch one line of code, and then ask for the 16 lines of a row
// of the only bank. Those arrive in turn, and each core's code is a run too, though the same one.
Test(row_locality, the_crossbar_breaks_up_runs_unless_it_holds_grants)
{
    for (unsigned holds = 0; holds < 2; holds++) {
        Rig *rig = rig_for("plain core.count=2 memory.partitions=1 l2.slices=1 dram.banks=1 "
                           "clock.l2=13800 clock.crossbar=345 icache.prefetch=0 crossbar.width=128 "
                           "l2.width=128 crossbar.arbiter=%s",
                           holds ? "hold-grant" : "arrival");
        run_kernel(rig, 2, 16, "mad.wide.u32 %d0, %t, 128, %base; ld.global.u32 %r0, [%d0];");
        EXPECT_EQ(counted(rig, "crossbar.requests"), 2 + 32);
        EXPECT_EQ(counted(rig, "crossbar.row_runs_sent"), 2 + 2);
        uint64_t received = counted(rig, "crossbar.row_runs_received");
        cr_expect(holds ? received == 1 + 2 : received > 28, "%lu runs", received);
    }
}

// Each packet is a core's letter and a row's digit. All have arrived before the first grant.
static const char *grants(const char *settings, const char *packets)
{
    Rig *rig = rig_for("plain sim.functional=true core.count=3 %s", settings);
    Time alarm = NEVER;
    Port port = {.arriving = {.arena = rig->arena, .alarm = &alarm}};
    Arbiter *arbiter = arbiter_create(rig->arena, rig->config, &port,
                                      NEW_ARRAY(rig->arena, uint64_t, SIMTLAB_MAX_COUNTERS));
    for (size_t at = 0; at < strlen(packets); at += 2) {
        Request *request = NEW(rig->arena, Request);
        request->public.core = (unsigned)(packets[at] - 'a');
        request->row.number = (uint64_t)(packets[at + 1] - '0');
        mailbox_post(&port.arriving, (Message){at, request->public.core, {request}});
    }
    const char *order = "";
    while (arbiter_next(arbiter) != NEVER) {
        const Request *request = arbiter_peek(arbiter, 100);
        cr_assert_eq(arbiter_peek(arbiter, 100), request);
        order = TEXT("%s%c%lu", order, 'a' + request->public.core, request->row.number);
        arbiter_take(&(Crossbar){.period = 1}, arbiter, 1);
    }
    return order;
}

Test(hold_grant, a_core_keeps_the_port_up_to_the_limit_or_to_the_end_of_its_row)
{
    const char *packets = "a1b5a1b5c7a2b5a1";
    cr_expect_str_eq(grants("crossbar.arbiter=hold-grant", packets), "a1a1a2a1b5b5b5c7");
    cr_expect_str_eq(grants("crossbar.arbiter=hold-grant hold_grant.limit=2", packets),
                     "a1a1b5b5c7a2a1b5");
    cr_expect_str_eq(grants("crossbar.arbiter=row-match", packets), "a1a1b5b5b5c7a2a1");
}

// One warp makes two loads of 32 lines, of which the first `held` of each are in the L2.
static Rig *two_loads(const char *settings, unsigned held)
{
    Rig *rig = rig_for("plain l2.policy=medic medic.sample=32 %s", settings);
    for (uint64_t load = 0; load < 2; load++)
        gpu_note_copy(rig->device->gpu, rig->address + load * 4096, held * 128ULL);
    run_kernel(rig, 1, 32,
               "mad.wide.u32 %d0, %t, 128, %base; ld.global.u32 %r0, [%d0];"
               "mad.wide.u32 %d0, %r0, 4, %d0; ld.global.u32 %r0, [%d0+4096];");
    return rig;
}

// 6 of 32 is under 20% and 7 is over; 22 is under 70% and 23 is over.
Test(medic, the_first_load_types_the_warp_and_the_second_is_treated_accordingly)
{
    static const struct {
        unsigned held;
        const char *type;
        unsigned bypassed, urgent;
    } CASES[] = {
        {6, "miss", 26, 0}, {7, "balanced", 0, 0}, {22, "balanced", 0, 0}, {23, "hit", 0, 9}};
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        const Rig *rig = two_loads("", CASES[i].held);
        EXPECT_EQ(counted(rig, TEXT("medic.%s_warps", CASES[i].type)), 1);
        EXPECT_EQ(counted(rig, "l2.bypassed"), CASES[i].bypassed);
        EXPECT_EQ(counted(rig, "dram.urgent_requests"), CASES[i].urgent);
    }
    EXPECT_EQ(counted(two_loads("medic.period=10", 0), "l2.bypassed"), 0);
}

// The L2 is one set of four ways. A warp reads lines 0 to 7 in turn, and then one of them again;
// the first read types it. The instruction cache has by then prefetched all the code.
static uint64_t misses_on_rereading(const char *settings, unsigned line)
{
    uint64_t misses[2];
    for (unsigned rereads = 0; rereads < 2; rereads++) {
        Rig *rig = rig_for("plain memory.partitions=1 l2.slices=1 l2.size=512 l2.ways=4 l1.size=0 "
                           "icache.prefetch=8 l2.policy=medic medic.sample=1 medic.bypass=false %s",
                           settings);
        run_kernel(
            rig, 1, 1,
            TEXT("mov.u32 %%r1, 0; again: mad.wide.u32 %%d0, %%r1, 128, %%base;"
                 "ld.global.u32 %%r0, [%%d0]; add.u32 %%r1, %%r1, %%r0; add.u32 %%r1, %%r1, 1;"
                 "setp.lt.u32 %%p0, %%r1, 8; @%%p0 bra again; setp.eq.u32 %%p1, %%t, %u;"
                 "@%%p1 ld.global.u32 %%r0, [%%base+%u];",
                 1 - rereads, line * 128));
        misses[rereads] = counted(rig, "l2.misses");
    }
    return misses[1] - misses[0];
}

Test(medic, a_mostly_miss_warps_lines_replace_one_another)
{
    EXPECT_EQ(misses_on_rereading("", 0), 0);
    EXPECT_EQ(misses_on_rereading("", 6), 1);
    EXPECT_EQ(misses_on_rereading("medic.insertion=false", 0), 1);
    EXPECT_EQ(misses_on_rereading("medic.insertion=false", 6), 0);
}

Test(medic, a_mostly_hit_warps_line_is_sheltered_for_a_while)
{
    const SimtlabMechanism *mechanism = find_mechanism("l2.policy", "medic");
    Rig *rig = rig_for("plain sim.functional=true medic.shelter=2");
    void *self = mechanism->create(&(SimtlabSite){rig->config, rig->arena, .sets = 2, .ways = 4});
    const uint32_t mostly_hit = 1;
    mechanism->l2.inserted(self, 1, 2, mostly_hit);
    EXPECT_EQ(mechanism->l2.evictable(self, 0, 0xf), 0xf);
    for (unsigned later = 0; later <= 2; later++) {
        EXPECT_EQ(mechanism->l2.evictable(self, 1, 0xf), later < 2 ? 0xb : 0xf);
        mechanism->l2.inserted(self, 1, 0, 0);
    }
}

Test(memory_policies, every_window_agrees_under_each)
{
    static const char *const CASES[][2] = {
        {"crossbar.arbiter=hold-grant dram.scheduler=banked-fifo", "hold_grant.holds"},
        {"crossbar.arbiter=row-match l2.size=0", "hold_grant.holds"},
        {"dram.scheduler=fair", "fair.dram_overtakes"},
        {"l2.policy=medic medic.sample=4 medic.period=3000 l1.size=0", "l2.bypassed"},
        {"l2.prefetch=open-row dispatch.latency=7 dram.refi=300", "l2.prefetched"},
        {"l2.prefetch=open-row l2.policy=medic medic.sample=2 l2.allocate=fill l2.pending=4 "
         "crossbar.arbiter=row-match clock.schedule=9000:core=70",
         "dram.urgent_requests"},
    };
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        const Rig *rig = expect_every_window_agrees(
            TEXT("gtx480 core.count=3 memory.partitions=2 l2.size=32KiB %s", CASES[i][0]));
        cr_expect(counted(rig, CASES[i][1]) > 0, "%s did nothing", CASES[i][0]);
    }
}

Test(memory_policies, what_cannot_work_is_refused)
{
    expect_impossible("l2.policy=medic l2.size=0", "l2.policy needs an L2");
    expect_impossible("l2.prefetch=open-row memory.model=fixed", "l2.prefetch needs an L2");
    expect_impossible("l2.prefetch=open-row dram.row=16KiB", "dram.row");
    expect_impossible("crossbar.arbiter=row-match memory.model=fixed", "crossbar.arbiter");
    expect_impossible("medic.mostly_miss=70", "medic.mostly_hit");
}
