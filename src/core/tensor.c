// A tensor unit for each scheduler. A product holds its unit for as long as its multiply-adds take.
// wgmma goes into a queue, and its warp goes on: no scoreboard guards its accumulators, and only
// wait_group waits for them.
#include "core/pipeline.h"
#include "ir/matrix.h"

enum { LONGEST_QUEUE = 16, GROUPS_KEPT = 16 };

SIMTLAB_NUMBER(
    rate, "tensor.rate", "128", 1, 1 << 16, "multiply-adds",
    "That a scheduler's tensor unit does in a cycle at 16 bits; at 8 it does twice as many");
SIMTLAB_NUMBER(double_rate, "tensor.double_rate", "8", 1, 1 << 16, "multiply-adds",
               "That it does in a cycle in double precision");
SIMTLAB_NUMBER(single_passes, "tensor.single_passes", "1", 1, 16, "passes",
               "That a product makes through it if its sums are in single precision");
SIMTLAB_NUMBER(latency, "tensor.latency", "32", 1, 10000, "core cycles",
               "The depth of its pipeline: the least from a product's operands to its result");
SIMTLAB_NUMBER(queue_length, "tensor.queue", "4", 1, LONGEST_QUEUE, "instructions",
               "Asynchronous products that can wait for it to start them");
SIMTLAB_NUMBER(shared_width, "tensor.shared_width", "128", 1, 1 << 16, "bytes",
               "That a core's tensor units can read from shared memory in a cycle, between them");

SIMTLAB_COUNTER(products, "tensor.products", "instructions",
                "Matrix products, a warp's worth each");
SIMTLAB_COUNTER(multiply_adds, "tensor.multiply_adds", "multiply-adds",
                "In those products, but for the zeros of a sparse matrix");
SIMTLAB_COUNTER(busy_cycles, "tensor.busy_cycles", "core cycles",
                "Summed over tensor units, for which each multiplied");
SIMTLAB_COUNTER(shared_bytes, "tensor.shared_bytes", "bytes",
                "That tensor units read from shared memory");

// When a warp's asynchronous products finish, which they do in order.
typedef struct {
    uint64_t latest;
    uint64_t committed, groups[GROUPS_KEPT];
} Pending;

typedef struct {
    uint64_t free;
    uint64_t queued, starts[LONGEST_QUEUE]; // of the latest asynchronous products
    Pending *warps[SIMTLAB_MAX_SLOTS];
} Pipe;

struct TensorUnits {
    unsigned rate, double_rate, single_passes, latency, queue_length, shared_width;
    uint64_t shared_free; // in cycles times bytes
    Pipe pipes[];
};

void tensor_create(Core *core)
{
    Unit *ports = NEW_ARRAY(core->chip->arena, Unit, core->scheduler_count);
    for (unsigned i = 0; i < core->scheduler_count; i++)
        core->schedulers[i].units[SIMTLAB_UNIT_TENSOR] = &ports[i];
}

static TensorUnits *create_units(const Core *core)
{
    const Config *config = core->chip->config;
    TensorUnits *units = simtlab_allocate(
        core->chip->arena, 1, sizeof(TensorUnits) + core->scheduler_count * sizeof(Pipe));
    units->rate = (unsigned)simtlab_number(config, &rate);
    units->double_rate = (unsigned)simtlab_number(config, &double_rate);
    units->single_passes = (unsigned)simtlab_number(config, &single_passes);
    units->latency = (unsigned)simtlab_number(config, &latency);
    units->queue_length = (unsigned)simtlab_number(config, &queue_length);
    units->shared_width = (unsigned)simtlab_number(config, &shared_width);
    return units;
}

static Pipe *pipe_of(const Core *core, const WarpSlot *warp)
{
    return &core->tensor->pipes[warp->scheduler->number];
}

static Unit *port_of(const WarpSlot *warp)
{
    return warp->scheduler->units[SIMTLAB_UNIT_TENSOR];
}

static Pending *pending_of(const Core *core, const WarpSlot *warp)
{
    Pending **pending = &pipe_of(core, warp)->warps[warp->number];
    if (!*pending)
        *pending = NEW(core->chip->arena, Pending);
    return *pending;
}

