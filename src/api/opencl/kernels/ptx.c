// Finishes clang's PTX. The library loads from a parameter that clang knows nothing of. That goes
// first in each kernel, so that a function which was not inlined finds it at a fixed address.
#include <inttypes.h>
#include <string.h>

#include "api/opencl/kernels/parts.h"
#include "base/printout.h"

typedef struct {
    FILE *output;
    bool in_kernel, in_call;
} Editor;

static bool starts_with(const char *line, const char *start)
{
    return strncmp(line, start, strlen(start)) == 0;
}

// Nothing refers to these labels. clang 14 puts them, and positions, even in the middle of a call.
// Code that it gives line zero keeps the line before.
static bool is_for_debugging(const Editor *editor, const char *line)
{
    if (starts_with(line, "\t.loc\t"))
        return editor->in_call || starts_with(strchrnul(line, ' '), " 0 ");
    return starts_with(line, "Ltmp") || starts_with(line, "Lfunc_");
}

static void edit_line(Editor *editor, const char *line)
{
    bool is_entry = *line == '.' && strstr(line, ".entry ");
    if (is_entry || (*line == '.' && strstr(line, ".func ")))
        editor->in_kernel = is_entry;
    editor->in_call = (editor->in_call || starts_with(line, "\tcall")) && !strchr(line, ';');
    char result[32];
    char offset[4];
    if (is_entry)
        fprintf(editor->output, "%.*s(\n\t.param .align 4 .b8 __implicit[%zu]%s\n",
                (int)strcspn(line, "("), line, sizeof(ClcImplicit), strstr(line, "()") ? ")" : ",");
    else if (!editor->in_kernel &&
             sscanf(line, " ld.param.u32 %31s [__implicit+%3[0-9]", result, offset) == 2)
        fprintf(editor->output, "\tld.u32 %s [%#" PRIx64 "+%s];\n", result,
                window_base(SPACE_PARAM), offset);
    else if (!is_for_debugging(editor, line))
        fprintf(editor->output, "%s\n", line);
}

Bytes clc_finish_ptx(Arena *arena, Bytes output)
{
    Printout *printout = printout_open(arena);
    Editor editor = {.output = printout->file};
    char *rest = arena_text(arena, (const char *)output.bytes, output.size);
    for (const char *line; (line = strsep(&rest, "\n"));)
        edit_line(&editor, line);
    const char *text = printout_close(printout);
    return (Bytes){(const uint8_t *)text, strlen(text)};
}
