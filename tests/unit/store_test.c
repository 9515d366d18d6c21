#include "store/store.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// cmocka needs the headers above.
#include <cmocka.h>

#include "base/fault.h"
#include "base/memory.h"
#include "tests/unit/scratch.h"

static error err;

static store *opened(store_mode mode) {
    store *self = store_open("data", mode, &err);
    if (self == nullptr) fail_msg("%s", err.message);
    return self;
}

static void assert_message(const char *part) {
    if (strstr(err.message, part) == nullptr) fail_msg("no \"%s\" in: %s", part, err.message);
}

static void run_sql(const char *sql) {
    sqlite3 *db;
    assert_int_equal(sqlite3_open("data/neap.db", &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(db);
}

static bool append_one(store *self, const char *log, const char *text, error *failure) {
    return store_begin(self, failure) && store_append(self, log, text, strlen(text), 1, failure) &&
           store_commit(self, failure);
}

static bool collect(void *out, const char *data, size_t length, error *failure) {
    (void)failure;
    buffer_append(out, data, length);
    return true;
}

static void assert_log(store *self, const char *log, const char *expected) {
    buffer seen = {};
    assert_true(store_read_log(self, log, collect, &seen, &err));
    assert_string_equal(buffer_text(&seen), expected);
    buffer_free(&seen);
}

static void keeps_notes_apart_and_across_runs(void **state) {
    (void)state;
    notes changes = {};
    notes_set(&changes, "gone", "1", 1);
    notes_set(&changes, "\xff key", "old", 3);
    notes_set(&changes, "\xff key", "a\0b", 3);
    notes_set(&changes, "", nullptr, 0);
    notes_remove(&changes, "gone");
    store *self = opened(STORE_WRITE);
    assert_true(store_begin(self, &err) && store_put_notes(self, "p", "o", &changes, &err));
    assert_true(store_commit(self, &err));
    store_close(self);

    self = opened(STORE_READ);
    notes_clear(&changes);
    assert_true(store_load_notes(self, "p", "other", &changes, &err));
    assert_true(store_load_notes(self, "other", "o", &changes, &err));
    assert_int_equal(changes.packed.length, 0);
    assert_true(store_load_notes(self, "p", "o", &changes, &err));
    assert_memory_equal(notes_get(&changes, "\xff key"), "a\0b", 4);
    assert_string_equal(notes_get(&changes, ""), "");
    assert_null(notes_get(&changes, "gone"));
    assert_false(store_begin(self, &err));
    store_close(self);
    notes_free(&changes);
}

static void reads_committed_batches_in_order(void **state) {
    (void)state;
    store *self = opened(STORE_WRITE);
    assert_true(append_one(self, "a", "1", &err) && append_one(self, "b", "x", &err));
    assert_true(store_begin(self, &err) && store_append(self, "a", "no", 2, 2, &err));
    store_rollback(self);
    assert_true(append_one(self, "a", "", &err) && append_one(self, "a", "2", &err));
    assert_false(store_append(self, "a", "outside", 7, 1, &err));
    assert_log(self, "a", "12");
    assert_log(self, "b", "x");
    assert_log(self, "none", "");
    store_close(self);
}

static void gives_a_pipeline_one_owner(void **state) {
    (void)state;
    const char *name = "../it's a/name";
    store *first = opened(STORE_WRITE);
    store *second = opened(STORE_WRITE);
    bool known;
    assert_true(store_knows(second, name, &known, &err) && !known);
    assert_true(store_claim(first, name, &err));
    assert_true(store_knows(second, name, &known, &err) && known);
    assert_true(store_claim(second, "other", &err));
    assert_false(store_claim(second, name, &err));
    assert_message("already running");
    store_close(first);
    assert_true(store_claim(second, name, &err));
    store_close(second);
}

static void is_private_and_never_made_by_a_reader(void **state) {
    (void)state;
    assert_null(store_open("data", STORE_READ, &err));
    assert_message("no neap data");
    struct stat status;
    assert_int_not_equal(stat("data", &status), 0);
    store_close(opened(STORE_WRITE));
    assert_true(stat("data", &status) == 0 && (status.st_mode & 0777) == 0700);
    assert_true(stat("data/neap.db", &status) == 0 && (status.st_mode & 0777) == 0600);
}

static void refuses_newer_and_foreign_files(void **state) {
    (void)state;
    store_close(opened(STORE_WRITE));
    run_sql("PRAGMA user_version = 999");
    assert_null(store_open("data", STORE_WRITE, &err));
    assert_message("newer neap");
    run_sql("PRAGMA user_version = 1; PRAGMA application_id = 0");
    assert_null(store_open("data", STORE_READ, &err));
    assert_message("not a neap store");
    FILE *text = fopen("data/neap.db", "w");
    if (text == nullptr) abort();
    fprintf(text, "%500s", "plain text");
    fclose(text);
    assert_null(store_open("data", STORE_WRITE, &err));
    assert_message("not a neap store");
}

static void opens_after_a_kill_during_creation(void **state) {
    (void)state;
    const char *points[] = {"store.drafted", "store.drafted", "store.created"};
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        if (fork() == 0) _exit(fault_arm(points[i], &err) && store_open("data", STORE_WRITE, &err));
        int status;
        wait(&status);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    }
    store *self = opened(STORE_WRITE);
    assert_true(append_one(self, "a", "1", &err));
    store_close(self);
}

enum { WRITERS = 4, APPENDS = 25, ALL_APPENDS = WRITERS * APPENDS };

static void *append_many(void *self) {
    error failure;
    for (int i = 0; i < APPENDS; i++) {
        if (!append_one(self, "a", "x", &failure)) return nullptr;
    }
    return self;
}

static void lets_threads_and_connections_take_turns(void **state) {
    (void)state;
    store *stores[] = {opened(STORE_WRITE), opened(STORE_WRITE)};
    pthread_t threads[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        pthread_create(&threads[i], nullptr, append_many, stores[i % 2]);
    for (int i = 0; i < WRITERS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    char expected[ALL_APPENDS + 1] = {};
    assert_log(stores[0], "a", memset(expected, 'x', ALL_APPENDS));
    store_close(stores[0]);
    store_close(stores[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(keeps_notes_apart_and_across_runs),
        IN_SCRATCH(reads_committed_batches_in_order),
        IN_SCRATCH(gives_a_pipeline_one_owner),
        IN_SCRATCH(is_private_and_never_made_by_a_reader),
        IN_SCRATCH(refuses_newer_and_foreign_files),
        IN_SCRATCH(opens_after_a_kill_during_creation),
        IN_SCRATCH(lets_threads_and_connections_take_turns),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
