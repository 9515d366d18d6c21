#include "codec/intake.h"

#include <errno.h>
#include <poll.h>
#include <sys/uio.h>
#include <unistd.h>

static intake_result fail(error *err) {
    error_system(err, "cannot read it");
    return INTAKE_FAILED;
}

static ssize_t read_parts(int fd, const struct iovec *parts, int count, uint64_t offset) {
    ssize_t got;
    do got = preadv(fd, parts, count, (off_t)offset);
    while (got < 0 && errno == EINTR);
    return got;
}

// The read starts a little early. If those bytes differ, the file was cut or written over, even if
// it is as long as ever.
static intake_result fetch_from_file(intake *self, buffer *to, size_t wanted, error *err) {
    if (self->at > self->size) return INTAKE_DISTURBED;
    if (wanted > self->size - self->at) wanted = (size_t)(self->size - self->at);
    char before[FINGERPRINT_TAIL_BYTES];
    size_t overlap = self->print.tail_length;
    char *room = buffer_reserve(to, wanted);
    struct iovec parts[] = {{before, overlap}, {room, wanted}};
    ssize_t got = read_parts(self->fd, parts, 2, self->at - overlap);
    if (got < 0) return fail(err);
    if ((size_t)got < overlap || memcmp(before, self->print.tail, overlap) != 0) {
        return INTAKE_DISTURBED;
    }
    size_t added = (size_t)got - overlap;
    fingerprint_add(&self->print, room, added);
    to->length += added;
    return added == 0 || self->at + added == self->size ? INTAKE_DRY : INTAKE_MORE;
}

// The descriptor may be shared, so it is asked rather than made non-blocking.
static intake_result fetch_from_stream(intake *self, buffer *to, size_t wanted, error *err) {
    while (wanted > 0) {
        if (self->ended || poll(&(struct pollfd){self->fd, POLLIN, 0}, 1, 0) <= 0)
            return INTAKE_DRY;
        ssize_t got = read(self->fd, buffer_reserve(to, wanted), wanted);
        if (got < 0) return errno == EAGAIN || errno == EINTR ? INTAKE_DRY : fail(err);
        self->ended = got == 0;
        to->length += (size_t)got;
        wanted -= (size_t)got;
    }
    return INTAKE_MORE;
}

static intake_result fetch(intake *self, buffer *to, size_t wanted, error *err) {
    size_t before = to->length;
    intake_result result =
        (self->size == INTAKE_STREAM ? fetch_from_stream : fetch_from_file)(self, to, wanted, err);
    self->at += to->length - before;
    self->consumed += to->length - before;
    return result;
}

intake_result intake_pull(intake *self, buffer *out, size_t wanted, error *err) {
    if (self->decoding == nullptr) return fetch(self, out, wanted, err);
    size_t before = out->length;
    if (!decoder_run(self->decoding, out, false, err)) return INTAKE_FAILED;
    if (out->length > before) return INTAKE_MORE;

    intake_result result = fetch(self, decoder_input(self->decoding), wanted, err);
    if (result != INTAKE_MORE && result != INTAKE_DRY) return result;
    bool at_end = result == INTAKE_DRY && self->at > 0 && (self->complete || self->ended);
    if (!decoder_run(self->decoding, out, at_end, err)) return INTAKE_FAILED;
    if (decoder_is_plain(self->decoding)) {
        decoder_free(self->decoding);
        self->decoding = nullptr;
        return result;
    }
    if (out->length > before || result == INTAKE_MORE) return INTAKE_MORE;
    decoder_rest(self->decoding);
    return INTAKE_DRY;
}

static intake_result add_stored(const intake *self, fingerprint *print, uint64_t from, uint64_t to,
                                error *err) {
    char bytes[FINGERPRINT_HEAD_BYTES];
    size_t wanted = (size_t)(to - from);
    ssize_t got = read_parts(self->fd, &(struct iovec){bytes, wanted}, 1, from);
    if (got < 0) return fail(err);
    fingerprint_add(print, bytes, (size_t)got);
    return (size_t)got == wanted ? INTAKE_MORE : INTAKE_DISTURBED;
}

intake_result intake_jump(intake *self, uint64_t offset, error *err) {
    self->print = (fingerprint){};
    self->at = offset;
    uint64_t head = offset < FINGERPRINT_HEAD_BYTES ? offset : FINGERPRINT_HEAD_BYTES;
    uint64_t tail = offset - head > FINGERPRINT_TAIL_BYTES ? offset - FINGERPRINT_TAIL_BYTES : head;
    intake_result result = add_stored(self, &self->print, 0, head, err);
    return result == INTAKE_MORE ? add_stored(self, &self->print, tail, offset, err) : result;
}

intake_result intake_check_head(const intake *self, error *err) {
    fingerprint now = {};
    intake_result result = add_stored(self, &now, 0, self->print.head_length, err);
    return result == INTAKE_MORE && now.head != self->print.head ? INTAKE_DISTURBED : result;
}
