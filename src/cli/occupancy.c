// simtlab occupancy
#include <inttypes.h>
#include <string.h>

#include "api/plugins.h"
#include "base/text.h"
#include "cli/flags.h"

enum { GPU, SET, PLUGIN, THREADS, BLOCK, REGISTERS, SHARED, KERNEL, JSON, OPTION_COUNT };

static const CommandFlag FLAGS[OPTION_COUNT + 1] = {
    [GPU] = {"gpu", "NAME|FILE", "A preset (default " DEFAULT_GPU "), or an INI file"},
    [SET] = {"set", "KEY=VALUE", "Override one parameter; repeatable"},
    [PLUGIN] = {"plugin", "FILE", "Load mechanisms from a .c or .so file; repeatable"},
    [THREADS] = {"threads", "N", "In a block (default: the most that give the most warps)"},
    [BLOCK] = {"block", "X,Y,Z", "The same, as a shape"},
    [REGISTERS] = {"registers", "N", "For each thread, in place of the kernel's own"},
    [SHARED] = {"shared", "BYTES", "Shared memory for each block, beside the kernel's own"},
    [KERNEL] = {"kernel", "NAME", "Which kernel of the file, where there are several"},
    [JSON] = {"json", NULL, "Print JSON"},
};

enum { BAR_WIDTH = 32 };

// What a block asks for, indexed as the limits are.
enum { AXES = LIMIT_SHARED + 1 };
static const char *const AXIS_KEYS[AXES] = {"threads", "registers", "shared_bytes"};
static const char *const AXIS_TITLES[AXES] = {"threads a block", "registers a thread",
                                              "shared bytes a block"};

typedef struct {
    Arena *arena;
    const Config *config;
    uint64_t asks[AXES], most[AXES];
    uint64_t width, core_warps;
    unsigned scalars; // registers of a wavefront
    const char *kernel;
    uint64_t exact_threads; // that the kernel requires, or 0
    unsigned kernels;
    Error names; // of those kernels
} Question;

static const char *read_flags(Options *options, const char *given[OPTION_COUNT])
{
    const char *path = NULL;
    while (*options->rest) {
        const char *value;
        int flag = next_flag(options, FLAGS, &value);
        Error error;
        if (flag == NOT_A_FLAG && path && *options->rest)
            refuse("unexpected argument '%s'\nusage: simtlab %s", *options->rest, options->usage);
        if (flag == NOT_A_FLAG && *options->rest)
            path = *options->rest++;
        if (flag == SET)
            PUSH(options->arena, options->settings, value);
        if (flag == PLUGIN && !plugin_load(value, plugin_library(options->arena, value), &error))
            refuse("%s", error.message);
        if (flag != NOT_A_FLAG)
            given[flag] = value;
    }
    options->gpu = given[GPU] ? given[GPU] : DEFAULT_GPU;
    options->kernel = given[KERNEL];
    if (given[THREADS] && given[BLOCK])
        refuse("give --threads or --block, not both");
    if (given[KERNEL] && !path)
        refuse("--kernel needs a program, or a .cu, .cl or .ptx file");
    if (!path && !given[THREADS] && !given[BLOCK] && !given[REGISTERS] && !given[SHARED])
        refuse("give a file, or any of --threads, --registers and --shared\nusage: simtlab %s",
               options->usage);
    return path;
}

static uint64_t product(const unsigned extent[3])
{
    return smaller((uint64_t)extent[0] * extent[1], UINT32_MAX) * extent[2];
}

static void take_kernel(void *self, const Launch *launch, const Error *error)
{
    Question *question = self;
    if (!launch)
        refuse("%s", error->message);
    const Program *program = launch->program;
    const LaunchBounds *bounds = &program->kernel->bounds;
    question->kernels++;
    question->kernel = arena_format(question->arena, "%s", program->name);
    error_append(&question->names, "\n  %s", program->name);
    question->asks[LIMIT_REGISTERS] = counted_registers(question->config, launch);
    question->asks[LIMIT_SHARED] = program->shared_bytes;
    question->scalars = program->scalar_registers;
    question->exact_threads = product(bounds->exact_block);
    if (bounds->max_threads)
        question->most[LIMIT_THREADS] = smaller(question->most[LIMIT_THREADS], bounds->max_threads);
}

static uint64_t number_from(const char *flag, const char *text, uint64_t least, uint64_t most)
{
    uint64_t value;
    if (!parse_quantity(text, &value) || value < least || value > most)
        refuse("--%s takes a number from %" PRIu64 " to %" PRIu64 " here, not '%s'", flag, least,
               most, text);
    return value;
}

