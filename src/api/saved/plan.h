// Starts and ends the saving and resuming that a user has asked for.
#ifndef API_SAVED_PLAN_H
#define API_SAVED_PLAN_H

#include "api/device.h"
#include "api/journal.h"

// As the user wrote it. Each may be NULL.
typedef struct {
    const char *checkpoint, *capture, *resume; // files
    const char *launch;                        // of the checkpoint or the capture
    const char *keeps_running;                 // any text
} SavingPlan;

// clang-format off
#define SAVING_VARIABLES(X) \
    X(checkpoint, "SIMTLAB_CHECKPOINT") \
    X(capture, "SIMTLAB_CAPTURE") \
    X(resume, "SIMTLAB_RESUME") \
    X(launch, "SIMTLAB_SAVE_AT") \
    X(keeps_running, "SIMTLAB_KEEP_RUNNING")
// clang-format on

// One launch: a number, or a pattern for a kernel's name and which of its launches, as in
// "gemm*:3".
typedef struct {
    const char *pattern; // or NULL
    uint64_t number, seen;
} SavingPoint;

bool read_saving_point(Arena *arena, const char *text, SavingPoint *choice, Error *error);

// Before anything is loaded. What is saved or resumed is told to the journal, as "saved".
bool saving_open(Device *first, Journal *journal, const SavingPlan *plan, Error *error);
// After the system's work has been cancelled.
void saving_close(Saving *saving);
// The system has failed.
void saving_hear_of_failure(Saving *saving);
// For a program that has come to its end. False if it has fallen short of its checkpoint.
bool saving_may_end(Saving *saving, Error *error);

// Up to a checkpoint, the host waits for each piece of work that it queues, so that every run has
// them in one order.
bool saving_holds_host(const Saving *saving);
// Before the work is submitted: what the host is to wait for. NULL if another thread is waiting.
Work *saving_hold_for(Saving *saving, Work *work);

#endif
