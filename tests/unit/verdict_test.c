// The verdict's rules, on profiles written by hand.
#include "observe/verdict/verdict.h"

#include <math.h>
#include <string.h>

#include "observe/stats.h"
#include "rig.h"

// One launch on v100, which has 80 cores. Unless a case says otherwise, it takes 10,000 cycles, of
// which none are its launch's, and has ten full waves of blocks.
typedef struct {
    const char *code, *counters, *launch, *partitions, *findings;
    unsigned launches;
} Case;

// JSON, with ' for ".
static json_t *parse(const char *given)
{
    char *text = TEXT("%s", given);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    json_error_t error;
    json_t *value = json_loads(text, 0, &error);
    cr_assert(value, "%s in %s", error.text, text);
    return value;
}

static json_t *object_with(const char *usual, const char *changes)
{
    json_t *object = parse(TEXT("{%s}", usual));
    json_object_update_new(object, parse(TEXT("{%s}", changes ? changes : "")));
    return object;
}

// Instruction n is on line n + 1 of k.cu. The result lasts until the next call.
static const json_t *judge_run(Case given, const char *total)
{
    static json_t *stats;
    json_decref(stats);
    json_t *code = parse(TEXT("[%s]", given.code ? given.code : ""));
    for (size_t pc = 0; pc < json_array_size(code); pc++)
        json_object_set_new(json_array_get(code, pc), "line", json_integer((json_int_t)pc + 1));
    json_t *counters = object_with("'cycles': 10000, 'issue.slots': 3200000, 'time_ns': 7246,"
                                   "'core.busy_cycles': 800000, 'core.warp_cycles': 51200000",
                                   given.counters);
    unsigned count = given.launches ? given.launches : 1;
    json_t *launches = json_array();
    for (unsigned i = 0; i < count; i++) {
        json_t *launch = object_with("'profile': 0, 'grid': [6400], 'block': [256], 'occupancy':"
                                     "{'blocks': 8, 'warps': 64, 'limit': 'threads'}",
                                     given.launch);
        json_t *cycles = json_object_get(counters, "cycles");
        json_object_set_new(launch, "counters",
                            json_pack("{s:f}", "cycles", json_number_value(cycles) / count));
        json_array_append_new(launches, launch);
    }
    stats = json_pack("{s:o, s:o, s:o, s:o, s:[{s:s, s:i, s:o, s:o, s:o, s:[{s:s}]}]}", "config",
                      config_json(rig_for("plain")->config), "total", object_with("", total),
                      "findings", parse(given.findings ? given.findings : "[]"), "kernels",
                      launches, "profiles", "name", "k", "launches", (int)count, "counters",
                      counters, "code", code, "partitions",
                      parse(given.partitions ? given.partitions : "[]"), "sources", "file", "k.cu");
    add_verdicts(stats);
    return stats;
}

static const json_t *judge(Case given)
{
    const json_t *profiles = json_object_get(judge_run(given, NULL), "profiles");
    return json_object_get(json_array_get(profiles, 0), "verdict");
}

