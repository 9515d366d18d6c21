#include "connectors/sql/table.h"

#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"

size_t sql_table_find(const sql_table *self, const char *name, size_t length) {
    size_t similar = self->count;
    size_t similar_count = 0;
    for (size_t i = 0; i < self->count; i++) {
        const sql_column *column = &self->columns[i];
        if (column->name_length != length || strncasecmp(column->name, name, length) != 0) continue;
        if (memcmp(column->name, name, length) == 0) return i;
        similar = i;
        similar_count++;
    }
    return similar_count == 1 ? similar : self->count;
}

static const char *take_text(const char **at) {
    const char *text = *at;
    *at += strlen(text) + 1;
    return text;
}

static void read_columns(sql_table *self, sql_type (*type_of)(const char *word)) {
    size_t capacity = self->count;
    const char *at = buffer_text(&self->description);
    for (self->count = 0; at < self->description.data + self->description.length; self->count++) {
        const char *name = take_text(&at);
        sql_type type = type_of(take_text(&at));
        const char *flags = take_text(&at);
        self->columns = memory_grow(self->columns, &capacity, self->count + 1, sizeof(sql_column));
        self->columns[self->count] = (sql_column){
            .name = name,
            .name_length = strlen(name),
            .cast = take_text(&at),
            .form = {type, strchr(flags, 'l') != nullptr},
            .has_default = strchr(flags, 'd') != nullptr,
            .is_fixed = strchr(flags, 'f') != nullptr,
        };
        self->name = take_text(&at);
        self->minds_order = strchr(flags, 'o') != nullptr;
        self->takes_copy = strchr(flags, 'c') != nullptr;
    }
}

static bool mark_columns(sql_table *self, const options *given, const char *list, error *err) {
    for (const option *one = nullptr; (one = option_next(given, list, one)) != nullptr;) {
        size_t index = sql_table_find(self, one->text, one->length);
        if (index == self->count) {
            return error_set(err, "the table %s has no column \"%s\", which `%s` names", self->name,
                             one->text, list);
        }
        self->columns[index].is_wanted = true;
        self->columns[index].is_key |= strcmp(list, "key") == 0;
    }
    return true;
}

bool sql_table_read(sql_table *self, const options *given, sql_type (*type_of)(const char *word),
                    error *err) {
    read_columns(self, type_of);
    if (self->count == 0) {
        return error_set(err, "there is no table \"%s\"; create it, and the events will follow",
                         option_text(given, "table", ""));
    }
    if (!mark_columns(self, given, "columns", err) || !mark_columns(self, given, "key", err))
        return false;
    self->ignores_others = option_next(given, "columns", nullptr) != nullptr;
    bool upserts = option_next(given, "key", nullptr) != nullptr;
    size_t kept = 0;
    for (const sql_column *one = self->columns; one < self->columns + self->count; one++) {
        if (one->is_wanted || !(self->ignores_others || (upserts && one->is_fixed)))
            self->columns[kept++] = *one;
    }
    self->count = kept;
    self->keys = memory_resize(self->keys, given->count, sizeof *self->keys);
    self->key_count = 0;
    for (const option *one = nullptr; (one = option_next(given, "key", one)) != nullptr;)
        self->keys[self->key_count++] = sql_table_find(self, one->text, one->length);
    return true;
}

void sql_table_free(sql_table *self) {
    buffer_free(&self->description);
    free(self->columns);
    free(self->keys);
}

static void write_keys(buffer *out, const sql_table *table) {
    for (size_t i = 0; i < table->key_count; i++) {
        buffer_append_text(out, i == 0 ? "(" : ", ");
        sql_write_name(out, table->columns[table->keys[i]].name);
    }
    buffer_append_byte(out, ')');
}

void sql_write_insert(buffer *out, const sql_table *table, const char *verb, const bool *omitted) {
    buffer_printf(out, "%s %s ", verb, table->name);
    const char *separator = "(";
    for (size_t i = 0; i < table->count; i++) {
        if (omitted[i]) continue;
        buffer_append_text(out, separator);
        sql_write_name(out, table->columns[i].name);
        separator = ", ";
    }
    buffer_append_byte(out, ')');
}

void sql_write_conflict(buffer *out, const sql_table *table, const bool *omitted, bool updates) {
    if (table->key_count == 0) return;
    buffer_append_text(out, " ON CONFLICT ");
    write_keys(out, table);
    size_t written = 0;
    for (size_t i = 0; updates && i < table->count; i++) {
        if (omitted[i] || table->columns[i].is_key) continue;
        buffer_append_text(out, written++ == 0 ? " DO UPDATE SET " : ", ");
        sql_write_name(out, table->columns[i].name);
        buffer_append_text(out, " = excluded.");
        sql_write_name(out, table->columns[i].name);
    }
    if (written == 0) buffer_append_text(out, " DO NOTHING");
}

void sql_write_delete(buffer *out, const sql_table *table) {
    buffer_printf(out, "DELETE FROM %s WHERE ", table->name);
    write_keys(out, table);
}
