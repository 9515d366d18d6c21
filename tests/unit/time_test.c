#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <time.h>

// cmocka.h needs the headers above.
#include <cmocka.h>

#include "base/memory.h"
#include "lib/calendar.h"
#include "lib/time_text.h"
#include "lib/zone.h"

static const int64_t YEAR_1000_MS = -30610224000000;
static const int64_t YEAR_9999_MS = 253370764800000;

static int64_t random_time(unsigned short *seed, int64_t from, int64_t to) {
    return from + (int64_t)(erand48(seed) * (double)(to - from));
}

static time_layout *layout_of(const char *format, bool for_parsing) {
    error err;
    time_layout *layout = time_layout_new(format, strlen(format), for_parsing, &err);
    assert_non_null(layout);
    return layout;
}

#define SHARED_FORMAT "%Y %C %m %d %e %j %H %k %I %l %M %S %p %a %A %b %B %u %w %U %W %G %V %-d"

static void formats_as_the_c_library_does(void **state) {
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    time_layout *layout = layout_of(SHARED_FORMAT, false);
    buffer out = {};
    for (int i = 0; i < 50000; i++) {
        int64_t ms = random_time(seed, YEAR_1000_MS + (int64_t)7 * MS_PER_DAY, YEAR_9999_MS);
        time_t seconds = floor_divide(ms, 1000);
        struct tm parts;
        char wanted[200];
        strftime(wanted, sizeof wanted, SHARED_FORMAT, gmtime_r(&seconds, &parts));
        out.length = 0;
        time_format(&out, ms, layout, nullptr);
        assert_string_equal(buffer_text(&out), wanted);
    }
    buffer_free(&out);
    time_layout_free(layout);
}

static void reads_back_what_it_writes(void **state) {
    (void)state;
    static const char *const ZONES[] = {"UTC", "-03:30", "Europe/Amsterdam", "Australia/Lord_Howe"};
    unsigned short seed[3] = {4, 5, 6};
    time_layout *layouts[] = {nullptr, layout_of("%a, %e %B %Y %r %f %z", true),
                              layout_of("%Y%j%H%M%S%L%:z", true)};
    buffer out = {};
    error err;
    for (size_t z = 0; z < COUNT_OF(ZONES); z++) {
        time_zone *zone = zone_open(ZONES[z], strlen(ZONES[z]), &err);
        assert_non_null(zone);
        for (size_t i = 0; i < 15000; i++) {
            int64_t ms = random_time(seed, YEAR_1000_MS, YEAR_9999_MS);
            int64_t read = 0;
            const time_layout *layout = layouts[i % COUNT_OF(layouts)];
            out.length = 0;
            time_format(&out, ms, layout, zone);
            assert_true(time_parse(out.data, out.length, layout, nullptr, &read, &err));
            assert_int_equal(read, ms);
        }
        tzdb_free(zone);
    }
    time_layout_free(layouts[1]);
    time_layout_free(layouts[2]);
    buffer_free(&out);
}

// Each text gets a block of its exact size, so that a sanitizer sees any read past it.
static void keeps_within_damaged_text(void **state) {
    (void)state;
    static const char WHOLE[] = "2023-11-14T22:13:20.007+05:30";
    static const char NOISE[] = "0169:-+.TZ %\xff";
    unsigned short seed[3] = {7, 8, 9};
    time_layout *layouts[] = {nullptr, layout_of("%Y-%jT%I:%M:%s%z", true)};
    for (int i = 0; i < 50000; i++) {
        size_t length = 1 + (size_t)nrand48(seed) % (sizeof WHOLE - 1);
        char *text = memcpy(memory_zeroed(length, 1), WHOLE, length);
        text[(size_t)nrand48(seed) % length] = NOISE[(size_t)nrand48(seed) % sizeof NOISE];
        int64_t ms = 0;
        error err = {""};
        bool is_read = time_parse(text, length, layouts[i % 2], nullptr, &ms, &err);
        assert_true(is_read ? calendar_covers((double)ms) : err.message[0] != 0);
        free(text);
    }
    time_layout_free(layouts[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_as_the_c_library_does),
        cmocka_unit_test(reads_back_what_it_writes),
        cmocka_unit_test(keeps_within_damaged_text),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
