#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "api/saved/steps.h"
#include "base/text.h"
#include "gpu/launch_list.h"

bool read_saving_point(Arena *arena, const char *text, SavingPoint *choice, Error *error)
{
    const char *colon = strrchr(text, ':');
    bool has_count = colon && (colon == text || colon[-1] != ':');
    bool is_number = isdigit((unsigned char)*text) || *text == '-';
    const char *number = is_number ? text : has_count ? colon + 1 : "1";
    *choice = (SavingPoint){0};
    if (!is_number)
        choice->pattern =
            arena_text(arena, text, has_count ? (size_t)(colon - text) : strlen(text));
    if (number[strspn(number, "0123456789")] || !parse_quantity(number, &choice->number) ||
        !choice->number || (choice->pattern && !*choice->pattern))
        return REFUSE(error,
                      "'%s' names no launch. Give its number, from 1; a kernel's name, for its "
                      "first launch; or NAME:3, for its third",
                      text);
    return true;
}

bool is_chosen(Saving *saving, const Step *step)
{
    SavingPoint *choice = &saving->choice;
    if (choice->pattern)
        return launch_is_chosen(&(LaunchChoice){.text = choice->pattern},
                                launch_of_step(step)->program->kernel->symbol->name, 0) &&
               ++choice->seen == choice->number;
    uint64_t number = next_launch_number(saving);
    if (number > choice->number) {
        Error error;
        if (choice->seen)
            error_set(&error, ERROR_REFUSED,
                      "launch %" PRIu64 " was made by a kernel, and only the host's can be chosen. "
                      "The nearest of those are %" PRIu64 " and %" PRIu64,
                      choice->number, choice->seen, number);
        else
            error_set(&error, ERROR_REFUSED,
                      "launch %" PRIu64 " is before the checkpoint, which is at launch %" PRIu64,
                      choice->number, number);
        system_fail(saving->system, NULL, &error);
    }
    choice->seen = number;
    return number == choice->number;
}

void simtlab_saving_ask_first(Device *device, Obstacle *obstacle)
{
    if (device->saving)
        device->saving->obstacle = obstacle;
}

bool can_save_now(const Saving *saving, SavedKind kind, Error *error)
{
    const char *state = saving->obstacle ? saving->obstacle(kind) : NULL;
    return !state || REFUSE(error, "at launch %" PRIu64 " there is %s, which a %s cannot hold",
                            next_launch_number(saving), state, SAVED_NAMES[kind]);
}

void saving_announce(Saving *saving, const char *what, const Launch *launch, uint64_t number)
{
    journal_add(saving->journal,
                json_pack("{s:{s:{s:I, s:o}}}", "saved", what, "launch", (json_int_t)number,
                          "kernel", text_json(launch->program->name)));
}

void stop_if_asked(Saving *saving)
{
    Error error;
    error_set(
        &error, ERROR_CYCLE_LIMIT,
        "stopped the program, having saved what was asked for; --keep-running lets it finish");
    if (!saving->keeps_running && !saving->system->failure.kind)
        system_fail(saving->system, NULL, &error);
}

// A script may start one program after another, and only the first to get there is meant.
static bool was_done_by_another_process(const Journal *journal)
{
    if (!journal->path)
        return false;
    Journal earlier = journal_open(journal->path);
    Error error;
    journal_collect(&earlier, &error);
    bool is_done = json_object_size(earlier.saved) > 0;
    journal_close(&earlier);
    return is_done;
}

bool saving_open(Device *first, Journal *journal, const SavingPlan *plan, Error *error)
{
    if ((!plan->checkpoint && !plan->capture && !plan->resume) ||
        was_done_by_another_process(journal))
        return true;
    System *system = first->system;
    Saving *saving = NEW(system->arena, Saving);
    *saving = (Saving){system->arena, first,         system,
                       journal,       first->output, .keeps_running = plan->keeps_running};
    if (!read_saving_point(saving->arena, plan->launch ? plan->launch : "1", &saving->choice,
                           error))
        return false;
    if (plan->resume || plan->checkpoint) {
        saving->keeper = plan->resume ? resume_keeper(saving, plan->resume, error)
                                      : checkpoint_keeper(saving, plan->checkpoint, error);
        if (!saving->keeper)
            return false;
    }
    if (plan->capture)
        *(saving->keeper ? &saving->keeper->next : &saving->keeper) =
            capture_keeper(saving, plan->capture);
    for (unsigned i = 0; i < system->gpu_count; i++)
        first[i].saving = saving;
    return true;
}

void saving_close(Saving *saving)
{
    if (!saving)
        return;
    for (; saving->keeper; saving->keeper = saving->keeper->next)
        saving->keeper->close(saving->keeper);
    simtlab_work_keep(&saving->hold, NULL);
}

bool saving_may_end(Saving *saving, Error *error)
{
    Keeper *keeper = saving ? saving->keeper : NULL;
    return !keeper || !keeper->may_end || keeper->may_end(keeper, error);
}
