// The compiler and the divergence models, against a scalar interpreter and arithmetic on paper.
#include <string.h>

#include "rig.h"

enum { VARIABLES = 40, PREDICATES = 12, STEPS = 120, THREADS = 48, FUEL = 6 };

// A random program of arithmetic, guards, jumps in any direction, calls and early exits.
typedef enum { COPY, CONSTANT, ADD, MULTIPLY, COMPARE, JUMP, CALL, LEAVE } Kind;

typedef struct {
    Kind kind;
    unsigned to, a, b, target;
    int guard; // a predicate, or -1
} Step;

static const char CALLEE[] = ".func (.param .b32 out) blend(.param .b32 in) {"
                             ".reg .b32 %x; .reg .pred %odd; ld.param.b32 %x, [in];"
                             "setp.lt.s32 %odd, %x, 0; @%odd bra done; xor.b32 %x, %x, 0x55;"
                             "done: st.param.b32 [out], %x; ret; }";

static Step random_step(uint64_t *seed, unsigned at, bool calls)
{
    static const Kind KINDS[] = {COPY,     COPY,    CONSTANT, ADD,     ADD,  ADD,  MULTIPLY,
                                 MULTIPLY, COMPARE, COMPARE,  COMPARE, JUMP, JUMP, CALL};
    Step step = {.kind = KINDS[next_random(seed) % (COUNT_OF(KINDS) - !calls)]};
    step.kind = next_random(seed) % 150 == 0 ? LEAVE : step.kind;
    step.to = next_random(seed) % VARIABLES;
    step.a = next_random(seed) % VARIABLES;
    step.b = next_random(seed) % VARIABLES;
    step.target = (unsigned)smaller(larger(at + next_random(seed) % 24, 8) - 8, STEPS);
    bool guarded = step.kind == JUMP || step.kind == LEAVE || next_random(seed) % 4 == 0;
    step.guard = guarded ? (int)(next_random(seed) % PREDICATES) : -1;
    return step;
}

// A backward jump burns fuel, so every program ends.
static const char *step_text(const Step *step, unsigned at)
{
    const char *guard = step->guard < 0 ? "" : TEXT("@%%p%d", step->guard);
    switch (step->kind) {
    case COPY:
        return TEXT("%s mov.u32 %%r%u, %%r%u;", guard, step->to, step->a);
    case CONSTANT:
        return TEXT("%s mov.u32 %%r%u, %u;", guard, step->to, step->a);
    case ADD:
        return TEXT("%s add.u32 %%r%u, %%r%u, %%r%u;", guard, step->to, step->a, step->b);
    case MULTIPLY:
        return TEXT("mul.wide.u32 %%d0, %%r%u, 2654435761; add.u64 %%d1, %%d0, %u;"
                    "%s cvt.u32.u64 %%r%u, %%d1;",
                    step->a, step->b, guard, step->to);
    case COMPARE:
        return TEXT("%s setp.lt.u32 %%p%u, %%r%u, %%r%u;", guard, step->to % PREDICATES, step->a,
                    step->b);
    case CALL:
        return TEXT("{ .param .b32 in; .param .b32 out; st.param.b32 [in], %%r%u;"
                    "%s call (out), blend, (in); %s ld.param.b32 %%r%u, [out]; }",
                    step->a, guard, guard, step->to);
    case LEAVE:
        return TEXT("%s exit;", guard);
    default:
        if (step->target > at)
            return TEXT("%s bra step%u;", guard, step->target);
        return TEXT("add.u32 %%r63, %%r63, 1; setp.le.and.u32 %%p15, %%r63, %d, %%p%d;"
                    "@%%p15 bra step%u;",
                    FUEL, step->guard, step->target);
    }
}