// Counts a product, and returns the cycles that it takes.
static uint64_t count_product(const Core *core, const MatrixForm *form)
{
    uint64_t work =
        (uint64_t)form->m * form->n * (form->k >> form->sparse) * (form->in_quads ? 4 : 1);
    uint64_t cycles = form->a == ELEMENT_F64
                          ? divide_up(work, core->tensor->double_rate)
                          : divide_up(work * element_bits(form->a), 16 * core->tensor->rate);
    if (form->d == ELEMENT_F32)
        cycles *= core->tensor->single_passes;
    simtlab_count(core->counts, &products, 1);
    simtlab_count(core->counts, &multiply_adds, work);
    simtlab_count(core->counts, &busy_cycles, cycles);
    return cycles;
}

// Returns the cycles from its operands to its result. A long product is made of pieces that follow
// one another down the pipeline, and one that depends on it can follow its first piece.
static uint64_t multiply(Core *core, const WarpSlot *warp, const MatrixForm *form)
{
    Pipe *pipe = pipe_of(core, warp);
    uint64_t start = larger(pipe->free, core->now);
    uint64_t cycles = count_product(core, form);
    port_of(warp)->free = pipe->free = start + cycles;
    return start - core->now + larger(cycles, core->tensor->latency);
}

// Returns when the reading ends. B is read once for a whole warpgroup, so a warp pays for its
// share.
static uint64_t read_shared(Core *core, const MatrixForm *form)
{
    TensorUnits *units = core->tensor;
    uint64_t rows =
        form->n * form->b_depth / WARPGROUP_WARPS + (form->a_count ? 0 : form->m * form->a_depth);
    simtlab_count(core->counts, &shared_bytes, rows * BLOCK_ROW_BYTES);
    units->shared_free =
        larger(units->shared_free, core->now * units->shared_width) + rows * BLOCK_ROW_BYTES;
    return divide_up(units->shared_free, units->shared_width);
}

static void enqueue(Core *core, const WarpSlot *warp, const MatrixForm *form)
{
    const TensorUnits *units = core->tensor;
    Pipe *pipe = pipe_of(core, warp);
    uint64_t start = larger(pipe->free, core->now);
    pipe->free = larger(start + count_product(core, form), read_shared(core, form));
    pipe->starts[pipe->queued++ % units->queue_length] = start;
    port_of(warp)->free = pipe->starts[pipe->queued % units->queue_length];
    pending_of(core, warp)->latest = pipe->free + units->latency;
}

static void commit_group(Pending *pending)
{
    pending->groups[pending->committed++ % GROUPS_KEPT] = pending->latest;
}

// A wait that allows more groups than are kept waits for the oldest of those.
static void wait_for_groups(const Pending *pending, WarpSlot *warp, uint64_t allowed)
{
    if (allowed >= pending->committed)
        return;
    uint64_t group = pending->committed - 1 - smaller(allowed, GROUPS_KEPT - 1);
    hold_warp(warp, pending->groups[group % GROUPS_KEPT], STALL_ASYNC);
}

// Returns the cycles from its operands to its write-back.
static uint64_t run(Core *core, WarpSlot *warp, const Instruction *instruction)
{
    if (!core->tensor)
        core->tensor = create_units(core);
    if (instruction->op == OP_WGMMA_WAIT && instruction->mode == MODE_ALL)
        commit_group(pending_of(core, warp)); // in machine code, no instruction of its own does
    if (instruction->op == OP_WGMMA_COMMIT)
        commit_group(pending_of(core, warp));
    else if (instruction->op == OP_WGMMA_WAIT)
        wait_for_groups(pending_of(core, warp), warp, instruction->sources[0].value);
    else if (is_warpgroup_product(instruction))
        enqueue(core, warp, instruction->matrix);
    else if (instruction->op != OP_WGMMA_FENCE)
        return multiply(core, warp, instruction->matrix);
    return 1;
}

void tensor_issue(Core *core, Event result, const Outcome *outcome)
{
    bool runs = outcome->active && (!outcome->parked || outcome->resumed);
    result.cycle += runs ? run(core, result.warp, result.instruction) : 1;
    if (result.instruction->timing.write_count)
        wheel_add(&core->wheel, result);
}
