// Turns a run's journal into its statistics, its summary and its report.
#include <math.h>
#include <string.h>

#include "api/plugins.h"
#include "cli/draft.h"
#include "cli/report/report.h"
#include "cli/run/pair.h"
#include "cli/run/run.h"
#include "cli/run/saved.h"
#include "observe/verdict/verdict.h"

void check_results(Options *options)
{
    if (options->stats && strcmp(options->stats, "-") == 0)
        options->stats = "/dev/stdout";
    if (options->report && strcmp(options->report, "-") == 0)
        options->report = "/dev/stdout";
    if (options->stats)
        check_writable(options->arena, options->stats);
    if (options->report)
        check_report(options->arena, options->report);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

static json_t *host_json(const Ending *ending)
{
    const Journal *journal = &ending->journal;
    json_t *host = json_object();
    double cpu = seconds_of(ending->usage.ru_utime) + seconds_of(ending->usage.ru_stime);
    if (ending->seconds > 0)
        json_object_update_new(host,
                               json_pack("{s:f, s:f, s:f}", "seconds",
                                         round(1e6 * ending->seconds) / 1e6, "cpu_seconds", cpu,
                                         "peak_mib", (double)ending->usage.ru_maxrss / 1024));
    json_object_update_new(host, json_pack("{s:O*, s:O*, s:s*}", "simulation", journal->simulation,
                                           "unrepeatable", journal->unrepeatable, "incomplete",
                                           journal->has_loss ? "a write failed" : NULL));
    return host;
}

json_t *gather_results(const Options *options, const Config *config, const Ending *ending)
{
    const Journal *journal = &ending->journal;
    json_t *stats = run_stats(config, journal->kernels, journal->remainder);
    add_profiles(stats, journal->profiles);
    if (!options->report && !options->pipeline)
        json_object_del(stats, "pipeline"); // it was for the timeline
    if (options->recording.check)
        json_object_set_new(stats, "findings", list_findings(journal->findings));
    add_verdicts(stats);
    json_object_update(stats, journal->saved);
    json_t *plugins = plugins_json();
    if (json_array_size(plugins))
        json_object_set(stats, "plugins", plugins);
    json_decref(plugins);
    json_object_set_new(stats, "host", host_json(ending));
    return stats;
}

void print_results(const Options *options, const Journal *journal, const json_t *stats)
{
    fflush(stdout);
    bool has_news = json_array_size(journal->kernels) > 0 || journal->verdict != VERDICT_REFUSED;
    if (!options->quiet) {
        if (has_news)
            print_summary(stats, stderr);
        print_what_ifs(stats, stderr);
        print_saved(options, stats, stderr);
        print_pair(stats, stderr);
    }
    if (options->recording.check && has_news)
        print_findings(journal->findings, options->quiet, stderr);
}

void write_results(const Options *options, json_t *stats)
{
    if (options->stats) {
        Draft *draft = draft_open(options->arena, options->stats);
        json_dumpf(stats, draft->file, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
        fputc('\n', draft->file);
        draft_commit(draft);
    }
    if (options->report)
        report_run(options->arena, stats, options->report);
}
