// Writes samples and traces while a system runs.
#ifndef OBSERVE_RECORDER_H
#define OBSERVE_RECORDER_H

#include "gpu/system.h"
#include "observe/diagram.h"
#include "observe/output.h"
#include "observe/profiler.h"

// What to record, as the user wrote it. Each may be NULL.
typedef struct {
    const char *samples, *instructions, *transactions; // files
    const char *interval, *counters;
    const char *profiles;                   // any text asks for them
    const char *timeline, *timeline_cycles; // a file, and any text
    const char *pipeline;
    const char *check;    // what to check beyond the usual, which may be nothing
    const char *debugger; // where its prompt listens
    const char *threads;  // of the host, to simulate on
} RecordingPlan;

// samples.c: a row of counters for each interval.
typedef struct {
    Arena *arena;
    System *system;
    Output output;
    uint64_t interval, start;
    ARRAY(const SimtlabCounter *) columns;
    uint64_t written[SIMTLAB_MAX_COUNTERS]; // what the rows so far add up to
} Sampler;

bool sampler_init(Sampler *sampler, Arena *arena, const RecordingPlan *plan, Error *error);
const char *sampler_header(const Sampler *sampler);
void sampler_attach(Sampler *sampler, System *system);
// Adds a row for what has been counted since the last, if anything has.
void sampler_add_row(Sampler *sampler);

// traces.c: a row for each event.
extern const char INSTRUCTION_TRACE_HEADER[], MEMORY_TRACE_HEADER[];

typedef struct Trace Trace;

Trace *trace_create(const System *system, const char *path);
void trace_issue(Trace *trace, const SimtlabIssue *issue);
void trace_transaction(Trace *trace, const SimtlabTransaction *transaction);
// Between windows. Its output then has every event so far.
Output *trace_settle(Trace *trace);

// recorder.c. All zeros is one that records nothing.
typedef struct {
    Sampler *sampler;
    Trace *instructions, *transactions;
    Timeline *timeline;
    Diagram *diagram;
} Recorder;

// The files exist, and have their headers.
bool recorder_open(Recorder *recorder, System *system, const RecordingPlan *plan, Error *error);
// Between windows: writes all but the present interval's sample. False if any write has failed.
bool recorder_flush(Recorder *recorder, Error *error);

#endif
