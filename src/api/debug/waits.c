// Why a warp is not issuing. The reasons have the names that the pipeline diagram gives them.
#include <string.h>

#include "api/debug/session.h"
#include "core/lsu/lsu.h"
#include "core/measures/waits.h"
#include "core/preemption/context.h"
#include "core/seams/operands.h"

static const Instruction *blocker_of(const WarpSlot *slot, SimtlabLanes lanes,
                                     const SimtlabInstruction *next)
{
    const Scheduler *scheduler = slot->scheduler;
    return (const Instruction *)scheduler->dependencies->blocker( // its timing comes first
        scheduler->dependency_state, (SimtlabPart){slot->number, lanes}, next);
}

// A policy that goes by registers can say what an instruction that read only this register would
// wait for.
const Instruction *writer_of(const Warp *warp, SimtlabLanes lanes, unsigned reg)
{
    const WarpSlot *slot = slot_of(warp);
    const Scheduler *scheduler = slot->scheduler;
    if (scheduler->dependencies->writer)
        return (const Instruction *)scheduler->dependencies->writer(
            scheduler->dependency_state, (SimtlabPart){slot->number, lanes}, reg);
    SimtlabInstruction reader = {.read_count = 1, .reads = &(uint16_t){(uint16_t)reg}};
    return blocker_of(slot, lanes, &reader);
}

static const char *progress_text(Debugger *debugger, const WarpSlot *slot, SimtlabLanes lanes,
                                 const Instruction *writer)
{
    const Core *core = slot->scheduler->core;
    unsigned position = 1;
    for (const MemoryOp *op = core->lsu->head; op; op = op->next, position++)
        for (const MemoryOp *part = op; part; part = part->joined)
            if (part->write_back.warp == slot && part->write_back.instruction == writer &&
                part->write_back.lanes & lanes)
                return TEXT(debugger, "number %u in the load/store queue", position);
    for (unsigned spoke = 0; spoke < WHEEL_SPOKES; spoke++)
        for (const Event *event = core->wheel.spokes[spoke]; event; event = event->next)
            if (event->warp == slot && event->instruction == writer && event->lanes & lanes)
                return TEXT(debugger, "due in cycle %" PRIu64, event->cycle);
    if (writer->op == OP_MBARRIER_TRY)
        return "suspended on its mbarrier";
    return writer->timing.leaves_core ? "waiting for the memory system" : "still in its unit";
}

static bool has_register(const uint16_t *registers, unsigned count, unsigned reg)
{
    while (count--)
        if (registers[count] == reg)
            return true;
    return false;
}

static const char *operand_text(Debugger *debugger, const Group *group, SimtlabPart part)
{
    const WarpSlot *slot = &group->scheduler->warps[part.warp];
    const SimtlabInstruction *next = &group->instruction->timing;
    const Instruction *writer = blocker_of(slot, part.lanes, next);
    if (!writer)
        return NULL;
    const char *names = NULL;
    bool reads = false;
    for (unsigned i = 0; i < writer->timing.write_count; i++) {
        unsigned reg = writer->timing.writes[i];
        bool is_read = has_register(next->reads, next->read_count, reg);
        if (is_read || has_register(next->writes, next->write_count, reg))
            names = TEXT(debugger, "%s%s%s", names ? names : "", names ? ", " : "",
                         register_text(debugger, reg));
        reads |= is_read;
    }
    const char *otherwise = group->scheduler->dependencies->completed
                                ? counter_wait_text(debugger, group->instruction, writer)
                            : group->scheduler->dependencies->issued
                                ? "its control bits wait for"
                                : "the scoreboard has no room until the end of";
    return TEXT(debugger, "%s %s, %s",
                !names  ? otherwise
                : reads ? TEXT(debugger, "needs %s from", names)
                        : TEXT(debugger, "would overwrite %s of", names),
                instruction_text(debugger, writer),
                progress_text(debugger, slot, part.lanes, writer));
}

