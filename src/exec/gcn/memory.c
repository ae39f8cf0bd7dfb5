// GCN's accesses. Each works out its addresses, and is then an ordinary one; but a scalar load
// fills scalar registers itself.
#include <inttypes.h>
#include <string.h>

#include "exec/gcn/wavefront.h"
#include "exec/inspector.h"

enum { BASE_BITS = 48, WORD = 4, CONSTANT_LINE = 128 };

#define EACH_GCN_LANE(lane) for (unsigned lane = 0; (lane) < GCN_LANES; (lane)++)

static uint32_t *address_rows(const Warp *warp)
{
    return wavefront_of(warp)->rows + (size_t)GCN_ADDRESS_ROW * GCN_LANES;
}

// Rows of zeros if it has no such register.
static const uint32_t *address_source(const Warp *warp, const GcnForm *form, bool exists)
{
    return exists ? register_row(warp, form->sources[GCN_ADDRESS].index) : warp->constants;
}

// The sums have BASE_BITS.
static void add_to_addresses(uint32_t *restrict rows, const uint32_t *restrict low,
                             const uint32_t *restrict high, uint64_t base)
{
    EACH_GCN_LANE (lane) {
        uint32_t sum = low[lane] + (uint32_t)base;
        rows[lane] = sum;
        rows[GCN_LANES + lane] = (high[lane] + (uint32_t)(base >> 32) + (sum < low[lane])) &
                                 (uint32_t)low_bits(BASE_BITS - 32);
    }
}

static bool refuse_access(Warp *warp, const Instruction *access, unsigned lane, const char *what)
{
    thread_fault(warp, lane, access, ERROR_REFUSED, "%s %s, which is not implemented",
                 access->spelling, what);
    return false;
}

// Scratch is interleaved a word at a time, so what is added to the base counts for all 64 lanes.
static bool find_in_scratch(Warp *warp, const Instruction *access, SimtlabLanes lanes,
                            uint64_t base)
{
    const GcnForm *form = access->gcn;
    if (form->idxen || form->addr64 || access_bytes(access) > WORD || base % (WORD * GCN_LANES))
        return refuse_access(warp, access, simtlab_first(lanes),
                             "reaches scratch other than within one work-item's word");
    const uint32_t *restrict offsets = address_source(warp, form, form->offen);
    uint32_t *restrict rows = address_rows(warp);
    uint32_t start = (uint32_t)(base / GCN_LANES) + form->immediate;
    EACH_GCN_LANE (lane) {
        rows[lane] = start + offsets[lane];
        rows[GCN_LANES + lane] = WINDOW_LOCAL;
    }
    return true;
}

// Lanes beyond the buffer's records read zero and write nothing, and so are taken out.
static bool find_in_records(Warp *warp, const Instruction *access, SimtlabLanes *lanes,
                            const uint32_t *descriptor, uint64_t base, uint32_t displacement)
{
    const GcnForm *form = access->gcn;
    const uint32_t *indices = address_source(warp, form, form->idxen);
    const uint32_t *offsets =
        address_source(warp, form, form->offen) + (form->idxen ? GCN_LANES : 0);
    uint64_t stride = descriptor[1] >> 16 & 0x3fff;
    uint64_t size = descriptor[2] * (stride && form->generation == GCN1 ? stride : 1);
    uint64_t last_part = access_bytes(access) - TYPE_BITS[access->type] / 8;
    uint32_t *rows = address_rows(warp);
    EACH_GCN_LANE (lane) {
        uint64_t offset = indices[lane] * stride + (uint32_t)(offsets[lane] + form->immediate);
        rows[lane] = (uint32_t)(base + offset);
        rows[GCN_LANES + lane] = (uint32_t)((base + offset) >> 32);
        if (!(*lanes >> lane & 1) || offset + displacement + last_part < size)
            continue;
        if (offset + displacement < size)
            return refuse_access(warp, access, lane, "is partly beyond its buffer");
        *lanes &= ~simtlab_bit(lane);
    }
    return true;
}

static bool find_in_buffer(Warp *warp, const Instruction *access, SimtlabLanes *lanes)
{
    const GcnForm *form = access->gcn;
    unsigned first = form->sources[GCN_BASE].index;
    const uint32_t *descriptor = &wavefront_of(warp)->scalars[first];
    uint32_t displacement = (uint32_t)scalar_source(warp, &form->sources[GCN_DISPLACEMENT]);
    uint64_t base = (scalar_pair(warp, first) & low_bits(BASE_BITS)) + displacement;
    bool swizzles = descriptor[1] & BUFFER_SWIZZLES;
    if (swizzles != !!(descriptor[3] & BUFFER_ADDS_LANE) && !form->addr64)
        return refuse_access(warp, access, simtlab_first(*lanes),
                             "has a swizzled buffer that is not scratch");
    if (swizzles && !form->addr64)
        return find_in_scratch(warp, access, *lanes, base);
    if (!form->addr64)
        return find_in_records(warp, access, lanes, descriptor, base, displacement);
    // Either part of the address may be the one that is a negative offset.
    const uint32_t *pair = address_source(warp, form, true);
    add_to_addresses(address_rows(warp), pair, pair + GCN_LANES, base + form->immediate);
    return true;
}

