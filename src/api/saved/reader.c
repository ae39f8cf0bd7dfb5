#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "api/saved/container.h"
#include "api/saved/digest.h"
#include "base/bits.h"

enum { LONGEST_BLOB = 1 << 30, MOST_ITEMS = 1 << 28, KEPT_MAPPED = 8 << 20 };
// A block of 128 KiB takes at least four bytes.
enum { BEST_RATIO = 32 << 10 };

// The file is mapped, so that the simulated program cannot close it.
struct Reader {
    char *path;
    Bytes file;
    size_t dropped; // the file's bytes before this are no longer in memory
    ZSTD_DCtx *decompressor;
    ZSTD_inBuffer frame;
    bool frame_has_ended;
    uint64_t left; // bytes of content
    const char *fault;
};

static SavedKind kind_in(Bytes start)
{
    SavedKind kind = 0;
    while (kind < SAVED_NEITHER &&
           (start.size < MAGIC_BYTES || memcmp(start.bytes, SAVED_MAGICS[kind], MAGIC_BYTES) != 0))
        kind++;
    return kind;
}

// Opening a pipe would wait for its writer, or use up its bytes.
static int open_plain(const char *path, struct stat *status, Error *error)
{
    int file = -1;
    if (stat(path, status) == 0 && !S_ISREG(status->st_mode))
        error_set(error, ERROR_REFUSED, "cannot read %s: it is not a plain file", path);
    else if ((file = open(path, O_RDONLY | O_CLOEXEC)) < 0 || fstat(file, status) != 0)
        error_set(error, ERROR_REFUSED, "cannot read %s: %s", path, strerror(errno));
    return file;
}

SavedKind saved_kind_of(const char *path)
{
    uint8_t magic[MAGIC_BYTES];
    struct stat status;
    Error error;
    int file = open_plain(path, &status, &error);
    if (file < 0)
        return SAVED_NEITHER;
    bool is_whole = read(file, magic, sizeof magic) == sizeof magic;
    close(file);
    return is_whole ? kind_in((Bytes){magic, sizeof magic}) : SAVED_NEITHER;
}

static bool map_file(Reader *reader, Error *error)
{
    struct stat status = {0};
    int file = open_plain(reader->path, &status, error);
    if (file < 0)
        return false;
    size_t size = (size_t)status.st_size;
    void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : NULL;
    if (bytes == MAP_FAILED)
        error_set(error, ERROR_REFUSED, "cannot read %s: %s", reader->path, strerror(errno));
    else
        reader->file = (Bytes){bytes, size};
    close(file);
    return bytes != MAP_FAILED;
}

static void drop_before(Reader *reader, size_t offset)
{
    for (; reader->dropped + KEPT_MAPPED <= offset; reader->dropped += KEPT_MAPPED)
        madvise((uint8_t *)reader->file.bytes + reader->dropped, KEPT_MAPPED, MADV_DONTNEED);
}

static uint64_t number_at(const Reader *reader, size_t offset)
{
    uint64_t number;
    memcpy(&number, reader->file.bytes + offset, sizeof number);
    return le64toh(number);
}

static bool checksum_holds(Reader *reader)
{
    size_t end = reader->file.size - sizeof(uint64_t);
    Digester *digester = digester_create();
    for (size_t at = 0; at < end; at += KEPT_MAPPED) {
        drop_before(reader, at);
        digester_add(digester, reader->file.bytes + at, smaller(KEPT_MAPPED, end - at));
    }
    reader->dropped = 0;
    return digester_end(digester) == number_at(reader, end);
}

static bool check_whole(Reader *reader, SavedKind wanted, Error *error)
{
    const char *path = reader->path;
    SavedKind kind = kind_in(reader->file);
    if (kind == SAVED_NEITHER)
        return REFUSE(error, "%s is not a %s, or its start is damaged", path, SAVED_NAMES[wanted]);
    if (kind != wanted)
        return REFUSE(error, "%s is a %s, not a %s", path, SAVED_NAMES[kind], SAVED_NAMES[wanted]);
    if (reader->file.size < HEADER_BYTES + TRAILER_BYTES)
        return REFUSE(error, "%s is damaged: it has been cut short", path);
    uint64_t version = number_at(reader, MAGIC_BYTES);
    if (version != SAVED_VERSION)
        return REFUSE(error,
                      "%s has format version %" PRIu64
                      ", and this simtlab reads %d. It is damaged, or %s simtlab wrote it",
                      path, version, SAVED_VERSION,
                      version > SAVED_VERSION ? "a newer" : "an older");
    return checksum_holds(reader) ||
           REFUSE(error, "%s is damaged or has been cut short: its checksum is wrong", path);
}

