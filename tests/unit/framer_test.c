// Framing must not depend on how the input is split, nor on where a run stopped.
#include "codec/framer.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

// cmocka needs the headers above.
#include <cmocka.h>

#include "base/log.h"
#include "base/memory.h"

static uint64_t seed;

static size_t random_below(size_t bound) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(seed >> 33) % bound;
}

// One line for each record, with everything that a worker could see of it.
static void describe(buffer *out, const batch *cut, bool in_full) {
    for (size_t i = 0; i < cut->count; i++) {
        const record *each = &cut->records[i];
        if (in_full) {
            buffer_printf(out, "%" PRIu64 " %" PRIu64 " %d ", each->offset, each->line,
                          cut->delimiter);
            buffer_append(out, cut->columns.text.data, cut->columns.text.length);
            if (each->problem != 0) buffer_append_text(out, cut->problems.data + each->problem - 1);
        }
        buffer_append_text(out, each->problem != 0 ? "!<" : "<");
        buffer_append(out, cut->data.data + each->start, each->length);
        buffer_append_byte(out, '>');
    }
}

static void frame_at_once(buffer *out, format kind, const framing *settings, const char *text,
                          size_t length, bool in_full) {
    batch cut = {};
    error err;
    buffer_append(&cut.data, text, length);
    if (frame_all(&cut, kind, settings, &err)) {
        describe(out, &cut, in_full);
    } else {
        buffer_append_text(out, err.message);
    }
    batch_free(&cut);
}

static void assert_fingerprint(framer *cutter, const buffer *text) {
    fingerprint expected = {};
    fingerprint_add(&expected, text->data, framer_state(cutter)->offset);
    assert_int_equal(framer_fingerprint(cutter)->head, expected.head);
    assert_int_equal(fingerprint_tail(framer_fingerprint(cutter)), fingerprint_tail(&expected));
}

// Gives the text in random pieces, and now and then starts again from the state alone.
static void frame_in_pieces(buffer *out, format kind, const framing *settings, const buffer *text,
                            size_t largest_piece) {
    frame_state start = frame_start(kind);
    framer *cutter = framer_new(&start, settings, "the input");
    batch cut = {};
    for (size_t given = 0, ended = 0; !ended;) {
        size_t size = random_below(largest_piece + 1);
        if (size > text->length - given) size = text->length - given;
        batch_clear(&cut);
        framer_begin(cutter, &cut);
        buffer_append(&cut.data, text->data + given, size);
        given += size;
        framer_bound(cutter, random_below(4) == 0 ? 1 + random_below(3) : UINT64_MAX, UINT64_MAX);
        error err;
        ended = given == text->length && random_below(2) == 0;
        if (!framer_cut(cutter, &cut, ended ? FRAME_END : FRAME_MORE, &err)) {
            buffer_append_text(out, err.message);
            break;
        }
        describe(out, &cut, true);
        assert_fingerprint(cutter, text);
        ended = ended && !framer_at_bound(cutter);
        if (cut.count > 0 && random_below(3) == 0) {
            framer *resumed = framer_new(framer_state(cutter), settings, "the input");
            given = framer_state(cutter)->offset;
            fingerprint_add(framer_fingerprint(resumed), text->data, given);
            framer_free(cutter);
            cutter = resumed;
        }
    }
    framer_free(cutter);
    batch_free(&cut);
}

typedef struct grammar {
    const char *opening;
    const char *const *pieces;
    size_t count;
    format kind;
    bool multiline;
} grammar;

static const char *const JSON_PIECES[] = {
    "{\"a\":1}",
    "{\"a\":[1,{\"b\":\"}\\\"\"}]}",
    "{\n  \"a\": [\n    1\n  ]\n}",
    "{\"a\":",
    ",",
    ",",
    ",\n",
    "\n",
    "\n",
    "\r\n",
    " ",
    "  ",
    "[",
    "]",
    "{",
    "}",
    "\"",
    "\\",
    "\"s\"",
    "12",
    "true",
    "x",
    ":",
    "\xEF\xBB\xBF",
    "\xEF",
};
static const char *const TABLE_PIECES[] = {
    "1,2\n", "1\t2\n", "x",  "7",  ",",    ",",     ";",        "\t", "\n",
    "\n",    "\r\n",   "\r", "\"", "\"\"", "\"q\"", "\"a\nb\"", " ",  "\xEF\xBB\xBF",
};
static const char *const SPACED_PIECES[] = {"1, 2\n", ", ", ", ", "x", "\"", "\"a\nb\"", "\n"};
static const char *const LINE_PIECES[] = {"A", "b", " ", "\n", "\n", "\r\n", "\r", "\xEF\xBB\xBF"};

