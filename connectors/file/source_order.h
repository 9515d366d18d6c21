// Keeps a log's lines in order when rotation compresses a file that is not yet read to its end.
#pragma once

#include "connectors/file/source_copies.h"

// Between two rounds. A new file that is a copy of one that is gone takes that one's turn, ahead of
// the files that were found in between.
void order_copies(file_table *table);
