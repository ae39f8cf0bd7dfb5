// Which of two programs each core belongs to.
#ifndef GPU_DISPATCH_SHARING_H
#define GPU_DISPATCH_SHARING_H

#include "gpu/dispatch/dispatch.h"

typedef struct Tenancy {
    bool is_by_time;
    unsigned core_count, first_cores; // the second are the first program's, by cores
    uint64_t slice, turn_ends;        // cycles
    unsigned turn;
    unsigned *owners; // a tenant for each core
} Tenancy;

bool programs_take_cores(const Config *config);
uint64_t cycles_at_set_clock(const Config *config, uint64_t nanoseconds);

// In cycles, after the first program's launch.
uint64_t second_programs_delay(const Config *config);

// The cycles from a program's launch until it and its children have finished.
typedef struct {
    uint64_t alone, shared;
} Turnaround;

// As Eyerman and Eeckhout define them.
double normalised_turnaround(Turnaround time);
double mean_turnaround(const Turnaround times[TENANTS]);
double system_throughput(const Turnaround times[TENANTS]);
void count_turnarounds(uint64_t *counts, const Turnaround times[TENANTS]);

// NULL unless programs take cores.
Tenancy *tenancy_create(const Chip *chip);
// Given the kernels that have not finished. True if any core has changed hands.
bool tenancy_review(Tenancy *tenancy, const Claim *claims, uint64_t now);

#endif
