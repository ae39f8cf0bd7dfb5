// What a simulated program leaves for `simtlab run`: a line of JSON for each launch or failure,
// written as it happens, so that nothing is lost however the program ends.
#ifndef API_JOURNAL_H
#define API_JOURNAL_H

#include "observe/stats.h"

// How `simtlab run` talks to the runtime inside the program.
#define CONFIG_VARIABLE "SIMTLAB_CONFIG"
#define JOURNAL_VARIABLE "SIMTLAB_JOURNAL"
#define PLUGINS_VARIABLE "SIMTLAB_PLUGINS"
#define QUIET_VARIABLE "SIMTLAB_QUIET"
// For each member of a RecordingPlan.
// clang-format off
#define RECORDING_VARIABLES(X) \
    X(samples, "SIMTLAB_SAMPLE_FILE") \
    X(interval, "SIMTLAB_SAMPLE_EVERY") \
    X(profiles, "SIMTLAB_PROFILES") \
    X(timeline, "SIMTLAB_TIMELINE") \
    X(timeline_cycles, "SIMTLAB_TIMELINE_CYCLES") \
    X(pipeline, "SIMTLAB_PIPELINE") \
    X(check, "SIMTLAB_CHECK") \
    X(debugger, "SIMTLAB_DEBUGGER") \
    X(threads, "SIMTLAB_THREADS") \
    X(counters, "SIMTLAB_SAMPLE_COUNTERS") \
    X(instructions, "SIMTLAB_TRACE_INSTRUCTIONS") \
    X(transactions, "SIMTLAB_TRACE_MEMORY")
// clang-format on

// In rising order of seriousness.
typedef enum { VERDICT_FINE, VERDICT_STOPPED, VERDICT_FAULT, VERDICT_REFUSED } Verdict;

typedef struct {
    const char *path;            // NULL keeps the entries here instead
    json_t *kernels, *remainder; // see run_stats
    json_t *profiles;            // see gather_instalment
    json_t *unrepeatable;        // why, as a string; or NULL
    Verdict verdict;
    json_t *findings;   // see gather_findings
    json_t *simulation; // the first process's ThreadReport, or NULL
    json_t *saved;      // the launches that were checkpointed, resumed at, captured or replayed
} Journal;

Journal journal_open(const char *path);
// Takes over an object, with any of "kernel", "remainder", "profiles", "pipeline", "findings",
// "saved", "verdict", "simulation" and "unrepeatable".
bool journal_add(Journal *journal, json_t *entry);
void journal_close(Journal *journal);
// Reads what other processes added.
void journal_collect(Journal *journal);
// The status to exit with, given the program's own.
int journal_exit_status(const Journal *journal, int status);

#endif
