#include "client/values.h"

#include <inttypes.h>
#include <stdio.h>

#include "script/document.h"

static void add(client_reply *self, client_type type, double number, const char *text,
                size_t length) {
    static const char PADDING[8] = {};
    reply_item item = {type, (uint32_t)length, number};
    buffer_append(&self->bytes, &item, sizeof item);
    buffer_append(&self->bytes, text, length);
    buffer_append(&self->bytes, PADDING, -length % sizeof PADDING);
}

void reply_null(client_reply *self) {
    add(self, CLIENT_NULL, 0, nullptr, 0);
}

void reply_boolean(client_reply *self, bool flag) {
    add(self, CLIENT_BOOLEAN, flag, nullptr, 0);
}

void reply_integer(client_reply *self, int64_t integer) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, integer);
    if (length - (integer < 0) <= PLAIN_INTEGER_DIGITS) {
        reply_number(self, (double)integer);
    } else {
        add(self, CLIENT_INTEGER, 0, digits, (size_t)length);
    }
}

void reply_number(client_reply *self, double number) {
    add(self, CLIENT_NUMBER, number, nullptr, 0);
}

void reply_text(client_reply *self, const char *bytes, size_t length) {
    add(self, CLIENT_TEXT, 0, bytes, length);
}

void reply_json(client_reply *self, const char *text, size_t length) {
    add(self, CLIENT_JSON, 0, text, length);
}

void reply_list(client_reply *self) {
    add(self, CLIENT_LIST, 0, nullptr, 0);
}

void reply_object(client_reply *self) {
    add(self, CLIENT_OBJECT, 0, nullptr, 0);
}

void reply_end(client_reply *self) {
    add(self, CLIENT_END, 0, nullptr, 0);
}
