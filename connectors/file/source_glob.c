#include "connectors/file/source_glob.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/memory.h"

void path_list_add(path_list *self, char *path) {
    self->items = memory_grow(self->items, &self->capacity, self->count + 1, sizeof *self->items);
    self->items[self->count++] = path;
}

void path_list_free(path_list *self) {
    for (size_t i = 0; i < self->count; i++) free(self->items[i]);
    free(self->items);
    *self = (path_list){};
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash != nullptr ? slash + 1 : path;
}

char *path_directory(const char *path) {
    return text_copy_length(path, (size_t)(path_name(path) - path));
}

// The comma or brace that ends the choice which starts here, or NULL if its name ends first.
static const char *end_of_choice(const char *choice) {
    for (size_t depth = 0; *choice != '\0' && *choice != '/'; choice++) {
        if (depth == 0 && (*choice == ',' || *choice == '}')) return choice;
        if (*choice == '{') depth++;
        if (*choice == '}') depth--;
    }
    return nullptr;
}

// The first brace that opens a list of choices, or NULL. As in a shell, {a} is plain text.
static const char *find_choices(const char *pattern) {
    for (const char *brace = pattern; (brace = strchr(brace, '{')) != nullptr; brace++) {
        const char *first_end = end_of_choice(brace + 1);
        const char *end = first_end;
        while (end != nullptr && *end == ',') end = end_of_choice(end + 1);
        if (end != nullptr && end != first_end) return brace;
    }
    return nullptr;
}

// Of the text before the first wildcard.
static size_t fixed_length(const char *pattern) {
    size_t length = strcspn(pattern, "*?[");
    const char *choices = find_choices(pattern);
    return choices != nullptr && choices < pattern + length ? (size_t)(choices - pattern) : length;
}

bool glob_has_wildcards(const char *pattern) {
    return pattern[fixed_length(pattern)] != '\0';
}

// Returns the first name of a path, which the caller frees, and moves `*path` to the next.
static char *take_name(const char **path) {
    size_t length = strcspn(*path, "/");
    char *name = text_copy_length(*path, length);
    *path += length;
    *path += strspn(*path, "/");
    return name;
}

static bool name_matches(const char *pattern, const char *name) {
    if (strcmp(pattern, name) == 0) return true;
    const char *brace = find_choices(pattern);
    if (brace == nullptr) return fnmatch(pattern, name, FNM_PERIOD) == 0;
    const char *closing = end_of_choice(brace + 1);
    while (*closing == ',') closing = end_of_choice(closing + 1);
    bool matches = false;
    for (const char *choice = brace + 1; !matches && choice <= closing;) {
        int length = (int)(end_of_choice(choice) - choice);
        char *chosen =
            text_format("%.*s%.*s%s", (int)(brace - pattern), pattern, length, choice, closing + 1);
        matches = name_matches(chosen, name);
        free(chosen);
        choice += length + 1;
    }
    return matches;
}

// With `or_above`, it is enough that the pattern matches a directory above the path.
static bool path_matches(const char *pattern, const char *path, bool or_above) {
    if (*pattern == '\0' || *path == '\0') return *pattern == '\0' && (*path == '\0' || or_above);
    const char *pattern_rest = pattern;
    const char *path_rest = path;
    char *wanted = take_name(&pattern_rest);
    char *name = take_name(&path_rest);
    bool matches;
    if (strcmp(wanted, "**") == 0) {
        matches =
            path_matches(pattern_rest, path, or_above) ||
            (name[0] != '.' && (*path_rest == '\0' ? *pattern_rest == '\0'
                                                   : path_matches(pattern, path_rest, or_above)));
    } else {
        matches = name_matches(wanted, name) && path_matches(pattern_rest, path_rest, or_above);
    }
    free(wanted);
    free(name);
    return matches;
}

// An absolute path in which the directories that exist have no links. The caller frees it.
static char *resolve(const char *path) {
    char *directory = path_directory(path);
    char *real = realpath(directory[0] != '\0' ? directory : ".", nullptr);
    if (real == nullptr) {
        for (size_t end = strlen(directory); end > 0 && directory[end - 1] == '/'; end--) {
            directory[end - 1] = '\0';
        }
        real = directory[0] != '\0' ? resolve(directory) : text_copy("");
    }
    const char *name = path_name(path);
    if (strcmp(name, "..") == 0 && strchr(real, '/') != nullptr) *strrchr(real, '/') = '\0';
    bool names_directory = strcmp(name, "..") == 0 || strcmp(name, ".") == 0 || name[0] == '\0';
    char *resolved = names_directory ? text_copy(real) : text_format("%s/%s", real, name);
    free(real);
    free(directory);
    return resolved;
}

static bool resolved_matches(const char *pattern, const char *path, bool or_above) {
    char *real_pattern = resolve(pattern);
    char *real_path = resolve(path);
    bool matches = path_matches(real_pattern, real_path, or_above);
    free(real_pattern);
    free(real_path);
    return matches;
}

