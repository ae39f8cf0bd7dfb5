// Host threads that share out rounds of independent jobs. The caller works too, and takes any job
// that no helper has, so a round never waits for a thread that is not running.
#ifndef BASE_TEAM_H
#define BASE_TEAM_H

#include <stdbool.h>
#include <stdint.h>

#include "base/host_memory.h"

enum { MOST_TEAM_JOBS = 64 };

typedef struct Team Team;
typedef void TeamJob(void *context, unsigned number);

// What its rounds have taken, in nanoseconds.
typedef struct {
    uint64_t elapsed;  // by the caller's clock
    uint64_t work;     // of the jobs, summed
    uint64_t shortest; // that they could take with a CPU for each thread that was asked for
} TeamTimes;

uint64_t host_nanoseconds(void);
// Those that this process may use, by its affinity and its control group's quota.
unsigned host_cpus(void);
// Those that all teams have running.
unsigned team_helpers_in_process(void);

// Only `running` of the threads are made, the caller included, when the first round comes.
Team *team_create(unsigned threads, unsigned running, unsigned jobs);
void team_destroy(Team *team);
// Returns once every job has been run.
void team_run(Team *team, TeamJob *job, void *context);
// False for a while after rounds have lost more by waiting for helpers than they gained.
bool team_is_helping(const Team *team, uint64_t now);
TeamTimes team_times(const Team *team);

#endif
