// Attaches the checker to a system, and sends each instruction to the part that deals with it.
#include <string.h>

#include "base/registry.h"
#include "observe/check/state.h"

SIMTLAB_NUMBER(
    history, "check.history", "2GiB", 1 << 16, (uint64_t)1 << 40, "bytes",
    "Host memory in which --check keeps global accesses; when it is full, it starts again");

bool check_read_extras(const char *list, unsigned *extras, Error *error)
{
    static const struct {
        const char *name;
        unsigned extras;
    } EXTRAS[] = {{"leaks", CHECK_LEAKS},
                  {"same-value", CHECK_SAME_VALUE},
                  {"early-exits", CHECK_EARLY_EXITS},
                  {"all", CHECK_LEAKS | CHECK_SAME_VALUE | CHECK_EARLY_EXITS}};
    *extras = 0;
    for (list += strspn(list, ","); *list; list += strspn(list, ",")) {
        size_t length = strcspn(list, ",");
        unsigned i = 0;
        while (i < COUNT_OF(EXTRAS) &&
               (strlen(EXTRAS[i].name) != length || strncmp(EXTRAS[i].name, list, length) != 0))
            i++;
        if (i == COUNT_OF(EXTRAS))
            return REFUSE(error,
                          "--check takes leaks, same-value, early-exits or all, and not '%.*s'",
                          (int)length, list);
        *extras |= EXTRAS[i].extras;
        list += length;
    }
    return true;
}

static void compute(Warp *warp, const Instruction *instruction, SimtlabLanes lanes)
{
    CheckedWarp *own = checked(warp);
    if (instruction->gcn)
        check_waits(own, instruction);
    // A fragment's elements are spread over the lanes, in a way that programs cannot know.
    if (instruction->op == OP_WMMA_LOAD || instruction->op == OP_WMMA_STORE)
        order_lanes(own, lanes == warp->live ? ALL_TRUE : lanes);
    if (own->undefined_count && class_of(instruction) <= CLASS_SPECIAL)
        follow_values(own, instruction, lanes);
    own->block->checker->real_handlers[instruction->op](warp, instruction, lanes);
}

static void control(CheckedWarp *warp, const Instruction *instruction, SimtlabLanes lanes)
{
    const Grid *grid = warp->warp->grid;
    if (instruction->source_count)
        expect_defined(warp, instruction, &instruction->sources[0], lanes, "decides a jump");
    if (instruction->op == OP_EXIT && grid->cluster_size > 1)
        order_cluster_arrival(warp, lanes, true);
    if (instruction->op != OP_CALL)
        return;
    if (!warp->calls)
        warp->calls = NEW_ARRAY(grid->arena, const Instruction *, grid->width);
    EACH_BIT (lane, lanes)
        warp->calls[lane] = instruction;
}

// Its arguments are on the stack.
static void call_service(CheckedWarp *warp, SimtlabLanes lanes)
{
    EACH_BIT (lane, warp->in_local && warp->calls ? lanes : 0)
        if (warp->in_local[lane].space && warp->calls[lane])
            report_undefined(warp, lane, warp->calls[lane], warp->in_local[lane],
                             "is passed to the runtime");
}

static void issuing(Warp *warp, const Instruction *instruction, SimtlabLanes lanes,
                    SimtlabLanes active)
{
    CheckedWarp *own = checked(warp);
    OpClass class = class_of(instruction);
    if (instruction->gcn)
        check_waits(own, instruction);
    if (own->undefined_count && instruction->gcn)
        check_scalar_uses(own, instruction);
    if (own->undefined_count)
        expect_defined(own, instruction, &instruction->guard, lanes, "decides a branch");
    if (!active)
        return;
    if (accesses_memory(instruction))
        check_access(own, instruction, active);
    else if (class == CLASS_FENCE)
        order_fence(own, instruction, active);
    else if (class == CLASS_CONTROL)
        control(own, instruction, active);
    else if (class == CLASS_ASYNC || class == CLASS_ASYNC_WAIT)
        check_async(own, instruction, active);
    else if (class == CLASS_SERVICE)
        call_service(own, active);
    if (own->undefined_count && class > CLASS_SHUFFLE)
        define_results(own, instruction, active);
}

// A guard, or a strong access, needs the general path.
static bool shortcut(Warp *warp, const Instruction *instruction, SimtlabLanes lanes)
{
    CheckedWarp *own = checked(warp);
    if (is_strong(instruction) || (is_guarded(instruction) && own->undefined_count))
        return false;
    check_access(own, instruction, lanes);
    Access access;
    if (!own->block->checker->shortcut(warp, instruction, lanes) &&
        access_begin(warp, instruction, lanes, &access) && access.global)
        access_perform(&access, access.global);
    return true;
}

void inspect_grid(Checker *checker, Grid *grid)
{
    static const Inspector INSPECTOR = {
        .taken = take_cluster,
        .issuing = issuing,
        .shortcut = shortcut,
        .performed = check_performed,
        .met = check_meeting,
        .barrier_full = check_barrier,
        .phase_ended = end_phase,
        .phase_seen = see_phase,
        .matrix_rows = check_matrix_rows,
        .bulk_issued = check_bulk_issued,
        .bulk_planned = check_bulk_planned,
        .served = check_served,
    };
    grid->inspector = &INSPECTOR;
    grid->handlers = checker->handlers;
}

static void destroy(Auditor *self)
{
    Checker *checker = (Checker *)self;
    EACH (launch, checker->launches)
        release_launch(*launch);
    EACH (entry, checker->system->space.regions.allocations)
        self->freed(self, entry->owner);
    forget_signals(checker, &checker->signals);
    release_findings(checker);
    checker->system->auditor = NULL;
}

Checker *checker_attach(System *system, unsigned extras)
{
    const Config *config = system->config;
    const SimtlabDivergenceHooks *model =
        &find_mechanism("divergence.model",
                        config_text(config, parameter_named("divergence.model")))
             ->divergence;
    Checker *checker = NEW(system->arena, Checker);
    *checker = (Checker){
        .auditor.destroy = destroy,
        .system = system,
        .arena = system->arena,
        .extras = extras,
        .width = warp_width(config),
        .lanes_are_independent = model->yields,
        .real_handlers = cpu_handlers(config),
        .shortcut = cpu_shortcuts(config)->whole,
        .pasts = pasts_open(system->arena, warp_width(config)),
        .precedences = POOL_OF(system->arena, Precedence),
        .next_block = 1,
        .history_limit = simtlab_number(config, &history),
        .findings_by_place = names_create(system->arena),
    };
    for (Opcode op = 0; op < OP_COUNT; op++)
        checker->handlers[op] = compute;
    audit_launches(&checker->auditor);
    audit_allocations(&checker->auditor);
    system->auditor = &checker->auditor;
    return checker;
}
