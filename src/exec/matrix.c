// Instructions that a whole warp makes on matrices. The products themselves are in handlers/.
// Even an asynchronous product reads its operands, and has its value, as soon as it issues.
#include <string.h>

#include "exec/compute.h"
#include "exec/exec.h"
#include "exec/inspector.h"
#include "exec/matrix_shared.h"

// Eight lanes give the addresses of each block's rows.
static bool find_rows(Warp *warp, const Instruction *instruction, unsigned blocks, Access *access)
{
    access_find_addresses(warp, instruction, access->address);
    if (instruction->space == SPACE_GENERIC && instruction->sources[0].wide)
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            access->address[lane] -= window_base(SPACE_SHARED);
    access->bytes = BLOCK_ROW_BYTES;
    INSPECT(warp->grid, matrix_rows, access, low_bits(blocks * BLOCK_ROWS));
    return access_check_shared(access, low_bits(blocks * BLOCK_ROWS));
}

static bool load_blocks(Warp *warp, const Instruction *instruction, Access *access)
{
    if (!find_rows(warp, instruction, instruction->result_count, access))
        return false;
    const uint8_t *shared = warp->block->shared;
    for (size_t block = 0; block < instruction->result_count; block++) {
        if (instruction->results[block].kind != OPERAND_REGISTER)
            continue;
        uint32_t *words = register_row(warp, instruction->results[block].index);
        for (size_t row = 0; row < BLOCK_ROWS; row++)
            memcpy(&words[row * BLOCK_WORDS], shared + access->address[block * BLOCK_ROWS + row],
                   BLOCK_ROW_BYTES);
        if (instruction->matrix->a_transposed)
            transpose_block(words, words);
    }
    return true;
}

static bool store_blocks(Warp *warp, const Instruction *instruction, Access *access)
{
    unsigned blocks = instruction->source_count - 1U;
    if (!find_rows(warp, instruction, blocks, access))
        return false;
    for (size_t block = 0; block < blocks; block++) {
        Strip words;
        memcpy(words, source_row(warp, &instruction->sources[1 + block]), sizeof words);
        if (instruction->matrix->a_transposed)
            transpose_block(words, words);
        for (size_t row = 0; row < BLOCK_ROWS; row++)
            memcpy(warp->block->shared + access->address[block * BLOCK_ROWS + row],
                   &words[row * BLOCK_WORDS], BLOCK_ROW_BYTES);
    }
    disturb(warp->watch);
    return true;
}

static bool check_descriptor(Warp *warp, const Instruction *instruction, unsigned source)
{
    SharedMatrix matrix = shared_matrix(warp, instruction, source);
    return check_shared_matrix(warp, instruction, &matrix);
}

static bool multiply(Warp *warp, const Instruction *instruction)
{
    const MatrixForm *form = instruction->matrix;
    if ((!form->a_count && !check_descriptor(warp, instruction, MATRIX_A_DESCRIPTOR)) ||
        (!form->b_count && !check_descriptor(warp, instruction, MATRIX_B_DESCRIPTOR)))
        return false;
    compute(warp, instruction, low_bits(WARP_SIZE));
    return true;
}

// Lanes have waited for one another, so only those that have exited can be missing.
static bool check_whole_warp(Warp *warp, const Instruction *instruction)
{
    SimtlabLanes present = warp->live;
    if (present != low_bits(WARP_SIZE))
        thread_fault(warp, simtlab_first(present), instruction, ERROR_BAD_INSTRUCTION,
                     "%s needs all %d lanes of a warp, and has %u", OPCODES[instruction->op].name,
                     WARP_SIZE, count_bits(present));
    return present == low_bits(WARP_SIZE);
}

static bool perform(Warp *warp, const Instruction *instruction, Access *access)
{
    switch (instruction->op) {
    case OP_LDMATRIX:
        return load_blocks(warp, instruction, access);
    case OP_STMATRIX:
        return store_blocks(warp, instruction, access);
    case OP_MOVMATRIX:
        if (instruction->results[0].kind == OPERAND_REGISTER)
            transpose_block(source_row(warp, &instruction->sources[0]),
                            register_row(warp, instruction->results[0].index));
        return true;
    case OP_WGMMA_FENCE:
    case OP_WGMMA_COMMIT:
    case OP_WGMMA_WAIT:
        return true;
    default:
        return multiply(warp, instruction);
    }
}

void matrix_execute(Warp *warp, const Instruction *instruction, Access *access, Outcome *outcome)
{
    outcome->faulted |= !check_whole_warp(warp, instruction) || !perform(warp, instruction, access);
}
