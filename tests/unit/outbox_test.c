// An outbox against a target in memory that fails at random, over many runs that end abruptly.
#include "outbox/outbox.h"

#include <setjmp.h>
#include <stdarg.h>

// cmocka needs the headers above.
#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/store.h"
#include "tests/unit/scratch.h"

enum { RUNS = 12, CHECKPOINTS = 8, MOST_EVENTS = 300, REFUSED_EVERY = 97, MOST_SHIPPED = 64 };

// The courier's, apart from the time between two runs.
typedef struct target {
    unsigned seed;
    bool has_transactions;
    buffer rows; // of the numbers that payloads spell
    buffer pending;
    uint64_t end;
    uint64_t pending_end;
    buffer letters;
} target;

static target far;
static error err;

static bool happens(int one_in) {
    return rand_r(&far.seed) % one_in == 0;
}

static uint64_t number_in(const outgoing *event) {
    uint64_t number;
    memcpy(&number, event->payload, sizeof number);
    return number;
}

static void *target_open(publisher_host *host, error *failure) {
    (void)host;
    (void)failure;
    return &far;
}

static void target_close(void *self) {
    (void)self;
}

static bool target_connect(void *self, uint64_t *end, error *failure) {
    (void)self;
    (void)failure;
    *end = far.has_transactions ? far.end : 0;
    return true;
}

static void apply(void) {
    buffer_append(&far.rows, far.pending.data, far.pending.length);
    far.end = far.pending_end;
}

static send_result target_send(void *self, const shipment *load, error *failure) {
    (void)self;
    error_set(failure, "no");
    far.pending.length = 0;
    far.pending_end = load->end;
    send_result way = (send_result)(rand_r(&far.seed) % SEND_FAILED);
    for (outgoing *event = load->events; event < load->events + load->count; event++) {
        uint64_t number = number_in(event);
        if (number % REFUSED_EVERY != 0) {
            buffer_append(&far.pending, &number, sizeof number);
            continue;
        }
        if (way != SEND_REFUSED) outgoing_refuse(event, "no");
        if (way != SEND_DONE) return way;
    }
    if (!far.has_transactions) apply();
    return happens(40) ? SEND_FAILED : SEND_DONE;
}

// Some failures come after the commit has taken effect.
static bool target_commit(void *self, error *failure) {
    (void)self;
    if (happens(60)) return error_set(failure, "lost");
    apply();
    return !happens(60) || error_set(failure, "unanswered");
}

static void ignore(connector_host *host) {
    (void)host;
}

static void ignore_trouble(connector_host *host, const char *text) {
    (void)host;
    (void)text;
}

static bool save(connector_host *host, const notes *changes, error *failure) {
    store *data = host->store;
    return store_begin(data, failure) &&
           store_end(data, store_put_notes(data, "p", "s", changes, failure), failure);
}

static bool bury(connector_host *host, const outgoing *events, size_t count, const notes *changes,
                 error *failure) {
    for (size_t i = 0; i < count; i++) {
        buffer_append(&far.letters, events[i].payload, sizeof(uint64_t));
    }
    return save(host, changes, failure);
}

static uint32_t max_failures(connector_host *host) {
    (void)host;
    return UINT32_MAX;
}

static void halt(connector_host *host, const error *cause, bool may_retry) {
    (void)host;
    (void)may_retry;
    fprintf(stderr, "%s\n", cause->message);
    abort();
}

static void write_event(outbox *box, uint64_t number) {
    char event[1 + 40 * sizeof number] = {}; // an empty envelope, and something to compress
    memcpy(event + 1, &number, sizeof number);
    sink_events one = {.format = FORMAT_BYTES,
                       .data = event,
                       .length = sizeof event,
                       .lengths = &(uint32_t){sizeof event},
                       .count = 1,
                       .source = "",
                       .partition = ""};
    assert_true(OUTBOX_SINK.write(box, &one, &err));
}

static void checkpoint(outbox *box, store *data) {
    notes marks = {};
    assert_true(OUTBOX_SINK.prepare(box, CHECKPOINT_RUNNING, &marks, &err) &&
                OUTBOX_SINK.sync(box, &err) && store_begin(data, &err) &&
                store_end(data, OUTBOX_SINK.transact(box, &err), &err) &&
                OUTBOX_SINK.committed(box, &err));
    notes_free(&marks);
}

// Returns how many events were committed.
static uint64_t run_many_times(const publisher_class *class) {
    unsigned seed = far.seed;
    uint64_t count = 0;
    for (int run = 1; run <= RUNS; run++) {
        connector_host host = {.name = "s",
                               .options = &(options){},
                               .durable = true,
                               .pipeline = "p",
                               .store = store_open("data", STORE_WRITE, &err),
                               .wake = ignore,
                               .hasten_checkpoint = ignore,
                               .set_trouble = ignore_trouble,
                               .save = save};
        assert_true(store_load_notes(host.store, "p", "s", &host.saved, &err));
        outbox *box =
            outbox_open(&(outbox_owner){&host, "s", bury, max_failures, halt}, class, &err);
        assert_non_null(box);
        for (int i = 0; i < CHECKPOINTS; i++) {
            for (int left = rand_r(&seed) % MOST_EVENTS; left > 0; left--)
                write_event(box, count++);
            checkpoint(box, host.store);
        }
        while (run == RUNS && outbox_await(box, 1000).events > 0) continue;
        if (run == RUNS) assert_int_equal(outbox_await(box, 0).bytes, 0);
        write_event(box, UINT64_MAX); // never committed
        OUTBOX_SINK.close(box);
        notes_free(&host.saved);
        store_close(host.store);
    }
    return count;
}

static void check_delivery(bool has_transactions) {
    const char *seed = getenv("NEAP_SEED");
    far = (target){seed != nullptr ? (unsigned)strtoul(seed, nullptr, 10) : 1, has_transactions};
    uint64_t count =
        run_many_times(&(publisher_class){.open = target_open,
                                          .connect = target_connect,
                                          .send = target_send,
                                          .commit = has_transactions ? target_commit : nullptr,
                                          .close = target_close,
                                          .max_events = MOST_SHIPPED,
                                          .max_bytes = 1000000});
    const uint64_t *rows = (const uint64_t *)far.rows.data;
    uint64_t next = 1;
    for (size_t i = 0; i < far.rows.length / sizeof *rows; i++) {
        if (!has_transactions && rows[i] < next) continue;
        assert_int_equal(rows[i], next);
        next += (next + 1) % REFUSED_EVERY == 0 ? 2 : 1;
    }
    assert_true(next >= count);
    const uint64_t *letters = (const uint64_t *)far.letters.data;
    assert_int_equal(far.letters.length / sizeof *letters, (count - 1) / REFUSED_EVERY + 1);
    for (size_t i = 0; i < far.letters.length / sizeof *letters; i++) {
        assert_int_equal(letters[i], i * REFUSED_EVERY);
    }
    buffer_free(&far.rows);
    buffer_free(&far.pending);
    buffer_free(&far.letters);
}

static void a_target_with_transactions_gets_each_event_once(void **state) {
    (void)state;
    check_delivery(true);
}

static void one_without_misses_none_and_each_refusal_is_one_letter(void **state) {
    (void)state;
    check_delivery(false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_target_with_transactions_gets_each_event_once),
        IN_SCRATCH(one_without_misses_none_and_each_refusal_is_one_letter),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
