// When simulated time advances: while a call waits, by a fixed step when one polls, when the queue
// of work is full, and at exit. The host's own clock comes in only if the program waits for the
// device in some other way, and the run is then marked as unrepeatable.
#include "api/process.h"
#include "api/saved/saving.h"

SIMTLAB_NUMBER(poll_step, "host.poll", "10000", 1, 1 << 30, "ns",
               "That pass when the host asks after unfinished work");
SIMTLAB_NUMBER(queue_depth, "host.queue", "1024", 1, 1 << 24, "operations",
               "That the host can have unfinished before a call waits");

// In the host's seconds.
static const double QUIET_HOST = 0.5, SHORT_STALL = 3, LONG_STALL = 30;
static const char HELD_HOST[] =
    "Up to a checkpoint, each launch, copy and callback ends before the host goes on, so none can "
    "wait for the host or for later work";

enum { STALLED_POLLS = 1000, NAPS_ONCE_QUIET = 10 };

static unsigned stalled_polls;
static double polls_stalled_at;
static int gates;

static System *the_system(void)
{
    if (simtlab_process_is_forked())
        simtlab_process_refuse(FORK_ADVICE);
    return simtlab_process_device()->system;
}

// The host may have written to memory that a kernel is waiting on.
static void suspect_host_writes(System *system)
{
    system->watch.disturbed |= system->space.shared_with_host > 0;
}

static Advance advance(const Work *goal, uint64_t until)
{
    System *system = the_system();
    if (several_threads_have_called())
        process_mark_unrepeatable("several host threads made calls");
    let_callbacks_run(system);
    for (;;) {
        Advance result = runner_advance(process_runner(), goal, until, others_want_lock);
        process_leave_if_stopped();
        bool for_callback = system->needs_host;
        let_callbacks_run(system);
        if (for_callback)
            continue;
        if (result != ADVANCE_PAUSED || is_own_thread())
            return result;
        sleep_unlocked(0);
    }
}

static void declare_deadlock(System *system)
{
    system_declare_deadlock(system);
    runner_settle(process_runner());
    process_leave_if_stopped();
    let_callbacks_run(system);
}

void simtlab_process_count_gates(int change)
{
    gates += change;
}

// How long to give another thread to set a flag that a kernel waits for, or to launch the kernel
// that does. Threads that have had nothing to do with the device are probably some library's.
static double patience(const System *system)
{
    if (!program_has_other_threads())
        return 0;
    bool may_help = system->space.shared_with_host || gates || several_threads_have_called();
    return may_help ? LONG_STALL : SHORT_STALL;
}

static ErrorKind wait_for(Work *goal)
{
    System *system = the_system();
    Work *kept = NULL;
    simtlab_work_keep(&kept, goal);
    double stalled_since = 0;
    uint64_t calls = 0;
    bool had_given_up = false;
    while (!system->failure.kind && (goal ? !work_is_over(goal) : system->agenda.unfinished > 0)) {
        suspect_host_writes(system);
        if (advance(goal, NEVER) != ADVANCE_STALLED)
            continue;
        if (saving_holds_host(process_runner()->device->saving) &&
            callback_has_run_for() > LONG_STALL)
            simtlab_process_refuse("a callback has not returned in %.0f s. %s", LONG_STALL,
                                   HELD_HOST);
        if (calls != calls_seen() || callback_is_running())
            stalled_since = host_seconds();
        calls = calls_seen();
        bool gives_up =
            !callback_is_running() && host_seconds() >= stalled_since + patience(system);
        // A thread may have set its flag and ended during that last look, so there is one more.
        if (gives_up && (had_given_up || !system->space.shared_with_host)) {
            declare_deadlock(system);
        } else if (!gives_up) {
            process_mark_unrepeatable("a kernel waited for a thread of the host");
            sleep_unlocked(HOST_NAP);
        }
        had_given_up = gives_up;
    }
    simtlab_work_keep(&kept, NULL);
    return system->failure.kind;
}