static Occupancy occupancy_with(const Question *question, unsigned axis, uint64_t value)
{
    uint64_t asks[AXES];
    memcpy(asks, question->asks, sizeof asks);
    asks[axis] = value;
    Occupancy occupancy = find_occupancy(question->config, asks[LIMIT_THREADS],
                                         (unsigned)asks[LIMIT_REGISTERS], asks[LIMIT_SHARED]);
    limit_by_scalars(question->config, &occupancy, question->scalars);
    return occupancy;
}

static uint64_t best_threads(const Question *question)
{
    uint64_t best = smaller(question->width, question->most[LIMIT_THREADS]);
    for (uint64_t threads = best; threads <= question->most[LIMIT_THREADS];
         threads += question->width)
        if (occupancy_with(question, LIMIT_THREADS, threads).warps >=
            larger(occupancy_with(question, LIMIT_THREADS, best).warps, 1))
            best = threads;
    return best;
}

static void take_flags(Question *question, const char *given[OPTION_COUNT])
{
    uint64_t *asks = question->asks;
    const uint64_t *most = question->most;
    if (given[REGISTERS])
        asks[LIMIT_REGISTERS] =
            number_from("registers", given[REGISTERS], 1, most[LIMIT_REGISTERS]);
    if (given[SHARED])
        asks[LIMIT_SHARED] += number_from("shared", given[SHARED], 0, UINT32_MAX);
    uint64_t exact = question->exact_threads;
    if (given[THREADS]) {
        asks[LIMIT_THREADS] = number_from("threads", given[THREADS], 1, most[LIMIT_THREADS]);
    } else if (given[BLOCK]) {
        unsigned block[3];
        parse_extent(question->arena, "block", given[BLOCK], block);
        asks[LIMIT_THREADS] = product(block);
        if (!product(block) || product(block) > most[LIMIT_THREADS])
            refuse("--block %s: a block has from 1 to %" PRIu64 " threads here", given[BLOCK],
                   most[LIMIT_THREADS]);
    } else {
        asks[LIMIT_THREADS] = exact ? exact : best_threads(question);
    }
    if (exact && asks[LIMIT_THREADS] != exact)
        refuse("%s requires blocks of %" PRIu64 " threads", question->kernel, exact);
}

static json_t *with_outcome(json_t *object, const Question *question, const Occupancy *occupancy)
{
    json_object_update_new(object,
                           json_pack("{s:i, s:i, s:f, s:s}", "blocks", (int)occupancy->blocks,
                                     "warps", (int)occupancy->warps, "occupancy",
                                     occupancy->warps / (double)question->core_warps, "limit",
                                     LIMIT_NAMES[occupancy->limit]));
    return object;
}

// The ranges of one quantity over which the outcome is the same. Asking for more never gives more
// blocks, nor a block fewer warps, so bisection finds where each ends.
static json_t *steps_json(const Question *question, unsigned axis)
{
    json_t *steps = json_array();
    for (uint64_t from = axis != LIMIT_SHARED; from <= question->most[axis];) {
        Occupancy first = occupancy_with(question, axis, from);
        uint64_t to = from;
        for (uint64_t beyond = question->most[axis] + 1; to + 1 < beyond;) {
            uint64_t middle = (to + beyond) / 2;
            Occupancy other = occupancy_with(question, axis, middle);
            *(other.blocks == first.blocks && other.warps == first.warps ? &to : &beyond) = middle;
        }
        json_t *step = json_pack("{s:I, s:I}", "from", (json_int_t)from, "to", (json_int_t)to);
        json_array_append_new(steps, with_outcome(step, question, &first));
        from = to + 1;
    }
    return steps;
}

static json_t *answer_json(const Question *question)
{
    const Config *config = question->config;
    Occupancy occupancy = occupancy_with(question, LIMIT_THREADS, question->asks[LIMIT_THREADS]);
    json_t *answer =
        json_pack("{s:o}", "gpu", text_json(config_text(config, parameter_named("gpu.name"))));
    if (question->kernel)
        json_object_set_new(answer, "kernel", text_json(question->kernel));
    json_t *varying = json_object();
    for (unsigned axis = 0; axis < AXES; axis++) {
        json_object_set_new(answer, AXIS_KEYS[axis],
                            json_integer((json_int_t)question->asks[axis]));
        json_object_set_new(varying, AXIS_KEYS[axis], steps_json(question, axis));
    }
    with_outcome(answer, question, &occupancy);

    uint64_t capacity[LIMIT_COUNT];
    core_capacity(config, capacity);
    json_t *resources = json_object();
    for (unsigned i = 0; i < (capacity[LIMIT_SCALARS] ? LIMIT_COUNT : LIMIT_SCALARS); i++)
        json_object_set_new(resources, LIMIT_NAMES[i],
                            json_pack("{s:I, s:I, s:o}", "core", (json_int_t)capacity[i], "block",
                                      (json_int_t)occupancy.needs[i], "allows",
                                      occupancy.allowed[i] == NEVER
                                          ? json_null()
                                          : json_integer((json_int_t)occupancy.allowed[i])));
    uint64_t wave = occupancy.blocks * simtlab_setting(config, "core.count");
    json_object_update_new(answer,
                           json_pack("{s:I, s:I, s:o, s:o}", "most_warps",
                                     (json_int_t)question->core_warps, "gpu_blocks",
                                     (json_int_t)wave, "resources", resources, "varying", varying));
    return answer;
}

