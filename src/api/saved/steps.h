// Steps pass through a gate, where a keeper can have any of them run alone, or not at all.
#ifndef API_SAVED_STEPS_H
#define API_SAVED_STEPS_H

#include "api/saved/plan.h"
#include "api/saved/saving.h"
#include "api/services/services.h"

typedef struct Step {
    WorkHooks hooks; // first, so that its work finds it
    const WorkHooks *own;
    Work *work;
    Device *device;
    StepKind kind;
    bool is_running, is_skipped;
    struct Step *next;
} Step;

typedef enum {
    TURN_RUN,
    TURN_SKIP,
    TURN_PASS, // the keeper has ended, and the step is the next one's concern
} Turn;

typedef struct Keeper Keeper;

// Checkpointing, resuming or capturing. It goes first in a larger structure.
struct Keeper {
    // Whether the step has to run alone. It may be asked again. With no hook, every one has to.
    bool (*wants)(Keeper *self, Step *step);
    // Nothing else is running. A keeper that has failed the system may return anything.
    Turn (*begin)(Keeper *self, Step *step);
    void (*close)(Keeper *self);
    // The rest are optional. This is for a step that ran alone, and is true if the keeper has
    // ended.
    bool (*finish)(Keeper *self, Step *step);
    void (*failed)(Keeper *self);
    bool (*may_end)(Keeper *self, Error *error);

    Saving *saving;
    struct Ledger *ledger; // unless it is capturing
    Keeper *next;
};

struct Saving {
    Arena *arena;
    Device *devices;
    System *system;
    Journal *journal;
    FILE *output; // of every device's printf
    SavingPoint choice;
    bool keeps_running;
    Obstacle *obstacle; // or NULL
    Keeper *keeper;     // NULL once there is no more to do

    Step *first, *last; // that wait at the gate
    Step *alone;
    unsigned running;
    bool is_due; // a timer will let the first through
    Work *hold;  // that the host waits for
    ARRAY(char) unprinted;

    // What a step that is done again found, or is to be told.
    uint64_t answer;
    bool dictates;
    Time time_skipped;
};

static inline const Launch *launch_of_step(const Step *step)
{
    return &((const KernelWork *)step->work)->launch;
}

static inline bool is_done_again(StepKind kind)
{
    return kind >= STEP_CALLBACK;
}

static inline Time real_time_now(const System *system)
{
    return clocks_real_time(&system->clocks, system->now);
}

// steps.c: the number that a launch at the gate will have.
uint64_t next_launch_number(const Saving *saving);
// Keeps what a launch printed, for simtlab_saving_print.
void print_later(Saving *saving, Bytes text);

// plan.c. To be asked once of each launch, in order. It fails the system if the choice was missed.
bool is_chosen(Saving *saving, const Step *step);
bool can_save_now(const Saving *saving, SavedKind kind, Error *error);
// Tells the journal of a "checkpoint", a "capture" or that the run has "resumed".
void saving_announce(Saving *saving, const char *what, const Launch *launch, uint64_t number);
// Ends the run, unless the user wants the rest of it.
void stop_if_asked(Saving *saving);

// Each is NULL if its file cannot be used.
Keeper *checkpoint_keeper(Saving *saving, const char *path, Error *error);
Keeper *resume_keeper(Saving *saving, const char *path, Error *error);
Keeper *capture_keeper(Saving *saving, const char *path);

#endif
