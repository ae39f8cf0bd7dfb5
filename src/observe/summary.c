// The one-screen summary. Launches of the same kernel are added together.
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "observe/features.h"
#include "observe/stats.h"

enum { IN_FULL = 2, SHOWN = 5, MAIN_STALLS = 4, NAME_WIDTH = 96 };

typedef struct {
    const char *name;
    json_t *counters;
    const json_t *longest;                  // of its launches
    unsigned launches, unfinished, untimed; // the last are not among the first
    double weight;
    bool overlapped;
} Total;

typedef struct {
    FILE *file;
    Arena *arena;
    const json_t *config, *profiles;
    bool timed;
} Page;

// A launch that is stopped at once has taken no time.
static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static double percent(double part, double whole)
{
    return ratio(100 * part, whole);
}

static const char *grouped(const Page *page, double value)
{
    return with_commas(page->arena, (uint64_t)value);
}

static const char *mark(const json_t *counters)
{
    return is_estimate(counters) ? "~" : "";
}

static const char *duration(const Page *page, const json_t *counters)
{
    double cycles = number_in(counters, "cycles");
    double micro = number_in(counters, "time_ns") / 1000;
    const char *bound = is_estimate(counters) ? arena_format(page->arena, " +/-%.1f%%",
                                                             100 * relative_margin(counters))
                                              : "";
    return arena_format(page->arena, "%s%s cycles%s, %s%.2f %s", mark(counters),
                        grouped(page, cycles), bound, mark(counters),
                        micro < 1000 ? micro : micro / 1000, micro < 1000 ? "us" : "ms");
}

static const char *energy(const Page *page, const json_t *counters)
{
    double micro = 1e6 * number_in(counters, "energy.total");
    double nanoseconds = number_in(counters, "time_ns");
    return arena_format(page->arena, "%s%.2f %s, %s%.0f W", mark(counters),
                        micro < 1000 ? micro : micro / 1000, micro < 1000 ? "uJ" : "mJ",
                        mark(counters), ratio(1000 * micro, nanoseconds));
}

static const char *extent(const Page *page, const json_t *sizes)
{
    size_t shown = 3;
    while (shown > 1 && json_integer_value(json_array_get(sizes, shown - 1)) == 1)
        shown--;
    const char *joined = "";
    for (size_t i = 0; i < shown; i++)
        joined = arena_format(page->arena, "%s%s%lld", joined, i ? "x" : "",
                              json_integer_value(json_array_get(sizes, i)));
    return joined;
}

static double weight(const Page *page, const json_t *counters)
{
    return number_in(counters, page->timed ? "cycles" : "warp_instructions");
}

static void print_instructions(const Page *page, const json_t *counters)
{
    double issued = number_in(counters, "warp_instructions");
    fprintf(page->file, "  issue      %s warp instructions, %.0f%% lane use", grouped(page, issued),
            percent(number_in(counters, "thread_instructions"),
                    issued * number_in(page->config, "warp.width")));
    double ipc = ratio(issued, number_in(counters, "cycles"));
    if (page->timed)
        fprintf(page->file, ", IPC %.2f (%.2f a core)", ipc,
                ipc / number_in(page->config, "core.count"));
    fputc('\n', page->file);
}

static void print_occupancy(const Page *page, const Total *sum)
{
    const json_t *occupancy = json_object_get(sum->longest, "occupancy");
    double most = number_in(page->config, "core.threads") / number_in(page->config, "warp.width");
    fprintf(page->file, "  occupancy  %.0f%% allowed, limited by %s",
            percent(number_in(occupancy, "warps"), most), text_in(occupancy, "limit"));
    double busy = number_in(sum->counters, "core.busy_cycles");
    double running = number_in(sum->counters, "core.warp_cycles") -
                     number_in(sum->counters, "core.exited_warp_cycles");
    if (busy > 0)
        fprintf(page->file, "; %.0f%% achieved", percent(running, most * busy));
    fprintf(page->file, " (%.0f registers, %s B shared)\n", number_in(sum->longest, "registers"),
            grouped(page, number_in(sum->longest, "shared_bytes")));
}

static void print_hit_rate(const Page *page, const char *cache, double accesses, double misses)
{
    if (accesses > 0)
        fprintf(page->file, "%s hits %.0f%%, ", cache, percent(accesses - misses, accesses));
}

static void print_memory(const Page *page, const json_t *counters)
{
    const json_t *config = page->config;
    fputs("  memory     ", page->file);
    print_hit_rate(page, "L1 load",
                   number_in(counters, "l1.accesses") - number_in(counters, "l1.writes"),
                   number_in(counters, "l1.misses") - number_in(counters, "l1.write_misses"));
    print_hit_rate(page, "L2", number_in(counters, "l2.accesses"),
                   number_in(counters, "l2.misses"));
    double bytes =
        SECTOR_BYTES * (number_in(counters, "dram.reads") + number_in(counters, "dram.writes"));
    double rate = ratio(1000 * bytes, number_in(counters, "time_ns"));
    double peak = number_in(config, "memory.partitions") * number_in(config, "dram.width") *
                  number_in(config, "clock.dram");
    fprintf(page->file, "DRAM %.1f GB/s (%.0f%% of peak)", rate / 1000, percent(rate, peak));
    if (number_in(counters, "shared.bank_conflicts") > 0)
        fprintf(page->file, ", %s bank conflicts",
                grouped(page, number_in(counters, "shared.bank_conflicts")));
    fputc('\n', page->file);
}