static void print_steps(const Question *question, const json_t *steps, unsigned axis)
{
    printf("\n%22s  blocks  warps\n", AXIS_TITLES[axis]);
    json_int_t asked = (json_int_t)question->asks[axis];
    size_t index;
    json_t *step;
    json_array_foreach (steps, index, step) {
        json_int_t from = whole_in(step, "from");
        json_int_t to = whole_in(step, "to");
        double share = json_real_value(json_object_get(step, "occupancy"));
        printf("%c%21s  %6lld  %5lld  %3.0f%%", from <= asked && asked <= to ? '>' : ' ',
               arena_format(question->arena, "%lld to %lld", from, to), whole_in(step, "blocks"),
               whole_in(step, "warps"), 100 * share);
        for (unsigned i = 0; i < share * BAR_WIDTH; i++)
            fputs(i ? "#" : " #", stdout);
        putchar('\n');
    }
}

static void print_answer(const Question *question, const json_t *answer)
{
    const uint64_t *asks = question->asks;
    const char *limit = json_string_value(json_object_get(answer, "limit"));
    if (question->kernel)
        puts(question->kernel);
    printf("%s: blocks of %" PRIu64 " threads, %s, %" PRIu64 " bytes of shared memory\n",
           json_string_value(json_object_get(answer, "gpu")), asks[LIMIT_THREADS],
           asks[LIMIT_REGISTERS]
               ? arena_format(question->arena, "%" PRIu64 " registers each", asks[LIMIT_REGISTERS])
               : "registers not counted",
           asks[LIMIT_SHARED]);
    json_int_t blocks = whole_in(answer, "blocks");
    if (blocks)
        printf("A core holds %lld block%s, %lld of %lld warps: %.0f%% occupancy, limited by %s.\n"
               "The GPU holds %lld blocks at once.\n",
               blocks, blocks == 1 ? "" : "s", whole_in(answer, "warps"),
               whole_in(answer, "most_warps"),
               100 * json_real_value(json_object_get(answer, "occupancy")), limit,
               whole_in(answer, "gpu_blocks"));
    else
        printf("A block does not fit: it needs more %s than a core can give it.\n", limit);
    uint64_t unasked = simtlab_setting(question->config, "launch.shared");
    if (blocks && asks[LIMIT_SHARED] > unasked &&
        simtlab_selected(question->config, "gpu.isa", "ptx"))
        printf("Beyond %" PRIu64 " bytes, the kernel must opt in with cudaFuncSetAttribute.\n",
               unasked);

    printf("\n%22s  a core has  a block takes  blocks allowed\n", "resource");
    const char *name;
    json_t *resource;
    json_object_foreach (json_object_get(answer, "resources"), name, resource)
        printf("%22s  %10lld  %13lld  %14s\n", name, whole_in(resource, "core"),
               whole_in(resource, "block"),
               json_is_null(json_object_get(resource, "allows"))
                   ? "any"
                   : arena_format(question->arena, "%lld", whole_in(resource, "allows")));
    for (unsigned axis = 0; axis < AXES; axis++)
        print_steps(question, json_object_get(json_object_get(answer, "varying"), AXIS_KEYS[axis]),
                    axis);
}

int command_occupancy(Options *options)
{
    const char *given[OPTION_COUNT] = {0};
    const char *path = read_flags(options, given);
    const Config *config = load_config(options);
    uint64_t shared = simtlab_setting(config, "shared.size");
    uint64_t width = simtlab_setting(config, "warp.width");
    Question question = {
        options->arena,
        config,
        .asks = {[LIMIT_REGISTERS] = simtlab_setting(config, "sim.registers")},
        .most = {simtlab_setting(config, "launch.threads"),
                 simtlab_setting(config, "core.thread_registers"),
                 shared - smaller(shared, simtlab_setting(config, "shared.reserved"))},
        .width = width,
        .core_warps = simtlab_setting(config, "core.threads") / width,
    };
    if (path)
        visit_kernels(options, config, path, take_kernel, &question);
    if (question.kernels > 1)
        refuse("choose one kernel of %s with --kernel. It has:%s", path, question.names.message);
    take_flags(&question, given);

    json_t *answer = answer_json(&question);
    if (given[JSON]) {
        json_dumpf(answer, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
        putchar('\n');
    } else {
        print_answer(&question, answer);
    }
    json_decref(answer);
    return 0;
}
