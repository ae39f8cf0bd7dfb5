#include "gcn_rig.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "opcode_log.h"

Rig *gcn_rig(GcnGeneration generation, const char *settings)
{
    return rig_for("%s core.count=4 %s", generation == GCN1 ? "hd7970" : "r9-nano", settings);
}

GcnGeneration generation_of(const Rig *rig)
{
    return simtlab_selected(rig->config, "gpu.isa", "gcn1") ? GCN1 : GCN3;
}

bool has_llvm(void)
{
    return system("command -v llvm-mc >/dev/null") == 0;
}

Bytes run_llvm_mc(GcnGeneration generation, const char *options, const char *text)
{
    if (!has_llvm())
        cr_skip_test("llvm-mc is not installed");
    char path[] = "/tmp/simtlab-gcn-XXXXXX";
    close(mkstemp(path));
    FILE *pipe = popen(TEXT("llvm-mc -triple=amdgcn-mesa-mesa3d -mcpu=%s %s -o %s",
                            generation == GCN1 ? "tahiti" : "fiji", options, path),
                       "w");
    fputs(text, pipe);
    int status = pclose(pipe);
    Bytes output = {0};
    Error error;
    output.bytes = (const uint8_t *)read_file(lasting_arena(), path, &output.size, &error);
    unlink(path);
    cr_assert(status == 0 && output.bytes, "llvm-mc refused the text");
    return output;
}

Bytes assemble_gcn(const Rig *rig, const char *body)
{
    char *lines = TEXT("%s", body);
    for (char *end = lines; (end = strchr(end, ';'));)
        *end = '\n';
    return run_llvm_mc(
        generation_of(rig), "-filetype=obj",
        TEXT(".text\n.globl test\n.p2align 8\n.amdgpu_hsa_kernel test\ntest:\n.amd_kernel_code_t\n"
             "enable_sgpr_private_segment_buffer = 1\nenable_sgpr_kernarg_segment_ptr = 1\n"
             "user_sgpr_count = 6\nenable_sgpr_workgroup_id_x = 1\nkernarg_segment_byte_size = 8\n"
             "workitem_vgpr_count = 64\nwavefront_sgpr_count = 64\nfloat_mode = 192\n"
             "enable_ieee_mode = 1\nenable_dx10_clamp = 1\n%s\n.end_amd_kernel_code_t\n"
             "s_load_dwordx2 s[8:9], s[4:5], 0\ns_mov_b32 s10, -1\ns_mov_b32 s11, 0xf000\n"
             "s_mov_b32 m0, -1\nv_lshlrev_b32 v1, 2, v0\ns_waitcnt lgkmcnt(0)\n%s\ns_endpgm\n%s\n",
             rig->tuning, lines, rig->prelude));
}

bool try_object(Rig *rig, unsigned groups, unsigned items, Bytes object)
{
    ModuleSource source = {.images = &object, .image_count = 1, .name = "test.o"};
    Launch launch = {.grid = {groups, 1, 1},
                     .block = {items, 1, 1},
                     .dynamic_shared = rig->dynamic_shared,
                     .parameters = (const uint8_t *)&rig->address};
    return queue_launch(rig, &source, launch) && log_opcodes(rig, finish_all(rig));
}

bool try_gcn(Rig *rig, unsigned groups, unsigned items, const char *body)
{
    return try_object(rig, groups, items, assemble_gcn(rig, body));
}

void run_gcn(Rig *rig, unsigned groups, unsigned items, const char *body)
{
    bool finished = try_gcn(rig, groups, items, body);
    cr_assert(finished, "%s", rig->error.message);
}
