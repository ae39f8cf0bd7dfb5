// Timestamped messages for one component, taken in (time, source) order however they were posted.
#ifndef MEMORY_MAILBOX_H
#define MEMORY_MAILBOX_H

#include "memory/clock.h"

typedef struct {
    Time time;
    uint64_t source;
    union {
        void *contents;
        uint64_t number;
    };
} Message;

typedef struct {
    Message *first, *end; // in order
    Time *alarm; // the earliest that its owner has anything to do; posting brings it forward
    Message *room;
    unsigned capacity;
    Arena *arena;
} Mailbox;

// Visits the first few messages whose time is before `until`, and leaves them there. A backlog
// takes longer than a window to clear.
#define EACH_DUE(message, mailbox, until)                                                         \
    for (const Message *message = (mailbox)->first, *last = mailbox_after(mailbox, FEW_MESSAGES); \
         (message) != last && (message)->time < (until); (message)++)

enum { FEW_MESSAGES = 28 };

void mailbox_post(Mailbox *mailbox, Message message);

static inline size_t mailbox_count(const Mailbox *mailbox)
{
    return (size_t)(mailbox->end - mailbox->first);
}

static inline const Message *mailbox_after(const Mailbox *mailbox, size_t count)
{
    return mailbox_count(mailbox) > count ? mailbox->first + count : mailbox->end;
}

static inline Time mailbox_next(const Mailbox *mailbox)
{
    return mailbox->first != mailbox->end ? mailbox->first->time : NEVER;
}

static inline void mailbox_empty(Mailbox *mailbox)
{
    mailbox->first = mailbox->end = mailbox->room;
}

static inline Message mailbox_take(Mailbox *mailbox)
{
    Message message = *mailbox->first++;
    if (mailbox->first == mailbox->end)
        mailbox_empty(mailbox);
    return message;
}

#endif
