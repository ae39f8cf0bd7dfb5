// Transactions, worked out on paper.
#include "extension_rig.h"
#include "simtlab/mechanism.h"

#define ONE_CORE "plain core.count=1 memory.partitions=2 l2.size=64KiB divergence.model=stack"
#define INCREMENT(address)                                                                 \
    BEGIN "ld.global.u32 %r0, [" address "]; add.u32 %r0, %r0, 1; st.global.u32 [" address \
          "], %r0;" COMMIT

static const char *const MODES[] = {"sim.functional=true", "tm.model=serial", "tm.model=kilo",
                                    "tm.model=warp-tcd compile.optimise=true"};

#define EACH_MODE(rig, settings)                            \
    for (unsigned mode = 0; mode < COUNT_OF(MODES); mode++) \
        for (Rig *rig = rig_for(ONE_CORE " %s %s", MODES[mode], settings); rig; (rig) = NULL)

// The lanes of each issue of an opcode, in hexadecimal.
static const char *lanes_of(const Rig *rig, const Issues *issues, Opcode op)
{
    const char *all = "";
    EACH (issue, *issues)
        if (rig->program->code.items[issue->pc].op == op)
            all = TEXT("%s%lx ", all, issue->parts[0].lanes);
    return all;
}

// All four read the same value, and the lowest commits first. So one commits in each attempt, and
// those that have wait for the rest: 4 + 3 + 2 + 1 attempts.
Test(transactions, aborted_lanes_go_again_while_the_rest_wait)
{
    Rig *rig = rig_for(ONE_CORE " tm.model=kilo");
    const Issues *issues = record_issues(rig);
    run_kernel(rig, 1, 4, INCREMENT("%base") "st.global.u32 [%own+4], %r0;");
    cr_expect_str_eq(lanes_of(rig, issues, OP_TX_LD), "f e c 8 ");
    cr_expect_str_eq(lanes_of(rig, issues, OP_ST), "f ");
    cr_expect_arr_eq(rig->words, ((uint32_t[]){4, 1, 2, 3, 4}), 5 * sizeof(uint32_t));
    EXPECT_EQ(counted(rig, "tm.attempts"), 10);
    EXPECT_EQ(counted(rig, "tm.aborts"), 6);
    // Each that aborts passes its first check, finds the one before it in the history, and checks
    // again.
    EXPECT_EQ(counted(rig, "tm.hazards"), 6);
    EXPECT_EQ(counted(rig, "tm.validations"), 10 + 6);
    EXPECT_EQ(counted(rig, "tm.write_backs"), 4);
}

Test(transactions, a_warp_resolves_its_own_conflicts_before_any_commit_unit_hears)
{
    Rig *rig = rig_for(ONE_CORE " tm.model=warp");
    run_kernel(rig, 1, 4, INCREMENT("%base"));
    EXPECT_EQ(rig->words[0], 4);
    EXPECT_EQ(counted(rig, "tm.warp_aborts"), 6);
    EXPECT_EQ(counted(rig, "tm.hazards"), 0);
    EXPECT_EQ(counted(rig, "tm.validations"), 4);
}

// With 16 entries, lanes 16 to 31 find that lanes 0 to 15 own theirs.
Test(transactions, words_that_share_an_ownership_entry_conflict)
{
    Rig *rig = rig_for(ONE_CORE " tm.model=warp warptm.owners=16");
    run_kernel(rig, 1, 32, INCREMENT("%own"));
    EXPECT_EQ(counted(rig, "tm.warp_aborts"), 16);
}

Test(transactions, need_no_l1)
{
    Rig *rig = rig_for(ONE_CORE " l1.size=0");
    run_kernel(rig, 1, 4, INCREMENT("%base"));
    EXPECT_EQ(rig->words[0], 4);
}

