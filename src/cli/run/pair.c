#include "cli/run/pair.h"

#include "cli/run/saved.h"
#include "gpu/dispatch/sharing.h"

void check_pair(const Options *options, const Config *config)
{
    const char *option = options->groups & TAKES_DEBUG               ? "debug"
                         : options->recording.check                  ? "--check"
                         : options->what_ifs.count                   ? "--what-if"
                         : options->saving.capture                   ? "--capture"
                         : simtlab_setting(config, "sim.functional") ? "--functional"
                         : simtlab_setting(config, "sim.sample")     ? "--sample"
                         : simtlab_setting(config, "sim.strides")    ? "sim.strides"
                         : !times_every_launch(config)               ? "--time-kernels"
                                                                     : NULL;
    if (option)
        refuse("%s cannot be used with two captures that share the GPU", option);
}

static void check_can_share(const Captured *program, const Device *device, const char *path)
{
    const char *problem = program->device != device ? "it is of a GPU other than the first" : NULL;
    EACH (region, program->regions) {
        Extent extent = region->extent;
        if (extent.kind == REGION_MANAGED)
            problem = "it has managed memory";
        else if (extent.gpu != 0 || (extent.address | (extent.address + extent.size)) & TENANT_BIT)
            problem =
                "it has another GPU's memory, or addresses that are kept for a second program";
    }
    if (program->launch.cooperative &&
        simtlab_selected(device->system->config, "share.by", "cores"))
        problem = "it is cooperative, and so needs more than share.by=cores would give it";
    if (program->launch.program->is_pinned)
        problem = "it has transactions or worklists";
    if (problem)
        refuse("%s cannot share the GPU: %s", path, problem);
}

static Work *load(Captured *program, Device *device, const char *path)
{
    Error error;
    if (!captured_load(program, device, path, &error))
        refuse("%s", error.message);
    check_can_share(program, device, path);
    Work *work = captured_work(program, &error);
    if (!work)
        refuse("%s", error.message);
    return work;
}

// Zero if it did not finish, which then ends the whole run. What it prints is dropped.
static uint64_t cycles_alone(const Options *options, Runner *shared, const char *path)
{
    Runner runner;
    runner_open(&runner, shared->device->system->config, NULL, true);
    Error error;
    if (!runner_start_recording(&runner, &(RecordingPlan){.threads = options->recording.threads},
                                &error))
        refuse("%s", error.message);
    FILE *nowhere = fopen("/dev/null", "w");
    if (!nowhere)
        refuse("cannot open /dev/null");
    runner.device->output = nowhere;
    Captured program;
    Work *work = NULL;
    simtlab_work_keep(&work, load(&program, runner.device, path));
    uint64_t cycles = runner_run(&runner, work) ? 0 : work->finished_at;
    if (!cycles) {
        fprintf(stderr, "simtlab: %s did not finish alone, so the two were not run together\n",
                path);
        journal_add(&shared->journal, json_pack("{s:i}", "verdict", runner.journal.verdict));
        shared->signal = runner.signal;
    }
    simtlab_work_keep(&work, NULL);
    simtlab_device_close(runner.device);
    captured_close(&program);
    journal_close(&runner.journal);
    fclose(nowhere);
    return cycles;
}

static json_t *pair_json(const Pair *pair, const Turnaround times[TENANTS])
{
    json_t *programs = json_array();
    for (unsigned i = 0; i < TENANTS; i++) {
        json_t *program = captured_result(&pair->programs[i], ERROR_NONE);
        json_object_update_new(program,
                               json_pack("{s:o, s:I, s:I, s:f}", "file", text_json(pair->paths[i]),
                                         "cycles_alone", (json_int_t)times[i].alone, "turnaround",
                                         (json_int_t)times[i].shared, "normalised_turnaround",
                                         normalised_turnaround(times[i])));
        json_array_append_new(programs, program);
    }
    return json_pack("{s:o, s:f, s:f}", "programs", programs, "mean_normalised_turnaround",
                     mean_turnaround(times), "system_throughput", system_throughput(times));
}

int run_pair(Pair *pair, const Options *options, Runner *runner)
{
    Turnaround times[TENANTS];
    for (unsigned i = 0; i < TENANTS; i++)
        if (!(times[i].alone = cycles_alone(options, runner, pair->paths[i])))
            return 0;
    System *system = runner->device->system;
    pair->guest = simtlab_device_open_guest(runner->device);
    Work *first = NULL;
    Work *second = NULL;
    simtlab_work_keep(&first, load(&pair->programs[0], runner->device, pair->paths[0]));
    simtlab_work_keep(&second, load(&pair->programs[1], pair->guest, pair->paths[1]));
    uint64_t delay = second_programs_delay(system->config);
    simtlab_work_after_start(second, first);
    simtlab_work_after(second, work_until(system, delay));
    second->stream = 2;
    simtlab_work_submit(second);
    if (runner_run(runner, first) == ERROR_NONE) {
        times[0].shared = first->finished_at;
        times[1].shared = second->finished_at - delay;
        count_turnarounds(runner->device->gpu->counts, times);
        runner_settle(runner);
        journal_add(&runner->journal,
                    json_pack("{s:{s:o}}", "saved", "shared", pair_json(pair, times)));
    }
    simtlab_work_keep(&first, NULL);
    simtlab_work_keep(&second, NULL);
    return 0;
}

void pair_close(Pair *pair)
{
    if (pair->guest)
        simtlab_device_close(pair->guest);
    for (unsigned i = 0; i < TENANTS; i++)
        captured_close(&pair->programs[i]);
}

void print_pair(const json_t *stats, FILE *file)
{
    size_t index;
    const json_t *program;
    json_array_foreach (json_object_get(json_object_get(stats, "shared"), "programs"), index,
                        program) {
        fprintf(file, "The %s program is %s. ", index ? "second" : "first",
                json_string_value(json_object_get(program, "file")));
        print_replayed(program, file);
    }
}