static void print_slots(const Page *page, const json_t *counters)
{
    double slots = number_in(counters, "issue.slots");
    double stalls[STALL_COUNT];
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        stalls[stall] =
            number_in(counters, arena_format(page->arena, "stall.%s", STALL_NAMES[stall]));
    fprintf(page->file, "  slots      %.0f%% issued; stalls:",
            percent(number_in(counters, "issue.used"), slots));
    for (unsigned shown = 0; shown < MAIN_STALLS; shown++) {
        Stall worst = 0;
        for (Stall stall = 1; stall < STALL_COUNT; stall++)
            worst = stalls[stall] > stalls[worst] ? stall : worst;
        if (shown == 0 || percent(stalls[worst], slots) >= 0.5)
            fprintf(page->file, "%s %s %.0f%%", shown ? "," : "", STALL_NAMES[worst],
                    percent(stalls[worst], slots));
        stalls[worst] = 0;
    }
    fputc('\n', page->file);
}

static const char *base_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static void print_hottest(const Page *page, const json_t *launch)
{
    const json_t *line = json_array_get(json_object_get(launch, "hot_lines"), 0);
    if (!line)
        return;
    const char *reason = "issuing";
    double most = number_in(line, "issued");
    const char *name;
    json_t *slots;
    json_object_foreach (json_object_get(line, "stalls"), name, slots)
        if (json_number_value(slots) > most) {
            most = json_number_value(slots);
            reason = name;
        }
    fprintf(page->file, "  hottest    %s: %.1f%% of slots, mostly %s\n",
            base_name(text_in(line, "location")),
            percent(number_in(line, "slots"),
                    number_in(json_object_get(launch, "counters"), "issue.slots")),
            reason);
}

static const json_t *verdict_of(const Page *page, const Total *sum)
{
    const json_t *index = json_object_get(sum->longest, "profile");
    return index ? json_object_get(
                       json_array_get(page->profiles, (size_t)json_integer_value(index)), "verdict")
                 : NULL;
}

static const json_t *first_advice(const json_t *verdict)
{
    return json_array_get(json_object_get(verdict, "advice"), 0);
}

static const char *what_to_do(const Page *page, const json_t *advice)
{
    const char *location = text_in(advice, "location");
    return *location
               ? arena_format(page->arena, "%s: %s", base_name(location), text_in(advice, "title"))
               : text_in(advice, "title");
}

static const char *advice_in_brief(const Page *page, const json_t *advice)
{
    const char *words = what_to_do(page, advice);
    double speedup = number_in(advice, "speedup");
    return speedup == 0 ? words
                        : arena_format(page->arena, "%s (about %.*fx as fast)", words,
                                       speedup < 1.1 ? 2 : speedup < 10, speedup);
}

// Advice names a line for a reason, so it takes the place of the hottest line.
static void print_verdict(const Page *page, const Total *sum)
{
    const json_t *verdict = verdict_of(page, sum);
    if (!first_advice(verdict))
        print_hottest(page, sum->longest);
    if (verdict)
        fprintf(page->file, "  bound by   %s\n", text_in(verdict, "title"));
    if (first_advice(verdict))
        fprintf(page->file, "  advice     %s\n", advice_in_brief(page, first_advice(verdict)));
}

static void print_in_full(const Page *page, const Total *sum)
{
    fprintf(page->file, "%.*s%s\n", NAME_WIDTH, sum->name,
            strlen(sum->name) > NAME_WIDTH ? "..." : "");
    fprintf(page->file, "  launches   %u%s%s, grid %s, block %s\n", sum->launches,
            sum->untimed ? arena_format(page->arena, " timed of %u", sum->launches + sum->untimed)
                         : "",
            sum->unfinished ? " (the last did not finish)" : "",
            extent(page, json_object_get(sum->longest, "grid")),
            extent(page, json_object_get(sum->longest, "block")));
    if (page->timed)
        fprintf(page->file, "  time       %s\n", duration(page, sum->counters));
    print_instructions(page, sum->counters);
    print_occupancy(page, sum);
    if (!page->timed)
        return;
    if (sum->overlapped)
        fprintf(page->file,
                "  overlap    it ran beside other kernels, and what follows counts them too\n");
    print_memory(page, sum->counters);
    print_slots(page, sum->counters);
    fprintf(page->file, "  energy     %s on average\n", energy(page, sum->counters));
    print_verdict(page, sum);
}

