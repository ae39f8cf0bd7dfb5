// simtlab map, in steps: survey a program's nested patterns, score their mappings, simulate some
// of those, and say what was found. The program's side is include/simtlab/device/patterns.cuh.
#ifndef CLI_MAP_MAP_H
#define CLI_MAP_MAP_H

#include "cli/sweep/sweep.h"

enum { OUTER, INNER, LEVELS };

typedef enum { SPAN_SOME, SPAN_ALL, SPAN_SPLIT } SpanKind;

typedef struct {
    bool on_x;
    unsigned threads;
    SpanKind span;
    unsigned count; // the n of span(n), or the k of split(k); 1 for span(all)
} LevelMapping;

typedef struct {
    LevelMapping levels[LEVELS];
} Mapping;

// How an address moves when one level's index goes up by one.
typedef struct {
    uint64_t pairs;    // of neighbouring indices that were seen
    uint64_t agreeing; // of those, in launches that had this stride
    int64_t stride;
} Movement;

typedef struct {
    const char *kernel, *source, *kind;
    unsigned pc, bytes;
    uint64_t runs;
    Movement along[LEVELS];
} PatternAccess;

typedef struct {
    Mapping mapping;
    const char *name;     // "1d", "block", "warp" or "own"; NULL for one from the search
    uint64_t score;       // the weights of the soft constraints that it meets
    uint64_t parallelism; // threads that have an element
    uint64_t busy;        // those of them that the GPU holds at once
    uint64_t sharing;     // threads among which one result is reduced

    bool is_simulated;
    uint64_t cycles, calls, sectors, instructions, dram_reads; // over all calls
    const char *problem;                                       // why there are none of those
} Candidate;

enum { FIXED_MAPPINGS = 3, NAMED_MAPPINGS = FIXED_MAPPINGS + 1 };
extern const char *const MAPPING_NAMES[NAMED_MAPPINGS];

// All the calls that have one name.
typedef struct {
    const char *name, *kinds;
    bool reduces[LEVELS], ragged;
    uint64_t calls;
    unsigned most_threads, registers, shared_bytes; // the last two for each thread
    ARRAY(PatternAccess) accesses;

    // Of the call with the most elements. A ragged inner size is the mean.
    uint64_t elements, sizes[LEVELS];
    const char *named[NAMED_MAPPINGS]; // spelt out; empty if it cannot be used

    ARRAY(Candidate) candidates; // the search's, best first, and then the named
    unsigned searched;
} Pattern;

typedef ARRAY(Pattern) Patterns;

// runs.c. The program that is looked at.
typedef struct {
    Sweep sweep;
    Plan plan; // its runs are the untimed and the timed model of all others
    unsigned runs_made;
} Subject;

typedef struct {
    const char *mappings; // as SIMTLAB_MAPPING
    const char *problem;  // why it has no calls
    const char *output;   // then, the last that it printed
    json_t *calls;        // each as the header logged it, with the statistics of its "kernels"
} Trial;

// Compiles the program, and makes a folder that lasts until the process ends.
void subject_open(Subject *subject);
// Runs the program once for each. The caller releases their calls.
void run_trials(Subject *subject, Trial *trials, unsigned count, bool timed);

// survey.c. Refuses a program that fails, or has no pattern.
Patterns survey_patterns(Subject *subject, const Config *config);
bool has_stride(const Movement *movement);

// score.c
uint64_t gpu_threads(const Config *config);
// Of the soft constraint that this level be on x, in whole warps.
uint64_t coalescing_weight(const Pattern *pattern, unsigned level);
void score_candidates(Arena *arena, const Config *config, Pattern *pattern);
const char *mapping_text(Arena *arena, const Mapping *mapping);
// What to tell the header. A fixed mapping goes by its name, since it adapts to each call.
const char *candidate_text(Arena *arena, const Candidate *candidate);

// answer.c
json_t *answer_for(Arena *arena, const Config *config, Patterns patterns);

// print.c
void print_map_answer(Arena *arena, const json_t *answer);

#endif
