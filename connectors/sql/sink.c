#include "connectors/sql/sink.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

enum { TROUBLE_AFTER_MS = 5000, FAREWELL_MS = 500 };

static const char CREATE_LEDGER[] =
    "CREATE TABLE IF NOT EXISTS neap_outbox (id text PRIMARY KEY, pipeline text NOT NULL, "
    "sink text NOT NULL, epoch bigint NOT NULL, delivered bigint NOT NULL)";
// Each transaction starts with ADVANCE. So FENCE waits for one that is open, and the new epoch
// fails any that an earlier connection starts later.
static const char FENCE[] =
    "INSERT INTO neap_outbox (id, pipeline, sink, epoch, delivered) VALUES ($1, $2, $3, 1, 0) "
    "ON CONFLICT (id) DO UPDATE SET epoch = neap_outbox.epoch + 1 RETURNING epoch, delivered";
static const char ADVANCE[] =
    "UPDATE neap_outbox SET delivered = $3 WHERE id = $1 AND epoch = $2 RETURNING epoch";
static const char FORGET[] = "DELETE FROM neap_outbox WHERE id = $1";

#define ASK(self, sql, err, ...) \
    (self)->driver->ask(self, sql, (const char *[]){__VA_ARGS__, nullptr}, &(self)->answer, err)

void sql_sink_init(sql_sink *self, const sql_driver *driver, publisher_host *host) {
    self->driver = driver;
    self->host = host;
    self->options = host->connector->options;
    self->statement.text = option_text(self->options, "statement", nullptr);
    self->deletion.text = option_text(self->options, "delete", nullptr);
    sql_reader_start(&self->reader, 0);
}

bool sql_sink_may_wait(void *sink, int64_t waited_ms) {
    sql_sink *self = sink;
    if (self->host->is_stopping) return clock_steady_ms() < self->farewell_due_ms;
    if (waited_ms >= TROUBLE_AFTER_MS) {
        self->host->report_trouble(self->host,
                                   "the database is slow to answer; another session may hold a "
                                   "lock on the table");
    }
    return true;
}

// A role that may not create tables can still use one that was made for it.
static bool provide_ledger(sql_sink *self, error *err) {
    if (!ASK(self, self->driver->describe, err, "neap_outbox")) return false;
    return self->answer.length > 0 || ASK(self, CREATE_LEDGER, err, nullptr) ||
           error_wrap(err, "cannot create the table neap_outbox, which records what has arrived");
}

bool sql_sink_connect(void *sink, uint64_t *end, error *err) {
    sql_sink *self = sink;
    const connector_host *connector = self->host->connector;
    if (!self->driver->connect(self, err) || !provide_ledger(self, err)) return false;
    if (!ASK(self, FENCE, err, self->host->id, connector->pipeline, connector->name))
        return error_wrap(err, "cannot write the table neap_outbox");
    if (self->answer.length == 0) return error_set(err, "the table neap_outbox drops its rows");
    self->epoch = text_copy(self->answer.data);
    *end = strtoull(self->answer.data + strlen(self->epoch) + 1, nullptr, 10);
    return true;
}

static bool begin(sql_sink *self, uint64_t end, error *err) {
    char number[24];
    snprintf(number, sizeof number, "%" PRIu64, end);
    self->is_in_transaction = true;
    return self->driver->begin(self, err) &&
           ASK(self, ADVANCE, err, self->host->id, self->epoch, number) &&
           (self->answer.length > 0 ||
            error_set(err, "its row in the table neap_outbox was changed by someone else"));
}

// Asked anew for each shipment, so that no event is refused for a table that has since changed.
static bool describe_table(sql_sink *self, error *err) {
    const char *name[] = {option_text(self->options, "table", nullptr), nullptr};
    if (!self->driver->ask(self, self->driver->describe, name, &self->table.description, err) ||
        !sql_table_read(&self->table, self->options, self->driver->type_of, err)) {
        return false;
    }
    sql_reader_start(&self->reader, self->table.count + self->table.key_count);
    return true;
}

