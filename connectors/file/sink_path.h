// Names of output files, relative to the sink's directory. Callers free the strings they are given.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "connectors/file/sink_sync.h"

// Refuses a computed path that could leave the directory, or that no file could have.
bool sink_path_check(const char *path, size_t length, error *err);
// Drops empty and "." parts, so that one file has one name.
char *sink_path_normal(const char *path);
const char *sink_path_base(const char *name);

// Opens the directory that holds `name`, following no symbolic link below `root_fd`. Each directory
// on the way is added to `unsynced`, unless that is NULL. Gives -1 and sets errno on failure.
int sink_path_open_parent(int root_fd, const char *name, bool create, sync_set *unsynced);

// Piece 7 of "logs/a.csv.gz" is "logs/a-000000007.csv.gz", or with a period (from 0; -1 for none)
// "logs/a-000000007-20240131T120000Z.csv.gz". While it is written it is "logs/.NAME.part".
char *sink_path_piece(const char *series, uint64_t number, int64_t period_start_ms);
char *sink_path_part(const char *piece);
// NULL if `name` is not that of a part.
char *sink_path_piece_of_part(const char *name);
// NULL if `name` is that of neither a piece nor its part.
char *sink_path_series(const char *name, uint64_t *number);
