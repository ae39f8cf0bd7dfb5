#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "api/plugins.h"
#include "cli/draft.h"
#include "cli/paths.h"
#include "cli/run/run.h"

static Workspace own;

Workspace workspace_at(Arena *arena, const char *folder)
{
    return (Workspace){folder, path_from(arena, folder, "gpu.ini"),
                       path_from(arena, folder, "journal")};
}

void workspace_remove(const Workspace *workspace)
{
    journal_remove(workspace->journal);
    unlink(workspace->config);
    rmdir(workspace->folder);
}

void workspace_close(void)
{
    if (own.folder)
        workspace_remove(&own);
    own.folder = NULL;
}

// It allocates nothing, since memory may be what has run out.
static void on_refusal(void)
{
    if (own.folder && journal_has_entries(own.journal))
        fprintf(stderr,
                "simtlab: the statistics so far are kept. To write them:\n"
                "  simtlab recover --stats FILE '%s'\n",
                own.folder);
    else
        workspace_close();
}

Workspace workspace_create(const Options *options, const Config *config)
{
    Arena *arena = options->arena;
    const char *text = config_as_text(arena, config);
    if (atexit(on_refusal) != 0)
        out_of_memory();
    own = workspace_at(arena, make_folder_in(arena, temporary_folder()));
    // A run can last for weeks, and systemd clears old files out of any folder that is not locked.
    int folder = open(own.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        flock(folder, LOCK_SH);
    int file = open(own.config, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 || !write_fully(file, text, strlen(text)) || close(file) != 0)
        cannot_write(own.config, errno);
    if (!journal_create(own.journal, (JournalHeader){options->target, plugins_list(arena)}))
        cannot_write(own.journal, errno);
    return own;
}
