#include "lib/armor.h"

#include <ctype.h>
#include <stdint.h>

#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static void append_hex(buffer *out, char byte, const char *digits) {
    char *to = buffer_reserve(out, 2);
    to[0] = digits[(unsigned char)byte >> 4];
    to[1] = digits[byte & 15];
    out->length += 2;
}

void armor_hex(buffer *out, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) append_hex(out, bytes[i], "0123456789abcdef");
}

void armor_base64(buffer *out, const char *bytes, size_t length, bool url_safe) {
    const char *alphabet = url_safe ? LETTERS_AND_DIGITS "-_" : LETTERS_AND_DIGITS "+/";
    const uint8_t *from = (const uint8_t *)bytes;
    char *to = buffer_reserve(out, (length + 2) / 3 * 4);
    for (size_t at = 0; at < length; at += 3) {
        uint32_t group = (uint32_t)from[at] << 16;
        if (at + 1 < length) group |= (uint32_t)from[at + 1] << 8;
        if (at + 2 < length) group |= from[at + 2];
        for (int shift = 18; shift >= 0; shift -= 6) *to++ = alphabet[group >> shift & 63];
    }
    size_t padding = (3 - length % 3) % 3;
    memset(to - padding, '=', padding);
    out->length = (size_t)(to - out->data) - (url_safe ? padding : 0);
}

// -1 for a byte that is in neither alphabet.
static int base64_value(char byte) {
    if (byte >= 'A' && byte <= 'Z') return byte - 'A';
    if (byte >= 'a' && byte <= 'z') return byte - 'a' + 26;
    if (byte >= '0' && byte <= '9') return byte - '0' + 52;
    if (byte == '+' || byte == '-') return 62;
    return byte == '/' || byte == '_' ? 63 : -1;
}

bool unarmor_base64(buffer *out, const char *text, size_t length, error *err) {
    char *to = buffer_reserve(out, length / 4 * 3 + 3);
    uint32_t bits = 0;
    size_t digits = 0;
    size_t padding = 0;
    for (size_t at = 0; at < length; at++) {
        int value = base64_value(text[at]);
        if (value >= 0 && padding == 0) {
            bits = bits << 6 | (uint32_t)value;
            // Each digit but the first of a group completes a byte.
            if (digits % 4 > 0) *to++ = (char)(bits >> (6 - 2 * (digits % 4)));
            digits++;
        } else if (text[at] == '=' && digits % 4 >= 2 && digits % 4 + padding < 4) {
            padding++;
        } else if (!isspace((unsigned char)text[at])) {
            return error_set(err, "byte %zu does not belong there", at + 1);
        }
    }
    if (digits % 4 == 1) return error_set(err, "it is cut short");
    out->length = (size_t)(to - out->data);
    return true;
}

void armor_percent(buffer *out, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        char byte = bytes[i];
        if (isalnum((unsigned char)byte) || byte == '-' || byte == '.' || byte == '_' ||
            byte == '~') {
            buffer_append_byte(out, byte);
        } else {
            buffer_append_byte(out, '%');
            append_hex(out, byte, "0123456789ABCDEF");
        }
    }
}

static int hex_value(char digit) {
    return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

void unarmor_percent(buffer *out, const char *text, size_t length, bool plus_is_space) {
    for (size_t at = 0; at < length; at++) {
        if (text[at] == '%' && at + 2 < length && isxdigit((unsigned char)text[at + 1]) &&
            isxdigit((unsigned char)text[at + 2])) {
            buffer_append_byte(out, (char)(hex_value(text[at + 1]) << 4 | hex_value(text[at + 2])));
            at += 2;
        } else {
            buffer_append_byte(out, (char)(plus_is_space && text[at] == '+' ? ' ' : text[at]));
        }
    }
}
