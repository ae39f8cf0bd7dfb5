// Runs a grid with no timing. As many blocks can be resident as on the timed GPU, and they, their
// warps and diverged lanes all take turns, so that locks and grid-wide barriers finish.
#include "exec/gcn/gcn.h"
#include "exec/inspector.h"
#include "gpu/gpu.h"
#include "gpu/warming.h"

// In instructions for a warp's and a grid's turn, and in rounds of its warps for a cluster's.
enum { WARP_TURN = 256, CLUSTER_TURN = 64, GRID_TURN = 1 << 14 };

// Steers the warps of one block at a time.
typedef struct {
    SimtlabGroups groups; // first, so that an offer finds its seat
    const Instruction *code;
    void *divergence;
    Path *paths;     // by warp
    uint64_t length; // the longest turn of each round, summed
} Seat;

typedef struct {
    Cluster *cluster; // NULL while the place is free
    Seat *seats;      // by rank
} Place;

struct GridRunner {
    Kernel *kernel;
    const SimtlabMechanism *divergence;
    SimtlabSite site;
    Shortcut *shortcut;
    uint64_t *clock;
    uint64_t longest; // of its blocks' lengths
    unsigned cores;
    Place *places;
    unsigned place_count, next_place, places_taken;
};

static void offer(SimtlabGroups *groups, unsigned slot, uint32_t pc, const SimtlabPart *parts,
                  unsigned part_count)
{
    (void)part_count; // this model offers each warp whole paths, in the slot of its own number
    Seat *seat = (Seat *)groups;
    seat->paths[slot] = (Path){&seat->code[pc], parts[0].lanes};
}

GridRunner *runner_create(const Config *config, Kernel *kernel, unsigned blocks_per_core,
                          uint64_t *clock)
{
    Grid *grid = kernel->grid;
    uint64_t places = smaller(clusters_held(config, blocks_per_core, grid->cluster_size),
                              grid->block_count / grid->cluster_size);
    GridRunner *runner = NEW(grid->arena, GridRunner);
    *runner = (GridRunner){
        .kernel = kernel,
        .divergence = find_mechanism("divergence.model", "barriers"),
        .site = {config, grid->arena, NEW_ARRAY(grid->arena, uint64_t, SIMTLAB_MAX_COUNTERS),
                 .warps = grid->block_warps},
        .shortcut = grid->inspector ? grid->inspector->shortcut : grid->shortcuts->whole,
        .cores = (unsigned)simtlab_setting(config, "core.count"),
        .places = NEW_ARRAY(grid->arena, Place, places),
        .place_count = (unsigned)places,
    };
    runner->clock = clock;
    return runner;
}

static Seat *create_seats(GridRunner *runner)
{
    const Grid *grid = runner->kernel->grid;
    Seat *seats = NEW_ARRAY(grid->arena, Seat, grid->cluster_size);
    for (unsigned rank = 0; rank < grid->cluster_size; rank++) {
        seats[rank].groups.offer = offer;
        seats[rank].paths = NEW_ARRAY(grid->arena, Path, grid->block_warps);
        seats[rank].code = grid->code;
        runner->site.groups = &seats[rank].groups;
        seats[rank].divergence = mechanism_create(runner->divergence, &runner->site);
    }
    return seats;
}

static void start_cluster(GridRunner *runner, Place *place)
{
    Grid *grid = runner->kernel->grid;
    if (!place->seats)
        place->seats = create_seats(runner);
    place->cluster = cluster_take(grid);
    runner->places_taken++;
    for (unsigned rank = 0; rank < grid->cluster_size; rank++) {
        Block *block = &place->cluster->blocks[rank];
        unsigned position = (unsigned)(place - runner->places) * grid->cluster_size + rank;
        block->site = (Site){0}; // a core may have used its storage
        block_place(block, position % runner->cores, runner->clock);
        block_arrive(block);
        place->seats[rank].length = 0;
        for (unsigned i = 0; i < grid->block_warps; i++) {
            block->warps[i].slot = position / runner->cores * grid->block_warps + i;
            warp_start(&block->warps[i],
                       (Steering){&runner->divergence->divergence, place->seats[rank].divergence, i,
                                  &place->seats[rank].groups});
        }
    }
}

