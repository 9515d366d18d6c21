#include "connectors/file/sink_content.h"

#include <stdlib.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"

enum { STEP_BYTES = 64 << 10, GZIP_WINDOW = MAX_WBITS + 16 };

typedef struct content_reader {
    z_stream gzip;
    ZSTD_DCtx *zstd;
    bool in_frame;
    char stored[STEP_BYTES];
    char plain[STEP_BYTES];
} content_reader;

// Takes some of `input`, and gives what that makes, or no data if it is damaged.
static span expand(content_reader *self, compression kind, span *input) {
    span made = *input;
    size_t taken = input->length;
    if (kind == COMPRESSION_GZIP) {
        z_stream *gzip = &self->gzip;
        gzip->next_in = (const Bytef *)input->data;
        gzip->avail_in = (uInt)input->length;
        gzip->next_out = (Bytef *)self->plain;
        gzip->avail_out = STEP_BYTES;
        int status = inflate(gzip, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END) return (span){0};
        self->in_frame = status == Z_OK;
        taken -= gzip->avail_in;
        made = (span){self->plain, STEP_BYTES - gzip->avail_out};
        if (!self->in_frame) inflateReset(gzip);
    } else if (kind == COMPRESSION_ZSTD) {
        ZSTD_inBuffer in = {input->data, input->length, 0};
        ZSTD_outBuffer out = {self->plain, STEP_BYTES, 0};
        size_t left = ZSTD_decompressStream(self->zstd, &out, &in);
        if (ZSTD_isError(left)) return (span){0};
        self->in_frame = left > 0;
        taken = in.pos;
        made = (span){self->plain, out.pos};
    }
    *input = (span){input->data + taken, input->length - taken};
    return made;
}

static bool damaged(const sink_file *file, error *err) {
    return error_set(err, "cannot add to %s: it is not whole %s data; write to another path",
                     file->path, file->compression == COMPRESSION_GZIP ? "gzip" : "zstd");
}

// Neither library takes a frame's last byte before it has given all the frame's content.
static bool read_all(content_reader *self, const sink_file *file, uint64_t from, uint64_t end,
                     content_visitor *visit, void *context, error *err) {
    while (from < end) {
        size_t wanted = end - from < STEP_BYTES ? end - from : STEP_BYTES;
        ssize_t got = pread(file->fd, self->stored, wanted, (off_t)from);
        if (got < 0) return error_system(err, "cannot read %s", file->path);
        if (got == 0) return error_set(err, "%s shrank while it was being read", file->path);
        from += (uint64_t)got;
        for (span input = {self->stored, (size_t)got}; input.length > 0;) {
            span made = expand(self, file->compression, &input);
            if (made.data == NULL) return damaged(file, err);
            if (made.length > 0 && !visit(context, made.data, made.length)) return true;
        }
    }
    return !self->in_frame || damaged(file, err);
}

bool sink_read_content(const sink_file *file, uint64_t from, uint64_t end, content_visitor *visit,
                       void *context, error *err) {
    content_reader *self = memory_zeroed(1, sizeof *self);
    self->zstd = ZSTD_createDCtx();
    bool read = self->zstd != NULL && inflateInit2(&self->gzip, GZIP_WINDOW) == Z_OK
                    ? read_all(self, file, from, end, visit, context, err)
                    : error_set(err, "there is no memory to read %s", file->path);
    inflateEnd(&self->gzip);
    ZSTD_freeDCtx(self->zstd);
    free(self);
    return read;
}
