// Statistics, as the JSON that --stats writes and the summary is drawn from.
#ifndef OBSERVE_STATS_H
#define OBSERVE_STATS_H

#include "gpu/system.h"
#include "observe/json.h"

enum { STATS_FORMAT = 1 };

// Jansson leaves out whatever it has no memory for. After this it reports that as we do, unless the
// process has given it an allocator of its own.
void check_json_allocations(void);

// `error` is why the kernel did not finish, or NULL.
json_t *kernel_stats(const Launch *launch, const KernelResult *result, const Error *error);
// JSON is UTF-8, and a path need not be.
json_t *text_json(const char *text);
const char *as_utf8(Arena *arena, const char *text);
json_t *config_json(const Config *config);
// The whole document, but for its "host" part.
// `remainder` is what the totals have beyond the sums over the kernels. The kernels' energies
// become joules, so this is called once for them.
json_t *run_stats(const Config *config, json_t *kernels, json_t *remainder);
json_t *counters_json(const uint64_t *counts, bool with_zeros); // energy is in femtojoules
void convert_to_joules(json_t *counters);
void add_counters(json_t *sum, json_t *counters);

// In summary.c.
void print_summary(const json_t *stats, FILE *file);

// In coverage.c. Whether --sample ran any of these counters' instructions untimed; and its bound on
// their cycles.
bool is_estimate(const json_t *counters);
double relative_margin(const json_t *counters);
// What was timed, where --time-kernels or --sample chose.
void print_coverage(const json_t *stats, FILE *file);

// In progress.c: a line on a terminal that rewrites itself, once a kernel has run for a while.
typedef struct {
    FILE *file; // NULL shows nothing

    double started, shown; // host seconds
    bool visible;
} ProgressLine;

void progress_update(ProgressLine *line, const SimtlabProgress *progress);
void progress_clear(ProgressLine *line);
double host_seconds(void);

#endif
