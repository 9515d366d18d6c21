// neap get: committed rows, as JSON.
#include <lua.h>
#include <stdio.h>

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

static bool print_rows(store *data, int64_t keyspace_id, const char *key, lua_State *lua,
                       error *err) {
    size_t limit = key != NULL ? 1 : ROWS_PER_PAGE;
    buffer from = {0};
    page rows = {0};
    bool going = true;
    bool found = key == NULL;
    if (key != NULL) buffer_append_text(&from, key);
    do {
        rows.count = rows.packed.length = 0;
        going = store_scan_rows(data, keyspace_id, &from, limit, true, keep_row, &rows, err);
        for (size_t at = 0; going && at < rows.packed.length;) {
            state_row row = next_row(&rows, &at);
            if (key != NULL)
                found = row.key_length == strlen(key) && memcmp(row.key, key, row.key_length) == 0;
            going = !found || print_row(lua, &row, key == NULL, err);
            from.length = 0;
            buffer_append(&from, row.key, row.key_length);
            buffer_append_byte(&from, '\0');
        }
    } while (going && rows.count == ROWS_PER_PAGE);
    buffer_free(&from);
    buffer_free(&rows.packed);
    return going && (found || error_set(err, "there is no row for \"%s\"", key));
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
                   (lua = vm_new(&err)) != NULL &&
                   print_rows(data, id, given->word_count > 2 ? given->words[2] : NULL, lua, &err);
    vm_free(lua);
    store_close(data);
    return printed ? EXIT_DONE : report(&err, EXIT_FAILED);
}
