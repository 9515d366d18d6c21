// Random short texts, each in a block of its exact size so that a sanitizer sees any read past it.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

// cmocka.h needs the headers above.
#include <cmocka.h>

#include "base/memory.h"
#include "codec/simd.h"
#include "lib/armor.h"
#include "lib/unicode.h"
#include "lib/url.h"

typedef void (*text_check)(const char *text, size_t length, buffer *a, buffer *b);

static void for_random_texts(const char *alphabet, text_check check) {
    unsigned short seed[3] = {1, 2, 3};
    buffer a = {};
    buffer b = {};
    for (int round = 0; round < 30000; round++) {
        size_t length = 1 + (size_t)nrand48(seed) % 12;
        char *text = memory_zeroed(length, 1);
        for (size_t i = 0; i < length; i++) text[i] = alphabet[nrand48(seed) % strlen(alphabet)];
        a.length = b.length = 0;
        check(text, length, &a, &b);
        free(text);
    }
    buffer_free(&a);
    buffer_free(&b);
}

static void assert_holds(const buffer *actual, const char *text, size_t length) {
    assert_int_equal(actual->length, length);
    assert_memory_equal(actual->data, text, length);
}

static void check_armor(const char *text, size_t length, buffer *a, buffer *b) {
    error err;
    armor_base64(a, text, length, length % 2);
    assert_true(unarmor_base64(b, a->data, a->length, &err));
    assert_holds(b, text, length);
    a->length = b->length = 0;
    armor_percent(a, text, length);
    unarmor_percent(b, a->data, a->length, true);
    assert_holds(b, text, length);
    a->length = 0;
    unarmor_percent(a, text, length, false);
    assert_in_range(a->length, 1, length);
}

// Regex searches skip PCRE2's own check of a text that `unicode_mend` has been through.
static void check_unicode(const char *text, size_t length, buffer *a, buffer *b) {
    assert_int_equal(unicode_valid_length(text, length) == length, utf8_is_valid(text, length));
    unicode_mend(a, text, length, "?", 1);
    assert_int_equal(a->length, length);
    assert_true(utf8_is_valid(a->data, a->length));
    assert_int_equal(unicode_count(a->data, a->length), unicode_count(text, length));
    unicode_lower(b, text, length);
    unicode_upper(b, text, length);
    assert_int_equal(utf8_is_valid(b->data, b->length), utf8_is_valid(text, length));
}

static void check_url(const char *text, size_t length, buffer *a, buffer *b) {
    (void)a, (void)b;
    url_parts url;
    error err;
    if (!url_split(text, length, &url, &err)) return;
    url_part parts[] = {url.scheme, url.user,  url.password, url.host,
                        url.path,   url.query, url.fragment};
    const char *reached = text;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].start == nullptr) continue;
        assert_true(parts[i].start >= reached);
        reached = parts[i].start + parts[i].length;
    }
    assert_true(reached <= text + length);
}

static void armor_round_trips(void **state) {
    (void)state;
    for_random_texts("%%4fZ=+ \xfb\xff", check_armor);
}

static void unicode_agrees_with_the_validator(void **state) {
    (void)state;
    for_random_texts("a\x80\x8f\x90\x9f\xa3\xbf\xc0\xc3\xce\xe0\xed\xf0\xf4\xf5", check_unicode);
}

static void url_parts_come_in_order(void **state) {
    (void)state;
    for_random_texts("//////a1::@[]?# ", check_url);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(armor_round_trips),
        cmocka_unit_test(unicode_agrees_with_the_validator),
        cmocka_unit_test(url_parts_come_in_order),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
