// Replaces names with addresses, parameters and constants with constant-bank operands, and
// conversions between address spaces with arithmetic.
#include "compile/passes.h"

static uint64_t lay_out(const Symbols *symbols, uint64_t end, bool outgoing)
{
    EACH (entry, *symbols) {
        Symbol *symbol = *entry;
        symbol->address = round_up(end, symbol->alignment);
        symbol->outgoing = outgoing;
        end = symbol->address + symbol->size;
    }
    return end;
}

uint64_t lay_out_signature(const Signature *signature, uint64_t start, bool outgoing)
{
    return lay_out(&signature->arguments, lay_out(&signature->results, start, outgoing), outgoing);
}

static bool is_kernel_parameter(const Unit *unit, const Symbol *symbol)
{
    if (unit->function.is_kernel)
        EACH (parameter, unit->function.signature.arguments)
            if (*parameter == symbol)
                return true;
    return false;
}

static bool is_in_frame(const Unit *unit, const Symbol *symbol)
{
    return symbol->space == SPACE_LOCAL ||
           (symbol->space == SPACE_PARAM && !is_kernel_parameter(unit, symbol));
}

static void lay_out_frame(Unit *unit)
{
    const Function *function = &unit->function;
    EACH (instruction, function->code)
        for (unsigned i = 0; i < instruction->source_count; i++) {
            Symbol *symbol = instruction->sources[i].symbol;
            if (symbol && is_in_frame(unit, symbol))
                symbol->address = NEVER;
        }
    if (!function->is_kernel)
        unit->frame_bytes = lay_out_signature(&function->signature, RETURN_ADDRESS_BYTES, false);
    EACH (instruction, function->code)
        if (instruction->call)
            lay_out_signature(instruction->call, RETURN_ADDRESS_BYTES, true);
    EACH (instruction, function->code)
        for (unsigned i = 0; i < instruction->source_count; i++) {
            Symbol *symbol = instruction->sources[i].symbol;
            if (symbol && symbol->address == NEVER)
                symbol->address = new_frame_slot(unit, symbol->size, symbol->alignment);
        }
}

static Type as_number(Type type)
{
    return type >= TYPE_B8 && type <= TYPE_B64 ? type + (TYPE_U8 - TYPE_B8) : type;
}

static bool is_in_constant_bank(const Unit *unit, const Symbol *symbol)
{
    return is_kernel_parameter(unit, symbol) || (unit->optimises && symbol->space == SPACE_CONST);
}

// False if the load strays outside its variable, and so is left to be checked when it runs.
static bool lower_constant_load(Unit *unit, Code *code, const Instruction *load)
{
    const Symbol *variable = load->sources[0].symbol;
    uint64_t bytes = TYPE_BITS[load->type] / 8;
    uint64_t all_bytes = bytes * load->result_count;
    bool is_parameter = variable->space == SPACE_PARAM;
    variable = is_parameter ? variable : variable->definition;
    if (load->offset < 0 || (uint64_t)load->offset + all_bytes > variable->size ||
        (!is_parameter && (variable->address + (uint64_t)load->offset) % all_bytes != 0))
        return false;
    for (unsigned i = 0; i < load->result_count; i++) {
        Operand result = load->results[i];
        Operand source = {
            .kind = is_parameter ? OPERAND_PARAMETER : OPERAND_CONSTANT,
            .wide = bytes == 8,
            .value = variable->address + (uint64_t)load->offset + i * bytes,
        };
        Instruction move = MAKE(OP_MOV, bits_of(result), result, source);
        if (TYPE_BITS[load->type] < TYPE_BITS[move.type]) {
            move.op = OP_CVT;
            move.type = as_number(move.type);
            move.source_type = load->type == TYPE_F32 ? TYPE_U32 : as_number(load->type);
        }
        move.guard = load->guard;
        move.ptx_count = i == 0 ? load->ptx_count : 0;
        append(unit, code, load, move);
    }
    return true;
}

// A call's variables are at the top of the stack. If the frame cannot grow, that is at its end,
// which is added to the instruction once it is known.
static Operand base_for(const Unit *unit, const Symbol *symbol, Instruction *user)
{
    if (symbol->outgoing && is_register(&unit->stack_top))
        return unit->stack_top;
    user->outgoing = symbol->outgoing;
    return frame_base(unit);
}

static void lower_address(const Unit *unit, Instruction *access)
{
    const Symbol *symbol = access->sources[0].symbol->definition;
    bool in_frame = is_in_frame(unit, symbol);
    access->sources[0] = in_frame ? base_for(unit, symbol, access) : immediate(0, true);
    access->offset += (int64_t)symbol->address;
    access->space = in_frame ? SPACE_LOCAL : symbol->space;
}

static Operand lower_value(Unit *unit, Code *code, const Instruction *user, Operand operand)
{
    const Symbol *symbol = operand.symbol->definition;
    uint64_t address = symbol->function ? function_address(symbol->function) : symbol->address;
    Operand constant = immediate(address + operand.value, operand.wide);
    if (!is_in_frame(unit, symbol) || (unit->function.is_kernel && !symbol->outgoing))
        return constant;
    Operand sum = new_like(unit, operand);
    Instruction add = MAKE(operand.wide ? OP_MAD_WIDE : OP_MAD_LO, TYPE_U32, sum, frame_base(unit),
                           immediate(1, false), constant);
    add.sources[0] = base_for(unit, symbol, &add);
    append(unit, code, user, add);
    return sum;
}

static void lower_space_conversion(Instruction *conversion)
{
    uint64_t base = window_base(conversion->space) & low_bits(TYPE_BITS[conversion->type]);
    conversion->sources[1] = immediate(conversion->op == OP_CVTA ? base : -base, true);
    conversion->op = base ? OP_ADD : OP_MOV;
    conversion->source_count = base ? 2 : 1;
    conversion->space = SPACE_GENERIC;
}

static void lower(Unit *unit, Code *code, Instruction instruction)
{
    const Symbol *first = instruction.sources[0].symbol;
    if (first && class_of(&instruction) == CLASS_LOAD && instruction.result_count &&
        is_in_constant_bank(unit, first) && lower_constant_load(unit, code, &instruction))
        return;
    if (first && accesses_memory(&instruction))
        lower_address(unit, &instruction);
    // A function's parameters are on the stack, however their address was taken.
    if (instruction.space == SPACE_PARAM && !unit->function.is_kernel &&
        instruction.op != OP_ISSPACEP)
        instruction.space = SPACE_LOCAL;

    for (unsigned i = 0; instruction.op != OP_CALL && i < instruction.source_count; i++)
        if (instruction.sources[i].symbol)
            instruction.sources[i] = lower_value(unit, code, &instruction, instruction.sources[i]);
    if (instruction.op == OP_CVTA || instruction.op == OP_CVTA_TO)
        lower_space_conversion(&instruction);
    if (instruction.op == OP_CALL && is_register(&unit->stack_top))
        instruction.sources[instruction.source_count++] = unit->stack_top;
    if (moves_stack(&instruction))
        lower_stack_instruction(unit, code, &instruction);
    else
        PUSH(unit->arena, *code, instruction);
}

void lower_symbols(Unit *unit)
{
    lay_out_frame(unit);
    Code code = new_code(unit);
    start_growing_frame(unit, &code);
    EACH (instruction, unit->function.code)
        lower(unit, &code, *instruction);
    unit->function.code = code;
}
