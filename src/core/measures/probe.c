// The probed core runs one cycle at a time, and is woken for no extra one that could matter. It
// reaches the probe only along paths that it takes anyway for timers, policies and sim.check.
#include "core/measures/probe.h"

#include "core/lsu/lsu.h"

const char *const STAGE_NAMES[STAGE_COUNT] = {"wait", "collect", "queue", "execute", "write-back"};

typedef struct Followed {
    struct Followed *next;
    Passage passage;
    Stage stage; // STAGE_COUNT once it is through
    Event result;
    char text[256], location[512]; // its kernel may be gone by the time that it is handed over
} Followed;

struct Probe {
    ProbePlan *plan;
    Core *core; // NULL while it is on none
    WaitWatch *waits;
    Followed *oldest, *newest;
    Pool followed;
};

Probe *probe_create(Arena *arena, const Config *config, ProbePlan *plan)
{
    Probe *probe = NEW(arena, Probe);
    probe->plan = plan;
    probe->waits = waits_create(arena, (unsigned)simtlab_setting(config, "core.schedulers"));
    probe->followed = POOL_OF(arena, Followed);
    return probe;
}

static void set_probe(Core *core, Probe *probe)
{
    core->probe = probe;
    core->chip->probed = probe ? core : NULL;
    core->tells_issues = core->policies || core->evictor || core->transactions || probe;
    core->tells_writes = core->checks || probe;
}

void probe_offer(Core *core, uint64_t arrival)
{
    Probe *probe = core->chip->probe;
    const ProbePlan *plan = probe->plan;
    if (probe->core || arrival > plan->last ||
        !(plan->anywhere || (plan->gpu == core->chip->gpu && plan->core == core->number)))
        return;
    probe->core = core;
    waits_watch(probe->waits, core);
    set_probe(core, probe);
}

void probe_before_issue(Core *core)
{
    core->probe_wake = NEVER;
    set_timer(core);
    waits_before_issue(core->probe->waits);
}

static void move_to(Followed *followed, Stage stage, uint64_t cycle)
{
    uint64_t *cycles = followed->passage.cycles;
    for (; followed->stage < stage; followed->stage++)
        cycles[followed->stage + 1] = larger(cycle, cycles[followed->stage]);
}

static bool is_in_range(ProbePlan *plan, uint64_t now)
{
    if (plan->length && now >= plan->first) {
        plan->first = now;
        plan->last = now + plan->length - 1;
        plan->length = 0;
    }
    return now >= plan->first && now <= plan->last;
}

static void describe(Followed *followed, const Core *core)
{
    const Event *result = &followed->result;
    const Block *block = result->warp->home->block;
    followed->passage = (Passage){
        .gpu = core->chip->gpu,
        .core = core->number,
        .warp = result->warp->index,
        .pc = result->instruction->timing.pc,
        .launch = block->grid->launch.number,
        .block = block->number,
        .lanes = result->lanes,
        .text = followed->text,
        .location = followed->location,
    };
    format_location(result->instruction, followed->location, sizeof followed->location);
    FILE *text = fmemopen(followed->text, sizeof followed->text - 1, "w");
    if (!text)
        out_of_memory();
    print_instruction(result->instruction, text);
    fclose(text);
}

void probe_issued(Core *core, Event result, uint64_t operands_ready)
{
    Probe *probe = core->probe;
    Waits waits = waits_of_issued(probe->waits, result.warp->index, result.lanes);
    if (!is_in_range(probe->plan, core->now))
        return;
    Followed *followed = pool_take(&probe->followed);
    *followed = (Followed){.result = result};
    *(probe->oldest ? &probe->newest->next : &probe->oldest) = followed;
    probe->newest = followed;

    describe(followed, core);
    followed->passage.waits = waits;
    followed->passage.cycles[STAGE_WAIT] = core->now - waits_total(&waits);
    move_to(followed, STAGE_COLLECT, core->now);
    Stage next = result.op                                ? STAGE_QUEUE
                 : result.instruction->timing.write_count ? STAGE_EXECUTE
                                                          : STAGE_COUNT;
    move_to(followed, next, operands_ready + 1);
}

// One that is too early is that of the same instruction, from before the range.
static bool is_result_of(const Event *event, const Followed *followed, uint64_t now)
{
    const Event *result = &followed->result;
    return followed->stage < STAGE_COUNT && event->op == result->op &&
           event->warp == result->warp && event->instruction == result->instruction &&
           event->lanes & result->lanes && (event->op || now >= result->cycle);
}

void probe_writing(Core *core, const Event *event)
{
    Followed *followed = core->probe->oldest;
    while (followed && !is_result_of(event, followed, core->now))
        followed = followed->next;
    if (!followed)
        return;
    move_to(followed, STAGE_WRITE_BACK, core->now);
    if (event->cycle == core->now)
        move_to(followed, STAGE_COUNT, core->now + (event->instruction->timing.write_count > 0));
}

static bool is_queued(const Lsu *lsu, const MemoryOp *wanted)
{
    for (const MemoryOp *op = lsu->head; op; op = op->next)
        for (const MemoryOp *part = op; part; part = part->joined)
            if (part == wanted)
                return true;
    return false;
}

static void hand_over(Probe *probe)
{
    for (Followed *followed; (followed = probe->oldest) && followed->stage == STAGE_COUNT;) {
        probe->plan->passed(probe->plan->self, &followed->passage);
        probe->oldest = followed->next;
        pool_give(&probe->followed, followed);
    }
}

static void after_cycle(Core *core)
{
    Probe *probe = core->probe;
    const Lsu *lsu = core->lsu;
    waits_after_cycle(probe->waits);
    // The unit lets go of an access at its first pass through the banks, and stays busy for the
    // rest.
    for (Followed *followed = probe->oldest; followed; followed = followed->next)
        if (followed->stage == STAGE_QUEUE && !is_queued(lsu, followed->result.op))
            move_to(followed, STAGE_EXECUTE, lsu->free);
    hand_over(probe);
    if (!probe->oldest && core->now >= probe->plan->last)
        probe_release(probe, core->now);
}

void probe_run(Core *core, uint64_t from, uint64_t until)
{
    for (; core->probe && !core->halted; from++) {
        if (!core->chip->steps_every_cycle)
            from = larger(from, *core->alarm / core->chip->periods.core);
        if (from >= until)
            return;
        core->probe_wake = from;
        set_timer(core);
        core_run(core, from, from + 1);
        after_cycle(core);
    }
    core_run(core, from, until);
}

void probe_release(Probe *probe, uint64_t now)
{
    if (!probe->core)
        return;
    for (Followed *followed = probe->oldest; followed; followed = followed->next) {
        followed->passage.unfinished = followed->stage < STAGE_COUNT;
        move_to(followed, STAGE_COUNT, now);
    }
    hand_over(probe);
    set_probe(probe->core, NULL);
    probe->core = NULL;
}
