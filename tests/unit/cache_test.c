// The state cache beside its twin, two plain arrays, through checkpoints, evictions and crashes.
#include "state/cache.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// cmocka needs the headers above.
#include <cmocka.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "state/key.h"
#include "tests/unit/scratch.h"

enum { PLAIN, TIMED, SPACES };
enum { KEYS = 1500, STEPS = 60000 };

// A row's value is made from its number; 0 stands for no row.
typedef struct twin {
    unsigned values[SPACES][KEYS];
} twin;

typedef struct trial {
    unsigned short seed[3];
    size_t limit_bytes;
    store *data;
    keyspace keyspaces[SPACES];
    state_cache *cache;
    twin now, committed;
    buffer key, value;

    pthread_t committer;
    bool is_committing;
    bool folds;
    size_t frozen_count;
} trial;

static error err;

static unsigned roll(trial *self, unsigned sides) {
    return (unsigned)nrand48(self->seed) % sides;
}

// Timed keys sort as their numbers do.
static void name_row(trial *self, uint32_t space, unsigned number) {
    char name[16];
    size_t length = (size_t)snprintf(name, sizeof name, "k%04u", number);
    timed_key_write(&self->key, &(timed_key){number / 7, name, length, "", 0});
    if (space == TIMED) return;
    self->key.length = 0;
    buffer_append(&self->key, name, length);
}

static void make_value(trial *self, unsigned number) {
    self->value.length = 0;
    buffer_printf(&self->value, "%0*u", (int)(number % 90), number);
}

static void start(trial *self) {
    self->data = store_open("data", STORE_WRITE, &err);
    assert_true(self->data != nullptr && store_begin(self->data, &err) &&
                store_undo_rows(self->data, "p", &err) &&
                store_fold_journal(self->data, "p", &err));
    for (size_t i = 0; i < SPACES; i++) {
        stored_keyspace stored;
        const char *name = i == TIMED ? "timed" : "plain";
        assert_true(store_find_keyspace(self->data, "p", name, &stored, &err) &&
                    store_put_keyspace(self->data, "p", name, &stored, false, &err));
        self->keyspaces[i] = (keyspace){stored.id, i == TIMED, false, stored.empty};
    }
    assert_true(store_commit(self->data, &err));
    self->cache = cache_new(
        &(cache_settings){self->data, self->keyspaces, SPACES, 0, 1, self->limit_bytes, true},
        &err);
    self->now = self->committed;
}

static void *commit(void *context) {
    trial *self = context;
    error failure;
    state_row *rows = memory_resize(nullptr, self->frozen_count, sizeof *rows);
    cache_frozen_rows(self->cache, rows);
    store *data = self->data;
    bool written =
        store_begin(data, &failure) &&
        (self->folds ? store_clear_journal(data, "p", &failure) &&
                           store_put_rows(data, rows, self->frozen_count, false, &failure) &&
                           store_confirm_rows(data, "p", &failure)
                     : store_journal_rows(data, "p", rows, self->frozen_count, &failure)) &&
        store_commit(data, &failure);
    free(rows);
    cache_release(self->cache, written);
    return written ? self : nullptr;
}

static void await_commit(trial *self) {
    void *result = self;
    cache_rest(self->cache);
    if (self->is_committing) pthread_join(self->committer, &result);
    self->is_committing = false;
    assert_non_null(result);
}

static void checkpoint(trial *self) {
    await_commit(self);
    self->folds = cache_count(self->cache).has_spilled || roll(self, 4) == 0;
    self->frozen_count = cache_freeze(self->cache, self->folds);
    self->committed = self->now;
    self->is_committing = pthread_create(&self->committer, nullptr, commit, self) == 0;
}

static void crash(trial *self) {
    await_commit(self);
    assert_null(cache_failure(self->cache));
    cache_free(self->cache);
    store_close(self->data);
}

static void check_row(trial *self, uint32_t space, unsigned number) {
    size_t length = 0;
    name_row(self, space, number);
    make_value(self, self->now.values[space][number]);
    const char *value = cache_get(self->cache, space, self->key.data, self->key.length, &length);
    assert_int_equal(value != nullptr, self->now.values[space][number] != 0);
    if (value == nullptr) return;
    assert_int_equal(bytes_compare(value, length, self->value.data, self->value.length), 0);
}

