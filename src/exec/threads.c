#include "exec/threads.h"

#include <string.h>

#include "exec/cpu.h"
#include "exec/gcn/gcn.h"
#include "exec/inspector.h"

SIMTLAB_CHOICE(bounds, "memory.bounds", "strict", "strict|lenient",
               "Whether a read outside every allocation faults, or gives zero and one warning");
SIMTLAB_NUMBER(stack_size, "core.stack_size", "4KiB", 0, LARGEST_STACK, "bytes",
               "Stack for each thread of a kernel that may recurse, beyond one frame a function");
SIMTLAB_POWER_OF_TWO(width, "warp.width", "32", 8, SIMTLAB_MAX_LANES, "lanes",
                     "Threads in a warp. At any but 32, kernels that depend on 32 are refused");

enum { MANY_WARPS = 64 }; // enough to fill a slab

unsigned warp_width(const Config *config)
{
    return (unsigned)simtlab_number(config, &width);
}

unsigned lanes_in_row(const Config *config)
{
    return (unsigned)round_up(warp_width(config), STRIP_LANES);
}

static uint32_t *new_rows(const Grid *grid, size_t count)
{
    return NEW_ARRAY(grid->block_arena, uint32_t, count * grid->row_lanes);
}

static uint64_t launch_special(const Grid *grid, const Config *config, Special special)
{
    const Launch *launch = &grid->launch;
    if (special >= SPECIAL_NTID_X && special <= SPECIAL_NTID_Z)
        return launch->block[special - SPECIAL_NTID_X];
    if (special >= SPECIAL_NCTAID_X && special <= SPECIAL_NCTAID_Z)
        return launch->grid[special - SPECIAL_NCTAID_X];
    if (special >= SPECIAL_NCLUSTERID_X && special <= SPECIAL_NCLUSTERID_Z)
        return grid->clusters[special - SPECIAL_NCLUSTERID_X];
    if (special >= SPECIAL_CLUSTER_NCTAID_X && special <= SPECIAL_CLUSTER_NCTAID_Z)
        return grid->cluster_extent[special - SPECIAL_CLUSTER_NCTAID_X];
    switch (special) {
    case SPECIAL_CLUSTER_NCTARANK:
        return grid->cluster_size;
    case SPECIAL_IS_EXPLICIT_CLUSTER:
        return launch->cluster[0] != 0;
    case SPECIAL_GRIDID:
        return launch->number;
    case SPECIAL_ENVREG1:
        return launch->workspace >> 32;
    case SPECIAL_ENVREG2:
        return (uint32_t)launch->workspace;
    case SPECIAL_TOTAL_SMEM_SIZE:
    case SPECIAL_AGGR_SMEM_SIZE:
        return round_up(grid->shared_bytes, simtlab_setting(config, "shared.granule"));
    case SPECIAL_NSMID:
        return simtlab_setting(config, "core.count");
    case SPECIAL_NWARPID:
        return simtlab_setting(config, "core.threads") / grid->width;
    default:
        return launch->dynamic_shared;
    }
}

static uint64_t constant_value(const Grid *grid, const Config *config, const Operand *constant)
{
    if (constant->kind == OPERAND_SPECIAL)
        return launch_special(grid, config, (Special)constant->value);
    uint64_t value = 0;
    if (constant->kind == OPERAND_CONSTANT) {
        const Allocation *variable = device_memory_before(grid->memory, constant->value);
        uint64_t offset = constant->value - variable->address;
        memcpy(&value, variable->host + offset, smaller(sizeof value, variable->size - offset));
        return value;
    }
    if (constant->kind != OPERAND_PARAMETER)
        return constant->value;
    memcpy(&value, grid->launch.parameters + constant->value,
           smaller(sizeof value, grid->launch.program->parameter_bytes - constant->value));
    return value;
}

