// Reading traces: the registers that SASS leaves unnamed, the code that is found, and the spool.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compile/compile.h"
#include "front/trace/kernel.h"
#include "rig.h"

static void ignore(void *self, const Lines *lines, const char *mnemonic, const char *caveat)
{
    (void)self, (void)lines, (void)mnemonic, (void)caveat;
}

// Of one warp's lines.
static const Program *program_of(const char *warp)
{
    unsigned count = 0;
    for (const char *c = warp; *c; c++)
        count += *c == '\n';
    char path[] = "/tmp/simtlab-XXXXXX.traceg";
    FILE *file = fdopen(mkstemps(path, (int)strlen(".traceg")), "w");
    cr_assert(file);
    fprintf(file,
            "-kernel name = k\n-grid dim = (1,1,1)\n-block dim = (32,1,1)\n-shmem = 0\n"
            "-nregs = 64\n-binary version = 80\n-accelsim tracer version = 3\n"
            "#BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = %u\n%s#END_TB\n",
            count, warp);
    fclose(file);

    Arena *arena = lasting_arena();
    Error error;
    Lines lines;
    TraceHeader header;
    Spool spool;
    char *first;
    TracedCode *code = code_create(arena);
    TraceFiles *files = files_open(arena, path, &error);
    bool read = files && lines_open(&lines, files, path, &error) && spool_open(&spool, &error) &&
                read_header(arena, &lines, &header, &first) &&
                read_blocks(&lines, &header, first, code, &spool, (Caveats){ignore, NULL});
    unlink(path);
    cr_assert(read, "%s", error.message);
    lines_close(&lines);
    spool_close(&spool);
    Function *function = lay_out_code(arena, code, "k");
    Target target = target_of(rig_for("a100")->config);
    return compile_traced(arena, function, 64, &target);
}

// Runs of general registers, in order: "2-3 8".
static const char *ranges(const uint16_t *registers, unsigned count)
{
    RegisterSet set = {0};
    for (unsigned i = 0; i < count; i++)
        registers_add(&set, registers[i]);
    const char *text = "";
    for (unsigned reg = SIMTLAB_PREDICATES; reg < SIMTLAB_REGISTERS - 1; reg++) {
        bool follows = reg > SIMTLAB_PREDICATES && registers_have(&set, reg - 1);
        if (registers_have(&set, reg) && !(follows && registers_have(&set, reg + 1)))
            text = TEXT("%s%s%u", text, follows ? "-" : *text ? " " : "", reg - SIMTLAB_PREDICATES);
    }
    return text;
}

// The fragments' sizes are those of the PTX ISA's mma and wgmma.
Test(trace, operands_take_their_whole_width)
{
    static const char *const CASES[][3] = {
        {"1 R4 FFMA 3 R8 R255 R12 0", "4", "8 12"},
        {"1 R255 IADD3 1 R8 0", "", "8"},
        {"1 R4 DFMA 3 R8 R12 R16 0", "4-5", "8-9 12-13 16-17"},
        {"0 DSETP.GT.AND 1 R8 0", "", "8-9"},
        {"1 R4 IMAD.WIDE 3 R8 R12 R16 0", "4-5", "8 12 16-17"},
        {"1 R4 CS2R 0 0", "4-5", ""},
        {"1 R4 CS2R.32 0 0", "4", ""},
        {"1 R4 F2F.F64.F32 1 R8 0", "4-5", "8"},
        {"1 R4 F2F.F32.F64 1 R8 0", "4", "8-9"},
        {"1 R4 I2F.F64 1 R8 0", "4-5", "8"},
        {"1 R4 I2F.U64 1 R8 0", "4", "8-9"},
        {"1 R4 F2I.F64.TRUNC 1 R8 0", "4", "8-9"},
        {"1 R4 F2I.S64 1 R8 0", "4-5", "8"},
        {"1 R4 FRND.F64.FLOOR 1 R8 0", "4-5", "8-9"},
        {"1 R4 LDG.E.LTC128B 1 R8 4 1 0x0 0", "4", "8-9"},
        {"1 R4 LDS.U.128 1 R10 16 1 0x0 0", "4-7", "10"},
        {"0 STG.E.128 2 R2 R8 16 1 0x0 0", "", "2-3 8-11"},
        {"0 LDGSTS.E.128 2 R2 R8 16 1 0x7f0000000000 0", "", "2 8-9"},
        {"0 ATOMG.E.ADD.64.STRONG.GPU 3 R4 R8 R12 8 1 0x0 0", "4-5", "8-9 12-13"},
        {"0 SHFL.DOWN 2 R4 R8 0", "4", "8"},
        {"1 R4 SHFL.DOWN 1 R8 0", "4", "8"},
        {"1 R4 WARPSYNC 0 0", "", "4"},
        {"1 R4 LDSM.16.M88.4 1 R10 2 1 0x0 16", "4-7", "10"},
        {"1 R4 HMMA.16816.F32 3 R16 R24 R32 0", "4-7", "16-19 24-25 32-35"},
        {"1 R4 HMMA.1688.F16 3 R16 R24 R32 0", "4-5", "16-17 24 32-33"},
        {"1 R4 HMMA.1688.F32.TF32 3 R16 R24 R255 0", "4-7", "16-19 24-25"},
        {"1 R4 HMMA.SP.16832.F32 4 R16 R24 R32 R40 0", "4-7", "16-19 24-27 32-35 40"},
        {"1 R4 IMMA.8816.S8.S8 3 R16 R24 R32 0", "4-5", "16 24 32-33"},
        {"1 R4 BMMA.168256.AND.POPC 3 R16 R24 R32 0", "4-7", "16-19 24-25 32-35"},
        {"1 R4 DMMA.8x8x4 3 R16 R24 R32 0", "4-7", "16-17 24-25 32-35"},
        {"1 R24 HGMMA.64x64x16.F32 2 R4 R24 0", "24-55", "4-7 24-55"},
    };
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        const Program *program =
            program_of(TEXT("0 ffffffff %s\n10 ffffffff 0 EXIT 0 0\n", CASES[i][0]));
        const SimtlabInstruction *timing = &program->code.items[0].timing;
        const char *writes = ranges(timing->writes, timing->write_count);
        const char *reads = ranges(timing->reads, timing->read_count);
        cr_expect(strcmp(writes, CASES[i][1]) == 0 && strcmp(reads, CASES[i][2]) == 0,
                  "%s writes '%s' and reads '%s'", CASES[i][0], writes, reads);
    }
}

