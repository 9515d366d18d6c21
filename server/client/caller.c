#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "client/parts.h"

enum { LOOK_UP_EVERY_MS = 100, KEEP_BYTES = 16 * 1024 };

struct caller {
    request_list requests;
    request_list taken;    // answers that its thread has yet to hand on
    request_list answered; // by the lock
    pthread_cond_t has_answer;
    int64_t look_up_ms;
    int64_t longest_ms; // by the lock
};

// By the lock. Gates are few and small, so they last as long as the process.
typedef struct gate {
    int32_t number;
    int32_t tickets;
    int32_t held;
    request_list waiting;
    struct gate *next;
} gate;

pthread_mutex_t client_lock = PTHREAD_MUTEX_INITIALIZER;
static gate *gates;
static thread_local const atomic_bool *thread_stop;

void client_stop_thread_by(const atomic_bool *is_stopping) {
    thread_stop = is_stopping;
}

bool caller_thread_is_stopping(void) {
    return thread_stop != nullptr && *thread_stop;
}

static gate *find_gate(int32_t number, int32_t tickets) {
    gate *found = gates;
    while (found != nullptr && (found->number != number || found->tickets != tickets))
        found = found->next;
    if (found != nullptr) return found;
    found = memory_zeroed(1, sizeof *found);
    *found = (gate){number, tickets, .next = gates};
    TAILQ_INIT(&found->waiting);
    return gates = found;
}

static void submit(client_request *self) {
    self->state = REQUEST_SENT;
    self->sent_ms = clock_steady_ms();
    exchange_submit(self);
}

static void admit(gate *self) {
    client_request *next = TAILQ_FIRST(&self->waiting);
    if (next == nullptr || self->held == self->tickets) return;
    TAILQ_REMOVE(&self->waiting, next, place);
    self->held++;
    next->has_ticket = true;
    submit(next);
}

static void return_ticket(client_request *self) {
    self->lends_ticket = false;
    if (!self->has_ticket) return;
    self->has_ticket = false;
    self->gate->held--;
    admit(self->gate);
}

static void request_free(client_request *self) {
    target_release(self->target);
    buffer_free(&self->values);
    buffer_free(&self->texts);
    buffer_free(&self->call.reply.bytes);
    free(self);
}

caller *caller_new(void) {
    caller *self = memory_zeroed(1, sizeof *self);
    TAILQ_INIT(&self->requests);
    TAILQ_INIT(&self->taken);
    TAILQ_INIT(&self->answered);
    pthread_cond_init(&self->has_answer, nullptr);
    return self;
}

// Those at a gate go first, or a ticket that comes back would send one of them.
void caller_clear(caller *self) {
    client_request *one;
    pthread_mutex_lock(&client_lock);
    TAILQ_FOREACH (one, &self->requests, sibling) {
        if (one->state == REQUEST_GATED) TAILQ_REMOVE(&one->gate->waiting, one, place);
    }
    for (client_request *next = TAILQ_FIRST(&self->requests); (one = next) != nullptr;) {
        next = TAILQ_NEXT(one, sibling);
        return_ticket(one);
        if (one->state == REQUEST_SENT) {
            one->is_abandoned = true;
            exchange_drop_abandoned();
        } else {
            request_free(one);
        }
    }
    TAILQ_INIT(&self->requests);
    TAILQ_INIT(&self->taken);
    TAILQ_INIT(&self->answered);
    pthread_mutex_unlock(&client_lock);
}

void caller_free(caller *self) {
    caller_clear(self);
    pthread_cond_destroy(&self->has_answer);
    free(self);
}

static void lend_tickets(caller *self, const client_request *except) {
    client_request *one;
    TAILQ_FOREACH (one, &self->requests, sibling) {
        if (one == except) continue;
        one->lends_ticket = true;
        if (one->state == REQUEST_IDLE || one->state == REQUEST_ANSWERED) return_ticket(one);
    }
}

void caller_lend_tickets(caller *self) {
    pthread_mutex_lock(&client_lock);
    lend_tickets(self, nullptr);
    pthread_mutex_unlock(&client_lock);
}

