// neap.source: its options, and the engine's side of it.
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "connectors/parsing.h"
#include "custom/source_parts.h"
#include "script/vm.h"

enum { DEFAULT_POLL_MS = 1000, STOP_WAIT_MS = 1000 };
// For so long after events, more are expected. Then a checkpoint is cut, and others are read.
enum { FOLLOWING_PATIENCE_MS = 5, FINITE_PATIENCE_MS = 100 };

static const crew_terms TERMS = {"source", sizeof(source_runner), source_runner_clear,
                                 source_alert};

static uint64_t noted_number(const notes *list, const char *key) {
    const char *text = notes_get(list, key);
    return text != nullptr ? strtoull(text, nullptr, 10) : 0;
}

static void note_number(notes *list, const char *key, uint64_t number) {
    char text[24];
    notes_set(list, key, text, (size_t)snprintf(text, sizeof text, "%" PRIu64, number));
}

static void resume(custom_source *self, const notes *saved) {
    note one;
    for (size_t cursor = 0; notes_next(saved, &cursor, &one);) {
        if (strcmp(one.key, "position") == 0) buffer_append(&self->position, one.value, one.length);
    }
    self->event_count = noted_number(saved, "events");
    if (notes_get(saved, "unacked") != nullptr) source_expect_ack(self);
    self->committed_receipt = self->last_receipt;
}

static void free_source(custom_source *self) {
    crew_close(self->crew);
    buffer_free(&self->position);
    buffer_free(&self->unacked);
    batch_free(&self->pending);
    for (size_t i = 0; i < COUNT_OF(self->duties); i++) free(self->duties[i].trouble);
    free(self);
}

static void *open_source(connector_host *host, error *err) {
    custom_source *self = memory_zeroed(1, sizeof *self);
    *self = (custom_source){
        .host = host,
        .crew = crew_new(&TERMS, self, host),
        .has_ack = option_next(host->options, "ack", nullptr) != nullptr,
        .poll_ms = (int64_t)option_number(host->options, "poll", DEFAULT_POLL_MS),
        .answered_ms = clock_steady_ms(),
        .wake_ms = CREW_NEVER_MS,
    };
    resume(self, &host->saved);
    errno = pthread_create(&self->foreman, nullptr, source_foreman_main, self);
    if (errno == 0) return self;
    error_system(err, "cannot start a thread");
    free_source(self);
    return nullptr;
}

static void close_source(void *source) {
    custom_source *self = source;
    pthread_mutex_lock(&self->crew->lock);
    self->is_closing = true;
    source_alert(self);
    pthread_mutex_unlock(&self->crew->lock);
    pthread_join(self->foreman, nullptr);
    free_source(self);
}

static void set_layout(const connector_host *host, batch *out) {
    out->format = host->format == FORMAT_JSONL ? FORMAT_JSON : host->format;
    out->delimiter =
        *option_text(host->options, "delimiter", out->format == FORMAT_TSV ? "\t" : ",");
    for (const option *one = nullptr;
         (one = option_next(host->options, "columns", one)) != nullptr;) {
        cells_add(&out->columns, one->text, one->length);
    }
}

static void take_pending(custom_source *self, batch *out) {
    batch spare = *out;
    *out = self->pending;
    self->pending = spare;
    self->has_pending = false;
    out->wanted = spare.wanted;
    set_layout(self->host, out);
    for (size_t i = 0; i < out->count; i++) out->records[i].offset = self->event_count++;
    notes_set(&out->position, "position", buffer_text(&self->position), self->position.length);
    note_number(&out->position, "events", self->event_count);
    if (self->last_receipt == 0) return;
    note_number(&out->position, "unacked", self->last_receipt);
    // A receipt hastens the checkpoint, so it is only for a run in which `stored` is not called.
    if (!self->host->durable) out->receipt = self->last_receipt;
}

static read_result explain_silence(custom_source *self) {
    int64_t now_ms = clock_steady_ms();
    int64_t patience_ms = self->host->follow ? FOLLOWING_PATIENCE_MS : FINITE_PATIENCE_MS;
    if (self->has_ended) return READ_END;
    self->is_awaited = true;
    if (self->stop_ms != 0) {
        return source_reader(self) == nullptr || is_due(self->stop_ms, now_ms, &self->wake_ms)
                   ? READ_END
                   : READ_BUSY;
    }
    if (self->is_caught_up) return READ_WAIT;
    return is_due(self->answered_ms + patience_ms, now_ms, &self->wake_ms) ? READ_BUSY
                                                                           : READ_BEHIND;
}

static read_result read_source(void *source, batch *out, error *err) {
    custom_source *self = source;
    (void)err;
    pthread_mutex_lock(&self->crew->lock);
    self->pending.wanted = out->wanted;
    read_result result = self->has_pending ? READ_BATCH : explain_silence(self);
    if (result == READ_BATCH) take_pending(self, out);
    pthread_mutex_unlock(&self->crew->lock);
    pthread_cond_broadcast(&self->crew->changed);
    return result;
}

