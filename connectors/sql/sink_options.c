// What can be refused at load in the options of an SQL sink.
#include <strings.h>

#include "connectors/sql/sink.h"

static bool has(const options *given, const char *name) {
    return option_next(given, name, nullptr) != nullptr;
}

static bool check_text(const options *given, const option *one, error *err) {
    if (one->text == nullptr || strcmp(one->name, "params") == 0) return true;
    if (one->length == 0) return error_set(err, "`%s` cannot be empty", one->name);
    if (strlen(one->text) != one->length) return error_set(err, "`%s` holds a NUL", one->name);
    for (const option *later = one; (later = option_next(given, one->name, later)) != nullptr;) {
        if (strcmp(later->text, one->text) == 0)
            return error_set(err, "`%s` has \"%s\" twice", one->name, one->text);
    }
    return true;
}

bool sql_check_sink(const options *given, format kind, error *err) {
    static const char *const NEEDS[][2] = {
        {"key", "table"}, {"columns", "table"}, {"params", "statement"}, {"delete", "statement"}};
    if (kind != FORMAT_AUTO && kind != FORMAT_JSON && kind != FORMAT_JSONL)
        return error_set(err, "rows have no `format`");
    if (has(given, "table") == has(given, "statement"))
        return error_set(err, "a sink needs either `table` or `statement`");
    for (size_t i = 0; i < sizeof NEEDS / sizeof *NEEDS; i++) {
        if (has(given, NEEDS[i][0]) && !has(given, NEEDS[i][1]))
            return error_set(err, "`%s` goes with `%s`", NEEDS[i][0], NEEDS[i][1]);
    }
    if (strcasecmp(option_text(given, "table", ""), "neap_outbox") == 0)
        return error_set(err, "the table neap_outbox is neap's own");
    for (const option *one = given->items; one < given->items + given->count; one++) {
        if (!check_text(given, one, err)) return false;
    }
    return true;
}