ErrorKind simtlab_process_wait(Work *goal)
{
    simtlab_saving_print(simtlab_process_device());
    return wait_for(goal);
}

static Advance let_a_moment_pass(Work *goal)
{
    System *system = the_system();
    Work *kept = NULL;
    simtlab_work_keep(&kept, goal);
    Advance result =
        advance(goal, system->now + cycles_in(system, simtlab_number(system->config, &poll_step)));
    simtlab_work_keep(&kept, NULL);
    return result;
}

// A host that only polls cannot be what stuck kernels are waiting for, unless it shares memory.
ErrorKind simtlab_process_poll(Work *goal)
{
    System *system = the_system();
    simtlab_saving_print(simtlab_process_device());
    if (system->failure.kind || work_is_over(goal))
        return system->failure.kind;
    suspect_host_writes(system);
    bool stalled = let_a_moment_pass(goal) == ADVANCE_STALLED && !callback_is_running() && !gates;
    stalled_polls = stalled ? stalled_polls + 1 : 0;
    if (stalled_polls == 1)
        polls_stalled_at = host_seconds();
    if (stalled_polls >= STALLED_POLLS && !system->space.shared_with_host &&
        host_seconds() >= polls_stalled_at + patience(system))
        declare_deadlock(system);
    return system->failure.kind;
}

// The host could be spinning on memory, or waiting to hear from a callback.
static bool host_can_watch(const System *system)
{
    return system->agenda.unfinished && !system->failure.kind &&
           (system->space.shared_with_host || callbacks_are_unfinished());
}

// It changes when the host advances time or queues work.
static uint64_t activity(const System *system)
{
    return system->now + system->agenda.created;
}

// Naps are counted rather than seconds, so that one long call is not taken for silence.
static void advance_for_quiet_host(void)
{
    System *system = the_system();
    unsigned naps_needed = (unsigned)(QUIET_HOST / HOST_NAP);
    for (unsigned naps = 0;;) {
        uint64_t before = activity(system);
        sleep_unlocked(host_can_watch(system) ? HOST_NAP : QUIET_HOST / 8);
        bool is_waiting_in_call = calls_seen() % 2;
        bool is_quiet = activity(system) == before && !is_waiting_in_call && host_can_watch(system);
        naps = is_quiet ? naps + 1 : 0;
        if (naps < naps_needed)
            continue;
        process_mark_unrepeatable("time went on while no call of the host's waited for it");
        suspect_host_writes(system);
        advance(NULL, NEVER);
        naps_needed = NAPS_ONCE_QUIET;
    }
}

static void run_at_once(Saving *saving, Work *work)
{
    Work *hold = saving_hold_for(saving, work);
    if (!hold)
        simtlab_process_refuse("several host threads queue work at once before the checkpoint, so "
                               "its order would not repeat");
    simtlab_work_submit(work);
    ErrorKind kind = wait_for(hold);
    if (kind == ERROR_DEADLOCK && saving_holds_host(saving))
        simtlab_process_refuse("the checkpoint was not reached. %s", HELD_HOST);
    if (kind && saving_holds_host(saving))
        simtlab_process_refuse("a checkpoint cannot follow a failure");
}

void simtlab_process_queue(Work *work)
{
    static bool has_thread;
    System *system = the_system();
    Saving *saving = simtlab_process_device()->saving;
    work_count_as_queued(work);
    if (saving_holds_host(saving))
        run_at_once(saving, work);
    else
        simtlab_work_submit(work);
    stalled_polls = 0;
    if (!has_thread && host_can_watch(system)) {
        start_own_thread(advance_for_quiet_host);
        has_thread = true;
    }
    if (process_is_exiting()) // nothing later would wait for it
        simtlab_process_wait(NULL);
    while (system->agenda.queued > simtlab_number(system->config, &queue_depth))
        if (let_a_moment_pass(NULL) != ADVANCE_DONE)
            break;
}
