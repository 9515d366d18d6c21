#include "engine/query.h"

#include <lua.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "codec/json_text.h"
#include "script/vm.h"
#include "store/keyed.h"

enum { ROWS_PER_PAGE = 1024 };

// Rows are copied out page by page, so that no transaction waits for whoever reads them.
typedef struct page {
    buffer packed; // for each row: its lengths, key and value
    size_t count;
} page;

static void keep_row(void *context, const state_row *row) {
    page *rows = context;
    buffer_append(&rows->packed, row, sizeof *row);
    buffer_append(&rows->packed, row->key, row->key_length);
    buffer_append(&rows->packed, row->value, row->value_length);
    rows->count++;
}

static state_row next_row(const page *rows, size_t *at) {
    state_row row;
    memcpy(&row, rows->packed.data + *at, sizeof row);
    row.key = rows->packed.data + *at + sizeof row;
    row.value = row.key + row.key_length;
    *at += sizeof row + row.key_length + row.value_length;
    return row;
}

static bool write_row(lua_State *lua, const state_row *row, const row_query *query, error *err) {
    bool with_key = query->key == nullptr;
    lua_pushlstring(lua, row->value, row->value_length);
    if (!vm_call(lua, "row_as_json", 1, 1, err)) {
        return error_wrap(err, "key %.*s", (int)row->key_length, row->key);
    }
    buffer line = {};
    if (with_key) {
        buffer_append_text(&line, "{\"key\":");
        json_write_message(&line, row->key, row->key_length);
        buffer_append_text(&line, ",\"value\":");
    }
    buffer_append_text(&line, lua_tostring(lua, -1));
    lua_pop(lua, 1);
    buffer_append_text(&line, with_key ? "}\n" : "\n");
    bool written = query->write(query->context, line.data, line.length, err);
    buffer_free(&line);
    return written;
}

typedef struct listing {
    lua_State *lua;
    const row_query *query;
    bool found;
    const sorted_row *newer; // the journal's rows that are still to come
    const sorted_row *newer_end;
} listing;

static bool list_row(listing *self, const state_row *row, error *err) {
    const buffer *key = self->query->key;
    bool is_wanted =
        key == nullptr || bytes_compare(row->key, row->key_length, key->data, key->length) == 0;
    if (row->value == nullptr || !is_wanted) return true;
    self->found = true;
    return write_row(self->lua, row, self->query, err);
}

// Lists the journal's rows up to a stored one, and then that. NULL stands for the end.
static bool list_through(listing *self, const state_row *stored, error *err) {
    for (; self->newer < self->newer_end; self->newer++) {
        const state_row *row = self->newer->row;
        int order = stored == nullptr
                        ? -1
                        : bytes_compare(row->key, row->key_length, stored->key, stored->key_length);
        if (order > 0) break;
        if (order == 0) return list_row(self, self->newer++->row, err);
        if (!list_row(self, row, err)) return false;
    }
    return stored == nullptr || list_row(self, stored, err);
}

static bool list_stored(listing *self, store *data, int64_t keyspace_id, error *err) {
    const buffer *key = self->query->key;
    size_t limit = key != nullptr ? 1 : ROWS_PER_PAGE;
    buffer from = {};
    page rows = {};
    bool going = true;
    if (key != nullptr) buffer_append(&from, key->data, key->length);
    do {
        rows.count = rows.packed.length = 0;
        going = store_scan_rows(data, keyspace_id, &from, limit, true, keep_row, &rows, err);
        for (size_t at = 0; going && at < rows.packed.length;) {
            state_row row = next_row(&rows, &at);
            going = list_through(self, &row, err);
            from.length = 0;
            buffer_append(&from, row.key, row.key_length);
            buffer_append_byte(&from, '\0');
        }
    } while (going && rows.count == ROWS_PER_PAGE);
    buffer_free(&from);
    buffer_free(&rows.packed);
    return going && list_through(self, nullptr, err);
}

static bool list_rows(store *data, row_query *query, int64_t keyspace_id, lua_State *lua,
                      error *err) {
    const buffer *key = query->key;
    journal_rows journaled = {};
    bool listed = store_read_journal(data, query->pipeline, keyspace_id, &journaled, err);
    sorted_row *newer = rows_in_order(journaled.rows, journaled.count);
    listing rows = {lua, query, key == nullptr, newer, newer + journaled.count};
    listed = listed && list_stored(&rows, data, keyspace_id, err);
    free(newer);
    journal_rows_free(&journaled);
    if (!listed || key == nullptr || rows.found) return listed;
    query->is_absent = true;
    return error_set(err, "there is no row for \"%.*s\"", (int)key->length,
                     key->length > 0 ? key->data : "");
}

static bool find_store(store *data, row_query *query, int64_t *id, error *err) {
    stored_keyspace stored;
    if (!store_find_keyspace(data, query->pipeline, query->name, &stored, err)) return false;
    *id = stored.id;
    if (stored.queryable) return true;
    buffer names = {};
    if (store_list_keyspaces(data, query->pipeline, &names, err)) {
        query->is_absent = true;
        error_set(err, "%s has no store \"%s\" that can be queried; it has %s", query->pipeline,
                  query->name, names.length > 0 ? buffer_text(&names) : "none");
    }
    buffer_free(&names);
    return false;
}

bool query_rows(store *data, row_query *query, error *err) {
    int64_t id;
    lua_State *lua = nullptr;
    bool listed = find_store(data, query, &id, err) && (lua = vm_new(nullptr, err)) != nullptr &&
                  list_rows(data, query, id, lua, err);
    vm_free(lua);
    return listed;
}
