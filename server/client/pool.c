// The calls to one service: which link takes each, and what follows when it fails.
#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/secret.h"
#include "client/parts.h"

enum {
    FIRST_BACKOFF_MS = 100,
    LONGEST_RECONNECT_MS = 2000,
    LONGEST_RETRY_MS = 5000,
    LONGEST_RETRY_AFTER_MS = 60000,
    IDLE_LINK_MS = 60000,
};

pool *pool_new(client_target *target) {
    pool *self = memory_zeroed(1, sizeof *self);
    self->target = target_share(target);
    self->due_ms = INT64_MAX;
    TAILQ_INIT(&self->queued);
    TAILQ_INIT(&self->delayed);
    TAILQ_INIT(&self->trying);
    TAILQ_INIT(&self->links);
    return self;
}

static void drop_link(pool *self, pool_link *link) {
    TAILQ_REMOVE(&self->links, link, place);
    self->link_count--;
    pool_link_close(link);
}

void pool_free(pool *self) {
    for (pool_link *next = TAILQ_FIRST(&self->links), *link; (link = next) != nullptr;) {
        next = TAILQ_NEXT(link, place);
        pool_link_close(link);
    }
    target_release(self->target);
    free(self->trouble);
    free(self);
}

bool pool_has_calls(const pool *self) {
    return !TAILQ_EMPTY(&self->queued) || !TAILQ_EMPTY(&self->delayed) ||
           !TAILQ_EMPTY(&self->trying);
}

static void look_again_by(pool *self, int64_t due_ms) {
    if (due_ms < self->due_ms) self->due_ms = due_ms;
}

// Only its start is logged, since the words may differ with each try.
static void set_trouble(pool *self, const char *cause) {
    char *earlier = self->trouble;
    char *text =
        cause != nullptr ? text_format("look-ups wait until it is back: %s", cause) : nullptr;
    if (text != nullptr && earlier == nullptr)
        log_printf(LOG_WARN, "%s: %s", self->target->name, text);
    pthread_mutex_lock(&client_lock);
    self->trouble = text;
    pthread_mutex_unlock(&client_lock);
    free(earlier);
}

static bool has_link(const pool *self, bool that_has_served) {
    const pool_link *link;
    TAILQ_FOREACH (link, &self->links, place) {
        if (!link->is_retired && link->has_served == that_has_served) return true;
    }
    return false;
}

// A service that only refuses further connections is no trouble.
static void note_unreachable(pool *self, const char *cause, int64_t now_ms) {
    if (now_ms >= self->reopen_ms) {
        self->backoff_ms = self->backoff_ms == 0 ? FIRST_BACKOFF_MS : 2 * self->backoff_ms;
        if (self->backoff_ms > LONGEST_RECONNECT_MS) self->backoff_ms = LONGEST_RECONNECT_MS;
        self->reopen_ms = now_ms + self->backoff_ms;
    }
    if (!has_link(self, true)) set_trouble(self, cause);
}

static void note_reached(pool *self, pool_link *link) {
    if (!link->has_served) self->backoff_ms = self->reopen_ms = 0;
    link->has_served = true;
    if (self->trouble == nullptr) return;
    log_printf(LOG_INFO, "%s works again", self->target->name);
    set_trouble(self, nullptr);
}

static void give_up(client_request *request) {
    error *problem = &request->call.problem;
    buffer shown = {};
    secret_redact(&shown, problem->message, strlen(problem->message));
    if (request->failures > 1)
        buffer_printf(&shown, " (tried %" PRId64 " times)", request->failures);
    error_set(problem, "%s: %s", request->target->name, buffer_text(&shown));
    buffer_free(&shown);
    exchange_answer(request);
}

// Calls that failed together are spread out, or they would come back as one burst.
static void retry_later(pool *self, client_request *request, int64_t now_ms) {
    int64_t delay_ms = FIRST_BACKOFF_MS;
    for (int64_t i = 1; i < request->failures && delay_ms < LONGEST_RETRY_MS; i++) delay_ms *= 2;
    if (delay_ms > LONGEST_RETRY_MS) delay_ms = LONGEST_RETRY_MS;
    delay_ms -= (int64_t)(uv_hrtime() / 64 % (uint64_t)(delay_ms / 4));
    if (delay_ms < request->call.retry_after_ms) delay_ms = request->call.retry_after_ms;
    if (delay_ms > LONGEST_RETRY_AFTER_MS) delay_ms = LONGEST_RETRY_AFTER_MS;
    request->due_ms = now_ms + delay_ms;
    TAILQ_INSERT_TAIL(&self->delayed, request, place);
    look_again_by(self, request->due_ms);
}

// Whatever broke one has most likely broken them too, and each would cost some call a try.
static void retire_idle_links(pool *self) {
    pool_link *link;
    TAILQ_FOREACH (link, &self->links, place) {
        if (link->call_count == 0) link->is_retired = true;
    }
}

static void release_link(pool *self, pool_link *link, int64_t now_ms) {
    link->call_count--;
    link->used_ms = now_ms;
    TAILQ_REMOVE(&self->links, link, place);
    TAILQ_INSERT_HEAD(&self->links, link, place);
    if (link->is_retired) self->has_retired = true;
    look_again_by(self, now_ms + IDLE_LINK_MS);
}

