// A scheduler's banked register file and its operand collector.
#ifndef CORE_REGFILE_H
#define CORE_REGFILE_H

#include "memory/partition.h"

typedef struct RegisterFile RegisterFile;

typedef struct {
    unsigned count;
    const uint64_t *free; // the cycle from which each is
} Collectors;

RegisterFile *regfile_create(Chip *chip, unsigned warps);
uint64_t regfile_collector_free(const RegisterFile *file);
Collectors regfile_collectors(const RegisterFile *file);
// The one that an instruction issued now would take. There must be one.
unsigned regfile_next_collector(const RegisterFile *file, uint64_t now);
unsigned regfile_bank(const RegisterFile *file, unsigned warp, unsigned reg);
unsigned regfile_access_cycles(const RegisterFile *file);
// Holds a collector while the registers are read, and returns the cycle that has the last of them.
uint64_t regfile_read(RegisterFile *file, unsigned warp, const uint16_t *registers, unsigned count,
                      uint64_t now);
// Returns the cycle at which its bank reads it.
uint64_t regfile_read_one(RegisterFile *file, unsigned warp, unsigned reg, uint64_t cycle);
// Writes the results and returns `now`, or returns a later cycle at which to try again.
uint64_t regfile_write(RegisterFile *file, unsigned warp, const SimtlabInstruction *instruction,
                       uint64_t now);
// Writes each as soon after `cycle` as its bank can, and returns the cycle of the last.
uint64_t regfile_queue_writes(RegisterFile *file, unsigned warp, const uint16_t *registers,
                              unsigned count, uint64_t cycle);

#endif
