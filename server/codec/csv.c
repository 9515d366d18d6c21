#include "codec/csv.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/memory.h"

static void end_cell(cells *self) {
    if (self->count == self->capacity) {
        self->ends = memory_grow(self->ends, &self->capacity, self->count + 1, sizeof *self->ends);
    }
    self->ends[self->count++] = (uint32_t)self->text.length;
}

void cells_add(cells *self, const char *text, size_t length) {
    buffer_reserve(&self->text, length); // so that even an empty cell has an address
    buffer_append(&self->text, text, length);
    end_cell(self);
}

void cells_copy(cells *self, const cells *from) {
    cells_clear(self);
    for (size_t i = 0; i < from->count; i++) {
        size_t length;
        const char *text = cells_get(from, i, &length);
        cells_add(self, text, length);
    }
}

size_t cells_find(const cells *self, size_t hint, const char *text, size_t length) {
    for (size_t tried = 0; tried < self->count; tried++, hint++) {
        if (hint >= self->count) hint = 0;
        size_t cell_length;
        const char *cell = cells_get(self, hint, &cell_length);
        if (cell_length == length && memcmp(cell, text, length) == 0) return hint;
    }
    return self->count;
}

void cells_clear(cells *self) {
    self->text.length = 0;
    self->count = 0;
}

void cells_free(cells *self) {
    buffer_free(&self->text);
    free(self->ends);
    *self = (cells){};
}

// `at` is just past the opening quote. Returns the place past the closing one, or NULL.
static const char *read_quoted(buffer *out, const char *at, const char *end) {
    for (;;) {
        const char *quote = memchr(at, '"', (size_t)(end - at));
        if (quote == nullptr) return nullptr;
        buffer_append(out, at, (size_t)(quote - at));
        if (quote + 1 == end || quote[1] != '"') return quote + 1;
        buffer_append_byte(out, '"');
        at = quote + 2;
    }
}

// Most TSV has no quoting, so there a quote opens a cell only if another one closes it.
static bool opens_quoted_cell(const char *at, const char *end, char delimiter) {
    if (at == end || *at != '"') return false;
    if (delimiter != '\t') return true;
    do {
        at = memchr(at + 1, '"', (size_t)(end - at - 1));
        if (at == nullptr) return false;
        at++;
    } while (at < end && *at == '"');
    while (at < end && *at == ' ') at++;
    return at == end || *at == delimiter;
}

bool csv_split(cells *out, const char *row, size_t length, char delimiter, error *err) {
    const char *end = row + length;
    cells_clear(out);
    buffer_reserve(&out->text, length);
    for (const char *at = row;; at++) {
        if (out->count == CSV_MAX_COLUMNS) {
            return error_set(err, "the row has more than %d cells", CSV_MAX_COLUMNS);
        }
        if (opens_quoted_cell(at, end, delimiter)) {
            at = read_quoted(&out->text, at + 1, end);
            if (at == nullptr)
                return error_set(err, "cell %zu has no closing quote", out->count + 1);
            while (at < end && *at == ' ' && delimiter != ' ') at++;
            if (at < end && *at != delimiter) {
                return error_set(err, "cell %zu goes on after its closing quote", out->count + 1);
            }
        } else {
            char *to = out->text.data + out->text.length;
            while (at < end && *at != delimiter) *to++ = *at++;
            out->text.length = (size_t)(to - out->text.data);
        }
        end_cell(out);
        if (at == end) return true;
    }
}

static size_t skip_digits(const char *text, size_t at, size_t length) {
    while (at < length && isdigit((unsigned char)text[at])) at++;
    return at;
}

// The only signed numbers that hold a letter are those with an exponent.
static bool is_number_with_exponent(const char *text, size_t length) {
    size_t at = skip_digits(text, 1, length);
    if (at < length && text[at] == '.') at = skip_digits(text, at + 1, length);
    if (at == 1 || at == length || (text[at] != 'e' && text[at] != 'E')) return false;
    at++;
    if (at < length && (text[at] == '+' || text[at] == '-')) at++;
    return at < length && skip_digits(text, at, length) == length;
}

static bool is_formula(const char *text, size_t length) {
    // Spreadsheets drop a leading tab or carriage return before they look.
    while (length > 0 && (*text == '\t' || *text == '\r')) text++, length--;
    if (length == 0) return false;
    if (*text == '=' || *text == '@') return true;
    if (*text != '+' && *text != '-') return false;
    for (size_t i = 1; i < length; i++) {
        if (isalpha((unsigned char)text[i])) return !is_number_with_exponent(text, length);
    }
    return false;
}

void csv_write_cell(buffer *out, const char *text, size_t length, char delimiter,
                    bool guard_formulas) {
    bool quoted = false;
    for (size_t i = 0; i < length; i++) {
        quoted |= (text[i] == delimiter) | (text[i] == '"') | (text[i] == '\n') | (text[i] == '\r');
    }
    char *to = buffer_reserve(out, (quoted ? 2 * length : length) + 3);
    if (quoted) *to++ = '"';
    if (guard_formulas && is_formula(text, length)) *to++ = '\'';
    if (quoted) {
        for (size_t i = 0; i < length; i++) {
            if (text[i] == '"') *to++ = '"';
            *to++ = text[i];
        }
        *to++ = '"';
    } else if (length > 0) {
        to = mempcpy(to, text, length);
    }
    out->length = (size_t)(to - out->data);
}

void csv_end_row(buffer *out, size_t start) {
    buffer_append_text(out, out->length == start ? "\"\"\n" : "\n");
}
