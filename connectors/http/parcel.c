#include "connectors/http/parcel.h"

#include <inttypes.h>
#include <strings.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/secret.h"
#include "codec/decompress.h"

enum {
    MAX_EVENTS = 1000000,
    MAX_HEADER_COPIES_BYTES = 256 << 20, // a queue stores the headers with each event
    INFLATE_STEP_BYTES = 256 * 1024,
};

bool parcel_init(parcel *self, connector_host *host, size_t max_body, error *err) {
    *self = (parcel){.host = host, .max_body = max_body};
    self->has_verify = option_next(host->options, "verify", nullptr) != nullptr;
    bool is_read = parsing_read(&self->rules, host->options, host->format, err);
    self->rules.settings.framing.max_event = max_body;
    return is_read;
}

void parcel_free(parcel *self) {
    parsing_free(&self->rules);
    batch_free(&self->events);
    buffer_free(&self->headers);
    buffer_free(&self->scratch);
}

static bool names_a_credential(buffer *scratch, const char *name) {
    static const char *const SIGNS[] = {
        "authoriz",   "authentic", "-auth-",  "cookie", "token",      "secret",          "password",
        "credential", "-jwt-",     "api-key", "apikey", "access-key", "subscription-key"};
    scratch->length = 0;
    buffer_append_byte(scratch, '-');
    for (; *name != '\0'; name++) buffer_append_byte(scratch, (char)(*name == '_' ? '-' : *name));
    buffer_append_byte(scratch, '-');
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++) {
        if (strstr(buffer_text(scratch), SIGNS[i]) != nullptr) return true;
    }
    return false;
}

static void keep_headers(parcel *self, const notes *given) {
    buffer *value = &self->scratch;
    note one;
    self->headers.length = 0;
    for (size_t cursor = 0; notes_next(given, &cursor, &one);) {
        if (names_a_credential(&self->scratch, one.key)) continue;
        value->length = 0;
        secret_redact(value, one.value, one.length);
        headers_add(&self->headers,
                    &(header_field){one.key, buffer_text(value), (uint32_t)strlen(one.key),
                                    (uint32_t)value->length});
    }
}

static unsigned refuse_size(const parcel *self, const char *when, error *err) {
    error_set(err, "the body is over the limit of %zu bytes%s", self->max_body, when);
    return 413;
}

static unsigned inflate_body(parcel *self, const buffer *body, error *err) {
    decompressor inflater = {COMPRESSION_GZIP};
    buffer *out = &self->events.data;
    size_t at = 0;
    size_t before;
    bool is_sound;
    do {
        before = out->length;
        is_sound = decompressor_run(&inflater, body, &at, out, INFLATE_STEP_BYTES, err);
    } while (is_sound && out->length > before && out->length <= self->max_body);
    bool is_whole = !inflater.in_frame;
    decompressor_release(&inflater);
    if (out->length > self->max_body) return refuse_size(self, " once it is decompressed", err);
    return is_sound && (is_whole || error_set(err, "the gzip data is cut short")) ? 200 : 400;
}

static unsigned take_body(parcel *self, const buffer *body, const char *coding, error *err) {
    if (coding == nullptr || coding[0] == '\0' || strcasecmp(coding, "identity") == 0) {
        buffer_append(&self->events.data, body->data, body->length);
        return 200;
    }
    if (strcasecmp(coding, "gzip") == 0 || strcasecmp(coding, "x-gzip") == 0) {
        return inflate_body(self, body, err);
    }
    error_set(err, "the only Content-Encoding that is understood is gzip");
    return 415;
}

static bool is_laid_out(const batch *events) {
    for (size_t i = 0; i < events->count; i++) {
        const record *one = &events->records[i];
        const char *text = events->data.data + one->start;
        if (memchr(text, '\n', one->length) || memchr(text, '\r', one->length)) return true;
    }
    return false;
}

