// Runs Slurm's programs, and reads what they print.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bits.h"
#include "cli/sweep/slurm.h"

enum { JOBS_IN_ONE_SCANCEL = 1000 };

// The states that a job never leaves. Slurm forgets them in minutes, but the job's log remains.
static const struct {
    const char *state, *in_log, *cause;
} ENDINGS[] = {
    {"TIMEOUT", "DUE TO TIME LIMIT", "reached its time limit"},
    {"OUT_OF_MEMORY", "oom-kill", "ran out of memory"},
    {"OUT_OF_MEMORY", "oom_kill", "ran out of memory"},
    {"PREEMPTED", "DUE TO PREEMPTION", "was preempted"},
    {"NODE_FAIL", "DUE TO NODE FAILURE", "lost its node"},
    {"BOOT_FAIL", NULL, "lost its node"},
    {"DEADLINE", NULL, "missed its deadline"},
    {"CANCELLED", "CANCELLED AT", "was cancelled"},
    {"REVOKED", NULL, NULL},
    {"FAILED", NULL, NULL},
    {"COMPLETED", NULL, NULL},
};

const char *cause_of_end(const char *state, const char *log)
{
    for (unsigned i = 0; i < COUNT_OF(ENDINGS); i++)
        if ((state && strcmp(state, ENDINGS[i].state) == 0) ||
            (log && ENDINGS[i].in_log && strstr(log, ENDINGS[i].in_log)))
            return ENDINGS[i].cause;
    return NULL;
}

static bool is_ending(const char *state)
{
    for (unsigned i = 0; i < COUNT_OF(ENDINGS); i++)
        if (strcmp(state, ENDINGS[i].state) == 0)
            return true;
    return false;
}

void check_sbatch_options(Words options, const char *origin)
{
    static const char OURS[] = "the sweep sets it";
    static const struct {
        const char *name;
        char letter;
        const char *why;
    } REFUSED[] = {
        {"--array", 'a', "the sweep sets it, and --jobs is its throttle"},
        {"--chdir", 'D', OURS},
        {"--output", 'o', "each run's folder has its output"},
        {"--error", 'e', "each run's folder has its output"},
        {"--wrap", 0, OURS},
        {"--wait", 'W', "the sweep waits by itself"},
        {"--quiet", 'Q', "the sweep needs the job's number"},
        {"--test-only", 0, "--list shows the runs"},
        {"--clusters", 'M', "set SLURM_CLUSTERS to one cluster, so that squeue looks there too"},
    };
    if (options.count && *options.items[0] != '-')
        refuse(
            "%ssbatch's options start with a dash, as in --sbatch '--qos=long', and '%s' does not",
            origin, options.items[0]);
    EACH (option, options)
        for (unsigned i = 0; **option == '-' && i < COUNT_OF(REFUSED); i++) {
            size_t length = strcspn(*option, "=");
            if ((REFUSED[i].letter && (*option)[1] == REFUSED[i].letter) ||
                (length == strlen(REFUSED[i].name) && !strncmp(*option, REFUSED[i].name, length)))
                refuse("%scannot pass %s to sbatch: %s", origin, REFUSED[i].name, REFUSED[i].why);
        }
}

void check_slurm_use(const Sweep *sweep)
{
    static const char *const PROGRAMS[] = {"sbatch", "squeue", "scancel", "scontrol"};
    for (unsigned i = 0; i < COUNT_OF(PROGRAMS); i++)
        if (!find_program(sweep->arena, PROGRAMS[i]))
            refuse("cannot find %s in PATH. Submit from one of the cluster's login nodes, or run "
                   "here with --local",
                   PROGRAMS[i]);
    // Slurm would take them for a pattern in the name of a job's log, or for the end of a line.
    if (strpbrk(sweep->out, "%\\\n"))
        refuse("Slurm cannot use %s, which has a %%, a backslash or a line break; choose another "
               "--out",
               sweep->out);
}

// A user's defaults for squeue and scancel could hide jobs, and SBATCH_WAIT would hold us up.
static void drop_defaults(void)
{
    static const char *const PREFIXES[] = {"SQUEUE_", "SCANCEL_", "SBATCH_WAIT="};
    char **kept = environ;
    for (char **variable = environ; *variable; variable++) {
        bool drop = false;
        for (unsigned i = 0; i < COUNT_OF(PREFIXES); i++)
            drop |= strncmp(*variable, PREFIXES[i], strlen(PREFIXES[i])) == 0;
        if (!drop)
            *kept++ = *variable;
    }
    *kept = NULL;
}

static char *take_text(Arena *arena, int file)
{
    size_t length = (size_t)lseek(file, 0, SEEK_END);
    char *text = NEW_ARRAY(arena, char, length + 1);
    if (pread(file, text, length, 0) != (ssize_t)length)
        refuse("cannot read what Slurm printed: %s", strerror(errno));
    close(file);
    return text;
}

typedef struct {
    char *output;
    const char *remarks; // its standard error
    const char *problem; // NULL if it succeeded
} Reply;

// The command ends with NULL.
static Reply ask(Arena *arena, const char *const *command)
{
    int streams[] = {open("/dev/null", O_RDONLY | O_CLOEXEC), memfd_create("out", MFD_CLOEXEC),
                     memfd_create("error", MFD_CLOEXEC)};
    pid_t child = streams[0] < 0 || streams[1] < 0 || streams[2] < 0 ? -1 : fork();
    if (child < 0)
        refuse("cannot start %s: %s", command[0], strerror(errno));
    if (child == 0) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        for (int i = 0; i < (int)COUNT_OF(streams); i++)
            dup2(streams[i], i);
        drop_defaults();
        execvp(command[0], (char *const *)command);
        fputs(strerror(errno), stderr);
        _exit(EXIT_REFUSED);
    }
    int status = -1;
    waitpid(child, &status, 0);
    close(streams[0]);
    const char *errors = take_text(arena, streams[2]);
    Reply reply = {take_text(arena, streams[1]), trim_text(arena, errors, strchr(errors, '\0')),
                   NULL};
    if (status != 0)
        reply.problem = arena_format(arena, "%s failed%s%s", command[0],
                                     *reply.remarks ? ":\n" : "", reply.remarks);
    return reply;
}

