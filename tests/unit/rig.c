#include "rig.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "opcode_log.h"

Arena *lasting_arena(void)
{
    static Arena *arena;
    if (!arena)
        arena = arena_create();
    return arena;
}

const char *repeated(const char *text, unsigned times)
{
    char *all = NEW_ARRAY(lasting_arena(), char, strlen(text) * times + 1);
    for (char *end = all; times > 0; times--)
        end = stpcpy(end, text);
    return all;
}

static void keep_result(void *self, const Launch *launch, const KernelResult *result,
                        const Error *error)
{
    (void)error;
    Rig *rig = self;
    size_t size = launch->program->code.count * sizeof(Profile);
    rig->result = *result;
    rig->last_ended = launch->program;
    if (result->profile)
        rig->result.profile = memcpy(simtlab_allocate(rig->arena, 1, size), result->profile, size);
}

Rig *rig_for(const char *format, ...)
{
    char settings[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(settings, sizeof settings, format, arguments);
    va_end(arguments);

    Rig *rig = NEW(lasting_arena(), Rig);
    *rig = (Rig){.arena = lasting_arena(), .prelude = "", .tuning = ""};
    rig->config = config_create(rig->arena);
    char *rest = settings;
    bool valid = config_load(rig->config, strsep(&rest, " "), &rig->error) &&
                 config_assign(rig->config, "compile.optimise=false", &rig->error) &&
                 config_assign(rig->config, "sim.force_threads=true", &rig->error) &&
                 config_assign(rig->config, "sim.check=true", &rig->error);
    while (valid && rest && *rest)
        valid = config_assign(rig->config, strsep(&rest, " "), &rig->error);
    cr_assert(valid && config_check(rig->config, &rig->error), "%s", rig->error.message);

    rig->device = simtlab_device_open(rig->config, &rig->sink);
    rig->device->system->observer = (KernelObserver){keep_result, rig};
    const char *threads = getenv("SIMTLAB_RIG_THREADS");
    rig->threads = threads ? (unsigned)strtoul(threads, NULL, 10) : 1;
    rig->address = simtlab_device_allocate(rig->device, RIG_BYTES);
    rig->words = (uint32_t *)simtlab_device_bytes(rig->device, rig->address, RIG_BYTES);
    rig->wide = (uint64_t *)rig->words;
    return rig;
}

bool queue_launch(Rig *rig, const ModuleSource *source, Launch launch)
{
    DeviceModule *module = simtlab_module_load(rig->device, source, &rig->error);
    if (!module || !simtlab_module_kernel(module, "test", &launch, &rig->error))
        return false;
    rig->program = launch.program;
    rig->result = (KernelResult){0};
    Work *work = simtlab_launch_work(rig->device, &launch, FROM_STREAM, &rig->error);
    if (work)
        simtlab_work_submit(work);
    return work;
}

bool queue_kernel(Rig *rig, unsigned blocks, unsigned threads, const char *body)
{
    ModuleSource source = {
        .name = "test.ptx",
        .text = TEXT(".version 9.0\n.target sm_75\n.address_size 64\n%s\n"
                     ".visible .entry test(.param .u64 memory) %s {\n"
                     ".reg .b32 %%r<64>, %%t, %%i<3>; .reg .b64 %%d<32>, %%base, %%own;\n"
                     ".reg .b16 %%h<8>; .reg .pred %%p<16>;\n"
                     "ld.param.u64 %%base, [memory]; mov.u32 %%i0, %%ctaid.x;\n"
                     "mov.u32 %%i1, %%ntid.x; mov.u32 %%i2, %%tid.x;\n"
                     "mad.lo.u32 %%t, %%i0, %%i1, %%i2; mad.wide.u32 %%own, %%t, 4, %%base;\n"
                     "%s\nret;\n}\n",
                     rig->prelude, rig->tuning, body),
    };
    Launch launch = {
        .grid = {blocks, 1, 1},
        .block = {threads, 1, 1},
        .dynamic_shared = rig->dynamic_shared,
        .cooperative = rig->cooperative,
        .cluster = {rig->cluster, rig->cluster > 0, rig->cluster > 0},
        .parameters = (const uint8_t *)&rig->address,
    };
    return queue_launch(rig, &source, launch);
}

bool try_kernel(Rig *rig, unsigned blocks, unsigned threads, const char *body)
{
    return queue_kernel(rig, blocks, threads, body) && log_opcodes(rig, finish_all(rig));
}

bool finish_all(Rig *rig)
{
    System *system = rig->device->system;
    if (!system->host.team && !system->gpus[0].machine)
        system_use_threads(system, (ThreadPlan){.threads = rig->threads});
    Advance advance = ADVANCE_PAUSED;
    while (advance == ADVANCE_PAUSED)
        advance = system_advance(system, NULL, NEVER);
    if (advance == ADVANCE_STALLED)
        system_declare_deadlock(system);
    rig->error = system->failure;
    return advance == ADVANCE_DONE;
}

void run_kernel(Rig *rig, unsigned blocks, unsigned threads, const char *body)
{
    bool finished = try_kernel(rig, blocks, threads, body);
    cr_assert(finished, "%s", rig->error.message);
}

uint64_t counted(const Rig *rig, const char *counter)
{
    return rig->result.counts[counter_named(counter)->index];
}

static void keep_issue(void *self, const SimtlabIssue *issue)
{
    Issued issued = {
        .cycle = issue->cycle, .pc = issue->instruction->pc, .part_count = issue->part_count};
    memcpy(issued.parts, issue->parts, smaller(issue->part_count, 2) * sizeof *issue->parts);
    PUSH(lasting_arena(), *(Issues *)self, issued);
}

const Issues *record_issues(Rig *rig)
{
    rig->sink = (SimtlabSink){.self = NEW(rig->arena, Issues), .issue = keep_issue};
    return rig->sink.self;
}

const char *cpu_name(unsigned level)
{
    return parameter_choices(lasting_arena(), parameter_named("sim.cpu")).items[level];
}

uint64_t next_random(uint64_t *state)
{
    *state += 0x9e3779b97f4a7c15U;
    return mix(mix(*state, *state >> 29), 0x5bd1e995);
}

void expect_text(const char *text, const char *part)
{
    cr_expect(strstr(text, part), "'%s' is not in:\n%s", part, text);
}

void expect_error(const Rig *rig, ErrorKind kind, const char *part)
{
    cr_expect(rig->error.kind == kind, "error %d, not %d: %s", rig->error.kind, kind,
              rig->error.message);
    expect_text(rig->error.message, part);
}
