// What the focused core has on its way: operands, and memory requests.
#include <stdlib.h>

#include "api/debug/session.h"
#include "core/lsu/lsu.h"
#include "memory/pending.h"

static const char *const BLOCKAGES[] = {
    [CACHE_TABLE_FULL] = "the pending-request table is full",
    [CACHE_MERGES_FULL] = "its line's entry has merged all that it can",
    [CACHE_WAYS_RESERVED] = "every line of its set is reserved",
    [CACHE_NEXT_LEVEL_FULL] = "the crossbar has no credit or room",
    [BLOCKED_BY_ORDER] = "an atomic or volatile access to the same bytes is in flight",
    [BLOCKED_BY_FAULT] = "a page of managed memory is absent",
    [BLOCKED_BY_POLICY] = "a policy says so",
};

static void show_holder(Debugger *debugger, const Scheduler *scheduler, const Holder *holder)
{
    const Warp *warp = warp_named(debugger, holder->warp);
    if (!warp)
        return;
    const SimtlabInstruction *timing = &holder->instruction->timing;
    SAY(debugger, ", with %s of %s since cycle %" PRIu64,
        instruction_text(debugger, holder->instruction), warp_text(debugger, warp), holder->since);
    for (unsigned i = 0; i < timing->read_count; i++)
        if (timing->reads[i] >= SIMTLAB_PREDICATES)
            SAY(debugger, "; %s in bank %u", register_text(debugger, timing->reads[i]),
                regfile_bank(scheduler->registers, slot_of(warp)->number, timing->reads[i]));
}

bool info_collectors(Debugger *debugger, char *rest)
{
    const Warp *warp = expect_end(debugger, rest) ? need_warp(debugger) : NULL;
    if (!warp)
        return false;
    const Core *core = core_of(warp);
    for (unsigned i = 0; i < core->scheduler_count; i++) {
        const Scheduler *scheduler = &core->schedulers[i];
        Collectors units = regfile_collectors(scheduler->registers);
        for (unsigned unit = 0; unit < units.count; unit++) {
            SAY(debugger, "scheduler %u unit %u: ", i, unit);
            if (units.free[unit] <= debugger->system->now) {
                SAY(debugger, "free\n");
                continue;
            }
            SAY(debugger, "busy until cycle %" PRIu64, units.free[unit]);
            show_holder(debugger, scheduler, &holders_of(debugger, warp->grid, scheduler)[unit]);
            SAY(debugger, "\n");
        }
    }
    return true;
}

static const char *op_text(Debugger *debugger, const MemoryOp *op)
{
    const Event *result = &op->write_back;
    return TEXT(debugger, "%s of %s", instruction_text(debugger, result->instruction),
                warp_text(debugger, result->warp->warp));
}

static void show_queue(Debugger *debugger, const Lsu *lsu)
{
    SAY(debugger, "Load/store queue: %u of %u\n", lsu->queued, lsu->capacity);
    for (const MemoryOp *op = lsu->head; op; op = op->next) {
        SAY(debugger, "  %s", op_text(debugger, op));
        if (op == lsu->head && lsu->planned)
            SAY(debugger, ": %u of %u transactions sent", lsu->next_transaction,
                lsu->transactions.count);
        if (op == lsu->head && lsu->blocked)
            SAY(debugger, "; blocked, as %s", BLOCKAGES[lsu->blocked]);
        SAY(debugger, "\n");
    }
}

static int by_line(const void *first, const void *second)
{
    uint64_t a = ((const Pending *)first)->line;
    uint64_t b = ((const Pending *)second)->line;
    return (a > b) - (a < b);
}

static void show_table(Debugger *debugger, const char *title, const Cache *cache, bool holds_ops)
{
    if (!cache)
        return;
    const PendingTable *table = cache_pending(cache);
    ARRAY(Pending) entries = {0};
    for (uint64_t i = 0; i < simtlab_bit(64 - table->bucket_shift); i++)
        for (const Pending *entry = table->buckets[i]; entry; entry = entry->next)
            PUSH(debugger->scratch, entries, *entry);
    if (entries.count)
        qsort(entries.items, entries.count, sizeof(Pending), by_line);
    SAY(debugger, "%s MSHRs: %u of %u\n", title, entries.count, table->most_entries);
    EACH (entry, entries) {
        SAY(debugger, "  0x%" PRIx64 ", sectors 0x%x", entry->line * LINE_BYTES, entry->sectors);
        for (const Waiter *each = entry->first; each && holds_ops; each = each->next)
            SAY(debugger, "%s %s", each == entry->first ? ", for" : " and",
                op_text(debugger, each->waiter));
        SAY(debugger, "\n");
    }
}

// Returns how many of the core's requests are coming to the port.
static unsigned show_port(Debugger *debugger, const Core *core, const Port *port, const char *end)
{
    static const char *const KINDS[] = {"read", "write", "atomic"};
    ARRAY(Message) own = {0};
    for (const Message *message = port->arriving.first; message != port->arriving.end; message++) {
        const Request *request = message->contents;
        if (request->public.core == core->number && request->kind != REQUEST_MESSAGE)
            PUSH(debugger->scratch, own, *message);
    }
    EACH (message, own) {
        const Request *request = message->contents;
        uint64_t cycle = divide_up(message->time, core->chip->periods.core);
        SAY(debugger, "  %s 0x%" PRIx64 ", sectors 0x%x", KINDS[request->kind],
            request->footprint.line * LINE_BYTES, request->footprint.sectors);
        if (request->purpose == FOR_ACCESS)
            SAY(debugger, ", for %s", op_text(debugger, request->owner));
        if (cycle < debugger->system->now)
            SAY(debugger, ": queues at %s\n", end);
        else
            SAY(debugger, ": reaches %s in cycle %" PRIu64 "\n", end, cycle);
    }
    return own.count;
}

static void show_in_flight(Debugger *debugger, const Core *core)
{
    const Crossbar *crossbar = core->chip->crossbar;
    size_t elsewhere = core->requests.in_use;
    SAY(debugger, "In flight: %zu, with %u credits\n", elsewhere, crossbar->credits);
    for (unsigned i = 0; i < crossbar->partitions * crossbar->slices_each; i++)
        elsewhere -=
            show_port(debugger, core, &crossbar->slices[i], TEXT(debugger, "L2 slice %u", i));
    elsewhere -= show_port(debugger, core, crossbar->bridge, "the link");
    elsewhere -= show_port(debugger, core, core->port, "the core");
    if (elsewhere)
        SAY(debugger, "  %zu in the L2 or DRAM\n", elsewhere);
}

bool info_requests(Debugger *debugger, char *rest)
{
    const Warp *warp = expect_end(debugger, rest) ? need_warp(debugger) : NULL;
    if (!warp)
        return false;
    const Core *core = core_of(warp);
    show_queue(debugger, core->lsu);
    show_table(debugger, "L1", core->lsu->l1, true);
    show_table(debugger, "Constant cache", core->lsu->constants, true);
    show_table(debugger, "Instruction cache", core->instructions, false);
    show_in_flight(debugger, core);
    return true;
}
