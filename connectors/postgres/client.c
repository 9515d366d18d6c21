// Runs a script's queries on PostgreSQL. Rows come one at a time, so that a reply stays bounded.
#include <stdlib.h>

#include "base/memory.h"
#include "connectors/postgres/link.h"
#include "connectors/postgres/postgres.h"
#include "connectors/postgres/results.h"
#include "connectors/postgres/values.h"

typedef struct pg_client {
    sql_call call;
    pg_link link;
    pg_parameters parameters;
} pg_client;

static void *client_open(client_link *given) {
    pg_client *self = memory_zeroed(1, sizeof *self);
    self->link = (pg_link){given->options, sql_call_may_wait, &self->call};
    return self;
}

static call_outcome outcome_of_failure(const pg_link *link) {
    if (link->blame == PG_BLAMES_CONNECTION) return CALL_BROKEN;
    return link->blame == PG_BLAMES_MOMENT ? CALL_FAILED : CALL_REFUSED;
}

static bool add_row(sql_call *call, const PGresult *row) {
    for (int i = 0; i < PQnfields(row); i++) {
        if (call->names.count == (size_t)i && !sql_call_add_column(call, PQfname(row, i)))
            return false;
        sql_call_start_cell(call, i);
        if (PQgetisnull(row, 0, i)) {
            buffer_append_text(&call->rows, "null");
        } else {
            pg_add_cell(call, i, pg_form_of(PQftype(row, i)), PQgetvalue(row, 0, i),
                        PQgetlength(row, 0, i));
        }
    }
    return sql_call_has_room(call);
}

// Hanging up is the quick way to be rid of the rest.
static call_outcome give_up(pg_client *self) {
    pg_close(&self->link);
    return CALL_REFUSED;
}

// A statement outside a transaction is committed after its last result, and that can fail too.
static call_outcome end_statement(pg_client *self, PGresult *last, error *err) {
    pg_link *link = &self->link;
    ExecStatusType status = PQresultStatus(last);
    if (status == PGRES_FATAL_ERROR) {
        pg_explain(link, last, err);
        if (link->connection != nullptr) pg_collect(link, nullptr, &(error){});
        return outcome_of_failure(link);
    }
    bool is_query = status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK;
    if (is_query && !pg_collect(link, nullptr, err)) return outcome_of_failure(link);
    if (!is_query || PQtransactionStatus(link->connection) != PQTRANS_IDLE) {
        error_set(err, is_query ? "it cannot begin or end a transaction"
                                : "it must be exactly one SQL statement, and no COPY");
        return give_up(self);
    }
    bool reads = strncmp(PQcmdStatus(last), "SELECT", strlen("SELECT")) == 0;
    sql_call_reply(&self->call, reads ? 0 : strtoll(PQcmdTuples(last), nullptr, 10));
    return CALL_DONE;
}

static call_outcome read_rows(pg_client *self, error *err) {
    for (;;) {
        PGresult *result;
        if (!pg_next(&self->link, &result, err)) return CALL_BROKEN;
        bool is_row = PQresultStatus(result) == PGRES_SINGLE_TUPLE;
        call_outcome outcome = !is_row                        ? end_statement(self, result, err)
                               : add_row(&self->call, result) ? CALL_DONE
                                                              : give_up(self);
        PQclear(result);
        if (!is_row || outcome != CALL_DONE) return outcome;
    }
}

// With `IN ($1)`, a list's JSON would be compared as one text, and quietly match nothing.
static bool check_lists(const sql_call *call, const pg_statement *statement, error *err) {
    for (size_t i = 0; i < call->count; i++) {
        sql_form form = statement->forms[i];
        if (call->values[i].kind != JSON_ARRAY || form.is_list || form.type == SQL_JSON ||
            form.type == SQL_OTHER) {
            continue;
        }
        return error_set(err, "$%zu takes one value, but got a list; write `= ANY($%zu)`", i + 1,
                         i + 1);
    }
    return true;
}

static call_outcome run(pg_client *self, error *err) {
    pg_link *link = &self->link;
    sql_call *call = &self->call;
    const pg_statement *statement = pg_prepare(link, call->sql, strlen(call->sql), err);
    if (statement == nullptr) return outcome_of_failure(link);
    if (!sql_call_expect(call, statement->parameter_count) || !check_lists(call, statement, err) ||
        !pg_parameters_write(&self->parameters, call->values, statement->forms, call->count, err)) {
        return CALL_REFUSED;
    }
    int sent = PQsendQueryPrepared(link->connection, statement->name, (int)call->count,
                                   self->parameters.values, nullptr, nullptr, 0) &&
               PQsetSingleRowMode(link->connection);
    return pg_flush(link, sent, err) ? read_rows(self, err) : CALL_BROKEN;
}

static call_outcome connect_and_run(pg_client *self, error *err) {
    pg_link *link = &self->link;
    const char *sql = self->call.sql;
    // If the server has restarted since the last call, one read gets its goodbye and one the end.
    for (int reads = 0; reads < 2; reads++) {
        if (!PQconsumeInput(link->connection)) pg_close(link);
    }
    if (!pg_open(link, err)) return CALL_UNREACHABLE;
    self->call.call->has_reached = true;
    bool was_prepared = sql_statements_find(&link->statements, sql, strlen(sql)) != nullptr;
    link->blame = PG_BLAMES_DATA;
    call_outcome outcome = run(self, err);
    if (outcome != CALL_REFUSED || !was_prepared || link->blame != PG_BLAMES_STATEMENT)
        return outcome;
    // Its tables have changed since.
    sql_call_clear(&self->call);
    return pg_forget_statements(link, err) ? run(self, err) : CALL_BROKEN;
}

static void client_start(void *client, client_call *call) {
    pg_client *self = client;
    bool is_read = sql_call_start(&self->call, call);
    sql_call_finish(&self->call, is_read ? connect_and_run(self, &call->problem) : CALL_REFUSED);
}

static void client_close(void *client) {
    pg_client *self = client;
    pg_close(&self->link);
    pg_parameters_free(&self->parameters);
    sql_call_free(&self->call);
    free(self);
}

const client_class POSTGRES_CLIENT = {
    .open = client_open,
    .start = client_start,
    .abort = sql_call_abort,
    .close = client_close,
    .blocks = true,
    .links = 10,
    .calls_per_link = 1,
};
