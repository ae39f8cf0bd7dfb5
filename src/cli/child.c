// Runs another program, and outlives it, so that what it did can still be reported.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"

const int STOPPING_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

static volatile pid_t child;

// A closed stream's number would go to the next file opened, and what is printed would follow it.
// Opened the wrong way round, /dev/null fails just as the closed stream did.
void mend_inheritance(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    signal(SIGCHLD, SIG_DFL); // while it is ignored, a child leaves no status
}

// A terminal has already sent its own signals to both of us.
static void pass_on(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (child > 0 && info->si_code != SI_KERNEL)
        kill(child, number);
}

static _Noreturn void become(const char *path, char *const *arguments, bool output_to_stderr,
                             pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) // it died too soon for that
        _exit(EXIT_REFUSED);
    if (output_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    execv(path, arguments);
    fprintf(stderr, "simtlab: error: cannot run %s: %s\n", path, strerror(errno));
    _exit(EXIT_REFUSED);
}

int run_child(const char *path, char *const *arguments, bool output_to_stderr, struct rusage *usage)
{
    sigset_t held;
    sigset_t usual;
    sigemptyset(&held);
    for (unsigned i = 0; i < COUNT_OF(STOPPING_SIGNALS); i++)
        sigaddset(&held, STOPPING_SIGNALS[i]);
    sigprocmask(SIG_BLOCK, &held, &usual);
    fflush(NULL);
    pid_t parent = getpid();
    child = fork();
    if (child < 0)
        refuse("cannot start %s: %s", path, strerror(errno));

    struct sigaction before[COUNT_OF(STOPPING_SIGNALS)];
    struct sigaction passing = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (unsigned i = 0; i < COUNT_OF(STOPPING_SIGNALS); i++)
        sigaction(STOPPING_SIGNALS[i], child ? &passing : NULL, &before[i]);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    if (child == 0)
        become(path, arguments, output_to_stderr, parent);

    int status = 0;
    while (wait4(child, &status, 0, usage) < 0 && errno == EINTR)
        continue;
    child = 0;
    // After a signal, more of the same are ignored while the statistics are written.
    for (unsigned i = 0; !WIFSIGNALED(status) && i < COUNT_OF(STOPPING_SIGNALS); i++)
        sigaction(STOPPING_SIGNALS[i], &before[i], NULL);
    return status;
}

bool asks_to_stop(int number)
{
    for (unsigned i = 0; i < COUNT_OF(STOPPING_SIGNALS); i++)
        if (number == STOPPING_SIGNALS[i])
            return true;
    return false;
}

// A shell stops its script only if Ctrl-C really killed us. A crash was not ours, so is only told.
void die_of(int number)
{
    fflush(NULL);
    if (asks_to_stop(number) && number != SIGQUIT) {
        signal(number, SIG_DFL);
        raise(number);
    }
    fprintf(stderr, "simtlab: the program was ended by signal %d (%s)\n", number,
            strsignal(number));
    exit(128 + number);
}

static void do_nothing(int number)
{
    (void)number;
}

// A handler does not last through exec, as ignoring it would.
void outlive_signal(int number)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(number, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART},
                  NULL);
}

void set_variable(const char *name, const char *value)
{
    if ((value ? setenv(name, value, 1) : unsetenv(name)) != 0)
        out_of_memory();
}
