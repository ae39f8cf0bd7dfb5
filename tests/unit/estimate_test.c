// The arithmetic of sampling, against sums on paper.
#include <criterion/criterion.h>
#include <math.h>

#include "gpu/sampling/history.h"

#define EXPECT_NEAR(got, want)                                                            \
    do {                                                                                  \
        double got_ = (got);                                                              \
        cr_expect_float_eq(got_, want, 1e-3 * fabs(want) + 1e-9, "%s is %g", #got, got_); \
    } while (0)

Test(estimate, bounds_follow_students_t)
{
    Spread spread = {0};
    EXPECT_NEAR(spread_bound(&spread), 1.0);
    spread_add(&spread, 0.03, 1);
    EXPECT_NEAR(spread_bound(&spread), 12.706 * 0.03);
    spread_add(&spread, -0.01, 3);
    EXPECT_NEAR(spread_mean(&spread), 0.0);
    EXPECT_NEAR(spread_bound(&spread), 4.303 * sqrt(0.0012 / 4));

    Spread many = {0};
    for (unsigned i = 0; i < 60; i++)
        spread_add(&many, 1, 1);
    EXPECT_NEAR(spread_bound(&many), 2.000);
}

Test(estimate, a_gap_lies_between_its_samples)
{
    Gaps gaps = {0};
    EXPECT_NEAR(gaps_add(&gaps, 2970, 3030), 3000.0);
    EXPECT_NEAR(gaps_add(&gaps, 4000, 0), 4000.0);
    EXPECT_NEAR(gaps_margin(&gaps), 12.706 * 0.02 / sqrt(2) * 5000);
}

static Traits traits_of(double blocks, double warp_length, double sectors_each)
{
    double instructions = blocks * 8 * warp_length;
    return (Traits){blocks, 8, 0, instructions, 32 * instructions, sectors_each * instructions, 0};
}

static void add(LaunchHistory *history, Traits traits, uint64_t cycles, double idle)
{
    Example example = {traits, .whole.cycles = cycles, .fixed = 1000, .idle = idle};
    history_add(history, &example);
}

static double estimated(LaunchHistory *history, Traits traits)
{
    return history_estimate(history, &traits).cycles;
}

Test(estimate, launches_scale_with_their_work_but_not_their_fixed_cost)
{
    LaunchHistory full = {.arena = arena_create()};
    add(&full, traits_of(1000, 100, 1), 11000, 0);
    EXPECT_NEAR(estimated(&full, traits_of(1200, 100, 1)), 13000.0);
    EXPECT_NEAR(estimated(&full, traits_of(1000, 80, 1)), 9000.0);

    LaunchHistory mostly_idle = {.arena = full.arena};
    add(&mostly_idle, traits_of(10, 1000, 1), 11000, 0.9);
    EXPECT_NEAR(estimated(&mostly_idle, traits_of(12, 1000, 1)), 11200.0);
    arena_destroy(full.arena);
}

Test(estimate, the_nearest_example_is_used_and_then_the_latest)
{
    LaunchHistory history = {.arena = arena_create()};
    add(&history, traits_of(1000, 100, 1), 10000, 0);
    add(&history, traits_of(1000, 100, 1), 12000, 0);
    add(&history, traits_of(1000, 100, 8), 50000, 0);
    EXPECT_NEAR(estimated(&history, traits_of(1000, 100, 1)), 12000.0);
    EXPECT_NEAR(estimated(&history, traits_of(1000, 100, 7)), 50000.0);
    Traits near = traits_of(1400, 100, 1);
    Traits far = traits_of(1600, 100, 1);
    cr_expect(history_like_grid(&history, &near) && !history_like_grid(&history, &far));
    cr_expect(!history_estimate(&history, &far).is_alike);
    arena_destroy(history.arena);
}

Test(estimate, launches_from_one_example_share_its_error)
{
    LaunchHistory history = {.arena = arena_create()};
    Traits traits = traits_of(1000, 100, 1);
    add(&history, traits, 10000, 0);
    add(&history, traits, 10100, 0);
    for (unsigned i = 0; i < 3; i++)
        estimated(&history, traits);
    EXPECT_NEAR(history_margin(&history), (12.706 + 0.5) * 0.01 * 30300);
    arena_destroy(history.arena);
}