Reader *reader_open(const char *path, SavedKind kind, Error *error)
{
    Reader *reader = simtlab_zeroed(sizeof *reader);
    reader->path = strdup(path);
    reader->decompressor = ZSTD_createDCtx();
    if (!reader->path || !reader->decompressor)
        out_of_memory();
    if (!map_file(reader, error) || !check_whole(reader, kind, error)) {
        reader_close(reader);
        return NULL;
    }
    size_t end = reader->file.size - TRAILER_BYTES;
    reader->frame = (ZSTD_inBuffer){reader->file.bytes, end, HEADER_BYTES};
    reader->left = number_at(reader, end);
    reader_expect(reader, reader->left / BEST_RATIO <= end, "its length");
    return reader;
}

void reader_close(Reader *reader)
{
    if (!reader)
        return;
    if (reader->file.size)
        munmap((uint8_t *)reader->file.bytes, reader->file.size);
    ZSTD_freeDCtx(reader->decompressor);
    free(reader->path);
    free(reader);
}

bool reader_expect(Reader *reader, bool condition, const char *what)
{
    if (!condition && !reader->fault)
        reader->fault = what;
    return !reader->fault;
}

bool reader_is_sound(const Reader *reader, Error *error)
{
    if (reader->fault && error)
        error_set(error, ERROR_REFUSED, "%s is malformed, in %s", reader->path, reader->fault);
    return !reader->fault;
}

// Returns how many bytes there were.
static size_t decompress(Reader *reader, void *bytes, size_t size)
{
    ZSTD_outBuffer output = {bytes, size, 0};
    while (output.pos < size && !reader->frame_has_ended && !reader->fault) {
        size_t before = output.pos + reader->frame.pos;
        size_t hint = ZSTD_decompressStream(reader->decompressor, &output, &reader->frame);
        reader->frame_has_ended = hint == 0;
        reader_expect(reader, !ZSTD_isError(hint) && output.pos + reader->frame.pos > before,
                      "its compression");
    }
    drop_before(reader, reader->frame.pos);
    return output.pos;
}

void get_bytes(Reader *reader, void *bytes, size_t size)
{
    size_t found = size <= reader->left ? decompress(reader, bytes, size) : 0;
    reader->left -= found;
    reader_expect(reader, found == size, "ending too soon");
}

uint64_t get_number(Reader *reader)
{
    uint64_t number = 0;
    get_bytes(reader, &number, sizeof number);
    return reader->fault ? 0 : le64toh(number);
}

uint64_t get_at_most(Reader *reader, uint64_t most, const char *what)
{
    uint64_t number = get_number(reader);
    return reader_expect(reader, number <= most, what) ? number : 0;
}

unsigned get_count(Reader *reader)
{
    return (unsigned)get_at_most(reader, smaller(reader->left / sizeof(uint64_t), MOST_ITEMS),
                                 "a count");
}

Bytes get_blob(Reader *reader, Arena *arena)
{
    size_t size = get_at_most(reader, smaller(reader->left, LONGEST_BLOB), "a length");
    uint8_t *bytes = NEW_ARRAY(arena, uint8_t, size + 1);
    get_bytes(reader, bytes, size);
    return reader->fault ? (Bytes){bytes + size, 0} : (Bytes){bytes, size};
}

const char *get_text(Reader *reader, Arena *arena)
{
    Bytes text = get_blob(reader, arena);
    reader_expect(reader, !memchr(text.bytes, 0, text.size), "a text");
    return (const char *)text.bytes;
}

void reader_expect_end(Reader *reader)
{
    uint8_t more;
    reader_expect(reader,
                  !reader->left && decompress(reader, &more, 1) == 0 &&
                      reader->frame.pos == reader->frame.size,
                  "going on after its end");
}
