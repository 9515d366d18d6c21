// Works out the delimiter, the line end and the header's place from the first rows of a table.
#pragma once

#include "codec/framer.h"

typedef struct csv_sample {
    const char *text;
    size_t length;
    uint64_t first_line;
    format kind;
    frame_end end; // FRAME_MORE if the sample has its full size
} csv_sample;

typedef enum dialect_result {
    DIALECT_FOUND,
    DIALECT_UNSURE,    // too few rows have come; never for a full sample or at FRAME_END
    DIALECT_AMBIGUOUS, // `err` names the option that settles it
} dialect_result;

// `out->delimiter` is the one that the input declares, or 0.
dialect_result dialect_detect(const csv_sample *sample, const framing *settings, csv_dialect *out,
                              error *err);
