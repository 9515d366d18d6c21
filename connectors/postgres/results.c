#include "connectors/postgres/results.h"

#include <ctype.h>
#include <libpq-fe.h>
#include <stdlib.h>

#include "codec/json_text.h"

// "2024-01-02 03:04:05.678901+02" becomes RFC 3339. A date, "infinity" or a year BC stays as it is.
static void write_time(buffer *out, const char *text, size_t length) {
    enum { DATE_LENGTH = 10, SECONDS_END = 19, HOURS_LENGTH = 3 };
    if (length < SECONDS_END || text[DATE_LENGTH] != ' ' || text[length - 1] == 'C') {
        json_write_message(out, text, length);
        return;
    }
    const char *clock = text + DATE_LENGTH + 1;
    const char *zone = clock + strcspn(clock, "+-");
    bool is_utc = strcmp(zone, "+00") == 0;
    buffer_printf(out, "\"%.10sT%.*s%s%s\"", text, (int)(zone - clock), clock, is_utc ? "Z" : zone,
                  !is_utc && strlen(zone) == HOURS_LENGTH ? ":00" : "");
}

static bool is_finite(const char *number) {
    return isdigit((unsigned char)number[*number == '-']);
}

static void write_scalar(buffer *out, sql_type type, const char *text, size_t length) {
    if (type == SQL_BOOLEAN) {
        buffer_append_text(out, *text == 't' ? "true" : "false");
    } else if (type == SQL_INTEGER || type == SQL_JSON || (type == SQL_REAL && is_finite(text))) {
        buffer_append(out, text, length);
    } else if (type == SQL_TIME || type == SQL_ZONELESS_TIME) {
        write_time(out, text, length);
    } else {
        json_write_message(out, text, length);
    }
}

static const char *read_item(const char *at, buffer *item) {
    item->length = 0;
    if (*at != '"') {
        buffer_append(item, at, strcspn(at, ",}"));
        return at + item->length;
    }
    for (at++; *at != '"' && *at != '\0'; at++) {
        if (*at == '\\' && at[1] != '\0') at++;
        buffer_append_byte(item, *at);
    }
    return at + (*at == '"');
}

// Such as {{1,NULL},{"a b",c}}, perhaps after its bounds.
static void write_list(buffer *out, sql_type type, const char *text) {
    buffer item = {};
    for (const char *at = text + strcspn(text, "{"); *at != '\0';) {
        if (strchr("{},", *at) != nullptr) {
            buffer_append_byte(out, *at == '{' ? '[' : *at == '}' ? ']' : ',');
            at++;
            continue;
        }
        bool is_quoted = *at == '"';
        at = read_item(at, &item);
        if (!is_quoted && strcmp(buffer_text(&item), "NULL") == 0) {
            buffer_append_text(out, "null");
        } else {
            write_scalar(out, type, buffer_text(&item), item.length);
        }
    }
    buffer_free(&item);
}

void pg_add_cell(sql_call *call, size_t column, sql_form form, const char *text, size_t length) {
    if (form.is_list) {
        write_list(&call->rows, form.type, text);
    } else if (form.type == SQL_BYTES) {
        unsigned char *bytes = PQunescapeBytea((const unsigned char *)text, &length);
        if (bytes == nullptr) abort();
        sql_call_add_bytes(call, column, (const char *)bytes, length);
        PQfreemem(bytes);
    } else if (form.type == SQL_REAL && !is_finite(text)) {
        sql_call_add_number(call, column, strtod(text, nullptr));
    } else {
        write_scalar(&call->rows, form.type, text, length);
    }
}