// A pattern with no slash is for the last name alone.
static bool is_excluded(const options *given, const char *path) {
    for (const option *each = nullptr; (each = option_next(given, "exclude", each)) != nullptr;) {
        bool whole = strchr(each->text, '/') != nullptr;
        if (whole ? resolved_matches(each->text, path, true)
                  : name_matches(each->text, path_name(path))) {
            return true;
        }
    }
    return false;
}

// Whether a search for the pattern would turn back at one of the directories above the path.
static bool lies_in_excluded(const options *given, const char *pattern, const char *path) {
    char *fixed = text_copy_length(pattern, fixed_length(pattern));
    char *top = path_directory(fixed);
    char *real_top = resolve(top);
    char *real = resolve(path);
    bool excluded = false;
    for (char *slash; !excluded && (slash = strrchr(real, '/')) > real + strlen(real_top);) {
        *slash = '\0';
        excluded = is_excluded(given, real);
    }
    free(fixed);
    free(top);
    free(real_top);
    free(real);
    return excluded;
}

bool glob_covers(const options *given, const char *path) {
    if (is_excluded(given, path)) return false;
    for (const option *each = nullptr; (each = option_next(given, "path", each)) != nullptr;) {
        if (!resolved_matches(each->text, path, false)) continue;
        if (!glob_has_wildcards(each->text) || !lies_in_excluded(given, each->text, path)) {
            return true;
        }
    }
    return false;
}

typedef struct search {
    const options *given;
    path_list *found;
    path_list *searched;
    error *err;
} search;

static bool search_below(search *self, const char *directory, const char *pattern);

static bool enter(search *self, const char *directory, const char *name, const char *rest,
                  bool by_wildcard) {
    char *path = text_format("%s%s", directory, name);
    bool is_last = *rest == '\0';
    bool done = true;
    if ((is_last || by_wildcard) && is_excluded(self->given, path)) {
        free(path);
    } else if (is_last) {
        path_list_add(self->found, path);
    } else {
        char *inner = text_format("%s/", path);
        done = search_below(self, inner, rest);
        free(inner);
        free(path);
    }
    return done;
}

// `**` follows no links, which could lead in a circle.
static bool is_real_directory(DIR *listing, const struct dirent *entry) {
    struct stat status;
    if (entry->d_type != DT_UNKNOWN) return entry->d_type == DT_DIR;
    int parent = dirfd(listing);
    return parent >= 0 && fstatat(parent, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

// With no `wanted`, it lists the directories that `**` enters.
static bool list_names(search *self, const char *directory, const char *wanted, path_list *out) {
    const char *place = directory[0] != '\0' ? directory : ".";
    DIR *listing = opendir(place);
    if (listing == nullptr) {
        return errno == ENOENT || errno == ENOTDIR ||
               error_system(self->err, "cannot list %s", place);
    }
    for (const struct dirent *entry; (entry = readdir(listing)) != nullptr;) {
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) continue;
        if (wanted != nullptr ? name_matches(wanted, name)
                              : name[0] != '.' && is_real_directory(listing, entry)) {
            path_list_add(out, text_copy(name));
        }
    }
    closedir(listing);
    path_list_add(self->searched, text_copy(place));
    return true;
}

static bool exists(const char *directory, const char *name) {
    struct stat status;
    char *path = text_format("%s%s", directory, name);
    bool found = lstat(path, &status) == 0;
    free(path);
    return found;
}

static bool search_below(search *self, const char *directory, const char *pattern) {
    const char *rest = pattern;
    char *wanted = take_name(&rest);
    bool deep = strcmp(wanted, "**") == 0;
    bool done;
    if (!glob_has_wildcards(wanted) || (!deep && exists(directory, wanted))) {
        if (*rest == '\0') path_list_add(self->searched, text_format("%s.", directory));
        done = enter(self, directory, wanted, rest, false);
    } else {
        path_list names = {};
        done = (!deep || search_below(self, directory, *rest != '\0' ? rest : "*")) &&
               list_names(self, directory, deep ? nullptr : wanted, &names);
        for (size_t i = 0; done && i < names.count; i++) {
            done = enter(self, directory, names.items[i], deep ? pattern : rest, true);
        }
        path_list_free(&names);
    }
    free(wanted);
    return done;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bool glob_expand(const char *pattern, const options *given, path_list *found, path_list *searched,
                 error *err) {
    size_t first = found->count;
    search state = {given, found, searched, err};
    if (!search_below(&state, pattern[0] == '/' ? "/" : "", pattern + strspn(pattern, "/"))) {
        return false;
    }
    if (found->count > first) {
        qsort(found->items + first, found->count - first, sizeof *found->items, compare_paths);
    }
    return true;
}
