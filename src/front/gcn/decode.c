// Finds an instruction's format and row, and reads the fields of arithmetic ones. The formats are
// those of chapter 13 of AMD's GCN3 manual; Southern Islands has a few fields elsewhere.
#include <string.h>

#include "front/gcn/operands.h"

enum { MODE_REGISTER = 1 };

typedef struct {
    uint8_t format;
    uint8_t prefix_bits;
    uint16_t prefix;
    uint8_t high, low; // of its number
    uint8_t size;
} Encoding;

// Longer prefixes come before those that they start with.
// clang-format off
#define COMMON_ENCODINGS \
    {GCN_SOP1, 9, 0x17d, 15, 8, 4}, {GCN_SOPC, 9, 0x17e, 22, 16, 4}, {GCN_SOPP, 9, 0x17f, 22, 16, 4}, \
    {GCN_SOPK, 4, 0xb, 27, 23, 4}, {GCN_SOP2, 2, 0x2, 29, 23, 4}, \
    {GCN_VOP1, 7, 0x3f, 16, 9, 4}, {GCN_VOPC, 7, 0x3e, 24, 17, 4}, {GCN_VOP2, 1, 0x0, 30, 25, 4}, \
    {GCN_MUBUF, 6, 0x38, 24, 18, 8}, {GCN_MIMG, 6, 0x3c, 24, 18, 8}
static const Encoding ENCODINGS[GCN_GENERATIONS][18] = {
    {COMMON_ENCODINGS, {GCN_SMEM, 5, 0x18, 26, 22, 4}, {GCN_VOP3, 6, 0x34, 25, 17, 8},
     {GCN_DS, 6, 0x36, 25, 18, 8}, {GCN_MTBUF, 6, 0x3a, 18, 16, 8}, {GCN_EXP, 6, 0x3e, 9, 4, 8},
     {GCN_VINTRP, 6, 0x32, 17, 16, 4}},
    {COMMON_ENCODINGS, {GCN_SMEM, 6, 0x30, 25, 18, 8}, {GCN_VOP3, 6, 0x34, 25, 16, 8},
     {GCN_DS, 6, 0x36, 24, 17, 8}, {GCN_MTBUF, 6, 0x3a, 18, 15, 8}, {GCN_EXP, 6, 0x31, 9, 4, 8},
     {GCN_VINTRP, 6, 0x35, 17, 16, 4}, {GCN_FLAT, 6, 0x37, 24, 18, 8}},
};
// clang-format on

#define FORMAT_NAME(id) #id,
static const char FORMAT_NAMES[][8] = {"", GCN_FORMATS(FORMAT_NAME)};

static const Encoding *encoding_of(const Decoder *decoder)
{
    const Encoding *encoding = ENCODINGS[decoder->form->generation];
    while (encoding->format && field(decoder, 31, 32 - encoding->prefix_bits) != encoding->prefix)
        encoding++;
    return encoding;
}

// VOP3 has a range of numbers for each of the short vector formats.
static unsigned key_of(const GcnForm *form, unsigned number)
{
    enum { FIRST_VOP2 = 256, VOP2_COUNT = 64, VOP1_COUNT = 128 };
    unsigned first_vop1 = form->generation == GCN1 ? 384 : 320;
    if (form->format == GCN_VOP3 && number < FIRST_VOP2)
        return GCN_VOPC << GCN_NUMBER_BITS | number;
    if (form->format == GCN_VOP3 && number - FIRST_VOP2 < VOP2_COUNT)
        return GCN_VOP2 << GCN_NUMBER_BITS | (number - FIRST_VOP2);
    if (form->format == GCN_VOP3 && number - first_vop1 < VOP1_COUNT)
        return GCN_VOP1 << GCN_NUMBER_BITS | (number - first_vop1);
    return (unsigned)form->format << GCN_NUMBER_BITS | number;
}