static void judge(client_request *request) {
    client_call *call = &request->call;
    if (request->outcome == CALL_DONE && call->reply.bytes.length > MAX_REPLY_BYTES) {
        error_set(&call->problem, "the reply is larger than %d MiB", MAX_REPLY_BYTES >> 20);
        request->outcome = CALL_REFUSED;
    } else if (request->outcome != CALL_DONE && call->is_aborted) {
        error_set(&call->problem, "timed out: no %s within %g s (`timeout`)",
                  call->has_reached ? "answer" : "connection", (double)request->timeout_ms / 1000);
        request->outcome = call->has_reached ? CALL_FAILED : CALL_UNREACHABLE;
    }
}

void pool_hear_finish(pool *self, client_request *request, int64_t now_ms) {
    pool_link *link = request->link;
    request->link = nullptr;
    TAILQ_REMOVE(&self->trying, request, trying);
    judge(request);
    call_outcome outcome = request->outcome;
    if (outcome == CALL_UNREACHABLE) link->is_retired = true;
    release_link(self, link, now_ms);
    if (outcome == CALL_BROKEN) retire_idle_links(self);
    if (outcome < CALL_BROKEN) note_reached(self, link);
    if (outcome == CALL_DONE || request->is_abandoned) {
        exchange_answer(request);
    } else if (outcome == CALL_UNREACHABLE) {
        note_unreachable(self, request->call.problem.message, now_ms);
        TAILQ_INSERT_HEAD(&self->queued, request, place);
    } else if (outcome != CALL_REFUSED && request->failures++ < request->retries) {
        retry_later(self, request, now_ms);
    } else {
        give_up(request);
    }
}

static void sweep_requests(pool *self, int64_t now_ms) {
    client_request *one;
    for (client_request *next = TAILQ_FIRST(&self->delayed); (one = next) != nullptr;) {
        next = TAILQ_NEXT(one, place);
        if (one->due_ms > now_ms && !one->is_abandoned) {
            look_again_by(self, one->due_ms);
            continue;
        }
        TAILQ_REMOVE(&self->delayed, one, place);
        TAILQ_INSERT_HEAD(&self->queued, one, place);
    }
    for (client_request *next = TAILQ_FIRST(&self->queued); (one = next) != nullptr;) {
        next = TAILQ_NEXT(one, place);
        if (!one->is_abandoned) continue;
        TAILQ_REMOVE(&self->queued, one, place);
        exchange_answer(one);
    }
    TAILQ_FOREACH (one, &self->trying, trying) {
        if (one->has_finished || one->call.is_aborted) continue;
        if (one->due_ms > now_ms && !one->is_abandoned) {
            look_again_by(self, one->due_ms);
            continue;
        }
        one->call.is_aborted = true;
        one->link->class->abort(one->link->client, &one->call);
    }
}

static void sweep_links(pool *self, int64_t now_ms) {
    self->has_retired = false;
    for (pool_link *next = TAILQ_FIRST(&self->links), *link; (link = next) != nullptr;) {
        next = TAILQ_NEXT(link, place);
        if (link->call_count > 0) continue;
        if (link->is_retired || now_ms >= link->used_ms + IDLE_LINK_MS) {
            drop_link(self, link);
        } else {
            look_again_by(self, link->used_ms + IDLE_LINK_MS);
        }
    }
}

// After a new link has failed, one at a time finds out whether the service is back.
static pool_link *find_link(pool *self, int64_t now_ms) {
    pool_link *link = TAILQ_FIRST(&self->links);
    while (link != nullptr && link->is_retired) link = TAILQ_NEXT(link, place);
    if (link != nullptr && link->call_count < link->class->calls_per_link) return link;
    if (self->link_count >= self->target->links) return nullptr;
    if (now_ms < self->reopen_ms || (self->backoff_ms > 0 && has_link(self, false))) return nullptr;
    error err;
    link = pool_link_open(self, &err);
    if (link == nullptr) {
        note_unreachable(self, err.message, now_ms);
        return nullptr;
    }
    TAILQ_INSERT_HEAD(&self->links, link, place);
    self->link_count++;
    return link;
}

static void start_try(pool *self, client_request *request, pool_link *link, int64_t now_ms) {
    client_call *call = &request->call;
    TAILQ_REMOVE(&self->queued, request, place);
    TAILQ_INSERT_TAIL(&self->trying, request, trying);
    if (++link->call_count == link->class->calls_per_link) {
        TAILQ_REMOVE(&self->links, link, place);
        TAILQ_INSERT_TAIL(&self->links, link, place);
    }
    request->link = link;
    request->due_ms = now_ms + request->timeout_ms;
    request->has_finished = call->has_reached = call->is_aborted = false;
    call->reply.bytes.length = 0;
    call->problem.message[0] = '\0';
    call->retry_after_ms = 0;
    call->data = nullptr;
    look_again_by(self, request->due_ms);
    pool_link_start(link, call);
}

void pool_tend(pool *self, int64_t now_ms) {
    bool is_due = self->due_ms <= now_ms;
    self->is_touched = false;
    if (is_due) {
        self->due_ms = INT64_MAX;
        sweep_requests(self, now_ms);
    }
    if (is_due || self->has_retired) sweep_links(self, now_ms);
    for (pool_link *link;
         !TAILQ_EMPTY(&self->queued) && (link = find_link(self, now_ms)) != nullptr;)
        start_try(self, TAILQ_FIRST(&self->queued), link, now_ms);
    if (self->reopen_ms > now_ms) look_again_by(self, self->reopen_ms);
    if (self->trouble != nullptr && !pool_has_calls(self)) set_trouble(self, nullptr);
}
