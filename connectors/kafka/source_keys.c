#include "connectors/kafka/source_keys.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "codec/json_value.h"

enum { MAX_KEY_BYTES = 65536 };

static const char *const FORMAT_NAMES[] = {"bytes", "json", "int32", "int64"};

bool key_reader_init(key_reader *self, const char *format_name, error *err) {
    for (size_t i = 0; i < COUNT_OF(FORMAT_NAMES); i++) {
        if (strcmp(format_name, FORMAT_NAMES[i]) != 0) continue;
        *self = (key_reader){.format = (key_format)i};
        if (self->format == KEY_JSON) self->scanner = json_scanner_new();
        return true;
    }
    return error_set(err, "`key_format` cannot be \"%s\"; choose from bytes, json, int32, int64",
                     format_name);
}

void key_reader_free(key_reader *self) {
    buffer_free(&self->text);
    json_document_free(&self->document);
    if (self->scanner != nullptr) json_scanner_free(self->scanner);
}

// As Java's IntegerSerializer and LongSerializer write them.
static bool read_integer(key_reader *self, const envelope *facts, error *err) {
    unsigned size = self->format == KEY_INT32 ? sizeof(int32_t) : sizeof(int64_t);
    if (facts->key_length != size) {
        return error_set(err, "the key has %u bytes, but an %s has %u", facts->key_length,
                         FORMAT_NAMES[self->format], size);
    }
    int64_t number = (int64_t)bytes_rank(facts->key, size);
    buffer_printf(&self->text, "%" PRId64, size == sizeof(int32_t) ? number >> 32 : number);
    return true;
}

static bool read_json(key_reader *self, const envelope *facts, bool *is_null, error *err) {
    json_document_clear(&self->document);
    json_value key = {&self->document, json_parse_copy(&self->document, self->scanner, facts->key,
                                                       facts->key_length, err)};
    if (key.node == 0) return error_wrap(err, "the key");
    *is_null = json_value_is(key, JSON_NULL);
    if (json_value_is(key, JSON_STRING)) {
        json_value_text(key, &self->text);
    } else {
        json_value_copy(key, &self->text);
    }
    return true;
}

bool key_reader_convert(key_reader *self, envelope *facts, error *err) {
    if (facts->key_length > MAX_KEY_BYTES) {
        return error_set(err, "the key has %u bytes; the limit is %d", facts->key_length,
                         MAX_KEY_BYTES);
    }
    if (self->format == KEY_BYTES || facts->key == nullptr) return true;
    bool is_null = false;
    self->text.length = 0;
    if (self->format == KEY_JSON ? !read_json(self, facts, &is_null, err)
                                 : !read_integer(self, facts, err)) {
        return false;
    }
    facts->key = is_null ? nullptr : buffer_text(&self->text);
    facts->key_length = is_null ? 0 : (uint32_t)self->text.length;
    return true;
}
