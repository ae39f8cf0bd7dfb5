// Reads whole files, within limits, however they were saved.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/text.h"

// A pipe or a device does not say how long it is, so it has to be read to find out.
enum { LARGEST_FILE = 1 << 30, LARGEST_STREAM = 256 << 20 };
enum { LARGEST_TEXT = 256 << 20, LARGEST_SETTINGS = 4 << 20 };
enum { FIRST_READ = 4096, WRITER_WAIT_MS = 1000 };

typedef struct {
    Arena *arena;
    int descriptor;
    size_t most, length;
    char *bytes;
} File;

// Each of these returns an errno, or zero. This one stops short only at the file's end.
static int fill(File *file, char *bytes, size_t capacity)
{
    while (file->length < capacity) {
        ssize_t count = read(file->descriptor, bytes + file->length, capacity - file->length);
        if (count == 0 || (count < 0 && errno != EINTR))
            return count ? errno : 0;
        file->length += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

static int read_plain(File *file, size_t size)
{
    if (size > file->most)
        return EFBIG;
    file->bytes = NEW_ARRAY(file->arena, char, size + 1);
    return fill(file, file->bytes, size);
}

static int read_stream(File *file)
{
    file->most = smaller(file->most, LARGEST_STREAM);
    char *bytes = NULL;
    int problem = 0;
    for (size_t capacity = 0; !problem && file->length == capacity;) {
        capacity = smaller(larger(2 * capacity, FIRST_READ), file->most + 1);
        char *grown = realloc(bytes, capacity);
        bytes = grown ? grown : bytes;
        problem = grown ? fill(file, bytes, capacity) : ENOMEM;
        problem = file->length > file->most ? EFBIG : problem;
    }
    if (!problem)
        file->bytes = arena_text(file->arena, bytes, file->length);
    free(bytes);
    return problem;
}

// A named pipe's writer has a moment to open it, and then any time to write.
static int read_open_file(File *file)
{
    struct stat status;
    if (fstat(file->descriptor, &status) != 0 || fcntl(file->descriptor, F_SETFL, 0) != 0)
        return errno;
    if (S_ISREG(status.st_mode) && status.st_size > 0)
        return read_plain(file, (size_t)status.st_size);
    bool is_silent = S_ISFIFO(status.st_mode) &&
                     poll(&(struct pollfd){file->descriptor, POLLIN, 0}, 1, WRITER_WAIT_MS) == 0;
    int problem = read_stream(file);
    return !problem && is_silent && !file->length ? EPIPE : problem;
}

static void refuse_size(const char *path, size_t most, Error *error)
{
    error_set(error, ERROR_REFUSED, "cannot read %s: it is over %zu MiB, which is the limit", path,
              most >> 20);
}

static char *read_up_to(Arena *arena, const char *path, size_t most, size_t *length, Error *error)
{
    File file = {arena, open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), .most = most};
    int problem = file.descriptor < 0 ? errno : read_open_file(&file);
    if (file.descriptor >= 0)
        close(file.descriptor);
    if (problem == EFBIG)
        refuse_size(path, file.most, error);
    else if (problem)
        error_set(error, ERROR_REFUSED, "cannot read %s: %s", path,
                  problem == EPIPE ? "it is a pipe that nothing writes to" : strerror(problem));
    else
        *length = file.length;
    return problem ? NULL : file.bytes;
}

char *read_file(Arena *arena, const char *path, size_t *length, Error *error)
{
    return read_up_to(arena, path, LARGEST_FILE, length, error);
}

char *clean_text(char *text, size_t length, const char *path, Error *error)
{
    if (length > LARGEST_TEXT) {
        refuse_size(path, LARGEST_TEXT, error);
        return NULL;
    }
    while (length > 0 && text[length - 1] == '\0')
        length--;
    if (strlen(text) != length) {
        error_set(error, ERROR_REFUSED, "%s is binary or UTF-16; save it as UTF-8 text", path);
        return NULL;
    }
    if (has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    for (char *c = strchr(text, '\r'); c; c = strchr(c, '\r'))
        *c = c[1] == '\n' ? ' ' : '\n';
    return text;
}

static char *read_text(Arena *arena, const char *path, size_t most, Error *error)
{
    size_t length;
    char *text = read_up_to(arena, path, most, &length, error);
    return text ? clean_text(text, length, path, error) : NULL;
}

char *read_text_file(Arena *arena, const char *path, Error *error)
{
    return read_text(arena, path, LARGEST_TEXT, error);
}

// No-break spaces become plain ones, except in quotes, where they are meant.
char *read_settings_file(Arena *arena, const char *path, Error *error)
{
    char *text = read_text(arena, path, LARGEST_SETTINGS, error);
    if (!text)
        return NULL;
    char *end = text;
    char quote = 0;
    for (const char *c = text; *c; c++) {
        if (*c == '\n' || (quote ? *c == quote : *c == '"' || *c == '\''))
            quote = (char)(quote || *c == '\n' ? 0 : *c);
        bool is_space = !quote && strncmp(c, "\xc2\xa0", 2) == 0;
        *end++ = (char)(is_space ? ' ' : *c);
        c += is_space;
    }
    *end = '\0';
    return text;
}
