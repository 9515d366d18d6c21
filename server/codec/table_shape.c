#include "codec/table_shape.h"

#include <ctype.h>

#include "base/memory.h"
#include "codec/frame_row.h"

enum { JUDGED_COLUMNS = 64, MAX_TITLES = 64 };

static void add_cell(row_shape *row, size_t column, const char *text, size_t length) {
    while (length > 0 && text[0] == ' ') text++, length--;
    while (length > 0 && text[length - 1] == ' ') length--;
    if (length == 0) return;
    if (row->filled++ == 0) {
        row->prose = memchr(text, ' ', length) != nullptr;
        row->comment = text[0] == '#';
    }
    row->reach = column + 1;
    size_t digits = 0;
    size_t letters = 0;
    for (size_t i = 0; i < length; i++) {
        digits += isdigit((unsigned char)text[i]) != 0;
        letters += isalpha((unsigned char)text[i]) != 0 || (unsigned char)text[i] >= 0xC3;
    }
    // Letters are allowed for the "T" and "Z" of a time, an exponent or a currency sign.
    if (column >= JUDGED_COLUMNS || digits == 0 || letters > 2 || digits < 2 * letters) return;
    if (isalpha((unsigned char)text[0])) return;
    row->figures |= (uint64_t)1 << column;
    row->years += length == 4 && (memcmp(text, "19", 2) == 0 || memcmp(text, "20", 2) == 0);
}

static row_shape shape_of_row(cells *scratch, const char *text, size_t length,
                              const csv_dialect *dialect) {
    row_shape row = {};
    error ignored;
    if (!row_split(scratch, text, length, dialect, &row.bare, &ignored)) return row;
    row.cells = scratch->count;
    row.has_gap = memmem(text, length, (char[]){dialect->delimiter, ' '}, 2) != nullptr;
    for (size_t i = 0; i < scratch->count; i++) {
        size_t size;
        const char *cell = cells_get(scratch, i, &size);
        add_cell(&row, i, cell, size);
    }
    return row;
}

// A first row that fills the sample is judged by the part that is there. So is one with an open
// quote in input that has come to rest, since nothing says that the quote will ever close.
static bool find_row(const csv_sample *sample, const csv_dialect *dialect, size_t at, bool is_first,
                     row_extent *out) {
    const char *text = sample->text + at;
    size_t length = sample->length - at;
    frame_scan scan = {};
    if (frame_row(&scan, dialect, length, sample->end, text, length, out)) return true;
    bool take_as_it_is = sample->end == FRAME_MORE ? is_first : !is_first && scan.lines > 0;
    return take_as_it_is && frame_row(&scan, dialect, length, FRAME_END, text, length, out);
}

row_shapes row_shapes_read(const csv_sample *sample, const csv_dialect *dialect,
                           uint64_t first_line) {
    row_shapes rows = {};
    size_t capacity = 0;
    cells scratch = {};
    bool after_blank = false;
    uint64_t line = sample->first_line;
    row_extent extent;
    for (size_t at = 0; at < sample->length; at += extent.taken, line += extent.lines) {
        const char *text = sample->text + at;
        if (!find_row(sample, dialect, at, rows.count == 0, &extent)) break;
        bool blank = row_is_blank(text, extent.length, dialect->delimiter);
        if (!blank && line >= first_line) {
            rows.items = memory_grow(rows.items, &capacity, rows.count + 1, sizeof *rows.items);
            row_shape *row = &rows.items[rows.count++];
            *row = shape_of_row(&scratch, text, extent.length, dialect);
            row->line = line;
            row->after_blank = after_blank;
        }
        after_blank = blank;
    }
    cells_free(&scratch);
    return rows;
}

// Of the widths from 2, the commonest; among equals, the one that comes first.
static size_t usual_width(const row_shapes *rows) {
    size_t best = 1;
    size_t most = 0;
    for (size_t i = 0; i < rows->count; i++) {
        size_t width = rows->items[i].cells;
        size_t count = 0;
        if (width < 2 || width == best) continue;
        for (size_t j = i; j < rows->count; j++) count += rows->items[j].cells == width;
        if (count > most) best = width, most = count;
    }
    return best;
}

