#include "base/team.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bits.h"

// In nanoseconds.
enum {
    LONGEST_SPIN = 200000, // before a thread that waits goes to sleep
    MOST_CREDIT = 50000000,
    MOST_DEBT = 10000000,
    SHORTEST_REST = 50000000,
    LONGEST_REST = 1600000000,
};

// A number that threads can wait on.
typedef struct {
    _Alignas(HOST_LINE) atomic_uint value;
    atomic_uint sleepers;
} Signal;

typedef struct {
    _Alignas(HOST_LINE) atomic_uint round; // the last in which it was taken
} Ticket;

typedef struct {
    _Alignas(HOST_LINE) Team *team;
    pthread_t thread;
    unsigned number;
    uint64_t jobs, work, longest; // in the present round
    unsigned job;
    Error failure; // of a job, for the caller's thread to pass on
} Member;

struct Team {
    Signal round, finished; // the second counts jobs, over all rounds
    Ticket tickets[MOST_TEAM_JOBS];
    Member members[MOST_TEAM_JOBS];
    TeamJob *job;
    void *context;
    unsigned threads, running, started, jobs;
    atomic_bool dismissed;
    pid_t process;
    Arena *arena;
    TeamTimes times;
    int64_t credit; // what helpers have lately saved
    uint64_t rest, rests_until;
};

static atomic_uint helpers_in_process;

uint64_t host_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t cpu_quota(void)
{
    char line[64];
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file)
        return NEVER;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    uint64_t quota = rest ? strtoull(line, &rest, 10) : 0; // or the word "max"
    uint64_t period = quota ? strtoull(rest, NULL, 10) : 0;
    return period ? divide_up(quota, period) : NEVER;
}

unsigned host_cpus(void)
{
    cpu_set_t allowed;
    long cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                    : sysconf(_SC_NPROCESSORS_ONLN);
    return (unsigned)smaller(cpus > 0 ? (uint64_t)cpus : 1, cpu_quota());
}

unsigned team_helpers_in_process(void)
{
    return helpers_in_process;
}

// Yielding lets a thread that shares this CPU get on with what is being waited for.
static unsigned await_change(Signal *signal, unsigned from)
{
    uint64_t give_up = host_nanoseconds() + LONGEST_SPIN;
    while (signal->value == from && host_nanoseconds() < give_up)
        sched_yield();
    while (signal->value == from) {
        signal->sleepers++;
        syscall(SYS_futex, &signal->value, FUTEX_WAIT_PRIVATE, from, NULL, NULL, 0);
        signal->sleepers--;
    }
    return signal->value;
}

