// The skeleton of a model that runs several of a warp's paths at once. Each is a split: an entry of
// the warp's stack whose lanes no entry above holds. The other entries wait for those to
// reconverge.
#ifndef SIMTLAB_SPLITS_H
#define SIMTLAB_SPLITS_H

#include "simtlab/mechanism.h"
#include "simtlab/stack.h"

// It goes first in the model's state. Each warp has the slot of its own number, and shares the
// rest.
typedef struct {
    SimtlabGroups *groups;
    uint64_t *counts;
    SimtlabSlots spare;
    SimtlabStack *stacks;
    bool by_tag; // only splits with the same tag merge
} SimtlabSplits;

static inline SimtlabSplits simtlab_splits(const SimtlabSite *site)
{
    SimtlabStack *stacks = simtlab_allocate(site->arena, site->warps, sizeof *stacks);
    for (unsigned warp = 0; warp < site->warps; warp++)
        stacks[warp].arena = site->arena;
    SimtlabSlots spare = site->warps < SIMTLAB_MAX_SLOTS ? ~(SimtlabSlots)0 << site->warps : 0;
    return (SimtlabSplits){site->groups, site->counts, spare, stacks, false};
}

// For a rule: the slots that a scheduler has beyond one for each warp.
static inline uint64_t simtlab_spare_slots(const SimtlabConfig *config)
{
    uint64_t each =
        simtlab_setting(config, "warp.width") * simtlab_setting(config, "core.schedulers");
    uint64_t warps = (simtlab_setting(config, "core.threads") + each - 1) / each;
    return warps < SIMTLAB_MAX_SLOTS ? SIMTLAB_MAX_SLOTS - warps : 0;
}

static inline unsigned simtlab_entry_in_slot(const SimtlabStack *stack, unsigned slot)
{
    unsigned at = stack->depth - 1;
    while (!stack->entries[at].running || stack->entries[at].slot != slot)
        at--;
    return at;
}

// Whether an entry is a split, and has no lane that is parked.
static inline bool simtlab_can_run(const SimtlabStack *stack, unsigned at)
{
    SimtlabLanes elsewhere = stack->parked;
    for (unsigned above = at + 1; above < stack->depth; above++)
        elsewhere |= stack->entries[above].lanes;
    return !(stack->entries[at].lanes & elsewhere);
}

static inline uint32_t simtlab_pc_now(const SimtlabSplits *splits, const SimtlabEntry *entry)
{
    return entry->running ? simtlab_group(splits->groups, entry->slot).next->pc : entry->pc;
}

// Offers a split, if it is not on offer yet and there is a slot for it.
static inline void simtlab_run_split(SimtlabSplits *splits, unsigned warp, SimtlabEntry *entry)
{
    SimtlabSlots empty = simtlab_empty_slots(splits->groups) & (splits->spare | simtlab_bit(warp));
    if (entry->running || !empty)
        return;
    entry->running = true;
    entry->slot = (uint8_t)simtlab_first(empty);
    splits->groups->offer(splits->groups, entry->slot, entry->pc,
                          &(SimtlabPart){warp, entry->lanes}, 1);
}

static inline void simtlab_suspend_split(SimtlabSplits *splits, SimtlabEntry *entry)
{
    if (!entry->running)
        return;
    entry->pc = simtlab_pc_now(splits, entry);
    entry->running = false;
    simtlab_regroup(splits->groups, entry->slot, NULL, 0);
}

// Another split that has the same PC now, and is bound for the same place; or -1.
static inline int simtlab_find_twin(const SimtlabSplits *splits, unsigned warp, unsigned at)
{
    const SimtlabStack *stack = &splits->stacks[warp];
    SimtlabEntry own = stack->entries[at];
    own.pc = simtlab_pc_now(splits, &own);
    for (unsigned other = 0; other < stack->depth; other++) {
        SimtlabEntry twin = stack->entries[other];
        twin.pc = simtlab_pc_now(splits, &twin);
        if (other != at && (!splits->by_tag || own.tag == twin.tag) &&
            simtlab_are_together(&own, &twin) && simtlab_can_run(stack, other))
            return (int)other;
    }
    return -1;
}

