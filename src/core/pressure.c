// What a core's mechanisms can learn of congestion in the whole memory system.
#include "core/seams/policies.h"

void simtlab_watch_pressure(SimtlabCore *core, uint64_t period)
{
    const Policy *policy = (Policy *)core;
    Pressure *pressure = policy->core->chip->pressure;
    if (!period || (pressure->period && pressure->period != period))
        panic("%s must watch the memory system at the same period as any other, and not at zero",
              policy->mechanism->name);
    pressure->period = period;
}

SimtlabPressure simtlab_pressure(const SimtlabCore *core)
{
    return ((const Policy *)core)->core->chip->pressure->latest;
}
