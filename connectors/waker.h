// Wakes a source when a descriptor has input or a time has come. Workers ask for that themselves,
// which libuv's handles do not allow; and libuv would make a shared descriptor non-blocking.
#pragma once

#include "connectors/connector.h"

typedef struct waker waker;

// Loop thread.
waker *waker_new(connector_host *host, error *err);
void waker_close(waker *self);

// Any thread. Each asks for one wake. A new time replaces the one before.
bool waker_on_input(waker *self, int fd, error *err);
void waker_after(waker *self, int64_t delay_ms);
