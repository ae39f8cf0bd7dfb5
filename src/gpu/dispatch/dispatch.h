// The block dispatcher. It sends whole blocks to cores with room, and hears when each has ended.
#ifndef GPU_DISPATCH_DISPATCH_H
#define GPU_DISPATCH_DISPATCH_H

#include "core/core.h"
#include "gpu/clocks.h"
#include "gpu/occupancy.h"

typedef struct Description Description;

// A kernel's place in the dispatcher's queue, and what it holds of each core.
typedef struct Claim {
    struct Claim *next;
    Grid *grid;
    Occupancy occupancy;
    uint64_t first_dispatch;
    unsigned *resident; // blocks, by core
    unsigned cores_set_up;
    void *plan;               // the picker's, if it says which block a core gets
    Description *description; // while that is in memory, and so no block can be sent

    // Kept only where there is a Preemptor.
    struct Claim *next_unfinished;
    SimtlabContext *stopped, *last_stopped; // blocks that are to be sent again
    uint64_t stopped_count, finished, finished_instructions;
} Claim;

static inline uint64_t blocks_to_send(const Claim *claim)
{
    const Grid *grid = claim->grid;
    return grid->block_count - grid->clusters_taken * grid->cluster_size + claim->stopped_count;
}

typedef struct Errand Errand;
typedef struct Preemptor Preemptor;

typedef struct Dispatcher {
    Core *const *cores;
    unsigned core_count, group_cores;
    uint64_t (*unused)[LIMIT_COUNT]; // of each core's resources

    Claim *claims, *current;  // those with blocks to send, most urgent first
    unsigned *room, *offered; // for the current kernel's blocks, by core
    uint64_t all_room;
    bool waits_for_room;
    const Claim *reserved; // the only one to serve, or NULL
    bool holds_back;       // even that one's blocks

    Preemptor *preemptor;    // usually NULL
    struct Tenancy *tenancy; // NULL unless each core belongs to one program
    unsigned tenant;         // with that, the one being served

    const SimtlabBlockHooks *picker;
    void *picker_state;
    Clocks *clocks;
    SimtlabSpeeds speeds; // that the picker last asked for
    Mailbox ended, words, answers;
    uint64_t errands, errands_answered;
    Time alarm, period;
    uint64_t latency, interval, setup;
    uint64_t *counts;
    uint64_t *loaded; // by core: the address of the code whose state it has
    uint64_t now, next_send, next_review, last_arrival; // cycles
} Dispatcher;

void dispatcher_init(Dispatcher *dispatcher, Chip *chip, Core *const *cores, Clocks *clocks);
void dispatcher_add(Dispatcher *dispatcher, Kernel *kernel, const Occupancy *occupancy,
                    uint64_t first_dispatch);
// Between windows. With no claim, every kernel is served again. It is also how the dispatcher hears
// that someone else has taken some of a grid's blocks.
void dispatcher_reserve(Dispatcher *dispatcher, const Claim *claim, bool holds_back, uint64_t now);
// A launch that it did not send has left its state in the cores that it would have used.
void dispatcher_note_untimed(Dispatcher *dispatcher, const Grid *grid);
// The errand has its hooks.
void dispatcher_send_errand(Dispatcher *dispatcher, Errand *errand, unsigned core, uint64_t now);
// No block is on its way to a core or out of one, or about to be.
bool dispatcher_is_settled(const Dispatcher *dispatcher);
// Simulates until just before a cycle, and sets the alarm.
void dispatcher_run(Dispatcher *dispatcher, uint64_t until);

#endif
