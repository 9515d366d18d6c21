#include "codec/decoder.h"

#include <stdlib.h>

#include "base/memory.h"
#include "codec/batch.h"
#include "codec/decompress.h"
#include "codec/transcode.h"

struct decoder {
    buffer stored;
    size_t stored_at;
    bool knows_compression;
    decompressor unpacker;
    buffer unpacked; // waits for its encoding to be known, or to be converted
    bool knows_encoding;
    const char *encoding;
    transcoder *converter;
};

decoder *decoder_new(compression kind, const char *encoding, bool by_marks) {
    decoder *self = memory_zeroed(1, sizeof *self);
    self->unpacker.kind = kind;
    self->knows_compression = kind != COMPRESSION_NONE || !by_marks;
    self->encoding = encoding;
    self->knows_encoding = encoding != nullptr || !by_marks;
    return self;
}

void decoder_free(decoder *self) {
    if (self == nullptr) return;
    buffer_free(&self->stored);
    buffer_free(&self->unpacked);
    decompressor_release(&self->unpacker);
    transcoder_free(self->converter);
    free(self);
}

buffer *decoder_input(decoder *self) {
    if (self->stored_at == self->stored.length) self->stored_at = self->stored.length = 0;
    return &self->stored;
}

// Clears `*sure` if the bytes are too few to tell.
static bool starts_with(const buffer *bytes, const char *mark, bool *sure) {
    size_t size = strlen(mark);
    if (bytes->length >= size) return memcmp(bytes->data, mark, size) == 0;
    if (bytes->length == 0 || memcmp(bytes->data, mark, bytes->length) == 0) *sure = false;
    return false;
}

static void detect_compression(decoder *self, bool at_end) {
    bool sure = true;
    if (starts_with(&self->stored, "\x1F\x8B\x08", &sure)) self->unpacker.kind = COMPRESSION_GZIP;
    if (starts_with(&self->stored, "\x28\xB5\x2F\xFD", &sure)) {
        self->unpacker.kind = COMPRESSION_ZSTD;
    }
    self->knows_compression = sure || at_end;
}

static void detect_encoding(decoder *self, bool at_end) {
    bool sure = true;
    if (starts_with(&self->unpacked, "\xFF\xFE", &sure)) self->encoding = "UTF-16LE";
    if (starts_with(&self->unpacked, "\xFE\xFF", &sure)) self->encoding = "UTF-16BE";
    self->knows_encoding = sure || at_end;
}

static bool unpack(decoder *self, buffer *out, error *err) {
    if (self->unpacker.kind != COMPRESSION_NONE) {
        return decompressor_run(&self->unpacker, &self->stored, &self->stored_at, out,
                                BATCH_TARGET_BYTES, err);
    }
    buffer_append(out, self->stored.data, self->stored.length);
    self->stored.length = 0;
    return true;
}

static bool convert(decoder *self, buffer *out, bool at_end, error *err) {
    if (!self->knows_encoding) detect_encoding(self, at_end);
    if (!self->knows_encoding) return true;
    if (self->encoding == nullptr) {
        buffer_append(out, self->unpacked.data, self->unpacked.length);
        buffer_free(&self->unpacked);
        return true;
    }
    if (self->converter == nullptr) self->converter = transcoder_new(self->encoding, err);
    if (self->converter == nullptr) return false;
    transcoder_run(self->converter, &self->unpacked, out, at_end);
    return true;
}

bool decoder_run(decoder *self, buffer *out, bool at_end, error *err) {
    if (!self->knows_compression) detect_compression(self, at_end);
    if (!self->knows_compression) return true;
    size_t given = out->length;
    for (bool dry = false; !dry && out->length == given;) {
        bool direct = self->knows_encoding && self->encoding == nullptr;
        buffer *target = direct ? out : &self->unpacked;
        size_t before = target->length;
        if (!unpack(self, target, err)) return false;
        dry = target->length == before;
        if (dry && at_end && self->unpacker.in_frame) {
            return error_set(err, "the %s data is cut short",
                             self->unpacker.kind == COMPRESSION_GZIP ? "gzip" : "zstd");
        }
        if (!direct && !convert(self, out, dry && at_end, err)) return false;
    }
    return true;
}

void decoder_rest(decoder *self) {
    if (decoder_input(self)->length == 0) buffer_free(&self->stored);
    if (self->unpacked.length == 0) buffer_free(&self->unpacked);
    if (!self->unpacker.in_frame) decompressor_release(&self->unpacker);
}

bool decoder_is_plain(const decoder *self) {
    return self->knows_compression && self->unpacker.kind == COMPRESSION_NONE &&
           self->knows_encoding && self->encoding == nullptr;
}

bool decoder_is_holding(const decoder *self) {
    return self->unpacker.in_frame || self->stored_at < self->stored.length ||
           self->unpacked.length > 0;
}