// The loop's first instruction runs in no lane, and the branch jumps over code that never runs.
Test(trace, targets_guards_and_reconvergence_are_found)
{
    const Program *program = program_of("00 ffffffff 1 R0 MOV 0 0\n"
                                        "10 00000000 1 R1 MOV 0 0\n"
                                        "20 ffffffff 1 R0 IADD3 1 R0 0\n"
                                        "30 0000000f 0 BRA 0 0\n"
                                        "10 00000000 1 R1 MOV 0 0\n"
                                        "20 0000000f 1 R0 IADD3 1 R0 0\n"
                                        "30 00000000 0 BRA 0 0\n"
                                        "40 ffffffff 0 BRA 0 0\n"
                                        "90 ffffffff 0 EXIT 0 0\n");
    const Instruction *code = program->code.items;
    cr_assert_eq(program->code.count, 7);
    for (uint32_t pc = 0; pc < 7; pc++)
        EXPECT_EQ(is_guarded(&code[pc]), pc == 1 || pc == 3);
    EXPECT_EQ(code[3].target, 1);
    EXPECT_EQ(code[3].reconverge, 4);
    EXPECT_EQ(code[4].target, 6);
    cr_expect(code[2].timing.loop && !code[0].timing.loop && !code[4].timing.loop);
}

// Strided, nearby and scattered addresses, with every number of lanes, read back out of order.
Test(trace, the_spool_keeps_addresses)
{
    enum { RECORDS = 3 * (WARP_SIZE + 1) };
    static TraceLine lines[RECORDS];
    uint64_t places[RECORDS];
    uint64_t state = 1;
    Spool spool;
    Error error;
    cr_assert(spool_open(&spool, &error));
    for (unsigned i = 0; i < RECORDS; i++) {
        lines[i] = (TraceLine){.mask = (uint32_t)~low_bits(i / 3), .has_addresses = true};
        for (uint64_t lane = 0; lane < WARP_SIZE; lane++) {
            uint64_t steps[] = {-24 * lane, next_random(&state) % 100000, next_random(&state)};
            lines[i].addresses[lane] = 0x7f0000000000 + steps[i % 3];
        }
        places[i] = spool.size;
        spool_add(&spool, i, &lines[i]);
    }
    cr_assert(spool_finish(&spool, &error));
    SpoolWindows windows = {0};
    for (unsigned n = 0; n < RECORDS; n++) {
        unsigned i = n * 7 % RECORDS;
        const Record *record = spool_read(&spool, lasting_arena(), &windows, places[i], spool.size);
        uint64_t addresses[WARP_SIZE];
        record_addresses(record, addresses);
        EXPECT_EQ(record->site, i);
        EXPECT_EQ(record->mask, lines[i].mask);
        for (unsigned lane = i / 3; lane < WARP_SIZE; lane++)
            EXPECT_EQ(addresses[lane], lines[i].addresses[lane - i / 3]);
    }
    spool_close(&spool);
}
