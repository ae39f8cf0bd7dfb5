#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void error_set(Error *error, ErrorKind kind, const char *format, ...)
{
    error->kind = kind;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void error_append(Error *error, const char *format, ...)
{
    size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
}

void error_prefix(Error *error, const char *format, ...)
{
    Error original = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error_append(error, "%s", original.message);
}

void print_message(const char *label, const char *format, va_list arguments)
{
    fprintf(stderr, "simtlab: %s: ", label);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

typedef struct {
    jmp_buf back;
    Error *error;
} Catcher;

static _Thread_local Catcher *catcher;

bool catch_panic(void (*task)(void *context), void *context, Error *error)
{
    Catcher *const outer = catcher;
    Catcher own;
    own.error = error;
    if (setjmp(own.back)) {
        catcher = outer;
        return false;
    }
    catcher = &own;
    task(context);
    catcher = outer;
    return true;
}

void panic_again(const Error *error)
{
    if (catcher) {
        *catcher->error = *error;
        longjmp(catcher->back, 1);
    }
    bool is_bug = error->kind != ERROR_NO_MEMORY;
    fprintf(stderr, "simtlab: %s: %s\n", is_bug ? "fatal" : "error", error->message);
    if (is_bug)
        abort();
    fflush(NULL);
    _exit(EXIT_REFUSED); // exit handlers would use what is half changed
}

void panic(const char *format, ...)
{
    Error error = {.kind = ERROR_MODEL};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    panic_again(&error);
}

void out_of_memory(void)
{
    panic_again(&(Error){ERROR_NO_MEMORY, "the host has no memory left"});
}
