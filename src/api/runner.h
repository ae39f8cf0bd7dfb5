// Runs a system for a person at a terminal: it shows progress, reports errors, stops on Ctrl-C,
// and puts every launch in a journal.
#ifndef API_RUNNER_H
#define API_RUNNER_H

#include "api/device.h"
#include "api/journal.h"
#include "api/saved/plan.h"
#include "observe/check/check.h"
#include "observe/recorder.h"
#include "observe/strides.h"

#define RELINK_ADVICE                                                                             \
    "Rebuild it with 'simtlab build -- make' (or your own build command), or link it with 'nvcc " \
    "-cudart shared'. In CMake, use CUDA::cudart and not CUDA::cudart_static."

typedef struct Debugger Debugger;

typedef struct {
    Device *device; // the first
    Journal journal;
    SimtlabSink sink;
    ProgressLine progress;
    Recorder recorder;
    Profiler *profiler;   // NULL unless it was asked for
    Checker *checker;     // the same
    Debugger *debugger;   // the same
    StrideMeter *strides; // the same
    bool quiet;
    uint64_t journalled[SIMTLAB_MAX_COUNTERS]; // the totals that the journal adds up to
    bool failure_reported, journal_reported;
    double reader_seen;   // when the journal was last known to have one, in host seconds
    uint64_t last_report; // a hash, so that a launch which fails in a loop is reported once
    int signal;           // that interrupted it, for the caller to pass on
    // Optional. Called before the first work that runner_run or runner_launch runs.
    void (*launching)(void *context);
    void *context;
} Runner;

void runner_open(Runner *runner, const Config *config, const char *journal_path, bool quiet);
// Before anything has run. The plan's files must exist by the time that anything does.
bool runner_start_recording(Runner *runner, const RecordingPlan *plan, Error *error);
// Writes the last sample. False, after saying why, if the files are not whole.
bool runner_end_recording(Runner *runner);
// For a program that has come to its end.
void runner_find_leaks(Runner *runner);
// Advances until the system needs the host, or `should_pause` (which may be NULL) says so.
Advance runner_advance(Runner *runner, const Work *goal, uint64_t until,
                       bool (*should_pause)(void));
// From now on, the first of each signal that ends a run waits for the next advance to act on it.
void runner_hold_signals(void);
// The signal that has come during an advance, or been held since the last; or 0.
int runner_caught_signal(void);
// Reports the system's failure, if it has a new one, and brings the journal up to date.
void runner_settle(Runner *runner);
void runner_report(Runner *runner, const Error *error);
// Each runs one thing to its end, and returns the kind of error that it has reported, or
// ERROR_NONE.
ErrorKind runner_run(Runner *runner, Work *work);
ErrorKind runner_launch(Runner *runner, const Launch *launch);

#endif
