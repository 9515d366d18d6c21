#include "codec/compress.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"

enum {
    OUTPUT_STEP_BYTES = 64 * 1024,
    GZIP_INPUT_STEP_BYTES = 1 << 30, // zlib counts in 32 bits
    GZIP_LEVEL = 4,                  // the lowest that still matches lazily, as the slower ones do
    GZIP_WINDOW = MAX_WBITS + 16,    // the 16 asks for a gzip wrapper
    GZIP_MEMORY_LEVEL = 8,
};

struct compressor {
    ZSTD_CCtx *zstd; // NULL for gzip
    z_stream gzip;
};

compressor *compressor_new(compression kind, error *err) {
    compressor *self = memory_zeroed(1, sizeof *self);
    if (kind == COMPRESSION_GZIP) {
        int status = deflateInit2(&self->gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW,
                                  GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
        if (status == Z_OK) return self;
    } else if ((self->zstd = ZSTD_createCCtx()) != nullptr) {
        ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_checksumFlag, 1);
        return self;
    }
    free(self);
    error_set(err, "there is no memory for a compressor");
    return nullptr;
}

void compressor_free(compressor *self) {
    if (self == nullptr) return;
    if (self->zstd == nullptr) deflateEnd(&self->gzip);
    ZSTD_freeCCtx(self->zstd);
    free(self);
}

static bool write_gzip(z_stream *stream, const char *bytes, size_t length, bool end_frame,
                       buffer *out, error *err) {
    stream->next_in = (const Bytef *)bytes;
    for (;;) {
        uInt offered = length < GZIP_INPUT_STEP_BYTES ? (uInt)length : GZIP_INPUT_STEP_BYTES;
        stream->avail_in = offered;
        stream->next_out = (Bytef *)buffer_reserve(out, OUTPUT_STEP_BYTES);
        stream->avail_out = OUTPUT_STEP_BYTES;
        int status = deflate(stream, end_frame && offered == length ? Z_FINISH : Z_NO_FLUSH);
        if (status == Z_STREAM_ERROR) return error_set(err, "gzip: %s", zError(status));
        length -= offered - stream->avail_in;
        out->length += OUTPUT_STEP_BYTES - stream->avail_out;
        if (status == Z_STREAM_END) deflateReset(stream);
        if (end_frame ? status == Z_STREAM_END : length == 0) return true;
    }
}

static bool write_zstd(ZSTD_CCtx *stream, const char *bytes, size_t length, bool end_frame,
                       buffer *out, error *err) {
    ZSTD_inBuffer input = {bytes, length, 0};
    for (;;) {
        ZSTD_outBuffer output = {buffer_reserve(out, OUTPUT_STEP_BYTES), OUTPUT_STEP_BYTES, 0};
        size_t left =
            ZSTD_compressStream2(stream, &output, &input, end_frame ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(left)) return error_set(err, "zstd: %s", ZSTD_getErrorName(left));
        out->length += output.pos;
        if (end_frame ? left == 0 : input.pos == length) return true;
    }
}

bool compressor_write(compressor *self, const char *bytes, size_t length, bool end_frame,
                      buffer *out, error *err) {
    return self->zstd != nullptr ? write_zstd(self->zstd, bytes, length, end_frame, out, err)
                                 : write_gzip(&self->gzip, bytes, length, end_frame, out, err);
}
