#include "state/timeline.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

// cmocka.h needs the headers above.
#include <cmocka.h>

enum { PARTITIONS = 3, ROUNDS = 2000, START_MS = 100000, SPAN_MS = 200 };

static void feed_randomly(timeline *line, time_news *news, unsigned *seed) {
    for (uint32_t i = 0; i < PARTITIONS; i++) {
        partition_change change = {i, i, PARTITION_CAUGHT_UP};
        *news = (time_news){.now_ms = news->now_ms + rand_r(seed) % SPAN_MS,
                            .has_records = i == 0 || rand_r(seed) % 2 == 0,
                            .partition = i,
                            .changes = &change,
                            .change_count = 1};
        timeline_hear(line, news);
        if (news->has_records) timeline_tick(line, news->now_ms - rand_r(seed) % SPAN_MS);
        *news = (time_news){news->now_ms};
    }
}

static void lets_no_row_fall_due_before_its_earliest_clock(void **state) {
    (void)state;
    static const bool STAMPS[] = {true};
    unsigned seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t idle_ms[PARTITIONS];
        for (int i = 0; i < PARTITIONS; i++) idle_ms[i] = rand_r(&seed) % (2 * SPAN_MS);
        timeline_plan plan = {round % 4 > 0 ? STAMPS : nullptr, idle_ms, rand_r(&seed) % SPAN_MS};
        timeline line;
        timeline_init(&line, &plan);
        time_news news = {START_MS};
        if (plan.stamps != nullptr) feed_randomly(&line, &news, &seed);
        timeline_hear(&line, &news);
        int64_t row_ms = news.now_ms + rand_r(&seed) % SPAN_MS;
        for (int wakes = 0; line.due_ms < row_ms; wakes++) {
            assert_true(wakes <= 2 * PARTITIONS);
            int64_t wake_ms = timeline_earliest_clock(&line, row_ms);
            while (news.now_ms < wake_ms) {
                assert_true(line.due_ms < row_ms);
                news.now_ms++;
                timeline_hear(&line, &news);
            }
        }
        timeline_free(&line);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lets_no_row_fall_due_before_its_earliest_clock)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
