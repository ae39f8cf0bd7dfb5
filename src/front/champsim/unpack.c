#include "front/champsim/unpack.h"

#include <archive.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libarchive.so.13"

enum { READ_BYTES = 1 << 16 };

// clang-format off
#define FUNCTIONS(X) \
    X(read_new) X(read_support_filter_xz) X(read_support_filter_gzip) X(read_support_filter_bzip2) \
    X(read_support_filter_zstd) X(read_support_format_raw) X(read_support_format_empty) \
    X(read_open_filename) X(read_next_header) X(read_data) X(read_free) X(error_string) X(format)
#define AS_POINTER(name) __typeof__(archive_##name) *name;
static struct { FUNCTIONS(AS_POINTER) } library;
// clang-format on

static Error loading;

static void load_library(void)
{
    void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    bool is_loaded = handle;
#define LOAD(name) is_loaded = is_loaded && (library.name = dlsym(handle, "archive_" #name));
    FUNCTIONS(LOAD)
    if (!is_loaded)
        error_set(&loading, ERROR_REFUSED, "that needs " LIBRARY " (%s)", dlerror());
}

// Embedded GPUs on several threads may ask at once.
static bool need_library(Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    return !loading.kind || REFUSE(error, "%s", loading.message);
}

static bool complain(struct archive *reader, Error *error)
{
    const char *text = library.error_string(reader);
    return REFUSE(error, "it is truncated or damaged%s%s", text ? ": " : "", text ? text : "");
}

struct archive *unpack_open(const char *path, Error *error)
{
    if (access(path, R_OK) != 0) {
        error_set(error, ERROR_REFUSED, "%s", strerror(errno));
        return NULL;
    }
    if (!need_library(error))
        return NULL;
    struct archive *reader = library.read_new();
    if (!reader)
        out_of_memory();
    library.read_support_filter_xz(reader);
    library.read_support_filter_gzip(reader);
    library.read_support_filter_bzip2(reader);
    library.read_support_filter_zstd(reader);
    library.read_support_format_raw(reader);
    library.read_support_format_empty(reader);
    struct archive_entry *entry;
    int status = library.read_open_filename(reader, path, READ_BYTES);
    if (status == ARCHIVE_OK)
        status = library.read_next_header(reader, &entry);
    if (status == ARCHIVE_OK || status == ARCHIVE_EOF)
        return reader;
    complain(reader, error);
    unpack_close(reader);
    return NULL;
}

bool unpack_read(struct archive *reader, void *bytes, size_t *count, Error *error)
{
    size_t wanted = library.format(reader) == ARCHIVE_FORMAT_EMPTY ? 0 : *count;
    for (*count = 0; *count < wanted;) {
        la_ssize_t more = library.read_data(reader, (char *)bytes + *count, wanted - *count);
        if (more <= 0)
            return more == 0 || complain(reader, error);
        *count += (size_t)more;
    }
    return true;
}

void unpack_close(struct archive *reader)
{
    if (reader)
        library.read_free(reader);
}
