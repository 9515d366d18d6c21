// Turns a record's key into neap's, which is a string, as `key_format` says.
#pragma once

#include "codec/envelope.h"
#include "codec/json_document.h"

typedef enum key_format { KEY_BYTES, KEY_JSON, KEY_INT32, KEY_INT64 } key_format;

// One thread uses it at a time.
typedef struct key_reader {
    key_format format;
    buffer text;
    json_document document;
    json_scanner *scanner;
} key_reader;

bool key_reader_init(key_reader *self, const char *format_name, error *err);
void key_reader_free(key_reader *self);
// Replaces the envelope's key, which then lasts until the next call. A failure leaves it as it was.
bool key_reader_convert(key_reader *self, envelope *facts, error *err);
