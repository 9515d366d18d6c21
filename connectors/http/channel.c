#include "connectors/http/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_BYTES = 64 * 1024, KEEP_BYTES = 1024 * 1024 };

// Both ends are the same program on one machine.
typedef struct message_head {
    uint64_t id;
    uint32_t kind;
    uint32_t length;
} message_head;

void channel_close(channel *self) {
    if (self->fd >= 0) close(self->fd);
    buffer_free(&self->in);
    buffer_free(&self->out);
}

static bool fetch(channel *self, size_t wanted) {
    buffer *in = &self->in;
    if (self->in_at == in->length) {
        buffer_reset(in, KEEP_BYTES);
    } else if (self->in_at > 0) {
        in->length -= self->in_at;
        memmove(in->data, in->data + self->in_at, in->length);
    }
    self->in_at = 0;
    size_t room = wanted > in->length + READ_BYTES ? wanted - in->length : READ_BYTES;
    ssize_t got = recv(self->fd, buffer_reserve(in, room), room, MSG_DONTWAIT);
    if (got > 0) in->length += (size_t)got;
    self->has_ended = got == 0 || (got < 0 && errno != EAGAIN);
    return got > 0;
}

bool channel_receive(channel *self, channel_message *out) {
    message_head head = {};
    for (;;) {
        size_t held = self->in.length - self->in_at;
        if (held >= sizeof head) memcpy(&head, self->in.data + self->in_at, sizeof head);
        if (held >= sizeof head + head.length) break;
        if (self->has_ended || !fetch(self, sizeof head + head.length)) return false;
    }
    const char *content = self->in.data + self->in_at + sizeof head;
    *out = (channel_message){head.kind, head.id, {content, content + head.length}};
    self->in_at += sizeof head + head.length;
    return true;
}

size_t channel_begin(channel *self, message_kind kind, uint64_t id) {
    buffer_append(&self->out, &(message_head){id, kind}, sizeof(message_head));
    return self->out.length;
}

void channel_finish(channel *self, size_t start) {
    uint32_t length = (uint32_t)(self->out.length - start);
    memcpy(self->out.data + start - sizeof length, &length, sizeof length);
}

void channel_put(channel *self, message_kind kind, uint64_t id, const char *text) {
    size_t start = channel_begin(self, kind, id);
    buffer_append_text(&self->out, text);
    channel_finish(self, start);
}

bool channel_flush(channel *self) {
    buffer *out = &self->out;
    while (self->out_at < out->length) {
        ssize_t sent =
            send(self->fd, out->data + self->out_at, out->length - self->out_at, MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN) return false;
        if (sent < 0 && errno != EINTR) break;
        if (sent > 0) self->out_at += (size_t)sent;
    }
    buffer_reset(out, KEEP_BYTES);
    self->out_at = 0;
    return true;
}
