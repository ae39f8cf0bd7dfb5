// The way from a core to the L2: GPGPU-Sim's own crossbar, or a BookSim network.
#include <string.h>
#include <unistd.h>

#include "base/gpgpusim/import.h"

enum { BOOKSIM = 1, OWN_CROSSBAR = 2 };
// In network cycles: one to enter the network and one to leave it.
enum { LINKS = 2 };

// Returns the cycles that its router takes.
static uint64_t import_booksim(Import *import)
{
    static const char *const STAGES[] = {"icnt:routing_delay", "icnt:vc_alloc_delay",
                                         "icnt:sw_alloc_delay", "icnt:st_final_delay"};
    option_copy(import, "icnt:flit_size", 1, "crossbar.width");
    Option *buffer = option_take(import, "icnt:input_buffer_size");
    uint64_t flits = option_number(import, buffer, 0, 0);
    option_sets(import, flits ? buffer : NULL, "crossbar.queue", flits);

    // A butterfly of one stage is a crossbar.
    Option *topology = option_take(import, "icnt:topology");
    uint64_t dimensions = option_number(import, option_take(import, "icnt:n"), 0, 1);
    if (topology && (strcmp(topology->value, "fly") != 0 || dimensions != 1))
        option_falls_short(import, topology, "the network is a crossbar");

    uint64_t cycles = 0;
    for (unsigned i = 0; i < COUNT_OF(STAGES); i++)
        cycles += option_number(import, option_take(import, STAGES[i]), 0, 1);
    return cycles;
}

// People often copy a configuration without this file, so it may be missing.
static bool read_named_file(Import *import, Option *file)
{
    if (!file)
        return false;
    if (!*file->value)
        option_refuse(import, file, "lacks a file's name");
    const char *path = path_beside(import, file->file, file->value);
    if (access(path, F_OK) != 0) {
        option_falls_short(import, file, "%s does not exist", path);
        return false;
    }
    read_booksim_file(import, path);
    return true;
}

void import_network(Import *import)
{
    Option *mode = option_take(import, "network_mode");
    Option *file = option_take(import, "inter_config_file");
    Option *buffer = option_take(import, "icnt_in_buffer_limit");
    uint64_t kind = option_number(import, mode, 0, BOOKSIM);
    uint64_t cycles = LINKS;
    option_copy(import, "icnt_flit_size", 1, "crossbar.width");
    if (kind == OWN_CROSSBAR)
        option_sets(import, buffer, "crossbar.queue", option_number(import, buffer, 1, 0));
    else if (kind != BOOKSIM)
        option_falls_short(import, mode, "the network is a crossbar");
    else if (read_named_file(import, file))
        cycles += import_booksim(import);

    // GPGPU-Sim's network is quick, and this queue stands for the rest of the way. So the two
    // replace the preset's latencies together or not at all. The queue counts core cycles.
    enum { USUAL_QUEUE = 85 };
    Option *queue = option_take(import, "l2_rop_latency");
    Option *source = queue ? queue : mode ? mode : file;
    uint64_t core = import_setting(import, "clock.core");
    option_sets(
        import, source, "l2.latency",
        divide_up(option_number(import, queue, 0, USUAL_QUEUE) * import_setting(import, "clock.l2"),
                  core));
    // Nothing crosses in less than a core cycle.
    option_sets(import, source, "crossbar.latency",
                larger(cycles, import_setting(import, "clock.crossbar") / core + 1));
}