// Makes one split of a split and its twin, if it has one. Entries above them move down.
static inline bool simtlab_merge_twin(SimtlabSplits *splits, unsigned warp, unsigned at)
{
    SimtlabStack *stack = &splits->stacks[warp];
    int twin = simtlab_find_twin(splits, warp, at);
    if (twin < 0)
        return false;
    SimtlabEntry *own = &stack->entries[at];
    SimtlabEntry merged = stack->entries[twin];
    if (merged.running)
        simtlab_suspend_split(splits, own);
    else
        merged = *own;
    merged.lanes = own->lanes | stack->entries[twin].lanes;
    if (merged.running)
        simtlab_regroup(splits->groups, merged.slot, &(SimtlabPart){warp, merged.lanes}, 1);
    stack->entries[at > (unsigned)twin ? at : (unsigned)twin] = merged;
    simtlab_remove(stack, at > (unsigned)twin ? (unsigned)twin : at);
    return true;
}

// The same for the split whose group is in this slot.
static inline bool simtlab_merge_in_slot(SimtlabSplits *splits, unsigned slot)
{
    unsigned warp = splits->groups->warp[slot];
    const SimtlabStack *stack = &splits->stacks[warp];
    return stack->depth > 1 && simtlab_merge_twin(splits, warp, simtlab_entry_in_slot(stack, slot));
}

// The same for every split that is not on offer. Returns how many went.
static inline unsigned simtlab_merge_twins(SimtlabSplits *splits, unsigned warp)
{
    SimtlabStack *stack = &splits->stacks[warp];
    unsigned merges = 0;
    for (unsigned at = stack->depth; at-- > 0;)
        merges += !stack->entries[at].running && simtlab_can_run(stack, at) &&
                  simtlab_merge_twin(splits, warp, at);
    return merges;
}

// Removes the splits that are finished, and says whether any of the others can run.
static inline bool simtlab_prune(SimtlabStack *stack)
{
    bool can_run = false;
    SimtlabLanes above = 0;
    for (unsigned at = stack->depth; at-- > 0;) {
        const SimtlabEntry *entry = &stack->entries[at];
        if (!entry->running && !(entry->lanes & above) && simtlab_is_finished(entry)) {
            simtlab_remove(stack, at);
            continue;
        }
        can_run |= !(entry->lanes & (above | stack->parked));
        above |= entry->lanes;
    }
    return can_run;
}

// Takes a step's group off offer, and returns its entry's place.
static inline unsigned simtlab_take_step(SimtlabStack *stack, const SimtlabStep *step)
{
    unsigned at = simtlab_entry_in_slot(stack, step->slot);
    stack->entries[at].running = stack->entries[at].in_call = false;
    simtlab_note_lanes(stack, step);
    if (step->target_count == 1)
        stack->entries[at].pc = step->targets[0].pc;
    return at;
}

// After a step. If parked lanes hold up every split, lanes that wait to reconverge go on instead.
static inline void simtlab_settle(SimtlabSplits *splits, const SimtlabStep *step)
{
    SimtlabStack *stack = &splits->stacks[step->warp];
    while (!simtlab_prune(stack)) {
        SimtlabLanes lanes = 0;
        int at = simtlab_find_unblocked(stack, stack->parked, &lanes);
        if (at < 0)
            break;
        simtlab_lift(stack, (unsigned)at, lanes);
    }
    if (step->resumed)
        simtlab_merge_twins(splits, step->warp);
}

static inline void simtlab_start_splits(void *self, unsigned warp, SimtlabLanes lanes)
{
    SimtlabSplits *splits = self;
    SimtlabEntry whole = {.reconverge = SIMTLAB_NO_PC, .lanes = lanes};
    simtlab_run_split(splits, warp, simtlab_push(&splits->stacks[warp], whole));
}

static inline void simtlab_save_splits(void *self, unsigned warp, SimtlabContext *context)
{
    SimtlabSplits *splits = self;
    SimtlabStack *stack = &splits->stacks[warp];
    for (unsigned at = 0; at < stack->depth; at++) {
        SimtlabEntry *entry = &stack->entries[at];
        if (entry->running)
            simtlab_stop_entry(entry, simtlab_withdraw(splits->groups, entry->slot, warp).pc);
    }
    simtlab_save_stack(stack, context);
}

static inline void simtlab_restore_splits(void *self, unsigned warp, SimtlabContext *context)
{
    simtlab_restore_stack(&((SimtlabSplits *)self)->stacks[warp], context);
}

static inline bool simtlab_describe_splits(const void *self, unsigned warp, unsigned index,
                                           SimtlabPath *path)
{
    return simtlab_describe_entry(&((const SimtlabSplits *)self)->stacks[warp], index, path);
}

#endif
