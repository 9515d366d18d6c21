#include "lib/metrics.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

// cmocka.h needs the headers above.
#include <cmocka.h>

#include "base/buffer.h"
#include "base/memory.h"

enum { THREADS = 10, ROUNDS = 5000 };

static metric_series *series_of(metric_kind kind, const char *name, const char *labels) {
    static const double BOUNDS[] = {1, 2};
    error err;
    bool is_overflow;
    size_t bound_count = kind == METRIC_HISTOGRAM ? COUNT_OF(BOUNDS) : 0;
    metric *found = metric_open(kind, name, nullptr, BOUNDS, bound_count, &err);
    return metric_series_open(found, labels, &is_overflow);
}

static void describe(const metric_sample *sample, void *context) {
    buffer_printf(context, "%s{%s} %g", sample->info->name, sample->labels, sample->value);
    for (size_t i = 0; sample->info->kind == METRIC_HISTOGRAM && i <= sample->info->bound_count;
         i++) {
        buffer_printf(context, " %llu", (unsigned long long)sample->counts[i]);
    }
    buffer_append_byte(context, '\n');
}

static void *work(void *unused) {
    buffer seen = {};
    for (int i = 0; i < ROUNDS; i++) {
        metric_add(series_of(METRIC_COUNTER, "rows", i % 2 ? "odd=\"1\"" : "odd=\"0\""), 1);
        metric_add(series_of(METRIC_GAUGE, "level", ""), -0.5);
        metric_observe(series_of(METRIC_HISTOGRAM, "sizes", ""), i % 4);
        if (i % 500 == 0) metrics_visit(describe, &seen);
    }
    buffer_free(&seen);
    return unused;
}

static void loses_nothing_between_threads(void **state) {
    (void)state;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], nullptr, work, nullptr);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], nullptr);
    buffer seen = {};
    metrics_visit(describe, &seen);
    assert_string_equal(buffer_text(&seen),
                        "level{} -25000\n"
                        "rows{odd=\"0\"} 25000\n"
                        "rows{odd=\"1\"} 25000\n"
                        "sizes{} 75000 25000 37500 50000\n");
    buffer_free(&seen);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(loses_nothing_between_threads)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