#define PIECES(list) list, COUNT_OF(list)
static const grammar GRAMMARS[] = {
    {"", PIECES(JSON_PIECES), FORMAT_JSON},
    {"[", PIECES(JSON_PIECES), FORMAT_JSON},
    {"", PIECES(JSON_PIECES), FORMAT_AUTO},
    {"", PIECES(JSON_PIECES), FORMAT_JSONL},
    {"", PIECES(TABLE_PIECES), FORMAT_CSV},
    {"sep=,\na,b\n", PIECES(TABLE_PIECES), FORMAT_CSV},
    {"a, b\n", PIECES(SPACED_PIECES), FORMAT_CSV},
    {"a\tb\n", PIECES(TABLE_PIECES), FORMAT_TSV},
    {"", PIECES(LINE_PIECES), FORMAT_LINES},
    {"", PIECES(LINE_PIECES), FORMAT_LINES, true},
    {"", PIECES(LINE_PIECES), FORMAT_BYTES},
};

static void generate(buffer *out, const grammar *rules, bool with_long_runs) {
    buffer_reserve(out, 0);
    buffer_append_text(out, rules->opening);
    // Rows past the sample are cut as they arrive.
    size_t padding = format_has_columns(rules->kind) && random_below(2) == 0 ? 256 : 0;
    for (size_t i = 0; i < padding; i++) {
        buffer_append_text(out, rules->kind == FORMAT_TSV ? "a\tb\n" : "a, b\n");
    }
    for (size_t left = random_below(50); left > 0; left--) {
        buffer_append_text(out, rules->pieces[random_below(rules->count)]);
        size_t run = with_long_runs && random_below(12) == 0 ? 60000 + random_below(30000) : 0;
        memset(buffer_reserve(out, run), 'z', run);
        out->length += run;
    }
}

static void check_random_inputs(size_t rounds, bool with_long_runs) {
    error err;
    line_pattern *starts = line_pattern_new("^A", 2, &err);
    for (size_t round = 0; round < rounds; round++) {
        seed = round;
        const grammar *rules = &GRAMMARS[round % COUNT_OF(GRAMMARS)];
        framing settings = {.multiline = rules->multiline ? starts : nullptr};
        if (with_long_runs || random_below(4) == 0) settings.max_event = 12;
        buffer text = {};
        buffer whole = {};
        buffer pieces = {};
        generate(&text, rules, with_long_runs);
        frame_at_once(&whole, rules->kind, &settings, text.data, text.length, true);
        size_t largest_piece = with_long_runs ? 9000 : 1 + random_below(20);
        frame_in_pieces(&pieces, rules->kind, &settings, &text, largest_piece);
        if (strcmp(buffer_text(&whole), buffer_text(&pieces)) != 0) {
            size_t at = 0;
            while (whole.data[at] == pieces.data[at]) at++;
            at = at > 100 ? at - 100 : 0;
            fail_msg("seed %zu:\n%.300s\nbut in pieces:\n%.300s", round, whole.data + at,
                     pieces.data + at);
        }
        buffer_free(&text);
        buffer_free(&whole);
        buffer_free(&pieces);
    }
    line_pattern_free(starts);
}

static void test_any_split_and_resume_gives_the_same_records(void **state) {
    (void)state;
    check_random_inputs(30000, false);
}

static void test_the_same_holds_for_records_over_the_limit(void **state) {
    (void)state;
    check_random_inputs(1500, true);
}

static void expect(format kind, const char *text, const char *records) {
    buffer found = {};
    frame_at_once(&found, kind, nullptr, text, strlen(text), false);
    assert_string_equal(buffer_text(&found), records);
    buffer_free(&found);
}

static void test_lines(void **state) {
    (void)state;
    expect(FORMAT_LINES, "a\r\n\nb", "<a><><b>");
    expect(FORMAT_JSONL, "\xEF\xBB\xBF{}\r\n \n\xEF\xBB\xBF[]\n", "<{}><[]>");
    expect(FORMAT_BYTES, "\xEF\xBB\xBF\n", "<\xEF\xBB\xBF\n>");
    expect(FORMAT_BYTES, "", "<>");
}