static const char *word(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const json_t *advice_at(const json_t *verdict, size_t rank)
{
    return json_array_get(json_object_get(verdict, "advice"), rank);
}

// `outline` is the bound, and then each piece of advice as " cause@location".
static const json_t *expect_verdict(Case given, const char *outline)
{
    const json_t *verdict = judge(given);
    const char *got = word(verdict, "bound");
    for (size_t i = 0; advice_at(verdict, i); i++)
        got = TEXT("%s %s@%s", got, word(advice_at(verdict, i), "cause"),
                   word(advice_at(verdict, i), "location"));
    cr_expect_str_eq(got, outline);
    return verdict;
}

static void expect_speedup(const json_t *verdict, double expected)
{
    double got = json_number_value(json_object_get(advice_at(verdict, 0), "speedup"));
    cr_expect(fabs(got - expected) < 0.011, "the speed-up is %.2f, not %.2f", got, expected);
}

// 320 units, each taking a warp in 2 cycles, have room for 1,600,000 instructions.
Test(verdicts, are_quiet_about_a_kernel_at_its_peak)
{
    const json_t *verdict =
        expect_verdict((Case){.code = "{'unit': 'float', 'issued': 1440000}"}, "float-units");
    expect_text(word(verdict, "text"), "busy 90% of the time");
    // 32 channels at 877 MHz have 32 x 6,355 cycles meanwhile.
    verdict = expect_verdict((Case){.counters = "'dram.bus_cycles': 162688, 'dram.reads': 162688",
                                    .partitions = "[{'dram_sectors': 5084}]"},
                             "dram-bandwidth");
    expect_text(word(verdict, "text"), "busy 80% of the time");
}

Test(verdicts, find_double_precision_and_slow_maths)
{
    // A double takes 4 cycles where a float takes 2.
    expect_speedup(expect_verdict((Case){.code = "{'unit': 'double', 'issued': 800000}"},
                                  "double-units double-precision@k.cu:1"),
                   2);
    expect_verdict(
        (Case){.code = "{'unit': 'int', 'issued': 80000},"
                       "{'unit': 'int', 'issued': 72000, 'steps': 20, 'text': 'rem.s32 r0'}"},
        "integer-units slow-maths@k.cu:2");
    expect_verdict((Case){.code =
                              "{'unit': 'int', 'issued': 1500000},"
                              "{'unit': 'int', 'issued': 1000, 'steps': 20, 'text': 'rem.s32 r0'}"},
                   "integer-units");
}

// Each of the 51,200 warps runs the load, and one in eight then runs a loop.
Test(verdicts, find_work_that_is_left_to_a_few_warps)
{
    const char *code = "{'unit': 'memory', 'kind': 'load', 'issued': 51200, 'misses': 51200, "
                       "'waited_for': 1200000},"
                       "{'unit': 'float', 'issued': 256000, 'stalls': {'dependency': 600000}}";
    expect_verdict((Case){code, .counters = "'core.exited_warp_cycles': 40000000"},
                   "uneven-warps uneven-warps@k.cu:2");
    expect_verdict((Case){code, .counters = "'core.exited_warp_cycles': 10000000"},
                   "latency exposed-latency@k.cu:1");
}

// The load/store units have room for 800,000 passes.
Test(verdicts, rank_cures_by_what_they_save)
{
    const char *code = "{'unit': 'memory', 'issued': 50000, 'passes': %u, 'conflicts': %u},"
                       "{'unit': 'memory', 'kind': 'load', 'issued': 50000, 'requests': 50000,"
                       " 'least_sectors': 200000, 'sectors': 1600000, 'transactions': %u}";
    expect_verdict((Case){.code = TEXT(code, 550000, 500000, 250000)},
                   "shared-memory bank-conflicts@k.cu:1 uncoalesced@k.cu:2");
    expect_verdict((Case){.code = TEXT(code, 250000, 200000, 550000)},
                   "load-store-unit uncoalesced@k.cu:2 bank-conflicts@k.cu:1");
}

Test(verdicts, let_a_misaligned_row_pass)
{
    expect_verdict(
        (Case){.code = "{'unit': 'memory', 'kind': 'load', 'issued': 400000, 'requests': 400000,"
                       "'least_sectors': 1600000, 'sectors': 2000000, 'transactions': 800000}"},
        "load-store-unit");
}

Test(verdicts, tell_the_spaces_of_memory_apart)
{
    const char *code = "{'unit': 'memory', 'issued': 25000, %s}";
    expect_verdict(
        (Case){.code = TEXT(code, "'space': 'local', 'requests': 25000, 'transactions': 800000,"
                                  "'sectors': 800000, 'least_sectors': 100000")},
        "load-store-unit local-memory@k.cu:1");
    expect_verdict((Case){.code = TEXT(code, "'space': 'const', 'transactions': 800000")},
                   "load-store-unit constant-memory@k.cu:1");
    expect_verdict(
        (Case){.code = TEXT(code, "'kind': 'atomic', 'passes': 800000, 'conflicts': 775000")},
        "atomics atomic-contention@k.cu:1");
}

// One slice has 8,695 cycles. Most requests are loads, but those are spread evenly.
Test(verdicts, blame_one_busy_partition_on_atomics_if_they_explain_it)
{
    const char *partitions = TEXT("[{'requests': 9000}%s]", repeated(", {'requests': 1000}", 31));
    const char *code =
        "{'unit': 'memory', 'kind': 'load', 'issued': 32000, 'requests': 32000,"
        " 'transactions': 32000, 'misses': 32000, 'sectors': 32000, 'least_sectors': 32000},"
        "{'unit': 'memory', 'kind': 'atomic', 'issued': 8000, 'requests': 8000,"
        " 'transactions': 8000, 'misses': 8000, 'sectors': 8000, 'least_sectors': 8000}";
    expect_verdict(
        (Case){.code = code,
               .partitions = partitions,
               .counters =
                   "'l2.accesses': 40000, 'l2.atomics': 8000, 'global.atomic_sectors': 8000"},
        "atomics atomic-contention@k.cu:2");
}

// Lines 2 and 3 run with half of the lanes each, and line 4 with all.
Test(verdicts, charge_idle_lanes_to_the_jump_that_parted_them)
{
    const char *code = "{'unit': 'control', 'issued': 1, 'lanes': 32, 'diverged': 1, 'next': [2, "
                       "1], 'reconverges': 3},"
                       "{'unit': 'int', 'issued': 400000, 'lanes': 6400000, 'next': [3]},"
                       "{'unit': 'int', 'issued': 400000, 'lanes': 6400000},"
                       "{'unit': 'int', 'issued': 800000, 'lanes': 25600000}";
    const json_t *verdict = expect_verdict((Case){.code = code}, "integer-units divergence@k.cu:1");
    expect_speedup(verdict, 1600.0 / 1200);
    expect_text(word(advice_at(verdict, 0), "evidence"), "16.0 of 32 lanes");
}

static const char WAITING[] =
    "{'unit': 'memory', 'kind': 'load', 'issued': 200000, 'misses': 1, 'waited_for': 3000000}";

Test(verdicts, say_why_latency_is_exposed)
{
    expect_verdict((Case){.code = WAITING}, "latency exposed-latency@k.cu:1");
    expect_verdict((Case){.code = WAITING, .launch = "'grid': [160]"},
                   "too-few-blocks small-grid@k.cu:1");
    expect_verdict((Case){.code = WAITING, .launch = "'grid': [650]"},
                   "tail tail@k.cu:1 exposed-latency@k.cu:1");
    const json_t *verdict = expect_verdict(
        (Case){
            .code = WAITING,
            .launch =
                "'registers': 128, 'occupancy': {'blocks': 2, 'warps': 16, 'limit': 'registers'}"},
        "too-few-warps low-occupancy@k.cu:1");
    expect_text(word(advice_at(verdict, 0), "text"), "limited by registers");
    expect_text(word(advice_at(verdict, 0), "evidence"), "128 registers, so a core holds 16 warps");
}

Test(verdicts, blame_a_barrier_for_the_wait_after_it)
{
    expect_verdict((Case){.code =
                              "{'unit': 'control', 'kind': 'barrier', 'issued': 1000},"
                              "{'unit': 'int', 'issued': 1000, 'stalls': {'barrier': 3000000}}"},
                   "barriers barrier-waits@k.cu:1");
}

// Launching takes 80% of the slots. Fused, ten launches would take 2,000 + 800 cycles.
Test(verdicts, advise_fusing_only_many_launches)
{
    Case given = {.counters = "'stall.launch': 2560000"};
    expect_verdict(given, "launch");
    given.launches = 10;
    expect_speedup(expect_verdict(given, "launch launch-overhead@"), 10000.0 / 2800);
}

Test(verdicts, put_what_is_wrong_before_what_is_slow)
{
    const char *code = "{'unit': 'double', 'issued': 800000}, {'unit': 'memory', 'issued': 1}";
    const char *finding = "[{'kind': 'race', 'kernel': '%s', 'text': '', 'locations': ['k.cu:2']}]";
    expect_verdict((Case){.code = code, .findings = TEXT(finding, "k")},
                   "double-units race@k.cu:2 double-precision@k.cu:1");
    expect_verdict((Case){.code = code, .findings = TEXT(finding, "other")},
                   "double-units double-precision@k.cu:1");
    expect_verdict(
        (Case){.code = code,
               .launch = "'error': 'deadlock in k\\n  lanes wait at a barrier at k.cu:2'"},
        "deadlock deadlock@k.cu:2");
}

Test(verdicts, advise_overlap_only_where_it_would_help)
{
    const char *total = "'cycles': %u, 'copy.host_cycles': 1000, 'copy.exposed_cycles': %u";
    expect_speedup(json_object_get(judge_run((Case){0}, TEXT(total, 500, 1000)), "verdict"), 1.5);
    cr_expect(
        !advice_at(json_object_get(judge_run((Case){0}, TEXT(total, 500, 700)), "verdict"), 0));
    cr_expect(
        !advice_at(json_object_get(judge_run((Case){0}, TEXT(total, 50, 1000)), "verdict"), 0));
}
