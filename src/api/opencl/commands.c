// A command is a piece of work that notes its times, with the copies or the launch as its children.
#include "api/opencl/platform.h"
#include "api/saved/saving.h"

struct Part {
    Part *next;
    Work *work;
};

struct Held {
    Held *next;
    Object *object;
};

typedef struct {
    Work work;
    cl_event event;
} Command;

// What these were using is freed once time has stopped.
static cl_event finished;

static cl_ulong nanoseconds_at(uint64_t cycle)
{
    Time skipped = simtlab_saving_time_skipped(simtlab_process_device());
    return (clocks_real_time(&the_system()->clocks, cycle) + skipped) / NANOSECOND;
}

static cl_ulong nanoseconds_now(void)
{
    return nanoseconds_at(the_system()->now);
}

static bool follows_failure(cl_event command)
{
    for (const Held *held = command->held; held; held = held->next)
        if (held->object->type == EVENT && ((cl_event)held->object)->status < 0)
            return true;
    return false;
}

static void start(Work *work)
{
    cl_event command = ((Command *)work)->event;
    command->submitted = command->started = nanoseconds_now();
    command->status =
        follows_failure(command) ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_RUNNING;
    for (Part *part = command->parts; command->status < 0 && part; part = part->next)
        part->work->is_void = true;
    simtlab_work_done(work);
}

// A kernel starts to execute when its first block can be dispatched, after the launch's fixed cost.
static void note_first_block(cl_event command)
{
    const KernelWork *kernel = (KernelWork *)command->launch;
    if (kernel && kernel->timed)
        command->started =
            nanoseconds_at(smaller(kernel->start + kernel->latency, the_system()->now));
    simtlab_work_keep(&command->launch, NULL);
}

static void finish(Work *work)
{
    cl_event command = ((Command *)work)->event;
    note_first_block(command);
    command->ended = nanoseconds_now();
    command->status = command->status < 0 ? command->status : CL_COMPLETE;
    command->next_finished = finished;
    finished = command;
}

void collect_finished(void)
{
    for (cl_event command; (command = finished);) {
        finished = command->next_finished;
        for (Part *part; (part = command->parts); free(part))
            command->parts = part->next;
        for (Held *held; (held = command->held); free(held)) {
            command->held = held->next;
            let_go(held->object);
        }
        let_go(command);
    }
}

cl_int check_order(cl_command_queue queue, Order order)
{
    REQUIRE(is_a(QUEUE, queue), INVALID_COMMAND_QUEUE);
    REQUIRE(!order.count == !order.events, INVALID_EVENT_WAIT_LIST);
    for (cl_uint i = 0; i < order.count; i++) {
        REQUIRE(is_a(EVENT, order.events[i]), INVALID_EVENT_WAIT_LIST);
        REQUIRE(order.events[i]->object.context == queue->object.context, INVALID_CONTEXT);
    }
    return the_system()->failure.kind ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

void command_uses(cl_event command, void *object)
{
    if (!object)
        return;
    Held *held = simtlab_zeroed(sizeof *held);
    *held = (Held){command->held, hold(object)};
    command->held = held;
}

cl_event begin_command(cl_command_queue queue, cl_command_type type, Order order)
{
    static const WorkHooks HOOKS = {.start = start, .finish = finish};
    cl_event event = hold(create_event(queue->object.context, type));
    event->queue = hold(queue);
    event->status = CL_QUEUED;
    event->queued = nanoseconds_now();
    Command *command = simtlab_work_create(the_system(), sizeof *command, &HOOKS);
    command->event = event;
    command->work.stream = queue->number + 1;
    simtlab_work_keep(&event->work, &command->work);
    simtlab_work_after(event->work, queue->last);
    for (cl_uint i = 0; i < order.count; i++) {
        simtlab_work_after(event->work, work_of_event(order.events[i]));
        command_uses(event, order.events[i]);
    }
    return event;
}

void add_part(cl_event command, Work *work)
{
    if (!work)
        return;
    work->stream = command->work->stream;
    simtlab_work_adopt(command->work, work);
    simtlab_work_after_start(work, command->work);
    Part *part = simtlab_zeroed(sizeof *part);
    part->work = work;
    if (command->last_part)
        simtlab_work_after(work, command->last_part->work);
    *(command->last_part ? &command->last_part->next : &command->parts) = part;
    command->last_part = part;
    simtlab_work_submit(work);
}

cl_int wait_for_work(Work *work)
{
    ErrorKind failure = work ? simtlab_process_wait(work) : the_system()->failure.kind;
    return failure ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

cl_int submit_command(cl_event command, Order order, bool blocks)
{
    simtlab_work_keep(&command->queue->last, command->work);
    simtlab_process_queue(command->work);
    cl_int code = blocks ? wait_for_work(command->work) : CL_SUCCESS;
    if (blocks && code == CL_SUCCESS)
        code = command->status;
    if (order.result && code == CL_SUCCESS)
        *order.result = command;
    else
        clReleaseEvent(command);
    return code;
}