Test(transactions, serial_runs_one_thread_of_the_gpu_at_a_time)
{
    Rig *rig = rig_for(ONE_CORE " core.count=2 tm.model=serial");
    const Issues *issues = record_issues(rig);
    run_kernel(rig, 2, 3, INCREMENT("%base"));
    cr_expect_str_eq(lanes_of(rig, issues, OP_TX_LD), "1 1 2 2 4 4 ");
    EXPECT_EQ(rig->words[0], 6);
    EXPECT_EQ(counted(rig, "tm.aborts") + counted(rig, "tm.validations"), 0);
}

// 32 words of one line. A parcel of 64 entries of 8 bytes is four packets, the other partition's
// is one, and then each batch has an outcome.
Test(transactions, a_warps_commit_is_coalesced_where_threads_commits_are_not)
{
    for (unsigned batches = 1; batches <= 32; batches *= 32) {
        Rig *rig = rig_for(ONE_CORE " tm.model=%s", batches > 1 ? "kilo" : "warp");
        run_kernel(rig, 1, 32, INCREMENT("%own"));
        EXPECT_EQ(counted(rig, "tm.aborts"), 0);
        EXPECT_EQ(counted(rig, "tm.validations"), batches);
        EXPECT_EQ(counted(rig, "tm.write_backs"), batches);
        EXPECT_EQ(counted(rig, "tm.messages"), 4 + 1 + batches);
        // A row of each log is 256 bytes, written and read back.
        EXPECT_EQ(counted(rig, "spills.writes"), 4);
        EXPECT_EQ(counted(rig, "spills.reads"), 4);
    }
}

Test(transactions, timers_let_an_undisturbed_reader_commit_silently)
{
    const char *reader = BEGIN "ld.global.u32 %r0, [%own]; ld.global.u32 %r1, [%own+4096];" COMMIT;
    Rig *rig = rig_for(ONE_CORE " tm.model=warp-tcd");
    run_kernel(rig, 1, 32, TEXT("%s%s", INCREMENT("%own"), reader));
    EXPECT_EQ(counted(rig, "tm.silent_commits"), 32);
    EXPECT_EQ(counted(rig, "tm.validations"), 1);
}

// The first warp reads one line, sleeps, and reads another. Meanwhile the second writes a different
// word of that, so the timers cannot vouch for the reader, though validation then passes it.
Test(transactions, a_line_written_since_the_first_read_needs_validation)
{
    Rig *rig = rig_for(ONE_CORE " tm.model=warp-tcd");
    run_kernel(rig, 1, 33,
               "setp.eq.u32 %p0, %t, 32; @%p0 bra write;" BEGIN
               "ld.global.u32 %r0, [%base]; add.u32 %r0, %r0, 9000; nanosleep.u32 %r0;"
               "ld.global.u32 %r1, [%base+4096];" COMMIT "exit;"
               "write: nanosleep.u32 3000;" INCREMENT("%base+4100"));
    EXPECT_EQ(counted(rig, "tm.silent_commits"), 0);
    EXPECT_EQ(counted(rig, "tm.aborts"), 0);
    EXPECT_EQ(counted(rig, "tm.validations"), 1 + 2);
}

// A reader may already have seen that commit's write in another partition.
Test(transactions, timers_do_not_vouch_for_a_line_while_a_write_is_expected)
{
    Rig *rig = rig_for("plain");
    const SimtlabTimerHooks *timers = &find_mechanism("tm.model", "warp-tcd")->transactions.timers;
    void *state = timers->create(&(SimtlabSite){rig->config, .arena = rig->arena});
    timers->expect(state, 128);
    timers->expect(state, 132);
    timers->settle(state, 128, true, 7);
    EXPECT_EQ(timers->last_written(state, 252), UINT64_MAX);
    EXPECT_EQ(timers->last_written(state, 256), 0);
    timers->settle(state, 132, false, 9);
    EXPECT_EQ(timers->last_written(state, 252), 7);
}

