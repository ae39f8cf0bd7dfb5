// One launch under sim.sample. It is on the machine as any other, but some or all of it may be
// taken away and run with no timing. It then ends, and is counted, as estimated.
#ifndef GPU_SAMPLING_SURVEY_H
#define GPU_SAMPLING_SURVEY_H

#include "gpu/gpu.h"

// For a launch that has just been given to the machine.
Survey *survey_create(KernelWork *kernel);
// Between windows.
void survey_go_on(Survey *survey, Pace *pace);
// Whether any of it has run untimed.
bool survey_has_skipped(const Survey *survey);
// Whether this is a cycle at which it may be concluded. Those do not depend on sim.window.
bool survey_may_end(const Survey *survey);
// Its blocks have all ended, and by the machine's time so would it at `end`, which may be
// past. Returns the cycle at which it is estimated to end.
uint64_t survey_conclude(Survey *survey, uint64_t end);
// It has left the machine. Puts its estimates among its GPU's counts.
void survey_count(Survey *survey, bool finished);
// Completes what the observer is told.
void survey_describe(const Survey *survey, KernelResult *result);

#endif