static void put_row(trial *self, uint32_t space, unsigned number, unsigned value) {
    name_row(self, space, number);
    make_value(self, value);
    bool changed =
        cache_put(self->cache, space, self->key.data, self->key.length,
                  value != 0 ? self->value.data : nullptr, value != 0 ? self->value.length : 0);
    assert_int_equal(changed, self->now.values[space][number] != value);
    self->now.values[space][number] = value;
}

static void fire_first(trial *self) {
    unsigned first = 0;
    while (first < KEYS && self->now.values[TIMED][first] == 0) first++;
    int64_t by_ms = roll(self, KEYS / 7);
    state_row row;
    bool is_due = first < KEYS && first / 7 <= by_ms;
    assert_int_equal(cache_first_due(self->cache, TIMED, by_ms, &row), is_due);
    if (!is_due) return;
    name_row(self, TIMED, first);
    assert_int_equal(bytes_compare(row.key, row.key_length, self->key.data, self->key.length), 0);
    put_row(self, TIMED, first, 0);
}

static void take_step(trial *self) {
    uint32_t space = roll(self, SPACES);
    unsigned number = roll(self, roll(self, 2) ? KEYS : 40);
    unsigned before = self->now.values[space][number];
    unsigned choice = roll(self, 10);
    if (choice < 6) put_row(self, space, number, choice == 0 ? 0 : 1 + roll(self, 100000));
    if (choice == 1) {
        cache_rollback(self->cache, 0);
        self->now.values[space][number] = before;
    }
    if (choice == 6) fire_first(self);
    check_row(self, space, number);
    cache_settle(self->cache);
}

static void run_trial(size_t limit_bytes) {
    trial *self = memory_zeroed(1, sizeof *self);
    self->seed[1] = (unsigned short)(limit_bytes >> 10);
    self->limit_bytes = limit_bytes;
    start(self);
    for (size_t step = 0; step < STEPS; step++) {
        take_step(self);
        if (roll(self, 700) == 0) checkpoint(self);
        if (roll(self, 5000) != 0) continue;
        crash(self);
        start(self);
    }
    for (unsigned i = 0; i < SPACES * KEYS; i++) check_row(self, i % SPACES, i / SPACES);
    crash(self);
    buffer_free(&self->key);
    buffer_free(&self->value);
    free(self);
}

static void matches_its_twin_when_all_fits(void **state) {
    (void)state;
    run_trial((size_t)16 << 20);
}

static void matches_its_twin_when_it_evicts(void **state) {
    (void)state;
    run_trial((size_t)200 << 10);
}

static void matches_its_twin_when_it_spills(void **state) {
    (void)state;
    run_trial((size_t)30 << 10);
}

static void sorts_rows_by_key(void **state) {
    enum { ROWS = 20000, KEY_BYTES = 20 };
    unsigned short seed[3] = {1};
    char *keys = memory_zeroed(ROWS, KEY_BYTES);
    state_row *rows = memory_zeroed(ROWS, sizeof *rows);
    (void)state;
    for (size_t i = 0; i < ROWS; i++) {
        char *key = keys + i * KEY_BYTES;
        for (size_t at = i % 2 ? 0 : 14; at < KEY_BYTES; at++)
            key[at] = (char)(nrand48(seed) % 3 * 127);
        rows[i] = (state_row){1, key, nullptr, (uint32_t)(nrand48(seed) % (KEY_BYTES + 1))};
    }
    sorted_row *sorted = rows_in_order(rows, ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        const state_row *row = sorted[i].row;
        const state_row *before = sorted[i > 0 ? i - 1 : 0].row;
        assert_true(bytes_compare(before->key, before->key_length, row->key, row->key_length) <= 0);
        assert_int_equal(rows[row - rows].value_length++, 0);
    }
    free(sorted);
    free(rows);
    free(keys);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(matches_its_twin_when_all_fits),
        IN_SCRATCH(matches_its_twin_when_it_evicts),
        IN_SCRATCH(matches_its_twin_when_it_spills),
        cmocka_unit_test(sorts_rows_by_key),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