static const char *program_text(const Step *steps)
{
    const char *text = "mov.u32 %r63, 0;";
    for (unsigned v = 0; v < VARIABLES; v++)
        text = TEXT("%s mad.lo.u32 %%r%u, %%t, %u, %u;", text, v, 2654435761U * (v + 1), v);
    for (unsigned p = 0; p < PREDICATES; p++)
        text = TEXT("%s setp.lt.u32 %%p%u, %%r%u, %%r%u;", text, p, p, p + 1);
    for (unsigned at = 0; at < STEPS; at++)
        text = TEXT("%s\nstep%u: %s", text, at, step_text(&steps[at], at));
    text = TEXT("%s\nstep%d:", text, STEPS);
    for (unsigned v = 1; v < VARIABLES; v++)
        text = TEXT("%s mad.lo.u32 %%r0, %%r0, 31, %%r%u;", text, v);
    return TEXT("%s st.global.u32 [%%own], %%r0;", text);
}

static uint32_t value_of(const Step *step, uint32_t a, uint32_t b)
{
    return step->kind == COPY       ? a
           : step->kind == CONSTANT ? step->a
           : step->kind == ADD      ? a + b
           : step->kind == MULTIPLY ? a * 2654435761U + step->b
                                    : a ^ ((int32_t)a < 0 ? 0 : 0x55);
}

static uint32_t interpret(const Step *steps, uint32_t thread)
{
    uint32_t r[VARIABLES];
    bool p[PREDICATES];
    for (uint32_t v = 0; v < VARIABLES; v++)
        r[v] = thread * 2654435761U * (v + 1) + v;
    for (unsigned i = 0; i < PREDICATES; i++)
        p[i] = r[i] < r[i + 1];
    for (unsigned at = 0, burnt = 0; at < STEPS;) {
        const Step *step = &steps[at++];
        bool out_of_fuel = step->kind == JUMP && step->target < at && ++burnt > FUEL;
        if (out_of_fuel || (step->guard >= 0 && !p[step->guard]))
            continue;
        if (step->kind == LEAVE)
            return 0;
        if (step->kind == JUMP)
            at = step->target;
        else if (step->kind == COMPARE)
            p[step->to % PREDICATES] = r[step->a] < r[step->b];
        else
            r[step->to] = value_of(step, r[step->a], r[step->b]);
    }
    for (unsigned v = 1; v < VARIABLES; v++)
        r[0] = r[0] * 31 + r[v];
    return r[0];
}

Test(compile, random_programs_compute_what_an_interpreter_does)
{
    Rig *rigs[] = {
        rig_for("plain core.count=1"),
        rig_for("gtx480 core.count=1 core.thread_registers=24"),
        rig_for("plain sim.functional=true core.thread_registers=31"),
    };
    for (uint64_t number = 0; number < 60; number++) {
        uint64_t seed = number;
        Step steps[STEPS];
        for (unsigned at = 0; at < STEPS; at++)
            steps[at] = random_step(&seed, at, number % 2);
        const char *text = program_text(steps);
        for (unsigned i = 0; i < COUNT_OF(rigs); i++) {
            rigs[i]->prelude = CALLEE;
            memset(rigs[i]->words, 0, THREADS * sizeof(uint32_t));
            run_kernel(rigs[i], 1, THREADS, text);
            for (unsigned t = 0; t < THREADS; t++)
                cr_assert(rigs[i]->words[t] == interpret(steps, t),
                          "program %lu, rig %u, thread %u", number, i, t);
        }
        cr_expect(rigs[1]->program->registers <= 24 && rigs[1]->program->spilled_bytes > 0);
    }
}

static const char FIBONACCI[] =
    ".func (.param .b32 out) fib(.param .b32 in) { .reg .b32 %n, %a, %b; .reg .pred %small;"
    "ld.param.b32 %n, [in]; setp.lt.u32 %small, %n, 2; @%small bra done;"
    "{ .param .b32 x, y; sub.u32 %a, %n, 1; st.param.b32 [x], %a; call (y), fib, (x); ld.param.b32 "
    "%a, [y]; }"
    "{ .param .b32 x, y; sub.u32 %b, %n, 2; st.param.b32 [x], %b; call (y), fib, (x); ld.param.b32 "
    "%b, [y]; }"
    "add.u32 %n, %a, %b; done: st.param.b32 [out], %n; ret; }"
    ".func (.param .b32 out) twice(.param .b32 in) { .reg .b32 %n; ld.param.b32 %n, [in];"
    "add.u32 %n, %n, %n; st.param.b32 [out], %n; }"
    ".func (.param .b32 out) odd(.param .b32 in) { frobnicate; }"
    ".global .u64 table[3] = {fib, twice, odd};";

