// neap get: committed rows, as JSON.
#include <lua.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "cli/cli.h"
#include "codec/json_text.h"
#include "script/vm.h"
#include "store/keyed.h"

enum { ROWS_PER_PAGE = 1024 };

// Rows are copied out page by page, so that no transaction waits for the reader of stdout.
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

static bool print_row(lua_State *lua, const state_row *row, bool with_key, error *err) {
    lua_pushlstring(lua, row->value, row->value_length);
    if (!vm_call(lua, "row_as_json", 1, 1, err)) {
        return error_wrap(err, "key %.*s", (int)row->key_length, row->key);
    }
    buffer line = {0};
    if (with_key) {
        buffer_append_text(&line, "{\"key\":");
        json_write_message(&line, row->key, row->key_length);
        buffer_append_text(&line, ",\"value\":");
    }
    buffer_append_text(&line, lua_tostring(lua, -1));
    lua_pop(lua, 1);
    bool printed = printf("%s%s\n", buffer_text(&line), with_key ? "}" : "") >= 0;
    buffer_free(&line);
    return printed || error_system(err, "cannot write to stdout");
}

typedef struct listing {
    lua_State *lua;
    const char *key; // the one that is wanted, or NULL for all
    bool found;
    const sorted_row *newer; // the journal's rows that are still to come
    const sorted_row *newer_end;
} listing;

static bool list_row(listing *self, const state_row *row, error *err) {
    bool is_wanted = self->key == NULL ||
                     bytes_compare(row->key, row->key_length, self->key, strlen(self->key)) == 0;
    if (row->value == NULL || !is_wanted) return true;
    self->found = true;
    return print_row(self->lua, row, self->key == NULL, err);
}

// Lists the journal's rows up to a stored one, and then that. NULL stands for the end.
static bool list_through(listing *self, const state_row *stored, error *err) {
    for (; self->newer < self->newer_end; self->newer++) {
        const state_row *row = self->newer->row;
        int order = stored == NULL
                        ? -1
                        : bytes_compare(row->key, row->key_length, stored->key, stored->key_length);
        if (order > 0) break;
        if (order == 0) return list_row(self, self->newer++->row, err);
        if (!list_row(self, row, err)) return false;
    }
    return stored == NULL || list_row(self, stored, err);
}

static bool list_stored(listing *self, store *data, int64_t keyspace_id, error *err) {
    size_t limit = self->key != NULL ? 1 : ROWS_PER_PAGE;
    buffer from = {0};
    page rows = {0};
    bool going = true;
    if (self->key != NULL) buffer_append_text(&from, self->key);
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
    return going && list_through(self, NULL, err);
}

static bool print_rows(store *data, const char *pipeline, int64_t keyspace_id, const char *key,
                       lua_State *lua, error *err) {
    journal_rows journaled = {0};
    bool printed = store_read_journal(data, pipeline, keyspace_id, &journaled, err);
    sorted_row *newer = rows_in_order(journaled.rows, journaled.count);
    listing rows = {lua, key, key == NULL, newer, newer + journaled.count};
    printed = printed && list_stored(&rows, data, keyspace_id, err);
    free(newer);
    journal_rows_free(&journaled);
    return printed && (rows.found || error_set(err, "there is no row for \"%s\"", key));
}

static bool find_store(store *data, const char *pipeline, const char *name, int64_t *id,
                       error *err) {
    stored_keyspace found;
    if (!store_find_keyspace(data, pipeline, name, &found, err)) return false;
    *id = found.id;
    if (found.queryable) return true;
    buffer names = {0};
    if (store_list_keyspaces(data, pipeline, &names, err)) {
        error_set(err, "%s has no store \"%s\" that can be queried; it has %s", pipeline, name,
                  names.length > 0 ? buffer_text(&names) : "none");
    }
    buffer_free(&names);
    return false;
}

exit_status command_get(const arguments *given) {
    error err;
    int64_t id;
    lua_State *lua = NULL;
    store *data = open_pipeline_data(given, &err);
    bool printed = data != NULL && find_store(data, given->words[0], given->words[1], &id, &err) &&
                   (lua = vm_new(NULL, &err)) != NULL &&
                   print_rows(data, given->words[0], id,
                              given->word_count > 2 ? given->words[2] : NULL, lua, &err);
    vm_free(lua);
    store_close(data);
    return printed ? EXIT_DONE : report(&err, EXIT_FAILED);
}
