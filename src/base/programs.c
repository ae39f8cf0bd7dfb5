#include "base/programs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *find_program(Arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? name : NULL;
    for (const char *rest = getenv("PATH"); rest && *rest;) {
        int length = (int)strcspn(rest, ":");
        const char *path = arena_format(arena, "%.*s/%s", length, rest, name);
        if (length > 0 && is_program(path))
            return path;
        rest += length + (rest[length] == ':');
    }
    return NULL;
}

// Only that one link is followed: nvcc finds its parts, and ccache its job, by the name that it is
// run by.
const char *linked_tool(Arena *arena, const char *name)
{
    const char *folder = installed_path(arena, "libexec/simtlab");
    const char *link = arena_format(arena, "%s/%s", folder, name);
    char target[PATH_MAX];
    ssize_t length = readlink(link, target, sizeof target);
    if (length <= 0 || access(link, F_OK) != 0)
        return NULL;
    return *target == '/' ? arena_text(arena, target, (size_t)length)
                          : arena_format(arena, "%s/%.*s", folder, (int)length, target);
}

// Zero, or an errno.
static int start(const char *const *command, int messages, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, messages, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int problem = posix_spawnp(child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

// A program that reaps its own children leaves no status, so a failure may pass for a success.
bool ask_program(Arena *arena, const char *const *command, const char **said)
{
    pid_t child = 0;
    int messages = memfd_create("messages", MFD_CLOEXEC);
    int problem = messages < 0 ? errno : start(command, messages, &child);
    int status = 0;
    while (!problem && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    off_t size = problem ? 0 : lseek(messages, 0, SEEK_END);
    char *text = NEW_ARRAY(arena, char, size > 0 ? (size_t)size + 1 : 1);
    if (size > 0 && pread(messages, text, (size_t)size, 0) < 0)
        problem = errno;
    if (messages >= 0)
        close(messages);
    *said = text;
    if (problem)
        *said = arena_format(arena, "error: cannot run %s: %s\n", command[0], strerror(problem));
    else if (WIFSIGNALED(status))
        *said = arena_format(arena, "%serror: %s was ended by signal %d\n", text,
                             basename(command[0]), WTERMSIG(status));
    return !problem && status == 0;
}

const char *variable_value(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *variable_folder(const char *name)
{
    const char *value = getenv(name);
    return value && *value == '/' ? value : NULL;
}
