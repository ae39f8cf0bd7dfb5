// What the files that make up a core's pipeline ask of one another.
#ifndef CORE_PIPELINE_H
#define CORE_PIPELINE_H

#include "core/state.h"

// core.c
Request *core_send(Core *core, RequestKind kind, const Footprint *footprint, Purpose purpose);
// The same on behalf of a warp, which may be NULL.
Request *warp_send(Core *core, const WarpSlot *warp, RequestKind kind, const Footprint *footprint,
                   Purpose purpose);
bool crossbar_full(const Core *core);
// For a client: sends a request, or returns NULL if it cannot go in this cycle.
Request *client_send(Core *core, Client *client, RequestKind kind, const Footprint *footprint);
// The cycle is after this one.
void client_wake_at(Core *core, Client *client, uint64_t cycle);
// From an effect, for a cycle at least a window after its own.
void core_post(Core *core, Client *client, uint64_t cycle);
WarpSlot *warp_slot(const Core *core, unsigned slot);

// blocks.c
void blocks_create(Core *core);
void start_block(Core *core, Block *block);
// The steps of starting and finishing, for a block that is preempted. One that resumes does not
// start its warps' lanes, and one that has been vacated is not counted as finished.
void place_block(Core *core, Block *block, bool resumes);
void vacate_block(Core *core, BlockSlot *slot);
void return_block(Core *core, Block *block);
// Counts the time that its blocks have been resident so far.
void blocks_settle(Core *core, uint64_t now);
// Tells the sink of the blocks that a kernel leaves unfinished.
void blocks_abandon(const Core *core, uint64_t now, const Kernel *kernel);
void finish_block_if_done(Core *core, BlockSlot *slot);
// For a warp with no live lanes.
void note_exit(Core *core, WarpSlot *warp);
void release_from_barrier(Core *core, Block *block);

// groups.c
void groups_create(Scheduler *scheduler);
void vacate_group(Group *group);
// Works out again whether the group can issue.
void refresh_group(Group *group);
void refresh_warp(const WarpSlot *warp);
// The same for every group of these parts' warps.
void refresh_parts(Scheduler *scheduler, const SimtlabPart *parts, unsigned count);

// Keeps all of a warp from issuing until a later cycle.
void hold_warp(WarpSlot *warp, uint64_t until, Stall reason);

// tensor.c and texture.c. Each gives the schedulers their Unit of its kind, whose `free` it keeps.
// Each instruction, whether or not any lane ran, comes with its write-back, whose cycle is that of
// its operands. If it writes a register, the unit puts that event on the wheel.
void tensor_create(Core *core);
void tensor_issue(Core *core, Event result, const Outcome *outcome);
void texture_create(Core *core);
void texture_issue(Core *core, Event result, const Outcome *outcome);

// async.c: committing a group of copies, or waiting for some.
void issue_async_wait(Core *core, WarpSlot *warp, const Instruction *instruction,
                      SimtlabLanes lanes);

// cluster.c
void announce_arrivals(Block *block, uint64_t arrivals);

// fetch.c
void fetch_create(Core *core, bool always_hits);
void fetch(Scheduler *scheduler);
void fetch_fill(Core *core, const Footprint *footprint);

// scheduler.c
void schedulers_create(Core *core);
void *create_in_scheduler(const Core *core, const SimtlabParameter *seam, SimtlabSite site);
void issue_or_stall(Scheduler *scheduler);

// issue.c. True if the group may go straight on to its next instruction.
bool issue_group(Group *group);

// write_back.c
void write_back(Core *core, Event *event);
void free_sources(const Event *event);

// look_ahead.c: prepares the host's cache for the core to run.
void look_ahead(const Core *core, uint64_t from, uint64_t until);

// The same for the sources of a group's next instruction.
static inline void fetch_registers(const Group *group)
{
    const Warp *warp = group->scheduler->warps[group->parts->warp].warp;
    const SimtlabInstruction *next = &group->instruction->timing;
    for (unsigned i = 0; i < next->read_count; i++)
        if (next->reads[i] >= SIMTLAB_PREDICATES)
            fetch_lines(register_row(warp, next->reads[i] - SIMTLAB_PREDICATES), sizeof(Strip));
}

// paths.c
void count_lanes(Core *core, unsigned lanes);
void count_branch(const WarpSlot *warp, const Instruction *jump, unsigned ways);
// These lanes have been offered together.
void count_regrouping(const WarpSlot *warp, SimtlabLanes lanes);

