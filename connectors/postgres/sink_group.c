// Upserts and deletions, many to a statement.
//
// One statement cannot update a row twice, and each update slows down the next of that row until
// the commit. So a group goes out as three: rows that a later change replaces, inserted with DO
// NOTHING so that the server still judges them; deletions; and each key's last row. Where that
// could be told from applying them in turn, the group ends first.
#include <arpa/inet.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "connectors/postgres/sink_parts.h"

enum { KEY_SLOTS = 4 * SQL_MAX_SHIPMENT_EVENTS, TEXT_OID = 25 };
static const uint32_t NULL_LENGTH = UINT32_MAX;

static void write_source(buffer *out, const sql_table *table, const bool *omitted) {
    size_t count = 0;
    for (size_t i = 0; i < (omitted != nullptr ? table->count : table->key_count); i++) {
        if (omitted != nullptr && omitted[i]) continue;
        const sql_column *column = &table->columns[omitted != nullptr ? i : table->keys[i]];
        count++;
        buffer_printf(out, "%s c%zu::%s", count == 1 ? "SELECT" : ",", count, column->cast);
    }
    for (size_t i = 1; i <= count; i++)
        buffer_printf(out, "%s$%zu::text[]", i == 1 ? " FROM unnest(" : ", ", i);
    for (size_t i = 1; i <= count; i++) buffer_printf(out, "%sc%zu", i == 1 ? ") AS u(" : ", ", i);
    buffer_append_byte(out, ')');
}

static void write_insert(buffer *out, const sql_table *table, const bool *omitted, bool updates) {
    out->length = 0;
    sql_write_insert(out, table, "INSERT INTO", omitted);
    buffer_append_text(out, " OVERRIDING SYSTEM VALUE ");
    write_source(out, table, omitted);
    sql_write_conflict(out, table, omitted, updates);
}

static void write_delete(buffer *out, const sql_table *table) {
    out->length = 0;
    sql_write_delete(out, table);
    buffer_append_text(out, " IN (");
    write_source(out, table, nullptr);
    buffer_append_byte(out, ')');
}

static void fill_arrays(pg_group *self, enum change_kind kind, size_t width) {
    for (; self->array_count < width; self->array_count++) {
        self->arrays = memory_resize(self->arrays, self->array_count + 1, sizeof(buffer));
        self->arrays[self->array_count] = (buffer){};
    }
    // Dimensions, whether it may have NULLs, the items' type, their count, and the first index.
    const uint32_t head[] = {htonl(1), htonl(1), htonl(TEXT_OID),
                             htonl((uint32_t)self->kind_counts[kind]), htonl(1)};
    for (size_t i = 0; i < width; i++) {
        self->arrays[i].length = 0;
        buffer_append(&self->arrays[i], head, sizeof head);
    }
    for (const held_change *one = self->changes; one < self->changes + self->count; one++) {
        const char *at = self->cells.data + one->start;
        if (kind != CHANGE_DELETION) at += one->key_length;
        for (size_t i = 0; i < width && one->kind == kind; i++) {
            uint32_t length;
            memcpy(&length, at, sizeof length);
            size_t size = sizeof length + (length == NULL_LENGTH ? 0 : ntohl(length));
            buffer_append(&self->arrays[i], at, size);
            at += size;
        }
    }
}

static bool send_kind(pg_sink *sink, enum change_kind kind, error *err) {
    pg_group *self = &sink->group;
    if (self->kind_counts[kind] == 0) return true;
    buffer *text = &self->texts[kind];
    if (kind == CHANGE_DELETION) write_delete(text, &sink->base.table);
    const pg_statement *statement = pg_prepare(&sink->link, buffer_text(text), text->length, err);
    if (statement == nullptr) return false;
    size_t width = statement->parameter_count;
    fill_arrays(self, kind, width);
    const char **values = memory_zeroed(width, sizeof *values);
    int *lengths = memory_zeroed(width, sizeof *lengths);
    size_t bytes = 0;
    for (size_t i = 0; i < width; i++) {
        values[i] = self->arrays[i].data;
        lengths[i] = (int)self->arrays[i].length;
        bytes += self->arrays[i].length;
    }
    bool is_queued = pg_queue(&sink->link, statement, values, lengths, bytes, err);
    free((void *)values);
    free(lengths);
    return is_queued;
}

static void start_next(pg_group *self) {
    self->first += self->count;
    self->count = 0;
    self->has_odd_key = false;
    memset(self->kind_counts, 0, sizeof self->kind_counts);
}

bool pg_group_send(pg_sink *self, error *err) {
    bool is_sent = send_kind(self, CHANGE_REPLACED, err) && send_kind(self, CHANGE_DELETION, err) &&
                   send_kind(self, CHANGE_ROW, err);
    start_next(&self->group);
    return is_sent;
}

