// The file that holds a checkpoint or a capture, and captures whose checksum holds over nonsense.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zstd.h>

#include "api/saved/captured.h"
#include "api/saved/digest.h"
#include "api/saved/plan.h"
#include "rig.h"

static char folder[] = "/tmp/simtlab-XXXXXX";
static const char *path;

static void create_folder(void)
{
    cr_assert(mkdtemp(folder));
    path = TEXT("%s/file", folder);
}

static void remove_folder(void)
{
    unlink(path);
    rmdir(folder);
}

TestSuite(saved, .init = create_folder, .fini = remove_folder);

typedef struct {
    uint8_t bytes[1 << 14];
    size_t size;
} Contents;

static Contents read_back(void)
{
    Contents contents;
    FILE *file = fopen(path, "r");
    cr_assert(file);
    contents.size = fread(contents.bytes, 1, sizeof contents.bytes, file);
    fclose(file);
    return contents;
}

static void overwrite(const uint8_t *bytes, size_t size)
{
    unlink(path);
    FILE *file = fopen(path, "w");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

// Numbers that do not compress.
static bool write_numbers(uint64_t seed, unsigned count, Error *error)
{
    Writer *writer = writer_open(path, SAVED_CAPTURE, error);
    for (unsigned i = 0; writer && i < count; i++)
        put_number(writer, next_random(&seed));
    return writer && writer_commit(writer, error);
}

static bool has_numbers(uint64_t seed, unsigned count, Error *error)
{
    Reader *reader = reader_open(path, SAVED_CAPTURE, error);
    if (!reader)
        return false;
    for (unsigned i = 0; i < count; i++)
        reader_expect(reader, get_number(reader) == next_random(&seed), "a number");
    reader_expect_end(reader);
    bool is_sound = reader_is_sound(reader, error);
    reader_close(reader);
    return is_sound;
}

Test(saved, the_layout_is_as_documented)
{
    Error error;
    Writer *writer = writer_open(path, SAVED_CHECKPOINT, &error);
    put_number(writer, 0x0102);
    put_text(writer, "abc");
    cr_assert(writer_commit(writer, &error));
    Contents file = read_back();
    cr_expect_arr_eq(file.bytes, "SIMTCKPT\1\0\0\0\0\0\0\0", 16);
    uint8_t content[64];
    EXPECT_EQ(ZSTD_decompress(content, sizeof content, file.bytes + 16, file.size - 32), 19);
    cr_expect_arr_eq(content, "\2\1\0\0\0\0\0\0\3\0\0\0\0\0\0\0abc", 19);
    uint64_t trailer[2];
    memcpy(trailer, file.bytes + file.size - sizeof trailer, sizeof trailer);
    EXPECT_EQ(trailer[0], 19);
    EXPECT_EQ(trailer[1], digest_of(0, file.bytes, file.size - 8));
    EXPECT_EQ(digest_of(0, "", 0), 0x2d06800538d394c2); // xxHash's own test of XXH3
}

Test(saved, every_flipped_bit_and_every_cut_is_refused)
{
    Error error;
    cr_assert(write_numbers(1, 20, &error) && has_numbers(1, 20, &error));
    Contents file = read_back();
    for (size_t bit = 0; bit < 9 * file.size; bit++) {
        Contents damaged = file;
        if (bit < 8 * file.size)
            damaged.bytes[bit / 8] ^= 1U << bit % 8;
        else
            damaged.size = bit - 8 * file.size;
        overwrite(damaged.bytes, damaged.size);
        cr_assert_null(reader_open(path, SAVED_CAPTURE, &error), "case %zu", bit);
        cr_assert(strstr(error.message, path) && strstr(error.message, "damaged"), "%s",
                  error.message);
    }
}

Test(saved, content_that_is_too_short_or_too_long_is_refused)
{
    Error error;
    cr_assert(write_numbers(1, 20, &error));
    cr_expect(!has_numbers(1, 21, &error));
    expect_text(error.message, "ending too soon");
    cr_expect(!has_numbers(1, 19, &error));
    expect_text(error.message, "going on after its end");
}

static void kill_self(int number)
{
    (void)number;
    kill(getpid(), SIGKILL);
}

// Linux raises SIGXFSZ once a file has grown to the limit, or else fails the write.
static int status_of_writing(rlim_t limit, void (*at_limit)(int))
{
    pid_t child = fork();
    if (child == 0) {
        Error error;
        signal(SIGXFSZ, at_limit);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit});
        _exit(!write_numbers(2, 1000, &error));
    }
    int status = 0;
    waitpid(child, &status, 0);
    unlink(TEXT("%s.%d.tmp", path, (int)child));
    return status;
}