static void test_sound_json(void **state) {
    (void)state;
    expect(FORMAT_JSON, "[1,\"]\\\"\", [2], {\"a\":{}},null ]",
           "<1><\"]\\\"\"><[2]><{\"a\":{}}><null>");
    expect(FORMAT_JSON, "[]\n[1]\n", "<1>");
    expect(FORMAT_JSON, "{}{} 1 \"a\" true\n[2]", "<{}><{}><1><\"a\"><true><[2]>");
    expect(FORMAT_JSON, "{\n\"a\":\n{\n}\n}\n{}", "<{\n\"a\":\n{\n}\n}><{}>");
    expect(FORMAT_AUTO, "{}\n[1]\n{\n\"a\":1\n}\n", "<{}><[1]><{\n\"a\":1\n}>");
}

static void test_a_broken_document_costs_one_record(void **state) {
    (void)state;
    expect(FORMAT_JSON, "{\"a\":\n{\"b\":1}\n{}\n", "!<{\"a\":><{\"b\":1}><{}>");
    expect(FORMAT_JSON, "{\"a\":[1,\n{}\n", "!<{\"a\":[1,><{}>");
    expect(FORMAT_JSON, "{\"a\":\"x\n7\n{}", "!<{\"a\":\"x><7><{}>");
    expect(FORMAT_JSON, "{\"a\":1},\"b\":2}\n404 not found\n{}",
           "!<{\"a\":1},\"b\":2}>!<404 not found><{}>");
    expect(FORMAT_JSON, "{\n \"a\": [\n  {}\n}\n{\n}", "!<{\n \"a\": [\n  {}\n}><{\n}>");
}

static void test_broken_arrays(void **state) {
    (void)state;
    expect(FORMAT_JSON, "[1 2,3]", "<1>!<2><3>");
    expect(FORMAT_JSON, "[1,,2,]", "<1>!<,><2>!<]>");
    expect(FORMAT_JSON, "[{},{\"a\":", "<{}>!<{\"a\":>");
    expect(FORMAT_JSON, "[{}", "<{}>!<>");
    expect(FORMAT_JSON, "[1,23", "<1>!<23>");
    expect(FORMAT_JSON, "[1]\nthe end\n", "<1>!<the end>");
    expect(FORMAT_JSON, "[{\"a\":1,{},{\"b\":[2},{}]", "!<{\"a\":1,><{}>!<{\"b\":[2}><{}>");
    expect(FORMAT_JSON, "[\n {\"a\":\"x},\n {}\n]", "!<{\"a\":\"x},><{}>");
    expect(FORMAT_JSON, "[\n {},\n {\"a\":1\n]", "<{}>!<{\"a\":1>");
}

static void test_rows(void **state) {
    (void)state;
    expect(FORMAT_CSV, "a,b\n1,\"x\n\"\"y\"\n\n,\n5\"3,4", "<1,\"x\n\"\"y\"><5\"3,4>");
    expect(FORMAT_CSV, "a,b\r1,\"x\ny\"\r3,4\r", "<1,\"x\ny\"><3,4>");
    expect(FORMAT_CSV, "a,b\r\r\n1,2\r\r\n", "<1,2>");
    expect(FORMAT_CSV, "a\n\"\"\n\nx\n", "<\"\"><x>");
    expect(FORMAT_CSV, "a,b\n1,\"x\n2,y\n3,\"z\"\n", "!<1,\"x><2,y><3,\"z\">");
    expect(FORMAT_CSV, "a,b\n1,\"x\n2,y\n", "!<1,\"x><2,y>");
    expect(FORMAT_TSV, "a\tb\n1\t\"x\n2\ty\"\n3\t\"p\nq\"\n", "<1\t\"x><2\ty\"><3\t\"p\nq\">");
}

static void test_each_of_many_open_lines_is_one_record(void **state) {
    (void)state;
    enum { LINES = 20000 };
    batch cut = {};
    error err;
    for (int i = 0; i < LINES; i++) buffer_append_text(&cut.data, "{\"a\":\n");
    assert_true(frame_all(&cut, FORMAT_JSON, nullptr, &err));
    assert_int_equal(cut.count, LINES);
    batch_free(&cut);
}

int main(void) {
    log_set_level(LOG_ERROR);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_lines),
        cmocka_unit_test(test_sound_json),
        cmocka_unit_test(test_a_broken_document_costs_one_record),
        cmocka_unit_test(test_broken_arrays),
        cmocka_unit_test(test_rows),
        cmocka_unit_test(test_each_of_many_open_lines_is_one_record),
        cmocka_unit_test(test_any_split_and_resume_gives_the_same_records),
        cmocka_unit_test(test_the_same_holds_for_records_over_the_limit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
