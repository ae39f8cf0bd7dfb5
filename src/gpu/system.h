// The simulated system: its GPUs, their one address space, and the work that they have been given,
// all on one clock. Time stands still until the host advances it.
#ifndef GPU_SYSTEM_H
#define GPU_SYSTEM_H

#include "gpu/auditor.h"
#include "gpu/gpu.h"
#include "gpu/space/regions.h"
#include "gpu/windows.h"

// Hears of each kernel as its last block ends. `error` is why it was cut short, or NULL.
typedef struct {
    void (*ended)(void *self, const Launch *launch, const KernelResult *result, const Error *error);
    void *self;
} KernelObserver;

// Hears of each copy or fill as it leaves its engine.
typedef struct {
    void (*ended)(void *self, const CopyWork *copy, unsigned gpu, unsigned engine, bool finished);
    void *self;
} CopyObserver;

// Keeps counters that follow from the others. It is read before a GPU's counts are, and before the
// kernels in flight there change.
typedef struct {
    void (*read)(void *self, Gpu *gpu);
    void *self;
} Meter;

// Rings between windows once `next` has come, and returns the cycle to ring at after that. It is
// late only if nothing has happened since it was due.
typedef struct {
    uint64_t next;
    uint64_t (*ring)(void *self);
    void *self;
} Ticker;

// A debugger, which may take its time in any hook. With one, a window is run a cycle at a time.
typedef struct {
    // Cycle `now` is about to be simulated. It may be told more than once. False ends the run.
    bool (*before_cycle)(void *self);
    // Time has moved on to `now`, and the work that is due then has yet to start.
    void (*moved_on)(void *self);
    // Every kernel is about to be stopped. `culprit` may be NULL.
    void (*failing)(void *self, const Grid *culprit, const Error *error);
    void *self;
} Stepper;

struct System {
    Arena *arena;
    const Config *config;
    const SimtlabSink *sink;
    KernelObserver observer;
    CopyObserver copy_observer;
    Probe *probe;     // optional; set before anything has run
    Auditor *auditor; // usually NULL
    Meter meter;
    Ticker ticker;
    Stepper stepper;
    bool timed, steps_every_cycle;
    uint64_t now, window; // core cycles
    Time period;
    Clocks clocks;

    Gpu *gpus;
    unsigned gpu_count;
    AddressSpace space;
    Agenda agenda;
    Effects *effects;
    HostThreads host;
    Watch watch;

    uint64_t launches, kernels_in_flight, timed_in_flight;
    uint64_t busy_before, busy_since, busy_limit; // cycles with any timed kernel in flight
    uint64_t nanoseconds_before;                  // the same in real time
    uint64_t copies_counted_at, busy_at_that;     // see engines.c
    bool needs_host;                              // set by work that only the host can go on with
    Error failure;                                // after which nothing runs
};

// The configuration has passed config_check. It and the sink must outlive the system.
System *system_create(const Config *config, const SimtlabSink *sink);
void system_destroy(System *system);

typedef enum {
    ADVANCE_DONE,    // the goal has finished, or it is the cycle to stop at
    ADVANCE_PAUSED,  // after a moment of the host's time, or for `needs_host`
    ADVANCE_STALLED, // nothing more can happen unless the host acts
    ADVANCE_FAILED,
} Advance;

// Runs until `goal` finishes, or with no goal until all work has, but not beyond a cycle.
Advance system_advance(System *system, const Work *goal, uint64_t until);
// Makes a stall a failure.
void system_declare_deadlock(System *system);
// For a system with kernels in flight.
void system_interrupt(System *system);
// Stops every kernel, reporting each. `culprit` may be NULL.
void system_fail(System *system, const Grid *culprit, const Error *error);
// Cancels all work after a failure, and leaves the GPUs as new but for their memory.
void system_recover(System *system);
// With any timed kernel in flight.
uint64_t system_busy_cycles(const System *system);
// Everything counted so far, on all the GPUs.
void system_totals(const System *system, uint64_t counts[SIMTLAB_MAX_COUNTERS]);
// The same, with the stalls that have not ended, and the instructions of kernels in flight.
void system_totals_so_far(System *system, uint64_t counts[SIMTLAB_MAX_COUNTERS]);

static inline void gpu_read_meter(Gpu *gpu)
{
    const Meter *meter = &gpu->system->meter;
    if (gpu->machine)
        machine_gather(gpu->machine);
    if (meter->read)
        meter->read(meter->self, gpu);
}

// At the present speed.
static inline uint64_t cycles_in(const System *system, uint64_t nanoseconds)
{
    return divide_up(nanoseconds * NANOSECOND, clocks_spell(&system->clocks)->real_period);
}

#endif
