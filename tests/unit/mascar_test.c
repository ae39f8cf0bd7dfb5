// Mascar: the order in which loads get through the L1.
#include "rig.h"

#define ONE_CORE "plain core.count=1 core.schedulers=1 warp.scheduler=lrr icache.prefetch=8"

// A warp's number for each miss, and H for each hit.
static char order[256];
static unsigned length;

static void note(void *self, const SimtlabTransaction *transaction)
{
    (void)self;
    if (transaction->kind == SIMTLAB_LOADS && length + 1 < sizeof order)
        order[length++] = "0123H"[transaction->outcome == SIMTLAB_L1_HIT ? 4 : transaction->warp];
}

static const char *order_of(const char *settings, unsigned warps, const char *body)
{
    Rig *rig = rig_for(ONE_CORE " %s", settings);
    rig->sink.memory = note;
    length = 0;
    run_kernel(rig, 1, 32 * warps, body);
    order[length] = '\0';
    return order;
}

static const char BURST[] =
    "bar.sync 0; ld.global.u32 %r0, [%own]; ld.global.u32 %r1, [%own+4096];"
    "ld.global.u32 %r2, [%own+8192]; add.u32 %r0, %r0, %r1; add.u32 %r0, %r0, %r2;"
    "st.global.u32 [%own], %r0;";

// With a margin of 3, the first miss saturates the table of 4.
Test(mascar, the_owner_sends_all_its_misses_first)
{
    cr_expect_str_eq(order_of("l1.pending=4", 4, BURST), "012301230123");
    cr_expect_str_eq(order_of("l1.pending=4 warp.throttle=mascar mascar.margin=3", 4, BURST),
                     "000111222333");
}

Test(mascar, nothing_is_reordered_without_saturation)
{
    cr_expect_str_eq(order_of("l1.pending=16 warp.throttle=mascar mascar.margin=3", 4, BURST),
                     "012301230123");
}

// One line is fetched. Then a load of 8 more, for a table of 2, is followed by a load of the first.
// That can go once every miss is either sent or queued.
Test(mascar, a_hit_passes_as_many_misses_as_the_queue_holds)
{
    static const char BODY[] =
        "ld.global.u32 %r0, [%base]; and.b32 %r1, %t, 7; add.u32 %r1, %r1, %r0;"
        "mad.wide.u32 %d0, %r1, 128, %base; ld.global.u32 %r2, [%d0+4096];"
        "ld.global.u32 %r3, [%base+4]; add.u32 %r2, %r2, %r3; st.global.u32 [%own], %r2;";
    cr_expect_str_eq(order_of("l1.pending=2", 1, BODY), "000000000H");
    cr_expect_str_eq(order_of("l1.pending=2 warp.throttle=mascar", 1, BODY), "000H000000");
    cr_expect_str_eq(order_of("l1.pending=2 warp.throttle=mascar mascar.queue=2", 1, BODY),
                     "0000000H00");
}

// Warps 1 and 2 are refused. Warp 2's line is the second that the owner asks for, so it need not
// wait for warp 1 to have been the owner.
Test(mascar, a_queued_load_goes_when_its_line_has_come)
{
    static const char BODY[] =
        "shr.u32 %r0, %t, 5; mad.wide.u32 %d0, %r0, 128, %base; setp.eq.u32 %p0, %r0, 0;"
        "bar.sync 0; ld.global.u32 %r1, [%d0]; @%p0 ld.global.u32 %r2, [%base+256];"
        "add.u32 %r1, %r1, %r2; st.global.u32 [%own+4096], %r1;";
    cr_expect_str_eq(
        order_of("l1.pending=4 l1.allocate=miss warp.throttle=mascar mascar.margin=3", 3, BODY),
        "0021");
}
