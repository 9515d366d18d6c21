#include "store/letters.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "store/internal.h"

char *dead_letter_log(const char *pipeline) {
    return text_format("dead/%s", pipeline);
}

typedef struct letter_log {
    int64_t id; // 0 if the pipeline has never had a letter
    int64_t end_id;
} letter_log;

// A batch in the log. One that loses letters from its middle is split, so none has a gap.
typedef struct letter_row {
    int64_t id; // 0 if there is none
    id_range letters;
} letter_row;

static void read_log(void *out, sqlite3_stmt *row) {
    *(letter_log *)out = (letter_log){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
}

static bool find_log(store *self, const char *pipeline, letter_log *out, error *err) {
    char *name = dead_letter_log(pipeline);
    *out = (letter_log){.end_id = 1};
    pthread_mutex_lock(&self->mutex);
    bool read = sql_query(self, "SELECT id, next_event + 1 FROM logs WHERE name = ?",
                          SQL_VALUES(SQL_TEXT(name)), read_log, out, err);
    pthread_mutex_unlock(&self->mutex);
    free(name);
    return read;
}

typedef struct row_reading {
    letter_row *row;
    buffer *lines;
} row_reading;

static void read_row(void *context, sqlite3_stmt *row) {
    const row_reading *into = context;
    *into->row = (letter_row){sqlite3_column_int64(row, 0),
                              {sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2)}};
    if (into->lines == nullptr) return;
    const void *data = sqlite3_column_blob(row, 3);
    buffer_append(into->lines, data, (size_t)sqlite3_column_bytes(row, 3));
}

// The batch with the first letter from `id` on. Its lines are read unless `lines` is NULL.
static bool find_row(store *self, int64_t log, int64_t id, letter_row *row, buffer *lines,
                     error *err) {
    *row = (letter_row){};
    if (lines != nullptr) lines->length = 0;
    pthread_mutex_lock(&self->mutex);
    bool read = sql_query(
        self,
        "SELECT id, first_event + 1, first_event + events + 1, CASE WHEN ?3 THEN data END"
        " FROM batches WHERE log = ?1 AND first_event + events >= ?2 AND first_event >= coalesce("
        "  (SELECT max(first_event) FROM batches WHERE log = ?1 AND first_event < ?2), 0)"
        " ORDER BY first_event LIMIT 1",
        SQL_VALUES(SQL_INTEGER(log), SQL_INTEGER(id), SQL_INTEGER(lines != nullptr)), read_row,
        &(row_reading){row, lines}, err);
    pthread_mutex_unlock(&self->mutex);
    return read;
}

bool store_next_letters(store *self, const char *pipeline, letter_page *page, error *err) {
    letter_log log;
    letter_row row;
    if (!find_log(self, pipeline, &log, err) ||
        !find_row(self, log.id, page->end_id, &row, &page->lines, err)) {
        return false;
    }
    page->first_id = row.id != 0 ? row.letters.first : page->end_id;
    if (row.id != 0) page->end_id = row.letters.end;
    return true;
}

// Where the line that is `count` lines on from `at` starts.
static size_t skip_lines(const buffer *lines, size_t at, int64_t count) {
    for (; count > 0 && at < lines->length; count--) {
        const char *end = memchr(lines->data + at, '\n', lines->length - at);
        at = end != nullptr ? (size_t)(end - lines->data) + 1 : lines->length;
    }
    return at;
}

static void show_page(buffer *out, const letter_page *page) {
    int64_t id = page->first_id;
    for (size_t at = 0, end; at < page->lines.length; at = end) {
        end = skip_lines(&page->lines, at, 1);
        const char *members = page->lines.data + at + 1;
        const char *tab = memchr(members, '\t', end - at - 1);
        buffer_printf(out, "{\"id\":%" PRId64 ",", id++);
        buffer_append(out, members, tab != nullptr ? (size_t)(tab - members) : end - at - 1);
        if (tab != nullptr) buffer_append_text(out, "}\n");
    }
}

bool store_list_letters(store *self, const char *pipeline, store_visitor *visit, void *context,
                        error *err) {
    letter_page page = {};
    buffer shown = {};
    bool going = true;
    while (going && (going = store_next_letters(self, pipeline, &page, err)) &&
           page.lines.length > 0) {
        shown.length = 0;
        show_page(&shown, &page);
        going = visit(context, buffer_text(&shown), shown.length, err);
    }
    buffer_free(&page.lines);
    buffer_free(&shown);
    return going;
}

bool store_hold_letters(store *self, const char *pipeline, int64_t *end_id, error *err) {
    letter_log log;
    if (!find_log(self, pipeline, &log, err)) return false;
    *end_id = log.end_id;
    return log.id == 0 || lock_letters(self, log.id, pipeline, err);
}

void store_release_letters(store *self, const char *pipeline) {
    letter_log log;
    error ignored;
    if (find_log(self, pipeline, &log, &ignored)) unlock_letters(self, log.id);
}