static bool find_row(GcnForm *form, unsigned key)
{
    for (unsigned i = 0; i < GCN_ROW_COUNT; i++) {
        unsigned distance = key - GCN_ROWS[i].numbers[form->generation];
        if (distance == 0 || distance < GCN_ROWS[i].conditions) {
            form->row = &GCN_ROWS[i];
            form->row_number = (uint16_t)i;
            form->condition = (uint8_t)distance;
            return true;
        }
    }
    return false;
}

static const char *source_letters(const GcnForm *form)
{
    return strchr(form->row->signature, '=') + 1;
}

static void add_source(GcnForm *form, GcnOperand source)
{
    form->sources[form->source_count++] = source;
}

static GcnOperand decode_result(Decoder *decoder, char letter, unsigned code)
{
    GcnOperand result = decode_operand(decoder, letter, code);
    object_if(decoder, result.kind > GCN_SCALAR, "with a constant for its result");
    return result;
}

static GcnOperand own_constant(Decoder *decoder, char letter)
{
    uint16_t bits = decoder->form->immediate = (uint16_t)field(decoder, 15, 0);
    object_if(decoder, letter == 'g' && bits, "with a message");
    object_if(decoder, letter == 'r' && field(decoder, 5, 0) != MODE_REGISTER,
              "on any hardware register but MODE");
    return (GcnOperand){GCN_CONSTANT, letter, letter == 'k' ? TYPE_S32 : TYPE_U32, .words = 1,
                        .value = letter == 'k' ? (uint64_t)sign_extend(bits, 16) : bits};
}

static void decode_scalar(Decoder *decoder)
{
    GcnForm *form = decoder->form;
    unsigned result = form->format != GCN_SMEM   ? field(decoder, 22, 16)
                      : form->generation == GCN1 ? field(decoder, 21, 15)
                                                 : field(decoder, 12, 6);
    if (form->row->signature[0] != '=')
        form->result = decode_result(decoder, form->row->signature[0], result);
    if (form->format == GCN_SOPP)
        form->immediate = (uint16_t)field(decoder, 15, 0);
    for (const char *letter = source_letters(form); *letter; letter++) {
        unsigned low = 8U * form->source_count;
        unsigned code = *letter == 'l'             ? CODE_LITERAL
                        : form->format == GCN_SOPK ? result
                                                   : field(decoder, low + 7, low);
        add_source(form, strchr("kurntg", *letter) ? own_constant(decoder, *letter)
                                                   : decode_operand(decoder, *letter, code));
    }
}

static void decode_vector_results(Decoder *decoder, unsigned first, unsigned mask)
{
    GcnForm *form = decoder->form;
    for (const char *letter = form->row->signature; *letter != '='; letter++)
        if (*letter == 'm')
            form->mask = decode_result(decoder, 'm', mask);
        else
            form->result =
                decode_result(decoder, *letter, (*letter == 's' ? 0 : CODE_VECTOR) + first);
}

// A byte for each source, with its select and its modifiers.
static void decode_selects(Decoder *decoder)
{
    GcnForm *form = decoder->form;
    form->clamps = bit(decoder, 45);
    if (form->result.kind) {
        form->result.select = (uint8_t)field(decoder, 42, 40);
        form->unused = (uint8_t)field(decoder, 44, 43);
    }
    bool is_reserved = form->result.select > GCN_DWORD || form->unused > GCN_PRESERVE;
    for (unsigned i = 0; i < smaller(form->source_count, 2); i++) {
        GcnOperand *source = &form->sources[i];
        unsigned low = 48 + 8 * i;
        source->select = (uint8_t)field(decoder, low + 2, low);
        source->extends = bit(decoder, low + 3);
        source->negated = bit(decoder, low + 4);
        source->absolute = bit(decoder, low + 5);
        is_reserved |= source->select > GCN_DWORD || source->words > 1;
    }
    object_if(decoder,
              is_reserved || form->result.words > 1 ||
                  gcn_has(form, GCN_ONLY_SHORT | GCN_FROM_INDEXED | GCN_TO_INDEXED),
              "with these SDWA fields");
}

