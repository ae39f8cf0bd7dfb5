// What mechanisms see of a compiled kernel, and the analyses that they have asked for so far.
#include "compile/analysis/analysis.h"

#include <pthread.h>

struct Analysis {
    Analysis *next;
    Analyse *analyse;
    uint64_t setting;
    const void *result;
};

static const Analysis *find_analysis(const Program *program, Analyse *analyse, uint64_t setting)
{
    const Analysis *known = program->analyses;
    while (known && (known->analyse != analyse || known->setting != setting))
        known = known->next;
    return known;
}

typedef struct {
    Program *program;
    Analysis wanted;
} Question;

static void answer(void *self)
{
    Question *question = self;
    Program *program = question->program;
    Analysis wanted = question->wanted;
    if (find_analysis(program, wanted.analyse, wanted.setting))
        return;
    wanted.result = wanted.analyse(program, wanted.setting);
    wanted.next = program->analyses;
    Analysis *kept = NEW(program->arena, Analysis);
    *kept = wanted;
    program->analyses = kept;
}

// Cores on several host threads may ask at once, and one analysis may ask for another. A panic must
// not leave the others waiting.
static void answer_in_turn(Question *question)
{
    static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    Error error;
    pthread_mutex_lock(&lock);
    bool is_answered = catch_panic(answer, question, &error);
    pthread_mutex_unlock(&lock);
    if (!is_answered)
        panic_again(&error);
}

const void *analysis_of(const Program *program, Analyse *analyse, uint64_t setting)
{
    const Analysis *known = find_analysis(program, analyse, setting);
    if (known)
        return known->result;
    answer_in_turn(&(Question){(Program *)program, {.analyse = analyse, .setting = setting}});
    return find_analysis(program, analyse, setting)->result;
}

unsigned simtlab_kernel_length(const SimtlabKernel *kernel)
{
    return kernel->code.count;
}

unsigned simtlab_kernel_registers(const SimtlabKernel *kernel)
{
    return kernel->registers;
}

const SimtlabInstruction *simtlab_instruction_at(const SimtlabKernel *kernel, uint32_t pc)
{
    return &kernel->code.items[pc].timing;
}
