#include "cli/paths.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"

const char *working_folder(Arena *arena)
{
    char here[PATH_MAX];
    if (!getcwd(here, sizeof here))
        refuse("cannot find the working folder: %s", strerror(errno));
    return arena_format(arena, "%s", here);
}

const char *absolute_path(Arena *arena, const char *path)
{
    char folder[PATH_MAX];
    if (!realpath(dirname(arena_format(arena, "%s", path)), folder))
        refuse("cannot find the folder of %s: %s", path, strerror(errno));
    const char *name = basename(arena_format(arena, "%s", path));
    return names_descriptor(path) ? path : arena_format(arena, "%s/%s", folder, name);
}

const char *make_folder_in(Arena *arena, const char *parent)
{
    char *folder = arena_format(arena, "%s/simtlab-XXXXXX", parent);
    if (!mkdtemp(folder))
        refuse("cannot create a temporary folder in %s: %s", parent, strerror(errno));
    return folder;
}

const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder == '/' ? folder : "/tmp";
}

const char *path_from(Arena *arena, const char *folder, const char *path)
{
    return *path == '/' ? path : arena_format(arena, "%s/%s", folder, path);
}

int descriptor_named(const char *path)
{
    static const char *const STREAMS[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (int i = 0; i < (int)COUNT_OF(STREAMS); i++)
        if (strcmp(path, STREAMS[i]) == 0)
            return i;
    uint64_t number;
    bool is_one = (has_prefix(path, "/dev/fd/") || has_prefix(path, "/proc/self/fd/")) &&
                  parse_quantity(strstr(path, "fd/") + strlen("fd/"), &number) && number <= INT_MAX;
    return is_one ? (int)number : -1;
}

bool names_descriptor(const char *path)
{
    return descriptor_named(path) >= 0;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && !S_ISCHR(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

Words names_in(Arena *arena, const char *folder)
{
    Words names = {0};
    DIR *listing = opendir(folder);
    if (!listing && errno != ENOENT && errno != ESTALE)
        refuse("cannot read %s: %s", folder, strerror(errno));
    if (!listing)
        return names;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (*entry->d_name != '.')
            PUSH(arena, names, arena_format(arena, "%s", entry->d_name));
    closedir(listing);
    return names;
}
