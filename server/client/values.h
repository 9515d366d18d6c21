// What passes between Lua and a client: a call's arguments, and its reply.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

enum { MAX_REPLY_BYTES = 64 * 1024 * 1024 };

typedef enum client_type {
    CLIENT_NULL,    // nil or neap.null
    CLIENT_BOOLEAN, // `number` is 0 or 1
    CLIENT_INTEGER, // `text` has all its digits, which may be too many for 64 bits
    CLIENT_NUMBER,
    CLIENT_TEXT, // any bytes
    CLIENT_JSON, // a table, as JSON text
    CLIENT_LIST, // these three only in replies
    CLIENT_OBJECT,
    CLIENT_END,
} client_type;

// Each argument has a `text`, with a NUL after it: "" for a null, "true" or "false", or a number
// as JSON has it. NaN and the infinities are "NaN", "Infinity" and "-Infinity".
typedef struct client_value {
    client_type type;
    const char *text;
    size_t length;
    double number;
} client_value;

// One value, built in order. A client that finds `bytes.length` past MAX_REPLY_BYTES should stop,
// and finish with CALL_DONE; the script then gets an error that names the limit.
typedef struct client_reply {
    buffer bytes;
} client_reply;

// It is neap.null in a list, and nil anywhere else.
void reply_null(client_reply *self);
void reply_boolean(client_reply *self, bool flag);
void reply_integer(client_reply *self, int64_t integer);
void reply_number(client_reply *self, double number);
void reply_text(client_reply *self, const char *bytes, size_t length);
// The script gets what neap.json.decode makes of it, with long integers, nulls and order intact.
void reply_json(client_reply *self, const char *text, size_t length);
// The items follow, up to reply_end. In an object, each follows a reply_text with its key.
void reply_list(client_reply *self);
void reply_object(client_reply *self);
void reply_end(client_reply *self);

// In `bytes`, each item is this and then its text, padded to a multiple of 8.
typedef struct reply_item {
    uint32_t type;
    uint32_t length;
    double number;
} reply_item;
