// What the files of this folder share.
#ifndef API_OPENCL_KERNELS_PARTS_H
#define API_OPENCL_KERNELS_PARTS_H

#include "api/opencl/kernels/kernels.h"

#define ADD(arena, words, ...)                            \
    do {                                                  \
        const char *more_[] = {__VA_ARGS__};              \
        for (unsigned i_ = 0; i_ < COUNT_OF(more_); i_++) \
            PUSH(arena, words, more_[i_]);                \
    } while (0)

// options.c. Adds clang's words for a request's options, and settles the kind of its product.
bool clc_read_options(Arena *arena, const ClcTarget *target, const ClcRequest *request,
                      Words *words, ClcKind *kind, Error *error);

// clang.c
typedef struct {
    const char *clang, *library, *libclc, *prelude;
} ClcTools;

bool clc_find_tools(Arena *arena, const ClcTarget *target, ClcTools *tools, Error *error);
// It changes when any of them does, or simtlab itself, or a variable that clang heeds.
uint64_t clc_identity(Arena *arena, const ClcTools *tools);
// Adds to *log whatever it says. It must leave a file at `output`.
bool clc_run_clang(Arena *arena, Words command, const char *output, const char **log);

// flags.c. From source to LLVM, with the program's options; and from that to the target's code.
Words clc_front_flags(Arena *arena, const ClcTarget *target, const ClcTools *tools, Words options,
                      ClcKind kind);
Words clc_back_flags(Arena *arena, const ClcTarget *target);

// interface.c. Fills in a program's kernels from its LLVM assembly, and fails if that is not whole.
bool clc_read_interface(ClcProgram *program, const ClcTarget *target, const char *assembly,
                        Error *error);

// layout.c
typedef struct {
    uint64_t size, alignment;
} ClcLayout;

// Of the LLVM type at *text, which is moved past it. The alignment is zero if it is not one.
ClcLayout clc_layout(const ClcTarget *target, const char *assembly, const char **text);

// ptx.c
Bytes clc_finish_ptx(Arena *arena, Bytes output);

// binary.c
Bytes clc_pack(const ClcProgram *program, const ClcTarget *target);
bool clc_unpack(ClcProgram *program, const ClcTarget *target, Bytes binary);

// printf.c. Unsubmitted work that prints a new buffer and frees it; or NULL if there is no room.
Work *clc_print_work(Device *device, uint64_t *buffer);

#endif
