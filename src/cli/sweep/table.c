// Collects a sweep into one CSV: a row for each run, with what was set, its outcome, and its
// totals.
#include <stdlib.h>
#include <string.h>

#include "cli/csv.h"
#include "cli/draft.h"
#include "cli/sweep/sweep.h"
#include "observe/stats.h"

// Keeps only the totals, and adds their names to `counters`.
static RunOutcome read_totals(const Sweep *sweep, const Run *run, json_t *counters)
{
    RunOutcome outcome = read_outcome(sweep->arena, sweep, run);
    json_t *whole = outcome.stats;
    // What a failed run counted would pass for a result.
    outcome.stats =
        is_success(outcome.status) ? json_incref(json_object_get(whole, "total")) : NULL;
    json_decref(whole);
    if (outcome.stats)
        json_object_update_missing(counters, outcome.stats);
    if (is_estimate(outcome.stats) && !*outcome.message)
        outcome.message = arena_format(sweep->arena, "an estimate: cycles are within %.1f%%",
                                       100 * relative_margin(outcome.stats));
    return outcome;
}

static void write_header(const Plan *plan, json_t *counters, FILE *file)
{
    fputs("program,gpu,variant", file);
    EACH (column, plan->columns) {
        fputs(json_object_get(counters, *column) ? ",set:" : ",", file);
        csv_text(file, *column);
    }
    fputs(",status,message,run,seconds", file);
    const char *name;
    json_t *value;
    json_object_foreach (counters, name, value) {
        fputc(',', file);
        csv_text(file, name);
    }
    fputc('\n', file);
}

static void write_value(const char *key, const char *value, FILE *file)
{
    const SimtlabParameter *parameter = find_parameter(key);
    fputc(',', file);
    if (parameter ? parameter->kind == SIMTLAB_KIND_NUMBER || parameter->kind == SIMTLAB_KIND_SWITCH
                  : is_plain_number(value))
        fputs(value, file);
    else
        csv_text(file, value);
}

static void write_row(const Plan *plan, const Run *run, const RunOutcome *outcome, json_t *counters,
                      FILE *file)
{
    const char *names[] = {run->program, run->gpu, run->variant};
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        fputs(i ? "," : "", file);
        csv_text(file, names[i]);
    }
    for (unsigned i = 0; i < plan->columns.count; i++)
        write_value(plan->columns.items[i], run->values.items[i], file);
    fprintf(file, ",%s,", outcome->status);
    csv_text(file, outcome->message);
    fprintf(file, ",%s,", run->id ? run->id : "");
    if (outcome->seconds > 0)
        fprintf(file, "%.3f", outcome->seconds);
    const char *name;
    json_t *value;
    json_object_foreach (counters, name, value) {
        value = json_object_get(outcome->stats, name);
        fputc(',', file);
        if (json_is_integer(value))
            fprintf(file, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        else if (json_is_real(value))
            fprintf(file, "%.15g", json_real_value(value));
    }
    fputc('\n', file);
}

void collect_runs(const Sweep *sweep, const Plan *plan)
{
    json_t *counters = json_pack("{s:i}", "cycles", 0);
    RunOutcome *outcomes = NEW_ARRAY(sweep->arena, RunOutcome, plan->runs.count);
    for (unsigned i = 0; i < plan->runs.count; i++)
        outcomes[i] = read_totals(sweep, &plan->runs.items[i], counters);
    Draft *draft = draft_open(sweep->arena, sweep->table);
    write_header(plan, counters, draft->file);
    for (unsigned i = 0; i < plan->runs.count; i++) {
        write_row(plan, &plan->runs.items[i], &outcomes[i], counters, draft->file);
        json_decref(outcomes[i].stats);
    }
    draft_commit(draft);
    json_decref(counters);
}
