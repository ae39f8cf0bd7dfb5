#include "api/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "observe/check/check.h"
#include "observe/output.h"
#include "observe/profiler.h"

enum { JOURNAL_FORMAT = 1 };

// An empty file beside the journal, which is removed to say that something has been lost.
typedef struct {
    char path[PATH_MAX];
} Token;

static Token token_of(const char *path)
{
    Token token;
    snprintf(token.path, sizeof token.path, "%s.whole", path);
    return token;
}

// One write, so that the lines of several processes do not mix. Each but the header starts by
// ending the one before, which may have been cut short.
static bool write_line(int file, const char *start, const json_t *entry)
{
    Arena *arena = arena_create();
    Printout *printout = printout_open(arena);
    fputs(start, printout->file);
    json_dumpf(entry, printout->file, JSON_COMPACT);
    const char *line = printout_close(printout);
    bool written = write_fully(file, line, strlen(line));
    int problem = errno;
    arena_destroy(arena);
    errno = problem;
    return written;
}

// The lock lasts as long as the process, however that ends.
bool journal_create(const char *path, JournalHeader header)
{
    int token = open(token_of(path).path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    int file = token < 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return false;
    close(token);
    flock(file, LOCK_EX);
    json_t *entry = json_pack("{s:i, s:o, s:o}", "format", JOURNAL_FORMAT, "target",
                              text_json(header.target), "plugins", text_json(header.plugins));
    bool written = write_line(file, "", entry);
    json_decref(entry);
    return written;
}

bool journal_read_header(Arena *arena, const char *path, JournalHeader *header, Error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return REFUSE(error, "cannot read %s: %s", path, strerror(errno));
    json_t *entry = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL);
    fclose(file);
    int format = 0;
    bool is_known = json_unpack(entry, "{s:i, s:s, s:s}", "format", &format, "target",
                                &header->target, "plugins", &header->plugins) == 0 &&
                    format == JOURNAL_FORMAT;
    if (is_known)
        *header = (JournalHeader){arena_format(arena, "%s", header->target),
                                  arena_format(arena, "%s", header->plugins)};
    json_decref(entry);
    return is_known || REFUSE(error, "%s is not a journal of format %d", path, JOURNAL_FORMAT);
}

bool journal_is_abandoned(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT;
    bool is_free = flock(file, LOCK_SH | LOCK_NB) == 0;
    close(file);
    return is_free;
}

bool journal_has_entries(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    char text[4096];
    bool found = false;
    for (ssize_t length; file >= 0 && !found && (length = read(file, text, sizeof text)) > 0;)
        found = memchr(text, '\n', (size_t)length);
    if (file >= 0)
        close(file);
    return found;
}

void journal_remove(const char *path)
{
    unlink(token_of(path).path);
    unlink(path);
}

Journal journal_open(const char *path)
{
    return (Journal){path,
                     !path,
                     .kernels = json_array(),
                     .remainder = json_object(),
                     .profiles = json_object(),
                     .findings = json_object(),
                     .saved = json_object()};
}

void journal_close(Journal *journal)
{
    json_decref(journal->kernels);
    json_decref(journal->remainder);
    json_decref(journal->profiles);
    json_decref(journal->findings);
    json_decref(journal->saved);
    json_decref(journal->unrepeatable);
    json_decref(journal->simulation);
}

// The file is opened each time, since the program may close any descriptor that it does not know.
// Returns zero or an errno.
static int append_line(const char *path, const json_t *entry)
{
    int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    int problem = file < 0 || !write_line(file, "\n", entry) ? errno : 0;
    return file >= 0 && close(file) != 0 && !problem ? errno : problem;
}

static void keep(Journal *journal, const json_t *entry)
{
    json_int_t verdict = json_integer_value(json_object_get(entry, "verdict"));
    journal->verdict = (Verdict)larger(journal->verdict, (uint64_t)verdict);
    add_counters(journal->remainder, json_object_get(entry, "remainder"));
    gather_instalment(journal->profiles, json_object_get(entry, "profiles"));
    gather_pipeline(journal->profiles, json_object_get(entry, "pipeline"));
    gather_findings(journal->findings, json_object_get(entry, "findings"));
    json_object_update(journal->saved, json_object_get(entry, "saved"));
    if (!journal->unrepeatable)
        journal->unrepeatable = json_incref(json_object_get(entry, "unrepeatable"));
    if (!journal->simulation)
        journal->simulation = json_incref(json_object_get(entry, "simulation"));
    if (json_object_get(entry, "kernel"))
        json_array_append(journal->kernels, json_object_get(entry, "kernel"));
}

void journal_note_loss(Journal *journal)
{
    journal->has_loss = true;
    if (journal->path)
        unlink(token_of(journal->path).path);
}

void journal_add(Journal *journal, json_t *entry)
{
    int problem = journal->path ? append_line(journal->path, entry) : 0;
    if (problem && !journal->problem) {
        journal->problem = problem;
        journal_note_loss(journal);
    }
    if (journal->keeps)
        keep(journal, entry);
    json_decref(entry);
}

// A line that was cut short is passed over.
bool journal_collect(Journal *journal, Error *error)
{
    FILE *file = fopen(journal->path, "re");
    char *line = NULL;
    size_t capacity = 0;
    while (file && next_line(file, &line, &capacity)) {
        json_t *entry = json_loads(line, 0, NULL);
        keep(journal, entry);
        json_decref(entry);
    }
    bool is_read =
        (file && feof(file)) || REFUSE(error, "cannot read %s: %s", journal->path, strerror(errno));
    free(line);
    if (file)
        fclose(file);
    journal->has_loss |= access(token_of(journal->path).path, F_OK) != 0;
    return is_read;
}

int journal_exit_status(const Journal *journal, int status)
{
    if (journal->verdict == VERDICT_REFUSED)
        return EXIT_REFUSED;
    bool is_wrong = journal->verdict == VERDICT_FAULT || has_findings(journal->findings);
    return is_wrong && status == 0 ? EXIT_FAILURE : status;
}
