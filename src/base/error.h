// Errors travel up as values. Only the command line and the API faces print them.
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdarg.h>
#include <stdbool.h>

typedef enum {
    ERROR_NONE,
    ERROR_REFUSED, // bad usage, bad input, or something that simtlab does not implement
    // A launch that cannot start.
    ERROR_LAUNCH_SHAPE,
    ERROR_LAUNCH_SHARED,
    ERROR_LAUNCH_CLUSTER,
    ERROR_LAUNCH_COOPERATIVE,
    ERROR_LAUNCH_RESOURCES,

    // A kernel that went wrong.
    ERROR_ADDRESS,
    ERROR_MISALIGNED,
    ERROR_BAD_INSTRUCTION,
    ERROR_BAD_CALL,
    ERROR_TRAP,
    ERROR_ASSERT,
    ERROR_DEADLOCK,
    ERROR_MODEL, // a timing model broke one of the simulator's invariants
    // A kernel that was stopped.
    ERROR_CYCLE_LIMIT,
    ERROR_INTERRUPTED,
    ERROR_NO_MEMORY, // the host's
} ErrorKind;

static inline bool launch_did_not_fit(ErrorKind kind)
{
    return kind >= ERROR_LAUNCH_SHAPE && kind <= ERROR_LAUNCH_RESOURCES;
}

typedef struct {
    ErrorKind kind;
    char message[4096];
} Error;

#define PRINTF_LIKE(format_at, arguments_at) \
    __attribute__((format(printf, format_at, arguments_at)))

PRINTF_LIKE(3, 4) void error_set(Error *error, ErrorKind kind, const char *format, ...);
PRINTF_LIKE(2, 3) void error_append(Error *error, const char *format, ...);
PRINTF_LIKE(2, 3) void error_prefix(Error *error, const char *format, ...);

// Both are false, so that a caller can `return FAIL(...)`.
#define FAIL(error, kind, ...) (error_set(error, kind, __VA_ARGS__), false)
#define REFUSE(error, ...) FAIL(error, ERROR_REFUSED, __VA_ARGS__)

// Writes a line to standard error, after "simtlab: " and the label.
void print_message(const char *label, const char *format, va_list arguments);

enum { EXIT_REFUSED = 125 };

// For what a simulation cannot survive. Unless it is caught, each ends the process with a message:
// the first, for a bug in simtlab or in a mechanism, by aborting; the second with EXIT_REFUSED.
PRINTF_LIKE(1, 2) _Noreturn void panic(const char *format, ...);
_Noreturn void out_of_memory(void);

// False if the task called one of those on this thread. What it was changing may be half changed.
bool catch_panic(void (*task)(void *context), void *context, Error *error);
// Passes on what was caught.
_Noreturn void panic_again(const Error *error);

#endif
