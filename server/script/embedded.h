// The Lua modules under lua/, as the build put them into the binary.
#pragma once

#include <stddef.h>

typedef struct embedded_module {
    const char *name;
    size_t length;
    const char *bytecode;
} embedded_module;

// Ends with a zeroed entry.
extern const embedded_module EMBEDDED_MODULES[];
