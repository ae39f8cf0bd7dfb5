// Accesses whose lanes are all aligned and within one piece of memory. Anything else, faults
// included, is left to access.c.
#include "exec/cpu.h"
#include "exec/exec.h"
#include "exec/handlers/lanes.h"

#define WHOLE_ROW low_bits(ROW_LANES)

typedef struct {
    uint8_t *bytes;
    uint64_t address, size;
    bool is_shared;
} Piece;

// Where lanes are in a piece. A lane that is not active is given an active one's offset.
typedef struct {
    Row offsets;
    u32 lowest, highest;
    bool in_order; // as in an AccessShape
} Spread;

static inline Piece piece_at(const Warp *warp, Space space, uint64_t address)
{
    const Grid *grid = warp->grid;
    if (space == SPACE_SHARED)
        return (Piece){warp->block->shared, 0, grid->shared_bytes, true};
    if (space == SPACE_GENERIC && space_of_generic(address) == SPACE_SHARED)
        return (Piece){warp->block->shared, window_base(SPACE_SHARED), grid->shared_bytes, true};
    const Allocation *found = space == SPACE_LOCAL || space == SPACE_PARAM
                                  ? NULL
                                  : device_memory_before(grid->memory, address);
    return found ? (Piece){found->host, found->address, found->size, false} : (Piece){0};
}

// The result has no bytes if there is no shortcut.
__attribute__((always_inline)) static inline Piece spread_lanes(const Warp *warp,
                                                                const Instruction *instruction,
                                                                SimtlabLanes lanes,
                                                                Spread *restrict spread)
{
    const Operand *base = &instruction->sources[0];
    const u32 *low = source_row(warp, base);
    const u32 *high = base->wide ? low + ROW_LANES : warp->constants;
    unsigned leader = simtlab_first(lanes);
    u64 displacement = ((u64)high[leader] << 32) + (u64)instruction->offset;
    Piece piece = piece_at(warp, instruction->space, displacement + low[leader]);
    u32 bytes = access_bytes(instruction);
    if (piece.size < bytes || piece.size > INT32_MAX ||
        displacement + low[leader] - piece.address > piece.size)
        return (Piece){0};

    // A lane must be in the leader's half of the same 4 GiB, so that its offset cannot wrap round.
    u32 shift = (u32)(displacement - piece.address);
    u32 leader_low = low[leader];
    u32 leader_high = high[leader];
    u32 wrong = 0;
    u32 out_of_order = 0;
    u32 lowest = UINT32_MAX;
    u32 highest = 0;
    EACH_LANE (lane) {
        u32 active = -(u32)has_lane(lanes, lane);
        u32 own = (low[lane] & active) | (leader_low & ~active);
        u32 offset = spread->offsets[lane] = own + shift;
        wrong |= ((high[lane] ^ leader_high) & active) | ((own ^ leader_low) & FLOAT_SIGN) |
                 ((offset + (u32)piece.address) & (bytes - 1));
        out_of_order |= own - leader_low - lane * bytes;
        lowest = offset < lowest ? offset : lowest;
        highest = offset > highest ? offset : highest;
    }
    spread->lowest = lowest;
    spread->highest = highest;
    spread->in_order = !out_of_order;
    return wrong || highest > piece.size - bytes ? (Piece){0} : piece;
}

// A mask of 64 bits is slow to apply to words, so a whole row of that many gets its own loop.
__attribute__((always_inline)) static inline Piece find_spread(const Warp *warp,
                                                               const Instruction *instruction,
                                                               SimtlabLanes lanes,
                                                               Spread *restrict spread)
{
    return ROW_LANES > STRIP_LANES && lanes == WHOLE_ROW
               ? spread_lanes(warp, instruction, WHOLE_ROW, spread)
               : spread_lanes(warp, instruction, lanes, spread);
}

#define GATHER(T)                                                   \
    EACH_LANE (lane) {                                              \
        T value;                                                    \
        memcpy(&value, from + spread->offsets[lane], sizeof value); \
        row[lane] = (u32)value;                                     \
    }

