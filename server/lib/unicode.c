#include "lib/unicode.h"

#include <utf8proc.h>

#include "base/memory.h"

enum { LONGEST_SEQUENCE = 4 };
enum { DOTTED_CAPITAL_I = 0x130, DOT_ABOVE = 0x307, CAPITAL_SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2 };

int unicode_decode(const char *text, size_t length, size_t offset, int32_t *code) {
    *code = (unsigned char)text[offset];
    if (*code < 0x80) return 1;
    utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)text + offset, (utf8proc_ssize_t)(length - offset), code);
    return size > 0 ? (int)size : 0;
}

bool unicode_encode(buffer *out, int32_t code) {
    if (!utf8proc_codepoint_valid(code)) return false;
    uint8_t *to = (uint8_t *)buffer_reserve(out, LONGEST_SEQUENCE);
    out->length += (size_t)utf8proc_encode_char(code, to);
    return true;
}

static size_t after(const char *text, size_t length, size_t offset) {
    int32_t code;
    int size = unicode_decode(text, length, offset, &code);
    return offset + (size_t)(size > 0 ? size : 1);
}

size_t unicode_count(const char *text, size_t length) {
    size_t count = 0;
    for (size_t at = 0; at < length; at = after(text, length, at)) count++;
    return count;
}

size_t unicode_skip(const char *text, size_t length, size_t offset, size_t count) {
    for (; count > 0 && offset < length; count--) offset = after(text, length, offset);
    return offset;
}

size_t unicode_valid_length(const char *text, size_t length) {
    size_t at = 0;
    int32_t code;
    for (int size = 1; size > 0 && at < length; at += (size_t)size) {
        size = unicode_decode(text, length, at, &code);
    }
    return at;
}

void unicode_mend(buffer *out, const char *text, size_t length, const char *replacement,
                  size_t replacement_length) {
    for (size_t at = 0; at < length; at++) {
        size_t valid = unicode_valid_length(text + at, length - at);
        buffer_append(out, text + at, valid);
        at += valid;
        if (at < length) buffer_append(out, replacement, replacement_length);
    }
}

// utf8proc maps one character to one. The letters whose capital is several, such as "ß" and "ﬁ",
// are those that fold to several.
static void append_upper(buffer *out, int32_t code) {
    int32_t folded[4];
    int unused = 0;
    utf8proc_ssize_t count =
        utf8proc_decompose_char(code, folded, COUNT_OF(folded), UTF8PROC_CASEFOLD, &unused);
    if (count < 2 || utf8proc_category(code) == UTF8PROC_CATEGORY_LU) {
        folded[0] = code;
        count = 1;
    }
    for (utf8proc_ssize_t i = 0; i < count; i++) unicode_encode(out, utf8proc_toupper(folded[i]));
}

void unicode_upper(buffer *out, const char *text, size_t length) {
    for (size_t at = 0; at < length;) {
        int32_t code;
        int size = unicode_decode(text, length, at, &code);
        if (size > 1) {
            append_upper(out, code);
            at += (size_t)size;
        } else {
            char byte = text[at++];
            buffer_append_byte(out, (char)(byte >= 'a' && byte <= 'z' ? byte - 'a' + 'A' : byte));
        }
    }
}

static bool is_mark(int32_t code) {
    return utf8proc_category(code) == UTF8PROC_CATEGORY_MN;
}

static bool has_case(int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

static bool word_goes_on(const char *text, size_t length, size_t at) {
    for (int32_t code; at < length; at = after(text, length, at)) {
        if (unicode_decode(text, length, at, &code) == 0) return false;
        if (!is_mark(code)) return has_case(code);
    }
    return false;
}

void unicode_lower(buffer *out, const char *text, size_t length) {
    bool is_in_word = false;
    for (size_t at = 0; at < length;) {
        int32_t code;
        int size = unicode_decode(text, length, at, &code);
        if (size > 1) {
            at += (size_t)size;
            bool is_final = code == CAPITAL_SIGMA && is_in_word && !word_goes_on(text, length, at);
            unicode_encode(out, is_final ? FINAL_SIGMA : utf8proc_tolower(code));
            if (code == DOTTED_CAPITAL_I) unicode_encode(out, DOT_ABOVE);
            if (!is_mark(code)) is_in_word = has_case(code);
        } else {
            char byte = text[at++];
            if (byte >= 'A' && byte <= 'Z') byte = (char)(byte - 'A' + 'a');
            buffer_append_byte(out, byte);
            is_in_word = byte >= 'a' && byte <= 'z';
        }
    }
}
