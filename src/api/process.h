// The one system inside a simulated program, set up from the environment, and the host's side of
// its time. All but the lock's own functions need the lock.
#ifndef API_PROCESS_H
#define API_PROCESS_H

#include "api/runner.h"

// host_threads.c. Holds the lock until the end of the block. A thread may take it again, and lets
// go of it altogether while it waits.
#define LOCKED \
    __attribute__((cleanup(simtlab_process_unlock), unused)) int held = simtlab_process_lock()
int simtlab_process_lock(void);
void simtlab_process_unlock(const int *held);

// process.c. The first device; the others are its siblings.
Device *simtlab_process_device(void);
// Says why a call failed, once however often it does.
void simtlab_process_report(const Error *error);
// The kind of this thread's last report, once.
ErrorKind simtlab_process_take_report(void);
PRINTF_LIKE(1, 2) void simtlab_process_warn(const char *format, ...);
PRINTF_LIKE(1, 2) _Noreturn void simtlab_process_refuse(const char *format, ...);
// A child of fork has a copy of its parent's queues, and shares its managed memory. So, as on a
// real GPU, it cannot use a device that its parent had begun to use.
#define FORK_ADVICE \
    "a child of fork cannot use a GPU that its parent had begun to use; fork first, or exec"
bool simtlab_process_is_forked(void);
// Forgets a failure, and all the work that it cut short.
void simtlab_process_recover(void);

// host_waits.c. Each returns the system's failure, if it has one. Neither returns if simtlab
// refuses a kernel, or has reached its cycle limit.
ErrorKind simtlab_process_wait(Work *goal); // with no goal, for everything
ErrorKind simtlab_process_poll(Work *goal); // lets a moment pass, unless it has finished
// Submits the host's work, and waits if that fills the queue.
void simtlab_process_queue(Work *work);
// A gate is work that a later call of the host's may submit, so a host that polls is not stuck.
void simtlab_process_count_gates(int change);

// host_callbacks.c
typedef struct {
    void (*function)(void *data);
    void *data;
    bool owns_data;        // and frees it afterwards
    bool hears_of_failure; // so it is called even if the work before it never finishes
} HostCall;

// Unsubmitted work.
Work *simtlab_process_callback(HostCall call);
// A callback must not call CUDA.
bool simtlab_process_in_callback(void);

// Among those four files.
#define HOST_NAP 0.002 // seconds

Runner *process_runner(void);
void process_mark_unrepeatable(const char *why);
// Exits, or passes on a signal, if the runner has stopped for that.
void process_leave_if_stopped(void);
bool process_is_exiting(void);
void let_callbacks_run(System *system);
bool callback_is_running(void);
double callback_has_run_for(void); // in the host's seconds
bool callbacks_are_unfinished(void);
void forget_callbacks(void);
// In a child of fork, where a thread that held the lock is no more.
void forget_other_threads(void);
bool others_want_lock(void);
// Lets go of the lock until `wake_sleepers` or for so long, and then queues for it again.
void sleep_unlocked(double seconds);
void wake_sleepers(void);
// A thread that holds the lock, gets no signals, and is not counted as the program's.
void start_own_thread(void (*run)(void));
void call_unlocked(void (*function)(void *data), void *data);
bool is_own_thread(void);
bool program_has_other_threads(void);
bool several_threads_have_called(void);
// Changes whenever one of the program's threads enters a call or leaves it; odd while one is in.
uint64_t calls_seen(void);

#endif
