#include "exec/transfer.h"

#include <string.h>

// Element `i` of a lane's captured data.
static uint64_t captured(const Access *access, unsigned i, unsigned lane)
{
    if (TYPE_BITS[access->instruction->type] < 64)
        return access_data(access, i)[lane];
    const uint32_t *low = access_data(access, 2 * (size_t)i);
    return low[lane] | (uint64_t)low[row_lanes(access->warp) + lane] << 32;
}

static uint64_t read_bytes(const uint8_t *place, unsigned bytes)
{
    uint64_t value = 0;
    switch (bytes) {
    case 1:
        return *place;
    case 2:
        memcpy(&value, place, 2);
        return value;
    case 4:
        memcpy(&value, place, 4);
        return value;
    default:
        memcpy(&value, place, 8);
        return value;
    }
}

static void write_bytes(uint8_t *place, unsigned bytes, uint64_t value)
{
    if (bytes == 4)
        memcpy(place, &value, 4);
    else
        memcpy(place, &value, bytes);
}

static void load(const Access *access, SimtlabLanes lanes, const Places places)
{
    const Instruction *instruction = access->instruction;
    unsigned bits = TYPE_BITS[instruction->type];
    for (size_t i = 0; i < instruction->result_count; i++) {
        const Operand *result = &instruction->results[i];
        if (bits == 32 && !result->wide && result->kind == OPERAND_REGISTER) {
            uint32_t *row = register_row(access->warp, result->index);
            EACH_BIT (lane, lanes)
                memcpy(&row[lane], places[lane] + 4 * i, 4);
            continue;
        }
        EACH_BIT (lane, lanes) {
            uint64_t value = read_bytes(places[lane] + i * bits / 8, bits / 8);
            set_value(access->warp, result, lane,
                      is_signed(instruction->type) ? (uint64_t)sign_extend(value, bits) : value);
        }
    }
}

// Local memory is part of a warp's own state, so changing it does not disturb a watch.
static void write_lane(const Access *access, unsigned lane, uint8_t *place, uint64_t value)
{
    unsigned bits = TYPE_BITS[access->instruction->type];
    Watch *watch = access->warp->watch;
    if (watch->number && !(access->local & simtlab_bit(lane)) &&
        read_bytes(place, bits / 8) != (value & low_bits(bits)))
        disturb(watch);
    write_bytes(place, bits / 8, value);
}

static void store(const Access *access, SimtlabLanes lanes, const Places places)
{
    size_t bytes = TYPE_BITS[access->instruction->type] / 8;
    for (unsigned i = 0; i + 1 < access->instruction->source_count; i++) {
        if (bytes == 4 && !access->warp->watch->number) {
            const uint32_t *row = access_data(access, i);
            EACH_BIT (lane, lanes)
                memcpy(places[lane] + i * bytes, &row[lane], 4);
            continue;
        }
        EACH_BIT (lane, lanes)
            write_lane(access, lane, places[lane] + i * bytes, captured(access, i, lane));
    }
}

// Each element is updated on its own, except that a compare and swap is of the whole.
static void update_vector(const Access *access, unsigned lane, uint8_t *place)
{
    const Instruction *instruction = access->instruction;
    unsigned length = vector_length(instruction);
    unsigned bytes = access->bytes / length;
    bool matches = true;
    for (unsigned i = 0; i < length; i++)
        matches &= read_bytes(place + i * bytes, bytes) == captured(access, i, lane);
    for (unsigned i = 0; i < length; i++, place += bytes) {
        uint64_t old = read_bytes(place, bytes);
        if (instruction->op != OP_CAS)
            write_lane(access, lane, place,
                       atomic_result(instruction, access->global & simtlab_bit(lane), old,
                                     captured(access, i, lane), 0));
        else if (matches)
            write_lane(access, lane, place, captured(access, length + i, lane));
        set_value(access->warp, &instruction->results[i], lane, old);
    }
}

// The commonest atomic by far.
static void add_words(const Access *access, SimtlabLanes lanes, const Places places)
{
    const uint32_t *addends = access_data(access, 0);
    uint32_t any_change = 0;
    EACH_BIT (lane, lanes) {
        uint32_t old = (uint32_t)read_bytes(places[lane], 4);
        write_bytes(places[lane], 4, old + addends[lane]);
        set_value(access->warp, &access->instruction->results[0], lane, old);
        any_change |= access->local >> lane & 1 ? 0 : addends[lane];
    }
    if (any_change)
        disturb(access->warp->watch);
}

static void update(const Access *access, SimtlabLanes lanes, const Places places)
{
    const Instruction *instruction = access->instruction;
    if (vector_length(instruction) > 1) {
        EACH_BIT (lane, lanes)
            update_vector(access, lane, places[lane]);
        return;
    }
    if (instruction->mode == MODE_ADD &&
        (instruction->type == TYPE_U32 || instruction->type == TYPE_S32)) {
        add_words(access, lanes, places);
        return;
    }
    EACH_BIT (lane, lanes) {
        uint64_t old = read_bytes(places[lane], access->bytes);
        uint64_t second = instruction->op == OP_CAS ? captured(access, 1, lane) : 0;
        write_lane(access, lane, places[lane],
                   atomic_result(instruction, access->global & simtlab_bit(lane), old,
                                 captured(access, 0, lane), second));
        set_value(access->warp, &instruction->results[0], lane, old);
    }
}

void access_transfer(const Access *access, SimtlabLanes lanes, const Places places)
{
    switch (class_of(access->instruction)) {
    case CLASS_LOAD:
        load(access, lanes, places);
        break;
    case CLASS_STORE:
        store(access, lanes, places);
        break;
    default:
        update(access, lanes, places);
    }
}
