// Recognises a new file as the contents of a known one, so that they are not read twice: a rotated
// file that was compressed, a copy made before truncation, or a file replaced by a longer version.
#pragma once

#include "connectors/file/source_index.h"
#include "connectors/file/source_table.h"

// Zeroed, it is ready. It indexes the table when first asked, and keeps that until it is reset.
typedef struct copy_finder {
    file_index by_path; // the last file at each path that has been read from
    file_index by_head; // of those that are gone
    bool has_head_of[FINGERPRINT_HEAD_BYTES + 1];
    bool any_gone;
} copy_finder;

void copy_finder_reset(copy_finder *self);

// Each takes an open file that has not been read from, and compares only the first bytes.
// A file that is gone, and whose place this one may carry on from; or NULL.
input_file *copy_finder_find_gone(copy_finder *self, const file_table *table,
                                  const input_file *file);
// Whether it looks like a copy of a file that is still there, and so may be about to replace it.
bool copy_finder_has_living(copy_finder *self, const file_table *table, const input_file *file);
