#include "gpu/dispatch/descriptions.h"

#include "core/errands.h"
#include "core/hidden_memory.h"
#include "core/pipeline.h"

enum { DESCRIPTIONS = 1 << 20 }; // that have addresses of their own, a sector each

struct Description {
    Errand errand;
    Dispatcher *dispatcher;
    Claim *claim;
    unsigned core;
    Footprint footprint;
    RequestKind kind; // of the errand
    bool is_away, is_wanted;
};

static void answer(Client *client)
{
    errand_answer((Errand *)client);
}

static void take_reply(Client *client, const Request *request)
{
    (void)request;
    answer(client);
}

static void send_request(Client *client)
{
    const Description *description = (Description *)client;
    Core *core = description->errand.core;
    if (client_fixed_latency(core)) {
        client->wake = answer;
        client_wake_at(core, client, core->now + client_fixed_latency(core));
    } else if (!client_send(core, client, description->kind, &description->footprint)) {
        client_wake_at(core, client, core->now + 1);
    }
}

static void hear_answer(Errand *errand, uint64_t now);

static void send_errand(Description *description, RequestKind kind, uint64_t now)
{
    description->errand = (Errand){{send_request, take_reply}, .answered = hear_answer};
    description->kind = kind;
    description->is_away = true;
    dispatcher_send_errand(description->dispatcher, &description->errand, description->core, now);
}

static void hear_answer(Errand *errand, uint64_t now)
{
    Description *description = (Description *)errand;
    description->is_away = false;
    if (description->kind == REQUEST_READ)
        description->claim->description = NULL;
    else if (description->is_wanted)
        send_errand(description, REQUEST_READ, now);
}

void description_write(Dispatcher *dispatcher, Claim *claim, unsigned core, uint64_t now)
{
    uint64_t address = DESCRIPTION_START + claim->grid->launch.number % DESCRIPTIONS * SECTOR_BYTES;
    unsigned sector = address % LINE_BYTES / SECTOR_BYTES;
    Description *description = claim->description = NEW(claim->grid->arena, Description);
    *description = (Description){.dispatcher = dispatcher,
                                 .claim = claim,
                                 .core = core,
                                 .footprint = {address / LINE_BYTES, .sectors = 1U << sector}};
    description->footprint.bytes[sector] = UINT32_MAX;
    send_errand(description, REQUEST_WRITE, now);
}

void description_read(Description *description, uint64_t now)
{
    description->is_wanted = true;
    if (!description->is_away)
        send_errand(description, REQUEST_READ, now);
}
