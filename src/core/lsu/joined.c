// A memory instruction whose group has lanes from several warps. Each warp's part has an operation
// of its own, for its values. The first goes through the queue for all of them, so that their
// addresses are coalesced together and meet in the same banks.
#include <string.h>

#include "core/lsu/lsu.h"
#include "ir/async.h"

// Blocks' shared memories start in the same bank, at different words.
enum { BLOCK_APART = 1 << 24 };

void lsu_join(MemoryOp *first, MemoryOp *op, const Event *write_back)
{
    op->write_back = *write_back;
    op->unfinished = 1;
    fence_note_issued(op);
    op->joined = first->joined;
    op->access.joined = first->access.joined;
    first->joined = op;
    first->access.joined = &op->access;
}

void merge_accesses(const Core *core, MemoryOp *first, Access *merged)
{
    Access *own = &first->access;
    merged->instruction = own->instruction;
    merged->warp = own->warp;
    merged->bytes = own->bytes;
    merged->shape = (AccessShape){0};
    merged->global = merged->shared = merged->constant = merged->local = merged->remote = 0;
    memcpy(merged->address, own->address, address_bytes(own));
    for (const MemoryOp *op = first; op; op = op->joined) {
        const Access *part = &op->access;
        uint64_t block = (uint64_t)(op->write_back.warp->home - core->blocks);
        EACH_BIT (lane, part->global | part->constant)
            merged->address[lane] = own->address[lane] = part->address[lane];
        EACH_BIT (lane, part->shared)
            merged->address[lane] = shared_offset(part->address[lane]) + block * BLOCK_APART;
        merged->global |= part->global;
        merged->shared |= part->shared;
        merged->constant |= part->constant;
    }
}