static void take_answers(caller *self, client_request *only) {
    struct timespec due = {self->look_up_ms / 1000, self->look_up_ms % 1000 * 1000000};
    pthread_mutex_lock(&client_lock);
    if (only != nullptr && only->state == REQUEST_GATED) lend_tickets(self, only);
    while (only != nullptr ? only->state != REQUEST_ANSWERED : TAILQ_EMPTY(&self->answered)) {
        if (pthread_cond_clockwait(&self->has_answer, &client_lock, CLOCK_MONOTONIC, &due)) break;
    }
    TAILQ_CONCAT(&self->taken, &self->answered, place);
    pthread_mutex_unlock(&client_lock);
}

static client_request *find_taken(caller *self, const client_request *only) {
    client_request *one = TAILQ_FIRST(&self->taken);
    while (only != nullptr && one != nullptr && one != only) one = TAILQ_NEXT(one, place);
    return one;
}

int32_t caller_wait(caller *self, client_request *only) {
    while (clock_steady_ms() < self->look_up_ms) {
        client_request *found = find_taken(self, only);
        if (found != nullptr) {
            TAILQ_REMOVE(&self->taken, found, place);
            return found->number;
        }
        take_answers(self, only);
    }
    self->look_up_ms = clock_steady_ms() + LOOK_UP_EVERY_MS;
    return NO_REQUEST;
}

int64_t caller_take_longest_ms(caller *self) {
    pthread_mutex_lock(&client_lock);
    int64_t longest_ms = self->longest_ms;
    self->longest_ms = 0;
    pthread_mutex_unlock(&client_lock);
    return longest_ms;
}

client_request *request_new(caller *owner, int32_t number, int32_t gate_number, int32_t tickets) {
    client_request *self = memory_zeroed(1, sizeof *self);
    self->number = number;
    self->owner = owner;
    self->is_of_worker = thread_stop == nullptr;
    pthread_mutex_lock(&client_lock);
    if (gate_number != NO_GATE) self->gate = find_gate(gate_number, tickets);
    pthread_mutex_unlock(&client_lock);
    TAILQ_INSERT_TAIL(&owner->requests, self, sibling);
    return self;
}

void request_begin(client_request *self, client_target *target, double timeout_ms, double retries) {
    if (target != self->target) {
        target_release(self->target);
        self->target = target_share(target);
    }
    self->timeout_ms = timeout_ms >= 0 ? (int64_t)timeout_ms : target->timeout_ms;
    self->retries = retries >= 0 ? (int64_t)retries : target->retries;
    self->failures = 0;
    self->values.length = self->texts.length = 0;
}

void request_add(client_request *self, client_type type, const char *text, size_t length,
                 double number) {
    client_value added = {type, nullptr, length, number};
    buffer_append(&self->values, &added, sizeof added);
    buffer_append(&self->texts, text, length);
    buffer_append_byte(&self->texts, '\0');
}

void request_send(client_request *self) {
    client_value *values = (client_value *)self->values.data;
    self->call.arguments = values;
    self->call.argument_count = self->values.length / sizeof *values;
    for (size_t i = 0, at = 0; i < self->call.argument_count; at += values[i++].length + 1) {
        values[i].text = self->texts.data + at;
    }
    pthread_mutex_lock(&client_lock);
    if (self->gate == nullptr || self->has_ticket) {
        submit(self);
    } else {
        self->state = REQUEST_GATED;
        TAILQ_INSERT_TAIL(&self->gate->waiting, self, place);
        admit(self->gate);
    }
    pthread_mutex_unlock(&client_lock);
}

void request_answer(client_request *self) {
    if (self->is_abandoned) {
        request_free(self);
        return;
    }
    if (self->lends_ticket) return_ticket(self);
    int64_t taken_ms = clock_steady_ms() - self->sent_ms;
    if (taken_ms > self->owner->longest_ms) self->owner->longest_ms = taken_ms;
    self->state = REQUEST_ANSWERED;
    TAILQ_INSERT_TAIL(&self->owner->answered, self, place);
    pthread_cond_signal(&self->owner->has_answer);
}

const char *request_problem(const client_request *self) {
    return self->outcome == CALL_DONE ? nullptr : self->call.problem.message;
}

const buffer *request_reply(const client_request *self) {
    return &self->call.reply.bytes;
}

void request_end(client_request *self) {
    buffer_reset(&self->texts, KEEP_BYTES);
    buffer_reset(&self->values, KEEP_BYTES);
    buffer_reset(&self->call.reply.bytes, KEEP_BYTES);
}

void request_leave_gate(client_request *self) {
    pthread_mutex_lock(&client_lock);
    return_ticket(self);
    pthread_mutex_unlock(&client_lock);
}