static const char *barrier_wait_text(Debugger *debugger, const Warp *warp)
{
    for (unsigned i = 0; i < BLOCK_BARRIERS; i++)
        if (warp->block->barriers[i].waiting & warp_bit(warp->index))
            return TEXT(debugger, "waits at %s", barrier_text(debugger, warp->block, i));
    return "waits at its cluster's barrier";
}

static const char *hold_text(Debugger *debugger, const WarpSlot *slot)
{
    const Instruction *last = trail_of(debugger, slot->warp)->last;
    if (slot->held_for == STALL_TRANSACTION)
        return last && last->op == OP_TX_BEGIN ? "waits to begin a transaction"
                                               : "waits for its transactions to commit";
    if (slot->held_for == STALL_WORKLIST)
        return "waits for work items";
    if (slot->held_until == NEVER)
        return TEXT(debugger, "waits for its asynchronous copies, with %u in flight", slot->copies);
    const char *what = slot->held_for == STALL_BARRIER      ? "its barrier has opened, and holds it"
                       : slot->held_for == STALL_DEPENDENCY ? "a stall count holds it"
                       : slot->held_for == STALL_FETCH      ? "its block is being started"
                       : slot->held_for == STALL_ASYNC      ? "waits for its matrix products"
                       : last && last->op == OP_SERVICE
                           ? TEXT(debugger, "calls %s", last->service->name)
                           : "sleeps";
    return TEXT(debugger, "%s until cycle %" PRIu64, what, slot->held_until);
}

static const char *fence_text(Debugger *debugger, const Group *group, const WarpSlot *slot)
{
    unsigned own = slot->memory_ops - slot->copies;
    const StrongOps *strong = &slot->home->strong;
    if (group->instruction->timing.fence && own)
        return TEXT(debugger, "waits for its own accesses, with %u in flight", own);
    if (slot->fence_awaits > strong->done)
        return "waits for its block's earlier atomic and volatile accesses";
    return "gives way to a fence on another path of its warp";
}

static const char *fetch_text(const Group *group)
{
    const Scheduler *scheduler = group->scheduler;
    if (scheduler->hungry & simtlab_bit(group->slot))
        return "its instruction buffer is empty, and waits its turn to be filled";
    return scheduler->fetch_stalled & simtlab_bit(group->slot)
               ? "the instruction cache can take no more misses"
               : "its instruction missed in the instruction cache";
}

static const char *stage_text(Debugger *debugger, const Group *group)
{
    const char *names = NULL;
    EACH_STAGE_WITH (holds, group->scheduler)
        if (stage->stall == group->state)
            names = TEXT(debugger, "%s%s%s=%s", names ? names : "", names ? " or " : "",
                         stage->mechanism->seam, stage->mechanism->name);
    return names ? TEXT(debugger, "%s holds it back", names)
                 : "waits for another warp of its group";
}

static const char *wait_text(Debugger *debugger, const Group *group)
{
    if (group->state == STALL_FETCH && !group->buffered)
        return fetch_text(group);
    if (group->state == STALL_BRANCH)
        return TEXT(debugger, "its jump takes effect in cycle %" PRIu64, group->not_before);
    if (group->state == STALL_THROTTLE)
        return "a policy, such as warp.throttle, bars it from this kind of instruction";
    for (const SimtlabPart *part = group->parts; part < group->parts + group->part_count; part++) {
        const WarpSlot *slot = &group->scheduler->warps[part->warp];
        if (group->state == STALL_BARRIER && slot->warp->at_barrier)
            return barrier_wait_text(debugger, slot->warp);
        if (group->state == slot->held_for && slot->held_until >= debugger->system->now)
            return hold_text(debugger, slot);
        if (group->state == STALL_FENCE)
            return fence_text(debugger, group, slot);
        const char *operand = operand_text(debugger, group, *part);
        if (operand)
            return operand;
    }
    return stage_text(debugger, group);
}

