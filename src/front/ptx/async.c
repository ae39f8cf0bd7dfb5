// mbarriers, clusters and proxy fences. As with ordinary accesses, later passes see fences in place
// of acquire and release. Within a block none is needed, since a core keeps its accesses in order.
#include "front/ptx/async.h"

#include "ir/program.h"
#include "ir/tensor_map.h"

AsyncForm *give_form(Reading *reading, Opcode op)
{
    AsyncForm *form = NEW(reading->parser->arena, AsyncForm);
    reading->instruction.op = (uint8_t)op;
    reading->instruction.async = form;
    return form;
}

Reach take_shared(Qualifiers *qualifiers)
{
    static const char *const NAMES[] = {"shared", "shared::cta", "shared::cluster"};
    int found = TAKE_ONE_OF(qualifiers, NAMES);
    return found < 0 ? NO_REACH : found < 2 ? OWN_BLOCK : WHOLE_CLUSTER;
}

uint64_t take_flag(Qualifiers *qualifiers, Flag first, Flag last)
{
    int found = take_one_of(qualifiers, FLAG_NAMES + first, last - first + 1);
    return found < 0 ? 0 : ONLY(first + found);
}

Mode take_reduction(Qualifiers *qualifiers)
{
    int found = take_one_of(qualifiers, MODE_NAMES + MODE_AND, MODE_MAX - MODE_AND + 1);
    return found < 0 ? MODE_NONE : (Mode)(MODE_AND + found);
}

void set_source(Reading *reading, unsigned source, Operand operand)
{
    Instruction *instruction = &reading->instruction;
    while (instruction->source_count <= source)
        instruction->sources[instruction->source_count++] = immediate(0, false);
    instruction->sources[source] = operand;
}

void parse_address_source(Reading *reading, AsyncForm *form, unsigned source, Space space)
{
    Reading address = {.parser = reading->parser, .instruction.space = (uint8_t)space};
    Operand base = parse_address(&address);
    uint64_t window = base.symbol && space == SPACE_GENERIC ? window_base(base.symbol->space) : 0;
    form->offsets[source] = (int64_t)((uint64_t)address.instruction.offset + window);
    set_source(reading, source, base);
}

uint64_t parse_constant(Reading *reading, uint64_t largest)
{
    Token at = reading->parser->token;
    uint64_t value = at.kind == TOKEN_WORD ? NEVER : expect_integer(reading->parser);
    if (value > largest)
        malformed(reading->parser, at, "expected a constant from 0 to %llu",
                  (unsigned long long)largest);
    return value;
}

Instruction *emit_guarded(const Reading *reading, Instruction step)
{
    if (!is_guarded(&step))
        step.guard = reading->instruction.guard;
    return emit(reading->parser, reading->mnemonic, step);
}

static Instruction cluster_fence(Flag order)
{
    return (Instruction){.op = OP_FENCE, .flags = ONLY(order) | ONLY(FLAG_CLUSTER)};
}

// The fence becomes the instruction that is being read.
static void follow_with_acquire(Reading *reading, Operand guard)
{
    emit(reading->parser, reading->mnemonic, reading->instruction);
    reading->instruction = cluster_fence(FLAG_ACQUIRE);
    reading->instruction.guard = guard;
}

static void parse_result_operand(Reading *reading, Type type)
{
    Operand result = parse_result(reading, type);
    if (is_register(&result))
        add_operand(reading, result);
    expect(reading->parser, ",");
}

static void parse_next_source(Reading *reading, unsigned source, Type type)
{
    expect(reading->parser, ",");
    set_source(reading, source, parse_source(reading, type));
}

static void parse_wait(Reading *reading, AsyncForm *form, bool acquires)
{
    Instruction *wait = &reading->instruction;
    parse_result_operand(reading, TYPE_PRED);
    parse_address_source(reading, form, MBARRIER_ADDRESS, wait->space);
    parse_next_source(reading, MBARRIER_VALUE, form->parity ? TYPE_U32 : TYPE_B64);
    form->has_limit = wait->op == OP_MBARRIER_TRY && token_is(reading->parser->token, ",");
    if (form->has_limit)
        parse_next_source(reading, MBARRIER_TIME_LIMIT, TYPE_U32);
    if (acquires && wait->result_count)
        follow_with_acquire(reading, wait->results[0]);
}

