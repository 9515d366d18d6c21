// Writes rows to PostgreSQL many at a time, so the outbox finds a refused one by halving.
#include <stdlib.h>

#include "base/memory.h"
#include "connectors/postgres/postgres.h"
#include "connectors/postgres/sink_parts.h"

// A cast names the base type with no length, because an explicit one would cut text short.
// Foreign keys count as triggers.
static const char DESCRIBE[] =
    "SELECT attname, CASE WHEN is_list THEN base.typelem ELSE base.oid END, concat("
    "  CASE WHEN is_list THEN 'l' END,"
    "  CASE WHEN attnotnull AND (atthasdef OR attidentity <> '') THEN 'd' END,"
    "  CASE WHEN attidentity = 'a' THEN 'f' END,"
    "  CASE WHEN relkind IN ('r', 'p') AND NOT (relhasrules OR relrowsecurity) THEN 'c' END,"
    "  CASE WHEN relkind <> 'r' OR relhastriggers OR relhasrules OR relrowsecurity"
    "    OR (SELECT count(*) FROM pg_index"
    "        WHERE indrelid = c.oid AND (indisunique OR indisexclusion)) > 1"
    "    OR EXISTS (SELECT FROM pg_index i JOIN pg_collation l ON l.oid = ANY (indcollation)"
    "        WHERE indrelid = c.oid AND NOT collisdeterministic) THEN 'o' END),"
    "  format_type(base.oid, -1), c.oid::regclass "
    "FROM pg_class c JOIN pg_attribute ON attrelid = c.oid, LATERAL ("
    "  WITH RECURSIVE chain AS (SELECT t.oid, typbasetype, typelem, typinput"
    "    FROM pg_type t WHERE t.oid = atttypid"
    "    UNION ALL SELECT t.oid, t.typbasetype, t.typelem, t.typinput"
    "    FROM pg_type t JOIN chain ON t.oid = chain.typbasetype)"
    "  SELECT oid, typelem, typinput = 'array_in'::regproc AS is_list"
    "  FROM chain WHERE typbasetype = 0) base "
    "WHERE attnum > 0 AND NOT attisdropped AND attgenerated = '' AND c.oid = coalesce("
    "  to_regclass(quote_ident($1)), to_regclass(quote_ident(substring($1, '^([^.]+)[.].'))"
    "    || '.' || quote_ident(substring($1, '[.](.+)$')))) "
    "ORDER BY attnum";

static sql_type type_of(const char *oid) {
    return pg_form_of((unsigned)strtoul(oid, nullptr, 10)).type;
}

static pg_link *link_of(sql_sink *base) {
    return &((pg_sink *)base)->link;
}

static bool sink_connect(sql_sink *base, error *err) {
    return pg_open(link_of(base), err);
}

static bool ask(sql_sink *base, const char *sql, const char *const *arguments, buffer *answer,
                error *err) {
    pg_link *link = link_of(base);
    const pg_statement *statement = pg_prepare(link, sql, strlen(sql), err);
    if (statement == nullptr) return false;
    PGresult *result = nullptr;
    int sent = PQsendQueryPrepared(link->connection, statement->name,
                                   (int)statement->parameter_count, arguments, nullptr, nullptr, 0);
    bool is_answered = pg_flush(link, sent, err) && pg_collect(link, &result, err);
    answer->length = 0;
    for (int row = 0; row < PQntuples(result); row++) {
        for (int i = 0; i < PQnfields(result); i++)
            buffer_append(answer, PQgetvalue(result, row, i), PQgetlength(result, row, i) + 1);
    }
    PQclear(result);
    return is_answered;
}

static bool begin(sql_sink *base, error *err) {
    pg_sink *self = (pg_sink *)base;
    self->is_copying = false;
    pg_group_clear(&self->group);
    // A kept statement has the types that its parameters had before any change to the schema.
    return (base->statement.text == nullptr || pg_forget_statements(&self->link, err)) &&
           pg_run(&self->link, "BEGIN", err);
}

static const pg_statement *statement_for(sql_sink *base, const sql_command *command, error *err) {
    return pg_prepare(link_of(base), command->text, strlen(command->text), err);
}

static bool prepare(sql_sink *base, sql_command *command, error *err) {
    const pg_statement *statement = statement_for(base, command, err);
    if (statement == nullptr) return false;
    command->parameter_count = statement->parameter_count;
    command->forms = statement->forms;
    return true;
}

static bool queue_command(pg_sink *self, const sql_command *command, const sql_row *row,
                          outgoing *event, error *err) {
    pg_parameters *bound = &self->parameters;
    if (!pg_parameters_write(bound, row->values, command->forms, row->count, err)) {
        outgoing_refuse(event, "%s", err->message);
        return true;
    }
    const pg_statement *statement = statement_for(&self->base, command, err);
    return statement != nullptr &&
           pg_queue(&self->link, statement, bound->values, nullptr, bound->text.length, err);
}

static send_result judge(const pg_sink *self, bool has_succeeded) {
    if (has_succeeded) return SEND_DONE;
    return self->link.blame == PG_BLAMES_DATA ? SEND_REFUSED : SEND_FAILED;
}

static send_result put(sql_sink *base, const sql_command *command, const sql_row *row,
                       outgoing *event, error *err) {
    pg_sink *self = (pg_sink *)base;
    if (command != nullptr) return judge(self, queue_command(self, command, row, event, err));
    bool copies = base->table.takes_copy && base->table.key_count == 0;
    return judge(self, (copies ? pg_copy_row : pg_group_add)(self, row, event, err));
}

// Deferred constraints are checked now, while a row can still be blamed.
static send_result finish(sql_sink *base, error *err) {
    pg_sink *self = (pg_sink *)base;
    bool is_sound = pg_copy_end(self, err) && pg_group_send(self, err) &&
                    pg_settle(&self->link, err) &&
                    pg_run(&self->link, "SET CONSTRAINTS ALL IMMEDIATE", err);
    return judge(self, is_sound);
}

static bool roll_back(sql_sink *base, error *err) {
    return pg_run(link_of(base), "ROLLBACK", err);
}

static void disconnect(sql_sink *base) {
    pg_close(link_of(base));
}

static void sink_close(sql_sink *base) {
    pg_sink *self = (pg_sink *)base;
    pg_parameters_free(&self->parameters);
    pg_group_free(&self->group);
    buffer_free(&self->lines);
    buffer_free(&self->scratch);
    free(self);
}

static const sql_driver DRIVER = {
    .connect = sink_connect,
    .ask = ask,
    .begin = begin,
    .prepare = prepare,
    .put = put,
    .finish = finish,
    .roll_back = roll_back,
    .disconnect = disconnect,
    .close = sink_close,
    .type_of = type_of,
    .describe = DESCRIBE,
};

static void *sink_open(publisher_host *host, error *err) {
    (void)err;
    pg_sink *self = memory_zeroed(1, sizeof *self);
    sql_sink_init(&self->base, &DRIVER, host);
    self->link = (pg_link){self->base.options, sql_sink_may_wait, self};
    return self;
}

static const publisher_class PUBLISHER = SQL_PUBLISHER(sink_open);
const sink_class POSTGRES_SINK = SQL_SINK(PUBLISHER);
