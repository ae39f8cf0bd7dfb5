#include "base/build_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/make_rule.h"
#include "base/programs.h"

bool make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    mkdir(path, 0700);
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid() && access(path, W_OK) == 0;
}

// Some clusters' file systems have none.
static bool has_locks(Arena *arena, const char *folder)
{
    int file = open(arena_format(arena, "%s/lock", folder), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool has =
        file < 0 || flock(file, LOCK_SH) == 0; // any other trouble is reported where it matters
    if (file >= 0)
        close(file);
    return has;
}

// Programs are run from here, so in a shared /tmp the folder has to be our own.
static const char *entry_folder(Arena *arena, uint64_t key, Error *error)
{
    const char *cache = variable_folder("XDG_CACHE_HOME");
    const char *home = variable_folder("HOME");
    char *root = cache  ? arena_format(arena, "%s/simtlab", cache)
                 : home ? arena_format(arena, "%s/.cache/simtlab", home)
                        : NULL;
    if (!root || !make_folders(root) || !has_locks(arena, root))
        root = arena_format(arena, "/tmp/simtlab-cache-%u", (unsigned)geteuid());
    char *folder = arena_format(arena, "%s/%016" PRIx64, root, key);
    if (make_folders(root) && make_folders(folder))
        return folder;
    error_set(
        error, ERROR_REFUSED,
        "cannot keep compiled programs in %s; set XDG_CACHE_HOME to a folder of yours that has "
        "room",
        root);
    return NULL;
}

// Stands for the state of every file that the rule names, and for the product's size, which a
// power cut can change. Zero if one of those files changed since `settled`.
static uint64_t fingerprint(Arena *arena, const CacheEntry *entry, const struct timespec *settled)
{
    Words names = rule_prerequisites(arena, entry->rule);
    struct stat status;
    if (!names.count || stat(entry->product, &status) != 0)
        return 0;
    uint64_t hash = (uint64_t)status.st_size;
    EACH (name, names) {
        if (stat(*name, &status) != 0)
            return 0;
        struct timespec changed = status.st_ctim;
        if (settled && (changed.tv_sec != settled->tv_sec ? changed.tv_sec > settled->tv_sec
                                                          : changed.tv_nsec > settled->tv_nsec))
            return 0;
        hash = mix(mix(mix(hash, status.st_ino), (uint64_t)status.st_size),
                   (uint64_t)changed.tv_sec * 1000000000 + (uint64_t)changed.tv_nsec);
    }
    return hash | 1;
}

// A linker can outlive the run that started it, and so its lock. Each run has its own name for what
// it builds, and removes any other.
static const char *name_for_fresh(Arena *arena, const char *folder)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *file; listing && (file = readdir(listing));)
        if (strncmp(file->d_name, "new-", strlen("new-")) == 0)
            unlinkat(dirfd(listing), file->d_name, 0);
    if (listing)
        closedir(listing);
    return arena_format(arena, "%s/new-%d", folder, (int)getpid());
}

bool cache_entry_open(Arena *arena, uint64_t key, CacheEntry *entry, Error *error)
{
    const char *folder = entry_folder(arena, key, error);
    if (!folder)
        return false;
    *entry = (CacheEntry){
        .product = arena_format(arena, "%s/program", folder),
        .rule = arena_format(arena, "%s/program.d", folder),
        .folder = folder,
        .stamp = open(arena_format(arena, "%s/stamp", folder), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
    };
    if (entry->stamp < 0 || flock(entry->stamp, LOCK_EX) != 0) {
        error_set(error, ERROR_REFUSED, "cannot lock %s: %s", folder, strerror(errno));
        cache_entry_abandon(entry);
        return false;
    }

    uint64_t built_from = 0;
    if (pread(entry->stamp, &built_from, sizeof built_from, 0) != sizeof built_from ||
        !built_from || built_from != fingerprint(arena, entry, NULL) ||
        access(entry->product, R_OK) != 0)
        entry->fresh = name_for_fresh(arena, folder);
    clock_gettime(CLOCK_REALTIME, &entry->started);
    return true;
}

bool cache_entry_close(Arena *arena, const CacheEntry *entry, Error *error)
{
    bool kept = !entry->fresh || rename(entry->fresh, entry->product) == 0;
    if (entry->fresh && kept) {
        uint64_t built_from = fingerprint(arena, entry, &entry->started);
        kept = pwrite(entry->stamp, &built_from, sizeof built_from, 0) >= 0;
    }
    if (!kept)
        error_set(error, ERROR_REFUSED, "cannot write in %s: %s", entry->folder, strerror(errno));
    cache_entry_abandon(entry);
    return kept;
}

void cache_entry_abandon(const CacheEntry *entry)
{
    if (entry->fresh)
        unlink(entry->fresh);
    if (entry->stamp >= 0)
        close(entry->stamp);
}
