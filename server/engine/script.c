#include "engine/script.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

enum { MAX_SCRIPT_BYTES = 64 * 1024 * 1024 };

char *script_name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    const char *file_name = slash != nullptr ? slash + 1 : path;
    const char *dot = strrchr(file_name, '.');
    return text_copy_length(file_name,
                            dot > file_name ? (size_t)(dot - file_name) : strlen(file_name));
}

bool script_read(script *self, error *err) {
    const char *path = self->version.path;
    const char *directory = *path != '/' ? self->version.directory : nullptr;
    if (self->name == nullptr) self->name = script_name_of(path);
    char *full_path =
        directory != nullptr ? text_format("%s/%s", directory, path) : text_copy(path);
    FILE *file = fopen(full_path, "rbe");
    if (file == nullptr) error_system(err, "cannot read %s", path);
    free(full_path);
    if (file == nullptr) return false;
    buffer *text = &self->version.text;
    while (!feof(file) && !ferror(file) && text->length <= MAX_SCRIPT_BYTES) {
        char *room = buffer_reserve(text, BUFSIZ);
        text->length += fread(room, 1, BUFSIZ, file);
    }
    bool read = !ferror(file) || error_system(err, "cannot read %s", path);
    fclose(file);
    return read && (text->length <= MAX_SCRIPT_BYTES || error_set(err, "%s is over 64 MiB", path));
}

void script_add_parameter(script *self, const char *setting) {
    size_t name_length = strcspn(setting, "=");
    const char *value = setting + name_length + (setting[name_length] == '=');
    char *name = text_copy_length(setting, name_length);
    notes_set(&self->version.parameters, name, value, strlen(value));
    free(name);
}

void script_copy(script *self, const script *original) {
    const script_version *from = &original->version;
    script_version *to = &self->version;
    self->has_modules = true;
    to->path = text_copy(from->path);
    to->directory = from->directory != nullptr ? text_copy(from->directory) : nullptr;
    buffer_append(&to->text, from->text.data, from->text.length);
    notes_merge(&to->modules, &from->modules);
    notes_merge(&to->parameters, &from->parameters);
}

void script_free(script *self) {
    free(self->name);
    script_version_free(&self->version);
}

bool script_enter_directory(const script *self, error *err) {
    const char *directory = self->version.directory;
    return directory == nullptr || chdir(directory) == 0 ||
           error_system(err, "cannot enter %s, where the script was loaded", directory);
}
