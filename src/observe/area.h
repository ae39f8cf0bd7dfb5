// The area of one core's register structures. docs/registers.md gives the formula and its sources.
#ifndef OBSERVE_AREA_H
#define OBSERVE_AREA_H

#include "core/core.h"

typedef struct {
    const char *name;
    uint64_t bytes, square_micrometres;
} Area;

enum { AREA_MAIN_FILE, AREA_COLLECTORS, AREA_ADDED, AREA_ALL, AREA_TOTALS };

typedef struct {
    Area totals[AREA_TOTALS]; // named as their counters are
    Area structures[AREA_ADDED + SIMTLAB_MOST_STRUCTURES];
    unsigned count;
} Areas;

// Such a counter is not a sum over time, so it cannot be sampled.
bool is_area(const SimtlabCounter *counter);
void estimate_areas(const Config *config, Areas *areas);
// The value of such a counter.
uint64_t area_counted(const Config *config, const SimtlabCounter *counter);
// As large as the selected mechanisms leave it.
SimtlabStructure main_file(const Config *config);

#endif
