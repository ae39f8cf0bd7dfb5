// What happens around every call. The program's functions are called only once the lock is free,
// since one may wait for another of its threads, and that thread for the lock.
#include "api/opencl/platform.h"

typedef struct Later {
    struct Later *next;
    void (*function)(void *data);
    void *data;
} Later;

static _Thread_local unsigned depth;
static _Thread_local Later *first, *last;

int enter_call(void)
{
    simtlab_process_lock();
    if (depth++ == 0)
        collect_finished();
    return 0;
}

void call_later(void (*function)(void *data), void *data)
{
    Later *later = duplicate(&(Later){NULL, function, data}, sizeof *later);
    *(first ? &last->next : &first) = later;
    last = later;
}

void leave_call(const int *entered)
{
    Later *due = NULL;
    if (depth == 1) {
        collect_finished();
        due = first;
        first = NULL;
    }
    depth--;
    simtlab_process_unlock(entered);
    for (Later *next; due; due = next) {
        next = due->next;
        due->function(due->data);
        free(due);
    }
}