static const char *because(Debugger *debugger, unsigned reason, const char *detail)
{
    return TEXT(debugger, "%s: %s", wait_name(reason), detail);
}

static const char *choice_text(Debugger *debugger, const Scheduler *scheduler)
{
    const Group *chosen = debugger->issuing;
    uint64_t now = debugger->system->now;
    if (chosen && chosen->scheduler == scheduler)
        return TEXT(debugger, "ready, but %s has been chosen",
                    warp_text(debugger, scheduler->warps[chosen->parts[0].warp].warp));
    if (scheduler->accounted > now)
        return "ready, but this cycle's slot has been used";
    return TEXT(debugger, "ready, as one of %u for the slot in cycle %" PRIu64,
                count_bits(scheduler->ready),
                round_up(now, simtlab_bit(scheduler->core->slot_shift)));
}

// For a group that is ready, in the order that a scheduler asks.
static const char *ready_text(Debugger *debugger, const Group *group)
{
    const Scheduler *scheduler = group->scheduler;
    const Core *core = scheduler->core;
    uint64_t now = debugger->system->now;
    unsigned unit = group->instruction->timing.unit;
    uint64_t until = regfile_collector_free(scheduler->registers);
    if (scheduler->replays)
        return because(debugger, STALL_REPLAY,
                       TEXT(debugger, "a memory instruction takes the next %u slot%s",
                            scheduler->replays, plural(scheduler->replays)));
    if (until > now)
        return because(debugger, STALL_COLLECTOR,
                       TEXT(debugger, "no unit is free until cycle %" PRIu64, until));
    if (unit == SIMTLAB_UNIT_MEMORY && core->lsu_full)
        return because(debugger, STALL_LSU, "the load/store queue is full");
    if (unit == SIMTLAB_UNIT_MEMORY && scheduler->address_free > now + core->address_backlog)
        return because(debugger, STALL_LSU, "its scheduler's address stage is full");
    until = unit < SIMTLAB_UNIT_MEMORY ? unit_free_for(group) : 0;
    if (until > now)
        return because(
            debugger, STALL_UNIT,
            TEXT(debugger, "its %s unit is busy until cycle %" PRIu64, UNIT_NAMES[unit], until));
    if (scheduler->stall == STALL_THROTTLE && scheduler->wake > now && scheduler->wake != NEVER)
        return because(debugger, STALL_THROTTLE, "warp.scheduler has not admitted it");
    return because(debugger, WAIT_FOR_SCHEDULER, choice_text(debugger, scheduler));
}

static const char *group_text(Debugger *debugger, const Group *group)
{
    if (group == debugger->issuing)
        return "it is about to issue";
    if (group->state < GROUP_READY)
        return because(debugger, group->state, wait_text(debugger, group));
    return group->scheduler->core->halted ? "its core has stopped at the fault"
                                          : ready_text(debugger, group);
}

static const char *unoffered_text(Debugger *debugger, const Warp *warp)
{
    unsigned live = warp->block->live_warps;
    unsigned in_flight = slot_of(warp)->home->in_flight;
    if (!warp->live)
        return because(
            debugger, STALL_DRAIN,
            TEXT(debugger,
                 "it has exited, and its block has %u live warp%s and %u instruction%s in flight",
                 live, plural(live), in_flight, plural(in_flight)));
    if (warp->block->context && warp->block->context->phase == CONTEXT_STOPPING)
        return because(debugger, STALL_DRAIN,
                       TEXT(debugger,
                            "its block is being preempted, and has %u instruction%s in flight",
                            in_flight, plural(in_flight)));
    if (warp->at_barrier)
        return because(debugger, STALL_BARRIER, barrier_wait_text(debugger, warp));
    return because(debugger, WAIT_FOR_DIVERGENCE,
                   "the model offers none of its lanes; see 'info stack'");
}

