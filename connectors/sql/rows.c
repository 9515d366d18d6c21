#include "connectors/sql/rows.h"

#include <stdlib.h>

#include "base/memory.h"

// PostgreSQL hangs up on a message of 1 GiB, and escapes can triple an event.
enum { MAX_EVENT_BYTES = 256 * 1024 * 1024, SHOWN_NAME_BYTES = 100 };

void sql_reader_start(sql_reader *self, size_t width) {
    if (self->scanner == nullptr) self->scanner = json_scanner_new();
    self->is_first = true;
    if (width < self->capacity) return;
    self->capacity = width + 1;
    free(self->row.values);
    free(self->row.omitted);
    free(self->likely);
    self->row.values = memory_zeroed(self->capacity, sizeof(sql_value));
    self->row.omitted = memory_zeroed(self->capacity, sizeof(bool));
    self->likely = memory_zeroed(self->capacity, sizeof(uint32_t));
}

void sql_reader_free(sql_reader *self) {
    json_scanner_free(self->scanner);
    json_document_free(&self->document);
    buffer_free(&self->scratch);
    free(self->row.values);
    free(self->row.omitted);
    free(self->likely);
}

static void start_row(sql_reader *self, size_t count, bool is_deletion) {
    memset(self->row.values, 0, count * sizeof(sql_value));
    self->row.count = count;
    self->row.is_deletion = is_deletion;
    self->row.has_new_shape = false;
}

// The text lies in an outbox's buffer, so it is padded.
static uint32_t parse(sql_reader *self, const char *text, size_t length, error *err) {
    if (length > MAX_EVENT_BYTES)
        return error_set(err, "it has %zu bytes; a row's limit is 256 MiB", length);
    json_document_clear(&self->document);
    self->document.text = text;
    self->scratch.length = 0;
    buffer_reserve(&self->scratch, length); // so that its strings stay in place
    return json_parse(&self->document, self->scanner, 0, length, err);
}

static size_t column_of(sql_reader *self, const sql_table *table, size_t position, uint32_t node) {
    size_t length;
    const char *name = json_member_key(&self->document, node, &length);
    uint32_t *likely = &self->likely[position < table->count ? position : table->count];
    if (*likely >= table->count || table->columns[*likely].name_length != length ||
        memcmp(table->columns[*likely].name, name, length) != 0) {
        *likely = (uint32_t)sql_table_find(table, name, length);
    }
    return *likely;
}

static bool refuse_member(sql_reader *self, uint32_t node, const char *reason, error *err) {
    const json_node *member = &self->document.nodes[node];
    int shown = member->key_length < SHOWN_NAME_BYTES ? (int)member->key_length : SHOWN_NAME_BYTES;
    return error_set(err, "its member \"%.*s\" %s", shown, self->document.text + member->key,
                     reason);
}

static bool read_members(sql_reader *self, uint32_t root, const sql_table *table, error *err) {
    json_document *json = &self->document;
    size_t position = 0;
    for (uint32_t at = json_first_child(json, root); at != 0; at = json->nodes[at].next) {
        size_t column = column_of(self, table, position++, at);
        if (column == table->count) {
            if (table->ignores_others || json->nodes[at].kind == JSON_NULL) continue;
            return refuse_member(self, at,
                                 "has no column to go in; add one, or list those to be written in "
                                 "`columns`",
                                 err);
        }
        sql_value *value = &self->row.values[column];
        if (value->node != 0 && json_member_is_live(json, root, value->node))
            return refuse_member(self, at, "goes in the same column as another", err);
        *value = sql_value_read(json, at, &self->scratch);
    }
    return true;
}

bool sql_read_columns(sql_reader *self, const outgoing *event, const sql_table *table, error *err) {
    sql_row *row = &self->row;
    start_row(self, table->count, false);
    uint32_t root = parse(self, event->payload, event->length, err);
    if (root == 0) return false;
    if (self->document.nodes[root].kind != JSON_OBJECT)
        return error_set(err, "a row must be an object, with a member for each column");
    if (!read_members(self, root, table, err)) return false;
    size_t written = 0;
    for (size_t i = 0; i < table->count; i++) {
        const sql_column *column = &table->columns[i];
        bool is_null = row->values[i].kind == JSON_NULL;
        if (is_null && column->is_key)
            return error_set(err, "it has no value for the key column \"%s\"", column->name);
        written += !(is_null && column->has_default);
    }
    if (written == 0) return error_set(err, "it has no value for any column");
    row->has_new_shape = self->is_first;
    self->is_first = false;
    for (size_t i = 0; i < table->count; i++) {
        bool is_omitted = row->values[i].kind == JSON_NULL && table->columns[i].has_default;
        row->has_new_shape |= is_omitted != row->omitted[i];
        row->omitted[i] = is_omitted;
    }
    return true;
}

