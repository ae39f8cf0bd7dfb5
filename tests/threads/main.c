// Runs the tests of host threads under ThreadSanitizer, each in a process of its own.
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../unit/opcode_log.h"

typedef struct {
    const char *name;
    void (*body)(void);
} NamedTest;

static ARRAY(NamedTest) tests;

void add_test(const char *name, void (*body)(void))
{
    PUSH(lasting_arena(), tests, (NamedTest){name, body});
}

bool log_opcodes(const Rig *rig, bool finished)
{
    (void)rig;
    return finished;
}

// After a report, the sanitizer gives the process an exit status of its own.
static bool passes(const NamedTest *test)
{
    pid_t child = fork();
    if (child == 0) {
        test->body();
        exit(EXIT_SUCCESS);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(void)
{
    bool all_passed = tests.count > 0;
    EACH (test, tests) {
        bool passed = passes(test);
        fprintf(stderr, "%s: %s\n", test->name, passed ? "passed" : "FAILED");
        all_passed &= passed;
    }
    return all_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