static void steer(Warp *warp, const Instruction *instruction, SimtlabLanes lanes, Path *path,
                  const Outcome *outcome)
{
    path->lanes = 0;
    exec_steer(warp, warp->steering.warp, true, instruction, lanes, outcome);
}

static void execute(Warp *warp, const Instruction *instruction, SimtlabLanes lanes, Path *path,
                    Kernel *kernel)
{
    Access access;
    access.global = 0;
    Outcome outcome = exec_instruction(warp, instruction, lanes, &access);
    if (outcome.faulted)
        return;
    if (kernel->warmer && instruction->timing.unit == SIMTLAB_UNIT_MEMORY)
        warm_for_access(kernel->warmer, &access);
    if (accesses_memory(instruction) && access.global)
        access_perform(&access, access.global);
    if (instruction->op == OP_SERVICE) {
        warp->calls = instruction;
        warp->grid->launch.serve(warp, outcome.active);
    }
    kernel->ptx_instructions += outcome.finished;
    if (needs_steering(instruction, &outcome))
        steer(warp, instruction, lanes, path, &outcome);
}

// Until a watch is disturbed, it has to hear of every instruction. None begins within a turn.
static bool allows_shortcuts(const Warp *warp)
{
    return !warp->source && (!warp->watch->number || warp->watch->disturbed);
}

// Arithmetic, loads and stores need none of the general path.
static bool take_shortcut(const GridRunner *runner, Warp *warp, const Instruction *instruction,
                          SimtlabLanes lanes)
{
    if (is_guarded(instruction))
        lanes &= source_predicate(warp, &instruction->guard);
    if (!lanes)
        return false;
    if (class_of(instruction) <= CLASS_SPECIAL && !(instruction->flags & RANGE(FLAG_RZ, FLAG_RP))) {
        warp->grid->handlers[instruction->op](warp, instruction, lanes);
        return true;
    }
    if (instruction->op != OP_LD && instruction->op != OP_ST)
        return false;
    if (instruction->gcn)
        return !runner->kernel->warmer && !warp->grid->inspector &&
               gcn_access_at_once(warp, instruction, lanes);
    if (runner->kernel->warmer)
        warm_for_instruction(runner->kernel->warmer, warp, instruction, lanes);
    return runner->shortcut(warp, instruction, lanes);
}

// It runs for all its path's lanes, cannot fault, reads no clock, and leads to the next.
static bool is_plain_arithmetic(const Instruction *instruction)
{
    return class_of(instruction) < CLASS_SPECIAL && !instruction->ends_block &&
           !is_guarded(instruction) && !instruction->gcn &&
           !(instruction->flags & RANGE(FLAG_RZ, FLAG_RP));
}

// Most instructions are in such a run, which is counted once. Returns its length.
static unsigned run_arithmetic(const GridRunner *runner, Warp *warp, Path *path, unsigned most)
{
    const Instruction *next = path->next;
    unsigned count = 0, ptx_count = 0;
    do {
        warp->grid->handlers[next->op](warp, next, path->lanes);
        ptx_count += next->ptx_count;
    } while (++count < most && is_plain_arithmetic(++next));
    path->next += count;
    *runner->clock += count;
    runner->kernel->thread_instructions += (uint64_t)count * count_bits(path->lanes);
    runner->kernel->ptx_instructions += ptx_count;
    return count;
}

