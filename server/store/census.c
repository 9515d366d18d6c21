#include "store/census.h"

#include <stdlib.h>

#include "store/internal.h"

enum { PAGE_ROWS = 4096 };

typedef struct page_count {
    state_size *total;
    buffer next_key;
    int64_t rows;
} page_count;

static void add_page(void *context, sqlite3_stmt *row) {
    page_count *page = context;
    page->rows = sqlite3_column_int64(row, 0);
    page->total->rows += page->rows;
    page->total->bytes += sqlite3_column_int64(row, 1);
    const void *last_key = sqlite3_column_blob(row, 2);
    page->next_key.length = 0;
    buffer_append(&page->next_key, last_key, (size_t)sqlite3_column_bytes(row, 2));
    buffer_append_byte(&page->next_key, '\0');
}

static bool add_keyspace(store *self, int64_t keyspace, const atomic_bool *is_cancelled,
                         state_size *total, error *err) {
    page_count page = {total, .rows = PAGE_ROWS};
    buffer from = {};
    bool done = true;
    while (done && page.rows == PAGE_ROWS) {
        from.length = 0;
        buffer_append(&from, page.next_key.data, page.next_key.length);
        done = (!*is_cancelled || error_set(err, "it was cancelled")) &&
               sql_query(self,
                         "SELECT count(*), sum(length(key) + size), max(key) FROM"
                         " (SELECT key, length(value) AS size FROM state"
                         " WHERE keyspace = ? AND key >= ? ORDER BY key LIMIT ?)",
                         SQL_VALUES(SQL_INTEGER(keyspace), SQL_BLOB(from.data, from.length),
                                    SQL_INTEGER(PAGE_ROWS)),
                         add_page, &page, err);
    }
    buffer_free(&from);
    buffer_free(&page.next_key);
    return done;
}

state_size state_size_of(const notes *sizes, const char *pipeline) {
    state_size size = {};
    const char *found = notes_get(sizes, pipeline);
    if (found != nullptr) memcpy(&size, found, sizeof size);
    return size;
}

bool store_measure_state(store *self, const atomic_bool *is_cancelled, notes *out, error *err) {
    notes owners = {};
    note owner;
    pthread_mutex_lock(&self->mutex);
    bool done =
        sql_query(self, "SELECT pipeline, id FROM keyspaces", nullptr, sql_read_note, &owners, err);
    for (size_t cursor = 0; done && notes_next(&owners, &cursor, &owner);) {
        state_size total = state_size_of(out, owner.key);
        done = add_keyspace(self, strtoll(owner.value, nullptr, 10), is_cancelled, &total, err);
        notes_set(out, owner.key, (const char *)&total, sizeof total);
    }
    pthread_mutex_unlock(&self->mutex);
    notes_free(&owners);
    return done;
}
