#include "connectors/http/multi.h"

#include <stdlib.h>

#include "base/memory.h"

typedef struct watch {
    uv_poll_t poll; // first, so that it can be freed as a handle
    curl_socket_t socket;
} watch;

static CURLM *multi;
static uv_timer_t *timer;
static long user_count;

static void act(curl_socket_t socket, int events) {
    int count;
    curl_multi_socket_action(multi, socket, events, &count);
    for (CURLMsg *news; (news = curl_multi_info_read(multi, &count)) != nullptr;) {
        CURLcode result = news->data.result;
        char *user;
        curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, &user);
        multi_stop(news->easy_handle);
        ((multi_user *)user)->on_done((multi_user *)user, result);
    }
}

// libuv stops a watch that has an error. libcurl finds out which when it reads or writes, and may
// have an answer to read first.
static void on_ready(uv_poll_t *poll, int status, int events) {
    if (status < 0) events = UV_READABLE | UV_WRITABLE;
    act(((watch *)poll)->socket, (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                                     (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0) |
                                     (status < 0 ? CURL_CSELECT_ERR : 0));
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

static int on_socket(CURL *easy, curl_socket_t socket, int wanted, void *context, void *known) {
    (void)easy, (void)context;
    watch *self = known;
    if (wanted == CURL_POLL_REMOVE) {
        if (self != nullptr) uv_close((uv_handle_t *)&self->poll, free_handle);
        return 0;
    }
    if (self == nullptr) {
        self = memory_zeroed(1, sizeof *self);
        self->socket = socket;
        // The transfer then times out.
        if (uv_poll_init_socket(timer->loop, &self->poll, socket) != 0) {
            free(self);
            return 0;
        }
        curl_multi_assign(multi, socket, self);
    }
    uv_poll_start(
        &self->poll,
        (wanted & CURL_POLL_IN ? UV_READABLE : 0) | (wanted & CURL_POLL_OUT ? UV_WRITABLE : 0),
        on_ready);
    return 0;
}

static void on_due(uv_timer_t *handle) {
    (void)handle;
    act(CURL_SOCKET_TIMEOUT, 0);
}

static int on_timer_change(CURLM *owner, long delay_ms, void *context) {
    (void)owner, (void)context;
    return delay_ms < 0 ? uv_timer_stop(timer)
                        : uv_timer_start(timer, on_due, (uint64_t)delay_ms, 0);
}

// Left to itself, libcurl would close idle connections whenever few transfers run.
static void count_users(long change) {
    user_count += change;
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, user_count + 1);
}

void multi_join(uv_loop_t *loop) {
    if (user_count == 0) {
        timer = memory_zeroed(1, sizeof *timer);
        uv_timer_init(loop, timer);
        multi = curl_multi_init();
        curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_socket);
        curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    }
    count_users(1);
}

void multi_leave(void) {
    count_users(-1);
    if (user_count > 0) return;
    curl_multi_cleanup(multi);
    uv_close((uv_handle_t *)timer, free_handle);
}

void multi_start(CURL *easy, multi_user *user) {
    curl_easy_setopt(easy, CURLOPT_PRIVATE, user);
    curl_multi_add_handle(multi, easy);
}

void multi_stop(CURL *easy) {
    curl_multi_remove_handle(multi, easy);
}