void runner_run_warp(GridRunner *runner, Warp *warp, Path *path, unsigned most)
{
    Kernel *kernel = runner->kernel;
    bool goes_on = path->lanes && !warp->at_barrier;
    bool has_shortcuts = allows_shortcuts(warp);
    for (unsigned turn = 0; turn < most && goes_on; turn++) {
        if (has_shortcuts && is_plain_arithmetic(path->next) &&
            (turn += run_arithmetic(runner, warp, path, most - turn)) == most)
            return;
        const Instruction *instruction = path->next++;
        SimtlabLanes lanes = path->lanes;
        unsigned ptx_count = ptx_instructions_in(warp, instruction, lanes);
        unsigned threads = count_bits(instruction->gcn ? gcn_exec_mask(warp) : lanes);
        if (!has_shortcuts || !take_shortcut(runner, warp, instruction, lanes)) {
            execute(warp, instruction, lanes, path, kernel);
            has_shortcuts = allows_shortcuts(warp);
            // One that polls may be waiting for someone whose turn is yet to come.
            goes_on = path->lanes && !warp->at_barrier && !instruction->timing.polls;
        } else if (instruction->ends_block && !warp->watch->faulted) {
            steer(warp, instruction, lanes, path, &(Outcome){0});
            goes_on = path->lanes;
        }
        if (warp->watch->faulted)
            return;
        ++*runner->clock;
        kernel->thread_instructions += threads;
        kernel->ptx_instructions += ptx_count;
    }
}

static void run_block(GridRunner *runner, Block *block, Seat *seat)
{
    const Grid *grid = block->grid;
    uint64_t longest_turn = 0;
    for (unsigned i = 0; i < grid->block_warps && !grid->fault.kind; i++) {
        uint64_t before = *runner->clock;
        runner_run_warp(runner, &block->warps[i], &seat->paths[i], WARP_TURN);
        longest_turn = larger(longest_turn, *runner->clock - before);
    }
    seat->length += longest_turn;
    runner->longest = larger(runner->longest, seat->length);
    if (block->live_warps)
        return;
    block_leave(block);
    block->cluster->unfinished--;
    runner->kernel->blocks_ended++;
}

static void run_cluster(GridRunner *runner, Place *place)
{
    Grid *grid = runner->kernel->grid;
    Cluster *cluster = place->cluster;
    for (unsigned round = 0; round < CLUSTER_TURN && cluster->unfinished; round++)
        for (unsigned rank = 0; rank < grid->cluster_size; rank++)
            if (cluster->blocks[rank].live_warps)
                run_block(runner, &cluster->blocks[rank], &place->seats[rank]);
    if (cluster->unfinished)
        return;
    cluster_give(grid, cluster);
    place->cluster = NULL;
    runner->places_taken--;
}

bool runner_is_busy(const GridRunner *runner)
{
    return runner->places_taken;
}

uint64_t runner_take_longest(GridRunner *runner)
{
    uint64_t longest = runner->longest;
    runner->longest = 0;
    return longest;
}

static bool may_take_cluster(const GridRunner *runner)
{
    const Grid *grid = runner->kernel->grid;
    return (grid->clusters_taken + runner->kernel->clusters_withheld) * grid->cluster_size <
           grid->block_count;
}

// A place keeps taking new blocks while they end within their turn, which suits the host's cache.
void runner_take_turn(GridRunner *runner)
{
    const Grid *grid = runner->kernel->grid;
    uint64_t start = *runner->clock;
    for (unsigned passed = 0; passed < runner->place_count;) {
        Place *place = &runner->places[runner->next_place];
        if (!place->cluster && may_take_cluster(runner))
            start_cluster(runner, place);
        if (place->cluster)
            run_cluster(runner, place);
        if (place->cluster || !may_take_cluster(runner)) {
            runner->next_place = (runner->next_place + 1) % runner->place_count;
            passed++;
        }
        if (grid->fault.kind || *runner->clock - start >= GRID_TURN)
            break;
    }
    runner->kernel->warp_instructions += *runner->clock - start;
}
