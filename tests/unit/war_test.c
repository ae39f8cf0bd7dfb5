// Write-after-read protection, on one bank whose port takes 8 cycles for each register.
#include "rig.h"
#include "simtlab/mechanism.h"

#define SLOW_BANK                                                                            \
    "plain core.count=1 memory.model=fixed memory.latency=200 int.lanes=32 regfile.banks=1 " \
    "regfile.ports=1 regfile.access_cycles=8 fetch.buffer=8 "

enum { MAD = 3 };

// The mad reads r0, r2 and r1, at 0, 8 and 16 cycles. It has its result at 20, and lets its
// collector go at 24.
#define THREE_READS                                                   \
    "mov.u32 %r0, %laneid; mov.u32 %r1, %warpid; mov.u32 %r2, %smid;" \
    "mad.lo.u32 %r3, %r0, %r2, %r1; mov.u32 %r4, %clock;"
#define KEEP_RESULTS "st.global.u32 [%base], %r3; st.global.u32 [%base], %r4;"
#define KEEP_SOURCES \
    "st.global.u32 [%base], %r0; st.global.u32 [%base], %r1; st.global.u32 [%base], %r2;"

// The move after the mad writes r1 in the first, and r4 in the second.
static const char HAZARD[] = THREE_READS KEEP_RESULTS;
static const char INDEPENDENT[] = THREE_READS KEEP_RESULTS KEEP_SOURCES;

static uint64_t wait_after(Rig *rig, const char *body, unsigned pc)
{
    const Issues *issues = record_issues(rig);
    run_kernel(rig, 1, 32, body);
    return issues->items[pc + 1].cycle - issues->items[pc].cycle;
}

Test(war, an_unprotected_write_can_overtake_a_read)
{
    Rig *rig = rig_for(SLOW_BANK "regfile.statistics=true");
    EXPECT_EQ(wait_after(rig, HAZARD, MAD), 1);
    EXPECT_EQ(counted(rig, "regfile.overtakes"), 1);
}

Test(war, warpboards_hold_any_next_instruction)
{
    EXPECT_EQ(wait_after(rig_for(SLOW_BANK "regfile.war=commit"), INDEPENDENT, MAD), 20);
    EXPECT_EQ(wait_after(rig_for(SLOW_BANK "regfile.war=read"), INDEPENDENT, MAD), 24);
}

Test(war, a_load_commits_when_it_returns_and_a_store_when_it_is_sent)
{
    const char *body = "ld.global.u32 %r0, [%base]; mov.u32 %r1, %laneid;"
                       "st.global.u32 [%base], %r1; st.global.u32 [%base], %r0;";
    const char *fast = SLOW_BANK "regfile.access_cycles=1";
    EXPECT_EQ(wait_after(rig_for("%s regfile.war=commit", fast), body, 0), 200);
    EXPECT_EQ(wait_after(rig_for("%s regfile.war=read", fast), body, 0), 1);
    EXPECT_EQ(wait_after(rig_for("%s regfile.war=commit", fast), body, 2), 1);
}

Test(war, the_bloomboard_holds_only_writes_that_its_filter_has)
{
    Rig *rig = rig_for(SLOW_BANK "regfile.war=bloomboard");
    EXPECT_EQ(wait_after(rig, HAZARD, MAD), 24);
    EXPECT_EQ(counted(rig, "bloomboard.hazards"), 1);
    EXPECT_EQ(counted(rig, "bloomboard.false_positives"), 0);
    EXPECT_EQ(wait_after(rig_for(SLOW_BANK "regfile.war=bloomboard"), INDEPENDENT, MAD), 1);

    // With four counters, r4 has those of r0 and r1.
    rig = rig_for(SLOW_BANK "regfile.war=bloomboard bloomboard.counters=4");
    EXPECT_EQ(wait_after(rig, INDEPENDENT, MAD), 24);
    EXPECT_EQ(counted(rig, "bloomboard.hazards"), 0);
    EXPECT_EQ(counted(rig, "bloomboard.false_positives"), 1);
}

// One warp leaves while its write of r0 is held, and the next in its place issues at once.
Test(war, the_bloomboard_charges_no_hold_to_the_next_warp)
{
    const Rig *rig = rig_for(SLOW_BANK);
    const SimtlabMechanism *bloomboard = find_mechanism("regfile.war", "bloomboard");
    const SimtlabOperandHooks *hooks = &bloomboard->operands;
    uint64_t counts[SIMTLAB_MAX_COUNTERS] = {0};
    void *board = bloomboard->create(&(SimtlabSite){rig->config, rig->arena, counts, .warps = 1});
    const uint16_t r0 = SIMTLAB_PREDICATES;
    SimtlabPart part = {0, 1};
    SimtlabInstruction reader = {.read_count = 1, .reads = &r0};
    hooks->read(board, &(SimtlabOperands){part, .instruction = &reader});
    cr_assert(hooks->holds(board, part, &(SimtlabInstruction){.write_count = 1, .writes = &r0}));
    hooks->leave(board, part.warp);
    hooks->read(board, &(SimtlabOperands){part, .instruction = &reader});
    EXPECT_EQ(counts[find_counter("bloomboard.updates")->index], 2);
    EXPECT_EQ(counts[find_counter("bloomboard.hazards")->index], 0);
}

static bool holds_nothing(void *self, SimtlabPart part, const SimtlabInstruction *next)
{
    (void)self, (void)part, (void)next;
    return false;
}

SIMTLAB_MECHANISM(careless, .seam = "regfile.war", .name = "careless", .summary = "",
                  .operands.holds = holds_nothing);

Test(war, sim_check_catches_a_mechanism_that_lets_a_write_through)
{
    Rig *rig = rig_for(SLOW_BANK "regfile.war=careless");
    run_kernel(rig, 1, 32, INDEPENDENT);
    cr_expect_not(try_kernel(rig, 1, 32, HAZARD));
    expect_error(rig, ERROR_MODEL,
                 "regfile.war=careless let a write overtake an earlier instruction's read: r1");
}
