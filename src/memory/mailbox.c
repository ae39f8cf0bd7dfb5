#include "memory/mailbox.h"

#include <string.h>

static bool before(const Message *a, const Message *b)
{
    return a->time != b->time ? a->time < b->time : a->source < b->source;
}

static void make_room(Mailbox *mailbox)
{
    size_t count = mailbox_count(mailbox);
    if (!mailbox->room || 2 * count >= mailbox->capacity)
        mailbox->room = simtlab_grow(mailbox->arena, NULL, &mailbox->capacity, sizeof(Message));
    if (count)
        memmove(mailbox->room, mailbox->first, count * sizeof(Message));
    mailbox->first = mailbox->room;
    mailbox->end = mailbox->room + count;
}

// Messages come nearly in order, so the place for one is near the end.
void mailbox_post(Mailbox *mailbox, Message message)
{
    if (!mailbox->room || mailbox->end == mailbox->room + mailbox->capacity)
        make_room(mailbox);
    Message *place = mailbox->end++;
    for (; place > mailbox->first && before(&message, place - 1); place--)
        *place = place[-1];
    *place = message;
    *mailbox->alarm = smaller(*mailbox->alarm, message.time);
}
