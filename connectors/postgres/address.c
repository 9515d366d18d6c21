// Where a link connects, and how.
#include <stdlib.h>

#include "base/memory.h"
#include "base/secret.h"
#include "connectors/postgres/link.h"

// libpq's own message could quote the password.
static const char BAD_ADDRESS[] =
    "`url` must be such as \"postgresql://user@host:5432/database\", with %-escapes for any "
    "@, /, % or ? in its user name or password";

// The last two make the server end a session whose client has vanished, and so free its locks.
static const char SETTINGS[] =
    "SET DateStyle = ISO; SET extra_float_digits = 3; SET bytea_output = hex; "
    "SELECT set_config('synchronous_commit', 'on', false) "
    "WHERE current_setting('synchronous_commit') = 'off'; "
    "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5";
// Only servers from version 14 have this, and not on every system.
static const char WATCH_CLIENT[] = "SET client_connection_check_interval = 1000";

// With an unescaped @ or / in a password, libpq takes parts of it for what it prints in errors.
static bool is_plausible(const PQconninfoOption *one) {
    if (strcmp(one->keyword, "port") == 0) return one->val[strspn(one->val, "0123456789,")] == '\0';
    bool is_printed = strcmp(one->keyword, "host") == 0 || strcmp(one->keyword, "dbname") == 0;
    return !is_printed || strchr(one->val, '@') == nullptr;
}

bool pg_check_address(const options *given, error *err) {
    const option *url = option_next(given, "url", nullptr);
    const option *password = option_next(given, "password", nullptr);
    if (password != nullptr) secret_register(password->text, password->length);
    PQconninfoOption *parts = PQconninfoParse(url->text, nullptr);
    bool is_sound = parts != nullptr && strlen(url->text) == url->length;
    for (const PQconninfoOption *one = parts; one != nullptr && one->keyword != nullptr; one++) {
        if (one->val == nullptr) continue;
        if (*one->dispchar == '*') secret_register(one->val, strlen(one->val));
        is_sound &= is_plausible(one);
    }
    PQconninfoFree(parts);
    return is_sound || error_set(err, "%s", BAD_ADDRESS);
}

static void ignore_notice(void *context, const char *message) {
    (void)context, (void)message;
}

bool pg_open(pg_link *self, error *err) {
    if (self->connection != nullptr) return true;
    // The URL overrides what stands before it.
    const char *const settings[][2] = {
        {"fallback_application_name", "neap"},
        {"connect_timeout", "5"},
        {"keepalives_idle", "15"},
        {"keepalives_interval", "5"},
        {"tcp_user_timeout", "60000"},
        {"dbname", option_text(self->options, "url", nullptr)},
        {"password", option_text(self->options, "password", nullptr)},
        {"client_encoding", "UTF8"},
    };
    const char *names[COUNT_OF(settings) + 1] = {};
    const char *values[COUNT_OF(settings) + 1] = {};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        names[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    self->connection = PQconnectdbParams(names, values, true);
    if (PQstatus(self->connection) != CONNECTION_OK) return pg_explain(self, nullptr, err);
    PQsetNoticeProcessor(self->connection, ignore_notice, nullptr);
    PQsetnonblocking(self->connection, true);
    if (pg_run(self, SETTINGS, err) &&
        (pg_run(self, WATCH_CLIENT, err) || self->connection != nullptr))
        return true;
    pg_close(self);
    return false;
}

void pg_close(pg_link *self) {
    sql_statements_clear(&self->statements, free);
    PQfinish(self->connection);
    self->connection = nullptr;
    self->unflushed_bytes = 0;
}
