// cp.async, the bulk and tensor copies, and changes to tensor maps.
#include <stddef.h>

#include "front/ptx/async.h"
#include "ir/program.h"
#include "ir/tensor_map.h"

// No cache acts on a policy, so the operand is checked and dropped.
static void skip_policy(Reading *reading, bool is_hinted)
{
    if (is_hinted && consume(reading->parser, ","))
        parse_source(reading, TYPE_B64);
}

// The width of the register that comes next, or zero if something else does.
static unsigned next_register_bits(const Parser *parser)
{
    Binding binding;
    if (token_is(parser->token, "!"))
        return 1;
    bool is_known = parser->token.kind == TOKEN_WORD && look_up(parser, parser->token, &binding);
    return is_known && binding.kind == BINDING_REGISTERS ? binding.bits : 0;
}

static void parse_source_size(Reading *reading, AsyncForm *form, bool is_hinted)
{
    Parser *parser = reading->parser;
    set_source(reading, COPY_SIZE, immediate(form->bytes, false));
    if (!consume(parser, ","))
        return;
    unsigned bits = next_register_bits(parser);
    if (is_hinted && (bits == 64 || (!bits && commas_before(parser, ";") == 0))) {
        parse_source(reading, TYPE_B64);
        return;
    }
    form->ignores_source = bits == 1;
    set_source(reading, COPY_SIZE, parse_source(reading, bits == 1 ? TYPE_PRED : TYPE_U32));
    skip_policy(reading, is_hinted);
}

static void parse_small_copy(Reading *reading, Qualifiers *words)
{
    Parser *parser = reading->parser;
    AsyncForm *form = give_form(reading, OP_CP_ASYNC);
    uint64_t level = take_flag(words, FLAG_CA, FLAG_CG);
    reading->instruction.flags = level | take_flag(words, FLAG_L2_64B, FLAG_L2_256B);
    bool is_hinted = take_qualifier(words, "L2::cache_hint");
    finish_qualifiers(words,
                      level && take_shared(words) == OWN_BLOCK && take_qualifier(words, "global"));
    parse_address_source(reading, form, COPY_SHARED, SPACE_SHARED);
    expect(parser, ",");
    parse_address_source(reading, form, COPY_FAR, SPACE_GLOBAL);
    expect(parser, ",");
    Token at = parser->token;
    form->bytes = (uint8_t)parse_constant(reading, 16);
    if (form->bytes != 16 && (level == ONLY(FLAG_CG) || (form->bytes != 4 && form->bytes != 8)))
        malformed(parser, at, "cp.async copies 4, 8 or 16 bytes, and only 16 with .cg");
    parse_source_size(reading, form, is_hinted);
}

static void parse_copy_arrival(Reading *reading, Qualifiers *words)
{
    AsyncForm *form = give_form(reading, OP_CP_ARRIVE);
    form->increments = !take_qualifier(words, "noinc");
    Reach reach = take_shared(words);
    finish_qualifiers(words, reach != WHOLE_CLUSTER && take_qualifier(words, "arrive") &&
                                 take_qualifier(words, "b64"));
    reading->instruction.space = reach ? SPACE_SHARED : SPACE_GENERIC;
    parse_address_source(reading, form, MBARRIER_ADDRESS, reading->instruction.space);
}

// False unless it is a commit or a wait.
static bool parse_group(Reading *reading, Qualifiers *words, bool is_bulk)
{
    static const char *const NAMES[] = {"commit_group", "wait_group", "wait_all"};
    int name = take_one_of(words, NAMES, COUNT_OF(NAMES) - is_bulk);
    if (name < 0)
        return false;
    AsyncForm *form = give_form(reading, (is_bulk ? OP_BULK_COMMIT : OP_CP_COMMIT) + (name > 0));
    form->commits = name != 1;
    form->only_reads = is_bulk && name == 1 && take_qualifier(words, "read");
    finish_qualifiers(words, true);
    if (name == 1)
        set_source(reading, 0, immediate(parse_constant(reading, UINT32_MAX), false));
    return true;
}

// The destination is named first. OP_NOP if there is no such copy.
static Opcode take_direction(Qualifiers *words)
{
    enum { GLOBAL, CLUSTER, BLOCK };
    static const char *const SPACES[] = {"global", "shared::cluster", "shared::cta", "shared"};
    if (take_qualifier(words, "prefetch"))
        return take_qualifier(words, "L2") && take_qualifier(words, "global") ? OP_BULK_PREFETCH
                                                                              : OP_NOP;
    int to = TAKE_ONE_OF(words, SPACES);
    int from = TAKE_ONE_OF(words, SPACES);
    if (to == GLOBAL)
        return from >= BLOCK && take_qualifier(words, "bulk_group") ? OP_BULK_STORE : OP_NOP;
    if (!take_qualifier(words, "mbarrier::complete_tx::bytes"))
        return OP_NOP;
    return from == GLOBAL ? OP_BULK_LOAD : to == CLUSTER && from >= BLOCK ? OP_BULK_SHARE : OP_NOP;
}

