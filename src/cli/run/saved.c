#include "cli/run/saved.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/draft.h"
#include "cli/paths.h"

bool is_capture(const char *path)
{
    return has_suffix(path, ".capture") || saved_kind_of(path) == SAVED_CAPTURE;
}

static void check_combination(const Options *options, bool has_program)
{
    const SavingPlan *plan = &options->saving;
    if (!plan->checkpoint != !options->checkpoint_at)
        refuse("--checkpoint FILE and --checkpoint-at LAUNCH need each other");
    if (options->capture_launch && !plan->capture)
        refuse("--capture-launch needs a --capture to write");
    if (plan->keeps_running && !plan->checkpoint && !plan->capture)
        refuse("--keep-running needs a --checkpoint or a --capture to write");
    if (plan->checkpoint && (plan->capture || plan->resume))
        refuse("--checkpoint cannot be used with --%s", plan->capture ? "capture" : "resume");
    if ((plan->checkpoint || plan->resume) && !has_program)
        refuse("--checkpoint and --resume are for a program, and this is a single launch");
    if ((plan->checkpoint || plan->capture) && options->what_ifs.count)
        refuse("--what-if cannot be used while saving. Give it to the run that uses the file");
}

static void check_can_write(Arena *arena, const char **path, SavedKind kind)
{
    if (!*path)
        return;
    if (strcmp(*path, "-") == 0)
        refuse("standard output is the program's, so checkpoints and captures need a file");
    check_writable(arena, *path);
    Error error;
    Writer *writer = writer_open(*path, kind, &error);
    if (!writer)
        refuse("%s", error.message);
    writer_abandon(writer);
    *path = absolute_path(arena, *path);
}

void check_saving(Options *options, bool has_program)
{
    Arena *arena = options->arena;
    SavingPlan *plan = &options->saving;
    check_combination(options, has_program);
    plan->launch = plan->checkpoint          ? options->checkpoint_at
                   : options->capture_launch ? options->capture_launch
                   : plan->resume            ? "*"
                                             : "1";
    SavingPoint choice;
    Error error;
    if (!read_saving_point(arena, plan->launch, &choice, &error))
        refuse("%s", error.message);
    check_can_write(arena, &plan->checkpoint, SAVED_CHECKPOINT);
    check_can_write(arena, &plan->capture, SAVED_CAPTURE);
    if (!plan->resume)
        return;
    Reader *reader = reader_open(plan->resume, SAVED_CHECKPOINT, &error);
    if (!reader)
        refuse("%s", error.message);
    reader_close(reader);
    plan->resume = absolute_path(arena, plan->resume);
}

json_t *captured_result(const Captured *captured, ErrorKind ending)
{
    json_t *result = json_pack("{s:I, s:o}", "launch", (json_int_t)captured->number, "kernel",
                               text_json(captured->launch.program->name));
    if (ending || !captured->has_result)
        return result;
    const Region *region = captured_difference(captured);
    json_object_set_new(result, "same_result", json_boolean(!region));
    if (region)
        json_object_set_new(
            result, "differs_in",
            text_json(region->variable
                          ? demangle(captured->arena, region->variable, false)
                          : arena_format(captured->arena, "the %s",
                                         describe_extent(captured->arena, extent_of(region)))));
    return result;
}

int run_captured(Captured *captured, Runner *runner, const char *path)
{
    Error error;
    Work *work = captured_load(captured, runner->device, path, &error)
                     ? captured_work(captured, &error)
                     : NULL;
    if (!work)
        refuse("%s", error.message);
    ErrorKind ending = runner_run(runner, work);
    journal_add(&runner->journal,
                json_pack("{s:{s:o}}", "saved", "replayed", captured_result(captured, ending)));
    return 0;
}

static json_int_t launch_in(const json_t *entry)
{
    return json_integer_value(json_object_get(entry, "launch"));
}

void print_replayed(const json_t *entry, FILE *file)
{
    const json_t *same = json_object_get(entry, "same_result");
    fprintf(file, "This was launch %lld of its program. ", launch_in(entry));
    if (!same)
        fputs("It did not finish, then or now, so there are no results to compare.\n", file);
    else if (json_is_true(same))
        fputs("It left memory just as it did there.\n", file);
    else
        fprintf(
            file,
            "It left other values in %s. A kernel may, if it races, reads a clock, or depends on "
            "the order of its atomics or on the GPU.\n",
            text_in(entry, "differs_in"));
}

void print_saved(const Options *options, const json_t *stats, FILE *file)
{
    const json_t *entry;
    if ((entry = json_object_get(stats, "resumed")))
        fprintf(file,
                "Resumed at launch %lld, with empty caches. No figure counts the %lld before it.\n",
                launch_in(entry), launch_in(entry) - 1);
    if ((entry = json_object_get(stats, "checkpoint")) && options->saving.checkpoint)
        fprintf(file, "Wrote %s, a checkpoint before launch %lld, of %s.\n",
                options->saving.checkpoint, launch_in(entry), text_in(entry, "kernel"));
    if ((entry = json_object_get(stats, "capture")) && options->saving.capture)
        fprintf(file, "Wrote %s, a capture of launch %lld, of %s.\n", options->saving.capture,
                launch_in(entry), text_in(entry, "kernel"));
    if ((entry = json_object_get(stats, "replayed")))
        print_replayed(entry, file);
}

static void list_kernels(const json_t *kernels, Error *message)
{
    enum { MOST_LISTED = 10 };
    json_t *counts = json_object();
    size_t index;
    const char *name;
    json_t *item;
    json_array_foreach (kernels, index, item) {
        name = text_in(item, "name");
        json_object_set_new(counts, name,
                            json_integer(json_integer_value(json_object_get(counts, name)) + 1));
    }
    unsigned listed = 0;
    json_object_foreach (counts, name, item)
        if (listed++ < MOST_LISTED)
            error_append(message, "\n  %lld of %.200s", json_integer_value(item), name);
    if (listed > MOST_LISTED)
        error_append(message, "\n  and those of %u more kernels", listed - MOST_LISTED);
    json_decref(counts);
}

bool check_saved(const Options *options, const Journal *journal)
{
    const SavingPlan *plan = &options->saving;
    const char *file = plan->checkpoint ? plan->checkpoint : plan->capture;
    size_t launches = json_array_size(journal->kernels);
    Error error = {0};
    if (plan->resume && !json_object_get(journal->saved, "resumed")) {
        error_set(&error, ERROR_REFUSED, "the program ended before it came to the checkpoint in %s",
                  plan->resume);
    } else if (file &&
               !json_object_get(journal->saved, plan->checkpoint ? "checkpoint" : "capture")) {
        error_set(&error, ERROR_REFUSED,
                  "%s was not written: the run ended before it could save launch '%s'. It had %zu "
                  "launch%s",
                  file, plan->launch, launches, launches == 1 ? "" : "es");
        list_kernels(journal->kernels, &error);
    }
    if (error.kind && journal->verdict != VERDICT_REFUSED)
        fprintf(stderr, "simtlab: error: %s\n", error.message);
    return !error.kind;
}
