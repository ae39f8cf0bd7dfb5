#include "api/journal.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "observe/check/check.h"
#include "observe/profiler.h"

Journal journal_open(const char *path)
{
    return (Journal){path,
                     json_array(),
                     json_object(),
                     json_object(),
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

// One write, so that the lines of several processes do not mix. The file is opened each time,
// since the program may close any descriptor that it does not know.
static bool append_line(const char *path, const json_t *entry)
{
    char *line = json_dumps(entry, JSON_COMPACT);
    int file = line ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    bool written = false;
    if (file >= 0) {
        struct iovec parts[] = {{line, strlen(line)}, {"\n", 1}};
        written = writev(file, parts, 2) == (ssize_t)strlen(line) + 1;
        close(file);
    }
    free(line);
    return written;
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

bool journal_add(Journal *journal, json_t *entry)
{
    bool added = !journal->path || append_line(journal->path, entry);
    if (!journal->path)
        keep(journal, entry);
    json_decref(entry);
    return added;
}

// A line cut short by a kill is passed over.
void journal_collect(Journal *journal)
{
    FILE *file = fopen(journal->path, "r");
    if (!file)
        return;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        json_t *entry = json_loads(line, 0, NULL);
        keep(journal, entry);
        json_decref(entry);
    }
    free(line);
    fclose(file);
}

int journal_exit_status(const Journal *journal, int status)
{
    if (journal->verdict == VERDICT_REFUSED)
        return EXIT_REFUSED;
    bool is_wrong = journal->verdict == VERDICT_FAULT || has_findings(journal->findings);
    return is_wrong && status == 0 ? EXIT_FAILURE : status;
}