static bool take_tensor_words(Qualifiers *words, AsyncForm *form, Opcode op)
{
    static const char *const RANKS[] = {"1d", "2d", "3d", "4d", "5d"};
    form->dimensions = (uint8_t)(TAKE_ONE_OF(words, RANKS) + 1);
    form->im2col = !take_qualifier(words, "tile") &&
                   take_qualifier(words, op == OP_BULK_STORE ? "im2col_no_offs" : "im2col");
    return op != OP_BULK_SHARE && form->dimensions >= (form->im2col ? 3 : 1);
}

// A tensor's elements have the type that its map gives.
static bool take_reduction_words(Qualifiers *words, Instruction *copy)
{
    copy->mode = take_reduction(words);
    if (!copy->mode || (copy->op != OP_BULK_STORE && copy->op != OP_BULK_SHARE))
        return false;
    if (copy->async->dimensions)
        return true;
    copy->type = take_type(words);
    if (take_qualifier(words, "noftz") != (is_half(copy->type) && copy->mode == MODE_ADD))
        return false;
    return bulk_can_reduce(copy->mode, copy->type) &&
           (copy->op == OP_BULK_STORE || copy->type < TYPE_F32);
}

// "[map, {x, y}]", or an address in global memory.
static void parse_global_end(Reading *reading, AsyncForm *form)
{
    Parser *parser = reading->parser;
    if (!form->dimensions) {
        parse_address_source(reading, form, COPY_FAR, SPACE_GLOBAL);
        return;
    }
    expect(parser, "[");
    Operand map = parse_source(reading, TYPE_U64);
    uint64_t offset = map.symbol ? window_base(map.symbol->space) : 0;
    if (token_is(parser->token, "+"))
        offset += expect_integer(parser);
    form->offsets[COPY_FAR] = (int64_t)offset;
    set_source(reading, COPY_FAR, map);
    expect(parser, ",");
    parse_source_list(reading, TYPE_S32, form->dimensions, &reading->instruction.more_sources);
    expect(parser, "]");
}

static void parse_bulk_operands(Reading *reading, AsyncForm *form)
{
    Parser *parser = reading->parser;
    Opcode op = reading->instruction.op;
    if (op == OP_BULK_LOAD) {
        parse_address_source(reading, form, COPY_SHARED, SPACE_SHARED);
        expect(parser, ",");
    }
    if (op == OP_BULK_SHARE)
        parse_address_source(reading, form, COPY_FAR, SPACE_SHARED);
    else
        parse_global_end(reading, form);
    if (op == OP_BULK_STORE || op == OP_BULK_SHARE) {
        expect(parser, ",");
        parse_address_source(reading, form, COPY_SHARED, SPACE_SHARED);
    }
    if (!form->dimensions) {
        expect(parser, ",");
        set_source(reading, COPY_SIZE, parse_source(reading, TYPE_U32));
    }
    if (op == OP_BULK_LOAD || op == OP_BULK_SHARE) {
        expect(parser, ",");
        parse_address_source(reading, form, COPY_MBARRIER, SPACE_SHARED);
    }
    if (form->im2col && op != OP_BULK_STORE) {
        expect(parser, ",");
        parse_source_list(reading, TYPE_U16, form->dimensions - 2U,
                          &reading->instruction.more_sources);
    }
    if (form->multicast) {
        expect(parser, ",");
        set_source(reading, COPY_MASK, parse_source(reading, TYPE_U16));
    }
}

static void parse_bulk_copy(Reading *reading, Qualifiers *words)
{
    Opcode op = take_direction(words);
    AsyncForm *form = give_form(reading, op);
    bool known = op != OP_NOP;
    if (take_qualifier(words, "tensor"))
        known &= take_tensor_words(words, form, op);
    if (take_qualifier(words, "reduce"))
        known &= take_reduction_words(words, &reading->instruction);
    form->multicast = op == OP_BULK_LOAD && take_qualifier(words, "multicast::cluster");
    bool is_hinted = op != OP_BULK_SHARE && take_qualifier(words, "L2::cache_hint");
    finish_qualifiers(words, known);
    parse_bulk_operands(reading, form);
    skip_policy(reading, is_hinted);
}

void parse_copy(Reading *reading)
{
    Qualifiers words = qualifiers_of(reading);
    if (!take_qualifier(&words, "async"))
        refuse_mnemonic(reading->parser, reading->mnemonic);
    bool is_bulk = take_qualifier(&words, "bulk");
    if (parse_group(reading, &words, is_bulk))
        return;
    if (is_bulk)
        parse_bulk_copy(reading, &words);
    else if (take_qualifier(&words, "mbarrier"))
        parse_copy_arrival(reading, &words);
    else
        parse_small_copy(reading, &words);
}

typedef struct {
    const char *name;
    size_t offset;
    Type type;
    unsigned elements; // of an array
    unsigned choices;  // of a field that takes a constant
} Field;

