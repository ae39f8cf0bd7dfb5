// Runs each window on one host thread or on several. Which it is depends on the host's clock, and
// changes no result.
#ifndef GPU_WINDOWS_H
#define GPU_WINDOWS_H

#include "base/error.h"
#include "base/team.h"

enum { MOST_THREADS = MOST_TEAM_JOBS };

typedef struct System System;

typedef struct {
    unsigned threads;
    uint64_t alone_for; // nanoseconds of simulation, before any other thread is started
} ThreadPlan;

typedef struct {
    ThreadPlan plan;
    bool is_forced;
    Team *team;         // NULL with one thread
    uint64_t last_work; // nanoseconds, in the latest window
    uint64_t elapsed;   // the same, spent advancing
} HostThreads;

// In seconds of simulation: its work, the part that one thread did alone, and the least that it all
// could take with a CPU for each thread.
typedef struct {
    unsigned threads;
    double work, serial, shortest;
} ThreadReport;

// `text` is a number, or "auto" or NULL for a default that suits the host.
bool plan_threads(const char *text, bool has_plugins, ThreadPlan *plan, Error *error);
// Before anything has run, and after the sink and any auditor or stepper have been set, since most
// of their hooks need one thread.
void system_use_threads(System *system, ThreadPlan plan);
ThreadReport system_thread_report(const System *system);

// For system.c: from this cycle until the system's present one.
void run_machines(System *system, uint64_t from);

#endif