// M0 bounds a DS access. Hardware ignores one that is beyond it, which is seldom what was meant.
static bool is_within_m0(Warp *warp, const Instruction *access, SimtlabLanes lanes, uint32_t size)
{
    const uint32_t *addresses = address_source(warp, access->gcn, true);
    bool is_pair = gcn_has(access->gcn, GCN_PAIR);
    const Instruction *halves = access->gcn->parts.items;
    uint32_t offset =
        is_pair ? (uint32_t)larger(halves[0].offset, halves[1].offset) : access->gcn->immediate;
    EACH_BIT (lane, lanes) {
        uint32_t address = addresses[lane] + offset;
        if ((uint64_t)address + (access_bytes(access) >> is_pair) <= size)
            continue;
        thread_fault(warp, lane, access, ERROR_ADDRESS,
                     "%s reaches 0x%x, beyond the %u bytes that M0 allows", access->spelling,
                     address, size);
        return false;
    }
    return true;
}

// Unlike one in a buffer, a vector in a data share is aligned as a whole. Three words count as
// four.
static bool is_aligned_vector(Warp *warp, const Instruction *access, SimtlabLanes lanes)
{
    const GcnForm *form = access->gcn;
    const uint32_t *addresses = address_source(warp, form, true);
    uint32_t offset = gcn_has(form, GCN_PAIR) ? 0 : form->immediate;
    uint32_t alignment = WORD * (uint32_t)round_up(form->row->length, 2);
    uint32_t all = 0;
    EACH_GCN_LANE (lane)
        all |= addresses[lane] + offset;
    EACH_BIT (lane, all & (alignment - 1) ? lanes : 0) {
        if (!((addresses[lane] + offset) & (alignment - 1)))
            continue;
        thread_fault(warp, lane, access, ERROR_MISALIGNED,
                     "misaligned address 0x%x: %s needs a multiple of %u", addresses[lane] + offset,
                     access->spelling, alignment);
        return false;
    }
    return true;
}

static bool find_in_data_share(Warp *warp, const Instruction *access, SimtlabLanes lanes)
{
    const GcnForm *form = access->gcn;
    uint32_t m0 = wavefront_of(warp)->scalars[GCN_M0];
    const uint32_t *addresses = address_source(warp, form, true);
    if (form->row->length > 1 && !is_aligned_vector(warp, access, lanes))
        return false;
    if (form->gds) { // M0 has a base above a size
        uint64_t base = warp->grid->launch.program->gcn->gds->address + (m0 >> 16);
        add_to_addresses(address_rows(warp), addresses, warp->constants, base + form->immediate);
        return is_within_m0(warp, access, lanes, m0 & 0xffff);
    }
    if (!is_register(&access->sources[0])) // a pair that loads over its address
        memcpy(address_rows(warp), addresses, sizeof(uint32_t[GCN_LANES]));
    return m0 >= warp->grid->shared_bytes || is_within_m0(warp, access, lanes, m0);
}

// False after a fault.
static bool find_addresses(Warp *warp, const Instruction *access, SimtlabLanes *lanes)
{
    GcnFormat format = access->gcn->format;
    if (!*lanes || format == GCN_FLAT)
        return true;
    return format == GCN_DS ? find_in_data_share(warp, access, *lanes)
                            : find_in_buffer(warp, access, lanes);
}

static uint64_t scalar_address(const Warp *warp, const GcnForm *form)
{
    return (scalar_source(warp, &form->sources[GCN_BASE]) +
            (uint32_t)scalar_source(warp, &form->sources[GCN_DISPLACEMENT])) &
           -(uint64_t)WORD;
}

// The compiler rounds a scalar load up, so only its first byte has to be in an allocation.
static bool load_scalars(Warp *warp, const Instruction *load, Access *access)
{
    const GcnOperand *result = &load->gcn->result;
    uint64_t address = access->address[0] = scalar_address(warp, load->gcn);
    size_t size = (size_t)result->words * WORD;
    uint32_t *scalars = &wavefront_of(warp)->scalars[result->index];
    const Allocation *allocation = device_memory_before(warp->grid->memory, address);
    bool is_there = allocation && allocation_holds(allocation, address, 1);
    if (!is_there && !access_stray(access, SPACE_GLOBAL, 0))
        return false;
    memset(scalars, 0, size);
    if (is_there) {
        uint64_t offset = address - allocation->address;
        memcpy(scalars, allocation->host + offset, smaller(size, allocation->size - offset));
        // A second lane stands for the next line, if it reaches that.
        access->address[1] = address + size - WORD;
        access->constant = access->address[1] / CONSTANT_LINE == address / CONSTANT_LINE ? 1 : 3;
    }
    refresh_guards(warp);
    return true;
}

