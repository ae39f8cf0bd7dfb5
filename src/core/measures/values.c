// How often each thread reads each value that it puts in a general register, and for how long.
#include "core/seams/operands.h"

SIMTLAB_SWITCH(
    wanted, "regfile.statistics", "false",
    "Count values.* and regfile.overtakes. It changes no timing, but slows the simulator");

#define VALUES(name, help) SIMTLAB_COUNTER(name, "values." #name, "values", help)
VALUES(written, "That a thread wrote to a general register; counted under regfile.statistics");
VALUES(read_never, "Those of them that no instruction read");
VALUES(read_once, "Those that one read");
VALUES(read_twice, "Those that two read");
VALUES(read_more, "Those that three or more read");
VALUES(read_once_soon, "Those that one read, within three of the thread's instructions");
VALUES(lived_1, "Those last read by the thread's next instruction");
VALUES(lived_2_to_3, "Those last read by its second or third");
VALUES(lived_4_to_15, "Those last read by its fourth to fifteenth");
VALUES(lived_longer, "Those last read later still");

enum { SOON = 3, LONG_LIFE = 16, MANY_READS = 3 };

static const SimtlabCounter *const BY_READS[] = {&read_never, &read_once, &read_twice, &read_more};

typedef struct {
    uint64_t born; // the thread's instruction, from 1; zero if there is no value
    uint8_t reads, life;
} Value;

typedef struct {
    Value *values; // by register, and then by lane
    unsigned registers, room;
    uint64_t instructions[SIMTLAB_MAX_LANES];
} Threads;

typedef struct {
    Arena *arena;
    uint64_t *counts;
    size_t width;
    Threads warps[];
} Watcher;

static void *create(const SimtlabSite *site)
{
    Watcher *watcher =
        simtlab_allocate(site->arena, 1, sizeof(Watcher) + site->warps * sizeof(Threads));
    *watcher = (Watcher){site->arena, site->counts, simtlab_setting(site->config, "warp.width")};
    return watcher;
}

static void start(void *self, unsigned warp, const SimtlabKernel *kernel)
{
    Watcher *watcher = self;
    Threads *threads = &watcher->warps[warp];
    threads->registers = simtlab_kernel_registers(kernel);
    if (threads->registers <= threads->room)
        return;
    threads->room = (unsigned)larger(threads->registers, 2 * (uint64_t)threads->room);
    threads->values = NEW_ARRAY(watcher->arena, Value, threads->room * watcher->width);
}

static void end_value(const Watcher *watcher, Value *value)
{
    if (!value->born)
        return;
    uint64_t *counts = watcher->counts;
    simtlab_count(counts, &written, 1);
    simtlab_count(counts, BY_READS[value->reads], 1);
    simtlab_count(counts, &read_once_soon, value->reads == 1 && value->life <= SOON);
    simtlab_count(counts,
                  value->life == 1          ? &lived_1
                  : value->life <= SOON     ? &lived_2_to_3
                  : value->life < LONG_LIFE ? &lived_4_to_15
                                            : &lived_longer,
                  value->reads > 0);
    *value = (Value){0};
}

static void leave(void *self, unsigned warp)
{
    const Watcher *watcher = self;
    const Threads *threads = &watcher->warps[warp];
    for (size_t i = 0; i < threads->registers * watcher->width; i++)
        end_value(watcher, &threads->values[i]);
}

// NULL for a predicate.
static Value *values_of(const Watcher *watcher, const Threads *threads, unsigned reg)
{
    return reg < SIMTLAB_PREDICATES ? NULL
                                    : &threads->values[(reg - SIMTLAB_PREDICATES) * watcher->width];
}

static void on_read(void *self, SimtlabOperands *operands)
{
    Watcher *watcher = self;
    Threads *threads = &watcher->warps[operands->part.warp];
    const SimtlabInstruction *instruction = operands->instruction;
    EACH_BIT (lane, operands->part.lanes)
        threads->instructions[lane]++;
    for (unsigned i = 0; i < instruction->read_count; i++) {
        Value *row = values_of(watcher, threads, instruction->reads[i]);
        EACH_BIT (lane, row ? operands->active : 0) {
            row[lane].reads += row[lane].reads < MANY_READS;
            row[lane].life =
                (uint8_t)smaller(threads->instructions[lane] - row[lane].born, LONG_LIFE);
        }
    }
    for (unsigned i = 0; i < instruction->write_count; i++) {
        Value *row = values_of(watcher, threads, instruction->writes[i]);
        EACH_BIT (lane, row ? operands->active : 0) {
            end_value(watcher, &row[lane]);
            row[lane] = (Value){.born = threads->instructions[lane]};
        }
    }
}

const SimtlabMechanism *value_watcher(const Config *config)
{
    static const SimtlabMechanism WATCHER = {
        .create = create, .operands = {.start = start, .leave = leave, .read = on_read}};
    return simtlab_number(config, &wanted) ? &WATCHER : NULL;
}
