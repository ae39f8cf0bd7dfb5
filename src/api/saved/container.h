// The file that holds a checkpoint or a capture: a header, one zstd frame of numbers and bytes, and
// a checksum. docs/checkpoints.md has the layout.
#ifndef API_SAVED_CONTAINER_H
#define API_SAVED_CONTAINER_H

#include "front/fatbin/fatbin.h"

typedef enum { SAVED_CHECKPOINT, SAVED_CAPTURE, SAVED_NEITHER } SavedKind;

// The version changes with what either kind holds, texture descriptors included.
enum { SAVED_VERSION = 1, MAGIC_BYTES = 8, HEADER_BYTES = 16, TRAILER_BYTES = 16 };

extern const char SAVED_MAGICS[SAVED_NEITHER][MAGIC_BYTES + 1];
extern const char *const SAVED_NAMES[SAVED_NEITHER];

// writer.c. Nothing is at the path, or changed there, until it is committed. That is also when a
// write that failed is reported.
typedef struct Writer Writer;

Writer *writer_open(const char *path, SavedKind kind, Error *error);
void put_number(Writer *writer, uint64_t number);
void put_bytes(Writer *writer, const void *bytes, size_t size);
// These put the length first.
void put_blob(Writer *writer, Bytes blob);
void put_text(Writer *writer, const char *text);
bool writer_is_sound(const Writer *writer, Error *error);
// Both free the writer.
bool writer_commit(Writer *writer, Error *error);
void writer_abandon(Writer *writer);

// reader.c. After the first fault it gives zeros and empty texts, and reader_is_sound says why.
typedef struct Reader Reader;

// By its first bytes alone.
SavedKind saved_kind_of(const char *path);
// NULL unless the whole file is as it was written.
Reader *reader_open(const char *path, SavedKind kind, Error *error);
void reader_close(Reader *reader);
uint64_t get_number(Reader *reader);
uint64_t get_at_most(Reader *reader, uint64_t most, const char *what);
// Of items that take at least one number each.
unsigned get_count(Reader *reader);
void get_bytes(Reader *reader, void *bytes, size_t size);
// A zero byte follows it.
Bytes get_blob(Reader *reader, Arena *arena);
const char *get_text(Reader *reader, Arena *arena);
// Unless the condition holds, the file is malformed at `what`. False after any fault.
bool reader_expect(Reader *reader, bool condition, const char *what);
void reader_expect_end(Reader *reader);
// `error` may be NULL.
bool reader_is_sound(const Reader *reader, Error *error);

#endif
