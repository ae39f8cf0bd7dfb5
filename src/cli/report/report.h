// The HTML report: the page in page/, with one or two runs' statistics inside it.
#ifndef CLI_REPORT_REPORT_H
#define CLI_REPORT_REPORT_H

#include "cli/cli.h"

// Refuses now if report_run would, and changes no file.
void check_report(Arena *arena, const char *path);
void report_run(Arena *arena, json_t *stats, const char *path);

// data.c: what the page reads. Each of `runs` has its "stats", and may have a "label".
json_t *report_data(const json_t *runs);

#endif
