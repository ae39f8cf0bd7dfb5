// Preloaded by test_host_faults.py, to fail one operation of a run, in whichever of its processes.
// FAULT is a kind and a number, and FAULT_STATE a file of zeros that the processes share.
//
//   full    that write to a file is cut short, and each later one fails
//   once    it is cut short, and the disk then has room again
//   kill    it is cut short by SIGKILL to the whole process group
//   stop    the group gets SIGTERM halfway through it
//   locks   no file under XDG_CACHE_HOME can be locked
//   memory  the first allocation fails that is made from that place, counting each call stack once
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FRAMES = 6, MOST_PLACES = 1 << 14, PAGE_BYTES = 4096 };

static struct {
    atomic_uint count;
    bool is_torn;
    uint64_t places[MOST_PLACES];
} * state;

static const char *kind;
static unsigned chosen;

__attribute__((constructor)) static void start(void)
{
    void *frame;
    backtrace(&frame, 1); // it allocates the first time
    kind = getenv("FAULT");
    chosen = (unsigned)strtoul(strchr(kind, ' '), NULL, 10);
    int file = open(getenv("FAULT_STATE"), O_RDWR | O_CLOEXEC);
    state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

static bool is(const char *name)
{
    return state && strncmp(kind, name, strlen(name)) == 0;
}

static bool is_counted(int file)
{
    struct stat status;
    return state && !is("memory") && file > STDERR_FILENO && fstat(file, &status) == 0 &&
           S_ISREG(status.st_mode);
}

static bool has_no_room(unsigned number)
{
    if (number == chosen && is("kill"))
        kill(0, SIGKILL);
    if (number == chosen && is("stop"))
        return kill(0, SIGTERM) != 0;
    errno = ENOSPC;
    return number == chosen || (number > chosen && is("full"));
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)
int flock(int file, int operation)
{
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (is("locks") && readlink(link, path, sizeof path - 1) > 0 &&
        strstr(path, getenv("XDG_CACHE_HOME"))) {
        errno = ENOSYS;
        return -1;
    }
    return (int)syscall(SYS_flock, file, operation);
}

ssize_t write(int file, const void *bytes, size_t size)
{
    if (is_counted(file) && state->count + 1 == chosen && !state->is_torn && size > 1) {
        state->is_torn = true;
        size /= 2;
    } else if (is_counted(file) && has_no_room(++state->count)) {
        return -1;
    }
    return syscall(SYS_write, file, bytes, size);
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset)
{
    return is_counted(file) && has_no_room(++state->count)
               ? -1
               : syscall(SYS_pwrite64, file, bytes, size, offset);
}

// A network's file system may say only now that it is full. The test needs no real flush.
int fsync(int file)
{
    return is_counted(file) && has_no_room(++state->count) ? -1 : 0;
}

#ifdef FAILS_ALLOCATIONS // AddressSanitizer has its own
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

// Only an address's place in its page is the same in every process.
static bool has_no_memory(void)
{
    if (!is("memory") || state->count >= chosen)
        return false;
    void *frames[FRAMES];
    uint64_t place = 1;
    for (int i = backtrace(frames, FRAMES); i-- > 0;)
        place = place * 1000003 + (uintptr_t)frames[i] % PAGE_BYTES;
    uint64_t slot = place % MOST_PLACES;
    while (state->places[slot] && state->places[slot] != place)
        slot = (slot + 1) % MOST_PLACES;
    bool fails = !state->places[slot] && ++state->count == chosen;
    state->places[slot] = place;
    if (fails)
        errno = ENOMEM;
    return fails;
}

void *malloc(size_t size)
{
    return has_no_memory() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return has_no_memory() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    return has_no_memory() ? NULL : __libc_realloc(old, size);
}
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)
