// What each instruction did, beyond its slots, for a run that is being profiled.
#include "core/lsu/lsu.h"

// A core remembers this many lines that its blocks have read: more than shared memory could keep.
enum { PAST_READS = 2048 };

typedef struct PastRead {
    uint64_t key; // of the launch, the block and the line
    uint32_t bytes[LINE_SECTORS];
} PastRead;

static unsigned count_bytes(const Footprint *footprint)
{
    unsigned bytes = 0;
    EACH_BIT (sector, footprint->sectors)
        bytes += count_bits(footprint->bytes[sector]);
    return bytes;
}

unsigned fewest_sectors(const Transactions *transactions)
{
    unsigned bytes = 0;
    for (unsigned i = 0; i < transactions->count; i++)
        bytes += count_bytes(&transactions->items[i].footprint);
    return (unsigned)divide_up(bytes, SECTOR_BYTES);
}

static Profile *profile_of_op(const MemoryOp *op)
{
    return profile_of(op->write_back.warp->home->kernel, op->write_back.instruction);
}

void profile_passes(const MemoryOp *op, BankPasses banks)
{
    profile_of_op(op)->passes += banks.passes;
    profile_of_op(op)->conflicts += banks.conflicts;
}

// Notes the read, and returns how many of its bytes the block has lately read.
static unsigned bytes_read_before(Lsu *lsu, const Warp *warp, const Footprint *footprint)
{
    if (!lsu->past_reads)
        lsu->past_reads = NEW_ARRAY(lsu->core->chip->arena, PastRead, PAST_READS);
    uint64_t key =
        mix(mix(mix(0, warp->grid->launch.number), warp->block->number), footprint->line);
    PastRead *past = &lsu->past_reads[(key >> 32) % PAST_READS];
    if (past->key != key)
        *past = (PastRead){.key = key};
    unsigned bytes = 0;
    EACH_BIT (sector, footprint->sectors) {
        uint32_t again = past->bytes[sector] & footprint->bytes[sector];
        bytes += again ? count_bits(again) : 0;
        past->bytes[sector] |= footprint->bytes[sector];
    }
    return bytes;
}

void profile_request(Lsu *lsu, const MemoryOp *op, const Access *access)
{
    const Transactions *transactions = &lsu->transactions;
    const Instruction *instruction = op->write_back.instruction;
    Profile *profile = profile_of_op(op);
    profile->transactions += transactions->count;
    if (transactions->items[0].space == SPACE_CONST)
        return;
    profile->requests++;
    unsigned bytes = 0;
    for (unsigned i = 0; i < transactions->count; i++) {
        const Transaction *transaction = &transactions->items[i];
        profile->sectors += count_sectors(transaction->footprint.sectors);
        bytes += count_bytes(&transaction->footprint);
        if (transaction->space != SPACE_GLOBAL)
            continue;
        if (class_of(instruction) == CLASS_ATOMIC)
            profile->repeats += most_repeats(access, transaction->lanes) - 1;
        else if (class_of(instruction) == CLASS_LOAD && !is_strong(instruction))
            profile->reread_bytes += bytes_read_before(lsu, access->warp, &transaction->footprint);
    }
    profile->bytes += bytes;
    profile->least_sectors += divide_up(bytes, SECTOR_BYTES);
}

void profile_miss(const MemoryOp *op)
{
    profile_of_op(op)->misses++;
}

Profile *awaited_by(const Group *group)
{
    const Scheduler *scheduler = group->scheduler;
    for (unsigned i = 0; i < group->part_count; i++) {
        const SimtlabInstruction *writer = scheduler->dependencies->blocker(
            scheduler->dependency_state, group->parts[i], &group->instruction->timing);
        if (writer)
            return &group->kernel->profile[writer->pc];
    }
    return NULL;
}
