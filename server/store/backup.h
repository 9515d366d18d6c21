// Copies of the store.
#pragma once

#include "base/error.h"

// Writes the store as of one commit to a new file that only its owner can read, while writers go
// on. The file appears whole or not at all, and replaces nothing.
bool store_back_up(const char *directory, const char *path, error *err);
// The part of that which refuses a name.
bool store_check_backup_path(const char *path, error *err);