Test(saved, a_write_that_is_cut_short_leaves_the_old_file)
{
    Error error;
    cr_assert(write_numbers(2, 1000, &error));
    size_t size = read_back().size;
    cr_assert(write_numbers(1, 20, &error));
    uint64_t state = 3;
    const size_t edges[] = {0, 8, 16, size - 16, size - 8, size - 1};
    for (unsigned i = 0; i < 20; i++) {
        size_t limit = i < COUNT_OF(edges) ? edges[i] : next_random(&state) % size;
        EXPECT_EQ(status_of_writing(limit, kill_self), W_EXITCODE(0, SIGKILL));
        EXPECT_EQ(status_of_writing(limit, SIG_IGN), W_EXITCODE(1, 0));
        cr_assert(has_numbers(1, 20, &error), "at %zu: %s", limit, error.message);
    }
    EXPECT_EQ(status_of_writing(size, kill_self), 0);
    cr_expect(has_numbers(2, 1000, &error));
}

static Contents content_of_a_capture(void)
{
    Error error;
    Rig *rig = rig_for("plain sim.functional=true");
    Journal journal = journal_open(NULL);
    rig->prelude = ".global .u32 variable = 7;";
    cr_assert(saving_open(rig->device, &journal,
                          &(SavingPlan){.capture = path, .keeps_running = "yes"}, &error));
    run_kernel(rig, 1, 32, "ld.global.u32 %r0, [variable]; st.global.u32 [%own], %r0;");
    journal_close(&journal);
    Contents file = read_back();
    Contents content;
    content.size = ZSTD_decompress(content.bytes, sizeof content.bytes, file.bytes + HEADER_BYTES,
                                   file.size - HEADER_BYTES - TRAILER_BYTES);
    cr_assert(!ZSTD_isError(content.size));
    return content;
}

static bool loads(const Contents *content, const Config *config, Error *error)
{
    Writer *writer = writer_open(path, SAVED_CAPTURE, error);
    put_bytes(writer, content->bytes, content->size);
    cr_assert(writer_commit(writer, error));
    SimtlabSink sink = {0};
    Device *device = simtlab_device_open(config, &sink);
    Captured captured;
    bool is_loaded = captured_load(&captured, device, path, error);
    simtlab_device_close(device);
    captured_close(&captured);
    return is_loaded;
}

// Looking through such memory for the launch's result would take minutes.
Test(saved, a_capture_may_not_claim_a_terabyte_of_zeros)
{
    const uint64_t numbers[] = {1, 1, 0, 1, REGION_REGISTERED, 0, PINNED_START, (uint64_t)1 << 40};
    Contents content = {.size = sizeof numbers};
    memcpy(content.bytes, numbers, sizeof numbers);
    Error error;
    cr_expect(!loads(&content, rig_for("plain sim.functional=true")->config, &error));
    expect_text(error.message, "4 GiB and 16 times memory.size");
}

Test(saved, a_malformed_capture_is_refused_by_name_or_loads)
{
    enum { TRIES = 200 };
    Error error;
    Contents whole = content_of_a_capture();
    const Config *config = rig_for("plain sim.functional=true")->config;
    cr_assert(loads(&whole, config, &error), "%s", error.message);
    uint64_t state = 4;
    unsigned refused = 0;
    for (unsigned i = 0; i < TRIES; i++) {
        Contents content = whole;
        content.bytes[next_random(&state) % content.size] ^= 1U << next_random(&state) % 8;
        if (loads(&content, config, &error))
            continue;
        expect_text(error.message, path);
        refused++;
    }
    cr_expect_gt(refused, TRIES / 4);
}
