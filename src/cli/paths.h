// The names of files and folders.
#ifndef CLI_PATHS_H
#define CLI_PATHS_H

#include "base/config.h"

// These three refuse if there is no such folder, or it cannot be made.
const char *working_folder(Arena *arena);
// For a program that may change its folder. A link such as /dev/fd/3 stays as it is.
const char *absolute_path(Arena *arena, const char *path);
// Private, and named simtlab-XXXXXX.
const char *make_folder_in(Arena *arena, const char *parent);

// $TMPDIR, or /tmp.
const char *temporary_folder(void);
const char *path_from(Arena *arena, const char *folder, const char *path);
// Such as /dev/stdout or /dev/fd/3. Its number, or -1.
int descriptor_named(const char *path);
bool names_descriptor(const char *path);
// Both exist, and are one file. A terminal or /dev/null can serve many uses, so is never that.
bool is_same_file(const char *a, const char *b);
// All but those that start with a dot. None if there is no such folder.
Words names_in(Arena *arena, const char *folder);

#endif