static void print_in_brief(const Page *page, const Total *sum, double total)
{
    fprintf(page->file, "%-44.44s %u x, %s%s %s (%.0f%%)\n", sum->name, sum->launches,
            mark(sum->counters), grouped(page, sum->weight),
            page->timed ? "cycles" : "warp instructions", percent(sum->weight, total));
    const json_t *verdict = verdict_of(page, sum);
    if (verdict)
        fprintf(page->file, "  bound by   %s%s%s\n", text_in(verdict, "title"),
                first_advice(verdict) ? "; " : "",
                first_advice(verdict) ? what_to_do(page, first_advice(verdict)) : "");
}

static int heavier_first(const void *left, const void *right)
{
    const Total *a = left;
    const Total *b = right;
    return a->weight != b->weight ? (a->weight < b->weight) - (a->weight > b->weight)
                                  : strcmp(a->name, b->name);
}

// Launches' margins add up to more than that of their sum, which the whole run's covers.
static void cap_margins(const Total *totals, unsigned count, json_t *whole)
{
    for (unsigned i = 0; whole && i < count; i++)
        if (number_in(totals[i].counters, "estimate.margin") > json_number_value(whole))
            json_object_set(totals[i].counters, "estimate.margin", whole);
}

static unsigned gather_totals(const Page *page, const json_t *kernels, Total *totals)
{
    Names *known = names_create(page->arena);
    unsigned count = 0;
    size_t index;
    json_t *kernel;
    json_array_foreach (kernels, index, kernel) {
        const char *name = text_in(kernel, "name");
        json_t *counters = json_object_get(kernel, "counters");
        if (json_is_false(json_object_get(kernel, "timed")))
            continue;
        Total *sum = names_find(known, name, strlen(name));
        if (!sum) {
            sum = &totals[count++];
            *sum = (Total){.name = name, .counters = json_object(), .longest = kernel};
            names_set(known, name, strlen(name), sum);
        }
        add_counters(sum->counters, counters);
        sum->launches++;
        sum->overlapped |= json_is_true(json_object_get(kernel, "overlapped"));
        sum->unfinished += json_object_get(kernel, "error") != NULL;
        sum->weight += weight(page, counters);
        if (weight(page, counters) > weight(page, json_object_get(sum->longest, "counters")) &&
            (!page->timed || json_object_get(kernel, "hot_lines")))
            sum->longest = kernel;
    }
    json_array_foreach (kernels, index, kernel) {
        Total *sum = names_find(known, text_in(kernel, "name"), strlen(text_in(kernel, "name")));
        if (sum)
            sum->untimed += json_is_false(json_object_get(kernel, "timed"));
    }
    qsort(totals, count, sizeof *totals, heavier_first);
    return count;
}

static void print_remarks(const Page *page, const json_t *total)
{
    if (number_in(total, "unified.faults") > 0)
        fprintf(page->file, "Managed memory took %s page faults, which prefetching may remove.\n",
                grouped(page, number_in(total, "unified.faults")));
    if (number_in(total, "warp.throttle_overruled") > 0)
        fprintf(page->file,
                "Throttles were lifted %s times, in case of a deadlock; see issue.patience.\n",
                grouped(page, number_in(total, "warp.throttle_overruled")));
}

void print_summary(const json_t *stats, FILE *file)
{
    const json_t *config = json_object_get(stats, "config");
    const json_t *kernels = json_object_get(stats, "kernels");
    Page page = {file, arena_create(), config, json_object_get(stats, "profiles"),
                 !json_is_true(json_object_get(config, "sim.functional"))};
    size_t launches = json_array_size(kernels);
    const json_t *counters = json_object_get(stats, "total");
    double total = weight(&page, counters);
    fprintf(file, "simtlab: %s, %zu launch%s, ", text_in(stats, "gpu"), launches,
            launches == 1 ? "" : "es");
    if (page.timed)
        fprintf(file, "%s, %s\n", duration(&page, counters), energy(&page, counters));
    else
        fputs("no timing\n", file);

    const json_t *host = json_object_get(stats, "host");
    if (page.timed && json_object_get(host, "unrepeatable"))
        fprintf(file, "Another run may give other cycles: %s.\n", text_in(host, "unrepeatable"));
    if (json_object_get(host, "incomplete"))
        fprintf(file, "These figures may not be the whole run's: %s.\n",
                text_in(host, "incomplete"));
    print_coverage(stats, file);
    print_remarks(&page, counters);
    print_features(counters, file);

    Total *totals = NEW_ARRAY(page.arena, Total, launches);
    unsigned count = gather_totals(&page, kernels, totals);
    cap_margins(totals, count, json_object_get(counters, "estimate.margin"));
    unsigned in_full = page.profiles && count > IN_FULL ? 1 : IN_FULL; // verdicts take room
    for (unsigned i = 0; i < count; i++) {
        const Total *sum = &totals[i];
        if (i < in_full)
            print_in_full(&page, sum);
        else if (i < SHOWN)
            print_in_brief(&page, sum, total);
        else if (i + 1 == count)
            fprintf(file, "and %u more kernels, which --stats lists\n", count - SHOWN);
        json_decref(sum->counters);
    }
    const json_t *advice = first_advice(json_object_get(stats, "verdict"));
    if (advice)
        fprintf(file, "For the whole run, %s.\n", advice_in_brief(&page, advice));
    arena_destroy(page.arena);
}
