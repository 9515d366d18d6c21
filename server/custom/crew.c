#include "custom/crew.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "connectors/client.h"
#include "script/vm.h"

// An edition's own script is freed at the next reload, which a runner may outlast.
typedef struct shared_script {
    script script;
    size_t user_count; // by the crew's lock
} shared_script;

static atomic_size_t all_thread_count;

bool crews_have_threads(void) {
    return all_thread_count > 0;
}

static void let_go(shared_script *shared) {
    if (shared == nullptr || --shared->user_count > 0) return;
    script_free(&shared->script);
    free(shared);
}

void crew_take_script(crew *self, const script *next) {
    let_go(self->script);
    self->script = memory_zeroed(1, sizeof *self->script);
    self->script->user_count = 1;
    script_copy(&self->script->script, next);
    for (runner *one = self->runners, *after; one != nullptr; one = after) {
        after = one->next;
        if (one->outdated_ms == 0) one->outdated_ms = clock_steady_ms();
        if (one->state == RUNNER_IDLE) crew_dismiss(one);
    }
    pthread_cond_broadcast(&self->changed);
}

crew *crew_new(const crew_terms *terms, void *owner, const connector_host *host) {
    crew *self = memory_zeroed(1, sizeof *self);
    *self = (crew){terms, owner, text_copy(host->name), PTHREAD_MUTEX_INITIALIZER,
                   PTHREAD_COND_INITIALIZER};
    crew_take_script(self, host->script);
    return self;
}

// With the lock, which it drops.
static void leave(crew *self) {
    bool is_last = self->is_closed && self->thread_count == 0;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (!is_last) return;
    let_go(self->script);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self->name);
    free(self);
}

void crew_close(crew *self) {
    enum { PARTING_MS = 250 };
    int64_t due_ms = clock_steady_ms() + PARTING_MS;
    pthread_mutex_lock(&self->lock);
    while (self->runners != nullptr) crew_dismiss(self->runners);
    while (self->thread_count > 0 && clock_steady_ms() < due_ms) crew_wait_until(self, due_ms);
    self->is_closed = true;
    leave(self);
}

// A VM that is kept after an error keeps its variables too.
static bool make_call(runner *self, overrun *cause, error *err) {
    if (self->program == nullptr) {
        log_mute(true);
        self->program = program_load(&self->script->script, err);
        log_mute(false);
        if (self->program == nullptr) return false;
    }
    lua_State *lua = self->program->lua;
    lua_pushstring(lua, self->crew->terms->module);
    lua_pushstring(lua, self->crew->name);
    lua_pushlightuserdata(lua, self);
    if (vm_call(lua, "serve", 3, 0, err)) return true;
    *cause = vm_guard(lua)->cause;
    if (*cause == OVERRUN_NONE) return false;
    program_free(self->program);
    self->program = nullptr;
    return error_wrap(err, "its function was stopped");
}

static void *runner_main(void *argument) {
    runner *self = argument;
    crew *team = self->crew;
    client_stop_thread_by(&self->is_dismissed);
    pthread_mutex_lock(&team->lock);
    while (!self->is_dismissed) {
        if (self->state != RUNNER_CALLING) {
            pthread_cond_wait(&team->changed, &team->lock);
            continue;
        }
        pthread_mutex_unlock(&team->lock);
        error err = {""};
        overrun cause = OVERRUN_NONE;
        bool has_failed = !make_call(self, &cause, &err);
        pthread_mutex_lock(&team->lock);
        self->state = RUNNER_RETURNED;
        self->has_failed = has_failed;
        self->overrun = cause;
        self->failure = err;
        if (!self->is_dismissed) team->terms->alert(team->owner);
    }
    pthread_mutex_unlock(&team->lock);
    program_free(self->program);
    team->terms->clear_runner(self);
    pthread_mutex_lock(&team->lock);
    let_go(self->script);
    free(self);
    team->thread_count--;
    all_thread_count--;
    leave(team);
    return nullptr;
}

static runner *hire(crew *self, error *err) {
    runner *one = memory_zeroed(1, self->terms->runner_size);
    *one = (runner){self, self->script, .next = self->runners};
    pthread_t thread;
    errno = pthread_create(&thread, nullptr, runner_main, one);
    if (errno != 0) {
        error_system(err, "cannot start a thread");
        free(one);
        return nullptr;
    }
    pthread_detach(thread);
    self->thread_count++;
    all_thread_count++;
    self->script->user_count++;
    return self->runners = one;
}

runner *crew_call(crew *self, error *err) {
    runner *one = self->runners;
    while (one != nullptr && one->state != RUNNER_IDLE) one = one->next;
    if (one == nullptr) one = hire(self, err);
    if (one != nullptr) one->state = RUNNER_CALLING;
    pthread_cond_broadcast(&self->changed);
    return one;
}

void crew_dismiss(runner *one) {
    runner **link = &one->crew->runners;
    while (*link != one) link = &(*link)->next;
    *link = one->next;
    one->is_dismissed = true;
    pthread_cond_broadcast(&one->crew->changed);
}

void crew_release(runner *one) {
    if (one->state == RUNNER_CALLING) {
        log_printf(LOG_WARN, "%s: a call of the old version has not returned, and is left behind",
                   one->crew->name);
    }
    if (one->state == RUNNER_RETURNED && one->outdated_ms == 0) {
        one->state = RUNNER_IDLE;
    } else {
        crew_dismiss(one);
    }
}

void crew_wait_until(crew *self, int64_t due_ms) {
    struct timespec due = {due_ms / 1000, due_ms % 1000 * 1000000};
    pthread_cond_clockwait(&self->changed, &self->lock, CLOCK_MONOTONIC, &due);
}

void backoff_extend(backoff *self, int64_t least_ms, int64_t most_ms) {
    self->pause_ms = self->pause_ms == 0 ? least_ms : 2 * self->pause_ms;
    if (self->pause_ms > most_ms) self->pause_ms = most_ms;
    self->due_ms = clock_steady_ms() + self->pause_ms;
}

bool is_due(int64_t time_ms, int64_t now_ms, int64_t *due_ms) {
    if (time_ms > now_ms && time_ms < *due_ms) *due_ms = time_ms;
    return time_ms <= now_ms;
}
