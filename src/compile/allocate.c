// Register allocation by greedy colouring of the interference graph, in program order.
// Predicates go first, since those that do not fit move into registers.
#include "compile/flow.h"
#include "compile/passes.h"

enum { UNPLACED = -1, MOST_REGISTERS = SIMTLAB_REGISTERS - SIMTLAB_PREDICATES };

typedef struct {
    ARRAY(unsigned) neighbours;
    // Better not shared with, since an access would still be reading it; and better in other banks.
    ARRAY(unsigned) late_readers, partners;
    unsigned copy_of; // a register that it would like to share with, plus one
    double cost;      // of spilling it
    int place;
    bool wide;
} Value;

typedef struct {
    Unit *unit;
    Flow *flow;
    OperandKind kind; // the file being allocated
    unsigned limit;
    unsigned first_temporary; // spilling a spill's own register would not help
    Value *values;
    bool *spilled, any_spilled;
    bool is_choosy; // it looks for the best free register within the budget, not the first
} Allocator;

static bool is_copy(const Instruction *instruction)
{
    return instruction->op == OP_MOV && is_register(&instruction->sources[0]) &&
           is_register(&instruction->results[0]) && !instruction->sources[0].negated &&
           !instruction->sources[0].half && !instruction->results[0].half;
}

static void interfere_with_live(Allocator *allocator, unsigned written, const LiveSet *live,
                                unsigned exempt)
{
    Arena *arena = allocator->flow->arena;
    const uint8_t *kinds = allocator->unit->function.registers.items;
    bool is_predicate = allocator->kind == OPERAND_PREDICATE;
    EACH (other, *live) {
        if (*other == written || *other == exempt ||
            (kinds[*other] == VIRTUAL_PREDICATE) != is_predicate)
            continue;
        PUSH(arena, allocator->values[written].neighbours, *other);
        PUSH(arena, allocator->values[*other].neighbours, written);
    }
}

static void note_writes(Allocator *allocator, Instruction *instruction, LiveSet *live)
{
    Operand *results[MAX_OPERANDS];
    unsigned count = registers_written(instruction, results);
    unsigned source = is_copy(instruction) ? instruction->sources[0].index : UINT32_MAX;
    if (is_copy(instruction)) {
        allocator->values[instruction->results[0].index].copy_of = source + 1;
        allocator->values[source].copy_of = instruction->results[0].index + 1;
    }
    for (unsigned i = 0; i < count; i++)
        set_add(live, results[i]->index);
    for (unsigned i = 0; i < count; i++)
        if (results[i]->kind == allocator->kind)
            interfere_with_live(allocator, results[i]->index, live, source);
}

static void find_interference(Allocator *allocator)
{
    Flow *flow = allocator->flow;
    find_liveness(flow);
    LiveSet live = live_set_create(flow);
    EACH (block, flow->blocks) {
        live_after_block(flow, block, &live);
        for (unsigned i = block->end; i-- > block->first;) {
            note_writes(allocator, &flow->function->code.items[i], &live);
            step_backwards(&flow->function->code.items[i], &live);
        }
    }
}

static unsigned registers_named(Instruction *instruction, Operand **operands)
{
    unsigned count = registers_read(instruction, operands);
    return count + registers_written(instruction, operands + count);
}

// A use counts for more inside each loop.
static void find_costs(Allocator *allocator)
{
    enum { TRIPS_LOG2 = 3, DEEPEST = 8 };
    const Flow *flow = allocator->flow;
    const Code *code = &flow->function->code;
    const unsigned *depths = find_loop_depths(flow);
    for (unsigned i = 0; i < code->count; i++) {
        Operand *operands[MAX_OPERANDS];
        for (unsigned o = registers_named(&code->items[i], operands); o-- > 0;)
            allocator->values[operands[o]->index].cost +=
                (double)simtlab_bit(TRIPS_LOG2 * (unsigned)smaller(depths[i], DEEPEST));
    }
}

#define RELATE(allocator, list, a, b)                                     \
    do {                                                                  \
        PUSH((allocator)->flow->arena, (allocator)->values[a].list, (b)); \
        PUSH((allocator)->flow->arena, (allocator)->values[b].list, (a)); \
    } while (0)

