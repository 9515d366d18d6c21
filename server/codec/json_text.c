#include "codec/json_text.h"

#include <ctype.h>
#include <stdint.h>

#include "codec/simd.h"

static const char ESCAPE_LETTERS[] = "\"\\/bfnrt";
static const char ESCAPED_BYTES[] = "\"\\/\b\f\n\r\t";
static const char REPLACEMENT[] = "\xef\xbf\xbd";
static const uint64_t EACH_BYTE = 0x0101010101010101;

typedef struct text_traits {
    uint64_t special; // a byte's top bit is set if it needs an escape
    uint64_t high;    // or if it is not ASCII
} text_traits;

static inline void inspect(text_traits *traits, uint64_t word) {
    uint64_t below = (word - EACH_BYTE * ' ') | ((word ^ (EACH_BYTE * '"')) - EACH_BYTE) |
                     ((word ^ (EACH_BYTE * '\\')) - EACH_BYTE);
    traits->special |= below & ~word;
    traits->high |= word;
}

// Copies and inspects in overlapping words, so that it never reads past the text's end.
static inline text_traits copy_inspecting(char *to, const char *text, size_t length) {
    text_traits traits = {};
    uint64_t word;
    if (length >= sizeof word) {
        for (size_t at = 0; at < length - sizeof word; at += sizeof word) {
            memcpy(&word, text + at, sizeof word);
            memcpy(to + at, &word, sizeof word);
            inspect(&traits, word);
        }
        memcpy(&word, text + length - sizeof word, sizeof word);
        memcpy(to + length - sizeof word, &word, sizeof word);
    } else if (length >= sizeof(uint32_t)) {
        uint32_t head;
        uint32_t tail;
        memcpy(&head, text, sizeof head);
        memcpy(&tail, text + length - sizeof tail, sizeof tail);
        memcpy(to, &head, sizeof head);
        memcpy(to + length - sizeof tail, &tail, sizeof tail);
        word = (uint64_t)head << 32 | tail;
    } else {
        word = EACH_BYTE * 'a';
        for (size_t at = 0; at < length; at++) {
            to[at] = text[at];
            word = word << 8 | (unsigned char)text[at];
        }
    }
    inspect(&traits, word);
    return (text_traits){traits.special & (EACH_BYTE * 0x80), traits.high & (EACH_BYTE * 0x80)};
}

static inline void write_escaped(buffer *out, const char *text, size_t length, unsigned highest) {
    size_t copied = 0;
    buffer_append_byte(out, '"');
    for (size_t at = 0; at < length; at++) {
        unsigned char byte = (unsigned char)text[at];
        if (byte >= ' ' && byte <= highest && byte != '"' && byte != '\\') continue;
        buffer_append(out, text + copied, at - copied);
        copied = at + 1;
        const char *known = memchr(ESCAPED_BYTES, byte, sizeof ESCAPED_BYTES - 1);
        if (known != nullptr) {
            buffer_append(out, (char[]){'\\', ESCAPE_LETTERS[known - ESCAPED_BYTES]}, 2);
        } else {
            buffer_append_text(out, byte < ' ' ? "\\u00" : "\\udc");
            buffer_append_byte(out, "0123456789abcdef"[byte / 16]);
            buffer_append_byte(out, "0123456789abcdef"[byte % 16]);
        }
    }
    buffer_append(out, text + copied, length - copied);
    buffer_append_byte(out, '"');
}

bool json_write_string(buffer *out, const char *text, size_t length) {
    char *to = buffer_reserve(out, length + 2);
    text_traits traits = copy_inspecting(to + 1, text, length);
    if (traits.high != 0 && !utf8_is_valid(text, length)) return false;
    if (traits.special != 0) {
        write_escaped(out, text, length, 0xff);
    } else {
        to[0] = to[length + 1] = '"';
        out->length += length + 2;
    }
    return true;
}

void json_write_bytes(buffer *out, const char *text, size_t length) {
    if (!json_write_string(out, text, length)) write_escaped(out, text, length, 0x7f);
}

void json_write_message(buffer *out, const char *text, size_t length) {
    if (json_write_string(out, text, length)) return;
    buffer mended = {};
    for (size_t at = 0; at < length;) {
        size_t size = 1;
        while (size <= 4 && at + size <= length && !utf8_is_valid(text + at, size)) size++;
        if (size <= 4 && at + size <= length) {
            buffer_append(&mended, text + at, size);
            at += size;
        } else {
            buffer_append_text(&mended, REPLACEMENT);
            at++;
        }
    }
    json_write_string(out, mended.data, mended.length);
    buffer_free(&mended);
}

size_t json_escape_length(const char *text, size_t available) {
    if (available < 2) return 0;
    if (text[1] != 'u') return memchr(ESCAPE_LETTERS, text[1], sizeof ESCAPE_LETTERS - 1) ? 2 : 0;
    for (size_t at = 2; at < 6; at++) {
        if (at >= available || !isxdigit((unsigned char)text[at])) return 0;
    }
    return 6;
}

static uint32_t read_code_unit(const char *escape) {
    uint32_t unit = 0;
    for (int at = 2; at < 6; at++) {
        uint32_t digit = (unsigned char)escape[at];
        unit = unit * 16 + (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    return unit;
}

static char *write_code_point(char *to, uint32_t point) {
    static const unsigned char FIRST_BYTES[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *to++ = (char)(FIRST_BYTES[more] | point >> (6 * more));
    while (more-- > 0) *to++ = (char)(0x80 | ((point >> (6 * more)) & 0x3f));
    return to;
}

static inline void unescape(buffer *out, const char *text, size_t length, bool gives_bytes) {
    const char *end = text + length;
    char *to = buffer_reserve(out, length);
    while (text < end) {
        if (*text != '\\') {
            *to++ = *text++;
        } else if (text[1] != 'u') {
            *to++ = ESCAPED_BYTES[strchr(ESCAPE_LETTERS, text[1]) - ESCAPE_LETTERS];
            text += 2;
        } else {
            uint32_t point = read_code_unit(text);
            text += 6;
            bool may_pair = point >> 10 == 0x36 && text < end && text[0] == '\\' && text[1] == 'u';
            if (may_pair && read_code_unit(text) >> 10 == 0x37) {
                point = 0x10000 + ((point & 0x3ff) << 10) + (read_code_unit(text) & 0x3ff);
                text += 6;
            }
            if (gives_bytes && point >= 0xdc80 && point <= 0xdcff) {
                *to++ = (char)point;
            } else {
                to = write_code_point(to, point >= 0xd800 && point < 0xe000 ? 0xfffd : point);
            }
        }
    }
    out->length = (size_t)(to - out->data);
}

void json_unescape(buffer *out, const char *text, size_t length) {
    unescape(out, text, length, false);
}

void json_unescape_bytes(buffer *out, const char *text, size_t length) {
    unescape(out, text, length, true);
}