static bool copy_part(store *self, const letter_row *row, id_range letters, const char *lines,
                      size_t length, error *err) {
    return sql_change(self,
                      "INSERT INTO batches (log, first_event, events, appended_ms, data)"
                      " SELECT log, ?2 - 1, ?3 - ?2, appended_ms, ?4 FROM batches WHERE id = ?1",
                      SQL_VALUES(SQL_INTEGER(row->id), SQL_INTEGER(letters.first),
                                 SQL_INTEGER(letters.end), SQL_BLOB(lines, length)),
                      err);
}

// Copies what lies between the ranges to batches of its own, and takes it off `*removed`.
static bool keep_rest(store *self, const letter_row *row, const buffer *lines,
                      const id_range *range, const id_range *last, uint64_t *removed, error *err) {
    size_t at = 0;
    for (int64_t id = row->letters.first; id < row->letters.end; range++) {
        bool cuts = range < last && range->first < row->letters.end;
        id_range kept = {id, cuts ? range->first : row->letters.end};
        if (kept.first < kept.end) {
            size_t end = skip_lines(lines, at, kept.end - kept.first);
            if (!copy_part(self, row, kept, lines->data + at, end - at, err)) return false;
            *removed -= (uint64_t)(kept.end - kept.first);
            at = end;
            id = kept.end;
        }
        if (!cuts) break;
        at = skip_lines(lines, at, range->end - id);
        id = range->end;
    }
    return true;
}

bool store_remove_letters(store *self, const char *pipeline, const id_range *ranges, size_t count,
                          uint64_t *removed, error *err) {
    letter_log log;
    letter_row row = {};
    buffer lines = {};
    bool done = find_log(self, pipeline, &log, err);
    for (const id_range *range = ranges, *last = ranges + count; done && range < last;) {
        int64_t from = range->first > row.letters.end ? range->first : row.letters.end;
        done = find_row(self, log.id, from, &row, nullptr, err);
        while (range < last && range->end <= row.letters.first) range++;
        if (!done || row.id == 0 || range == last) break;
        bool is_whole = range->first <= row.letters.first && range->end >= row.letters.end;
        *removed += (uint64_t)(row.letters.end - row.letters.first);
        done = (is_whole || (find_row(self, log.id, from, &row, &lines, err) &&
                             keep_rest(self, &row, &lines, range, last, removed, err))) &&
               sql_change(self, "DELETE FROM batches WHERE id = ?", SQL_VALUES(SQL_INTEGER(row.id)),
                          err);
        while (range < last && range->end <= row.letters.end) range++;
    }
    buffer_free(&lines);
    return done;
}

static bool commit_removal(store *self, const char *pipeline, const id_range *ranges, size_t count,
                           uint64_t *dropped, error *err) {
    if (!store_begin(self, err)) return false;
    if (store_remove_letters(self, pipeline, ranges, count, dropped, err)) {
        return store_commit(self, err);
    }
    store_rollback(self);
    return false;
}

// Pipelines wait for the writing lock, so millions of letters go in many transactions.
static bool drop_all(store *self, const char *pipeline, int64_t end_id, uint64_t *dropped,
                     error *err) {
    enum { AT_A_TIME = 100 * 1000 };
    for (id_range next = {1, 1}; next.end < end_id; next.first = next.end) {
        next.end = end_id - next.first > AT_A_TIME ? next.first + AT_A_TIME : end_id;
        if (!commit_removal(self, pipeline, &next, 1, dropped, err)) return false;
    }
    return true;
}

static int compare_ranges(const void *left, const void *right) {
    int64_t a = ((const id_range *)left)->first;
    int64_t b = ((const id_range *)right)->first;
    return (a > b) - (a < b);
}

static bool drop_some(store *self, const char *pipeline, const int64_t *ids, size_t count,
                      uint64_t *dropped, error *err) {
    id_range *ranges = memory_zeroed(count, sizeof *ranges);
    letter_log log;
    bool done = find_log(self, pipeline, &log, err);
    for (size_t i = 0; done && i < count; i++) {
        letter_row row;
        done = find_row(self, log.id, ids[i], &row, nullptr, err) &&
               ((row.id != 0 && row.letters.first <= ids[i]) ||
                error_set(err, "\"%s\" has no dead letter %" PRId64 ", so none was dropped",
                          pipeline, ids[i]));
        if (done) ranges[i] = (id_range){ids[i], ids[i] + 1};
    }
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    done = done && commit_removal(self, pipeline, ranges, count, dropped, err);
    free(ranges);
    return done;
}

bool store_drop_letters(store *self, const char *pipeline, const int64_t *ids, size_t count,
                        uint64_t *dropped, error *err) {
    int64_t end_id;
    *dropped = 0;
    if (!store_hold_letters(self, pipeline, &end_id, err)) return false;
    bool done = count == 0 ? drop_all(self, pipeline, end_id, dropped, err)
                           : drop_some(self, pipeline, ids, count, dropped, err);
    store_release_letters(self, pipeline);
    return done;
}

bool letter_id_parse(const char *text, int64_t *id, error *err) {
    char *end;
    errno = 0;
    *id = strtoll(text, &end, 10);
    return (*end == '\0' && errno == 0 && *id > 0) ||
           error_set(err, "\"%s\" is not an id; `neap dead list` shows them", text);
}