static void note_late_reads(Allocator *allocator, const Instruction *access, const Instruction *end)
{
    enum { READ_WITHIN = 8 }; // instructions
    for (const Instruction *later = access + 1; later < end && later <= access + READ_WITHIN;
         later++)
        for (unsigned i = 0; !accesses_memory(later) && i < access->source_count; i++)
            if (access->sources[i].kind == OPERAND_REGISTER && later->result_count &&
                later->results[0].kind == OPERAND_REGISTER)
                RELATE(allocator, late_readers, access->sources[i].index, later->results[0].index);
}

static void find_preferences(Allocator *allocator)
{
    const Code *code = &allocator->unit->function.code;
    EACH (instruction, *code) {
        const Operand *sources = instruction->sources;
        if (accesses_memory(instruction))
            note_late_reads(allocator, instruction, code->items + code->count);
        for (unsigned a = 0; class_of(instruction) < CLASS_SFU && a < instruction->source_count;
             a++)
            for (unsigned b = 0; b < a; b++)
                if (sources[a].kind == OPERAND_REGISTER && sources[b].kind == OPERAND_REGISTER &&
                    !sources[a].wide && !sources[b].wide)
                    RELATE(allocator, partners, sources[a].index, sources[b].index);
    }
}

// Adds what each place would cost.
static void weigh_places(const Allocator *allocator, const Value *value, unsigned *costs)
{
    enum { LATE_READ_COST = 8 };
    unsigned banks = allocator->unit->target->banks;
    unsigned in_bank[MOST_REGISTERS] = {0};
    EACH (partner, value->partners)
        if (allocator->values[*partner].place != UNPLACED)
            in_bank[(unsigned)allocator->values[*partner].place % banks]++;
    for (unsigned place = 0; !value->wide && place < allocator->limit; place++)
        costs[place] += in_bank[place % banks];
    EACH (reader, value->late_readers) {
        const Value *other = &allocator->values[*reader];
        for (int half = 0; other->place != UNPLACED && half <= other->wide; half++)
            costs[other->place + half] += LATE_READ_COST;
    }
}

static int free_place(const Allocator *allocator, unsigned index)
{
    const Value *value = &allocator->values[index];
    bool taken[MOST_REGISTERS + 1] = {allocator->kind == OPERAND_REGISTER &&
                                      allocator->unit->has_stack};
    EACH (neighbour, value->neighbours) {
        int place = allocator->values[*neighbour].place;
        if (place != UNPLACED)
            taken[place] = taken[place + allocator->values[*neighbour].wide] = true;
    }
    int width = 1 + value->wide;
    int wish = value->copy_of ? allocator->values[value->copy_of - 1].place : UNPLACED;
    if (wish != UNPLACED && !taken[wish] && !taken[wish + width - 1])
        return wish;

    unsigned costs[MOST_REGISTERS + 1] = {0};
    if (allocator->is_choosy)
        weigh_places(allocator, value, costs);
    int best = UNPLACED;
    unsigned least = UINT32_MAX;
    for (int place = 0; least && place + width <= (int)allocator->limit; place += width) {
        if (best != UNPLACED && place + width > (int)allocator->unit->register_budget)
            break;
        unsigned cost = costs[place] + costs[place + width - 1];
        if (!taken[place] && !taken[place + width - 1] && cost < least) {
            best = place;
            least = cost;
        }
    }
    return best;
}

static double relief(const Allocator *allocator, unsigned index)
{
    const Value *value = &allocator->values[index];
    bool can_spill = index < allocator->first_temporary && index != STACK_POINTER;
    return can_spill ? (value->neighbours.count + 1) / value->cost : 0;
}

static void place(Allocator *allocator, unsigned index)
{
    Value *value = &allocator->values[index];
    while (!allocator->spilled[index] && value->place == UNPLACED) {
        value->place = free_place(allocator, index);
        if (value->place != UNPLACED)
            return;
        unsigned victim = index;
        EACH (neighbour, value->neighbours)
            if (allocator->values[*neighbour].place != UNPLACED &&
                relief(allocator, *neighbour) > relief(allocator, victim))
                victim = *neighbour;
        if (relief(allocator, victim) == 0)
            panic("one instruction needs more than %u registers", allocator->limit);
        allocator->values[victim].place = UNPLACED;
        allocator->spilled[victim] = allocator->any_spilled = true;
    }
}

