// ChampSim's traces, plain or compressed: each is checked, and then run by two CPUs beside a
// kernel.
#include "fuzz.h"

#define FILE_NAME "cpu.trace"

static const char PTX[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".entry k(.param .u64 a) { .reg .b64 %d; .reg .b32 %r;\n"
                          "ld.param.u64 %d, [a]; ld.global.u32 %r, [%d]; st.u32 [%d+4], %r; }\n";

// A few compressed bytes can hold any number of records, so only the first are used.
#define CPUS "memory.model=hierarchy cpu.count=2 cpu.trace_length=3000 cpu.trace=" FILE_NAME

bool fuzz_champsim(Arena *arena, Bytes input)
{
    static const Config *configs[2];
    if (!configs[0]) {
        static const uint8_t RECORD[64];
        write_file(FILE_NAME, (Bytes){RECORD, sizeof RECORD});
        configs[0] = small_gpu("gtx480", CPUS);
        configs[1] = small_gpu("gtx480", CPUS " coherence.model=region");
    }
    write_file(FILE_NAME, input);
    const Config *config = configs[input.size / 64 % COUNT_OF(configs)];
    Error error;
    return config_check(config, &error) && use_module(arena, config, (ModuleSource){.text = PTX});
}
