#include "compile/precedence.h"

// Nothing moves across such an instruction.
static bool is_wall(const Instruction *instruction)
{
    OpClass class = class_of(instruction);
    if (class == CLASS_SPECIAL)
        return instruction->op != OP_SPECIAL || instruction->sources[0].value >= SPECIAL_CLOCK;
    if (class <= CLASS_ATOMIC)
        return instruction->op != OP_NOP && instruction->op != OP_CONVERGE && class < CLASS_LOAD &&
               !instruction->result_count;
    return class != CLASS_SHUFFLE && class != CLASS_WARP && class != CLASS_MATRIX &&
           class != CLASS_MATRIX_MOVE && class != CLASS_TEXTURE;
}

static bool only_reads_constants(const Instruction *instruction)
{
    return class_of(instruction) == CLASS_LOAD &&
           (instruction->space == SPACE_CONST || instruction->space == SPACE_PARAM ||
            has_flag(instruction, FLAG_NC));
}

// It keeps its place among all accesses, and among others of its kind.
static bool is_ordered(const Instruction *instruction)
{
    return class_of(instruction) > CLASS_STORE || is_strong(instruction);
}

static int64_t end_of(const Instruction *access)
{
    return access->offset + (int64_t)(vector_length(access) * TYPE_BITS[access->type] / 8);
}

// The address is the first value that an access reads, if it is in a register.
static bool share_base(const Task *a, const Task *b)
{
    const Operand *left = &a->instruction->sources[0];
    const Operand *right = &b->instruction->sources[0];
    if (left->kind != right->kind || left->half != right->half ||
        a->instruction->outgoing != b->instruction->outgoing)
        return false;
    return is_register(left) ? a->reads.items[0] == b->reads.items[0] : left->value == right->value;
}

static bool must_stay_in_order(const Task *earlier, const Task *later)
{
    enum { SANE_OFFSET = 1 << 30 };
    const Instruction *a = earlier->instruction;
    const Instruction *b = later->instruction;
    if (earlier->is_ordered || later->is_ordered)
        return true;
    if ((class_of(a) == CLASS_LOAD && class_of(b) == CLASS_LOAD) || only_reads_constants(a) ||
        only_reads_constants(b))
        return false;
    if (a->space != b->space)
        return a->space == SPACE_GENERIC || b->space == SPACE_GENERIC;
    if (!share_base(earlier, later) || a->offset > SANE_OFFSET || a->offset < -SANE_OFFSET ||
        b->offset > SANE_OFFSET || b->offset < -SANE_OFFSET)
        return true;
    return a->offset < end_of(b) && b->offset < end_of(a);
}

typedef struct {
    Precedence *shared;
    Task *tasks;
    unsigned current;
    Indices accesses;
} Builder;

static void follow(const Builder *builder, unsigned leader, unsigned latency)
{
    if (leader == builder->current)
        return;
    PUSH(builder->shared->arena, builder->tasks[leader].followers,
         (Follower){builder->current, latency});
    builder->tasks[builder->current].leaders++;
    PUSH(builder->shared->arena, builder->tasks[builder->current].all_leaders, leader);
}

static Value *new_value(const Builder *builder, unsigned reg)
{
    VirtualKind kind = builder->shared->unit->function.registers.items[reg];
    Value *value = NEW(builder->shared->arena, Value);
    value->file = kind == VIRTUAL_PREDICATE ? PREDICATE_FILE : GENERAL_FILE;
    value->size = kind == VIRTUAL_PAIR ? 2 : 1;
    return value;
}

static Holder *holder_of(const Builder *builder, unsigned reg)
{
    Holder *holder = &builder->shared->holders[reg];
    if (holder->run != builder->shared->run)
        *holder = (Holder){.run = builder->shared->run, .value = new_value(builder, reg)};
    return holder;
}

static void note_read(const Builder *builder, unsigned reg, bool needs_value, unsigned early)
{
    Task *task = &builder->tasks[builder->current];
    Holder *holder = holder_of(builder, reg);
    EACH (known, task->reads)
        if (*known == holder->value)
            return;
    if (holder->writer) {
        const SimtlabInstruction *writer = &builder->tasks[holder->writer - 1].instruction->timing;
        follow(builder, holder->writer - 1,
               needs_value ? result_cycles(builder->shared->unit->target, writer) + early : 0);
    }
    holder->value->readers++;
    PUSH(builder->shared->arena, holder->value->all_readers, builder->current);
    PUSH(builder->shared->arena, task->reads, holder->value);
    PUSH(builder->shared->arena, holder->readers, builder->current);
}