static void colour(Allocator *allocator)
{
    Function *function = &allocator->unit->function;
    Flow *flow = allocator->flow = flow_create(function);
    allocator->values = NEW_ARRAY(flow->arena, Value, function->registers.count);
    allocator->spilled = NEW_ARRAY(flow->arena, bool, function->registers.count);
    allocator->any_spilled = false;
    for (unsigned r = 0; r < function->registers.count; r++)
        allocator->values[r] = (Value){.place = r == STACK_POINTER ? 0 : UNPLACED,
                                       .wide = function->registers.items[r] == VIRTUAL_PAIR};
    find_interference(allocator);
    find_costs(allocator);
    if (allocator->is_choosy)
        find_preferences(allocator);

    Operand *operands[MAX_OPERANDS];
    EACH (instruction, function->code)
        for (unsigned i = 0, count = registers_named(instruction, operands); i < count; i++)
            if (operands[i]->kind == allocator->kind)
                place(allocator, operands[i]->index);
}

// Spilled registers that are never live together share a slot. Returns each one's offset.
static const uint64_t *share_slots(const Allocator *allocator)
{
    Unit *unit = allocator->unit;
    Arena *arena = allocator->flow->arena;
    unsigned count = unit->function.registers.count;
    typedef struct {
        uint64_t offset;
        unsigned barred_to; // the last register that found a neighbour here, plus one
        bool wide;
    } Slot;
    Slot *slots = NEW_ARRAY(arena, Slot, count);
    Slot *end = slots;
    Slot **slot_of = NEW_ARRAY(arena, Slot *, count);
    uint64_t *offsets = NEW_ARRAY(arena, uint64_t, count);
    for (unsigned r = 0; r < count; r++) {
        const Value *value = &allocator->values[r];
        if (!allocator->spilled[r])
            continue;
        EACH (neighbour, value->neighbours)
            if (slot_of[*neighbour])
                slot_of[*neighbour]->barred_to = r + 1;
        Slot *slot = slots;
        while (slot < end && (slot->barred_to == r + 1 || slot->wide != value->wide))
            slot++;
        if (slot == end) {
            uint64_t bytes = value->wide ? 8 : 4;
            *end++ = (Slot){new_frame_slot(unit, bytes, bytes), 0, value->wide};
            unit->spilled_bytes += bytes;
        }
        slot_of[r] = slot;
        offsets[r] = slot->offset;
    }
    return offsets;
}

// The caller destroys the result's flow.
static Allocator allocate_file(Unit *unit, OperandKind kind, unsigned limit)
{
    Allocator allocator = {
        .unit = unit,
        .kind = kind,
        .limit = limit,
        .first_temporary = unit->function.registers.count,
        .is_choosy = unit->optimises && kind == OPERAND_REGISTER,
    };
    for (colour(&allocator); allocator.any_spilled; colour(&allocator)) {
        if (!allocator.is_choosy)
            spill(unit, allocator.spilled,
                  kind == OPERAND_REGISTER ? share_slots(&allocator) : NULL);
        allocator.is_choosy = false;
        flow_destroy(allocator.flow);
    }
    return allocator;
}

void allocate_registers(Unit *unit)
{
    Allocator predicates = allocate_file(unit, OPERAND_PREDICATE, SIMTLAB_PREDICATES);
    Allocator registers = allocate_file(unit, OPERAND_REGISTER, unit->register_limit);

    Operand *operands[MAX_OPERANDS];
    EACH (instruction, unit->function.code) {
        for (unsigned i = registers_named(instruction, operands); i-- > 0;) {
            Operand *operand = operands[i];
            bool general = operand->kind == OPERAND_REGISTER;
            operand->index =
                (uint32_t)(general ? &registers : &predicates)->values[operand->index].place +
                (operand->half == HIGH_HALF);
            operand->half = WHOLE;
            if (general)
                unit->registers =
                    (unsigned)larger(unit->registers, operand->index + 1 + operand->wide);
        }
        instruction->completes = false;
        if (is_copy(instruction) && !instruction->guarded_ptx_count &&
            instruction->results[0].index == instruction->sources[0].index)
            erase(instruction);
    }
    flow_destroy(predicates.flow);
    flow_destroy(registers.flow);
    sweep(unit);
}
