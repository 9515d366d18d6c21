#include "codec/decompress.h"

#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/memory.h"

enum { GZIP_WINDOW = 16 + MAX_WBITS, ZSTD_WINDOW_LOG = 27 };

static bool create_context(decompressor *self, error *err) {
    if (self->kind == COMPRESSION_GZIP) {
        self->context = memory_zeroed(1, sizeof(z_stream));
        if (inflateInit2(self->context, GZIP_WINDOW) == Z_OK) return true;
    } else if ((self->context = ZSTD_createDCtx()) != nullptr) {
        ZSTD_DCtx_setParameter(self->context, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG);
        return true;
    }
    return error_set(err, "there is no memory to decompress it");
}

static bool run_gzip(decompressor *self, ZSTD_inBuffer *in, ZSTD_outBuffer *out, error *err) {
    z_stream *stream = self->context;
    stream->next_in = (Bytef *)in->src + in->pos;
    stream->avail_in = (uInt)(in->size - in->pos);
    stream->next_out = (Bytef *)out->dst + out->pos;
    stream->avail_out = (uInt)(out->size - out->pos);
    int status = inflate(stream, Z_NO_FLUSH);
    in->pos = in->size - stream->avail_in;
    out->pos = out->size - stream->avail_out;
    self->in_frame = status != Z_STREAM_END;
    if (status == Z_STREAM_END) status = inflateReset(stream);
    if (status == Z_OK || status == Z_BUF_ERROR) return true;
    return error_set(err, "the gzip data is corrupt (%s)",
                     stream->msg != nullptr ? stream->msg : zError(status));
}

static bool run_zstd(decompressor *self, ZSTD_inBuffer *in, ZSTD_outBuffer *out, error *err) {
    size_t status = ZSTD_decompressStream(self->context, out, in);
    self->in_frame = status != 0;
    if (!ZSTD_isError(status)) return true;
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
        return error_set(err,
                         "the zstd data needs a window of more than %d MiB; compress it with "
                         "--long=%d at most",
                         1 << (ZSTD_WINDOW_LOG - 20), ZSTD_WINDOW_LOG);
    }
    return error_set(err, "the zstd data is corrupt (%s)", ZSTD_getErrorName(status));
}

bool decompressor_run(decompressor *self, const buffer *in, size_t *at, buffer *out, size_t room,
                      error *err) {
    ZSTD_inBuffer from = {in->data, in->length, *at};
    ZSTD_outBuffer to = {buffer_reserve(out, room), room, 0};
    while (to.pos < to.size) {
        if (!self->in_frame) {
            // Tapes and some archivers pad gzip files with zeros.
            bool padded = self->kind == COMPRESSION_GZIP;
            while (padded && from.pos < from.size && in->data[from.pos] == '\0') from.pos++;
            if (from.pos == from.size) break;
        }
        if (self->context == nullptr && !create_context(self, err)) return false;
        if (!(self->kind == COMPRESSION_GZIP ? run_gzip : run_zstd)(self, &from, &to, err)) {
            return false;
        }
        if (from.pos == from.size) break;
    }
    *at = from.pos;
    out->length += to.pos;
    return true;
}

void decompressor_release(decompressor *self) {
    if (self->context == nullptr) return;
    if (self->kind == COMPRESSION_GZIP) {
        inflateEnd(self->context);
        free(self->context);
    } else {
        ZSTD_freeDCtx(self->context);
    }
    self->context = nullptr;
}
