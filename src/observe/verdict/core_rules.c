// Causes in what a kernel's warps execute, and in how they wait.
#include <string.h>

#include "observe/verdict/rules.h"

// Passes through a unit. Division and square root take at least this many, and little else does.
static const double LONG_SEQUENCE = 6;

static double slot_share(const Subject *subject, double slots)
{
    return 100 * ratio(slots, subject->slots);
}

static bool converge(const Subject *subject, const Step *step, Cost *saved)
{
    (void)subject;
    *saved = step->divergence;
    return step->path_issues > 0;
}

static Wording explain_divergence(const Subject *subject, const Step *worst, const Counts *line)
{
    return (Wording){
        "keep each warp's lanes on one path",
        "A warp's lanes go different ways here, and each path runs with the others idle. Arrange "
        "the work so that neighbouring threads take the same path and loop equally often.",
        SAY("It splits the warp %.0f%% of the time. Until they meet again, %.1f of %.0f lanes are "
            "active on average.",
            100 * fmin(1, ratio(line->diverged, line->issued)),
            ratio(worst->path_lanes, worst->path_issues), setting(subject, "warp.width"))};
}

const Rule DIVERGENCE = {"divergence", converge, explain_divergence, .only_queues = false};

// Its work moves to the single-precision units, in that many passes.
static void move_to_float(const Subject *subject, const Step *step, double passes, Cost *saved)
{
    double before = step->cost.of[USE_INT] + step->cost.of[USE_FLOAT] + step->cost.of[USE_DOUBLE] +
                    step->cost.of[USE_SFU];
    double after = step->counts.issued * passes * unit_cycles(subject, SIMTLAB_UNIT_FLOAT);
    save(saved, step, USE_INT, USE_SFU, 1);
    saved->of[USE_FLOAT] -= after;
    // The wait for its result is counted at whatever uses that, so it goes by the passes saved.
    double stalls = subject->all.stalls[STALL_DEPENDENCY] + subject->all.stalls[STALL_UNIT];
    double units = 0;
    for (Use use = USE_INT; use <= USE_SFU; use++)
        units += subject->cost.of[use];
    saved->of[USE_WAITING] = subject->cost.of[USE_WAITING] * ratio(stalls, subject->slots) *
                             ratio(before - after, units);
}

static bool narrow(const Subject *subject, const Step *step, Cost *saved)
{
    const char *text = text_in(step->row, "text");
    bool converts = step->unit == SIMTLAB_UNIT_SFU && strstr(text, "f64") && strstr(text, "f32");
    if (step->unit != SIMTLAB_UNIT_DOUBLE && !converts)
        return false;
    move_to_float(subject, step, converts ? 0 : step->steps, saved);
    return true;
}

static Wording explain_doubles(const Subject *subject, const Step *worst, const Counts *line)
{
    (void)worst;
    return (Wording){
        "use single precision, if it will do",
        "This computes in double precision. If single is enough, use float, and write constants "
        "and functions as 0.5f and sqrtf, or the whole expression is widened.",
        SAY("Each warp issues %.0f such instructions here, and this GPU runs them at 1/%.0f of the "
            "single-precision rate.",
            ratio(line->issued, subject->warps),
            ratio(unit_cycles(subject, SIMTLAB_UNIT_DOUBLE),
                  unit_cycles(subject, SIMTLAB_UNIT_FLOAT)))};
}

const Rule DOUBLE_PRECISION = {"double-precision", narrow, explain_doubles, .only_queues = false};

static bool shorten(const Subject *subject, const Step *step, Cost *saved)
{
    const char *text = text_in(step->row, "text");
    bool is_slow = strstr(text, "div.") || strstr(text, "rem.") || strstr(text, "sqrt.") ||
                   strstr(text, "rcp.") || strstr(text, "slow_path");
    bool is_step = strstr(text, ".step") || strstr(text, "slow_path");
    if (!is_slow || (!is_step && (step->unit > SIMTLAB_UNIT_DOUBLE || step->steps < LONG_SEQUENCE)))
        return false;
    move_to_float(subject, step, is_step ? 0 : 2, saved);
    if (is_step)
        save(saved, step, USE_ISSUE, USE_ISSUE, 1);
    return true;
}

static Wording explain_maths(const Subject *subject, const Step *worst, const Counts *line)
{
    const char *text = text_in(worst->row, "text");
    double issued = ratio(line->issued, subject->warps);
    const char *evidence =
        strstr(text, ".step") || strstr(text, "slow_path")
            ? SAY("Each warp issues %.0f instructions here, as steps towards the result.", issued)
            : SAY("Each warp issues %.0f here, of %.0f passes through a unit each.", issued,
                  worst->steps);
    if (strstr(text, ".int") || strstr(text, ".s32") || strstr(text, ".u32") ||
        strstr(text, ".s64") || strstr(text, ".u64"))
        return (Wording){"avoid this integer division",
                         "Integer division by a variable is a long sequence. Make the divisor a "
                         "constant or a power of two, or move the division out of the loop.",
                         evidence};
    return (Wording){
        "use a faster division or square root",
        "An exact division or square root is a long sequence. Multiply by a reciprocal "
        "worked out once, or use __fdividef, rsqrtf or --use_fast_math.",
        evidence};
}

const Rule SLOW_MATHS = {"slow-maths", shorten, explain_maths, .only_queues = false};

// Warps at a barrier wait for the slowest, whose own time remains: so half of it is counted.
static bool balance(const Subject *subject, const Step *step, Cost *saved)
{
    (void)subject;
    save(saved, step, USE_WAITING, USE_WAITING, 0.5);
    return is_kind(step, "barrier");
}

static Wording explain_barrier(const Subject *subject, const Step *worst, const Counts *line)
{
    (void)worst;
    return (Wording){
        "wait less at this barrier",
        "Warps wait here for the rest of their block. Even out their work before it, "
        "use fewer barriers (a warp can use shuffles), or use smaller blocks.",
        SAY("It takes %.0f%% of the slots that have a warp, in blocks of %.0f threads.",
            slot_share(subject, line->stalls[STALL_BARRIER]), threads_in_block(subject->longest))};
}

const Rule BARRIER_WAITS = {"barrier-waits", balance, explain_barrier, .only_queues = false};

// With two loads in flight for each one now, a warp waits half as often.
static bool overlap_loads(const Subject *subject, const Step *step, Cost *saved)
{
    save(saved, step, USE_WAITING, USE_WAITING, ratio(step->counts.waited_for, step->slots) / 2);
    return is_kind(step, "load") && !is_in(step, "local") && step->counts.misses > 0 &&
           !is_brief(subject) && !has_saturated_resource(subject) && !has_small_grid(subject) &&
           !has_low_occupancy(subject) && !has_uneven_warps(subject);
}

static Wording explain_latency(const Subject *subject, const Step *worst, const Counts *line)
{
    (void)worst;
    return (Wording){
        "keep more loads in flight",
        "Warps wait for this load, and there is little room for more of them. Have each thread "
        "issue several independent loads before it uses any: unroll, or load wider vectors.",
        SAY("Waits for it take %.0f%% of the slots that have a warp, at %.0f%% occupancy.",
            slot_share(subject, line->waited_for), 100 * subject->occupancy)};
}

const Rule EXPOSED_LATENCY = {"exposed-latency", overlap_loads, explain_latency,
                              .only_queues = false};
