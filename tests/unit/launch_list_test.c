#include <criterion/criterion.h>
#include <string.h>

#include "base/bits.h"
#include "gpu/launch_list.h"

// void outer::inner::gemm<float, 16>(float*, int), by the Itanium ABI.
#define GEMM "_ZN5outer5inner4gemmIfLi16EEEvPT_i"

static bool lists(const char *text, const char *symbol, uint64_t number)
{
    Arena *arena = arena_create();
    LaunchList list;
    Error error;
    cr_assert(launch_list_parse(arena, text, &list, &error), "%s", error.message);
    bool listed = launch_is_listed(list, symbol, number);
    arena_destroy(arena);
    return listed;
}

Test(launch_list, names_in_every_spelling)
{
    const char *fitting[] = {GEMM,
                             "gemm",
                             "ge*",
                             "gemm<float, 16>",
                             "inner::gemm",
                             "outer::inner::gemm<float, 16>",
                             "void outer::inner::gemm<float, 16>(float*, int)",
                             "*<float*",
                             "other, g[aeiou]m? ,9"};
    for (unsigned i = 0; i < COUNT_OF(fitting); i++)
        cr_expect(lists(fitting[i], GEMM, 1), "%s", fitting[i]);
    const char *others[] = {"gem", "emm", "outer", "inner", "float", "gemm<float, 32>", "Gemm"};
    for (unsigned i = 0; i < COUNT_OF(others); i++)
        cr_expect(!lists(others[i], GEMM, 1), "%s", others[i]);
    cr_expect(lists("plain", "plain", 1));
    cr_expect(lists("hidden", "_ZN12_GLOBAL__N_16hiddenEv", 1));
}

Test(launch_list, numbers_and_ranges)
{
    for (uint64_t number = 1; number < 30; number++)
        cr_expect_eq(lists("3, 10-12,25-", "k", number),
                     number == 3 || (number >= 10 && number <= 12) || number >= 25);
}

Test(launch_list, bad_lists)
{
    const char *cases[][2] = {
        {"", "empty"},      {"a,,b", "empty"},        {"a,", "empty"},
        {"0", "from 1"},    {"0-4", "from 1"},        {"5-3", "backwards"},
        {"-3", "no name"},  {"3x", "no name"},        {"1-2-3", "no name"},
        {"1.5", "no name"}, {"f<int,3", "a bracket"}, {"99999999999999999999", "no name"},
    };
    Arena *arena = arena_create();
    for (unsigned i = 0; i < COUNT_OF(cases); i++) {
        LaunchList list;
        Error error = {0};
        cr_expect(!launch_list_parse(arena, cases[i][0], &list, &error), "%s", cases[i][0]);
        cr_expect(strstr(error.message, cases[i][1]), "%s: %s", cases[i][0], error.message);
    }
    arena_destroy(arena);
}
