#include "queue/queue.h"

#include <setjmp.h>
#include <stdarg.h>

// cmocka needs the headers above.
#include <cmocka.h>

#include "lib/eid.h"
#include "queue/page.h"
#include "tests/unit/scratch.h"

static const int64_t NOON_MS = 1650467040000;
static error err;

static bool keep(void *out, const char *data, size_t length, error *failure) {
    (void)failure;
    buffer_append(out, data, length);
    return true;
}

static uint64_t append(store *data, const buffer *bytes, size_t count, int64_t now_ms) {
    uint64_t first_eid = 0;
    assert_true(store_begin(data, &err));
    assert_true(store_append_queue(data, "a", bytes->data, bytes->length, count,
                                   eid_at_time(now_ms), &first_eid, &err));
    assert_true(store_commit(data, &err));
    return first_eid;
}

static void assert_eid(uint64_t eid, const char *expected) {
    assert_string_equal(eid_format(eid, &(eid_text){}), expected);
}

static void eids_rise_through_full_milliseconds_and_a_clock_that_goes_back(void **state) {
    (void)state;
    store *data = store_open("data", STORE_WRITE, &err);
    const buffer none = {};
    assert_eid(append(data, &none, EIDS_PER_MS + 1, NOON_MS - 1),
               "z/2022/04/20/15/03/1650467039999-0000000");
    assert_eid(append(data, &none, 1, NOON_MS), "z/2022/04/20/15/04/1650467040000-0000001");
    assert_eid(append(data, &none, 1, 0), "z/2022/04/20/15/04/1650467040000-0000002");
    assert_eid(append(data, &none, 1, NOON_MS + 1), "z/2022/04/20/15/04/1650467040001-0000000");
    store_close(data);
}

static void shows_keys_and_headers_and_meets_damage(void **state) {
    (void)state;
    store *data = store_open("data", STORE_WRITE, &err);
    buffer headers = {};
    buffer event = {};
    buffer bytes = {};
    headers_add(&headers, &(header_field){"hop", "a", 3, 1});
    headers_add(&headers, &(header_field){"hop", nullptr, 3});
    envelope_pack(&event, &(envelope){.key = "\xff",
                                      .key_length = 1,
                                      .headers = headers.data,
                                      .headers_length = (uint32_t)headers.length});
    queue_head_pack(&bytes, &(queue_head){FORMAT_BYTES});
    varint_write(&bytes, event.length);
    buffer_append(&bytes, event.data, event.length);
    varint_write(&bytes, 99);
    append(data, &bytes, 2, NOON_MS);
    bytes.length = 0;
    assert_false(queue_read(data, "a", &(queue_range){.limit = 9}, keep, &bytes, &err));
    assert_non_null(strstr(err.message, "damaged at z/2022/04/20/15/04/1650467040000-0000001"));
    assert_non_null(strstr(buffer_text(&bytes),
                           "\"key_base64\":\"/w==\",\"headers\":{\"hop\":\"a\",\"hop\":null}"));
    buffer_free(&headers);
    buffer_free(&event);
    buffer_free(&bytes);
    store_close(data);
}

static uint64_t unread_after_reset(store *data, int64_t to_ms) {
    notes moved = {};
    assert_true(queue_reset(data, "a", to_ms, &moved, &err) && store_begin(data, &err));
    assert_true(
        store_end(data, store_put_notes(data, "p", "source/queue/own", &moved, &err), &err));
    notes_free(&moved);
    uint64_t next_eid;
    buffer reader = {};
    queue_extent unread;
    assert_true(queue_first_unread(data, "a", &next_eid, &reader, &err));
    assert_true(queue_find(data, "a", next_eid, &unread, &err));
    buffer_free(&reader);
    return unread.count;
}

static void resets_a_position(void **state) {
    (void)state;
    store *data = store_open("data", STORE_WRITE, &err);
    notes position = {};
    queue_receipt stored;
    append(data, &(buffer){}, 5, NOON_MS);
    assert_false(queue_put_text(data, "a", "1\n2\n[", 5, &stored, &err));
    assert_int_equal(stored.count, 2);
    queue_note_position(&position, "a", stored.last_eid);
    assert_true(store_claim(data, "p", &err) && store_begin(data, &err));
    assert_true(
        store_end(data, store_put_notes(data, "p", "source/queue/own", &position, &err), &err));
    assert_int_equal(unread_after_reset(data, INT64_MAX), 0);
    assert_int_equal(unread_after_reset(data, NOON_MS), 7);
    assert_int_equal(unread_after_reset(data, NOON_MS + 1), 2);
    assert_int_equal(unread_after_reset(data, INT64_MIN), 7);
    notes_free(&position);
    store_close(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(eids_rise_through_full_milliseconds_and_a_clock_that_goes_back),
        IN_SCRATCH(shows_keys_and_headers_and_meets_damage),
        IN_SCRATCH(resets_a_position),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
