#include "gpu/system.h"

SIMTLAB_SWITCH(samples, "sim.sample", "false",
               "Time some launches and blocks, run the rest functionally, and estimate their time");

static const char *sampling_is_possible(const Config *config)
{
    return simtlab_number(config, &samples) ? "sim.sample (--sample) is not implemented" : NULL;
}
SIMTLAB_RULE(sampling_is_possible);