// One set of four, and one bucket in each array.
Test(transactions, the_history_is_exact_until_its_table_overflows_and_then_never_too_early)
{
    Rig *rig = rig_for("plain kilo.table=4 kilo.buckets=4");
    SimtlabSite site = {rig->config, rig->arena, .counts = rig->result.counts};
    void *history = simtlab_history_create(&site);
    for (uint64_t commit = 1; commit <= 4; commit++)
        simtlab_history_record(history, 4 * commit, commit);
    simtlab_history_record(history, 4, 5);
    EXPECT_EQ(simtlab_history_last_writer(history, 4), 5);
    EXPECT_EQ(simtlab_history_last_writer(history, 400), 0);
    simtlab_history_record(history, 20, 6); // in place of word 8, the oldest
    EXPECT_EQ(simtlab_history_last_writer(history, 8), 2);
    EXPECT_EQ(simtlab_history_last_writer(history, 400), 2);
    EXPECT_EQ(simtlab_history_last_writer(history, 12), 3);
}

Test(transactions, a_core_admits_only_so_many_warps)
{
    for (unsigned places = 1; places <= 3; places++) {
        Rig *rig = rig_for(ONE_CORE " tm.warps=%u", places);
        const Issues *issues = record_issues(rig);
        run_kernel(rig, 1, 256, INCREMENT("%own"));
        uint64_t inside = 0;
        uint64_t most = 0;
        EACH (issue, *issues) {
            Opcode op = rig->program->code.items[issue->pc].op;
            inside += (op == OP_TX_LD) - (op == OP_TX_COMMIT);
            most = larger(most, inside);
        }
        EXPECT_EQ(most, places);
        cr_expect(counted(rig, "stall.transaction") > 0);
    }
}

Test(transactions, a_thread_reads_its_own_writes_byte_by_byte_and_no_later_ones)
{
    EACH_MODE(rig, "")
    {
        rig->words[0] = 0x44332211;
        rig->words[1] = 0x88776655;
        run_kernel(
            rig, 1, 1,
            BEGIN "st.global.u8 [%base+1], 0xaa; ld.global.u64 %d0, [%base];"
                  "st.global.u16 [%base+6], 0xfedc; st.global.u8 [%base+1], 0xbb;"
                  "ld.global.s16 %r0, [%base+6]; ld.global.v2.u32 {%r1, %r2}, [%base];" COMMIT
                  "st.global.u64 [%base+8], %d0; st.global.v4.u32 [%base+16], {%r0, %r1, %r2, 0};");
        uint32_t expected[] = {0x4433bb11, 0xfedc6655, 0x4433aa11, 0x88776655,
                               0xfffffedc, 0x4433bb11, 0xfedc6655};
        cr_expect_arr_eq(rig->words, expected, sizeof expected, "%s", MODES[mode]);
    }
}

// Each thread adds one to a register, a pair, a predicate and its local memory, however often it
// tries.
Test(transactions, an_abort_restores_registers_and_local_memory)
{
    EACH_MODE(rig, "")
    {
        run_kernel(
            rig, 1, 8,
            ".local .u32 own; st.local.u32 [own], 100; mov.u32 %r1, 10; mov.u64 %d1, 1000;"
            "setp.eq.u32 %p1, %t, 99;" BEGIN
            "add.u32 %r1, %r1, 1; add.u64 %d1, %d1, 1; not.pred %p1, %p1;"
            "ld.local.u32 %r2, [own]; add.u32 %r2, %r2, 1; st.local.u32 [own], %r2;"
            "ld.global.u32 %r0, [%base]; add.u32 %r0, %r0, 1; st.global.u32 [%base], %r0;" COMMIT
            "ld.local.u32 %r2, [own]; cvt.u32.u64 %r3, %d1; add.u32 %r1, %r1, %r2;"
            "add.u32 %r1, %r1, %r3; @%p1 st.global.u32 [%own+4], %r1;");
        for (unsigned i = 0; i <= 8; i++)
            EXPECT_EQ(rig->words[i], i ? 11 + 101 + 1001 : 8);
    }
}

