// The lock that every call runs under. Threads get it in the order that they ask, so that one which
// waits for a long kernel cannot shut out the others.
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "api/process.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_changed = PTHREAD_COND_INITIALIZER, woken = PTHREAD_COND_INITIALIZER;
static atomic_uint_fast64_t next_ticket, serving;

// These are under the lock itself.
static unsigned own_threads, calling_threads, threads_in_calls;
static uint64_t calls;

static _Thread_local unsigned depth;
static _Thread_local bool is_ours, has_called;

// Both need the mutex.
static void take_turn(void)
{
    for (uint64_t ticket = next_ticket++; serving != ticket;)
        pthread_cond_wait(&turn_changed, &mutex);
}

static void pass_turn(void)
{
    serving++;
    pthread_cond_broadcast(&turn_changed);
}

static void with_mutex(void (*action)(void))
{
    pthread_mutex_lock(&mutex);
    action();
    pthread_mutex_unlock(&mutex);
}

int simtlab_process_lock(void)
{
    if (depth++ > 0)
        return 0;
    with_mutex(take_turn);
    if (!is_ours) {
        calling_threads += !has_called;
        has_called = true;
        threads_in_calls++;
        calls++;
    }
    return 0;
}

void simtlab_process_unlock(const int *held)
{
    (void)held;
    if (--depth > 0)
        return;
    threads_in_calls -= !is_ours;
    with_mutex(pass_turn);
}

void forget_other_threads(void)
{
    pthread_mutex_init(&mutex, NULL);
    pthread_cond_init(&turn_changed, NULL);
    pthread_cond_init(&woken, NULL);
    next_ticket = serving + (depth > 0);
}

bool others_want_lock(void)
{
    return next_ticket > serving + 1;
}

void sleep_unlocked(double seconds)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    long nanoseconds = until.tv_nsec + (long)(seconds * 1e9);
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_mutex_lock(&mutex);
    pass_turn();
    if (seconds > 0)
        pthread_cond_timedwait(&woken, &mutex, &until);
    take_turn();
    pthread_mutex_unlock(&mutex);
}

void wake_sleepers(void)
{
    pthread_mutex_lock(&mutex);
    pthread_cond_broadcast(&woken);
    pthread_mutex_unlock(&mutex);
}

void call_unlocked(void (*function)(void *data), void *data)
{
    simtlab_process_unlock(NULL);
    function(data);
    simtlab_process_lock();
}

static void *own_thread(void *run)
{
    is_ours = true;
    simtlab_process_lock();
    ((void (*)(void))run)();
    return NULL;
}

void start_own_thread(void (*run)(void))
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, own_thread, (void *)run) != 0)
        simtlab_process_refuse("the host cannot start another thread");
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    own_threads++;
}

bool is_own_thread(void)
{
    return is_ours;
}

bool program_has_other_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return true;
    unsigned count = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count > own_threads + team_helpers_in_process() + 1;
}

bool several_threads_have_called(void)
{
    return calling_threads > 1;
}

uint64_t calls_seen(void)
{
    return 2 * calls + (threads_in_calls > 0);
}