static bool describe_commands(sql_sink *self, error *err) {
    if (!self->driver->prepare(self, &self->statement, err)) return error_wrap(err, "`statement`");
    if (self->deletion.text != nullptr && !self->driver->prepare(self, &self->deletion, err))
        return error_wrap(err, "`delete`");
    size_t wanted = self->statement.parameter_count;
    size_t named = 0;
    for (const option *one = nullptr; (one = option_next(self->options, "params", one)) != nullptr;)
        named += one->type == OPTION_TEXT_LIST;
    sql_reader_start(&self->reader, wanted + self->deletion.parameter_count);
    return named == 0 || named == wanted ||
           error_set(err, "`statement` takes %zu values, but `params` names %zu", wanted, named);
}

static send_result refuse(outgoing *event, const error *reason) {
    outgoing_refuse(event, "%s", reason->message);
    return SEND_DONE;
}

static send_result send_tombstone(sql_sink *self, outgoing *event, error *err) {
    const sql_command *command = self->deletion.text != nullptr ? &self->deletion : nullptr;
    if (sql_read_named_key(&self->reader, event, &self->table))
        return self->driver->put(self, nullptr, &self->reader.row, event, err);
    size_t count = command != nullptr ? command->parameter_count : self->table.key_count;
    if (count == 0) {
        error_set(err, "it is a tombstone, and the sink has no %s",
                  self->statement.text != nullptr ? "`delete` statement that takes its key"
                                                  : "`key` to delete by");
    }
    if (count == 0 || !sql_read_key(&self->reader, event, count, err)) return refuse(event, err);
    sql_type type = command == nullptr          ? self->table.columns[self->table.keys[0]].form.type
                    : command->forms != nullptr ? command->forms[0].type
                                                : SQL_TEXT;
    // To neap, 7 and "7" are one key. A column without a type could hold either.
    if (type != SQL_TEXT && type != SQL_BYTES && type != SQL_ANY) sql_retype_key(&self->reader);
    send_result result = self->driver->put(self, command, &self->reader.row, event, err);
    if (type != SQL_ANY || result != SEND_DONE || event->refusal != nullptr ||
        !sql_retype_key(&self->reader)) {
        return result;
    }
    return self->driver->put(self, command, &self->reader.row, event, err);
}

static send_result send_event(sql_sink *self, outgoing *event, error *err) {
    if (event->facts.is_tombstone) return send_tombstone(self, event, err);
    const sql_command *command = self->statement.text != nullptr ? &self->statement : nullptr;
    bool is_read = command == nullptr ? sql_read_columns(&self->reader, event, &self->table, err)
                                      : sql_read_parameters(&self->reader, event, self->options,
                                                            command->parameter_count, err);
    return is_read ? self->driver->put(self, command, &self->reader.row, event, err)
                   : refuse(event, err);
}

send_result sql_sink_send(void *sink, const shipment *load, error *err) {
    sql_sink *self = sink;
    if (!begin(self, load->end, err) ||
        !(self->statement.text != nullptr ? describe_commands : describe_table)(self, err)) {
        return SEND_FAILED;
    }
    send_result result = SEND_DONE;
    for (size_t i = 0; i < load->count && result == SEND_DONE; i++)
        result = send_event(self, &load->events[i], err);
    if (result == SEND_DONE) result = self->driver->finish(self, err);
    if (result == SEND_DONE || result == SEND_FAILED) return result;
    if (!self->driver->roll_back(self, err)) return SEND_FAILED;
    self->is_in_transaction = false;
    return result;
}

bool sql_sink_commit(void *sink, error *err) {
    sql_sink *self = sink;
    self->is_in_transaction = !ASK(self, "COMMIT", err, nullptr);
    return !self->is_in_transaction || error_wrap(err, "cannot commit");
}

void sql_sink_disconnect(void *sink) {
    sql_sink *self = sink;
    // Without a data directory, no later run has this id.
    if (self->host->is_stopping && !self->host->connector->durable && self->epoch != nullptr &&
        !self->is_in_transaction) {
        self->farewell_due_ms = clock_steady_ms() + FAREWELL_MS;
        ASK(self, FORGET, &(error){}, self->host->id);
    }
    self->driver->disconnect(self);
    free(self->epoch);
    self->epoch = nullptr;
    self->is_in_transaction = false;
}

void sql_sink_close(void *sink) {
    sql_sink *self = sink;
    sql_table_free(&self->table);
    sql_reader_free(&self->reader);
    buffer_free(&self->answer);
    self->driver->close(self);
}