// Five of eight threads get a place, and the others leave by the first commit.
Test(transactions, may_have_several_commits)
{
    EACH_MODE(rig, "")
    {
        run_kernel(rig, 1, 8,
                   BEGIN
                   "ld.global.u32 %r0, [%base]; setp.lt.u32 %p0, %r0, 5; @%p0 bra take;" COMMIT
                   "red.global.add.u32 [%base+4], 1; exit;"
                   "take: add.u32 %r1, %r0, 1; st.global.u32 [%base], %r1;" COMMIT
                   "red.global.add.u32 [%base+8], %r1;");
        cr_expect_arr_eq(rig->words, ((uint32_t[]){5, 3, 15}), 12, "%s", MODES[mode]);
    }
}

// A loop as nvcc rotates it, with a table in the part that both begins reach. The threads hand out
// the tickets 1 to 20, and then each sees that there are no more.
Test(transactions, two_begins_may_lead_to_the_same_commits)
{
    EACH_MODE(rig, "")
    {
        run_kernel(rig, 1, 8,
                   BEGIN "ld.global.u32 %r0, [%base]; setp.ge.u32 %p0, %r0, 20; @%p0 bra out;"
                         "take: add.u32 %r0, %r0, 1; and.b32 %r1, %r0, 1;"
                         "ways: .branchtargets even, odd; brx.idx %r1, ways;"
                         "even: mov.u32 %r1, 100; odd: st.global.u32 [%base], %r0;" COMMIT
                         "red.global.add.u32 [%base+4], %r1;" BEGIN
                         "ld.global.u32 %r0, [%base]; setp.lt.u32 %p0, %r0, 20; @%p0 bra take;"
                         "out:" COMMIT "red.global.add.u32 [%base+8], %r0;");
        cr_expect_arr_eq(rig->words, ((uint32_t[]){20, 10 * 101, 8 * 20}), 12, "%s", MODES[mode]);
    }
}

// Two words are always equal. The first warp reads them either side of the second's commit, and so
// does something with their difference that it never could in a serial order.
static Rig *with_torn_reads(const char *misuse)
{
    Rig *rig = rig_for(ONE_CORE " tm.watchdog=50 sim.max_cycles=100000");
    run_kernel(
        rig, 1, 33,
        TEXT("%s%s%s",
             "setp.eq.u32 %p0, %t, 32; @%p0 bra write; setp.ne.u32 %p0, %t, 0; @%p0 exit;" BEGIN
             "ld.global.u32 %r0, [%base]; add.u32 %r2, %r0, 9000; nanosleep.u32 %r2;"
             "ld.global.u32 %r1, [%base+4]; sub.u32 %r1, %r1, %r0;",
             misuse,
             "st.global.u32 [%base+8], %r0;" COMMIT "exit; write: nanosleep.u32 3000;" BEGIN
             "st.global.v2.u32 [%base], {7, 7};" COMMIT));
    EXPECT_EQ(rig->words[2], 7);
    EXPECT_EQ(counted(rig, "tm.aborts"), 1);
    return rig;
}

Test(transactions, one_that_is_doomed_neither_faults_nor_hangs)
{
    with_torn_reads("mad.wide.u32 %d0, %r1, 0x10000000, %base; st.global.u32 [%d0+64], 1;");
    with_torn_reads("mad.wide.u32 %d0, %r1, 1, %base; ld.global.u32 %r2, [%d0];");
    with_torn_reads("ways: .branchtargets out; brx.idx %r1, ways; out:");
    with_torn_reads("ways: .branchtargets spin, out; add.u32 %r1, %r1, 1;"
                    "spin: brx.idx %r1, ways; out:");
    Rig *rig = with_torn_reads("spin: setp.eq.u32 %p1, %r1, 0; @%p1 bra out; bra spin; out:");
    EXPECT_EQ(counted(rig, "tm.watchdog_aborts"), 1);
    rig = with_torn_reads("ways: .branchtargets out, spin; min.u32 %r1, %r1, 1;"
                          "spin: brx.idx %r1, ways; out:");
    EXPECT_EQ(counted(rig, "tm.watchdog_aborts"), 1);
}