// A line for each of its groups.
static void show_groups(Debugger *debugger, const Warp *warp, const char *label, bool with_places)
{
    const WarpSlot *slot = slot_of(warp);
    if (!slot->groups)
        SAY(debugger, "%s%s\n", label, unoffered_text(debugger, warp));
    EACH_BIT (number, slot->groups) {
        const Group *group = &slot->scheduler->groups[number];
        SAY(debugger, "%s", label);
        if (with_places)
            SAY(debugger, "lanes %s at pc %u, %s; ",
                lanes_text(debugger, warp, lanes_in_group(group, warp)),
                group->instruction->timing.pc,
                place_text(debugger, source_place(group->instruction)));
        SAY(debugger, "%s\n", group_text(debugger, group));
    }
}

void show_waits(Debugger *debugger, const Warp *warp)
{
    const Group *own = group_with(warp, debugger->lane);
    const WarpSlot *slot = slot_of(warp);
    if (own)
        SAY(debugger, "  %s\n", group_text(debugger, own));
    else
        show_groups(debugger, warp, slot->groups ? "  meanwhile, " : "  ", true);
}

bool debug_why(Debugger *debugger, char *rest)
{
    if (*rest)
        return info_warps(debugger, rest);
    const Warp *warp = need_warp(debugger);
    if (!warp)
        return false;
    const Trail *trail = trail_of(debugger, warp);
    SAY(debugger, "%s, on scheduler %u of core %u\n", warp_text(debugger, warp),
        slot_of(warp)->scheduler->number, warp->block->core);
    if (trail->last)
        SAY(debugger, "  last issued %s in cycle %" PRIu64 "\n",
            instruction_text(debugger, trail->last), trail->last_cycle);
    show_groups(debugger, warp, "  ", true);
    if (warp->parked && !warp->at_barrier)
        SAY(debugger, "  lanes %s wait for others of the warp, the first at %s\n",
            lanes_text(debugger, warp, warp->parked),
            instruction_text(debugger, warp->waits_at[simtlab_first(warp->parked)]));
    return true;
}

bool info_warps(Debugger *debugger, char *rest)
{
    Filter filter = {0};
    bool of_all = strcmp(rest, "all") == 0;
    const Warp *focus = of_all || read_filter(debugger, rest, &filter) ? need_warp(debugger) : NULL;
    if (!focus)
        return false;
    unsigned shown = 0;
    Warps warps = resident_warps(debugger);
    EACH (entry, warps) {
        const Warp *warp = *entry;
        if (filter.given ? !lanes_matching(&filter, warp)
                         : !of_all && core_of(warp) != core_of(focus))
            continue;
        show_groups(debugger, warp,
                    TEXT(debugger, "%c core %u %s: ", warp == focus ? '*' : ' ', warp->block->core,
                         warp_text(debugger, warp)),
                    true);
        shown++;
    }
    return shown || COMPLAIN(debugger, "no resident thread has%s", filter_text(debugger, &filter));
}

bool info_scoreboard(Debugger *debugger, char *rest)
{
    const Warp *warp = expect_end(debugger, rest) ? need_warp(debugger) : NULL;
    if (!warp)
        return false;
    unsigned shown = 0;
    for (unsigned reg = 0; reg < SIMTLAB_PREDICATES + warp->grid->launch.program->registers; reg++)
        for (SimtlabLanes left = low_bits(warp->grid->width); left;) {
            const Instruction *writer = writer_of(warp, left & -left, reg);
            SimtlabLanes lanes = left & -left;
            EACH_BIT (lane, left)
                lanes |= (uint64_t)(writer_of(warp, simtlab_bit(lane), reg) == writer) << lane;
            left &= ~lanes;
            shown += writer != NULL;
            if (writer)
                SAY(debugger, "%-4s lanes %s  from %s, %s\n", register_text(debugger, reg),
                    lanes_text(debugger, warp, lanes), instruction_text(debugger, writer),
                    progress_text(debugger, slot_of(warp), lanes, writer));
        }
    if (!shown)
        SAY(debugger, "No register of %s waits to be written\n", warp_text(debugger, warp));
    return true;
}
