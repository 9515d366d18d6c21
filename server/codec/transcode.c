#include "codec/transcode.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#include "base/memory.h"

enum { ROOM_FOR_A_CHARACTER = 64 };

struct transcoder {
    iconv_t converter;
    size_t unit; // every character is a multiple of this many bytes
};

// The size of a second letter: the first may come with a byte-order mark.
static size_t measure_unit(const char *encoding) {
    iconv_t back = iconv_open(encoding, "UTF-8");
    if (back == (iconv_t)-1) return 1;
    size_t size = 1;
    for (int i = 0; i < 2; i++) {
        char letter[] = "a";
        char bytes[ROOM_FOR_A_CHARACTER];
        char *from = letter;
        char *to = bytes;
        size_t left = 1;
        size_t room = sizeof bytes;
        if (iconv(back, &from, &left, &to, &room) == 0 && to > bytes) size = (size_t)(to - bytes);
    }
    iconv_close(back);
    return size;
}

transcoder *transcoder_new(const char *encoding, error *err) {
    iconv_t converter = encoding[0] != '\0' ? iconv_open("UTF-8", encoding) : (iconv_t)-1;
    if (converter == (iconv_t)-1) {
        error_set(err, "there is no encoding \"%s\"; `iconv -l` lists them", encoding);
        return nullptr;
    }
    transcoder *self = memory_zeroed(1, sizeof *self);
    *self = (transcoder){converter, measure_unit(encoding)};
    return self;
}

void transcoder_free(transcoder *self) {
    if (self == nullptr) return;
    iconv_close(self->converter);
    free(self);
}

// Returns 0 or errno. With no `from`, it brings out a letter that waits for a possible accent.
static int convert(transcoder *self, char **from, size_t *left, buffer *out) {
    size_t room = (from != nullptr ? 2 * *left : 0) + ROOM_FOR_A_CHARACTER;
    char *to = buffer_reserve(out, room);
    int cause = iconv(self->converter, from, left, &to, &room) == (size_t)-1 ? errno : 0;
    out->length = (size_t)(to - out->data);
    return cause;
}

void transcoder_run(transcoder *self, buffer *in, buffer *out, bool at_end) {
    char *from = in->data;
    size_t left = in->length;
    while (left > 0) {
        int cause = convert(self, &from, &left, out);
        if (cause == EINVAL && !at_end) break;
        if (cause == 0 || cause == E2BIG) continue;
        buffer_append_byte(out, '\xFF');
        for (size_t i = 0; i < self->unit && left > 0; i++, left--) {
            buffer_printf(out, "\\x%02X", (unsigned char)*from++);
        }
    }
    if (left > 0) memmove(in->data, from, left);
    in->length = left;
    if (at_end) convert(self, nullptr, nullptr, out);
}