// From a line such as "MaxArraySize = 1001".
static const char *setting_in(Arena *arena, const char *listing, const char *key)
{
    const char *line = strstr(listing, arena_format(arena, "\n%s ", key));
    const char *equals = line ? strchr(line, '=') : NULL;
    if (!equals)
        refuse("'scontrol show config' does not give %s", key);
    return trim_text(arena, equals + 1, strchrnul(equals, '\n'));
}

SlurmSite describe_site(Arena *arena)
{
    static const char TASK_LIMIT[] = "max_array_tasks=";
    Reply reply = ask(arena, (const char *[]){"scontrol", "show", "config", NULL});
    if (reply.problem)
        refuse("cannot reach Slurm; %s", reply.problem);
    uint64_t largest = strtoul(setting_in(arena, reply.output, "MaxArraySize"), NULL, 10);
    const char *limit = strcasestr(reply.output, TASK_LIMIT);
    if (limit)
        largest = smaller(largest, strtoul(limit + strlen(TASK_LIMIT), NULL, 10));
    if (!largest)
        refuse("this cluster allows no job arrays: its MaxArraySize is 0");
    return (SlurmSite){setting_in(arena, reply.output, "ClusterName"), (unsigned)largest};
}

const char *read_queue(Arena *arena, Queue *queue)
{
    const char *user = arena_format(arena, "--user=%u", (unsigned)getuid());
    Reply reply = ask(arena, (const char *[]){"squeue", user, "--all", "--states=all", "--array",
                                              "--noheader", "--format=%F|%K|%T|%r|%Z", NULL});
    for (char *line; !reply.problem && (line = strsep(&reply.output, "\n"));) {
        const char *number = strsep(&line, "|");
        const char *index = strsep(&line, "|");
        const char *state = strsep(&line, "|");
        const char *reason = strsep(&line, "|");
        if (!line)
            continue;
        const char *slash = strrchr(line, '/');
        char *end;
        Job job = {.array = slash ? slash + 1 : line,
                   .id = arena_format(arena, "%s_%s", number, index),
                   .index = (unsigned)strtoul(index, &end, 10),
                   .state = state,
                   .reason = reason,
                   .has_ended = is_ending(state),
                   .has_started = strcmp(state, "PENDING") != 0};
        if (*end)
            job.array = ""; // it is no task of an array
        PUSH(arena, *queue, job);
    }
    return reply.problem;
}

const char *submit_array(const Sweep *sweep, Submission submission, const char **job)
{
    Arena *arena = sweep->arena;
    Words command = {0};
    // sbatch takes the last of an option, so the user's can replace these first ones.
    PUSH(arena, command, "sbatch");
    PUSH(arena, command, "--job-name=simtlab");
    PUSH(arena, command, "--ntasks=1");
    PUSH(arena, command, arena_format(arena, "--cpus-per-task=%u", sweep->threads));
    EACH (option, sweep->sbatch_options)
        PUSH(arena, command, *option);
    const char *throttle = sweep->jobs ? arena_format(arena, "%%%u", sweep->jobs) : "";
    PUSH(arena, command, arena_format(arena, "--array=0-%u%s", submission.tasks - 1, throttle));
    if (submission.after)
        PUSH(arena, command, arena_format(arena, "--dependency=afterany:%s", submission.after));
    PUSH(arena, command, "--parsable");
    PUSH(arena, command, arena_format(arena, "--chdir=%s", submission.folder));
    PUSH(arena, command, "--output=%a.log");
    PUSH(arena, command, "--error=%a.log");
    PUSH(arena, command,
         arena_format(arena, "--wrap=exec '%s' sweep " TASK_FLAG,
                      replace_all(arena, submission.simtlab, "'", "'\\''")));
    PUSH(arena, command, NULL);

    Reply reply = ask(arena, command.items);
    if (reply.problem &&
        (strstr(reply.problem, "SubmitJob") || strstr(reply.problem, "job submit limit")))
        return arena_format(arena, "%s\n--max-queued N keeps within a limit on queued jobs",
                            reply.problem);
    if (reply.problem)
        return reply.problem;
    if (*reply.remarks && !sweep->quiet)
        fprintf(stderr, "%s\n", reply.remarks);
    // A site's own sbatch may print something first.
    const char *text = trim_text(arena, reply.output, strchr(reply.output, '\0'));
    const char *last = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
    *job = arena_text(arena, last, strspn(last, "0123456789"));
    return **job ? NULL : arena_format(arena, "sbatch gave no job's number, but '%s'", text);
}

const char *cancel_jobs(Arena *arena, Words jobs)
{
    for (unsigned next = 0; next < jobs.count;) {
        Words command = {0};
        PUSH(arena, command, "scancel");
        PUSH(arena, command, "--quiet"); // about one that has just ended
        while (next < jobs.count && command.count < JOBS_IN_ONE_SCANCEL)
            PUSH(arena, command, jobs.items[next++]);
        PUSH(arena, command, NULL);
        Reply reply = ask(arena, command.items);
        if (reply.problem)
            return reply.problem;
    }
    return NULL;
}
