// The journal of keyed state. A chunk is a run of rows: the keyspace, the key's length and one more
// than the value's (0 for a deletion) as varints, then the key and the value.
#include <stdlib.h>
#include <xxhash.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/varint.h"
#include "store/internal.h"
#include "store/keyed.h"

enum { CHUNK_BYTES = 512 * 1024, ROWS_AHEAD = 8, FIRST_SLOTS = 1024 };

static void pack_row(buffer *out, const state_row *row) {
    varint_write(out, (uint64_t)row->keyspace);
    varint_write(out, row->key_length);
    varint_write(out, row->value != nullptr ? row->value_length + 1 : 0);
    buffer_append(out, row->key, row->key_length);
    if (row->value != nullptr) buffer_append(out, row->value, row->value_length);
}

static state_row unpack_row(value_reader *from) {
    state_row row = {.keyspace = (int64_t)varint_read(from)};
    row.key_length = (uint32_t)varint_read(from);
    uint32_t value_mark = (uint32_t)varint_read(from);
    row.key = value_take_bytes(from, row.key_length);
    if (row.key == nullptr) return (state_row){.key = ""};
    if (value_mark == 0) return row;
    row.value_length = value_mark - 1;
    row.value = value_take_bytes(from, row.value_length);
    return row;
}

bool store_journal_rows(store *self, const char *pipeline, const state_row *rows, size_t count,
                        error *err) {
    buffer chunk = {};
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        if (i + ROWS_AHEAD < count) __builtin_prefetch(rows[i + ROWS_AHEAD].key);
        pack_row(&chunk, &rows[i]);
        if (chunk.length < CHUNK_BYTES && i + 1 < count) continue;
        done = sql_change(self, "INSERT INTO journal (pipeline, rows) VALUES (?, ?)",
                          SQL_VALUES(SQL_TEXT(pipeline), SQL_BLOB(chunk.data, chunk.length)), err);
        chunk.length = 0;
    }
    buffer_free(&chunk);
    return done;
}

bool store_clear_journal(store *self, const char *pipeline, error *err) {
    return sql_change(self, "DELETE FROM journal WHERE pipeline = ?",
                      SQL_VALUES(SQL_TEXT(pipeline)), err);
}

// A hash set of the rows kept so far.
typedef struct gathering {
    journal_rows *out;
    int64_t keyspace;
    struct kept_row {
        uint64_t hash;
        size_t start; // in `packed`, plus one; 0 if the slot is free
    } *slots;
    size_t capacity;
    bool damaged;
} gathering;

static state_row row_at(const buffer *packed, size_t start) {
    return unpack_row(&(value_reader){packed->data + start, packed->data + packed->length});
}

static struct kept_row *find_slot(const gathering *self, uint64_t hash, const state_row *row) {
    for (size_t at = hash;; at++) {
        struct kept_row *slot = &self->slots[at & (self->capacity - 1)];
        if (slot->start == 0) return slot;
        if (slot->hash != hash || row == nullptr) continue;
        state_row kept = row_at(&self->out->packed, slot->start - 1);
        if (kept.keyspace == row->keyspace &&
            bytes_compare(kept.key, kept.key_length, row->key, row->key_length) == 0) {
            return slot;
        }
    }
}

static void grow_slots(gathering *self) {
    gathering old = *self;
    self->capacity = old.capacity > 0 ? 2 * old.capacity : FIRST_SLOTS;
    self->slots = memory_zeroed(self->capacity, sizeof *self->slots);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].start != 0) *find_slot(self, old.slots[i].hash, nullptr) = old.slots[i];
    }
    free(old.slots);
}

// Chunks come newest first, and none holds a key twice.
static void gather_chunk(void *context, sqlite3_stmt *chunk) {
    gathering *self = context;
    const char *bytes = sqlite3_column_blob(chunk, 0);
    value_reader from = {bytes, bytes + sqlite3_column_bytes(chunk, 0)};
    while (from.at < from.end && !self->damaged) {
        state_row row = unpack_row(&from);
        self->damaged = from.damaged;
        if (self->damaged || (self->keyspace != 0 && row.keyspace != self->keyspace)) continue;
        if (2 * self->out->count >= self->capacity) grow_slots(self);
        uint64_t hash = XXH3_64bits_withSeed(row.key, row.key_length, (uint64_t)row.keyspace);
        struct kept_row *slot = find_slot(self, hash, &row);
        if (slot->start != 0) continue;
        *slot = (struct kept_row){hash, self->out->packed.length + 1};
        pack_row(&self->out->packed, &row);
        self->out->count++;
    }
}

bool store_read_journal(store *self, const char *pipeline, int64_t keyspace, journal_rows *out,
                        error *err) {
    gathering gathered = {out, keyspace};
    pthread_mutex_lock(&self->mutex);
    bool read = sql_query(self, "SELECT rows FROM journal WHERE pipeline = ? ORDER BY id DESC",
                          SQL_VALUES(SQL_TEXT(pipeline)), gather_chunk, &gathered, err);
    pthread_mutex_unlock(&self->mutex);
    free(gathered.slots);
    out->rows = memory_resize(nullptr, out->count, sizeof(state_row));
    value_reader from = {out->packed.data, buffer_text(&out->packed) + out->packed.length};
    for (size_t i = 0; i < out->count; i++) out->rows[i] = unpack_row(&from);
    return read && (!gathered.damaged || error_set(err, "%s: its journal is damaged", self->path));
}

void journal_rows_free(journal_rows *self) {
    buffer_free(&self->packed);
    free(self->rows);
}

bool store_fold_journal(store *self, const char *pipeline, error *err) {
    journal_rows latest = {};
    bool done = store_read_journal(self, pipeline, 0, &latest, err) &&
                store_put_rows(self, latest.rows, latest.count, false, err) &&
                store_clear_journal(self, pipeline, err);
    journal_rows_free(&latest);
    return done;
}
