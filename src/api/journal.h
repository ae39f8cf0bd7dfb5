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
    const char *path; // of a file to add the entries to, or NULL
    bool keeps;       // they are gathered here as they are added
    int problem;      // the errno of the first that this process could not write
    bool has_loss;    // a write has failed, to this or to a recording, in any of the processes

    json_t *kernels, *remainder; // see run_stats
    json_t *profiles;            // see gather_instalment
    json_t *unrepeatable;        // why, as a string; or NULL
    Verdict verdict;
    json_t *findings;   // see gather_findings
    json_t *simulation; // the first process's ThreadReport, or NULL
    json_t *saved;      // the launches that were checkpointed, resumed at, captured or replayed
} Journal;

typedef struct {
    const char *target, *plugins; // what was run; and see plugins_list
} JournalHeader;

// The file is this process's until it ends. False, with errno set, if it cannot be written.
bool journal_create(const char *path, JournalHeader header);
bool journal_read_header(Arena *arena, const char *path, JournalHeader *header, Error *error);
// The process that created it has ended, or has removed it.
bool journal_is_abandoned(const char *path);
// Neither allocates.
bool journal_has_entries(const char *path);
void journal_remove(const char *path);

// With no path, it keeps the entries.
Journal journal_open(const char *path);
// Takes over an object, with any of "kernel", "remainder", "profiles", "pipeline", "findings",
// "saved", "verdict", "simulation" and "unrepeatable".
void journal_add(Journal *journal, json_t *entry);
// It needs no room on the disk.
void journal_note_loss(Journal *journal);
void journal_close(Journal *journal);
// Reads what other processes added.
bool journal_collect(Journal *journal, Error *error);
// The status to exit with, given the program's own.
int journal_exit_status(const Journal *journal, int status);

#endif
