// How one sink's events are encoded. All workers share it: the settings never change, and the
// functions lock.
//
// A CSV file with no given columns takes them from its first event in output order. A worker may
// therefore propose columns only while all earlier batches are delivered; it confirms them once the
// event has passed, or withdraws them.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/notes.h"
#include "codec/csv.h"
#include "codec/format.h"

typedef struct sink_form {
    format format;  // FORMAT_AUTO: by each target's extension
    char delimiter; // 0: the format's own
    bool header;
    bool guard_formulas;
    bool takes_bytes;
    bool wants_envelopes;
    bool wants_origins; // in them
    cells columns;      // as given; with none, each target's are inferred
    atomic_bool
        *filled; // by given column: some event has had it; one more says that there was a row
    bool (*check_target)(const char *target, size_t length, error *err);

    pthread_mutex_t lock;
    void *inferred; // a search tree, by target
    notes unsaved;
} sink_form;

// Once the settings are filled in. Takes the inferred columns that earlier runs saved.
void sink_form_init(sink_form *self, const notes *saved);
void sink_form_free(sink_form *self);

// `target` is NULL for a sink that has only one.
format sink_form_format(const sink_form *self, const char *target);
char sink_form_delimiter(const sink_form *self, format kind);
// NULL if they are not known yet. Once confirmed, they stay in place until the form is freed.
const cells *sink_form_columns(sink_form *self, const char *target, bool with_proposed);
const cells *sink_form_propose(sink_form *self, const char *target, const cells *names);
void sink_form_settle(sink_form *self, const char *target, bool confirmed);
// Replaces `out` with the header row, if the target has one.
void sink_form_header(sink_form *self, const char *target, format kind, buffer *out);
// Moves the columns confirmed since the last call to `out`.
void sink_form_take_unsaved(sink_form *self, notes *out);
