// Criterion cannot start under ThreadSanitizer, whose shadow memory is where it maps its own. This
// stands in for the few macros that the tests of host threads use. Any failure ends its test.
#ifndef TESTS_THREADS_CRITERION_H
#define TESTS_THREADS_CRITERION_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void add_test(const char *name, void (*body)(void));

#define Test(suite, name, ...)                                          \
    static void suite##_##name(void);                                   \
    __attribute__((constructor)) static void add_##suite##_##name(void) \
    {                                                                   \
        add_test(#suite "/" #name, suite##_##name);                     \
    }                                                                   \
    static void suite##_##name(void)

#define cr_assert_fail(...)                                                                 \
    (fprintf(stderr, __FILE__ ": " __VA_ARGS__), fprintf(stderr, " (line %d)\n", __LINE__), \
     exit(EXIT_FAILURE))
#define cr_assert(condition, ...) ((condition) ? (void)0 : cr_assert_fail(__VA_ARGS__))
#define cr_assert_arr_eq(got, want, bytes, ...) \
    cr_assert(memcmp(got, want, bytes) == 0, __VA_ARGS__)
#define cr_expect cr_assert
#define cr_expect_str_eq(got, want, ...) cr_assert(strcmp(got, want) == 0, __VA_ARGS__)
#define cr_expect_str_empty(got, ...) cr_expect_str_eq(got, "", __VA_ARGS__)

#endif
