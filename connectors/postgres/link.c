#include "connectors/postgres/link.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "connectors/postgres/values.h"

enum { LOOK_MS = 50, FLUSH_AT_BYTES = 32 * 1024, STATEMENT_BYTES = 64 };

// It always reads too, since a server that cannot send does not read either.
static bool await_socket(pg_link *self, short events, int64_t since_ms, error *err) {
    struct pollfd watched = {PQsocket(self->connection), (short)(events | POLLIN)};
    while (watched.fd >= 0 && poll(&watched, 1, LOOK_MS) <= 0) {
        if (self->may_wait(self->context, clock_steady_ms() - since_ms)) continue;
        pg_close(self);
        self->blame = PG_BLAMES_CONNECTION;
        return error_set(err, "the server did not answer in time");
    }
    return PQconsumeInput(self->connection) || pg_explain(self, nullptr, err);
}

bool pg_flush(pg_link *self, int sent, error *err) {
    int64_t since_ms = clock_steady_ms();
    int state = sent > 0 ? PQflush(self->connection) : -1;
    for (; state == 1; state = PQflush(self->connection)) {
        if (!await_socket(self, POLLOUT, since_ms, err)) return false;
    }
    self->unflushed_bytes = 0;
    return state == 0 || pg_explain(self, nullptr, err);
}

bool pg_next(pg_link *self, PGresult **out, error *err) {
    *out = nullptr;
    for (int64_t since_ms = 0; PQisBusy(self->connection);) {
        if (since_ms == 0) since_ms = clock_steady_ms();
        if (!await_socket(self, 0, since_ms, err)) return false;
    }
    *out = PQgetResult(self->connection);
    return true;
}

// Returns whether more results follow.
static bool take_result(pg_link *self, PGresult **last, bool *is_sound, error *err) {
    PGresult *result;
    error later;
    bool is_pipelined = PQpipelineStatus(self->connection) != PQ_PIPELINE_OFF;
    if (!pg_next(self, &result, err)) return *is_sound = false;
    if (result == nullptr && PQstatus(self->connection) != CONNECTION_OK)
        return *is_sound = pg_explain(self, nullptr, err);
    if (result == nullptr) return is_pipelined;
    ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_FATAL_ERROR) *is_sound = pg_explain(self, result, *is_sound ? err : &later);
    if (last != nullptr) PQclear(*last);
    if (last != nullptr) *last = result;
    if (last == nullptr) PQclear(result);
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) {
        pg_close(self);
        self->blame = PG_BLAMES_STATEMENT;
        *is_sound = error_set(err, "it cannot be a COPY");
    }
    return self->connection != nullptr && status != PGRES_PIPELINE_SYNC;
}

bool pg_collect(pg_link *self, PGresult **last, error *err) {
    bool is_sound = true;
    while (take_result(self, last, &is_sound, err)) continue;
    return is_sound;
}

bool pg_run(pg_link *self, const char *sql, error *err) {
    return pg_flush(self, PQsendQuery(self->connection, sql), err) &&
           pg_collect(self, nullptr, err);
}

bool pg_forget_statements(pg_link *self, error *err) {
    sql_statements_clear(&self->statements, free);
    return pg_run(self, "DEALLOCATE ALL", err);
}

static pg_statement *describe(pg_link *self, const char *name, error *err) {
    PGresult *result = nullptr;
    pg_statement *made = nullptr;
    if (pg_flush(self, PQsendDescribePrepared(self->connection, name), err) &&
        pg_collect(self, &result, err)) {
        size_t count = (size_t)PQnparams(result);
        made = memory_zeroed(1, sizeof *made + count * sizeof(sql_form));
        made->parameter_count = count;
        snprintf(made->name, sizeof made->name, "%s", name);
        for (size_t i = 0; i < count; i++) made->forms[i] = pg_form_of(PQparamtype(result, (int)i));
    }
    PQclear(result);
    return made;
}

const pg_statement *pg_prepare(pg_link *self, const char *sql, size_t length, error *err) {
    pg_statement *made = sql_statements_find(&self->statements, sql, length);
    if (made != nullptr) return made;
    if (!pg_settle(self, err) ||
        (self->statements.count == MAX_STATEMENTS && !pg_forget_statements(self, err))) {
        return nullptr;
    }
    char name[sizeof made->name];
    snprintf(name, sizeof name, "neap_%u", ++self->statement_serial);
    if (pg_flush(self, PQsendPrepare(self->connection, name, sql, 0, nullptr), err) &&
        pg_collect(self, nullptr, err)) {
        made = describe(self, name, err);
    }
    if (made != nullptr) sql_statements_add(&self->statements, sql, length, made);
    if (made == nullptr && self->blame == PG_BLAMES_DATA) self->blame = PG_BLAMES_STATEMENT;
    return made;
}

bool pg_queue(pg_link *self, const pg_statement *statement, const char *const *values,
              const int *lengths, size_t bytes, error *err) {
    size_t count = statement->parameter_count;
    int *formats = lengths != nullptr ? memory_zeroed(count, sizeof *formats) : nullptr;
    for (size_t i = 0; formats != nullptr && i < count; i++) formats[i] = 1;
    int sent = PQenterPipelineMode(self->connection) &&
               PQsendQueryPrepared(self->connection, statement->name, (int)count, values, lengths,
                                   formats, 0);
    free(formats);
    self->unflushed_bytes += STATEMENT_BYTES + bytes;
    return (sent && self->unflushed_bytes < FLUSH_AT_BYTES) || pg_flush(self, sent, err);
}

bool pg_settle(pg_link *self, error *err) {
    if (PQpipelineStatus(self->connection) == PQ_PIPELINE_OFF) return true;
    bool is_sound =
        pg_flush(self, PQpipelineSync(self->connection), err) && pg_collect(self, nullptr, err);
    if (self->connection == nullptr) return false;
    return PQexitPipelineMode(self->connection) ? is_sound : pg_explain(self, nullptr, err);
}
