// Finds the paths that a source's `path` and `exclude` options name. `*`, `?`, `[...]` and `{a,b}`
// match within a name, and `**` any number of directories. A name that exists is never a pattern.
#pragma once

#include "base/error.h"
#include "connectors/options.h"

typedef struct path_list {
    char **items;
    size_t count;
    size_t capacity;
} path_list;

// Takes over `path`.
void path_list_add(path_list *self, char *path);
void path_list_free(path_list *self);

// Appends what `pattern` matches to `found`, in sorted order, and the directories whose entries
// decided that to `searched`. What is found may be of any file type, or gone again.
bool glob_expand(const char *pattern, const options *given, path_list *found, path_list *searched,
                 error *err);
// Whether some pattern would match the path, if a file were there. Any thread may call.
bool glob_covers(const options *given, const char *path);
bool glob_has_wildcards(const char *pattern);

const char *path_name(const char *path);
// The caller frees it. It is "" for a path with no directory, and otherwise ends with a slash.
char *path_directory(const char *path);
