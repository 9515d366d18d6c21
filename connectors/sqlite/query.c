// The parameters in a script's SQL. SQLite itself would number `$2` by where it first stands, and
// has no way to bind a list.
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "connectors/sqlite/link.h"

// SQLite's default limit is 32,766 values.
enum { MAX_ARGUMENTS = 32766, MOST_PADDED_ITEMS = 8192 };

static const char SPACES[] = " \t\n\f\r";

static bool is_in_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (byte & 0x80) != 0;
}

static const char *after(const char *at, const char *closer) {
    const char *found = strstr(at, closer);
    return found != nullptr ? found + strlen(closer) : at + strlen(at);
}

// A doubled quote reads as the end of one token and the start of another, which does no harm.
static const char *end_of_token(const char *at) {
    if (strchr("'\"`", *at) != nullptr) return after(at + 1, (char[]){*at, '\0'});
    if (*at == '[') return after(at, "]");
    if (strncmp(at, "--", 2) == 0) return after(at, "\n");
    if (strncmp(at, "/*", 2) == 0) return after(at + 2, "*/");
    if (*at == '?') return at + 1 + strspn(at + 1, "0123456789");
    if (!is_in_word(*at++)) return at;
    while (is_in_word(*at)) at++;
    return at;
}

static bool is_blank(const char *token) {
    return strchr(SPACES, *token) != nullptr || strncmp(token, "--", 2) == 0 ||
           strncmp(token, "/*", 2) == 0;
}

static bool is_closed_by_bracket(const char *at) {
    while (*at != '\0' && is_blank(at)) at = end_of_token(at);
    return *at == ')';
}

static void add_slot(sqlite_query *self, size_t argument, uint32_t node) {
    self->slots =
        memory_grow(self->slots, &self->capacity, self->slot_count + 1, sizeof *self->slots);
    self->slots[self->slot_count++] = (struct sqlite_slot){(uint32_t)argument, node};
    buffer_append_byte(&self->text, '?');
}

// The last item is repeated up to a power of two, so that a few statements serve all lengths.
static void spread(sqlite_query *self, size_t argument, const sql_value *list) {
    uint32_t item = json_first_child(list->document, list->node);
    for (size_t count = 1; item != 0; count++) {
        if (count > 1) buffer_append_byte(&self->text, ',');
        add_slot(self, argument, item);
        uint32_t next = list->document->nodes[item].next;
        if (next != 0 || (count & (count - 1)) == 0 || count > MOST_PADDED_ITEMS) item = next;
    }
}

// From 1; 0 if the token is not one of the forms that are taken.
static size_t number_of(const sqlite_query *self, const char *token, const char *end) {
    if (*token == '?' && end == token + 1) return self->argument_count + 1;
    if (token + 1 + strspn(token + 1, "0123456789") != end) return 0;
    size_t number = strtoul(token + 1, nullptr, 10);
    return number <= MAX_ARGUMENTS ? number : 0;
}

bool sqlite_query_read(sqlite_query *self, const char *sql, const sql_value *arguments,
                       size_t count, error *err) {
    self->text.length = self->slot_count = self->argument_count = 0;
    buffer_reserve(&self->text, 0);
    enum { ELSEWHERE, AFTER_IN, IN_BRACKETS } place = ELSEWHERE;
    for (const char *at = sql, *end; *at != '\0'; at = end) {
        end = end_of_token(at);
        if (strchr("?$:@#", *at) == nullptr) {
            buffer_append(&self->text, at, end - at);
            if (is_blank(at)) continue;
            bool is_in = end - at == 2 && strncasecmp(at, "in", 2) == 0;
            place = is_in ? AFTER_IN : place == AFTER_IN && *at == '(' ? IN_BRACKETS : ELSEWHERE;
            continue;
        }
        size_t number = number_of(self, at, end);
        if (number == 0) return error_set(err, "write its parameters as ?, or as $1, $2 and so on");
        if (number > self->argument_count) self->argument_count = number;
        if (place == IN_BRACKETS && number <= count && sql_value_is_list(&arguments[number - 1]) &&
            is_closed_by_bracket(end)) {
            spread(self, number - 1, &arguments[number - 1]);
        } else {
            add_slot(self, number - 1, 0);
        }
        place = ELSEWHERE;
    }
    return true;
}

bool sqlite_query_bind(const sqlite_query *self, sqlite_link *link, sqlite3_stmt *statement,
                       const sql_value *arguments, error *err) {
    size_t room = 0;
    for (const struct sqlite_slot *one = self->slots; one < self->slots + self->slot_count; one++) {
        if (one->node == 0) continue;
        const json_node *item = &arguments[one->argument].document->nodes[one->node];
        if (item->flags & NODE_TEXT_ESCAPED) room += item->end - item->start;
    }
    link->scratch.length = 0;
    buffer_reserve(&link->scratch, room); // so that its strings stay in place
    for (size_t i = 0; i < self->slot_count; i++) {
        const struct sqlite_slot *slot = &self->slots[i];
        sql_value value = arguments[slot->argument];
        if (slot->node != 0) value = sql_value_read(value.document, slot->node, &link->scratch);
        if (!sqlite_bind(statement, i, &value, SQL_ANY, err)) return false;
    }
    return true;
}

void sqlite_query_free(sqlite_query *self) {
    buffer_free(&self->text);
    free(self->slots);
}
