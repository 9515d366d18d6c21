#include "codec/header.h"

#include <search.h>
#include <stdlib.h>

#include "base/memory.h"
#include "codec/frame_row.h"
#include "codec/simd.h"

typedef struct name {
    char *text;
    size_t uses;
} name;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const name *)a)->text, ((const name *)b)->text);
}

static void free_name(void *entry) {
    free(((name *)entry)->text);
    free(entry);
}

static name *find_name(void **tree, const char *text) {
    name **found = tfind(&(name){.text = (char *)text}, tree, compare_names);
    return found != nullptr ? *found : nullptr;
}

static name *intern_name(void **tree, const char *text) {
    name *entry = find_name(tree, text);
    if (entry != nullptr) return entry;
    entry = memory_zeroed(1, sizeof *entry);
    entry->text = text_copy(text);
    tsearch(entry, tree, compare_names);
    return entry;
}

// The size of the space at one end of the text: ASCII, or the no-break space of spreadsheets.
static size_t space_at(const char *text, size_t length, bool at_end) {
    if (length >= 2 && memcmp(at_end ? text + length - 2 : text, "\xC2\xA0", 2) == 0) return 2;
    return length > 0 && strchr(" \t\r\n", text[at_end ? length - 1 : 0]) != nullptr;
}

static const char *trimmed(const cells *given, size_t index, buffer *scratch) {
    size_t length;
    const char *text = cells_get(given, index, &length);
    for (size_t size; (size = space_at(text, length, false)) > 0; length -= size) text += size;
    for (size_t size; (size = space_at(text, length, true)) > 0;) length -= size;
    scratch->length = 0;
    buffer_append(scratch, text, length);
    return buffer_text(scratch);
}

// The names that the file gives are entered first, so that no made-up name takes one of them.
static void name_columns(cells *out, const cells *given, size_t width) {
    void *tree = nullptr;
    buffer text = {};
    size_t count = given->count;
    while (count > width && trimmed(given, count - 1, &text)[0] == '\0') count--;
    for (size_t i = 0; i < count; i++) intern_name(&tree, trimmed(given, i, &text));
    for (size_t i = 0; i < count; i++) {
        bool made_up = trimmed(given, i, &text)[0] == '\0';
        if (made_up) buffer_printf(&text, "column_%zu", i + 1);
        bool clashes = made_up && find_name(&tree, buffer_text(&text)) != nullptr;
        name *base = intern_name(&tree, buffer_text(&text));
        if (clashes || base->uses++ > 0) {
            size_t suffix = base->uses > 2 ? base->uses : 2;
            do {
                text.length = 0;
                buffer_printf(&text, "%s_%zu", base->text, suffix++);
            } while (find_name(&tree, buffer_text(&text)) != nullptr);
            if (!clashes) base->uses = suffix - 1;
            intern_name(&tree, buffer_text(&text));
        }
        cells_add(out, text.data, text.length);
    }
    tdestroy(tree, free_name);
    buffer_free(&text);
}

bool header_read(cells *out, const char *row, size_t length, const csv_dialect *dialect,
                 error *err) {
    if (!utf8_is_valid(row, length) || memchr(row, '\0', length) != nullptr) {
        return error_set(err,
                         "it is not UTF-8 text; if the input has another encoding, name it "
                         "with `encoding`, such as \"windows-1252\" or \"UTF-16LE\"");
    }
    cells given = {};
    bool split = row_split(&given, row, length, dialect, &(bool){false}, err);
    cells_clear(out);
    if (split) name_columns(out, &given, dialect->width);
    cells_free(&given);
    return split;
}
