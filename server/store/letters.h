// A pipeline's dead letters: a log whose events are lines of JSON. A letter's id is its number in
// the log, from 1, and is never given again. What follows a tab in a line is only for replaying it.
#pragma once

#include <stdint.h>

#include "store/store.h"

// The name of the log. The caller frees it.
char *dead_letter_log(const char *pipeline);
// Reads an id as a user typed it.
bool letter_id_parse(const char *text, int64_t *id, error *err);

// Letters whose ids follow each other. A zeroed page stands before the first.
typedef struct letter_page {
    int64_t first_id;
    int64_t end_id;
    buffer lines;
} letter_page;

// Replaces the page with the next, which has no lines at the end of the log.
bool store_next_letters(store *self, const char *pipeline, letter_page *page, error *err);
// Visits all, in stretches, as `neap dead list` prints them. The visitor may wait.
bool store_list_letters(store *self, const char *pipeline, store_visitor *visit, void *context,
                        error *err);

// Keeps every other store from replaying or dropping them, or fails at once if one is at it.
// `end_id` is the id that the next letter will get.
bool store_hold_letters(store *self, const char *pipeline, int64_t *end_id, error *err);
void store_release_letters(store *self, const char *pipeline);

typedef struct id_range {
    int64_t first;
    int64_t end;
} id_range;

// In a transaction, while they are held. The ranges rise. Adds to `*removed`.
bool store_remove_letters(store *self, const char *pipeline, const id_range *ranges, size_t count,
                          uint64_t *removed, error *err);
// Outside a transaction. Removes the letters with these ids, or none if one is not there. With no
// ids it removes all. Fails while they are being replayed.
bool store_drop_letters(store *self, const char *pipeline, const int64_t *ids, size_t count,
                        uint64_t *dropped, error *err);