#define CALL_THROUGH_TABLE                                                                        \
    "mov.u64 %d0, table; mad.wide.u32 %d0, %r1, 8, %d0; ld.global.u64 %d0, [%d0];"                \
    "{ .param .b32 x, y; st.param.b32 [x], %r0; shape: .callprototype (.param .b32 _) _ (.param " \
    ".b32 _);"                                                                                    \
    "call (y), %d0, (x), shape; ld.param.b32 %r0, [y]; }"

Test(calls, lanes_recurse_to_different_depths_through_pointers_and_reconverge)
{
    const uint32_t fibonacci[] = {0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377, 610};
    const char *const settings[] = {"gtx480", "plain", "v100 sim.functional=true"};
    for (unsigned i = 0; i < COUNT_OF(settings); i++) {
        Rig *rig = rig_for("%s", settings[i]);
        rig->prelude = FIBONACCI;
        run_kernel(rig, 1, 32,
                   "shr.u32 %r0, %t, 1; and.b32 %r1, %t, 1;" CALL_THROUGH_TABLE
                   "activemask.b32 %r1; and.b32 %r0, %r0, %r1; st.global.u32 [%own], %r0;"
                   "st.global.u32 [%base+128], %r1;");
        for (unsigned t = 0; t < 32; t++)
            EXPECT_EQ(rig->words[t], t % 2 ? t - 1 : fibonacci[t / 2]);
        EXPECT_EQ(rig->words[32], UINT32_MAX);
    }
}

Test(calls, failures_say_what_went_wrong)
{
    Rig *rig = rig_for("plain sim.functional=true");
    rig->prelude = FIBONACCI;
    cr_assert(!try_kernel(rig, 1, 1, "mov.u32 %r0, 100000; mov.u32 %r1, 0;" CALL_THROUGH_TABLE));
    expect_error(rig, ERROR_ADDRESS, "raise core.stack_size");

    rig = rig_for("plain sim.functional=true");
    rig->prelude = FIBONACCI;
    cr_assert(!try_kernel(rig, 1, 1, "mov.u32 %r0, 1; mov.u32 %r1, 2;" CALL_THROUGH_TABLE));
    expect_error(rig, ERROR_REFUSED, "'frobnicate' is not implemented");

    rig = rig_for("plain sim.functional=true");
    cr_assert(!try_kernel(rig, 1, 1, "call %base;"));
    expect_error(rig, ERROR_BAD_CALL, "where there is no code");
}

// The rig's preamble is 6 PTX instructions, and lowers to 2 reads and 2 multiply-adds.
Test(compile, lowering_folds_operands_and_keeps_count_of_the_ptx)
{
    Rig *rig = rig_for("plain");
    run_kernel(rig, 1, 64,
               "cvta.to.global.u64 %d0, %own; add.u64 %d1, %d0, 16; mov.u32 %r0, 7;"
               "add.u32 %r1, %r0, %r0; st.global.u32 [%d1+4], %r0;");
    EXPECT_EQ(rig->words[5], 7);
    EXPECT_EQ(counted(rig, "warp_instructions"), 2ULL * (4 + 1 + 1));
    EXPECT_EQ(counted(rig, "ptx_warp_instructions"), 2ULL * (6 + 5 + 1));
}

// Two blocks of 1024 threads leave each thread 32 of the 65536 registers.
Test(compile, launch_bounds_cap_the_registers)
{
    const char *body = "";
    for (unsigned i = 0; i < 60; i++)
        body = TEXT("ld.global.u32 %%r%u, [%%base+%u]; %s st.global.u32 [%%base+%u], %%r%u;", i,
                    4 * i, body, 1024 + 4 * i, i);
    Rig *rig = rig_for("plain sim.functional=true");
    run_kernel(rig, 1, 1, body);
    EXPECT_EQ(rig->program->registers, 60);

    for (unsigned i = 0; i < 60; i++)
        rig->words[i] = i + 1;
    rig->tuning = ".maxntid 1024 .minnctapersm 2";
    run_kernel(rig, 1, 1, body);
    EXPECT_EQ(rig->program->registers, 32);
    cr_expect_arr_eq(rig->words, rig->words + 256, 60 * sizeof(uint32_t));
}

