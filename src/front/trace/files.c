#include "front/trace/files.h"

#include <archive.h>
#include <archive_entry.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/bits.h"
#include "base/names.h"
#include "base/text.h"

#define LIST_NAME "kernelslist.g"

enum { READ_BYTES = 1 << 16, LONGEST_LINE = 1 << 20, MOST_NAME_BYTES = 64 << 20 };

static const char *const COMPRESSIONS[] = {"", ".xz", ".gz", ".zst", ".bz2", ".lz4"};

struct TraceFiles {
    Arena *arena;
    const char *path, *list;
    const char *folder; // of the list, with its slash
    // For an archive: the names in it, and a reader that has reached the last one opened.
    Names *members;
    struct archive *archive;
    char chunk[READ_BYTES];
};

static size_t plain_length(const char *path)
{
    for (unsigned i = 1; i < COUNT_OF(COMPRESSIONS); i++)
        if (has_suffix(path, COMPRESSIONS[i]))
            return strlen(path) - strlen(COMPRESSIONS[i]);
    return strlen(path);
}

static bool has_plain_suffix(const char *path, const char *suffix)
{
    size_t length = plain_length(path);
    size_t wanted = strlen(suffix);
    return length >= wanted && strncasecmp(path + length - wanted, suffix, wanted) == 0;
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool is_trace_archive(const char *path)
{
    return has_plain_suffix(path, ".tar") || has_suffix(path, ".tgz") || has_suffix(path, ".txz") ||
           has_suffix(path, ".zip");
}

static bool is_kernel_file(const char *path)
{
    return has_plain_suffix(path, ".traceg") || has_plain_suffix(path, ".trace");
}

bool is_trace_name(const char *path)
{
    return is_trace_archive(path) || is_kernel_file(path) || has_plain_suffix(path, ".g");
}

// The filters are named one by one, since some others run programs.
static struct archive *new_reader(void)
{
    struct archive *reader = archive_read_new();
    if (!reader)
        out_of_memory();
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_zstd(reader);
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_lz4(reader);
    return reader;
}

static const char *problem_of(struct archive *reader)
{
    const char *text = archive_error_string(reader);
    return text ? text : "it is truncated or damaged";
}

static bool rewind_archive(TraceFiles *files)
{
    archive_read_free(files->archive);
    files->archive = new_reader();
    archive_read_support_format_tar(files->archive);
    archive_read_support_format_zip(files->archive);
    return archive_read_open_filename(files->archive, files->path, READ_BYTES) == ARCHIVE_OK;
}

// Returns libarchive's status. The name is empty for what is not a plain file.
static int next_member(TraceFiles *files, const char **name)
{
    struct archive_entry *entry;
    int status = archive_read_next_header(files->archive, &entry);
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
        return status;
    *name = archive_entry_filetype(entry) == AE_IFREG ? archive_entry_pathname(entry) : NULL;
    *name = *name ? *name : "";
    return ARCHIVE_OK;
}

static bool list_members(TraceFiles *files, Error *error)
{
    files->members = names_create(files->arena);
    int status = rewind_archive(files) ? ARCHIVE_OK : ARCHIVE_FATAL;
    const char *name = "";
    size_t name_bytes = 0;
    while (status == ARCHIVE_OK && (status = next_member(files, &name)) == ARCHIVE_OK) {
        if ((name_bytes += larger(strlen(name), 64)) > MOST_NAME_BYTES)
            return REFUSE(error, "%s holds too many files; unpack it", files->path);
        char *kept = arena_text(files->arena, name, strlen(name));
        names_set(files->members, kept, strlen(kept), kept);
        name = kept;
        if (strcmp(last_part(name), LIST_NAME) != 0)
            continue;
        if (files->list)
            return REFUSE(error,
                          "%s holds several traces, such as %s and %s; unpack it and name one",
                          files->path, files->list, name);
        files->list = name;
    }
    if (status != ARCHIVE_EOF)
        return REFUSE(error, "cannot read %s%s%s: %s", files->path, *name ? " beyond " : "", name,
                      problem_of(files->archive));
    archive_read_free(files->archive);
    files->archive = NULL;
    return files->list || REFUSE(error, "%s holds no " LIST_NAME, files->path);
}

static bool find_list_in_folder(TraceFiles *files, Error *error)
{
    files->folder =
        arena_format(files->arena, "%s%s", files->path, has_suffix(files->path, "/") ? "" : "/");
    files->list = files_find(files, LIST_NAME);
    if (!files->list)
        files->list = files_find(files, "traces/" LIST_NAME);
    return files->list || REFUSE(error, "%s holds no " LIST_NAME, files->path);
}

TraceFiles *files_open(Arena *arena, const char *path, Error *error)
{
    TraceFiles *files = NEW(arena, TraceFiles);
    files->arena = arena;
    files->path = files->folder = path;
    struct stat status;
    bool found = true;
    if (stat(path, &status) != 0)
        found = REFUSE(error, "cannot read %s: %s", path, strerror(errno));
    else if (S_ISDIR(status.st_mode))
        found = find_list_in_folder(files, error);
    else if (!S_ISREG(status.st_mode)) // a pipe may never open, and a device never end
        found = REFUSE(error, "cannot read %s: it is not a plain file", path);
    else if (is_trace_archive(path))
        found = list_members(files, error);
    else if (!is_kernel_file(path))
        files->list = path;
    if (!found) {
        files_close(files);
        return NULL;
    }
    if (files->list)
        files->folder = arena_text(arena, files->list, last_part(files->list) - files->list);
    return files;
}

void files_close(TraceFiles *files)
{
    archive_read_free(files->archive);
}

const char *files_list(const TraceFiles *files)
{
    return files->list;
}

static bool exists(const TraceFiles *files, const char *path)
{
    struct stat status;
    return files->members ? names_find(files->members, path, strlen(path)) != NULL
                          : stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

const char *files_find(TraceFiles *files, const char *name)
{
    name += strncmp(name, "./", 2) == 0 ? 2 : 0;
    const char *path = arena_format(files->arena, "%s%s", *name == '/' ? "" : files->folder, name);
    const char *other = path;
    for (unsigned i = 0; !exists(files, other); i++) {
        if (i == COUNT_OF(COMPRESSIONS))
            return NULL;
        other =
            arena_format(files->arena, "%.*s%s", (int)plain_length(path), path, COMPRESSIONS[i]);
    }
    return other;
}

// An archive can only be read forwards, so a file that is behind needs a new start.
static bool reach_member(TraceFiles *files, const char *wanted)
{
    for (unsigned tries = 0; tries < 2; tries++) {
        if ((tries || !files->archive) && !rewind_archive(files))
            return false;
        for (const char *name; next_member(files, &name) == ARCHIVE_OK;)
            if (strcmp(name, wanted) == 0)
                return true;
    }
    return false;
}

static la_ssize_t read_member(struct archive *reader, void *self, const void **bytes)
{
    TraceFiles *files = self;
    *bytes = files->chunk;
    la_ssize_t count = archive_read_data(files->archive, files->chunk, sizeof files->chunk);
    if (count < 0)
        archive_set_error(reader, EIO, "%s", problem_of(files->archive));
    return count;
}

bool lines_open(Lines *lines, TraceFiles *files, const char *file, Error *error)
{
    const char *name =
        files->members ? arena_format(files->arena, "%s/%s", files->path, file) : file;
    *lines = (Lines){.name = name,
                     .plain_name = arena_text(files->arena, name, plain_length(name)),
                     .error = error,
                     .reader = new_reader(),
                     .buffer = simtlab_zeroed(LONGEST_LINE + 1)};
    lines->next = lines->end = lines->buffer;
    if (files->members && !reach_member(files, file))
        return REFUSE(error, "cannot read %s: %s", name, problem_of(files->archive));
    archive_read_support_format_raw(lines->reader);
    archive_read_support_format_empty(lines->reader);
    int status = files->members ? archive_read_open(lines->reader, files, NULL, read_member, NULL)
                                : archive_read_open_filename(lines->reader, file, READ_BYTES);
    struct archive_entry *entry;
    if (status == ARCHIVE_OK)
        status = archive_read_next_header(lines->reader, &entry);
    lines->drained = status == ARCHIVE_EOF;
    return status == ARCHIVE_OK || lines->drained ||
           MALFORMED(lines, "cannot read it: %s", problem_of(lines->reader));
}

void lines_close(Lines *lines)
{
    archive_read_free(lines->reader);
    free(lines->buffer);
}

void lines_complain(const Lines *lines, const char *format, ...)
{
    lines->error->kind = ERROR_REFUSED;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(lines->error->message, sizeof lines->error->message, format, arguments);
    va_end(arguments);
    error_prefix(lines->error, "%s:%" PRIu64 ": ", lines->name, larger(lines->number, 1));
}

// Keeps what is left of the line that is being read.
static bool refill(Lines *lines)
{
    size_t kept = (size_t)(lines->end - lines->next);
    if (kept == LONGEST_LINE)
        return MALFORMED(lines, "the line is over %d bytes long", LONGEST_LINE);
    lines->next = memmove(lines->buffer, lines->next, kept);
    la_ssize_t count = archive_read_data(lines->reader, lines->next + kept,
                                         smaller(LONGEST_LINE - kept, READ_BYTES));
    if (count < 0)
        return MALFORMED(lines, "cannot read any further: %s", problem_of(lines->reader));
    lines->end = lines->next + kept + count;
    lines->drained = count == 0;
    return true;
}

static char *next_line(Lines *lines, char **end)
{
    lines->number++;
    while (!(*end = memchr(lines->next, '\n', (size_t)(lines->end - lines->next))) &&
           !lines->drained)
        if ((lines->failed = !refill(lines)))
            return NULL;
    char *line = lines->next;
    if (line == lines->end) {
        lines->number--;
        return NULL;
    }
    lines->next = *end ? *end + 1 : lines->end;
    *end = *end ? *end : lines->end;
    if (memchr(line, '\0', (size_t)(*end - line))) {
        lines->failed = true;
        lines_complain(lines, "this is not text, or else it is UTF-16; save it as UTF-8");
        return NULL;
    }
    **end = '\0';
    bool is_marked = lines->number == 1 && has_prefix(line, BYTE_ORDER_MARK);
    return is_marked ? line + strlen(BYTE_ORDER_MARK) : line;
}

char *lines_next(Lines *lines)
{
    for (char *line, *end; (line = next_line(lines, &end));) {
        while (end > line && isspace((unsigned char)end[-1]))
            *--end = '\0';
        while (isspace((unsigned char)*line))
            line++;
        if ((lines->failed = strchr(line, '\r'))) {
            lines_complain(lines, "its lines end with a carriage return alone; use LF or CRLF");
            return NULL;
        }
        if (*line)
            return line;
    }
    return NULL;
}
