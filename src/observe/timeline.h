// A run as Perfetto shows it.
#ifndef OBSERVE_TIMELINE_H
#define OBSERVE_TIMELINE_H

#include "core/measures/probe.h"
#include "gpu/system.h"
#include "observe/output.h"

// Whoever creates the file writes the first of these, and the second at the very end.
extern const char TIMELINE_HEADER[], TIMELINE_FOOTER[];

typedef struct Timeline Timeline;

// `in_cycles` draws each core cycle as a nanosecond. It hears of the system's copies by itself.
Timeline *timeline_create(System *system, const char *path, bool in_cycles);
void timeline_add_kernel(Timeline *timeline, const Launch *launch, const KernelResult *result,
                         const Error *error);
void timeline_add_block(Timeline *timeline, const SimtlabStay *stay);
void timeline_add_passage(Timeline *timeline, const Passage *passage);
Output *timeline_output(Timeline *timeline);

#endif