// operands.c. All but the first are for a scheduler that has stages.
void operands_create(Scheduler *scheduler, SimtlabSite site);
void operands_start(const WarpSlot *warp);
void operands_leave(const WarpSlot *warp);
// Of a group that waits for nothing else.
unsigned operands_state(const Group *group);
// As regfile_read and regfile_write. The first is for any scheduler.
uint64_t operands_read_directly(const Group *group);
uint64_t operands_read(const Group *group, bool *scalar);
uint64_t operands_write(Event *event);

// progress.c, for a scheduler that has stages.
void operands_admit(Scheduler *scheduler, SimtlabSlots admitted);
// The load/store unit has sent all of an instruction that has no results.
void operands_sent(const MemoryOp *op);

// stages.c
void stages_tick(Core *core);

// fence.c
void issue_fence(Core *core, WarpSlot *warp, const Instruction *fence);
void fence_note_issued(MemoryOp *op);
void fence_note_done(Core *core, MemoryOp *op);

// pauses.c
void issue_sleep(Core *core, WarpSlot *warp, const Instruction *sleep, SimtlabLanes lanes);
void issue_service(Core *core, WarpSlot *warp, const Instruction *call, SimtlabLanes lanes);
// Holds a warp until its instruction, which has a result, is released and writes that back.
void suspend_warp(WarpSlot *warp, Stall reason);
void release_warp(Event result, uint64_t cycle);

// spills.c: transfers through the L1 for a scheduler's warps, to addresses from `start` on.
SimtlabSpills *spills_open(Scheduler *scheduler, Arena *arena, uint64_t start,
                           SimtlabTransferred *transferred, void *self);

// transactions.c
void issue_transaction(Core *core, Event result);
void transactions_note_issue(Core *core, const WarpSlot *warp, const Instruction *instruction);

// worklist.c, for a program that has one. The first is called as a block is sent.
void worklist_prepare(Core *core, Block *block);
void worklist_note_block(Core *core, const Block *block);
void worklist_note_exit(Core *core, const Warp *warp);
void issue_worklist(Core *core, Event result);

// locality.c
uint64_t owner_of(const WarpSlot *warp);

// slots.c
static inline Profile *profile_of(const Kernel *kernel, const Instruction *instruction)
{
    return &kernel->profile[instruction->timing.pc];
}

// False if they were going there already.
bool charge_slots(Scheduler *scheduler, Stall stall, Profile *blamed);
void use_slot(Scheduler *scheduler);
void settle_slots(Scheduler *scheduler, uint64_t until);

// profile.c
Profile *awaited_by(const Group *group);

// probe.c. The first is for a core that is being sent a block, and the rest for one with a probe.
void probe_offer(Core *core, uint64_t arrival);
void probe_before_issue(Core *core);
void probe_issued(Core *core, Event result, uint64_t operands_ready);
// Its cycle has been put off if it cannot write yet.
void probe_writing(Core *core, const Event *event);

// units.c
void units_create(Core *core);
// For a group that is ready, in a scheduler that has stages.
void choose_unit(const Group *group);
// The cycle from which a ready group's arithmetic unit could take it.
uint64_t unit_free_for(const Group *group);
// The ready groups whose units are busy. The scheduler will wake when the first is free.
SimtlabSlots lacking_units(Scheduler *scheduler);
// Occupies the unit of the group's instruction. Returns the cycles from its operands to its result.
unsigned use_unit(const Group *group, bool scalar);

// lsu.c
Lsu *lsu_create(Core *core);
bool lsu_has_fixed_latency(const Lsu *lsu);
// How long a client's request takes where there is no memory hierarchy to send it to; else zero.
uint64_t client_fixed_latency(const Core *core);
MemoryOp *lsu_new_op(Lsu *lsu, const Instruction *instruction, Access **access);
void lsu_accept(Lsu *lsu, MemoryOp *op, const Event *write_back, uint64_t operands_ready);
// In joined.c: the operation travels with one that has just been accepted.
void lsu_join(MemoryOp *first, MemoryOp *op, const Event *write_back);
void lsu_free_op(Lsu *lsu, MemoryOp *op);
void lsu_tick(Lsu *lsu);
// In page_faults.c. False unless it was waiting for a page.
bool lsu_forget_fault(Lsu *lsu);
// Counts the time that it has been blocked so far.
void lsu_settle(Lsu *lsu, uint64_t now);
void lsu_reply(Lsu *lsu, const Request *request);
void lsu_invalidate(Lsu *lsu, bool keep_dirty);
// In carveout.c: the blocks of a kernel that needs this much shared memory are about to start.
void lsu_carve_out(Lsu *lsu, uint64_t shared_bytes);
bool lsu_is_empty(const Lsu *lsu);

#endif