// 300 jumps are allowed at the fourth try: 50, 100, 200, 400.
Test(transactions, a_long_one_is_given_longer)
{
    Rig *rig = rig_for(ONE_CORE " tm.watchdog=50");
    run_kernel(rig, 1, 1,
               BEGIN "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 300;"
                     "@%p0 bra again; st.global.u32 [%base], %r0;" COMMIT);
    EXPECT_EQ(rig->words[0], 300);
    EXPECT_EQ(counted(rig, "tm.watchdog_aborts"), 3);
}

Test(transactions, a_valid_ones_fault_is_real_and_it_writes_nothing)
{
    static const struct {
        const char *access, *message;
        ErrorKind kind;
    } CASES[] = {
        {"ld.global.u32 %r0, [%base+-4];", "in a transaction, an out-of-bounds access",
         ERROR_ADDRESS},
        {"st.global.u32 [%base+2], 1;", "in a transaction, a misaligned access", ERROR_MISALIGNED},
        {"ways: .branchtargets out; add.u32 %r0, %t, 5; brx.idx %r0, ways; out:",
         "a jump past its table, to the entry at 0x5", ERROR_BAD_CALL},
        {"st.global.v4.u32 [%base+16], {1, 2, 3, 4};", "beyond tm.log_entries", ERROR_REFUSED},
        {"cvta.shared.u64 %d0, 0; add.u64 %d0, %d0, %d1; st.u32 [%d0], 1;",
         "neither global nor local", ERROR_REFUSED},
    };
    for (unsigned i = 0; i < COUNT_OF(CASES); i++)
        EACH_MODE(rig, "tm.log_entries=4")
        {
            rig->dynamic_shared = 4;
            try_kernel(rig, 1, 1,
                       TEXT("%s%s%s",
                            "ld.global.u64 %d1, [%base];" BEGIN "st.global.u32 [%base], 1;",
                            CASES[i].access, COMMIT));
            expect_error(rig, CASES[i].kind, CASES[i].message);
            EXPECT_EQ(rig->words[0], 0);
        }
}

Test(transactions, what_cannot_be_taken_back_is_refused_by_name)
{
    static const char *const CASES[][2] = {
        {BEGIN "atom.global.add.u32 %r0, [%base], 1;" COMMIT, "a transaction cannot hold atom"},
        {BEGIN "bar.sync 0;" COMMIT, "cannot hold bar.sync"},
        {BEGIN "st.shared.u32 [0], 1;" COMMIT, "cannot hold a store to shared memory"},
        {BEGIN WL_PUSH("1") COMMIT, "cannot hold wl.push"},
        {BEGIN BEGIN COMMIT COMMIT, "cannot hold another's begin"},
        {BEGIN "setp.eq.u32 %p0, %t, 0; @%p0 exit;" COMMIT, "a way out with no commit"},
        {BEGIN "spin: bra spin;", "has no commit"},
        {COMMIT, "can be reached with no begin"},
        {BEGIN COMMIT COMMIT, "can be reached with no begin"},
    };
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        Rig *rig = rig_for(ONE_CORE);
        cr_expect(!try_kernel(rig, 1, 1, CASES[i][0]));
        expect_error(rig, ERROR_REFUSED, CASES[i][1]);
    }
}

Test(transactions, machines_that_cannot_run_them_are_named)
{
    static const char *const CASES[][2] = {
        {"divergence.model=tbc", "a divergence.model that regroups"},
        {"memory.model=fixed", "this memory.model"},
        {"core.count=2 package.modules=2 package.pages=first-touch", "this package.pages"}};
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        Rig *rig = rig_for(ONE_CORE " %s", CASES[i][0]);
        cr_expect(!try_kernel(rig, 1, 1, INCREMENT("%base")));
        expect_error(rig, ERROR_REFUSED, CASES[i][1]);
    }
}
