#include "core/lending.h"

#include "core/lsu/lsu.h"
#include "core/seams/policies.h"

typedef struct {
    Client client; // first, so that waking finds the rest
    Core *core;
    const BlockSlot *slot;
} ExitReport;

struct Loan {
    Core *core;
    unsigned block_slots;
    ExitReport *reports; // by block slot
    Path *paths;         // by warp slot
    void (*own_offer)(SimtlabGroups *groups, unsigned slot, uint32_t pc, const SimtlabPart *parts,
                      unsigned part_count);
};

// The models of real GPUs offer each warp one whole path at a time, in the slot of its own number.
bool core_can_lend(const Core *core)
{
    return core->schedulers->divergence->is_in_traces && !core->schedulers->stages;
}

bool core_is_probed(const Core *core)
{
    return core->probe;
}

unsigned core_live_warps(const Core *core)
{
    return core->resident_warps - core->exited_warps;
}

Block *core_block(const Core *core, unsigned slot)
{
    return core->blocks[slot].block;
}

void core_warm(const Core *core, UntimedAccess load)
{
    if (core->lsu->l1)
        cache_warm(core->lsu->l1, load.line, load.sectors, 0);
}

static void notice_exits(Client *client)
{
    const ExitReport *report = (ExitReport *)client;
    const BlockSlot *slot = report->slot;
    for (unsigned i = 0; slot->block && i < slot->block->grid->block_warps; i++)
        if (!slot->block->warps[i].live)
            note_exit(report->core, warp_slot(report->core, slot->block->warps[i].slot));
}

Loan *loan_create(Arena *arena, Core *core)
{
    unsigned block_slots = (unsigned)simtlab_setting(core->chip->config, "core.blocks");
    Loan *loan = NEW(arena, Loan);
    *loan = (Loan){
        .core = core,
        .block_slots = block_slots,
        .reports = NEW_ARRAY(arena, ExitReport, block_slots),
        .paths =
            NEW_ARRAY(arena, Path, (size_t)core->scheduler_count * core->schedulers->warp_count),
        .own_offer = core->schedulers->public.offer,
    };
    for (unsigned i = 0; i < block_slots; i++)
        loan->reports[i] = (ExitReport){{.wake = notice_exits}, core, &core->blocks[i]};
    return loan;
}

static void offer_to_borrower(SimtlabGroups *groups, unsigned slot, uint32_t pc,
                              const SimtlabPart *parts, unsigned part_count)
{
    (void)part_count;
    const Scheduler *scheduler = (Scheduler *)groups;
    const WarpSlot *warp = &scheduler->warps[slot];
    scheduler->core->loan->paths[warp->index] = (Path){&warp->warp->grid->code[pc], parts->lanes};
}

static void wake(Core *core, uint64_t now)
{
    core->now = now;
    *core->alarm = smaller(*core->alarm, now * core->chip->periods.core);
}

void loan_begin(Loan *loan, uint64_t now)
{
    Core *core = loan->core;
    wake(core, now);
    core->loan = loan;
    for (unsigned i = 0; i < core->scheduler_count; i++) {
        Scheduler *scheduler = &core->schedulers[i];
        scheduler->public.offer = offer_to_borrower;
        EACH_BIT (slot, ~scheduler->in_state[GROUP_EMPTY]) {
            const Group *group = &scheduler->groups[slot];
            loan->paths[scheduler->warps[slot].index] = (Path){group->instruction, group->lanes};
            simtlab_regroup(&scheduler->public, slot, NULL, 0);
        }
    }
}

bool loan_is_ready(const Loan *loan)
{
    const Core *core = loan->core;
    if (core->requests.in_use || core->wheel.events.in_use || !lsu_is_empty(core->lsu) ||
        mailbox_next(&core->inbox) != NEVER)
        return false;
    for (const BlockSlot *slot = core->blocks; slot < core->blocks + loan->block_slots; slot++)
        if (slot->block && (slot->in_flight || slot->block->unsettled))
            return false;
    return true;
}

void loan_empty_l1(const Loan *loan)
{
    lsu_invalidate(loan->core->lsu, true);
}

Path *loan_path(Loan *loan, const Warp *warp)
{
    return &loan->paths[warp->slot];
}

void loan_report_work(Loan *loan, uint64_t instructions)
{
    loan->core->load.work += instructions;
}

void loan_report_exits(Loan *loan, unsigned slot, uint64_t now, uint64_t delay)
{
    wake(loan->core, now);
    client_wake_at(loan->core, &loan->reports[slot].client, now + 1 + delay);
}

static void take_back(Loan *loan, const Warp *values)
{
    Core *core = loan->core;
    WarpSlot *warp = warp_slot(core, values->slot);
    Path *path = loan_path(loan, values);
    if (core->policies)
        policies_update_warp(core, warp);
    if (path->lanes)
        loan->own_offer(&warp->scheduler->public, warp->number, path->next->timing.pc,
                        &(SimtlabPart){warp->number, path->lanes}, 1);
    path->lanes = 0;
}

void loan_end(Loan *loan, uint64_t now)
{
    Core *core = loan->core;
    wake(core, now);
    core->loan = NULL;
    for (unsigned i = 0; i < core->scheduler_count; i++)
        core->schedulers[i].public.offer = loan->own_offer;
    for (BlockSlot *slot = core->blocks; slot < core->blocks + loan->block_slots; slot++) {
        if (!slot->block)
            continue;
        slot->block->site = (Site){core, announce_arrivals};
        slot->block->released = 0;
        for (unsigned i = 0; i < slot->block->grid->block_warps; i++)
            take_back(loan, &slot->block->warps[i]);
    }
}
