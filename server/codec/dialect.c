// The sample is read once with each delimiter, and the reading in which most rows agree wins.
#include "codec/dialect.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "codec/table_shape.h"

static const char DELIMITERS[] = {',', '\t', ';', '|'};

typedef struct reading {
    char delimiter;
    bool spaced;
    size_t rows;
    table_shape shape;
} reading;

// A file whose first line end, outside quotes, is a lone CR has no other kind.
static char detect_newline(const csv_sample *sample) {
    const char *text = sample->text;
    bool quoted = false;
    if (memchr(text, '\n', sample->length) == nullptr) {
        return sample->length > 1 && memchr(text, '\r', sample->length - 1) != nullptr ? '\r'
                                                                                       : '\n';
    }
    for (size_t at = 0; at < sample->length; at++) {
        quoted ^= text[at] == '"';
        if (quoted || (text[at] != '\r' && text[at] != '\n')) continue;
        while (at < sample->length && text[at] == '\r') at++;
        return at == sample->length || text[at] == '\n' ? '\n' : '\r';
    }
    return '\n';
}

static reading read_as(const csv_sample *sample, const framing *settings, csv_dialect dialect) {
    row_shapes rows = row_shapes_read(sample, &dialect, settings->header_line);
    bool has_titles = !settings->headerless && settings->header_line == 0;
    reading result = {dialect.delimiter, dialect.spaced, rows.count,
                      table_shape_of(&rows, has_titles)};
    free(rows.items);
    return result;
}

// People type "a, b, c". The space counts as part of the delimiter only if no row is without it.
static reading read_with(const csv_sample *sample, const framing *settings, char newline,
                         char delimiter) {
    csv_dialect dialect = {.delimiter = delimiter, .newline = newline, .spaced = true};
    if (settings->delimiter == '\0' && delimiter != '\t' &&
        memmem(sample->text, sample->length, (char[]){delimiter, ' '}, 2) != nullptr) {
        reading spaced = read_as(sample, settings, dialect);
        if (spaced.shape.filled_width > 1 && !spaced.shape.bare) return spaced;
    }
    dialect.spaced = false;
    return read_as(sample, settings, dialect);
}

// Positive if `a` is the likelier reading, and 0 if nothing tells them apart.
static int compare(const reading *a, const reading *b, const framing *settings) {
    size_t named = settings->names.count;
    const size_t merits[][2] = {
        {a->shape.is_table, b->shape.is_table},
        {a->shape.width == named, b->shape.width == named},
        {a->shape.agreeing, b->shape.agreeing},
        {a->shape.header == 0, b->shape.header == 0},
        {a->delimiter == '\t', b->delimiter == '\t'}, // text rarely holds tabs
        {a->shape.width, b->shape.width},
    };
    for (size_t i = 0; i < COUNT_OF(merits); i++) {
        if (merits[i][0] != merits[i][1]) return merits[i][0] > merits[i][1] ? 1 : -1;
    }
    return 0;
}

// `rival` becomes a delimiter that does just as well, or 0.
static reading best_reading(const csv_sample *sample, const framing *settings, char newline,
                            char *rival) {
    char usual = sample->kind == FORMAT_TSV ? '\t' : ',';
    reading best = read_with(sample, settings, newline, usual);
    if ((usual == '\t' && best.shape.is_table) || settings->names.count == 1) return best;
    for (size_t i = 0; i < COUNT_OF(DELIMITERS); i++) {
        if (DELIMITERS[i] == usual) continue;
        reading other = read_with(sample, settings, newline, DELIMITERS[i]);
        int order = other.shape.is_table ? compare(&other, &best, settings) : -1;
        if (order >= 0) *rival = order == 0 ? other.delimiter : '\0';
        if (order > 0) best = other;
    }
    return best;
}

// While the input may still grow, a header alone, or titles and a header, prove nothing.
static bool is_too_early(const csv_sample *sample, const framing *settings, const reading *best) {
    if (sample->end == FRAME_MORE || sample->end == FRAME_END) return false;
    size_t needed = settings->headerless ? 1 : 2;
    if (best->rows < needed) return true;
    return sample->end == FRAME_QUIET && best->shape.is_table && best->shape.agreeing < needed;
}

dialect_result dialect_detect(const csv_sample *sample, const framing *settings, csv_dialect *out,
                              error *err) {
    char newline = detect_newline(sample);
    char given = settings->delimiter != '\0' ? settings->delimiter : out->delimiter;
    char rival = '\0';
    reading best = given != '\0' ? read_with(sample, settings, newline, given)
                                 : best_reading(sample, settings, newline, &rival);
    if (is_too_early(sample, settings, &best)) return DIALECT_UNSURE;
    if (rival != '\0' && best.rows > !settings->headerless) {
        error_set(err, "cannot tell whether \"%c\" or \"%c\" separates the cells; set `delimiter`",
                  best.delimiter, rival);
        return DIALECT_AMBIGUOUS;
    }
    if (best.shape.rival_line != 0) {
        error_set(err,
                  "cannot tell whether the header is on line %" PRIu64 " or %" PRIu64
                  ", as they differ in their number of cells; set `header` to the line's number, "
                  "or `delimiter` if \"%c\" does not separate the cells",
                  best.shape.header_line, best.shape.rival_line, best.delimiter);
        return DIALECT_AMBIGUOUS;
    }
    if (best.rows == 0 && settings->header_line != 0 && sample->end == FRAME_END) {
        error_set(err, "`header` names line %" PRIu64 ", but the input ends before it",
                  settings->header_line);
        return DIALECT_AMBIGUOUS;
    }
    *out = (csv_dialect){best.delimiter, newline, best.spaced, best.shape.filled_width,
                         settings->header_line};
    if (settings->headerless) {
        out->width = settings->names.count > 0 ? settings->names.count : best.shape.width;
    } else if (out->header_line == 0) {
        out->header_line = best.rows > 0 ? best.shape.header_line : sample->first_line;
    }
    return DIALECT_FOUND;
}
