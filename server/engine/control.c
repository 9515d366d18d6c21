// The pipeline process's side of its socket.
#include "engine/control.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/secret.h"
#include "codec/json_text.h"

enum { READ_BYTES = 4096 };

// The server always reads, so this waits only for its turn on a core.
static void send_line(control *self, const double *id, buffer *said) {
    buffer line = {};
    uv_os_fd_t fd;
    buffer_append_byte(&line, '{');
    if (id != nullptr) buffer_printf(&line, "\"id\":%.0f%s", *id, said->length > 0 ? "," : "");
    buffer_append(&line, said->data, said->length);
    buffer_append_text(&line, "}\n");
    uv_fileno((uv_handle_t *)&self->socket, &fd);
    if (!files_write_all(fd, line.data, line.length)) _exit(1);
    buffer_free(&line);
    buffer_free(said);
}

static void append_message(buffer *out, const char *key, const error *cause) {
    buffer shown = {};
    secret_redact(&shown, cause->message, strlen(cause->message));
    buffer_printf(out, "\"%s\":", key);
    json_write_message(out, shown.data, shown.length);
    buffer_free(&shown);
}

void control_answer(control *self, buffer *said) {
    send_line(self, &self->id, said);
    self->is_busy = false;
}

void control_refuse(control *self, refusal_kind kind, const error *reason) {
    static const char *const KINDS[] = {"script", "refused", "failed"};
    buffer said = {};
    append_message(&said, "error", reason);
    buffer_printf(&said, ",\"kind\":\"%s\"", KINDS[kind]);
    control_answer(self, &said);
}

// What it left in the store may need recovery, which only a new process does.
void control_tell_failure(control *self, const error *cause, bool may_retry) {
    buffer said = {};
    log_printf(LOG_ERROR, "%s", cause->message);
    append_message(&said, "failed", cause);
    buffer_printf(&said, ",\"retry\":%s", may_retry ? "true" : "false");
    send_line(self, nullptr, &said);
    self->has_failed = self->is_leaving = true;
}

static char *copy_member(json_value request, const char *key) {
    buffer text = {};
    json_value_text(json_value_get(request, key), &text);
    return text.data;
}

static void describe_script(script *source, json_value request) {
    source->version.path = copy_member(request, "path");
    source->version.directory = copy_member(request, "directory");
    json_value_text(json_value_get(request, "text"), &source->version.text);
    buffer setting = {};
    for (json_value item = json_value_first(json_value_get(request, "set")); item.node != 0;
         item = json_value_next(item)) {
        setting.length = 0;
        script_add_parameter(source, json_value_text(item, &setting));
    }
    buffer_free(&setting);
}

static void describe_reset(reload *change, json_value request) {
    buffer to = {};
    // The server has checked it.
    reset_parse_target(json_value_text(json_value_get(request, "to"), &to), &change->reset.to_ms,
                       &change->reason);
    buffer_free(&to);
    json_value_text(json_value_get(request, "source"), &change->reset_source);
    change->reset.source =
        change->reset_source.length > 0 ? buffer_text(&change->reset_source) : nullptr;
    change->reset.clear_state = json_value_is(json_value_get(request, "clear_state"), JSON_TRUE);
    change->resets = change->paused = true;
}

static void on_replayed(void *context, const replay_result *result) {
    control *self = context;
    error text;
    if (!result->is_complete) {
        error_set(
            &text,
            "the pipeline stopped during the replay; the letters that it had not come to stay");
        control_refuse(self, REFUSED_FAILURE, &text);
        return;
    }
    buffer said = {};
    buffer_printf(&said,
                  "\"replayed\":%" PRIu64 ",\"failed_again\":%" PRIu64 ",\"kept\":%" PRIu64
                  ",\"reasons\":[",
                  result->replayed, result->failed_again, result->kept);
    for (size_t i = 0; i < result->reason_count; i++) {
        kept_letters_describe(&result->reasons[i], &text);
        if (i > 0) buffer_append_byte(&said, ',');
        json_write_message(&said, text.message, strlen(text.message));
    }
    buffer_append_byte(&said, ']');
    control_answer(self, &said);
    if (self->running != nullptr) control_proceed(self);
}

static void begin_replay(control *self, bool force) {
    error err;
    if (self->running == nullptr) error_set(&err, "the pipeline is not running");
    if (self->running == nullptr ||
        !pipeline_replay(self->running, force, on_replayed, self, &err)) {
        control_refuse(self, REFUSED_CHANGE, &err);
    }
}

