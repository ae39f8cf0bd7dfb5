#include "cli/debug/editor.h"

#include <editline/readline.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "base/bits.h"

// For libedit's callbacks, which are given nothing of ours.
static Editing editing;
static bool is_cancelled, has_ended;

int read_byte(int input, int link)
{
    struct pollfd ends[] = {{input, POLLIN, 0}, {link, POLLIN, 0}};
    unsigned char byte;
    bool is_there = poll(ends, 2, link < 0 ? 0 : -1) > 0 && !ends[1].revents;
    return is_there && read(input, &byte, 1) == 1 ? byte : EOF;
}

// Before the prompt shows, so that no key is taken for the terminal's own. Ctrl-C then abandons the
// line; as a signal it would reach the program.
static int take_terminal(void)
{
    struct termios mode;
    rl_prep_terminal(1);
    if (tcgetattr(editing.input, &mode) != 0)
        return 0;
    mode.c_cc[VINTR] = _POSIX_VDISABLE;
    return tcsetattr(editing.input, TCSANOW, &mode);
}

static int read_key(FILE *unused)
{
    (void)unused;
    mbstate_t state = {0};
    wchar_t key = '?';
    for (size_t length = (size_t)-2; length == (size_t)-2;) {
        int byte = read_byte(editing.input, editing.link);
        has_ended = byte == EOF;
        is_cancelled = byte == CTRL('c');
        if (has_ended || is_cancelled)
            return '\n';
        length = mbrtowc(&key, &(char){(char)byte}, 1, &state);
    }
    return key;
}

static char *next_completion(const char *start, int state)
{
    static Words words;
    static unsigned next;
    if (state == 0) {
        Arena *arena = editing.arena;
        size_t before = (size_t)rl_point - smaller(strlen(start), (size_t)rl_point);
        words = editing.completions(arena, arena_text(arena, rl_line_buffer, before));
        next = 0;
    }
    while (next < words.count)
        if (strncmp(words.items[next++], start, strlen(start)) == 0)
            return strdup(words.items[next - 1]);
    return NULL;
}

static void start_editor(int input)
{
    rl_readline_name = "simtlab";
    rl_instream = fdopen(input, "r");
    rl_outstream = stderr;
    rl_catch_signals = rl_catch_sigwinch = 0;
    // Its declared type differs between versions of libedit.
    rl_pre_input_hook = (__typeof__(rl_pre_input_hook))(void (*)(void))take_terminal;
    rl_getc_function = read_key;
    rl_completion_entry_function = next_completion;
}

char *edit_line(const Editing *wanted)
{
    locale_t users = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    locale_t before = uselocale(users);
    struct termios mode;
    bool has_mode = tcgetattr(wanted->input, &mode) == 0;
    if (!editing.arena)
        start_editor(wanted->input);
    editing = *wanted;
    char *typed = NULL;
    do {
        free(typed);
        is_cancelled = has_ended = false;
        typed = readline(wanted->prompt);
        if (has_mode)
            tcsetattr(wanted->input, TCSANOW, &mode);
    } while (is_cancelled);
    char *line = typed && !has_ended ? arena_format(wanted->arena, "%s", typed) : NULL;
    if (line && *line)
        add_history(line);
    if (!typed)
        fputs("quit\n", stderr);
    free(typed);
    uselocale(before);
    if (users)
        freelocale(users);
    return line;
}
