// A script as the user gave it. Every worker loads this same text, and these same modules.
#pragma once

#include "script/guard_parts.h"
#include "store/versions.h"

// It starts zeroed, and must not move while a program has it.
typedef struct script {
    char *name; // of the pipeline
    script_version version;
    bool has_modules; // they are in `version`; otherwise the first program reads them from disk
    bool is_served;   // a server stores it, and reports its steps' counts
    guard_pool pool;
} script;

// The file's stem. The caller frees it.
char *script_name_of(const char *path);
// Reads the text from `version.path`. Without a name, the pipeline takes the file's stem.
bool script_read(script *self, error *err);
// `setting` is "name=value".
void script_add_parameter(script *self, const char *setting);
// Has relative paths resolve as they did for the command that loaded it.
bool script_enter_directory(const script *self, error *err);
// Of one that has been loaded, for VMs that count no steps and have a `memory` of their own.
void script_copy(script *self, const script *original);
void script_free(script *self);
