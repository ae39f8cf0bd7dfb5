#include "gpu/sampling/estimate.h"

#include <math.h>
#include <string.h>

#include "base/bits.h"

void stretch_between(Stretch *stretch, const Stretch *start, const Stretch *end)
{
    stretch->cycles = end->cycles - start->cycles;
    stretch->instructions = end->instructions - start->instructions;
    stretch->blocks = end->blocks - start->blocks;
    for (unsigned i = 0; i < registry()->counter_count; i++)
        stretch->counts[i] = end->counts[i] - start->counts[i];
}

uint64_t count_in(const Stretch *stretch, const char *counter)
{
    return stretch->counts[counter_named(counter)->index];
}

double cycles_per_instruction(const Stretch *stretch)
{
    return (double)stretch->cycles / (double)larger(stretch->instructions, 1);
}

// Energy follows from the other counters, and copies are always timed.
bool is_extrapolated(const SimtlabCounter *counter)
{
    static const char *const OTHERS[] = {"energy.", "copy.", "link.", "unified.", "estimate."};
    for (unsigned i = 0; i < COUNT_OF(OTHERS); i++)
        if (strncmp(counter->name, OTHERS[i], strlen(OTHERS[i])) == 0)
            return false;
    return strcmp(counter->unit, "joules") != 0;
}

static bool measures_time(const SimtlabCounter *counter)
{
    return strcmp(counter->unit, "core cycles") == 0 ||
           strncmp(counter->name, "stall.", strlen("stall.")) == 0;
}

void add_extrapolated(double *counts, const Stretch *sample, double instructions, double cycles)
{
    double by_work = instructions / (double)larger(sample->instructions, 1);
    double by_time = cycles / (double)larger(sample->cycles, 1);
    for (unsigned i = 0; i < registry()->counter_count; i++) {
        const SimtlabCounter *counter = registry()->counters[i];
        double count = (double)sample->counts[counter->index];
        if (count > 0)
            counts[counter->index] += count * (measures_time(counter) ? by_time : by_work);
    }
}

void spread_add(Spread *spread, double error, double weight)
{
    spread->count++;
    spread->weight += weight;
    spread->sum += weight * error;
    spread->sum_of_squares += weight * error * error;
}

double spread_mean(const Spread *spread)
{
    return spread->weight > 0 ? spread->sum / spread->weight : 0;
}

// Student's t at 97.5%. Beyond the table, the first term of its expansion is within 1%.
static double student_t(unsigned freedom)
{
    static const double TABLE[] = {12.706, 4.303, 3.182, 2.776, 2.571,
                                   2.447,  2.365, 2.306, 2.262, 2.228};
    const double z = 1.96;
    return freedom <= COUNT_OF(TABLE) ? TABLE[freedom - 1] : z + (z * z * z + z) / (4 * freedom);
}

double spread_bound(const Spread *spread)
{
    return spread->weight > 0
               ? student_t(spread->count) * sqrt(spread->sum_of_squares / spread->weight)
               : 1;
}

// Two independent samples differ by the square root of two times the error of either.
double gaps_add(Gaps *gaps, double before, double after)
{
    double cycles = before > 0 && after > 0 ? (before + after) / 2 : before + after;
    if (before > 0 && after > 0)
        spread_add(&gaps->spread, (after - before) / cycles / M_SQRT2, cycles);
    gaps->cycles += cycles;
    gaps->squared_cycles += cycles * cycles;
    return cycles;
}

double gaps_margin(const Gaps *gaps)
{
    return spread_bound(&gaps->spread) * sqrt(gaps->squared_cycles);
}