static void gather(Type type, const uint8_t *from, const Spread *spread, u32 *restrict row)
{
    if (TYPE_BITS[type] >= 32)
        GATHER(u32)
    else if (type == TYPE_S16)
        GATHER(s16)
    else if (type == TYPE_S8)
        GATHER(s8)
    else if (TYPE_BITS[type] == 16)
        GATHER(u16)
    else
        GATHER(u8)
}

static bool is_row_of_words(const Spread *spread, Type type)
{
    return spread->in_order && TYPE_BITS[type] == 32 &&
           spread->highest - spread->lowest == sizeof(Row) - sizeof(u32);
}

#if defined __AVX2__ && !defined __clang__
// Words that fit in two vectors are shuffled out of them. The two may overlap, and so need read
// nothing beyond the lanes' own span.
static inline bool shuffle_words(const uint8_t *from, const Spread *spread, u32 *restrict row)
{
    u32 span = spread->highest - spread->lowest + sizeof(u32);
    if (span < sizeof(Vector) || span > 2 * sizeof(Vector))
        return false;
    Vector low = *(const Vector *)(from + spread->lowest);
    Vector high = *(const Vector *)(from + spread->lowest + span - sizeof(Vector));
    u32 overlap = 2 * sizeof(Vector) - span;
    for (unsigned i = 0; i < ROW_VECTORS; i++) {
        Vector offsets = ((const Vector *)spread->offsets)[i] - spread->lowest;
        offsets += (Vector)(offsets >= (u32)sizeof(Vector)) & overlap;
        ((Vector *)row)[i] = __builtin_shuffle(low, high, offsets / (u32)sizeof(u32));
    }
    return true;
}

// A row of 64 tends to reach twice as far. This takes each word from the first two vectors of the
// span or from its last two.
static inline bool shuffle_more_words(const uint8_t *from, const Spread *spread, u32 *restrict row)
{
    const u32 reach = 2 * sizeof(Vector);
    u32 span = spread->highest - spread->lowest + sizeof(u32);
    if (ROW_LANES == STRIP_LANES || span < reach || span > 2 * reach)
        return false;
    const Vector *first = (const Vector *)(from + spread->lowest);
    const Vector *last = (const Vector *)(from + spread->lowest + span - reach);
    for (unsigned i = 0; i < ROW_VECTORS; i++) {
        Vector offsets = ((const Vector *)spread->offsets)[i] - spread->lowest;
        Vector is_near = (Vector)(offsets < reach);
        Vector near = __builtin_shuffle(first[0], first[1], offsets / (u32)sizeof(u32));
        Vector far =
            __builtin_shuffle(last[0], last[1], (offsets + reach - span) / (u32)sizeof(u32));
        ((Vector *)row)[i] = (near & is_near) | (far & ~is_near);
    }
    return true;
}
#else
#define shuffle_words(from, spread, row) false
#define shuffle_more_words(from, spread, row) false
#endif

static inline void load_row(Type type, const uint8_t *from, const Spread *spread, u32 *restrict row)
{
    if (is_row_of_words(spread, type)) {
        copy_row(row, from + spread->lowest);
    } else if (spread->lowest == spread->highest && TYPE_BITS[type] >= 32) {
        u32 value;
        memcpy(&value, from + spread->lowest, sizeof value);
        EACH_LANE (lane)
            row[lane] = value;
    } else if (TYPE_BITS[type] < 32 ||
               !(shuffle_words(from, spread, row) || shuffle_more_words(from, spread, row))) {
        gather(type, from, spread, row);
    }
}

static bool load(Warp *warp, const Instruction *instruction, SimtlabLanes lanes,
                 const uint8_t *from, const Spread *spread)
{
    size_t size = TYPE_BITS[instruction->type] / 8;
    for (unsigned i = 0; i < instruction->result_count; i++)
        if (instruction->results[i].wide && size < 8)
            return false;
    for (unsigned i = 0; i < instruction->result_count; i++, from += size) {
        u32 rows[2 * ROW_LANES];
        load_row(instruction->type, from, spread, rows);
        if (size == 8)
            load_row(instruction->type, from + 4, spread, rows + ROW_LANES);
        write_rows(warp, &instruction->results[i], rows, size == 8, lanes);
    }
    return true;
}