// Constants are spread across the lanes once, so that handlers read every source alike. The
// spare rows are for a predicate, whose number source_row takes for a constant's.
static void spread_constants(Grid *grid, const Config *config)
{
    const Program *program = grid->launch.program;
    grid->constants = new_rows(grid, 2 * program->constants.count + SIMTLAB_PREDICATES);
    uint32_t *rows = grid->constants;
    EACH (constant, program->constants) {
        uint64_t value = constant_value(grid, config, constant);
        for (unsigned lane = 0; lane < grid->row_lanes; lane++) {
            rows[lane] = (uint32_t)value;
            rows[grid->row_lanes + lane] = (uint32_t)(value >> 32);
        }
        rows += 2 * (size_t)grid->row_lanes;
    }
}

void split_index(uint64_t number, const unsigned extent[3], unsigned index[3])
{
    index[0] = (unsigned)(number % extent[0]);
    index[1] = (unsigned)(number / extent[0] % extent[1]);
    index[2] = (unsigned)(number / extent[0] / extent[1]);
}

static void number_threads(Grid *grid)
{
    grid->thread_ids = new_rows(grid, 3 * (size_t)grid->block_warps);
    for (unsigned thread = 0; thread < grid->block_threads; thread++) {
        unsigned index[3];
        split_index(thread, grid->launch.block, index);
        size_t first_row = (size_t)(thread / grid->width) * 3;
        for (unsigned axis = 0; axis < 3; axis++)
            grid->thread_ids[(first_row + axis) * grid->row_lanes + thread % grid->width] =
                index[axis];
    }
}

static void shape_clusters(Grid *grid)
{
    grid->cluster_size = 1;
    for (unsigned axis = 0; axis < 3; axis++) {
        grid->cluster_extent[axis] = (unsigned)larger(grid->launch.cluster[axis], 1);
        grid->clusters[axis] = grid->launch.grid[axis] / grid->cluster_extent[axis];
        grid->cluster_size *= grid->cluster_extent[axis];
    }
}

Grid *grid_create(Arena *arena, const Surroundings *surroundings, const Launch *launch)
{
    const Config *config = surroundings->config;
    const Program *program = launch->program;
    uint64_t stack = larger(simtlab_number(config, &stack_size), launch->stack_limit);
    Grid *grid = NEW(arena, Grid);
    grid->launch = *launch;
    grid->config = config;
    grid->code = program->code.items;
    grid->width = warp_width(config);
    grid->row_lanes = lanes_in_row(config);
    grid->handlers = cpu_handlers(config);
    grid->gcn_vector = cpu_gcn_vector(config);
    grid->shortcuts = cpu_shortcuts(config);
    grid->memory = surroundings->memory;
    grid->arena = grid->scratch.arena = arena;
    grid->block_arena = arena;
    grid->sink = surroundings->sink;
    grid->watch = surroundings->watch;
    grid->block_count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    grid->block_threads = launch->block[0] * launch->block[1] * launch->block[2];
    grid->block_warps = (unsigned)divide_up(grid->block_threads, grid->width);
    grid->shared_bytes = program->shared_bytes + (unsigned)launch->dynamic_shared;
    grid->local_bytes =
        (unsigned)round_up(program->local_bytes + (program->recursive ? stack : 0), LOCAL_CHUNK);
    grid->spell = surroundings->spell;
    grid->lenient = simtlab_number(config, &bounds);
    if (grid->block_count * grid->block_warps >= MANY_WARPS)
        grid->block_arena = arena_make_busy(arena_create_in(arena));
    shape_clusters(grid);
    spread_constants(grid, config);
    number_threads(grid);
    return grid;
}

