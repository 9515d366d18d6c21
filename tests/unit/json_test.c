// Compares the JSON walk with a plain recursive validator, on seeded mutations of valid texts.
// clang-format off
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
// clang-format on

#include <ctype.h>
#include <stdlib.h>

#include "base/memory.h"
#include "codec/json_document.h"
#include "codec/json_text.h"

static const char *const SAMPLES[] = {
    "{\"a\":1,\"b\":[true,false,null],\"c\":{\"d\":\"e\\n\\u00e9\\\\\"},\"\\\"\":-0.5e+10}",
    " [ 0 , -1 , 12345678901234567890 , 1.25 , 1E5 , [ ] , { } , \"\xc3\xa9\" ] ",
    "[[[[1],[2]],{\"k\":[{}]}]]",
    "-12345678.12345678e-12345678",
    "\"text\"",
    "null",
};
static const char ALPHABET[] = "{}[]:,\"\\ \t\n0123456789.-+eEuatrn\x01\x0c\x1a\xc3";

static bool take(const char **at, char wanted) {
    if (**at != wanted) return false;
    (*at)++;
    return true;
}

static void skip_space(const char **at) {
    *at += strspn(*at, " \t\r\n");
}

static bool naive_digits(const char **at) {
    size_t count = strspn(*at, "0123456789");
    *at += count;
    return count > 0;
}

static bool naive_number(const char **at) {
    take(at, '-');
    if (!take(at, '0') && !naive_digits(at)) return false;
    if (take(at, '.') && !naive_digits(at)) return false;
    if (!take(at, 'e') && !take(at, 'E')) return true;
    if (!take(at, '+')) take(at, '-');
    return naive_digits(at);
}

static bool naive_string(const char **at) {
    if (!take(at, '"')) return false;
    for (; !take(at, '"'); (*at)++) {
        if ((unsigned char)**at < ' ') return false;
        if (!take(at, '\\')) continue;
        if (**at == '\0' || strchr("\"\\/bfnrtu", **at) == nullptr) return false;
        if (**at == 'u' && strspn(*at + 1, "0123456789abcdefABCDEF") < 4) return false;
    }
    return true;
}

static bool naive_value(const char **at);

static bool naive_items(const char **at, char close) {
    skip_space(at);
    if (take(at, close)) return true;
    do {
        skip_space(at);
        if (close == '}' && !(naive_string(at) && (skip_space(at), take(at, ':')))) return false;
        if (!naive_value(at)) return false;
    } while (take(at, ','));
    return take(at, close);
}

static bool naive_value(const char **at) {
    bool valid = true;
    skip_space(at);
    if (take(at, '{')) {
        valid = naive_items(at, '}');
    } else if (take(at, '[')) {
        valid = naive_items(at, ']');
    } else if (strncmp(*at, "true", 4) == 0 || strncmp(*at, "null", 4) == 0) {
        *at += 4;
    } else if (strncmp(*at, "false", 5) == 0) {
        *at += 5;
    } else {
        valid = **at == '"' ? naive_string(at) : naive_number(at);
    }
    skip_space(at);
    return valid;
}

static bool naive_valid(const char *text) {
    const char *at = text;
    return utf8_is_valid(text, strlen(text)) && naive_value(&at) && *at == '\0';
}

static size_t pick(unsigned *seed, size_t count) {
    return (size_t)rand_r(seed) % count;
}

static void mutate(buffer *text, unsigned *seed) {
    size_t at = pick(seed, text->length + 1);
    size_t kind = pick(seed, 8);
    buffer_reserve(text, 1);
    if (kind == 0) {
        text->length = at;
    } else if (kind < 3 && at < text->length) {
        memmove(text->data + at, text->data + at + 1, --text->length - at);
    } else {
        if (kind < 6) memmove(text->data + at + 1, text->data + at, text->length++ - at);
        text->data[at] = ALPHABET[pick(seed, sizeof ALPHABET - 1)];
    }
}