// The pointer is loaded first and used last, so it is the obvious one to spill.
Test(calls, a_spilled_pointer_and_an_aligned_array_are_found_in_a_nested_frame)
{
    const char *pressure = "";
    for (unsigned i = 0; i < 30; i++)
        pressure =
            TEXT("ld.global.u32 %%v%u, [sink]; %s st.global.u32 [sink], %%v%u;", i, pressure, i);
    Rig *rig = rig_for("plain core.thread_registers=24");
    rig->prelude = TEXT(
        ".func (.param .b32 out) inner() { .local .align 64 .b8 array[64]; .reg .b32 %%x;"
        "mov.u32 %%x, array; rem.u32 %%x, %%x, 64; add.u32 %%x, %%x, 7; st.param.b32 [out], %%x; }"
        ".global .u64 pointer = inner; .global .u32 sink;"
        ".func (.param .b32 out) outer() { .reg .b32 %%v<30>; .reg .b64 %%f;"
        "ld.global.u64 %%f, [pointer]; %s .param .b32 got; call (got), %%f;"
        "ld.param.b32 %%v0, [got]; st.param.b32 [out], %%v0; }",
        pressure);
    run_kernel(
        rig, 1, 1,
        ".param .b32 got; call (got), outer; ld.param.b32 %r0, [got]; st.global.u32 [%base], %r0;");
    EXPECT_EQ(rig->words[0], 7);
}

// Each wave's 40 values are all live at once, and dead before the next.
Test(compile, spills_that_are_never_live_together_share_slots)
{
    const char *body = ".reg .b32 %v<400>; mov.u32 %r0, 0;";
    for (unsigned first = 0; first < 400; first += 40) {
        for (unsigned i = 0; i < 40; i++)
            body = TEXT("%s add.u32 %%v%u, %%t, %u;", body, first + i, first + i);
        for (unsigned i = 0; i < 40; i++)
            body = TEXT("%s add.u32 %%r0, %%r0, %%v%u;", body, first + i);
    }
    Rig *rig = rig_for("plain sim.functional=true");
    rig->tuning = ".maxnreg 24";
    run_kernel(rig, 1, 2, TEXT("%s st.global.u32 [%%own], %%r0;", body));
    EXPECT_EQ(rig->words[1], 400 * 401 / 2);
    cr_expect(rig->program->spilled_bytes > 0 && rig->program->spilled_bytes <= 4 * 44);
}

Test(compile, a_guarded_first_write_needs_no_register_before_it)
{
    const char *body = "setp.eq.u32 %p0, %t, 0; mov.u32 %r0, 0;";
    for (unsigned i = 1; i < 64; i++)
        body = TEXT("%s @%%p0 add.u32 %%r%u, %%t, %u; @%%p0 add.u32 %%r0, %%r0, %%r%u;", body, i, i,
                    i);
    Rig *rig = rig_for("plain sim.functional=true");
    run_kernel(rig, 1, 2, TEXT("%s st.global.u32 [%%own], %%r0;", body));
    EXPECT_EQ(rig->wide[0], 63 * 64 / 2);
    cr_expect_lt(rig->program->registers, 10);

    // In a loop, the value from the trip before does reach it.
    run_kernel(
        rig, 1, 1,
        "mov.u32 %r0, 0; mov.u32 %r1, 0; top: add.u32 %r2, %r1, 100;"
        "setp.eq.u32 %p0, %r2, 100; @%p0 mov.u32 %r3, 7; add.u32 %r0, %r0, %r3;"
        "add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 3; @%p0 bra top; st.global.u32 [%own], %r0;");
    EXPECT_EQ(rig->words[0], 21);
}
