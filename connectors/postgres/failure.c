// What an error from PostgreSQL says, and what is to blame for it.
#include <ctype.h>

#include "connectors/postgres/link.h"

static const char *field(const PGresult *result, int code) {
    const char *text = PQresultErrorField(result, code);
    return text != nullptr ? text : "";
}

// `prefixes` has a space before each.
static bool is_among(const char *state, const char *prefixes) {
    for (size_t length; *prefixes++ == ' '; prefixes += length) {
        length = strcspn(prefixes, " ");
        if (strncmp(state, prefixes, length) == 0) return true;
    }
    return false;
}

// The codes are in the manual's appendix "PostgreSQL Error Codes".
static pg_blame blame_for(const PGresult *result) {
    const char *state = field(result, PG_DIAG_SQLSTATE);
    // 2200H is a sequence that has run out, and 25006 a server that has become a standby.
    if (is_among(state, " 08 2200H 25006 40 53 55P03 57 58")) return PG_BLAMES_MOMENT;
    // Types such as tsvector report bad input as 42601, a syntax error.
    if (is_among(state, " 21 22 23 27 42601 44 54 P0")) return PG_BLAMES_DATA;
    // A trigger can raise any code, and a row that breaks a policy has that of a missing right.
    const char *raiser = field(result, PG_DIAG_SOURCE_FUNCTION);
    bool is_verdict =
        strcmp(raiser, "exec_stmt_raise") == 0 || strcmp(raiser, "ExecWithCheckOptions") == 0;
    return is_verdict ? PG_BLAMES_DATA : PG_BLAMES_STATEMENT;
}

static void put_on_one_line(char *text) {
    char *to = text;
    for (const char *at = text; *at != '\0'; at++) {
        if (!isspace((unsigned char)*at)) {
            *to++ = *at;
        } else if (at[1] != '\0' && !isspace((unsigned char)at[1])) {
            *to++ = ' ';
        }
    }
    *to = '\0';
}

bool pg_explain(pg_link *self, const PGresult *result, error *err) {
    bool is_fatal = strcmp(field(result, PG_DIAG_SEVERITY_NONLOCALIZED), "ERROR") != 0;
    if (*field(result, PG_DIAG_SQLSTATE) == '\0') {
        error_set(
            err, "%s",
            result != nullptr ? PQresultErrorMessage(result) : PQerrorMessage(self->connection));
        put_on_one_line(err->message);
    } else {
        const char *detail = field(result, PG_DIAG_MESSAGE_DETAIL);
        error_set(err, "%.600s (SQLSTATE %s)%s%s", field(result, PG_DIAG_MESSAGE_PRIMARY),
                  field(result, PG_DIAG_SQLSTATE), *detail != '\0' ? ": " : "", detail);
    }
    self->blame = is_fatal ? PG_BLAMES_CONNECTION : blame_for(result);
    if (is_fatal) pg_close(self);
    return false;
}