static void begin_request(control *self, json_value request) {
    json_value action = json_value_get(request, "do");
    reload *change = &self->reload;
    self->is_busy = true;
    self->id = json_value_number(json_value_get(request, "id"));
    bool force = json_value_is(json_value_get(request, "force"), JSON_TRUE);
    if (json_value_says(action, "replay")) {
        begin_replay(self, force);
        return;
    }
    if (json_value_says(action, "load")) {
        change->origin =
            json_value_is(json_value_get(request, "text"), JSON_STRING) ? FROM_TEXT : FROM_FILE;
    } else {
        change->origin = json_value_says(action, "rollback") ? FROM_PARENT : FROM_CURRENT;
    }
    change->force = force || change->origin == FROM_CURRENT;
    change->paused = json_value_is(json_value_get(request, "paused"), JSON_TRUE);
    if (json_value_says(action, "reset")) describe_reset(change, request);
    change->next = memory_zeroed(1, sizeof *change->next);
    change->next->script = (script){text_copy(self->home.name), .is_served = true};
    if (json_value_says(action, "load")) describe_script(&change->next->script, request);
    reload_begin(self);
}

// Takes the first line out of the buffer. False if there is no whole one.
static bool take_line(buffer *from, buffer *line) {
    const char *end = from->length > 0 ? memchr(from->data, '\n', from->length) : nullptr;
    if (end == nullptr) return false;
    line->length = 0;
    buffer_append(line, from->data, (size_t)(end + 1 - from->data));
    from->length -= line->length;
    memmove(from->data, end + 1, from->length);
    return true;
}

void control_send_report(control *self, const double *id) {
    buffer said = {};
    report_write(self, &said);
    send_line(self, id, &said);
}

static void hear(control *self, const buffer *line, bool has_turn) {
    json_document text = {};
    json_value request;
    error err;
    if (!json_read_object(&text, line->data, line->length, &request, &err)) {
        log_printf(LOG_ERROR, "the server sent a damaged request: %s", err.message);
    } else if (json_value_says(json_value_get(request, "do"), "report")) {
        double id = json_value_number(json_value_get(request, "id"));
        control_send_report(self, &id);
    } else if (has_turn) {
        begin_request(self, request);
    } else {
        buffer_append(&self->waiting, line->data, line->length);
    }
    json_document_free(&text);
}

static void begin_waiting(control *self) {
    buffer line = {};
    while (!self->is_busy && !self->is_leaving && take_line(&self->waiting, &line))
        hear(self, &line, true);
    buffer_free(&line);
}

void control_proceed(control *self) {
    begin_waiting(self);
    if (self->is_busy || self->running != nullptr || uv_is_closing((uv_handle_t *)&self->socket))
        return;
    if (self->current != nullptr && !self->is_leaving) {
        buffer said = {};
        buffer_append_text(&said, "\"ended\":true");
        send_line(self, nullptr, &said);
    }
    signals_stop(&self->signals);
    uv_close((uv_handle_t *)&self->socket, nullptr);
    uv_close((uv_handle_t *)&self->patience, nullptr);
    uv_stop(self->home.loop);
}

static void on_room(uv_handle_t *handle, size_t suggested, uv_buf_t *room) {
    (void)suggested;
    buffer *input = &((control *)handle->data)->input;
    // As much again as is there, so that a long line is searched for its end only a few times.
    size_t size = input->length + READ_BYTES;
    *room = uv_buf_init(buffer_reserve(input, size), (unsigned)size);
}

static void on_read(uv_stream_t *socket, ssize_t count, const uv_buf_t *room) {
    (void)room;
    control *self = socket->data;
    if (count < 0) _exit(1);
    self->input.length += (size_t)count;
    buffer line = {};
    while (take_line(&self->input, &line)) hear(self, &line, false);
    buffer_free(&line);
    begin_waiting(self);
}

static void on_signal(void *context) {
    control *self = context;
    self->is_leaving = true;
    if (self->running != nullptr) pipeline_leave(self->running);
    control_proceed(self);
}

bool pipeline_serve(const char *name, const char *data_directory, unsigned workers, int socket) {
    // If the server is gone already, the socket is closed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    uv_loop_t *loop = uv_default_loop();
    control self = {.settings = {data_directory, .follow = true, .is_served = true},
                    .workers = workers};
    self.home = (pipeline_home){name, &self.settings, loop, .on_change = reload_hear_change,
                                .context = &self};
    uv_pipe_init(loop, &self.socket, false);
    uv_timer_init(loop, &self.patience);
    self.socket.data = &self;
    if (uv_pipe_open(&self.socket, socket) != 0) return false;
    uv_read_start((uv_stream_t *)&self.socket, on_room, on_read);
    signals_start(&self.signals, loop, on_signal, &self);
    uv_run(loop, UV_RUN_DEFAULT);
    home_close(&self.home);
    reload_retire(&self);
    notes_free(&self.earlier_counts);
    buffer_free(&self.input);
    buffer_free(&self.waiting);
    return !self.has_failed;
}