// Whether no other text is the same value.
static bool is_canonical(sql_form form, const char *text, size_t length) {
    if (form.is_list) return false;
    if (form.type == SQL_UUID)
        return length == 36 && strspn(text, "0123456789abcdef-") == length && text[8] == '-' &&
               text[13] == '-' && text[18] == '-' && text[23] == '-';
    if (form.type != SQL_INTEGER) return form.type == SQL_TEXT || form.type == SQL_BYTES;
    size_t sign = *text == '-';
    return sign + strspn(text + sign, "0123456789") == length && (text[sign] != '0' || length == 1);
}

// `is_odd` is given for a key's cells.
static bool add_cell(buffer *out, const sql_value *value, const sql_column *column, bool *is_odd,
                     error *err) {
    buffer_append(out, &NULL_LENGTH, sizeof NULL_LENGTH);
    if (value->kind == JSON_NULL) return true;
    size_t start = out->length;
    if (!pg_write_value(out, value, column->form, err))
        return error_wrap(err, "column \"%s\"", column->name);
    size_t length = out->length - start;
    memcpy(out->data + start - sizeof(uint32_t), &(uint32_t){htonl(length)}, sizeof(uint32_t));
    if (is_odd != nullptr) *is_odd |= !is_canonical(column->form, buffer_text(out) + start, length);
    return true;
}

static bool add_cells(buffer *out, const sql_table *table, const sql_row *row, held_change *made,
                      bool *is_odd, error *err) {
    *made = (held_change){out->length, 0, row->is_deletion ? CHANGE_DELETION : CHANGE_ROW};
    for (size_t i = 0; i < table->key_count; i++) {
        const sql_value *value = &row->values[row->is_deletion ? i : table->keys[i]];
        if (!add_cell(out, value, &table->columns[table->keys[i]], is_odd, err)) return false;
    }
    made->key_length = (uint32_t)(out->length - made->start);
    for (size_t i = 0; !row->is_deletion && i < row->count; i++) {
        if (!row->omitted[i] && !add_cell(out, &row->values[i], &table->columns[i], nullptr, err))
            return false;
    }
    return true;
}

// The slot of the group's last change to the same key, or else a free one.
static uint64_t *slot_for(pg_group *self, const held_change *change) {
    const char *key = self->cells.data + change->start;
    for (uint64_t at = XXH3_64bits(key, change->key_length);; at++) {
        uint64_t *slot = &self->by_key[at % KEY_SLOTS];
        if (*slot < self->first) return slot;
        const held_change *other = &self->changes[*slot - self->first];
        if (other->key_length == change->key_length &&
            memcmp(self->cells.data + other->start, key, change->key_length) == 0) {
            return slot;
        }
    }
}

static bool must_end_before(pg_group *self, const sql_table *table, const held_change *next,
                            bool is_odd) {
    bool is_mixed = self->kind_counts[CHANGE_DELETION] !=
                    (next->kind == CHANGE_DELETION ? self->count : (size_t)0);
    if (!table->minds_order) return is_mixed && (is_odd || self->has_odd_key);
    return is_mixed || (table->key_count > 0 && *slot_for(self, next) >= self->first);
}

static void replace_earlier(pg_group *self, const held_change *change) {
    uint64_t *slot = slot_for(self, change);
    if (*slot >= self->first && self->changes[*slot - self->first].kind == CHANGE_ROW) {
        self->changes[*slot - self->first].kind = CHANGE_REPLACED;
        self->kind_counts[CHANGE_ROW]--;
        self->kind_counts[CHANGE_REPLACED]++;
    }
    *slot = self->first + self->count;
}

bool pg_group_add(pg_sink *self, const sql_row *row, outgoing *event, error *err) {
    pg_group *group = &self->group;
    const sql_table *table = &self->base.table;
    if (group->by_key == nullptr) {
        group->by_key = memory_zeroed(KEY_SLOTS, sizeof *group->by_key);
        group->first = 1;
    }
    if (row->has_new_shape) {
        if (!pg_group_send(self, err)) return false;
        write_insert(&group->texts[CHANGE_REPLACED], table, row->omitted, false);
        write_insert(&group->texts[CHANGE_ROW], table, row->omitted, true);
    }
    held_change change;
    bool is_odd = false;
    if (!add_cells(&group->cells, table, row, &change, &is_odd, err)) {
        outgoing_refuse(event, "%s", err->message);
        return true;
    }
    if (must_end_before(group, table, &change, is_odd) && !pg_group_send(self, err)) return false;
    if (table->key_count > 0) replace_earlier(group, &change);
    group->changes = memory_grow(group->changes, &group->capacity, group->count + 1, sizeof change);
    group->changes[group->count++] = change;
    group->kind_counts[change.kind]++;
    group->has_odd_key |= is_odd;
    return true;
}

void pg_group_clear(pg_group *self) {
    start_next(self);
    self->cells.length = 0;
}

void pg_group_free(pg_group *self) {
    buffer_free(&self->cells);
    for (size_t i = 0; i < COUNT_OF(self->texts); i++) buffer_free(&self->texts[i]);
    for (size_t i = 0; i < self->array_count; i++) buffer_free(&self->arrays[i]);
    free(self->arrays);
    free(self->changes);
    free(self->by_key);
}
