// Loads and stores inside transactions.
#include <string.h>

#include "exec/transactions.h"
#include "exec/transfer.h"

enum { LONGEST_ACCESS = 32, MOST_WORDS = LONGEST_ACCESS / WORD_BYTES, MARK_BITS = 16 };

// One lane's part of an access.
typedef struct {
    Access *access;
    unsigned lane;
    Attempt *attempt;
    LogEntry words[MOST_WORDS];
    unsigned word_count;
} Piece;

static void copy_bytes(uint8_t *to, const uint8_t *from, unsigned bytes)
{
    EACH_BIT (byte, bytes)
        to[byte] = from[byte];
}

bool entry_is_current(const LogEntry *entry)
{
    EACH_BIT (byte, entry->bytes)
        if (entry->place[byte] != entry->value[byte])
            return false;
    return true;
}

void entry_write(const LogEntry *entry)
{
    copy_bytes(entry->place, entry->value, entry->bytes);
}

// `place` may be NULL, if the entries will not be logged.
static Piece piece_of(Access *access, unsigned lane, uint8_t *place)
{
    Piece piece = {access, lane, &access->warp->logs->attempts[lane], .word_count = 0};
    unsigned offset = access->address[lane] % WORD_BYTES;
    for (unsigned at = 0; at < access->bytes; at += WORD_BYTES) {
        LogEntry *entry = &piece.words[piece.word_count++];
        entry->word = access->address[lane] - offset + at;
        entry->place = place ? place - offset + at : NULL;
        entry->bytes = (uint8_t)(low_bits((unsigned)smaller(access->bytes, WORD_BYTES)) << offset);
    }
    return piece;
}

static void transfer_lane(const Access *access, unsigned lane, uint8_t *place)
{
    Places places;
    places[lane] = place;
    access_transfer(access, simtlab_bit(lane), places);
}

// Between the lane's registers and the piece's values, whichever way the instruction goes.
static void transfer_piece(Piece *piece)
{
    uint8_t buffer[LONGEST_ACCESS];
    for (size_t i = 0; i < piece->word_count; i++)
        memcpy(buffer + i * WORD_BYTES, piece->words[i].value, WORD_BYTES);
    transfer_lane(piece->access, piece->lane,
                  buffer + piece->access->address[piece->lane] % WORD_BYTES);
    for (size_t i = 0; i < piece->word_count; i++)
        memcpy(piece->words[i].value, buffer + i * WORD_BYTES, WORD_BYTES);
}

// Lays the thread's first few writes over a word, and returns the bytes that they had.
static unsigned forward(const Attempt *attempt, unsigned writes, LogEntry *word)
{
    unsigned found = 0;
    const LogEntry *entries = attempt->logs[SIMTLAB_WRITE_LOG].items;
    for (unsigned i = 0; i < writes; i++) {
        if (entries[i].word != word->word)
            continue;
        copy_bytes(word->value, entries[i].value, entries[i].bytes);
        found |= entries[i].bytes;
    }
    return found;
}

static void note_misstep(Access *access, unsigned lane, ErrorKind kind, const char *problem)
{
    SimtlabLogs *logs = access->warp->logs;
    logs->faulty |= simtlab_bit(lane);
    logs->attempts[lane].misstep =
        (Misstep){access->instruction, access->address[lane], kind, problem};
    access_read_zeros(access, lane);
}

static bool has_room(const Piece *piece, SimtlabLog log)
{
    if (piece->attempt->logs[log].count + piece->word_count <= piece->access->warp->logs->capacity)
        return true;
    note_misstep(piece->access, piece->lane, ERROR_REFUSED, "an access beyond tm.log_entries");
    return false;
}

// The load is performed later, and must not see the stores that come between. Its row of data
// says how long each log was.
static void begin_load(Piece *piece, Arena *arena)
{
    Access *access = piece->access;
    Log *reads = &piece->attempt->logs[SIMTLAB_READ_LOG];
    unsigned writes = piece->attempt->logs[SIMTLAB_WRITE_LOG].count;
    unsigned first = reads->count;
    for (LogEntry *word = piece->words; word < piece->words + piece->word_count; word++) {
        word->bytes &= (uint8_t)~forward(piece->attempt, writes, word);
        if (word->bytes)
            PUSH(arena, *reads, *word);
    }
    access_data(access, 0)[piece->lane] = writes << MARK_BITS | first;
    if (reads->count > first)
        access->global |= simtlab_bit(piece->lane);
    else
        transfer_piece(piece);
}

