#include "cli/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/paths.h"

enum { BUFFER_BYTES = 128 << 10 };

void cannot_write(const char *path, int problem)
{
    refuse("cannot write %s: %s", path, strerror(problem));
}

void check_apart(const char *output, const char *input)
{
    if (is_same_file(output, input))
        refuse("cannot write %s: it is one of this command's inputs", output);
}

// A container may have the one file mounted, and a folder such as /tmp keeps each to its owner.
static bool can_rename_over(Arena *arena, const char *path)
{
    const char *folder = dirname(arena_format(arena, "%s", behind_links(arena, path)));
    struct statx file;
    struct stat parent;
    if (access(folder, W_OK) != 0)
        return false;
    if (statx(AT_FDCWD, path, 0, STATX_UID, &file) != 0 || stat(folder, &parent) != 0)
        return true;
    uid_t user = geteuid();
    bool is_anothers = user != 0 && user != file.stx_uid && user != parent.st_uid;
    return !(file.stx_attributes & STATX_ATTR_MOUNT_ROOT) &&
           !(parent.st_mode & S_ISVTX && is_anothers);
}

bool is_written_in_place(Arena *arena, const char *path)
{
    struct stat status;
    return names_descriptor(path) || (stat(path, &status) == 0 && !S_ISDIR(status.st_mode) &&
                                      (!S_ISREG(status.st_mode) || !can_rename_over(arena, path)));
}

static ssize_t write_out(void *self, const char *bytes, size_t size)
{
    Draft *draft = self;
    if (!draft->problem && !write_fully(draft->replacement.file, bytes, size))
        draft->problem = errno;
    return (ssize_t)size;
}

Draft *draft_open(Arena *arena, const char *path)
{
    Draft *draft = NEW(arena, Draft);
    draft->path = path;
    draft->in_place = is_written_in_place(arena, path);
    draft->file = fopencookie(draft, "w", (cookie_io_functions_t){.write = write_out});
    if (!draft->file)
        out_of_memory();
    setvbuf(draft->file, NEW_ARRAY(arena, char, BUFFER_BYTES), _IOFBF, BUFFER_BYTES);
    if (draft->in_place) {
        // Opened anew, a descriptor's file would have two positions, and one writer would overwrite
        // the other.
        draft->replacement.file = names_descriptor(path)
                                      ? fcntl(descriptor_named(path), F_DUPFD_CLOEXEC, 0)
                                      : open(path, O_WRONLY | O_CLOEXEC | O_TRUNC);
        draft->problem = draft->replacement.file < 0 ? errno : 0;
    } else {
        draft->problem = replacement_open(arena, path, &draft->replacement);
    }
    if (draft->problem)
        cannot_write(path, draft->problem);
    return draft;
}

static void finish(Draft *draft, bool commits)
{
    fclose(draft->file);
    if (commits && !draft->problem && !draft->in_place)
        draft->problem = replacement_commit(&draft->replacement);
    replacement_discard(&draft->replacement);
    if (close(draft->replacement.file) != 0 && !draft->problem)
        draft->problem = errno;
    if (draft->problem)
        cannot_write(draft->path, draft->problem);
}

void draft_commit(Draft *draft)
{
    finish(draft, true);
}

void replace_file(Arena *arena, const char *path, const char *text)
{
    Draft *draft = draft_open(arena, path);
    fputs(text, draft->file);
    draft_commit(draft);
}

// Opening a pipe would end its reader's input. A byte finds a disk that is full already.
void check_writable(Arena *arena, const char *path)
{
    if (names_descriptor(path)) {
        int mode = fcntl(descriptor_named(path), F_GETFL);
        if (mode < 0 || (mode & O_ACCMODE) == O_RDONLY)
            cannot_write(path, EBADF);
        return;
    }
    if (is_written_in_place(arena, path)) {
        if (access(path, W_OK) != 0)
            cannot_write(path, errno);
        return;
    }
    Draft *trial = draft_open(arena, path);
    fputc('\n', trial->file);
    finish(trial, false);
}
