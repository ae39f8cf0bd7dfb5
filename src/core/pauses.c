// Instructions that hold their whole warp for a while: sleeps, calls into the device's runtime, and
// those that wait for another part of the GPU.
#include "core/seams/policies.h"

enum { LONGEST_SLEEP = 1000000 }; // nanoseconds, as the ISA limits it

SIMTLAB_NUMBER(call_latency, "runtime.latency", "2000", LONGEST_WINDOW, 1 << 24, "core cycles",
               "For which a call to printf, malloc or the device's runtime holds its warp");
SIMTLAB_NUMBER(thread_latency, "runtime.thread_latency", "100", 0, 1 << 24, "core cycles",
               "Added for each thread that makes the call, since they are served in turn");
SIMTLAB_POLICY(launcher, "launch.device", "kernel", "launch.device",
               "What becomes of a launch that a kernel makes");
SIMTLAB_NUMBER(launch_latency, "launch.call_latency", "0", 0, 1 << 24, "core cycles",
               "That a call which launches a new kernel takes beyond runtime.latency");
SIMTLAB_NUMBER(launch_thread_latency, "launch.thread_latency", "0", 0, 1 << 24, "core cycles",
               "The same for each of its threads, beyond runtime.thread_latency");
SIMTLAB_COUNTER(calls, "runtime.calls", "calls", "That threads made into the device's runtime");

void issue_sleep(Core *core, WarpSlot *warp, const Instruction *sleep, SimtlabLanes lanes)
{
    uint64_t nanoseconds = 0;
    EACH_BIT (lane, lanes)
        nanoseconds = larger(nanoseconds, source_value(warp->warp, &sleep->sources[0], lane));
    uint64_t cycles = spell_cycles_in(warp->warp->grid->spell, smaller(nanoseconds, LONGEST_SLEEP));
    hold_warp(warp, core->now + cycles, STALL_SLEEP);
}

const SimtlabMechanism *launch_policy(const Config *config)
{
    return config_mechanism(config, &launcher);
}

// A call takes effect at the end of a window, so cannot return sooner.
uint64_t service_cycles(const Config *config, const Instruction *call, unsigned threads)
{
    uint64_t usual =
        simtlab_number(config, &call_latency) + threads * simtlab_number(config, &thread_latency);
    if (!call->launches)
        return usual;
    const SimtlabLaunchHooks *hooks = &launch_policy(config)->launches;
    if (hooks->call_cycles)
        return larger(hooks->call_cycles(config, threads), LONGEST_WINDOW);
    return usual + simtlab_number(config, &launch_latency) +
           threads * simtlab_number(config, &launch_thread_latency);
}

static void serve(void *subject, SimtlabLanes lanes)
{
    Warp *warp = subject;
    warp->grid->launch.serve(warp, lanes);
}

// Calls from all cores share one heap and one output, so they take effect in order, as stores do.
void issue_service(Core *core, WarpSlot *warp, const Instruction *call, SimtlabLanes lanes)
{
    const Config *config = core->chip->config;
    unsigned threads = count_bits(lanes);
    simtlab_count(core->counts, &calls, threads);
    warp->warp->calls = call;
    warp->warp->called_at = core->now;
    effects_add(core->chip->effects, core->now, (Effect){serve, warp->warp, lanes},
                TOUCHES_ANYTHING);
    hold_warp(warp, core->now + service_cycles(config, call, threads), STALL_SLEEP);
}

void suspend_warp(WarpSlot *warp, Stall reason)
{
    warp->held_before = warp->held_until; // by a stall count, which still applies
    warp->held_until = NEVER;
    warp->held_for = (uint8_t)reason;
    warp->scheduler->public.in_flight[warp->number]--; // so that no mechanism waits for it
}

// One that is released as it issues never stops its other paths, which it could otherwise starve.
void release_warp(Event result, uint64_t cycle)
{
    WarpSlot *warp = result.warp;
    Core *core = warp->scheduler->core;
    warp->held_until = warp->held_before;
    warp->held_for = STALL_DEPENDENCY;
    warp->scheduler->public.in_flight[warp->number]++;
    wheel_add(&core->wheel, (Event){.cycle = core->now + 1, .warp = warp});
    result.cycle = larger(result.cycle, cycle);
    wheel_add(&core->wheel, result);
    if (core->policies)
        policies_rouse(core);
}
