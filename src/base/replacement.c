#include "base/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *behind_links(Arena *arena, const char *path)
{
    enum { MOST_LINKS = 40 };
    char target[PATH_MAX];
    ssize_t length;
    for (int i = 0; i < MOST_LINKS && (length = readlink(path, target, sizeof target)) > 0; i++)
        path = *target == '/'
                   ? arena_text(arena, target, (size_t)length)
                   : arena_format(arena, "%s/%.*s", dirname(arena_format(arena, "%s", path)),
                                  (int)length, target);
    return arena_format(arena, "%s", realpath(path, target) ? target : path);
}

// A file with no name leaves nothing behind if we are killed. Not every file system has them.
int replacement_open(Arena *arena, const char *path, Replacement *replacement)
{
    path = behind_links(arena, path);
    *replacement =
        (Replacement){-1, path, dirname(arena_format(arena, "%s", path)),
                      .temporary = arena_format(arena, "%s.%d.tmp", path, (int)getpid())};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return S_ISDIR(old.st_mode) ? EISDIR : ESPIPE;
    if (!*path)
        return ENOENT;
    if ((exists && access(path, W_OK) != 0) ||
        (access(replacement->temporary, F_OK) != 0 && errno != ENOENT))
        return errno;
    if (access("/proc/self/fd", F_OK) == 0)
        replacement->file = open(replacement->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (replacement->file < 0) {
        replacement->file =
            open(replacement->temporary, O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0666);
        replacement->is_named = replacement->file >= 0;
    }
    if (replacement->file < 0)
        return errno;
    if (exists)
        fchmod(replacement->file, old.st_mode & ACCESSPERMS);
    return 0;
}

int replacement_commit(Replacement *replacement)
{
    if (fsync(replacement->file) != 0)
        return errno;
    if (!replacement->is_named) {
        char unnamed[32];
        snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", replacement->file);
        unlink(replacement->temporary);
        if (linkat(AT_FDCWD, unnamed, AT_FDCWD, replacement->temporary, AT_SYMLINK_FOLLOW) != 0)
            return errno;
    }
    replacement->is_named = rename(replacement->temporary, replacement->path) != 0;
    if (replacement->is_named)
        return errno;
    int folder = open(replacement->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    return 0;
}

void replacement_discard(const Replacement *replacement)
{
    if (replacement->is_named)
        unlink(replacement->temporary);
}
