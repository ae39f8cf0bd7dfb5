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

// Cores on several host threads may ask at once, and one analysis may ask for another.
const void *analysis_of(const Program *program, Analyse *analyse, uint64_t setting)
{
    static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    const Analysis *known = find_analysis(program, analyse, setting);
    if (known)
        return known->result;
    pthread_mutex_lock(&lock);
    known = find_analysis(program, analyse, setting);
    if (!known) {
        const void *result = analyse(program, setting);
        Analysis *kept = NEW(program->arena, Analysis);
        *kept = (Analysis){program->analyses, analyse, setting, result};
        ((Program *)program)->analyses = kept;
        known = kept;
    }
    pthread_mutex_unlock(&lock);
    return known->result;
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