static unsigned cut_records(parcel *self, error *err) {
    batch *events = &self->events;
    format kind = self->rules.settings.kind;
    if (events->data.length == 0 && kind != FORMAT_BYTES) {
        error_set(err, "the body is empty");
        return 400;
    }
    size_t most = MAX_HEADER_COPIES_BYTES / (self->headers.length + 1);
    if (most > MAX_EVENTS) most = MAX_EVENTS;
    frame_state start = frame_start(kind);
    framer *cutter = framer_new(&start, &self->rules.settings.framing, "the body");
    framer_bound(cutter, most + 1, UINT64_MAX);
    bool is_cut = framer_cut(cutter, events, FRAME_END, err);
    framer_free(cutter);
    if (events->count > most) {
        error_set(err, "the body has more than %zu events", most);
        return 413;
    }
    // As lines, documents are parsed where they lie, and share a batch with other requests' lines.
    if (events->format == FORMAT_JSON && !is_laid_out(events)) events->format = FORMAT_JSONL;
    return is_cut ? 200 : 400;
}

static unsigned status_of(ruling result, unsigned if_refused) {
    if (result == RULING_ACCEPTED) return 200;
    if (result == RULING_REFUSED) return if_refused;
    return result == RULING_FAILED ? 500 : PARCEL_BROKEN;
}

static unsigned try_records(parcel *self, error *err) {
    size_t index;
    unsigned status =
        status_of(self->host->try_records(self->host, &self->events, &index, err), 400);
    if (status != 400) return status;
    uint64_t line = self->events.records[index].line;
    if (line > 0) {
        error_wrap(err, "event %zu, on line %" PRIu64, index + 1, line);
    } else {
        error_wrap(err, "event %zu", index + 1);
    }
    return status;
}

static unsigned verify(parcel *self, const buffer *body, const notes *headers, error *err) {
    if (!self->has_verify) return 200;
    unsigned status =
        status_of(self->host->verify(self->host, body->data, body->length, headers, err), 401);
    if (status == 401) error_set(err, "the request did not pass `verify`");
    return status;
}

unsigned parcel_open(parcel *self, channel_message *request, error *err) {
    value_reader *content = &request->content;
    self->id = request->id;
    self->arrived_ms = varint_read_signed(content);
    size_t length = varint_read(content);
    const notes headers = {{(char *)value_take_bytes(content, length), length}};
    const buffer body = {(char *)content->at, (size_t)(content->end - content->at)};
    // A reload may have lowered the limit since the front looked.
    if (body.length > self->max_body) return refuse_size(self, "", err);
    batch_clear(&self->events);
    keep_headers(self, &headers);
    unsigned status = verify(self, &body, &headers, err);
    if (status == 200)
        status = take_body(self, &body, notes_get(&headers, "content-encoding"), err);
    if (status == 200) status = cut_records(self, err);
    return status == 200 ? try_records(self, err) : status;
}

static bool has_same_layout(const batch *a, const batch *b) {
    const cells *x = &a->columns;
    const cells *y = &b->columns;
    return a->format == b->format && a->delimiter == b->delimiter && x->count == y->count &&
           bytes_compare(x->text.data, x->text.length, y->text.data, y->text.length) == 0 &&
           (x->count == 0 || memcmp(x->ends, y->ends, x->count * sizeof *x->ends) == 0);
}

bool parcel_move(parcel *self, batch *out) {
    batch *events = &self->events;
    if (out->count > 0 && !has_same_layout(events, out)) return false;
    out->format = events->format;
    out->delimiter = events->delimiter;
    cells_copy(&out->columns, &events->columns);
    size_t base = out->data.length;
    size_t first = out->count;
    buffer_reserve(&out->data, 0); // so that even an empty event has an address
    buffer_append(&out->data, events->data.data, events->data.length);
    for (size_t i = 0; i < events->count; i++) {
        const record *one = &events->records[i];
        record *added = batch_add(out, base + one->start, one->length, one->offset, one->line);
        if (i > 0) {
            added->envelope = out->records[first].envelope;
            continue;
        }
        batch_wrap_last(out, &(envelope){.source_ms = self->arrived_ms,
                                         .headers = self->headers.data,
                                         .headers_length = (uint32_t)self->headers.length});
    }
    batch_clear(events);
    return true;
}
