// Distances between launches are sums of the logarithms of ratios, so 0.4 is about half as much
// again of one trait.
#include "gpu/sampling/history.h"

#include <math.h>

#include "base/bits.h"

static const double ALIKE = 0.4, THE_SAME = 0.02, OTHER_CONTEXT = 0.05, OTHER_SIZE = 0.1, FAR = 2;

static double apart(double a, double b)
{
    return fabs(log(a / b));
}

static double warps_in(const Traits *traits)
{
    return traits->blocks * traits->block_warps;
}

static double warp_length(const Traits *traits)
{
    return (traits->instructions + 1) / warps_in(traits);
}

static double grid_distance(const Traits *a, const Traits *b)
{
    return apart(warps_in(a), warps_in(b)) + apart(a->block_warps, b->block_warps);
}

static double each_instruction(const Traits *traits, double count)
{
    return (count + 1) / (traits->instructions + 1);
}

static double distance(const Traits *a, const Traits *b)
{
    double lanes = apart(each_instruction(a, a->thread_instructions),
                         each_instruction(b, b->thread_instructions));
    double sectors = apart(each_instruction(a, a->sectors), each_instruction(b, b->sectors));
    return grid_distance(a, b) + apart(warp_length(a), warp_length(b)) + lanes +
           fmax(0, sectors - a->sector_error - b->sector_error) +
           (a->follows == b->follows ? 0 : OTHER_CONTEXT);
}

static unsigned kept(const LaunchHistory *history)
{
    return (unsigned)smaller(history->count, MOST_EXAMPLES);
}

static Example *example_at(const LaunchHistory *history, unsigned age)
{
    return history->examples[(history->count - 1 - age) % MOST_EXAMPLES];
}

// Of those that are as near as each other, the latest. With `unlike`, it is of another size than
// that, and there may be none.
static Example *nearest(const LaunchHistory *history, const Traits *traits,
                        double (*measure)(const Traits *, const Traits *), const Example *unlike)
{
    Example *best = NULL;
    double least = INFINITY;
    for (unsigned age = 0; age < kept(history); age++) {
        Example *example = example_at(history, age);
        double own = measure(&example->traits, traits);
        if (own >= least - THE_SAME ||
            (unlike &&
             apart(example->traits.instructions + 1, unlike->traits.instructions + 1) < OTHER_SIZE))
            continue;
        best = example;
        least = own;
    }
    return best;
}

// Longer warps take longer. More of them do too, except where schedulers had none.
static double scaled_cycles(const Example *example, const Traits *traits)
{
    double more = warps_in(traits) / warps_in(&example->traits);
    double longer = warp_length(traits) / warp_length(&example->traits);
    double running = (double)example->whole.cycles - example->fixed;
    return example->fixed + running * longer * (example->idle + (1 - example->idle) * more);
}

// An example of another size shows how far out that scaling is.
static double correction(const LaunchHistory *history, const Example *example, const Traits *traits)
{
    const Example *other = nearest(history, traits, distance, example);
    if (!other)
        return 1;
    double size = example->traits.instructions + 1;
    double towards =
        log((traits->instructions + 1) / size) / log((other->traits.instructions + 1) / size);
    return pow((double)other->whole.cycles / scaled_cycles(example, &other->traits),
               fmax(-1, fmin(towards, 1)));
}

static Prediction predict(const LaunchHistory *history, const Traits *traits)
{
    Example *example = nearest(history, traits, distance, NULL);
    double cycles = scaled_cycles(example, traits) * correction(history, example, traits);
    double beyond = distance(&example->traits, traits) - ALIKE;
    double doubt =
        example->margin / (double)example->whole.cycles + expm1(fmin(fmax(beyond, 0), FAR));
    cycles = fmax(cycles, example->fixed + 1);
    return (Prediction){example, cycles, doubt * cycles, beyond <= 0};
}

void history_add(LaunchHistory *history, const Example *example)
{
    // A first launch finds the caches cold. Its error matters only if it stood for others.
    if (history->count == 2 && history->examples[0]->lent == 0)
        history->errors = (Spread){0};
    if (history->count) {
        Prediction prediction = predict(history, &example->traits);
        double cycles = (double)example->whole.cycles;
        spread_add(&history->errors, cycles / prediction.cycles - 1,
                   prediction.is_alike ? cycles + prediction.example->lent : 1);
    }
    Example **place = &history->examples[history->count++ % MOST_EXAMPLES];
    if (!*place)
        *place = NEW(history->arena, Example);
    **place = *example;
}

const Example *history_like_grid(const LaunchHistory *history, const Traits *traits)
{
    const Example *example = nearest(history, traits, grid_distance, NULL);
    return example && grid_distance(&example->traits, traits) <= ALIKE ? example : NULL;
}

double history_most_instructions(const LaunchHistory *history, const Traits *traits)
{
    double most = 0;
    for (unsigned age = 0; age < kept(history); age++) {
        const Traits *known = &example_at(history, age)->traits;
        if (grid_distance(known, traits) <= ALIKE)
            most = fmax(most, known->instructions);
    }
    return most;
}

Prediction history_estimate(LaunchHistory *history, const Traits *traits)
{
    Prediction prediction = predict(history, traits);
    double before = prediction.example->lent;
    double after = prediction.example->lent += prediction.cycles;
    history->lent += prediction.cycles;
    history->squared_lent += after * after - before * before;
    history->unexplained += prediction.margin;
    prediction.margin += spread_bound(&history->errors) * prediction.cycles;
    return prediction;
}

// Estimates from one example share its error, and those from different ones are independent. A
// steady drift is the exception: on average it has gone half way by the next example.
double history_margin(const LaunchHistory *history)
{
    return spread_bound(&history->errors) * sqrt(history->squared_lent) +
           fabs(spread_mean(&history->errors)) / 2 * history->lent + history->unexplained;
}
