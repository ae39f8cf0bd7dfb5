#include "preempt_rig.h"

void interrupt_with(Rig *rig, uint64_t cycle, const ModuleSource *source, const char *kernel,
                    Launch launch)
{
    uint64_t word = rig->address + sizeof(uint32_t) * URGENT_WORD;
    launch.parameters = (const uint8_t *)&word;
    DeviceModule *module = simtlab_module_load(rig->device, source, &rig->error);
    bool is_ready = module && simtlab_module_kernel(module, kernel, &launch, &rig->error);
    Work *work =
        is_ready ? simtlab_launch_work(rig->device, &launch, FROM_STREAM, &rig->error) : NULL;
    cr_assert(work, "%s", rig->error.message);
    simtlab_work_after(work, work_until(rig->device->system, cycle));
    simtlab_work_submit(work);
}

void interrupt_at(Rig *rig, uint64_t cycle, unsigned blocks, unsigned threads, int priority)
{
    ModuleSource source = {
        .name = "urgent.ptx",
        .text = ".version 9.0\n.target sm_75\n.address_size 64\n"
                ".visible .entry urgent(.param .u64 word) { .reg .b64 %d;"
                "ld.param.u64 %d, [word]; red.global.add.u32 [%d], 1; ret; }",
    };
    Launch launch = {.grid = {blocks, 1, 1}, .block = {threads, 1, 1}, .priority = priority};
    interrupt_with(rig, cycle, &source, "urgent", launch);
}

uint64_t in_all(const Rig *rig, const char *counter)
{
    uint64_t counts[SIMTLAB_MAX_COUNTERS];
    system_totals(rig->device->system, counts);
    return counts[counter_named(counter)->index];
}

void expect_same_totals(const Rig *rig, const Rig *reference, const char *what)
{
    uint64_t own[SIMTLAB_MAX_COUNTERS];
    uint64_t wanted[SIMTLAB_MAX_COUNTERS];
    system_totals(rig->device->system, own);
    system_totals(reference->device->system, wanted);
    for (unsigned i = 0; i < registry()->counter_count; i++) {
        const SimtlabCounter *counter = registry()->counters[i];
        if (own[counter->index] != wanted[counter->index])
            cr_assert_fail("%s: %s is %lu, not %lu", what, counter->name, own[counter->index],
                           wanted[counter->index]);
    }
}