static void decode_short_vector(Decoder *decoder)
{
    GcnForm *form = decoder->form;
    unsigned first = field(decoder, 8, 0);
    object_if(decoder, form->generation == GCN3 && first == CODE_DPP, "with DPP");
    form->is_sdwa = form->generation == GCN3 && first == CODE_SDWA;
    if (form->is_sdwa) {
        form->size = 8;
        first = CODE_VECTOR + field(decoder, 39, 32);
    }
    decode_vector_results(decoder, field(decoder, 24, 17), GCN_VCC);
    for (const char *letter = source_letters(form); *letter; letter++) {
        unsigned code = !form->source_count ? first
                        : *letter == 'm'    ? GCN_VCC
                        : *letter == 's'    ? field(decoder, 16, 9)
                                            : CODE_VECTOR + field(decoder, 16, 9);
        add_source(form, *letter == 'l' ? decode_operand(decoder, form->result.letter, CODE_LITERAL)
                                        : decode_operand(decoder, *letter, code));
    }
    if (form->is_sdwa)
        decode_selects(decoder);
}

// With two results, the second takes the place of the `absolute` bits.
static void decode_long_vector(Decoder *decoder)
{
    GcnForm *form = decoder->form;
    bool has_two = form->row->signature[1] == 'm';
    bool is_native = form->row->numbers[form->generation] >> GCN_NUMBER_BITS == GCN_VOP3;
    object_if(decoder, gcn_has(form, GCN_ONLY_SHORT) && !is_native, "in the VOP3 format");
    decode_vector_results(decoder, field(decoder, 7, 0),
                          has_two ? field(decoder, 14, 8) : field(decoder, 7, 0));
    form->clamps = form->generation == GCN3 ? bit(decoder, 15) : !has_two && bit(decoder, 11);
    form->scale = (uint8_t)field(decoder, 60, 59);
    for (const char *letter = source_letters(form); *letter; letter++) {
        unsigned i = form->source_count;
        GcnOperand source =
            decode_operand(decoder, *letter, field(decoder, 40 + 9 * i, 32 + 9 * i));
        source.negated = bit(decoder, 61 + i);
        source.absolute = !has_two && bit(decoder, 8 + i);
        add_source(form, source);
    }
}

static bool is_real(const GcnOperand *operand)
{
    return is_float(operand->type) || operand->type == TYPE_F16;
}

static void check_operands(Decoder *decoder)
{
    const GcnForm *form = decoder->form;
    for (const GcnOperand *source = form->sources; source < form->sources + form->source_count;
         source++)
        object_if(decoder, (source->negated || source->absolute) && !is_real(source),
                  "with neg or abs on an integer");
    object_if(decoder, form->clamps && !is_real(&form->result) && !gcn_has(form, GCN_SATURATES),
              "with clamp");
    object_if(decoder, form->scale && !is_real(&form->result), "with a scaled integer result");
    object_if(decoder,
              gcn_has(form, GCN_FROM_INDEXED) && form->sources[0].kind != form->result.kind,
              "with such a source");
    bool takes_lane = form->result.letter == 's';
    bool gives_lane = form->row->family == GCN_SCALAR_ROW && form->result.kind == GCN_VECTOR;
    object_if(decoder, form->sources[0].kind == GCN_VECTOR ? gives_lane : takes_lane,
              "with such a source");
}

static void add_unwritten_sources(Decoder *decoder)
{
    GcnForm *form = decoder->form;
    if (gcn_has(form, GCN_ACCUMULATES)) {
        add_source(form, form->result);
        form->sources[form->source_count - 1].select = GCN_DWORD;
    }
    if (gcn_has(form, GCN_SAVES_EXEC))
        add_source(form, decode_operand(decoder, 'B', GCN_EXEC));
    if (gcn_has(form, GCN_READS_VCC))
        add_source(form, decode_operand(decoder, 'm', GCN_VCC));
}

static bool is_plain(const GcnForm *form, const GcnOperand *operand)
{
    return operand->kind && operand->select == GCN_DWORD && !operand->negated &&
           !operand->absolute && TYPE_BITS[operand->type] != 16 && operand->type != TYPE_F64 &&
           !gcn_has(form, GCN_FROM_INDEXED | GCN_TO_INDEXED);
}

