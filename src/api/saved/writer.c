#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "api/saved/container.h"
#include "api/saved/digest.h"
#include "base/replacement.h"
#include "observe/output.h"

enum { BUFFER_BYTES = 128 << 10 };

const char SAVED_MAGICS[SAVED_NEITHER][MAGIC_BYTES + 1] = {"SIMTCKPT", "SIMTCAPT"};
const char *const SAVED_NAMES[SAVED_NEITHER] = {"checkpoint", "capture"};

struct Writer {
    Arena *arena;
    Replacement output;
    int problem; // an errno
    struct stat identity;
    ZSTD_CCtx *compressor;
    Digester *checksum;
    uint64_t content_bytes;
    uint8_t buffer[BUFFER_BYTES];
};

// The simulated program may have closed the descriptor, and opened a file of its own with it.
static bool has_own_file(const Writer *writer)
{
    struct stat now;
    return fstat(writer->output.file, &now) == 0 && now.st_dev == writer->identity.st_dev &&
           now.st_ino == writer->identity.st_ino;
}

static void write_out(Writer *writer, const void *bytes, size_t size)
{
    if (writer->problem || !size)
        return;
    if (writer->checksum)
        digester_add(writer->checksum, bytes, size);
    if (!has_own_file(writer))
        writer->problem = EBADF;
    else if (!write_fully(writer->output.file, bytes, size))
        writer->problem = errno;
}

Writer *writer_open(const char *path, SavedKind kind, Error *error)
{
    Arena *arena = arena_create();
    Writer *writer = NEW(arena, Writer);
    writer->arena = arena;
    writer->checksum = digester_create();
    writer->compressor = ZSTD_createCCtx();
    if (!writer->compressor)
        out_of_memory();
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    writer->problem = replacement_open(arena, path, &writer->output);
    if (!writer->problem && fstat(writer->output.file, &writer->identity) != 0)
        writer->problem = errno;
    uint64_t version = htole64(SAVED_VERSION);
    write_out(writer, SAVED_MAGICS[kind], MAGIC_BYTES);
    write_out(writer, &version, sizeof version);
    if (writer_is_sound(writer, error))
        return writer;
    writer_abandon(writer);
    return NULL;
}

static void compress(Writer *writer, ZSTD_inBuffer input, ZSTD_EndDirective directive)
{
    for (bool more = true; more && !writer->problem;) {
        ZSTD_outBuffer output = {writer->buffer, sizeof writer->buffer, 0};
        size_t left = ZSTD_compressStream2(writer->compressor, &output, &input, directive);
        if (ZSTD_isError(left))
            writer->problem = ENOMEM;
        write_out(writer, writer->buffer, output.pos);
        more = directive == ZSTD_e_end ? left > 0 : input.pos < input.size;
    }
}

void put_bytes(Writer *writer, const void *bytes, size_t size)
{
    writer->content_bytes += size;
    if (size)
        compress(writer, (ZSTD_inBuffer){bytes, size, 0}, ZSTD_e_continue);
}

void put_number(Writer *writer, uint64_t number)
{
    number = htole64(number);
    put_bytes(writer, &number, sizeof number);
}

void put_blob(Writer *writer, Bytes blob)
{
    put_number(writer, blob.size);
    put_bytes(writer, blob.bytes, blob.size);
}

void put_text(Writer *writer, const char *text)
{
    put_blob(writer, (Bytes){(const uint8_t *)text, strlen(text)});
}

bool writer_is_sound(const Writer *writer, Error *error)
{
    return !writer->problem ||
           REFUSE(error, "cannot write %s: %s", writer->output.path,
                  writer->problem == ESPIPE ? "it is not a plain file" : strerror(writer->problem));
}

bool writer_commit(Writer *writer, Error *error)
{
    compress(writer, (ZSTD_inBuffer){0}, ZSTD_e_end);
    uint64_t length = htole64(writer->content_bytes);
    write_out(writer, &length, sizeof length);
    uint64_t checksum = htole64(digester_end(writer->checksum));
    writer->checksum = NULL;
    write_out(writer, &checksum, sizeof checksum);
    if (!writer->problem)
        writer->problem = replacement_commit(&writer->output);
    bool written = writer_is_sound(writer, error);
    writer_abandon(writer);
    return written;
}

void writer_abandon(Writer *writer)
{
    if (!writer)
        return;
    replacement_discard(&writer->output);
    if (has_own_file(writer))
        close(writer->output.file);
    if (writer->checksum)
        digester_end(writer->checksum);
    ZSTD_freeCCtx(writer->compressor);
    arena_destroy(writer->arena);
}