static bool fits(const row_shape *row, const table_shape *table) {
    return row->cells >= table->filled_width && row->reach <= table->width;
}

// Spreadsheets pad a title with empty cells, to the width of the table.
static bool could_be_header(const row_shape *row, const table_shape *table) {
    size_t width = table->filled_width;
    bool sparse = row->reach < width && (row->filled == 1 || 2 * row->filled <= width);
    return fits(row, table) && !sparse;
}

static bool has_only_names(const row_shape *row) {
    size_t figures = (size_t)__builtin_popcountll(row->figures);
    return figures == 0 || (figures >= 2 && figures == row->years);
}

// Whether some column holds figures in most of the rows below this one.
static bool stands_over_figures(const row_shapes *rows, size_t index) {
    for (size_t column = 0; column < JUDGED_COLUMNS; column++) {
        size_t count = 0;
        for (size_t i = index + 1; i < rows->count; i++) {
            count += rows->items[i].figures >> column & 1;
        }
        if (2 * count > rows->count - index - 1) return true;
    }
    return false;
}

typedef enum judgement { FIRST_IS_HEADER, FIRST_IS_TITLE, CANNOT_TELL } judgement;

// The rows before `index` do not look like the table's header, and that row does.
static judgement judge_titles(const row_shapes *rows, size_t index, const table_shape *table) {
    const row_shape *first = &rows->items[0];
    const row_shape *candidate = &rows->items[index];
    size_t fitting = 0;
    for (size_t i = index; i < rows->count; i++) fitting += fits(&rows->items[i], table);
    if (2 * fitting <= rows->count - index) return FIRST_IS_HEADER;

    bool set_apart = candidate->after_blank || rows->items[index - 1].comment;
    bool lone = first->filled <= 1;
    if (!has_only_names(candidate)) {
        if (!lone || fitting < 2) return FIRST_IS_HEADER;
        bool only_figures = (size_t)__builtin_popcountll(candidate->figures) == candidate->filled;
        if (only_figures && fits(first, table)) return FIRST_IS_HEADER;
        return set_apart && first->prose && !only_figures ? FIRST_IS_TITLE : CANNOT_TELL;
    }
    if (fitting < 2) return lone && (set_apart || first->prose) ? FIRST_IS_TITLE : FIRST_IS_HEADER;
    if (stands_over_figures(rows, index) || (set_apart && (lone || !fits(first, table)))) {
        return FIRST_IS_TITLE;
    }
    if (lone) return first->prose || table->filled_width > 2 ? FIRST_IS_TITLE : CANNOT_TELL;
    return first->cells >= table->filled_width || index > 1 ? FIRST_IS_HEADER : CANNOT_TELL;
}

static void find_header(const row_shapes *rows, table_shape *table) {
    size_t index = 0;
    while (index < rows->count && !could_be_header(&rows->items[index], table)) index++;
    if (index == 0 || index == rows->count || index > MAX_TITLES) return;
    judgement verdict = judge_titles(rows, index, table);
    if (verdict == FIRST_IS_TITLE) table->header = index;
    if (verdict == CANNOT_TELL) table->rival_line = rows->items[index].line;
}

table_shape table_shape_of(const row_shapes *rows, bool may_have_titles) {
    table_shape table = {.width = usual_width(rows), .filled_width = 1};
    if (rows->count == 0) return table;
    for (size_t i = 0; i < rows->count; i++) {
        const row_shape *row = &rows->items[i];
        if (row->cells != table.width) continue;
        table.agreeing++;
        table.bare |= row->bare;
        if (row->reach > table.filled_width) table.filled_width = row->reach;
    }
    if (may_have_titles) find_header(rows, &table);
    const row_shape *header = &rows->items[table.header];
    table.header_line = header->line;
    table.bare |= !header->has_gap;
    table.is_table = header->cells > 1 || table.rival_line != 0;
    return table;
}