// Returns how many items the list has, of which the row takes those that fit.
static size_t read_items(sql_reader *self, uint32_t list) {
    json_document *json = &self->document;
    size_t count = 0;
    for (uint32_t at = json_first_child(json, list); at != 0; at = json->nodes[at].next, count++) {
        if (count < self->row.count)
            self->row.values[count] = sql_value_read(json, at, &self->scratch);
    }
    return count;
}

static void read_named(sql_reader *self, uint32_t root, const options *given) {
    sql_value *values = self->row.values;
    size_t count = 0;
    for (const option *one = nullptr; (one = option_next(given, "params", one)) != nullptr;
         count++) {
        uint32_t node = json_find(&self->document, root, one->text, one->length);
        size_t earlier = 0;
        while (earlier < count && values[earlier].node != node) earlier++;
        if (node == 0) continue;
        values[count] = earlier < count ? values[earlier]
                                        : sql_value_read(&self->document, node, &self->scratch);
    }
}

bool sql_read_parameters(sql_reader *self, const outgoing *event, const options *given,
                         size_t count, error *err) {
    start_row(self, count, false);
    uint32_t root = parse(self, event->payload, event->length, err);
    if (root == 0) return false;
    const option *names = option_next(given, "params", nullptr);
    json_kind kind = self->document.nodes[root].kind;
    if (names != nullptr && names->type == OPTION_TEXT_LIST) {
        if (kind != JSON_OBJECT) return error_set(err, "it is no object, as `params` needs");
        read_named(self, root, given);
        return true;
    }
    if (kind != JSON_ARRAY) return error_set(err, "without `params`, it must be a list of values");
    // There may be fewer, since Lua cannot tell a list that ends with nil from a shorter one.
    size_t found = read_items(self, root);
    return found <= count ||
           error_set(err, "it has %zu values, but the statement takes %zu", found, count);
}

bool sql_read_key(sql_reader *self, const outgoing *event, size_t count, error *err) {
    const envelope *facts = &event->facts;
    start_row(self, count, true);
    if (facts->key == nullptr) return error_set(err, "it is a tombstone with no key; use key_by");
    if (count == 1) {
        self->row.values[0] = (sql_value){facts->key, facts->key_length, .kind = JSON_STRING};
        return true;
    }
    uint32_t root = parse(self, facts->key, facts->key_length, err);
    return (root != 0 && self->document.nodes[root].kind == JSON_ARRAY &&
            read_items(self, root) == count) ||
           error_set(err, "it is a tombstone, and its key is not a list of %zu values", count);
}

bool sql_read_named_key(sql_reader *self, const outgoing *event, const sql_table *table) {
    const envelope *facts = &event->facts;
    if (facts->key_length == 0 || facts->key[0] != '{' || table->key_count == 0) return false;
    // A lone column of JSON may hold that very object.
    if (table->key_count == 1 && table->columns[table->keys[0]].form.type == SQL_JSON) return false;
    start_row(self, table->key_count, true);
    json_document *json = &self->document;
    uint32_t root = parse(self, facts->key, facts->key_length, &(error){});
    size_t count = 0;
    for (uint32_t at = root != 0 ? json_first_child(json, root) : 0; at != 0; count++) {
        size_t column = column_of(self, table, count, at);
        size_t part = 0;
        while (part < table->key_count && table->keys[part] != column) part++;
        if (part == table->key_count || self->row.values[part].node != 0) return false;
        self->row.values[part] = sql_value_read(json, at, &self->scratch);
        at = json->nodes[at].next;
    }
    return count == table->key_count;
}

bool sql_retype_key(sql_reader *self) {
    sql_value *key = self->row.values;
    if (self->row.count != 1) return false;
    error ignored;
    uint32_t root = parse(self, key->text, key->length, &ignored);
    json_kind kind = root != 0 ? self->document.nodes[root].kind : JSON_NULL;
    if (kind == JSON_NULL || kind >= JSON_STRING) return false;
    sql_value literal = sql_value_read(&self->document, root, &self->scratch);
    if (literal.length != key->length) return false;
    *key = literal;
    return true;
}
