// A job array's folder. INDEX-RUN.task holds all that one job needs to know, so that it plans
// nothing and compiles nothing: what was compiled here is copied beside it.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/draft.h"
#include "cli/sweep/slurm.h"

// A file is fields of KEY=VALUE, each ending with a zero byte, since a path may be any other bytes.
static const char FIRST_FIELD[] = "format=1";
static const char LAST_FIELD[] = "end=";

static void create_file(const char *path, mode_t mode, const char *bytes, size_t size)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    if (file < 0 || !write_fully(file, bytes, size) || close(file) != 0)
        cannot_write(path, errno);
}

static void write_fields(Arena *arena, const char *path, Words fields)
{
    Text text = {0};
    text_add(arena, &text, FIRST_FIELD, sizeof FIRST_FIELD);
    EACH (field, fields)
        text_add(arena, &text, *field, strlen(*field) + 1);
    text_add(arena, &text, LAST_FIELD, sizeof LAST_FIELD);
    create_file(path, 0666, text.items, text.count);
}

// None if the file is missing, damaged or of another format.
static Words read_fields(Arena *arena, const char *path)
{
    Words fields = {0};
    size_t length;
    Error error;
    const char *text = read_file(arena, path, &length, &error);
    for (const char *field = text; text && field < text + length; field += strlen(field) + 1)
        PUSH(arena, fields, field);
    bool is_whole = fields.count && strcmp(fields.items[0], FIRST_FIELD) == 0 &&
                    strcmp(fields.items[fields.count - 1], LAST_FIELD) == 0;
    return is_whole ? fields : (Words){0};
}

static Words values_of(Arena *arena, Words fields, const char *key)
{
    Words values = {0};
    size_t length = strlen(key);
    EACH (field, fields)
        if (strncmp(*field, key, length) == 0 && (*field)[length] == '=')
            PUSH(arena, values, *field + length + 1);
    return values;
}

static const char *value_of(Arena *arena, Words fields, const char *key)
{
    Words values = values_of(arena, fields, key);
    return values.count ? values.items[0] : "";
}

// The cache may be where only this machine sees it, and is overwritten when a source changes.
static const char *copy_compiled(Arena *arena, const char *folder, const char *path, const Run *run)
{
    const char *copy = arena_format(arena, "%s/compiled-%016" PRIx64, folder, mix_text(0, path));
    if (access(copy, F_OK) == 0)
        return copy;
    size_t length;
    Error error;
    const char *bytes = read_file(arena, path, &length, &error);
    if (!bytes)
        refuse("%s", error.message);
    const char *changed = changed_input(run->inputs);
    if (changed)
        refuse("%s changed during the sweep; the same command resumes", changed);
    create_file(copy, 0777, bytes, length);
    return copy;
}

// Runs share these lists, which a folder of data can make long.
static const char *write_inputs(Arena *arena, const char *folder, const Inputs *inputs)
{
    uint64_t hash = hash_inputs(0, inputs);
    for (const Inputs *each = inputs; each; each = each->next)
        hash = mix_text(hash, each->input->path);
    const char *path = arena_format(arena, "%s/inputs-%016" PRIx64, folder, hash);
    if (access(path, F_OK) == 0)
        return path;
    Words fields = {0};
    for (; inputs; inputs = inputs->next)
        if (inputs->input->path && !inputs->is_compiled_in)
            PUSH(arena, fields,
                 arena_format(arena, "input=%" PRIx64 " %" PRIx64 " %s", inputs->input->contents,
                              inputs->input->stamp, inputs->input->path));
    write_fields(arena, path, fields);
    return path;
}

static const Inputs *read_inputs(Arena *arena, const char *path)
{
    Words fields = read_fields(arena, path);
    if (!fields.count)
        refuse("%s is missing or damaged", path);
    const Inputs *inputs = NULL;
    Words lines = values_of(arena, fields, "input");
    EACH (line, lines) {
        char *rest;
        Input *input = NEW(arena, Input);
        input->contents = strtoull(*line, &rest, 16);
        input->stamp = strtoull(rest, &rest, 16);
        input->path = rest + (*rest == ' ');
        Inputs *longer = NEW(arena, Inputs);
        *longer = (Inputs){.input = input, .next = inputs};
        inputs = longer;
    }
    return inputs;
}

static void write_task(const Sweep *sweep, const Plan *plan, const char *folder, const Run *run,
                       unsigned index)
{
    Arena *arena = arena_create();
    Words fields = {0};
#define FIELD(...) PUSH(arena, fields, arena_format(arena, __VA_ARGS__))
    FIELD("simtlab=%s", plan->simtlab);
    FIELD("threads=%u", sweep->threads);
    FIELD("timeout=%a", sweep->timeout);
    FIELD("retry=%s", sweep->retry ? "yes" : "");
    for (unsigned i = 0; i < sweep->plugins.count; i++)
        FIELD("plugin=%s", has_suffix(sweep->plugins.items[i], ".c")
                               ? copy_compiled(arena, folder, plan->libraries.items[i], run)
                               : sweep->plugins.items[i]);
    FIELD("folder=%s", run->folder);
    FIELD("working_folder=%s", run->working_folder);
    FIELD("inputs=%s", write_inputs(arena, folder, run->inputs));
    FIELD("word=%s",
          run->compiled ? copy_compiled(arena, folder, run->compiled, run) : run->command.items[0]);
    for (unsigned i = 1; i < run->command.count; i++)
        FIELD("word=%s", run->command.items[i]);
    FIELD("config=%s", run->config);
#undef FIELD
    write_fields(arena,
                 arena_format(arena, "%s/%u-%s.task", folder, index, strrchr(run->id, '/') + 1),
                 fields);
    arena_destroy(arena);
}

