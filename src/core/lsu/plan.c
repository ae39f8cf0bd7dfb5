// What the instruction at the head of the load/store queue has to do: its passes through shared
// memory, and its transactions.
#include "core/lsu/lsu.h"
#include "ir/gcn.h"

SIMTLAB_COUNTER(shared_accesses, "shared.accesses", "instructions", "That used shared memory");
SIMTLAB_COUNTER(bank_conflicts, "shared.bank_conflicts", "passes",
                "Extra passes that conflicts caused");
SIMTLAB_COUNTER(local_sectors, "local.sectors", "sectors", "Of local memory, read or written");

typedef struct {
    const SimtlabCounter *instructions, *transactions, *sectors;
} Traffic;

#define TRAFFIC(kind)                                                                        \
    SIMTLAB_COUNTER(kind##_count, "global." #kind "s", "instructions", "Global " #kind "s"); \
    SIMTLAB_COUNTER(kind##_transactions, "global." #kind "_transactions", "transactions",    \
                    "That global " #kind "s coalesced into, of 32 to 128 bytes");            \
    SIMTLAB_COUNTER(kind##_sectors, "global." #kind "_sectors", "sectors",                   \
                    "32-byte sectors that global " #kind "s asked for, after coalescing");   \
    static const Traffic kind##_traffic = {&kind##_count, &kind##_transactions, &kind##_sectors}

TRAFFIC(load);
TRAFFIC(store);
TRAFFIC(atomic);

static void count_traffic(const Lsu *lsu, const Access *access)
{
    uint64_t *counts = lsu->core->counts;
    OpClass class = class_of(access->instruction);
    const Traffic *traffic = class == CLASS_ATOMIC  ? &atomic_traffic
                             : class == CLASS_STORE ? &store_traffic
                                                    : &load_traffic;
    simtlab_count(counts, traffic->instructions, access->global != 0);
    for (unsigned i = 0; i < lsu->transactions.count; i++) {
        const Transaction *transaction = &lsu->transactions.items[i];
        unsigned sectors = count_sectors(transaction->footprint.sectors);
        if (transaction->space == SPACE_GLOBAL) {
            simtlab_count(counts, traffic->transactions, 1);
            simtlab_count(counts, traffic->sectors, sectors);
        } else if (transaction->space == SPACE_LOCAL) {
            simtlab_count(counts, &local_sectors, sectors);
        }
    }
}

static uint64_t local_start(const Core *core, const Warp *warp)
{
    uint64_t slot = warp->slot;
    uint64_t index = slot * core->chip->core_count + core->number;
    return LOCAL_START + index * warp->grid->width * warp->grid->local_bytes;
}

static void pass_through_banks(Lsu *lsu, MemoryOp *op, unsigned passes)
{
    uint64_t last = lsu->core->now + (uint64_t)(passes - 1) * lsu->pass_cycles;
    op->write_back.cycle = last + lsu->shared_latency;
    lsu->free = last + lsu->pass_cycles;
}

static unsigned passes_through_l1(const Lsu *lsu, const Access *access)
{
    unsigned lines = lsu->transactions.count;
    if (lsu->lookups == 1 || lines < 2 || !lsu->l1 || access->local || access->constant ||
        lsu->ideals.coalescing || is_strong(access->instruction))
        return lines;
    unsigned banked = bank_passes(&lsu->coalescer, access, access->global).passes;
    return (unsigned)smaller(larger(divide_up(lines, lsu->lookups), banked), lines);
}

static void separate_tenants(Transactions *transactions, const Grid *grid)
{
    for (Transaction *each = transactions->items; each < transactions->items + transactions->count;
         each++)
        each->footprint.line = tenants_line(grid, each->footprint.line);
}

void lsu_plan(Lsu *lsu, MemoryOp *op)
{
    Core *core = lsu->core;
    const Access *access = &op->access;
    Access merged;
    lsu->planned = true;
    lsu->planned_at = core->now;
    op->address_wait -= (unsigned)smaller(op->address_wait, core->now - op->operands_ready);
    lsu->global = lsu->missed = 0;
    lsu->next_transaction = lsu->transactions.count = 0;
    OpClass class = class_of(op->write_back.instruction);
    if (class == CLASS_SHUFFLE) {
        pass_through_banks(lsu, op, 1);
        return;
    }
    if (op->joined) {
        merge_accesses(core, op, &merged);
        access = &merged;
    }
    lsu->global = access->global;
    if (class > CLASS_SHUFFLE && !(access->shared | access->global))
        pass_through_banks(lsu, op, 1);
    if (access->shared) {
        BankPasses banks = bank_passes(&lsu->coalescer, access, access->shared);
        // A pair's halves are the same distance apart in every lane, and so conflict alike.
        if (access->instruction->gcn && gcn_has(access->instruction->gcn, GCN_PAIR))
            banks = (BankPasses){2 * banks.passes, 2 * banks.conflicts};
        if (lsu->ideals.banks && class != CLASS_ATOMIC)
            banks = (BankPasses){banks.passes - banks.conflicts, 0};
        if (core->sink->profiles)
            profile_passes(op, banks);
        simtlab_count(core->counts, &shared_accesses, 1);
        simtlab_count(core->counts, &bank_conflicts, banks.conflicts);
        lsu_replay(lsu, op, banks.conflicts);
        pass_through_banks(lsu, op, banks.passes);
    }
    if (access->global | access->constant)
        coalesce(&lsu->coalescer, access, &lsu->transactions);
    // A line that is left out could not be kept in order with a strong access.
    if (lsu->ideals.coalescing && access->global && !access->constant && !lsu->strong_count &&
        !is_strong(access->instruction))
        pack_transactions(&lsu->transactions, access);
    if (core->has_tenants)
        separate_tenants(&lsu->transactions, op->write_back.warp->warp->grid);
    for (MemoryOp *part = op; part; part = part->joined) {
        if (part->access.local)
            coalesce_local(&lsu->coalescer, &part->access, local_start(core, part->access.warp),
                           &lsu->transactions);
        if (part->access.remote)
            send_remote_lanes(core, part);
    }
    for (unsigned i = 1; lsu->l1 && i < lsu->transactions.count; i++)
        cache_expect(lsu->l1, lsu->transactions.items[i].footprint.line);
    lsu->passes = passes_through_l1(lsu, access);
    if (lsu->transactions.count)
        count_traffic(lsu, access);
    if (lsu->transactions.count && core->sink->profiles)
        profile_request(lsu, op, access);
    if (class > CLASS_SHUFFLE)
        async_plan(core, op);
}