#define SCATTER(T, to, row) \
    EACH_BIT (lane, lanes)  \
    memcpy((to) + spread->offsets[lane], &(row)[lane], sizeof(T))

static void store(Type type, const u32 *rows, SimtlabLanes lanes, uint8_t *to, const Spread *spread)
{
    if (is_row_of_words(spread, type))
        copy_row(to + spread->lowest, rows);
    else if (TYPE_BITS[type] == 8)
        SCATTER(u8, to, rows);
    else if (TYPE_BITS[type] == 16)
        SCATTER(u16, to, rows);
    else
        SCATTER(u32, to, rows);
    if (TYPE_BITS[type] == 64)
        SCATTER(u32, to + 4, rows + ROW_LANES);
}

static bool whole(Warp *warp, const Instruction *instruction, SimtlabLanes lanes)
{
    Spread spread;
    size_t size = TYPE_BITS[instruction->type] / 8;
    uint8_t *bytes = size > 8 ? NULL : find_spread(warp, instruction, lanes, &spread).bytes;
    if (!bytes)
        return false;
    if (instruction->op == OP_LD)
        return load(warp, instruction, lanes, bytes, &spread);
    for (unsigned i = 1; i < instruction->source_count; i++, bytes += size)
        store(instruction->type, SOURCE(i), lanes, bytes, &spread);
    return true;
}

static bool pair(Warp *warp, const Instruction *halves, SimtlabLanes lanes)
{
    Spread spread;
    Piece piece = find_spread(warp, halves, lanes, &spread);
    s64 distance = halves[1].offset - halves[0].offset;
    if (!piece.bytes || spread.lowest + distance < 0 ||
        (u64)(spread.highest + distance) > piece.size - access_bytes(halves))
        return false;
    return load(warp, &halves[0], lanes, piece.bytes, &spread) &&
           load(warp, &halves[1], lanes, piece.bytes + distance, &spread);
}

static bool survey(Access *access, SimtlabLanes lanes)
{
    Spread spread;
    Piece piece = find_spread(access->warp, access->instruction, lanes, &spread);
    if (!piece.bytes)
        return false;
    u64 start = piece.is_shared ? 0 : piece.address;
    access->origin = piece.bytes;
    access->origin_address = start;
    *(piece.is_shared ? &access->shared : &access->global) = lanes;
    access->shape = (AccessShape){true, spread.in_order, spread.lowest, spread.highest};
    EACH_LANE (lane)
        access->address[lane] = start + spread.offsets[lane];
    return true;
}

static void recall_spread(const Access *access, SimtlabLanes lanes, Spread *restrict spread)
{
    const AccessShape *shape = &access->shape;
    spread->lowest = shape->lowest;
    spread->highest = shape->highest;
    spread->in_order = shape->in_order && lanes == WHOLE_ROW;
    if (spread->in_order) { // the addresses may have left the host's cache
        EACH_LANE (lane)
            spread->offsets[lane] = shape->lowest + lane * access->bytes;
        return;
    }
    u32 start = (u32)access->origin_address;
    EACH_LANE (lane) {
        u32 active = -(u32)has_lane(lanes, lane);
        spread->offsets[lane] =
            (((u32)access->address[lane] - start) & active) | (spread->lowest & ~active);
    }
}

static bool transfer(const Access *access, SimtlabLanes lanes)
{
    const Instruction *instruction = access->instruction;
    size_t size = TYPE_BITS[instruction->type] / 8;
    if (size > 8 || class_of(instruction) == CLASS_ATOMIC)
        return false;
    Spread spread;
    recall_spread(access, lanes, &spread);
    if (class_of(instruction) == CLASS_LOAD)
        return load(access->warp, instruction, lanes, access->origin, &spread);
    for (size_t i = 0; i + 1 < instruction->source_count; i++)
        store(instruction->type, access_data(access, size == 8 ? 2 * i : i), lanes,
              access->origin + i * size, &spread);
    return true;
}

const Shortcuts AT_THIS_LEVEL(shortcuts) = {whole, pair, survey, transfer};