// A sweep of one run.
typedef struct {
    Sweep sweep;
    Plan plan;
    Run run;
    const char *inputs;
} Order;

static bool read_task(Arena *arena, const Task *task, Order *order)
{
    Words fields = read_fields(arena, task->path);
    *order = (Order){
        .sweep = {.arena = arena,
                  .venue = ON_SLURM,
                  .plugins = values_of(arena, fields, "plugin"),
                  .threads = (unsigned)strtoul(value_of(arena, fields, "threads"), NULL, 10),
                  .timeout = strtod(value_of(arena, fields, "timeout"), NULL),
                  .retry = *value_of(arena, fields, "retry") != '\0'},
        .plan = {.simtlab = value_of(arena, fields, "simtlab")},
        .run = {.id = task->run,
                .folder = value_of(arena, fields, "folder"),
                .config = value_of(arena, fields, "config"),
                .command = values_of(arena, fields, "word"),
                .working_folder = value_of(arena, fields, "working_folder")},
        .inputs = value_of(arena, fields, "inputs"),
    };
    return order->run.command.count > 0;
}

void write_tasks(const Sweep *sweep, const Plan *plan, const char *folder, const Run *const *runs,
                 unsigned count)
{
    if (mkdir(folder, 0777) != 0)
        refuse("cannot create %s: %s", folder, strerror(errno));
    for (unsigned i = 0; i < count; i++)
        write_task(sweep, plan, folder, runs[i], i);
}

Tasks open_tasks(Arena *arena, const char *folder)
{
    Tasks tasks = {0};
    Words names = names_in(arena, folder);
    EACH (name, names) {
        char *dash;
        unsigned index = (unsigned)strtoul(*name, &dash, 10);
        if (*dash == '-' && has_suffix(*name, ".task"))
            PUSH(arena, tasks,
                 (Task){path_from(arena, folder, *name),
                        arena_format(arena, "runs/%.*s", (int)strcspn(dash + 1, "."), dash + 1),
                        index});
    }
    return tasks;
}

void record_lost_task(Arena *arena, const char *folder, const Task *task, const char *job,
                      const char *state)
{
    Order order;
    if (!read_task(arena, task, &order))
        return; // its run stays pending
    // The sweep's folder may have been moved since.
    order.run.folder = arena_format(arena, "%s/../../%s", folder, task->run);
    refresh_folder(order.run.folder);
    const char *log_path = arena_format(arena, "%s/%u.log", folder, task->index);
    size_t length;
    Error error;
    const char *log = read_file(arena, log_path, &length, &error);
    const char *cause = cause_of_end(state, log);
    RunOutcome outcome = read_outcome(arena, &order.sweep, &order.run);
    json_decref(outcome.stats);
    if (!cause && log && strcmp(outcome.status, "killed") == 0 &&
        strncmp(outcome.message, "signal", strlen("signal")) == 0)
        return; // Slurm has nothing to add
    if (!cause && log)
        cause = "ended with no result";
    if (!cause)
        cause = state ? "could not start; can the nodes write in the sweep's folder?"
                      : "left the queue without starting";
    record_killed(&order.sweep, &order.run,
                  arena_format(arena, "Slurm's job %s_%u %s", job, task->index, cause));
    if (log && length)
        rename(log_path, path_from(arena, order.run.folder, "slurm.log"));
}

void refresh_folder(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0)
        close(descriptor);
}

void clear_array(Arena *arena, const char *folder)
{
    Words names = names_in(arena, folder);
    EACH (name, names) {
        const char *path = path_from(arena, folder, *name);
        struct stat status;
        if (!has_suffix(path, ".log") || (stat(path, &status) == 0 && status.st_size == 0))
            unlink(path);
    }
    rmdir(folder);
}

int do_task(Arena *arena)
{
    const char *index = getenv("SLURM_ARRAY_TASK_ID");
    if (!index)
        refuse(TASK_FLAG " is for the jobs that 'simtlab sweep --slurm' submits");
    Tasks tasks = open_tasks(arena, ".");
    EACH (task, tasks) {
        if (task->index != strtoul(index, NULL, 10))
            continue;
        Order order;
        if (!read_task(arena, task, &order))
            refuse("%s is damaged, or is from another version of simtlab", task->path);
        order.run.inputs = read_inputs(arena, order.inputs);
        do_run(&order.sweep, &order.plan, &order.run);
        RunOutcome outcome = read_outcome(arena, &order.sweep, &order.run);
        json_decref(outcome.stats);
        // Otherwise the file stays, so that the sweep asks Slurm what happened.
        if (strcmp(outcome.status, "pending") != 0 && strcmp(outcome.status, "killed") != 0)
            unlink(task->path);
        return is_success(outcome.status) ? 0 : EXIT_FAILURE;
    }
    refuse("there is no task %s here: it is over, or this node does not share the sweep's folder",
           index);
}