static const Field *take_field(Qualifiers *words)
{
    static const Field FIELDS[] = {
        {"global_address", offsetof(TensorMap, address), TYPE_B64, 0, 0},
        {"rank", offsetof(TensorMap, last_dimension), TYPE_B32, 0, 0},
        {"box_dim", offsetof(TensorMap, box), TYPE_B32, MOST_DIMENSIONS, 0},
        {"global_dim", offsetof(TensorMap, sizes), TYPE_B32, MOST_DIMENSIONS, 0},
        {"global_stride", offsetof(TensorMap, strides), TYPE_B64, MOST_DIMENSIONS - 1, 0},
        {"element_stride", offsetof(TensorMap, steps), TYPE_B32, MOST_DIMENSIONS, 0},
        {"elemtype", offsetof(TensorMap, type), TYPE_B8, 0, TENSOR_TYPES},
        {"interleave_layout", offsetof(TensorMap, interleave), TYPE_B8, 0, TENSOR_INTERLEAVES},
        {"swizzle_mode", offsetof(TensorMap, swizzle), TYPE_B8, 0, TENSOR_SWIZZLES},
        {"fill_mode", offsetof(TensorMap, fills_with_nan), TYPE_B8, 0, TENSOR_FILLS},
    };
    for (unsigned i = 0; i < COUNT_OF(FIELDS); i++)
        if (take_qualifier(words, FIELDS[i].name))
            return &FIELDS[i];
    return NULL;
}

// It is a store to the field.
static void parse_replacement(Reading *reading, Qualifiers *words)
{
    Parser *parser = reading->parser;
    Instruction *store = &reading->instruction;
    const Field *field = take_field(words);
    if (!field)
        refuse_mnemonic(parser, reading->mnemonic);
    store->op = OP_ST;
    store->type = field->type;
    store->spelling = NULL;
    Reach reach = take_shared(words);
    store->space = reach                             ? SPACE_SHARED
                   : take_qualifier(words, "global") ? SPACE_GLOBAL
                                                     : SPACE_GENERIC;
    finish_qualifiers(words, reach != WHOLE_CLUSTER && take_qualifier(words, "tile") &&
                                 take_qualifier(words, "b1024") &&
                                 take_qualifier(words, field->type == TYPE_B64 ? "b64" : "b32"));
    set_source(reading, 0, parse_address(reading));
    uint64_t offset = field->offset;
    expect(parser, ",");
    if (field->elements) {
        offset += parse_constant(reading, field->elements - 1) * TYPE_BITS[field->type] / 8;
        expect(parser, ",");
    }
    store->offset = (int64_t)((uint64_t)store->offset + offset);
    Token at = parser->token;
    Operand value = field->choices ? immediate(parse_constant(reading, UINT8_MAX), false)
                                   : parse_source(reading, field->type);
    if (field->choices && value.value >= field->choices)
        unimplemented(parser, at, "that value of a tensor map's .%s is not implemented",
                      field->name);
    set_source(reading, 1, value);
}

static Instruction parse_map_access(Reading *reading, Opcode op, Space space)
{
    Reading part = {.parser = reading->parser};
    part.instruction = (Instruction){
        .op = (uint8_t)op, .type = TYPE_B64, .space = (uint8_t)space, .flags = ONLY(FLAG_V2)};
    set_source(&part, 0, parse_address(&part));
    expect(reading->parser, ",");
    return part.instruction;
}

// Every lane copies the whole map, so it does not matter which lanes the warp has.
static void parse_copy_and_fence(Reading *reading, Qualifiers *words)
{
    static const char *const NEEDED[] = {"cp_fenceproxy", "global", "tensormap::generic",
                                         "release",       "sync",   "aligned"};
    uint64_t scope = take_flag(words, FLAG_CTA, FLAG_SYS);
    bool known = scope && take_shared(words) == OWN_BLOCK;
    for (unsigned i = 0; i < COUNT_OF(NEEDED); i++)
        known &= take_qualifier(words, NEEDED[i]);
    finish_qualifiers(words, known);
    Instruction store = parse_map_access(reading, OP_ST, SPACE_GLOBAL);
    Instruction load = parse_map_access(reading, OP_LD, SPACE_SHARED);
    Token at = reading->parser->token;
    if (parse_constant(reading, UINT32_MAX) != sizeof(TensorMap))
        malformed(reading->parser, at, "a tensor map has 128 bytes");
    load.result_count = 2;
    store.source_count = 3;
    for (unsigned done = 0; done < sizeof(TensorMap); done += BULK_GRANULE) {
        for (unsigned i = 0; i < 2; i++)
            load.results[i] = store.sources[1 + i] = new_temporary(reading, TYPE_B64);
        emit_guarded(reading, load);
        emit_guarded(reading, store);
        load.offset += BULK_GRANULE;
        store.offset += BULK_GRANULE;
    }
    reading->instruction.op = OP_FENCE;
    reading->instruction.flags = ONLY(FLAG_RELEASE) | scope;
}

void parse_tensor_map(Reading *reading)
{
    Qualifiers words = qualifiers_of(reading);
    if (take_qualifier(&words, "replace"))
        parse_replacement(reading, &words);
    else
        parse_copy_and_fence(reading, &words);
}
