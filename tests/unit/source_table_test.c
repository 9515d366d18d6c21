// The notes in which a file source keeps its positions.
#include "connectors/file/source_table.h"

#include <setjmp.h>
#include <stdarg.h>

// cmocka needs the headers above.
#include <cmocka.h>

#include "base/clock.h"

static const read_settings SETTINGS = {};

static void set_note(notes *out, const char *key, const char *value) {
    notes_set(out, key, value, strlen(value));
}

static void test_a_note_reads_back_as_it_was_written(void **state) {
    (void)state;
    const char *value =
        "v1 path=my%20dir/100%25.csv format=csv phase=rows offset=42 line=3 "
        "inode=7 birth=8 head=18446744073709551615 tail=2 delimiter=59 newline=10 "
        "width=2 header=1 rotated=1 column=a%20b column=%C3%A9=";
    error err;
    input_file *file = input_file_load(&(note){"file:5", value, strlen(value)}, &err);
    assert_string_equal(file->path, "my dir/100%.csv");
    assert_int_equal(file->place.frame.offset, 42);
    assert_int_equal(file->place.frame.dialect.delimiter, ';');
    notes saved = {};
    input_file_save(file, &saved);
    assert_string_equal(notes_get(&saved, "file:5"), value);
    notes_free(&saved);
    input_file_free(file);
}

static void test_a_note_of_a_newer_version_is_refused(void **state) {
    (void)state;
    error err;
    assert_null(input_file_load(&(note){"file:5", "v2 path=a", 9}, &err));
    assert_non_null(strstr(err.message, "newer version"));
}

static void test_only_files_that_are_long_gone_are_forgotten(void **state) {
    (void)state;
    connector_host host = {.durable = true};
    buffer recent = {};
    buffer_printf(&recent, "v1 path=b offset=1 inode=2 gone=%lld", (long long)clock_wall_ms());
    set_note(&host.saved, "file:1", "v1 path=a offset=1 inode=1 gone=1000");
    set_note(&host.saved, "file:10", "v1 path=c offset=1 inode=3");
    set_note(&host.saved, "file:2", buffer_text(&recent));
    file_table table;
    error err;
    assert_true(file_table_open(&table, &host, &SETTINGS, &err));
    file_table_tidy(&table);

    assert_int_equal(table.count, 2);
    assert_string_equal(table.files[0]->path, "b");
    note change;
    size_t cursor = 0;
    assert_true(notes_next(&table.changes, &cursor, &change));
    assert_string_equal(change.key, "file:1");
    assert_null(change.value);
    assert_false(notes_next(&table.changes, &cursor, &change));
    file_table_free(&table);
    notes_free(&host.saved);
    buffer_free(&recent);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_note_reads_back_as_it_was_written),
        cmocka_unit_test(test_a_note_of_a_newer_version_is_refused),
        cmocka_unit_test(test_only_files_that_are_long_gone_are_forgotten),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