static unsigned raise_by(Signal *signal, unsigned amount)
{
    unsigned value = atomic_fetch_add(&signal->value, amount) + amount;
    if (signal->sleepers)
        syscall(SYS_futex, &signal->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    return value;
}

static void do_job(void *self)
{
    const Member *member = self;
    member->team->job(member->team->context, member->job);
}

// A helper that is late finds every ticket taken, and so never reads the next round's job.
static bool try_job(Member *member, unsigned number, unsigned round)
{
    Team *team = member->team;
    atomic_uint *ticket = &team->tickets[number].round;
    unsigned last = round - 1;
    if (*ticket != last || !atomic_compare_exchange_strong(ticket, &last, round))
        return false;
    uint64_t start = host_nanoseconds();
    member->job = number;
    catch_panic(do_job, member, &member->failure);
    uint64_t time = host_nanoseconds() - start;
    member->jobs++;
    member->work += time;
    member->longest = larger(member->longest, time);
    return true;
}

// From the far end of another's jobs. Whoever has taken one of them will see to those before it.
static unsigned steal(Member *thief, unsigned owner, unsigned round)
{
    const Team *team = thief->team;
    unsigned left = (unsigned)divide_up(team->jobs - owner, team->running);
    unsigned done = 0;
    while (done < left && try_job(thief, owner + (left - 1 - done) * team->running, round))
        done++;
    return done;
}

// Each starts with the same jobs every round, whose data its CPU's cache may still hold.
static void work(Member *member, unsigned round)
{
    Team *team = member->team;
    unsigned done = 0;
    for (unsigned job = member->number; job < team->jobs; job += team->running)
        done += try_job(member, job, round);
    for (unsigned i = 1; i < team->running; i++)
        done += steal(member, (member->number + i) % team->running, round);
    if (done)
        raise_by(&team->finished, done);
}

static void *help(void *self)
{
    Member *member = self;
    Team *team = member->team;
    for (unsigned round = 0; !team->dismissed;) {
        round = await_change(&team->round, round);
        if (!team->dismissed)
            work(member, round);
    }
    return NULL;
}

// Signals are the program's. If the host has no thread to give, the others do its share.
static void start_helpers(Team *team)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    team->process = getpid();
    for (team->started = 1; team->started < team->running; team->started++) {
        Member *member = &team->members[team->started];
        if (pthread_create(&member->thread, NULL, help, member) != 0)
            break;
        helpers_in_process++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

Team *team_create(unsigned threads, unsigned running, unsigned jobs)
{
    Arena *arena = arena_create();
    Team *team = NEW(arena, Team);
    team->arena = arena;
    team->threads = threads;
    team->running = (unsigned)smaller(running, jobs);
    team->jobs = jobs;
    for (unsigned i = 0; i < team->running; i++)
        team->members[i] = (Member){.team = team, .number = i};
    return team;
}

void team_destroy(Team *team)
{
    if (!team)
        return;
    team->dismissed = true;
    raise_by(&team->round, 1);
    for (unsigned i = 1; i < team->started && team->process == getpid(); i++) {
        pthread_join(team->members[i].thread, NULL); // a forked child has none
        helpers_in_process--;
    }
    arena_destroy(team->arena);
}

// A helper that loses its CPU during a job holds up the round. If that keeps happening, they rest.
static void judge_helpers(Team *team, uint64_t waited, uint64_t now)
{
    const Member *caller = &team->members[0];
    if (caller->jobs)
        team->credit += (int64_t)(caller->work * (team->jobs - caller->jobs) / caller->jobs);
    team->credit -= (int64_t)waited;
    if (team->credit > MOST_CREDIT) {
        team->credit = MOST_CREDIT;
        team->rest = 0;
    } else if (team->credit < -MOST_DEBT) {
        team->credit = 0;
        team->rest = smaller(larger(2 * team->rest, SHORTEST_REST), LONGEST_REST);
        team->rests_until = now + team->rest;
    }
}

static void add_up_times(Team *team, uint64_t elapsed)
{
    uint64_t work = 0;
    uint64_t longest = 0;
    for (Member *member = team->members; member < team->members + team->running; member++) {
        work += member->work;
        longest = larger(longest, member->longest);
        member->jobs = member->work = member->longest = 0;
    }
    team->times.elapsed += elapsed;
    team->times.work += work;
    team->times.shortest += larger(longest, work / team->threads);
}

void team_run(Team *team, TeamJob *job, void *context)
{
    if (!team->started)
        start_helpers(team);
    uint64_t start = host_nanoseconds();
    team->job = job;
    team->context = context;
    unsigned goal = team->finished.value + team->jobs;
    work(&team->members[0], raise_by(&team->round, 1));
    uint64_t idle_from = host_nanoseconds();
    for (unsigned finished = team->finished.value; finished != goal;)
        finished = await_change(&team->finished, finished);
    uint64_t end = host_nanoseconds();
    judge_helpers(team, end - idle_from, end);
    add_up_times(team, end - start);
    for (unsigned i = 0; i < team->running; i++)
        if (team->members[i].failure.kind)
            panic_again(&team->members[i].failure);
}

bool team_is_helping(const Team *team, uint64_t now)
{
    return now >= team->rests_until;
}

TeamTimes team_times(const Team *team)
{
    return team->times;
}
