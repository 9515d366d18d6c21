// Runs transfers side by side on a libuv loop, over connections that they share. For the clients'
// loop thread only.
#pragma once

#include <curl/curl.h>
#include <uv.h>

typedef struct multi_user multi_user;
struct multi_user {
    void (*on_done)(multi_user *self, CURLcode result);
};

// The connections are closed when the last user leaves.
void multi_join(uv_loop_t *loop);
void multi_leave(void);
void multi_start(CURL *easy, multi_user *user);
// Its user hears no more of it.
void multi_stop(CURL *easy);
