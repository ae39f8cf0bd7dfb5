#include "cli/debug/prompt.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "api/debug/debugger.h"
#include "base/text.h"
#include "cli/debug/editor.h"
#include "cli/flags.h"

#define PROMPT "(simtlab) "

enum { LONGEST_COMMAND = 1 << 16 };

static bool is_command(const char *line)
{
    return !strchr("#", line[strspn(line, " \t\r")]);
}

static void add_script(Prompt *prompt, const char *path)
{
    Error error;
    char *rest = read_text_file(prompt->arena, path, &error);
    if (!rest)
        refuse("%s", error.message);
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (is_command(line))
            PUSH(prompt->arena, prompt->script, line);
}

static void replace_input(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || dup2(file, STDIN_FILENO) < 0)
        refuse("cannot read %s: %s", path, strerror(errno));
    if (file != STDIN_FILENO)
        close(file);
}

// A terminal is shared, since the prompt reads only while the program is stopped.
Prompt prompt_open(const Options *options)
{
    Prompt prompt = {.arena = arena_create(), .input = -1};
    EACH (source, options->debugging.sources)
        if (source->is_file)
            add_script(&prompt, source->text);
        else
            PUSH(prompt.arena, prompt.script, source->text);
    if (!options->debugging.batch)
        prompt.input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
    prompt.is_terminal = isatty(prompt.input);
    if (options->debugging.input)
        replace_input(options->debugging.input);
    else if (prompt.input >= 0 && !prompt.is_terminal)
        replace_input("/dev/null");
    return prompt;
}

void prompt_close(Prompt *prompt)
{
    if (prompt->input >= 0)
        close(prompt->input);
    arena_destroy(prompt->arena);
}

static char *read_plainly(Prompt *prompt, int link)
{
    ARRAY(char) line = {0};
    int byte;
    while ((byte = read_byte(prompt->input, link)) != EOF && byte != '\n')
        if (line.count < LONGEST_COMMAND)
            PUSH(prompt->arena, line, (char)byte);
    PUSH(prompt->arena, line, '\0');
    return byte == EOF && line.count == 1 ? NULL : line.items;
}

const char *prompt_read(Prompt *prompt, int link)
{
    bool is_scripted = prompt->next < prompt->script.count;
    prompt->was_typed = !is_scripted && prompt->is_terminal;
    if (prompt->was_typed && isatty(STDERR_FILENO))
        return edit_line(
            &(Editing){prompt->arena, PROMPT, prompt->input, link, debugger_completions});
    if (prompt->was_typed)
        fputs(PROMPT, stderr);
    const char *line = is_scripted          ? prompt->script.items[prompt->next++]
                       : prompt->input >= 0 ? read_plainly(prompt, link)
                                            : NULL;
    if (line && !prompt->was_typed)
        fprintf(stderr, PROMPT "%s\n", line);
    return line;
}

const char *prompt_left_over(Prompt *prompt)
{
    for (;;) {
        const char *line = prompt->next < prompt->script.count
                               ? prompt->script.items[prompt->next++]
                           : prompt->input >= 0 && !prompt->is_terminal ? read_plainly(prompt, -1)
                                                                        : NULL;
        if (!line)
            return NULL;
        line = trim_text(prompt->arena, line, line + strlen(line));
        if (is_command(line))
            return strncmp("quit", line, strlen(line)) == 0 || strcmp(line, "exit") == 0 ? NULL
                                                                                         : line;
    }
}