static void parse_arrival(Reading *reading, AsyncForm *form, bool releases)
{
    parse_result_operand(reading, TYPE_B64);
    parse_address_source(reading, form, MBARRIER_ADDRESS, reading->instruction.space);
    if (form->expects || form->stays_open || token_is(reading->parser->token, ","))
        parse_next_source(reading, MBARRIER_VALUE, TYPE_U32);
    else
        set_source(reading, MBARRIER_VALUE, immediate(1, false));
    if (releases)
        emit_guarded(reading, cluster_fence(FLAG_RELEASE));
}

static void parse_mbarrier(Reading *reading)
{
    static const char *const NAMES[] = {"init",        "inval",         "test_wait",
                                        "try_wait",    "arrive",        "expect_tx",
                                        "complete_tx", "pending_count", "arrive_drop"};
    Qualifiers words = qualifiers_of(reading);
    int name = TAKE_ONE_OF(&words, NAMES);
    if (name < 0)
        refuse_mnemonic(reading->parser, reading->mnemonic);
    bool drops = name + 1 == COUNT_OF(NAMES);
    Opcode op = drops ? OP_MBARRIER_ARRIVE : (Opcode)(OP_MBARRIER_INIT + name);
    bool waits = op == OP_MBARRIER_TEST || op == OP_MBARRIER_TRY;
    bool arrives = op == OP_MBARRIER_ARRIVE;
    AsyncForm *form = give_form(reading, op);
    form->drops = drops;
    form->expects = arrives && take_qualifier(&words, "expect_tx");
    form->stays_open = arrives && !form->expects && take_qualifier(&words, "noComplete");
    form->parity = waits && take_qualifier(&words, "parity");

    Reach reach = op == OP_MBARRIER_PENDING ? NO_REACH : take_shared(&words);
    bool is_relaxed = take_qualifier(&words, "relaxed");
    if (!is_relaxed && (waits || arrives))
        take_qualifier(&words, waits ? "acquire" : "release");
    bool fences = take_flag(&words, FLAG_CTA, FLAG_CLUSTER) == ONLY(FLAG_CLUSTER) && !is_relaxed;
    finish_qualifiers(&words, take_qualifier(&words, "b64") &&
                                  (reach != WHOLE_CLUSTER || op >= OP_MBARRIER_ARRIVE));
    reading->instruction.space = reach ? SPACE_SHARED : SPACE_GENERIC;

    if (waits) {
        parse_wait(reading, form, fences);
    } else if (arrives) {
        parse_arrival(reading, form, fences);
    } else if (op == OP_MBARRIER_PENDING) {
        parse_result_operand(reading, TYPE_U32);
        set_source(reading, 0, parse_source(reading, TYPE_B64));
    } else {
        parse_address_source(reading, form, MBARRIER_ADDRESS, reading->instruction.space);
        if (op != OP_MBARRIER_INVAL)
            parse_next_source(reading, MBARRIER_VALUE, TYPE_U32);
    }
}

static void parse_cluster_barrier(Reading *reading)
{
    Qualifiers words = qualifiers_of(reading);
    take_qualifier(&words, "cluster");
    take_qualifier(&words, "aligned");
    bool arrives = take_qualifier(&words, "arrive");
    bool is_relaxed = arrives && take_qualifier(&words, "relaxed");
    if (!is_relaxed)
        take_qualifier(&words, arrives ? "release" : "acquire");
    finish_qualifiers(&words, arrives || take_qualifier(&words, "wait"));
    reading->instruction.op = arrives ? OP_CLUSTER_ARRIVE : OP_CLUSTER_WAIT;
    if (!arrives)
        follow_with_acquire(reading, reading->instruction.guard);
    else if (!is_relaxed)
        emit_guarded(reading, cluster_fence(FLAG_RELEASE));
}

// A generic address has the shared one as its lower half, so the space changes nothing.
static void parse_address_arithmetic(Reading *reading, Opcode op)
{
    Qualifiers words = qualifiers_of(reading);
    take_qualifier(&words, "shared::cluster");
    Type type = take_type(&words);
    finish_qualifiers(&words, type == TYPE_U32 || type == TYPE_U64);
    reading->instruction.op = (uint8_t)op;
    reading->instruction.type = op == OP_MAPA ? type : TYPE_U32;
    parse_result_operand(reading, reading->instruction.type);
    set_source(reading, 0, parse_source(reading, type));
    if (op == OP_MAPA)
        parse_next_source(reading, 1, TYPE_U32);
}

static void parse_is_own_shared(Reading *reading)
{
    reading->instruction.op = OP_IS_OWN_SHARED;
    parse_result_operand(reading, TYPE_PRED);
    set_source(reading, 0, parse_source(reading, TYPE_B64));
}

