#include "script/sink_form.h"

#include <search.h>
#include <stdlib.h>

#include "base/memory.h"

typedef struct inferred_columns {
    char *target;
    cells names;
    bool confirmed;
} inferred_columns;

static int compare_targets(const void *left, const void *right) {
    return strcmp(((const inferred_columns *)left)->target,
                  ((const inferred_columns *)right)->target);
}

static void free_inferred(void *item) {
    inferred_columns *columns = item;
    free(columns->target);
    cells_free(&columns->names);
    free(columns);
}

static inferred_columns *find(sink_form *self, const char *target) {
    inferred_columns wanted = {.target = (char *)(target != nullptr ? target : "")};
    inferred_columns **found = tfind(&wanted, &self->inferred, compare_targets);
    return found != nullptr ? *found : nullptr;
}

static inferred_columns *add(sink_form *self, const char *target) {
    inferred_columns *added = memory_zeroed(1, sizeof *added);
    added->target = text_copy(target != nullptr ? target : "");
    tsearch(added, &self->inferred, compare_targets);
    return added;
}

static void write_row(buffer *out, const cells *names, char delimiter, bool guard_formulas) {
    for (size_t i = 0; i < names->count; i++) {
        size_t length;
        const char *name = cells_get(names, i, &length);
        if (i > 0) buffer_append_byte(out, delimiter);
        csv_write_cell(out, name, length, delimiter, guard_formulas);
    }
}

void sink_form_init(sink_form *self, const notes *saved) {
    pthread_mutex_init(&self->lock, nullptr);
    self->filled = memory_zeroed(self->columns.count + 1, sizeof *self->filled);
    note columns;
    for (size_t cursor = 0; notes_next(saved, &cursor, &columns);) {
        inferred_columns *added = add(self, columns.key);
        added->confirmed = true;
        csv_split(&added->names, columns.value, columns.length, ',', &(error){});
    }
}

void sink_form_free(sink_form *self) {
    tdestroy(self->inferred, free_inferred);
    cells_free(&self->columns);
    free((void *)self->filled);
    notes_free(&self->unsaved);
    pthread_mutex_destroy(&self->lock);
}

format sink_form_format(const sink_form *self, const char *target) {
    format kind = self->format == FORMAT_AUTO && target ? format_of_path(target) : self->format;
    return kind == FORMAT_AUTO ? FORMAT_JSONL : kind;
}

char sink_form_delimiter(const sink_form *self, format kind) {
    if (self->delimiter != 0) return self->delimiter;
    return kind == FORMAT_TSV ? '\t' : ',';
}

const cells *sink_form_columns(sink_form *self, const char *target, bool with_proposed) {
    if (self->columns.count > 0) return &self->columns;
    pthread_mutex_lock(&self->lock);
    const inferred_columns *found = find(self, target);
    const cells *names = found && (found->confirmed || with_proposed) ? &found->names : nullptr;
    pthread_mutex_unlock(&self->lock);
    return names;
}

const cells *sink_form_propose(sink_form *self, const char *target, const cells *names) {
    pthread_mutex_lock(&self->lock);
    inferred_columns *added = add(self, target);
    cells_copy(&added->names, names);
    pthread_mutex_unlock(&self->lock);
    return &added->names;
}

void sink_form_settle(sink_form *self, const char *target, bool confirmed) {
    pthread_mutex_lock(&self->lock);
    inferred_columns *proposed = find(self, target);
    if (confirmed) {
        buffer row = {};
        proposed->confirmed = true;
        write_row(&row, &proposed->names, ',', false);
        notes_set(&self->unsaved, proposed->target, row.data, row.length);
        buffer_free(&row);
    } else {
        tdelete(proposed, &self->inferred, compare_targets);
        free_inferred(proposed);
    }
    pthread_mutex_unlock(&self->lock);
}

void sink_form_header(sink_form *self, const char *target, format kind, buffer *out) {
    out->length = 0;
    if (!self->header || !format_has_columns(kind)) return;
    const cells *names = sink_form_columns(self, target, false);
    if (names == nullptr) return;
    write_row(out, names, sink_form_delimiter(self, kind), self->guard_formulas);
    csv_end_row(out, 0);
}

void sink_form_take_unsaved(sink_form *self, notes *out) {
    pthread_mutex_lock(&self->lock);
    notes_merge(out, &self->unsaved);
    notes_clear(&self->unsaved);
    pthread_mutex_unlock(&self->lock);
}
