// The publisher that neap.sqlite and neap.postgres share. It keeps the outbox's number in the
// target's table `neap_outbox`, reads events as rows, and hands those to a driver.
#pragma once

#include "connectors/sql/rows.h"

// clang-format off
#define SQL_SINK_OPTIONS                                        \
    {"table", OPTION_TEXT, FOR_SINK},                           \
    {"key", OPTION_TEXT | OPTION_TEXT_LIST, FOR_SINK},          \
    {"columns", OPTION_TEXT_LIST, FOR_SINK},                    \
    {"statement", OPTION_TEXT, FOR_SINK},                       \
    {"params", OPTION_TEXT_LIST | OPTION_FUNCTION, FOR_SINK},   \
    {"delete", OPTION_TEXT, FOR_SINK},                          \
    OUTBOX_OPTION
// clang-format on

enum { SQL_MAX_SHIPMENT_EVENTS = 32 * 1024 };

typedef struct sql_sink sql_sink;

// One of the script's statements.
typedef struct sql_command {
    const char *text; // NULL if it was not given
    size_t parameter_count;
    const sql_form *forms; // of those, if the database tells; the driver's own
} sql_command;

// All but `close` are called on the publisher's thread. A driver's state begins with its sql_sink.
typedef struct sql_driver {
    bool (*connect)(sql_sink *self, error *err);
    // Runs a statement with $1 and so on from a list that ends with NULL. Replaces `answer` with
    // all the cells of the result, each ending with a NUL.
    bool (*ask)(sql_sink *self, const char *sql, const char *const *arguments, buffer *answer,
                error *err);
    bool (*begin)(sql_sink *self, error *err);
    // Fills in the rest of a command.
    bool (*prepare)(sql_sink *self, sql_command *command, error *err);
    // For the table if `command` is NULL. It may refuse the event and give SEND_DONE.
    send_result (*put)(sql_sink *self, const sql_command *command, const sql_row *row,
                       outgoing *event, error *err);
    // After this, only the commit can fail, and no row is to blame for that.
    send_result (*finish)(sql_sink *self, error *err);
    bool (*roll_back)(sql_sink *self, error *err);
    void (*disconnect)(sql_sink *self);
    void (*close)(sql_sink *self);
    sql_type (*type_of)(const char *word);
    const char *describe; // gives an sql_table's description for the name in $1
} sql_driver;

struct sql_sink {
    const sql_driver *driver;
    publisher_host *host;
    const options *options;
    int64_t farewell_due_ms; // until when a wait may go on although the host is stopping
    sql_table table;
    sql_command statement;
    sql_command deletion;
    sql_reader reader;
    buffer answer;
    char *epoch; // while it is connected
    bool is_in_transaction;
};

bool sql_check_sink(const options *given, format kind, error *err);
void sql_sink_init(sql_sink *self, const sql_driver *driver, publisher_host *host);
// For a driver whose call has taken this long. Says whether to wait on.
bool sql_sink_may_wait(void *sink, int64_t waited_ms);

bool sql_sink_connect(void *sink, uint64_t *end, error *err);
send_result sql_sink_send(void *sink, const shipment *load, error *err);
bool sql_sink_commit(void *sink, error *err);
void sql_sink_disconnect(void *sink);
void sql_sink_close(void *sink);

#define SQL_PUBLISHER(open_function)           \
    {                                          \
        .open = (open_function),               \
        .connect = sql_sink_connect,           \
        .send = sql_sink_send,                 \
        .commit = sql_sink_commit,             \
        .disconnect = sql_sink_disconnect,     \
        .close = sql_sink_close,               \
        .max_events = SQL_MAX_SHIPMENT_EVENTS, \
        .max_bytes = (size_t)8 * 1024 * 1024,  \
    }

#define SQL_SINK(publisher_class)        \
    {                                    \
        .publisher = &(publisher_class), \
        .guarantee = "exactly once",     \
        .wants_envelopes = true,         \
        .takes_bytes = true,             \
    }