static bool can_signal(const Instruction *access)
{
    unsigned bits = TYPE_BITS[access->type];
    if (access->op == OP_ST)
        return (bits == 32 || bits == 64) && access->type <= TYPE_F64 &&
               bits * vector_length(access) <= 128;
    return access->mode && bulk_can_reduce(access->mode, access->type) && access->type < TYPE_F32 &&
           (bits == 32 || access->mode == MODE_ADD);
}

// st.async and red.async are an access and a complete_tx, which travel to their block in order.
static void parse_signalling_access(Reading *reading, Opcode op)
{
    Qualifiers words = qualifiers_of(reading);
    Reading part = {reading->parser, reading->mnemonic, .instruction.op = (uint8_t)op};
    Instruction *access = &part.instruction;
    take_qualifier(&words, "async");
    take_qualifier(&words, op == OP_ST ? "weak" : "relaxed");
    take_qualifier(&words, "cluster");
    access->space = take_qualifier(&words, "shared::cluster") ? SPACE_SHARED : SPACE_GENERIC;
    access->flags = op == OP_ST ? take_flag(&words, FLAG_V2, FLAG_V4) : 0;
    access->mode = op == OP_RED ? take_reduction(&words) : MODE_NONE;
    access->type = take_type(&words);
    finish_qualifiers(&words,
                      take_qualifier(&words, "mbarrier::complete_tx::bytes") && can_signal(access));
    parse_operands(&part);
    emit_guarded(reading, *access);

    expect(reading->parser, ",");
    reading->instruction.spelling = NULL;
    reading->instruction.space = access->space;
    parse_address_source(reading, give_form(reading, OP_MBARRIER_COMPLETE), MBARRIER_ADDRESS,
                         access->space);
    set_source(reading, MBARRIER_VALUE,
               immediate(vector_length(access) * TYPE_BITS[access->type] / 8, false));
}

// Every proxy sees the same memory, so these only wait for the warp's accesses. A tensor map is
// never cached, but one that another core is to read must have been written.
static void parse_restricted_fence(Reading *reading)
{
    static const char *const KINDS[] = {"alias", "async", "async::generic", "tensormap::generic",
                                        "mbarrier_init"};
    static const char *const RESTRICTIONS[] = {"sync_restrict::shared::cta",
                                               "sync_restrict::shared::cluster"};
    Qualifiers words = qualifiers_of(reading);
    take_qualifier(&words, "proxy");
    int kind = TAKE_ONE_OF(&words, KINDS);
    if (kind == 1 && !take_qualifier(&words, "global"))
        take_shared(&words);
    if (kind == 2)
        TAKE_ONE_OF(&words, RESTRICTIONS);
    uint64_t order = take_flag(&words, FLAG_ACQUIRE, FLAG_RELEASE);
    uint64_t scope = take_flag(&words, FLAG_CTA, FLAG_SYS);
    finish_qualifiers(&words, kind >= 2 ? order && scope : kind >= 0 && !order && !scope);
    reading->instruction.op = OP_FENCE;
    reading->instruction.flags = kind >= 2 ? ONLY(FLAG_RELEASE) | scope : ONLY(FLAG_CTA);
    if (kind == 3 && order == ONLY(FLAG_ACQUIRE)) {
        parse_address(reading);
        reading->instruction.offset = 0;
        expect(reading->parser, ",");
        parse_constant(reading, sizeof(TensorMap));
    }
}

bool parse_async_instruction(Reading *reading)
{
    if (mnemonic_begins(reading, "cp"))
        parse_copy(reading);
    else if (mnemonic_begins(reading, "tensormap"))
        parse_tensor_map(reading);
    else if (mnemonic_begins(reading, "mbarrier"))
        parse_mbarrier(reading);
    else if (mnemonic_begins(reading, "barrier.cluster"))
        parse_cluster_barrier(reading);
    else if (mnemonic_begins(reading, "mapa"))
        parse_address_arithmetic(reading, OP_MAPA);
    else if (mnemonic_begins(reading, "getctarank"))
        parse_address_arithmetic(reading, OP_GETCTARANK);
    else if (mnemonic_begins(reading, "st.async"))
        parse_signalling_access(reading, OP_ST);
    else if (mnemonic_begins(reading, "red.async"))
        parse_signalling_access(reading, OP_RED);
    else if (mnemonic_begins(reading, "fence.proxy") ||
             mnemonic_begins(reading, "fence.mbarrier_init"))
        parse_restricted_fence(reading);
    else if (token_is(reading->mnemonic, "isspacep.shared") ||
             token_is(reading->mnemonic, "isspacep.shared::cta"))
        parse_is_own_shared(reading);
    else
        return false;
    return true;
}