// A source that fails or is slow is not silent, so event time waits for it.
static void list_partitions(void *source, partition_visitor *visit, void *context) {
    custom_source *self = source;
    pthread_mutex_lock(&self->crew->lock);
    partition_facts facts = {"", self->has_pending || !self->is_caught_up};
    pthread_mutex_unlock(&self->crew->lock);
    visit(context, &facts);
}

static void committed(void *source, uint64_t receipt) {
    custom_source *self = source;
    pthread_mutex_lock(&self->crew->lock);
    if (receipt > self->committed_receipt) self->committed_receipt = receipt;
    pthread_mutex_unlock(&self->crew->lock);
    pthread_cond_broadcast(&self->crew->changed);
}

static void stored(void *source, const notes *positions) {
    committed(source, noted_number(positions, "unacked"));
}

// What `read` has taken from its service may not be there for the next run.
static void wind_down(void *source) {
    custom_source *self = source;
    pthread_mutex_lock(&self->crew->lock);
    self->stop_ms = clock_steady_ms() + STOP_WAIT_MS;
    self->wake_ms = 0;
    source_alert(self);
    pthread_mutex_unlock(&self->crew->lock);
}

// If the note cannot be removed, the next run only repeats the last `ack`.
static bool finish(void *source, int64_t most_ms) {
    custom_source *self = source;
    int64_t due_ms = clock_steady_ms() + most_ms;
    pthread_mutex_lock(&self->crew->lock);
    if (self->stop_ms == 0) self->stop_ms = clock_steady_ms();
    while (self->acked_receipt < self->committed_receipt && clock_steady_ms() < due_ms)
        crew_wait_until(self->crew, due_ms);
    bool is_done = self->acked_receipt == self->committed_receipt;
    bool has_acked = is_done && self->acked_receipt > 0;
    bool is_stuck = source_reader(self) != nullptr;
    pthread_mutex_unlock(&self->crew->lock);
    notes changes = {};
    notes_remove(&changes, "unacked");
    if (has_acked) self->host->save(self->host, &changes, &(error){""});
    notes_free(&changes);
    return is_done || is_stuck;
}

static void take_script(void *source, const script *next) {
    custom_source *self = source;
    pthread_mutex_lock(&self->crew->lock);
    crew_take_script(self->crew, next);
    for (size_t i = 0; i < COUNT_OF(self->duties); i++) self->duties[i].pause = (backoff){};
    self->has_ended = false;
    source_alert(self);
    pthread_mutex_unlock(&self->crew->lock);
}

static bool seek(const connector_host *host, int64_t to_ms, notes *out, error *err) {
    program *loaded = program_load(host->script, err);
    if (loaded == nullptr) return false;
    lua_State *lua = loaded->lua;
    lua_pushliteral(lua, "seek");
    lua_pushstring(lua, host->name);
    if (to_ms == RESET_LATEST) lua_pushliteral(lua, "latest");
    if (to_ms != RESET_LATEST) lua_pushnumber(lua, (double)to_ms);
    bool is_found = vm_call(lua, "serve", 3, 1, err);
    size_t length;
    const char *found_bytes = is_found ? lua_tolstring(lua, -1, &length) : nullptr;
    if (is_found) notes_set(out, "position", found_bytes, length);
    program_free(loaded);
    return is_found;
}

static bool reset(connector_host *host, int64_t to_ms, notes *out, error *err) {
    if (to_ms == RESET_EARLIEST) return true;
    if (option_next(host->options, "seek", nullptr) != nullptr) return seek(host, to_ms, out, err);
    return error_set(err, "without a `seek` function, it can only be reset to earliest");
}

static bool check(const options *given, option_role role, format kind, error *err) {
    (void)role;
    if (option_next(given, "read", nullptr) == nullptr)
        return error_set(err, "it needs `read`, a function that returns events and a position");
    if (option_number(given, "poll", 1) < 1)
        return error_set(err, "`poll` must be at least \"1ms\"");
    options rules = {};
    options_copy(&rules, given);
    // An event is one row, so no header comes first.
    if (format_has_columns(kind)) options_add_number(&rules, "header", OPTION_BOOLEAN, 0);
    bool is_valid = parsing_check(&rules, kind == FORMAT_AUTO ? FORMAT_VALUES : kind, err);
    options_free(&rules);
    return is_valid;
}

static const source_class SOURCE = {
    .open = open_source,
    .read = read_source,
    .list_partitions = list_partitions,
    .committed = committed,
    .stored = stored,
    .wind_down = wind_down,
    .finish = finish,
    .close = close_source,
    .reset = reset,
    .resets_to_time = true,
};

const connector_class CUSTOM_SOURCE_CONNECTOR = {
    .kind = "source",
    .options = (const option_spec[]){{"read", OPTION_FUNCTION, FOR_SOURCE},
                                     {"ack", OPTION_FUNCTION, FOR_SOURCE},
                                     {"seek", OPTION_FUNCTION, FOR_SOURCE},
                                     {"poll", OPTION_DURATION, FOR_SOURCE},
                                     {"columns", OPTION_TEXT_LIST, FOR_SOURCE},
                                     {"delimiter", OPTION_TEXT, FOR_SOURCE},
                                     {}},
    .check = check,
    .take_script = take_script,
    .source = &SOURCE,
};
