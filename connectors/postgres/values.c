#include "connectors/postgres/values.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "codec/json_text.h"
#include "lib/armor.h"
#include "lib/time_text.h"

// The numbers of built-in types never change.
static const struct {
    unsigned oid;
    unsigned list_oid;
    sql_type type;
} TYPES[] = {
    {16, 1000, SQL_BOOLEAN},         // boolean
    {17, 1001, SQL_BYTES},           // bytea
    {20, 1016, SQL_INTEGER},         // bigint
    {21, 1005, SQL_INTEGER},         // smallint
    {23, 1007, SQL_INTEGER},         // integer
    {25, 1009, SQL_TEXT},            // text
    {1043, 1015, SQL_TEXT},          // varchar
    {700, 1021, SQL_REAL},           // real
    {701, 1022, SQL_REAL},           // double precision
    {1700, 1231, SQL_REAL},          // numeric
    {1082, 1182, SQL_TIME},          // date
    {1184, 1185, SQL_TIME},          // timestamptz
    {1114, 1115, SQL_ZONELESS_TIME}, // timestamp
    {114, 199, SQL_JSON},            // json
    {3802, 3807, SQL_JSON},          // jsonb
    {2950, 2951, SQL_UUID},          // uuid
    {19, 1003, SQL_OTHER},           // name
    {1042, 1014, SQL_OTHER},         // char
};

sql_form pg_form_of(unsigned oid) {
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (oid == TYPES[i].oid || oid == TYPES[i].list_oid)
            return (sql_form){TYPES[i].type, oid == TYPES[i].list_oid};
    }
    return (sql_form){SQL_OTHER};
}

static bool write_epoch_time(buffer *out, const sql_value *value, error *err) {
    static const double YEAR_1_MS = -62135596800000.0;
    static const double YEAR_10000_MS = 253402300800000.0;
    static const double DAY_MS = 864e5;
    double ms = number_parse(value->text, value->length);
    if (!(ms >= YEAR_1_MS && ms < YEAR_10000_MS))
        return error_set(err, "%g is not a time in epoch milliseconds", ms);
    if (ms >= 1e8 && ms < 1e10 && fmod(ms, DAY_MS) != 0)
        return error_set(err, "%.0f looks like epoch seconds; multiply it by 1000", ms);
    time_format(out, (int64_t)floor(ms), nullptr, nullptr);
    return true;
}

// PostgreSQL would drop the offset, and so move the time. The fraction may be finer than neap's.
static bool write_in_utc(buffer *out, const sql_value *value) {
    enum { SECONDS_END = 19, OFFSET_LENGTH = 6 };
    int64_t ms;
    if (value->length < SECONDS_END + OFFSET_LENGTH) return false;
    const char *offset = value->text + value->length - OFFSET_LENGTH;
    if ((*offset != '+' && *offset != '-') ||
        !time_parse(value->text, value->length, nullptr, nullptr, &ms, &(error){})) {
        return false;
    }
    size_t start = out->length;
    time_format(out, ms, nullptr, nullptr);
    out->length = start + SECONDS_END;
    buffer_append(out, value->text + SECONDS_END, offset - value->text - SECONDS_END);
    return true;
}

static void quote_from(buffer *out, size_t start) {
    char *item = text_copy_length(buffer_text(out) + start, out->length - start);
    out->length = start;
    buffer_append_byte(out, '"');
    for (const char *at = item; *at != '\0'; at++) {
        if (*at == '"' || *at == '\\') buffer_append_byte(out, '\\');
        buffer_append_byte(out, *at);
    }
    buffer_append_byte(out, '"');
    free(item);
}

static bool write_list(buffer *out, const sql_value *list, sql_type type, error *err) {
    json_document *json = list->document;
    buffer scratch = {};
    bool is_written = true;
    buffer_append_byte(out, '{');
    for (uint32_t at = json_first_child(json, list->node); at != 0 && is_written;) {
        scratch.length = 0;
        sql_value item = sql_value_read(json, at, &scratch);
        size_t start = out->length;
        if (item.kind == JSON_NULL) {
            buffer_append_text(out, "NULL");
        } else if (item.kind == JSON_ARRAY && type != SQL_JSON) {
            is_written = write_list(out, &item, type, err);
        } else {
            is_written = pg_write_value(out, &item, (sql_form){type}, err);
            if (!sql_value_is_number(&item)) quote_from(out, start);
        }
        at = json->nodes[at].next;
        if (at != 0) buffer_append_byte(out, ',');
    }
    buffer_append_byte(out, '}');
    buffer_free(&scratch);
    return is_written;
}

static bool write_string(buffer *out, const sql_value *value, sql_type type, error *err) {
    if (type == SQL_BYTES) {
        buffer_append_text(out, "\\x");
        armor_hex(out, value->text, value->length);
        return true;
    }
    if (!value->is_plain && !utf8_is_valid(value->text, value->length))
        return error_set(err, "its text is not UTF-8; only bytea holds any bytes");
    if (type == SQL_JSON) return json_write_string(out, value->text, value->length);
    if (!value->is_plain && memchr(value->text, '\0', value->length) != nullptr)
        return error_set(err, "PostgreSQL's text cannot hold a NUL; only bytea can");
    if (type != SQL_ZONELESS_TIME || !write_in_utc(out, value))
        buffer_append(out, value->text, value->length);
    return true;
}

bool pg_write_value(buffer *out, const sql_value *value, sql_form form, error *err) {
    if (form.is_list && sql_value_is_list(value)) return write_list(out, value, form.type, err);
    if (form.is_list && value->kind == JSON_OBJECT)
        return error_set(err, "it takes a list, not an object");
    sql_type type = form.is_list ? SQL_TEXT : form.type;
    // Bytea would read the backslashes of JSON as its own escapes.
    if (value->kind == JSON_STRING || type == SQL_BYTES) return write_string(out, value, type, err);
    if (sql_value_is_number(value) && (type == SQL_TIME || type == SQL_ZONELESS_TIME))
        return write_epoch_time(out, value, err);
    if (value->kind == JSON_FLOAT && type == SQL_INTEGER) {
        double number = number_parse(value->text, value->length);
        if (number == floor(number) && fabs(number) < 0x1p53) {
            buffer_printf(out, "%.0f", number);
            return true;
        }
    }
    buffer_append(out, value->text, value->length);
    return true;
}

bool pg_parameters_write(pg_parameters *self, const sql_value *values, const sql_form *forms,
                         size_t count, error *err) {
    self->values = memory_grow(self->values, &self->capacity, count, sizeof *self->values);
    self->text.length = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i].kind == JSON_NULL) continue;
        sql_form form = forms[i];
        // A string for a parameter such as $1::jsonb is JSON already, as with any driver.
        if (form.type == SQL_JSON && values[i].kind == JSON_STRING) form.type = SQL_TEXT;
        // A type that is not built in and gets a list is most likely an array.
        form.is_list |= form.type == SQL_OTHER && values[i].kind == JSON_ARRAY;
        if (!pg_write_value(&self->text, &values[i], form, err))
            return error_wrap(err, "$%zu", i + 1);
        buffer_append_byte(&self->text, '\0');
    }
    const char *at = self->text.data;
    for (size_t i = 0; i < count; i++) {
        self->values[i] = values[i].kind != JSON_NULL ? at : nullptr;
        if (values[i].kind != JSON_NULL) at += strlen(at) + 1;
    }
    return true;
}

void pg_parameters_free(pg_parameters *self) {
    buffer_free(&self->text);
    free((void *)self->values);
}
