// Explains an access that is out of bounds or misaligned, and forgives those that may be forgiven.
#include <inttypes.h>

#include "exec/exec.h"
#include "ir/async.h"

enum { NULL_PAGE = 1 << 16 };

static bool is_read(const Access *access, Space space)
{
    return class_of(access->instruction) == CLASS_LOAD ||
           (access->instruction->op == OP_CP_ASYNC && space == SPACE_GLOBAL);
}

static void describe_access(const Access *access, Space space, unsigned lane, const char *problem,
                            Error *report)
{
    OpClass class = class_of(access->instruction);
    error_set(report, ERROR_ADDRESS, "%s %s %s of %u bytes at 0x%" PRIx64, problem,
              SPACE_NAMES[space],
              is_read(access, space)  ? "read"
              : class == CLASS_STORE  ? "write"
              : class == CLASS_ATOMIC ? "atomic"
                                      : "access",
              access->bytes, access->address[lane]);
}

static void explain_stray(const Access *access, Space space, uint64_t address, Error *report)
{
    const Grid *grid = access->warp->grid;
    const Allocation *before = device_memory_before(grid->memory, address);
    if (space == SPACE_SHARED && (address >> RANK_SHIFT) - 1 < LARGEST_CLUSTER)
        error_append(report,
                     ", which is byte %u of rank %u; the cluster has %u block%s of %u bytes",
                     shared_offset(address), (unsigned)rank_in_address(address, 0),
                     grid->cluster_size, grid->cluster_size > 1 ? "s" : "", grid->shared_bytes);
    else if (space == SPACE_SHARED)
        error_append(report, "; the block has %u bytes", grid->shared_bytes);
    else if (space == SPACE_PARAM)
        error_append(report, "; the kernel has %u bytes", grid->launch.program->parameter_bytes);
    else if (space == SPACE_LOCAL)
        error_append(report, "; the thread has %u bytes%s", grid->local_bytes,
                     grid->launch.program->recursive
                         ? ". If the stack overflowed, raise core.stack_size"
                         : "");
    else if (address >= HEAP_END || (address >= NULL_PAGE && address < HEAP_START / 2))
        error_append(report, ", which is not a device address. Of the host's memory, a kernel can "
                             "reach only what is pinned or managed");
    else if (before)
        error_append(report,
                     ", %" PRIu64 " bytes from the start of the %" PRIu64
                     "-byte allocation at 0x%" PRIx64,
                     address - before->address, before->size, before->address);
    if (space == SPACE_GLOBAL && address >= HEAP_START && address < grid->memory->cursor &&
        (!before || address - before->address >= before->size + GAP_AFTER_ALLOCATION))
        error_append(report, "; it may have been freed");
}

void access_read_zeros(const Access *access, unsigned lane)
{
    for (unsigned i = 0; i < access->instruction->result_count; i++)
        set_value(access->warp, &access->instruction->results[i], lane, 0);
}

bool access_stray(Access *access, Space space, unsigned lane)
{
    Warp *warp = access->warp;
    Grid *grid = warp->grid;
    const Instruction *instruction = access->instruction;
    if (instruction->op == OP_PREFETCH)
        return true;
    bool is_null = space == SPACE_GLOBAL && access->address[lane] < NULL_PAGE;
    bool forgivable = is_read(access, space) && !is_null;
    bool forgiven = forgivable && grid->lenient;
    if (forgiven)
        access_read_zeros(access, lane);
    if (forgiven && grid->warned)
        return true;

    Error report;
    describe_access(access, space, lane, is_null ? "null-pointer" : "out-of-bounds", &report);
    explain_stray(access, space, access->address[lane], &report);
    if (!forgiven) {
        thread_fault(warp, lane, instruction, ERROR_ADDRESS, "%s%s", report.message,
                     forgivable ? "\n  (with --set memory.bounds=lenient such a read gives zero)"
                                : "");
        return false;
    }
    describe_thread(warp, lane, instruction, &report);
    error_append(&report, "\n  It and any others read as zero.");
    thread_warning(warp, &report);
    return true;
}

void access_misaligned(const Access *access, Space space, unsigned lane)
{
    Error report;
    describe_access(access, space, lane, "misaligned", &report);
    thread_fault(access->warp, lane, access->instruction, ERROR_MISALIGNED, "%s", report.message);
}
