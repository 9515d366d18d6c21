// The thread that makes all calls. It is not the pipeline's loop, since that may wait for workers.
#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "client/clients.h"
#include "client/parts.h"

// A script that calls ever new addresses would otherwise keep a pool for each.
enum { MOST_POOLS = 64 };

// By the lock.
static bool is_running, is_closing, has_abandoned;
static request_list inbox = TAILQ_HEAD_INITIALIZER(inbox); // new ones, and tries that have finished
static pthread_t thread;
static uv_async_t bell;

// The thread's own. It changes the list of pools with the lock. The newest is first.
static uv_loop_t loop;
static uv_timer_t alarm_clock;
static TAILQ_HEAD(pool_list, pool) pools = TAILQ_HEAD_INITIALIZER(pools);
static request_list answers = TAILQ_HEAD_INITIALIZER(answers);

uv_loop_t *exchange_loop(void) {
    return &loop;
}

void exchange_answer(client_request *request) {
    request->pool->worker_calls -= request->is_of_worker;
    TAILQ_INSERT_TAIL(&answers, request, place);
}

static pool *pool_for(client_target *target) {
    pool *found;
    TAILQ_FOREACH (found, &pools, place) {
        if (targets_equal(found->target, target)) return found;
    }
    found = pool_new(target);
    pthread_mutex_lock(&client_lock);
    TAILQ_INSERT_HEAD(&pools, found, place);
    pthread_mutex_unlock(&client_lock);
    return found;
}

static void take_in(request_list *arrived, int64_t now_ms) {
    for (client_request *one; (one = TAILQ_FIRST(arrived)) != nullptr;) {
        TAILQ_REMOVE(arrived, one, place);
        if (one->link != nullptr) {
            pool_hear_finish(one->pool, one, now_ms);
        } else {
            one->pool = pool_for(one->target);
            one->pool->worker_calls += one->is_of_worker;
            TAILQ_INSERT_TAIL(&one->pool->queued, one, place);
        }
        one->pool->is_touched = true;
    }
}

// Returns when the next one is due.
static int64_t tend_pools(int64_t now_ms, bool all_are_due, bool closes) {
    int64_t due_ms = INT64_MAX;
    size_t count = 0;
    for (pool *next = TAILQ_FIRST(&pools), *one; (one = next) != nullptr;) {
        next = TAILQ_NEXT(one, place);
        if (all_are_due) one->due_ms = now_ms;
        if (one->is_touched || one->has_retired || one->due_ms <= now_ms) pool_tend(one, now_ms);
        if (!pool_has_calls(one) && (closes || one->link_count == 0 || ++count > MOST_POOLS)) {
            pthread_mutex_lock(&client_lock);
            TAILQ_REMOVE(&pools, one, place);
            pthread_mutex_unlock(&client_lock);
            pool_free(one);
        } else if (one->due_ms < due_ms) {
            due_ms = one->due_ms;
        }
    }
    return due_ms;
}

static void hand_back(void) {
    pthread_mutex_lock(&client_lock);
    for (client_request *next = TAILQ_FIRST(&answers), *one; (one = next) != nullptr;) {
        next = TAILQ_NEXT(one, place);
        request_answer(one);
    }
    pthread_mutex_unlock(&client_lock);
    TAILQ_INIT(&answers);
}

static void on_alarm(uv_timer_t *timer) {
    (void)timer;
    uv_async_send(&bell);
}

static void take_turn(uv_async_t *handle) {
    (void)handle;
    request_list arrived = TAILQ_HEAD_INITIALIZER(arrived);
    pthread_mutex_lock(&client_lock);
    TAILQ_CONCAT(&arrived, &inbox, place);
    bool sweeps = has_abandoned;
    bool closes = is_closing;
    has_abandoned = false;
    pthread_mutex_unlock(&client_lock);
    int64_t now_ms = clock_steady_ms();
    take_in(&arrived, now_ms);
    int64_t due_ms = tend_pools(now_ms, sweeps, closes);
    if (!TAILQ_EMPTY(&answers)) hand_back();
    if (closes && TAILQ_EMPTY(&pools)) {
        uv_close((uv_handle_t *)&bell, nullptr);
        uv_close((uv_handle_t *)&alarm_clock, nullptr);
    } else if (due_ms != INT64_MAX) {
        uv_timer_start(&alarm_clock, on_alarm, (uint64_t)(due_ms - now_ms), 0);
    }
}

static void *run(void *unused) {
    uv_run(&loop, UV_RUN_DEFAULT);
    return unused;
}

// Like running out of memory, a failure here ends the process, and recovery takes over.
static void start(void) {
    files_allow_many();
    int status = uv_loop_init(&loop);
    if (status == 0) status = uv_async_init(&loop, &bell, take_turn);
    if (status == 0) status = uv_timer_init(&loop, &alarm_clock);
    if (status == 0) status = -pthread_create(&thread, nullptr, run, nullptr);
    is_running = status == 0;
    if (is_running) return;
    log_printf(LOG_ERROR, "cannot start the thread for look-ups: %s", uv_strerror(status));
    _Exit(1);
}

void exchange_submit(client_request *request) {
    if (!is_running) start();
    TAILQ_INSERT_TAIL(&inbox, request, place);
    uv_async_send(&bell);
}

void exchange_drop_abandoned(void) {
    has_abandoned = true;
    uv_async_send(&bell);
}

void client_finish(client_call *call, call_outcome outcome) {
    client_request *request = (client_request *)call;
    request->outcome = outcome;
    request->has_finished = true;
    if (outcome >= CALL_BROKEN) request->link->is_retired = true;
    pthread_mutex_lock(&client_lock);
    exchange_submit(request);
    pthread_mutex_unlock(&client_lock);
}

void client_retire(client_link *link) {
    pool_link *self = (pool_link *)link;
    self->is_retired = self->owner->has_retired = true;
    if (!uv_is_closing((uv_handle_t *)&bell)) uv_async_send(&bell);
}

void clients_visit_troubles(trouble_visitor *visit, void *context) {
    const pool *one;
    pthread_mutex_lock(&client_lock);
    TAILQ_FOREACH (one, &pools, place) {
        if (one->trouble != nullptr) visit(context, one->target->name, one->trouble);
    }
    pthread_mutex_unlock(&client_lock);
}

static bool has_trouble(size_t least_worker_calls) {
    const pool *one;
    pthread_mutex_lock(&client_lock);
    TAILQ_FOREACH (one, &pools, place) {
        if (one->trouble != nullptr && one->worker_calls >= least_worker_calls) break;
    }
    pthread_mutex_unlock(&client_lock);
    return one != nullptr;
}

bool clients_are_troubled(void) {
    return has_trouble(0);
}

bool clients_hold_up_workers(void) {
    return has_trouble(1);
}

void clients_close(void) {
    pthread_mutex_lock(&client_lock);
    bool has_thread = is_closing = is_running;
    if (has_thread) uv_async_send(&bell);
    pthread_mutex_unlock(&client_lock);
    if (!has_thread) return;
    pthread_join(thread, nullptr);
    uv_loop_close(&loop);
    pthread_mutex_lock(&client_lock);
    is_running = is_closing = false;
    pthread_mutex_unlock(&client_lock);
}
