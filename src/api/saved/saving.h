// What the rest of the device layer tells a run that writes a checkpoint, resumes from one or
// captures a launch. In any other run, all of these do nothing.
#ifndef API_SAVED_SAVING_H
#define API_SAVED_SAVING_H

#include "api/device.h"
#include "api/saved/container.h"

// The work whose order matters, or that is not done again when a run resumes.
typedef enum {
    STEP_LAUNCH,
    STEP_COPY,
    STEP_WORDS, // a stream's own writes and waits
    // These three are done again.
    STEP_CALLBACK,
    STEP_EVENT,
    STEP_CONDITION,
} StepKind;

// In a region's flags: only the host writes it, and it holds handles that change from run to run.
enum { HOLDS_HANDLES = 1 << 30 };

// For unsubmitted work. Returns it.
Work *simtlab_saving_step(Device *device, StepKind kind, Work *work);
// Those that work had before it was made a step.
const WorkHooks *saving_own_hooks(const Work *work);
// The host has given the device something that is not in any step.
void simtlab_saving_note(Device *device, const char *what, const void *bytes, size_t size);
void saving_note_ptx(Device *device, const char *text);
// During a condition's step: the value that it is to act on, given the one that it found.
unsigned simtlab_saving_condition(Device *device, unsigned found);
// During an event's step: what to add to its time, so that skipped work still takes as long.
Time simtlab_saving_time_skipped(Device *device);
// Launches before a checkpoint end early, so what they print is held back until it would have come
// out: when the program waits or polls, at a callback, or before a later launch prints.
void simtlab_saving_print(Device *device);
// Names some state that a file of this kind could not hold, if there is any now; or gives NULL.
typedef const char *Obstacle(SavedKind kind);
void simtlab_saving_ask_first(Device *device, Obstacle *obstacle);
// Frees a region that the host may have been using.
void simtlab_saving_free(Device *device, Region *region);

#endif
