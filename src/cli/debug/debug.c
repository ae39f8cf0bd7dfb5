// simtlab debug: `simtlab run`, with a thread that serves the prompt whenever the simulator stops.
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "api/debug/link.h"
#include "cli/debug/prompt.h"
#include "cli/paths.h"

static struct {
    Prompt prompt;
    const char *folder, *address;
    int listener, ended; // the second becomes readable when the program has
    pthread_t thread;
    bool has_stopped, has_quit, has_failed, has_unmatched;
} server;

// False once the simulator has gone on.
static bool exchange(Arena *arena, int link)
{
    unsigned flags;
    const char *text = link_receive(arena, link, &flags);
    if (!text)
        return false;
    fputs(text, stderr);
    server.has_stopped = true;
    server.has_unmatched = flags & LINK_HAS_UNMATCHED;
    server.has_failed |= flags & LINK_COMMAND_FAILED && !server.prompt.was_typed;
    server.has_quit |= flags & LINK_QUITS;
    if (!(flags & LINK_WANTS_COMMAND))
        return false;
    const char *command = server.has_quit ? NULL : prompt_read(&server.prompt, link);
    return link_send(link, 0, command ? command : "quit");
}

// Each of a script's processes has its own simulator, and they take turns at the prompt.
static void *serve(void *unused)
{
    (void)unused;
    struct pollfd ends[] = {{server.listener, POLLIN, 0}, {server.ended, POLLIN, 0}};
    while (poll(ends, 2, -1) < 0 || ends[0].revents) {
        int link = accept4(server.listener, NULL, NULL, SOCK_CLOEXEC);
        if (link < 0)
            break;
        for (bool is_stopped = true; is_stopped;) {
            Arena *arena = arena_create();
            is_stopped = exchange(arena, link);
            arena_destroy(arena);
        }
        close(link);
    }
    close(server.listener);
    return NULL;
}

static void remove_address(void)
{
    if (!server.folder)
        return;
    unlink(server.address);
    rmdir(server.folder);
    server.folder = NULL;
}

// The folder keeps other users out.
static void start_listening(Arena *arena)
{
    static const char NAME[] = "/prompt";
    bool fits = strlen(temporary_folder()) + strlen("/simtlab-XXXXXX") + strlen(NAME) <=
                LONGEST_LINK_ADDRESS;
    server.folder = make_folder_in(arena, fits ? temporary_folder() : "/tmp");
    server.address = arena_format(arena, "%s%s", server.folder, NAME);
    atexit(remove_address);
    server.listener = link_listen(server.address);
    server.ended = eventfd(0, EFD_CLOEXEC);
    if (server.listener < 0 || server.ended < 0)
        refuse("cannot listen at %s: %s", server.address, strerror(errno));
}

void debug_begin(Options *options, const Config *config)
{
    if (simtlab_setting(config, "sim.functional"))
        refuse("the debugger stops a timed run, so it cannot be used with --functional");
    if (!times_every_launch(config) || simtlab_setting(config, "sim.sample"))
        refuse("the debugger follows every warp through a core, so it cannot be used with --%s",
               times_every_launch(config) ? "sample" : "time-kernels");
    server.prompt = prompt_open(options);
    start_listening(options->arena);
    options->recording.debugger = server.address;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGTTIN); // in the background, the prompt waits as any other would
    sigdelset(&all, SIGTTOU);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&server.thread, NULL, serve, NULL) != 0)
        refuse("the host cannot start another thread");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void debug_end(bool by_signal)
{
    eventfd_write(server.ended, 1);
    pthread_join(server.thread, NULL);
    close(server.ended);
    remove_address();
    fflush(stdout);
    const char *left = server.has_quit || by_signal ? NULL : prompt_left_over(&server.prompt);
    if (!server.has_quit && !by_signal)
        fprintf(stderr, "The program has ended%s\n", server.has_stopped ? "" : " with no launch");
    if (left)
        fprintf(stderr, "error: '%s' comes after the program's end\n", left);
    if (server.has_unmatched)
        fputs("error: the code that a pending breakpoint names was never launched\n", stderr);
    server.has_failed |= left || (server.has_unmatched && !server.prompt.was_typed);
    prompt_close(&server.prompt);
}

int command_debug(Options *options)
{
    int status = command_run(options);
    return server.has_failed ? EXIT_REFUSED : status;
}