static void note_write(const Builder *builder, unsigned reg)
{
    Holder *holder = holder_of(builder, reg);
    if (holder->writer)
        follow(builder, holder->writer - 1, 0);
    EACH (reader, holder->readers)
        follow(builder, *reader, 0);
    holder->readers.count = 0;
    holder->writer = builder->current + 1;
    holder->value = new_value(builder, reg);
    PUSH(builder->shared->arena, builder->tasks[builder->current].writes, holder->value);
}

// One that follows very many follows all, so that later ones need look no further back.
static void order_access(Builder *builder, Task *task)
{
    enum { MOST_LEADERS = 512 };
    task->is_ordered = is_ordered(task->instruction);
    for (unsigned i = builder->accesses.count; i-- > 0;) {
        unsigned earlier = builder->accesses.items[i];
        if (earlier + builder->shared->furthest <= builder->current)
            break;
        if (must_stay_in_order(&builder->tasks[earlier], task))
            follow(builder, earlier, 0);
        if (!task->is_ordered && task->leaders > MOST_LEADERS) {
            task->is_ordered = true;
            i = builder->accesses.count;
        } else if (builder->tasks[earlier].is_ordered) {
            break;
        }
    }
    PUSH(builder->shared->arena, builder->accesses, builder->current);
}

static void add_task(Builder *builder, Instruction *instruction)
{
    Task *task = &builder->tasks[builder->current];
    task->instruction = instruction;
    classify(builder->shared->unit->target, instruction);
    Operand *operands[MAX_OPERANDS];
    unsigned count = registers_read(instruction, operands);
    for (unsigned i = is_guarded(instruction); i < count; i++)
        note_read(builder, operands[i]->index, true, 0);
    if (is_guarded(instruction))
        note_read(builder, instruction->guard.index, true,
                  builder->shared->unit->target->guard_delay);
    count = registers_written(instruction, operands);
    for (unsigned i = 0; keeps_old_values(instruction) && i < count; i++)
        note_read(builder, operands[i]->index, false, 0);
    for (unsigned i = 0; i < count; i++)
        note_write(builder, operands[i]->index);

    if (class_of(instruction) >= CLASS_LOAD)
        order_access(builder, task);
}

Task *find_precedence(Precedence *precedence, Instruction *code, unsigned count,
                      const LiveSet *live)
{
    precedence->run++;
    Builder builder = {precedence, NEW_ARRAY(precedence->arena, Task, count), .current = 0};
    for (; builder.current < count; builder.current++)
        add_task(&builder, &code[builder.current]);
    EACH (reg, *live)
        if (precedence->holders[*reg].run == precedence->run)
            precedence->holders[*reg].value->outlives = true;
    for (Task *task = builder.tasks + count; task-- > builder.tasks;) {
        if (task->writes.count)
            task->height = result_cycles(precedence->unit->target, &task->instruction->timing);
        EACH (follower, task->followers)
            task->height = (unsigned)larger(task->height, follower->latency +
                                                              builder.tasks[follower->task].height);
    }
    return builder.tasks;
}

Pressure pressure_of(const Function *function, const LiveSet *live)
{
    Pressure pressure = {0};
    EACH (reg, *live) {
        VirtualKind kind = function->registers.items[*reg];
        pressure.of[kind == VIRTUAL_PREDICATE] += kind == VIRTUAL_PAIR ? 2 : 1;
    }
    return pressure;
}

void visit_runs(Unit *unit, unsigned furthest, RunVisitor *visit)
{
    Flow *flow = flow_create(&unit->function);
    find_liveness(flow);
    LiveSet live = live_set_create(flow);
    Precedence precedence = {flow->arena, unit,
                             NEW_ARRAY(flow->arena, Holder, unit->function.registers.count), 0,
                             furthest};
    Instruction *code = unit->function.code.items;
    EACH (block, flow->blocks) {
        live_after_block(flow, block, &live);
        for (unsigned end = block->end; end > block->first;) {
            unsigned first = end;
            while (first > block->first && !is_wall(&code[first - 1]))
                first--;
            if (first == end)
                step_backwards(&code[--first], &live);
            else
                visit(&precedence, code + first, end - first, &live);
            end = first;
        }
    }
    flow_destroy(flow);
}