// An inspector sees a lane read each word.
static bool begin_scalar_load(Warp *warp, const Instruction *load, Access *access)
{
    if (warp->grid->inspector) {
        uint32_t *rows = address_rows(warp);
        for (unsigned lane = 0; lane < load->gcn->result.words; lane++) {
            uint64_t address = scalar_address(warp, load->gcn) + lane * WORD;
            rows[lane] = (uint32_t)address;
            rows[GCN_LANES + lane] = (uint32_t)(address >> 32);
        }
        INSPECT(warp->grid, issuing, warp, load, warp->live, low_bits(load->gcn->result.words));
    }
    access_empty(access, warp, load);
    access->bytes = WORD;
    return load_scalars(warp, load, access);
}

// Hardware returns vector loads in order, and code relies on that when it reuses a register.
static void note_early_load(Warp *warp, const Instruction *load, SimtlabLanes lanes,
                            uint32_t serial)
{
    Wavefront *wavefront = wavefront_of(warp);
    if (!lanes || !load->result_count || !warp->in_flight)
        return;
    wavefront->latest_early = serial;
    wavefront->early[serial % MOST_IN_FLIGHT] =
        (EarlyLoad){serial, load->gcn->result.index, load->gcn->result.words, lanes};
}

static SimtlabLanes overwritten_lanes(const Wavefront *wavefront, uint32_t serial, unsigned reg)
{
    SimtlabLanes lanes = 0;
    for (const EarlyLoad *load = wavefront->early; load < wavefront->early + MOST_IN_FLIGHT; load++)
        if ((int32_t)(load->serial - serial) > 0 && reg - load->first < load->count)
            lanes |= load->lanes;
    return lanes;
}

void gcn_perform_in_order(Access *access, SimtlabLanes lanes,
                          void (*perform)(Access *access, SimtlabLanes lanes))
{
    const Wavefront *wavefront = wavefront_of(access->warp);
    const GcnOperand *result = &access->instruction->gcn->result;
    if (!result->kind || (int32_t)(wavefront->latest_early - access->serial) <= 0) {
        perform(access, lanes);
        return;
    }
    uint32_t kept[MAX_RESULTS][GCN_LANES];
    memcpy(kept, register_row(access->warp, result->index), result->words * sizeof kept[0]);
    perform(access, lanes);
    for (unsigned i = 0; i < result->words; i++)
        EACH_BIT (lane, overwritten_lanes(wavefront, access->serial, result->index + i))
            register_row(access->warp, result->index + i)[lane] = kept[i][lane];
}

bool gcn_begin_access(Warp *warp, const Instruction *instruction, SimtlabLanes lanes,
                      Access *access)
{
    const GcnForm *form = instruction->gcn;
    if (form->format == GCN_SMEM)
        return begin_scalar_load(warp, instruction, access);
    SimtlabLanes inside = lanes;
    if (!find_addresses(warp, instruction, &inside))
        return false;
    INSPECT(warp->grid, issuing, warp, instruction, warp->live, inside);
    if (gcn_has(form, GCN_PAIR))
        return access_begin(warp, &form->parts.items[0], inside, access) &&
               access_begin(warp, &form->parts.items[1], inside, access);
    if (!access_begin(warp, instruction, inside, access))
        return false;
    EACH_BIT (lane, lanes & ~inside)
        for (unsigned i = 0; i < instruction->result_count; i++)
            set_value(warp, &instruction->results[i], lane, 0);
    access->serial = wavefront_of(warp)->accesses += form->format != GCN_DS;
    if (form->format != GCN_DS)
        note_early_load(warp, instruction, lanes & ~access->global, access->serial);
    return true;
}

bool gcn_access_at_once(Warp *warp, const Instruction *instruction, SimtlabLanes lanes)
{
    const GcnForm *form = instruction->gcn;
    Shortcut *whole = warp->grid->shortcuts->whole;
    Access access;
    if (form->format == GCN_SMEM) {
        begin_scalar_load(warp, instruction, &access);
        return true;
    }
    if (form->format == GCN_MUBUF && !form->addr64)
        return false;
    if (!find_addresses(warp, instruction, &lanes))
        return true; // it has faulted
    if (!gcn_has(form, GCN_PAIR))
        return whole(warp, instruction, lanes);
    if (instruction->op == OP_LD && warp->grid->shortcuts->pair(warp, form->parts.items, lanes))
        return true;
    EACH (half, form->parts)
        if (!whole(warp, half, lanes) && !access_begin(warp, half, lanes, &access))
            break;
    return true;
}