static void create_block(Grid *grid, Cluster *cluster, unsigned rank)
{
    Block *block = &cluster->blocks[rank];
    block->grid = grid;
    block->cluster = cluster;
    block->cluster_rank = rank;
    split_index(rank, grid->cluster_extent, block->index_in_cluster);
    block->shared = NEW_ARRAY(grid->block_arena, uint8_t, grid->shared_bytes);
    block->warps = NEW_ARRAY(grid->block_arena, Warp, grid->block_warps);
    for (unsigned i = 0; i < grid->block_warps; i++) {
        Warp *warp = &block->warps[i];
        warp->registers = new_rows(grid, grid->launch.program->registers);
        warp->constants = grid->constants;
        warp->row_lanes = grid->row_lanes;
        warp->waits_at = NEW_ARRAY(grid->block_arena, const Instruction *, grid->width);
        warp->lane_histories = NEW_ARRAY(grid->arena, LaneHistory, grid->width);
        warp->local = simtlab_allocate(grid->arena, grid->width, grid->local_bytes);
        warp->grid = grid;
        warp->watch = grid->watch;
        warp->source = grid->launch.source;
        warp->block = block;
        warp->index = i;
        if (grid->launch.program->gcn)
            gcn_create_wavefront(warp);
    }
}

static void number_block(Block *block, uint64_t cluster_number)
{
    const Grid *grid = block->grid;
    split_index(cluster_number, grid->clusters, block->cluster_index);
    block->number = 0;
    for (unsigned axis = 3; axis-- > 0;) {
        block->index[axis] =
            block->cluster_index[axis] * grid->cluster_extent[axis] + block->index_in_cluster[axis];
        block->number = block->number * grid->launch.grid[axis] + block->index[axis];
    }
    block->scratch = &block->grid->scratch;
    block->live_warps = grid->block_warps;
    memset(block->barriers, 0, sizeof block->barriers);
    block->cluster_barrier = (ClusterBarrier){0};
}

Cluster *cluster_take_numbered(Grid *grid, uint64_t number)
{
    Cluster *cluster = grid->free_clusters;
    if (cluster) {
        grid->free_clusters = cluster->next_free;
    } else {
        cluster = NEW(grid->arena, Cluster);
        cluster->blocks = NEW_ARRAY(grid->block_arena, Block, grid->cluster_size);
        for (unsigned rank = 0; rank < grid->cluster_size; rank++)
            create_block(grid, cluster, rank);
    }
    cluster->number = number;
    cluster->unfinished = grid->cluster_size;
    for (unsigned rank = 0; rank < grid->cluster_size; rank++)
        number_block(&cluster->blocks[rank], number);
    INSPECT(grid, taken, cluster);
    grid->clusters_taken++;
    return cluster;
}

Cluster *cluster_take(Grid *grid)
{
    return cluster_take_numbered(grid, grid->clusters_taken);
}

void cluster_give(Grid *grid, Cluster *cluster)
{
    cluster->next_free = grid->free_clusters;
    grid->free_clusters = cluster;
}

void block_place(Block *block, unsigned core, const uint64_t *clock)
{
    block->core = core;
    block->clock = clock;
}

void block_arrive(Block *block)
{
    Watch *watch = block->grid->watch;
    block->previous = NULL;
    block->next = watch->resident;
    if (block->next)
        block->next->previous = block;
    watch->resident = block;
    disturb(watch);
    block->grid->blocks_started++;
}

void block_leave(Block *block)
{
    Watch *watch = block->grid->watch;
    *(block->previous ? &block->previous->next : &watch->resident) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    disturb(watch);
}

void warp_start(Warp *warp, Steering steering)
{
    unsigned threads = warp->grid->block_threads - warp->index * warp->grid->width;
    warp->live = low_bits((unsigned)smaller(threads, warp->grid->width));
    warp->leaders = 1;
    warp->worker = (Worker){0};
    warp->aside = 0;
    warp->steering = steering;
    warp->cluster_arrivals = warp->cluster_waits = 0;
    if (warp->grid->launch.program->gcn)
        gcn_start_wavefront(warp);
    if (warp->source)
        warp->source->start(warp);
    else
        steering.hooks->start(steering.self, steering.warp, warp->live);
}