static void perform_load(Piece *piece)
{
    const SimtlabLogs *logs = piece->access->warp->logs;
    uint32_t marks = access_data(piece->access, 0)[piece->lane];
    LogEntry *entry = &piece->attempt->logs[SIMTLAB_READ_LOG].items[marks & low_bits(MARK_BITS)];
    for (LogEntry *word = piece->words; word < piece->words + piece->word_count; word++) {
        if (!(word->bytes & ~forward(piece->attempt, marks >> MARK_BITS, word)))
            continue;
        copy_bytes(entry->value, entry->place, entry->bytes);
        copy_bytes(word->value, entry->value, entry->bytes);
        if (logs->reading)
            logs->reading(logs->reader, piece->attempt, entry->word);
        entry++;
    }
    transfer_piece(piece);
}

void logged_load_perform(Access *access, SimtlabLanes lanes)
{
    EACH_BIT (lane, lanes) {
        Piece piece = piece_of(access, lane, NULL);
        perform_load(&piece);
    }
}

static void begin_global(Piece *piece, Arena *arena)
{
    if (piece->access->instruction->op == OP_TX_LD) {
        if (has_room(piece, SIMTLAB_READ_LOG))
            begin_load(piece, arena);
    } else if (has_room(piece, SIMTLAB_WRITE_LOG)) {
        transfer_piece(piece);
        for (unsigned i = 0; i < piece->word_count; i++)
            PUSH(arena, piece->attempt->logs[SIMTLAB_WRITE_LOG], piece->words[i]);
    }
}

static void keep_old_values(Piece *piece, Arena *arena)
{
    for (LogEntry *word = piece->words; word < piece->words + piece->word_count; word++) {
        copy_bytes(word->value, word->place, word->bytes);
        PUSH(arena, piece->attempt->undo, *word);
    }
}

static bool is_within(const Access *access, unsigned lane, uint64_t size)
{
    return access->bytes <= size && access->address[lane] <= size - access->bytes;
}

// NULL if the lane's address is outside its space.
static uint8_t *place_of(const Access *access, unsigned lane, Space space)
{
    const Warp *warp = access->warp;
    const Grid *grid = warp->grid;
    uint64_t address = access->address[lane];
    switch (space) {
    case SPACE_SHARED:
        return is_within(access, lane, grid->shared_bytes) ? warp->block->shared + address : NULL;
    case SPACE_LOCAL:
        return is_within(access, lane, grid->local_bytes) ? local_byte(warp, lane, address) : NULL;
    case SPACE_PARAM:
        return is_within(access, lane, grid->launch.program->parameter_bytes)
                   ? (uint8_t *)grid->launch.parameters + address
                   : NULL;
    default:
        return device_memory_at(grid->memory, address, access->bytes);
    }
}

// Other threads cannot change these spaces in a transaction, so they need no validation.
static void begin_unlogged(Piece *piece, Space space, uint8_t *place, Arena *arena)
{
    Access *access = piece->access;
    bool stores = access->instruction->op == OP_TX_ST;
    if (stores && space != SPACE_LOCAL) {
        note_misstep(access, piece->lane, ERROR_REFUSED,
                     "a store to memory that is neither global nor local");
        return;
    }
    if (stores)
        keep_old_values(piece, arena);
    *access_lanes_in(access, space) |= simtlab_bit(piece->lane);
    transfer_lane(access, piece->lane, place);
    if (space == SPACE_PARAM)
        access->address[piece->lane] += PARAMETER_START;
}

static void begin_lane(Access *access, unsigned lane)
{
    Space space = access->instruction->space;
    if (space == SPACE_GENERIC) {
        space = space_of_generic(access->address[lane]);
        access->address[lane] -= window_base(space);
    }
    if (access->address[lane] % access->bytes) {
        note_misstep(access, lane, ERROR_MISALIGNED, "a misaligned access");
        return;
    }
    uint8_t *place = place_of(access, lane, space);
    if (!place) {
        note_misstep(access, lane, ERROR_ADDRESS, "an out-of-bounds access");
        return;
    }
    Piece piece = piece_of(access, lane, place);
    Arena *arena = access->warp->block->scratch->arena;
    if (space == SPACE_GLOBAL)
        begin_global(&piece, arena);
    else
        begin_unlogged(&piece, space, place, arena);
}

void logged_access_begin(Access *access, SimtlabLanes lanes)
{
    const SimtlabLogs *logs = access->warp->logs;
    EACH_BIT (lane, lanes) {
        if ((logs->faulty | logs->expired) >> lane & 1)
            access_read_zeros(access, lane);
        else
            begin_lane(access, lane);
    }
}