// Each node's stretch must be a whole value by itself.
static void check_nodes(const json_document *document, uint32_t root) {
    for (uint32_t i = root; i < document->count; i++) {
        const json_node *node = &document->nodes[i];
        char *value = text_copy_length(document->text + node->start, node->end - node->start);
        assert_true(naive_valid(value));
        assert_false(isspace((unsigned char)value[strlen(value) - 1]));
        free(value);
    }
}

static void accepts_exactly_what_the_grammar_does(void **state) {
    (void)state;
    json_scanner *scanner = json_scanner_new();
    buffer text = {};
    unsigned seed = 1;
    size_t accepted = 0;
    for (int round = 0; round < 100000; round++) {
        text.length = 0;
        buffer_append_text(&text, SAMPLES[pick(&seed, COUNT_OF(SAMPLES))]);
        for (size_t count = pick(&seed, 4); count > 0; count--) mutate(&text, &seed);
        bool valid = naive_valid(buffer_text(&text));
        // What follows the text must play no part.
        size_t length = text.length;
        while (text.length < length + 8) {
            buffer_append_byte(&text, ALPHABET[pick(&seed, sizeof ALPHABET - 1)]);
        }
        json_document document = {.text = text.data};
        uint32_t root = json_parse(&document, scanner, 0, length, &(error){});
        if ((root != 0) != valid)
            fail_msg("%.*s is %s", (int)length, text.data, valid ? "valid" : "not");
        if (valid) check_nodes(&document, root);
        accepted += valid;
        json_document_free(&document);
    }
    assert_in_range(accepted, 20000, 80000);
    buffer_free(&text);
    json_scanner_free(scanner);
}

static void strings_read_back_as_written(void **state) {
    (void)state;
    static const char *const PIECES[] = {"a",    "bcd",  "\"",       "\\", "\n",
                                         "\x1f", "\x7f", "\xc3\xa9", " ",  "\xf0\x9f\x98\x80"};
    buffer text = {};
    buffer quoted = {};
    buffer unquoted = {};
    unsigned seed = 2;
    for (int round = 0; round < 20000; round++) {
        text.length = quoted.length = unquoted.length = 0;
        for (size_t count = pick(&seed, 14); count > 0; count--) {
            buffer_append_text(&text, PIECES[pick(&seed, round % 2 ? 3 : COUNT_OF(PIECES))]);
        }
        assert_true(json_write_string(&quoted, buffer_text(&text), text.length));
        assert_true(naive_valid(buffer_text(&quoted)));
        json_unescape(&unquoted, quoted.data + 1, quoted.length - 2);
        assert_string_equal(buffer_text(&unquoted), text.data);
        buffer_append_byte(&text, '\xc3');
        assert_false(json_write_string(&quoted, text.data, text.length));
    }
    quoted.length = 0;
    json_write_message(&quoted, "\xc3\xa9\xff!", 4);
    assert_string_equal(buffer_text(&quoted), "\"\xc3\xa9\xef\xbf\xbd!\"");
    buffer_free(&text);
    buffer_free(&quoted);
    buffer_free(&unquoted);
}

static void numbers_read_back_as_written(void **state) {
    (void)state;
    unsigned seed = 3;
    for (int round = 0; round < 100000; round++) {
        uint64_t bits =
            (uint64_t)rand_r(&seed) << 33 ^ (uint64_t)rand_r(&seed) << 16 ^ (uint64_t)rand_r(&seed);
        double number;
        memcpy(&number, &bits, sizeof number);
        if (!__builtin_isfinite(number)) continue;
        char text[NUMBER_TEXT_MAX + 1];
        size_t length = number_format(text, number);
        text[length] = '\0';
        assert_true(naive_valid(text));
        assert_true(number_parse(text, length) == number);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepts_exactly_what_the_grammar_does),
        cmocka_unit_test(strings_read_back_as_written),
        cmocka_unit_test(numbers_read_back_as_written),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
