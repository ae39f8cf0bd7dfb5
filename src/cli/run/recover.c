// simtlab recover: the results of a run that was killed, or that could not write them.
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "api/plugins.h"
#include "cli/flags.h"
#include "cli/paths.h"
#include "cli/run/run.h"

enum { STATS, REPORT, QUIET, OPTION_COUNT };

static const CommandFlag FLAGS[OPTION_COUNT + 1] = {
    [STATS] = {"stats", "FILE", "Write every counter as JSON, and then remove the folder"},
    [REPORT] = {"report", "FILE", "Write the HTML page, if the run had --stats or --report"},
    [QUIET] = {"quiet", NULL, "Print only errors"},
};

// It names plug-ins to load, so it has to be the user's own.
static bool read_abandoned(Arena *arena, const Workspace *workspace, JournalHeader *header,
                           Error *error)
{
    struct stat status;
    if (stat(workspace->folder, &status) == 0 && status.st_uid != geteuid())
        return REFUSE(error, "%s belongs to another user", workspace->folder);
    return journal_read_header(arena, workspace->journal, header, error) &&
           (journal_is_abandoned(workspace->journal) ||
            REFUSE(error, "the run in %s is still going on", workspace->folder));
}

static const char *describe(Arena *arena, const Workspace *workspace, const JournalHeader *header)
{
    struct stat status;
    char when[32] = "";
    if (stat(workspace->journal, &status) == 0)
        strftime(when, sizeof when, "%F %R", localtime(&status.st_mtime));
    return arena_format(arena, "%s  %s  %s", workspace->folder, when, header->target);
}

static const char *only_abandoned(Arena *arena)
{
    const char *found = NULL;
    const char *list = "";
    unsigned count = 0;
    Words names = names_in(arena, temporary_folder());
    EACH (name, names) {
        Workspace workspace = workspace_at(arena, path_from(arena, temporary_folder(), *name));
        JournalHeader header;
        Error error;
        if (strncmp(*name, "simtlab-", strlen("simtlab-")) != 0 ||
            !read_abandoned(arena, &workspace, &header, &error))
            continue;
        found = workspace.folder;
        list = arena_format(arena, "%s\n  %s", list, describe(arena, &workspace, &header));
        count++;
    }
    if (count == 0)
        refuse("no run has left its statistics in %s", temporary_folder());
    if (count > 1)
        refuse("several runs have left their statistics; name one of these folders:%s", list);
    return found;
}

static const char *read_arguments(Options *options)
{
    const char *folder = NULL;
    while (*options->rest) {
        const char *value;
        int flag = next_flag(options, FLAGS, &value);
        if (flag == STATS || flag == REPORT)
            *(flag == STATS ? &options->stats : &options->report) = value;
        options->quiet |= flag == QUIET;
        if (flag != NOT_A_FLAG || !*options->rest)
            continue;
        if (folder)
            refuse("unexpected argument '%s'\nusage: simtlab %s", *options->rest, options->usage);
        folder = *options->rest++;
    }
    return folder ? folder : only_abandoned(options->arena);
}

int command_recover(Options *options)
{
    Arena *arena = options->arena;
    Workspace workspace = workspace_at(arena, read_arguments(options));
    JournalHeader header;
    Error error;
    if (!read_abandoned(arena, &workspace, &header, &error) ||
        !plugins_load_listed(header.plugins, &error))
        refuse("%s", error.message);
    options->gpu = workspace.config;
    const Config *config = load_config(options);
    check_results(options);

    static Ending ending; // still reachable if a file is refused
    ending.journal = journal_open(workspace.journal);
    if (!journal_collect(&ending.journal, &error))
        refuse("%s", error.message);
    options->recording.check = has_findings(ending.journal.findings) ? "" : NULL;
    json_t *stats = gather_results(options, config, &ending);
    json_object_set_new(json_object_get(stats, "host"), "incomplete",
                        json_string("they were recovered afterwards"));
    if (!options->quiet)
        fprintf(stderr, "simtlab: recovering %s\n", describe(arena, &workspace, &header));
    print_results(options, &ending.journal, stats);
    write_results(options, stats);
    json_decref(stats);
    journal_close(&ending.journal);
    if (options->stats)
        workspace_remove(&workspace);
    return 0;
}
