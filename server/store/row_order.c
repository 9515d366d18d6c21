// Sorts rows by keyspace and key: by radix on a copy of their first bytes, since following two
// pointers for each comparison would take longer than writing the rows.
#include <stdlib.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "store/keyed.h"

enum { KEY_BYTES = 14, PREFIX_BYTES = 16, FEW_ROWS = 24, ROWS_AHEAD = 8 };

static int compare_rows(const void *left, const void *right) {
    const sorted_row *a = left;
    const sorted_row *b = right;
    for (int i = 0; i < 2; i++) {
        if (a->start[i] != b->start[i]) return a->start[i] < b->start[i] ? -1 : 1;
    }
    return bytes_compare(a->row->key, a->row->key_length, b->row->key, b->row->key_length);
}

static void sort_few(sorted_row *rows, size_t count) {
    for (size_t i = 1; i < count; i++) {
        sorted_row moved = rows[i];
        size_t at = i;
        for (; at > 0 && compare_rows(&moved, &rows[at - 1]) < 0; at--) rows[at] = rows[at - 1];
        rows[at] = moved;
    }
}

static unsigned digit(const sorted_row *row, unsigned place) {
    return (row->start[place / 8] >> (56 - 8 * (place % 8))) & 0xff;
}

static void sort_from(sorted_row *rows, size_t count, unsigned place) {
    if (count <= FEW_ROWS) {
        sort_few(rows, count);
        return;
    }
    if (place == PREFIX_BYTES) {
        qsort(rows, count, sizeof *rows, compare_rows);
        return;
    }
    size_t ends[256] = {};
    size_t next[256];
    for (size_t i = 0; i < count; i++) ends[digit(&rows[i], place)]++;
    for (size_t bucket = 0, start = 0; bucket < 256; bucket++) {
        next[bucket] = start;
        start = ends[bucket] += start;
    }
    for (size_t bucket = 0, start = 0; bucket < 256; start = ends[bucket++]) {
        while (next[bucket] < ends[bucket]) {
            sorted_row held = rows[next[bucket]];
            size_t home = next[digit(&held, place)]++;
            if (digit(&held, place) == bucket) continue;
            rows[next[bucket]] = rows[home];
            rows[home] = held;
        }
        sort_from(rows + start, ends[bucket] - start, place + 1);
    }
}

sorted_row *rows_in_order(const state_row *rows, size_t count) {
    sorted_row *sorted = memory_resize(nullptr, count, sizeof *sorted);
    for (size_t i = 0; i < count; i++) {
        const state_row *row = &rows[i];
        if (i + ROWS_AHEAD < count) __builtin_prefetch(rows[i + ROWS_AHEAD].key);
        size_t skipped = row->key_length < KEY_BYTES - 8 ? row->key_length : KEY_BYTES - 8;
        sorted[i] = (sorted_row){
            {(uint64_t)row->keyspace << 48 | bytes_rank(row->key, row->key_length) >> 16,
             bytes_rank(row->key + skipped, row->key_length - skipped)},
            row};
    }
    sort_from(sorted, count, 0);
    return sorted;
}
