#include <signal.h>
#include <string.h>

#include "base/text.h"
#include "cli/cli.h"

enum { READS_OWN_OPTIONS = 1 << 16, MOST_TYPING_ERRORS = 2 };

static const struct {
    const char *name, *summary, *usage;
    unsigned groups;
    int (*run)(Options *options);
} COMMANDS[] = {
    {"run", "Run a CUDA or OpenCL program, one kernel or a capture on a simulated GPU",
     "run [OPTIONS] PROGRAM [ARGS...]\n"
     "       simtlab run [OPTIONS] FILE.cu [ARGS...]\n"
     "       simtlab run [OPTIONS] FILE.ptx|FILE.cl --kernel NAME --grid X,Y,Z --block X,Y,Z "
     "--arg ...\n"
     "       simtlab run [OPTIONS] CAPTURE",
     TAKES_GPU | TAKES_RUN | TAKES_KERNEL | TAKES_PTX | TAKES_SAVING, command_run},
    {"replay", "Time an Accel-Sim SASS trace, or a captured launch, on a simulated GPU",
     "replay [OPTIONS] kernelslist.g\n"
     "       simtlab replay [OPTIONS] FOLDER|FOLDER.tar.xz|KERNEL.traceg\n"
     "       simtlab replay [OPTIONS] CAPTURE [ANOTHER]\n\n"
     "Tracer versions 1.2 to 5 are read, plain or compressed with xz, gzip or zstd.\n"
     "A trace has no values, so --check and the mechanisms that need them are refused.",
     TAKES_GPU | TAKES_RUN | TAKES_TRACE, command_run},
    {"recover", "Write the statistics of a run that was killed, or that could not write them",
     "recover [OPTIONS] [FOLDER]\n\n"
     "Such a run leaves a folder in $TMPDIR or /tmp. If there is only one, it need not be named.",
     READS_OWN_OPTIONS, command_recover},
    {"debug", "Run one under a prompt that stops, steps and shows the cores' state",
     "debug [OPTIONS] PROGRAM|FILE.cu|FILE.ptx|FILE.cl|CAPTURE [ARGS...]",
     TAKES_GPU | TAKES_RUN | TAKES_KERNEL | TAKES_PTX | TAKES_SAVING | TAKES_DEBUG, command_debug},
    {"sweep", "Run programs on GPUs with every combination of values, into one CSV",
     "sweep [OPTIONS] [PROGRAM [ARGS...]]\n"
     "       simtlab sweep FILE.ini [OPTIONS]",
     READS_OWN_OPTIONS, command_sweep},
    {"compare", "Show speed-ups over a baseline, the counters that moved, and a chart",
     "compare [OPTIONS] SWEEP_FOLDER|FILE.csv\n"
     "       simtlab compare [OPTIONS] STATS.json STATS.json...",
     READS_OWN_OPTIONS, command_compare},
    {"report", "Write one HTML page that explains a run, or two side by side",
     "report STATS.json [OTHER.json] [-o FILE]", READS_OWN_OPTIONS, command_report},
    {"build", "Run nvcc, make or cmake so that the result links to simtlab's runtime",
     "build -- COMMAND...", 0, command_build},
    {"disasm", "Show the machine-level code that simtlab executes",
     "disasm [OPTIONS] PROGRAM|FILE.cu|FILE.ptx|FILE.cl|CAPTURE", TAKES_GPU | TAKES_KERNEL,
     command_disasm},
    {"occupancy", "Work out how many blocks a core holds at once, and what limits them",
     "occupancy [OPTIONS] [PROGRAM|FILE.cu|FILE.ptx|FILE.cl]", READS_OWN_OPTIONS,
     command_occupancy},
    {"map", "Choose how a program's nested patterns map to threads, and check by simulation",
     "map [OPTIONS] PROGRAM|FILE.cu [ARGS...]\n\n"
     "The program uses <simtlab/device/patterns.cuh>. It runs many times, with no standard input.",
     READS_OWN_OPTIONS, command_map},
    {"gpus", "List the preset GPUs", "gpus [--json]", TAKES_JSON, command_gpus},
    {"config", "Show every parameter, as a file that --gpu can read", "config [OPTIONS]",
     TAKES_GPU | TAKES_JSON, command_config},
    {"policies", "List the mechanisms that each policy key can choose", "policies [OPTIONS]",
     TAKES_JSON, command_policies},
    {"counters", "List the counters in the statistics", "counters [OPTIONS]", TAKES_JSON,
     command_counters},
    {"instructions", "List PTX's instructions, and which are supported", "instructions", 0,
     command_instructions},
    {"doctor", "Say which tools are there, which are missing, and how to get them",
     "doctor\n\nThe exit status is 1 if something is missing that CUDA programs or plug-ins need.",
     0, command_doctor},
    {"get-cuda", "Install NVIDIA's compiler from PyPI, for this user",
     "get-cuda\n\nIt goes in ~/.local/share/simtlab/cuda, or under XDG_DATA_HOME, where simtlab "
     "finds it.",
     0, command_get_cuda},
};

static void print_commands(FILE *file)
{
    fputs("simtlab runs CUDA and OpenCL programs on a cycle-level GPU simulator.\n\n"
          "usage: simtlab COMMAND [OPTIONS]\n\n",
          file);
    for (unsigned i = 0; i < COUNT_OF(COMMANDS); i++)
        fprintf(file, "  %-14s%s\n", COMMANDS[i].name, COMMANDS[i].summary);
    fputs("\n'simtlab COMMAND --help' lists a command's options, and 'simtlab --version' the "
          "release.\n",
          file);
}

int main(int argc, char **argv)
{
    static Options options; // its arena lasts until the process ends
    mend_inheritance();
    check_json_allocations();
    outlive_signal(SIGXFSZ);
    if (argc < 2) {
        print_commands(stderr);
        return EXIT_REFUSED;
    }
    if (argc == 3 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_commands(stdout);
        exit_once_printed(0);
    }
    if (strcmp(name, "--version") == 0) {
        puts("simtlab " SIMTLAB_VERSION);
        exit_once_printed(0);
    }

    Nearest nearest = {.word = name};
    for (unsigned i = 0; i < COUNT_OF(COMMANDS); i++) {
        nearest_consider(&nearest, COMMANDS[i].name);
        if (strcmp(name, COMMANDS[i].name) != 0)
            continue;
        options = (Options){arena_create(), COMMANDS[i].groups, COMMANDS[i].usage, argv + 2,
                            .gpu = DEFAULT_GPU};
        if (options.groups != READS_OWN_OPTIONS)
            read_options(&options);
        exit_once_printed(COMMANDS[i].run(&options));
    }
    if (*name != '-' && nearest.distance <= MOST_TYPING_ERRORS)
        refuse("unknown command '%s'; did you mean '%s'?", name, nearest.best);
    refuse("unknown command '%s'. One comes first, as in 'simtlab run [OPTIONS] PROGRAM', and "
           "'simtlab --help' lists them",
           name);
}
