// Keeps a source's runner going, and tells the engine what it has to know.
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "custom/source_parts.h"

enum { GRACE_MS = 2000 };

void source_alert(void *owner) {
    custom_source *self = owner;
    self->has_news = true;
    pthread_cond_broadcast(&self->crew->changed);
}

void source_wake(custom_source *self) {
    if (!self->is_awaited) return;
    self->is_awaited = false;
    self->wake_ms = 0;
    source_alert(self);
}

// A failure between two turns, as when the script cannot be loaded, counts as one of `read`.
static void note_failure(custom_source *self, source_turn turn, const error *cause) {
    duty *failed = &self->duties[turn == TURN_ACK ? TURN_ACK : TURN_READ];
    if (failed->trouble == nullptr) failed->pause = (backoff){};
    free(failed->trouble);
    failed->trouble = text_format("%s%s", turn == TURN_ACK ? "ack: " : "", cause->message);
    backoff_extend(&failed->pause, LEAST_RETRY_MS, MOST_RETRY_MS);
    if (turn != TURN_ACK) self->is_caught_up = false;
    self->has_news = true;
    source_wake(self);
}

// Returns when the next call may start.
static int64_t conclude(custom_source *self, source_runner *call) {
    runner *base = &call->base;
    source_turn turn = call->turn;
    bool has_failed = base->has_failed && base->outdated_ms == 0;
    if (has_failed) note_failure(self, turn, &base->failure);
    call->turn = TURN_LEAVE;
    crew_release(base);
    return has_failed && turn == TURN_LEAVE ? self->duties[TURN_READ].pause.due_ms : 0;
}

static void keep_calling(custom_source *self, int64_t *start_ms, int64_t *due_ms) {
    int64_t now_ms = clock_steady_ms();
    runner *one = self->crew->runners;
    if (one != nullptr && one->state != RUNNER_IDLE) {
        if (one->state == RUNNER_CALLING &&
            (one->outdated_ms == 0 || !is_due(one->outdated_ms + GRACE_MS, now_ms, due_ms))) {
            return;
        }
        *start_ms = conclude(self, (source_runner *)one);
    }
    if (!is_due(*start_ms, now_ms, due_ms)) return;
    error err;
    source_runner *call = (source_runner *)crew_call(self->crew, &err);
    if (call != nullptr) {
        call->turn = TURN_LEAVE;
        return;
    }
    note_failure(self, TURN_LEAVE, &err);
    *start_ms = self->duties[TURN_READ].pause.due_ms;
}

// NULL if there is none. The caller frees it.
static char *describe_trouble(const custom_source *self) {
    const char *of_read = self->duties[TURN_READ].trouble;
    const char *of_ack = self->duties[TURN_ACK].trouble;
    if (of_read != nullptr && of_ack != nullptr) return text_format("%s; %s", of_read, of_ack);
    const char *only = of_read != nullptr ? of_read : of_ack;
    return only != nullptr ? text_copy(only) : nullptr;
}

void *source_foreman_main(void *argument) {
    custom_source *self = argument;
    connector_host *host = self->host;
    int64_t start_ms = 0;
    pthread_mutex_lock(&self->crew->lock);
    while (!self->is_closing) {
        int64_t due_ms = CREW_NEVER_MS;
        keep_calling(self, &start_ms, &due_ms);
        bool wakes = is_due(self->wake_ms, clock_steady_ms(), &due_ms);
        if (!wakes && !self->has_news) {
            crew_wait_until(self->crew, due_ms);
            continue;
        }
        char *trouble = describe_trouble(self);
        if (wakes) self->wake_ms = CREW_NEVER_MS;
        self->has_news = false;
        pthread_mutex_unlock(&self->crew->lock);
        host->set_trouble(host, trouble);
        if (wakes) host->wake(host);
        free(trouble);
        pthread_mutex_lock(&self->crew->lock);
    }
    pthread_mutex_unlock(&self->crew->lock);
    return nullptr;
}