static void find_plain_operands(GcnForm *form)
{
    for (unsigned i = 0; i < form->source_count; i++)
        form->sources[i].is_plain = is_plain(form, &form->sources[i]);
    form->result.is_plain = is_plain(form, &form->result) && !form->clamps && !form->scale;
}

static ScalarSet scalars_from(unsigned first, unsigned count)
{
    return (ScalarSet)low_bits(count) << first;
}

static ScalarSet scalars_in(const GcnOperand *operand)
{
    if (operand->kind == GCN_STATUS && operand->index != GCN_SCC)
        return scalars_from(operand->index == GCN_VCCZ ? GCN_VCC : GCN_EXEC, 2);
    return operand->kind == GCN_SCALAR ? scalars_from(operand->index, operand->words) : 0;
}

static void list_scalars(GcnForm *form)
{
    const GcnRow *row = form->row;
    for (unsigned i = 0; i < form->source_count; i++)
        form->reads |= scalars_in(&form->sources[i]);
    form->writes = scalars_in(&form->result) | scalars_in(&form->mask);
    bool is_scalar = row->family == GCN_SCALAR_ROW;
    if (is_scalar ? row->operation >= GCN_IF_NO_EXEC || row->operation == GCN_READ_FIRST_LANE
                  : form->format != GCN_SMEM)
        form->reads |= scalars_from(GCN_EXEC, 2);
    if (is_scalar && (row->operation == GCN_IF_NO_VCC || row->operation == GCN_IF_VCC))
        form->reads |= scalars_from(GCN_VCC, 2);
    if (form->format == GCN_DS || gcn_has(form, GCN_FROM_INDEXED | GCN_TO_INDEXED))
        form->reads |= scalars_from(GCN_M0, 1);
    if (gcn_has(form, GCN_SAVES_EXEC | GCN_WRITES_EXEC))
        form->writes |= scalars_from(GCN_EXEC, 2);
}

static void decode_fields(Decoder *decoder)
{
    GcnForm *form = decoder->form;
    if (form->row->family == GCN_MEMORY_ROW)
        decode_access(decoder);
    else if (form->format == GCN_VOP3)
        decode_long_vector(decoder);
    else if (gcn_is_vector_format(form->format))
        decode_short_vector(decoder);
    else
        decode_scalar(decoder);
    check_operands(decoder);
    add_unwritten_sources(decoder);
    find_plain_operands(form);
    list_scalars(form);
}

bool gcn_decode(GcnGeneration generation, Bytes code, GcnForm *form, Error *error)
{
    *form = (GcnForm){.generation = generation};
    Decoder decoder = {.form = form};
    memcpy(&decoder.bits, code.bytes, smaller(code.size, sizeof decoder.bits));
    const Encoding *encoding = encoding_of(&decoder);
    uint32_t word = (uint32_t)decoder.bits;
    if (!encoding->format)
        return REFUSE(error, "the word 0x%08x is in no known format", word);
    form->format = encoding->format;
    form->size = encoding->size;
    unsigned number = field(&decoder, encoding->high, encoding->low);
    if (form->format >= GCN_MTBUF)
        return REFUSE(error, "%s instruction %u (0x%08x) is for graphics, and is not implemented",
                      FORMAT_NAMES[form->format], number, word);
    if (!find_row(form, key_of(form, number)))
        return REFUSE(error, "%s instruction %u (0x%08x) is unknown", FORMAT_NAMES[form->format],
                      number, word);
    if (form->row->family == GCN_MISSING_ROW)
        return REFUSE(error, "%s is not implemented", form->row->name);

    decode_fields(&decoder);
    if (form->size <= code.size && !decoder.problem)
        return true;
    char name[GCN_LONGEST_TEXT];
    gcn_format_name(form, name);
    return form->size > code.size
               ? REFUSE(error, "%s is cut short", name)
               : REFUSE(error, "%s %s is not implemented", name, decoder.problem);
}
