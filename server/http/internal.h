// Shared by the files of server/http alone.
#pragma once

#include <microhttpd.h>
#include <sys/queue.h>

#include "http/server.h"

enum { MAX_ADDED_HEADERS = 4 };

typedef enum client_phase {
    CLIENT_IDLE,      // until the headers of a request are whole
    CLIENT_SENDING,   // its body
    CLIENT_WAITING,   // for the handler
    CLIENT_RECEIVING, // the answer
} client_phase;

// A connection, with its present request.
typedef struct http_client {
    http_request request; // first, so that a request leads to the rest
    http_server *server;
    struct MHD_Connection *connection;
    TAILQ_ENTRY(http_client) link;
    uv_timer_t deadline;
    int fd;
    client_phase phase;
    bool is_suspended;
    bool is_cut_off;
    bool has_unread;  // so closing would reset the connection
    int64_t since_ms; // the start of the body, by the loop's clock
    size_t received;  // of the body
    size_t counted;   // among the server's buffered bytes

    const char *added[MAX_ADDED_HEADERS][2];
    size_t added_count;
    unsigned status;
    struct MHD_Response *response; // until the library takes it
    http_stream stream;
    http_flow flow;
    buffer pulled;
    size_t pulled_at;
} http_client;

struct http_server {
    http_settings settings;
    struct MHD_Daemon *daemon;
    uv_poll_t events;
    uv_idle_t soon;
    unsigned open_handles;
    TAILQ_HEAD(, http_client) clients; // by the end of their last request
    unsigned client_count;
    LIST_HEAD(, lingerer) lingerers;
    unsigned lingerer_count;
    size_t buffered;
    bool is_closing;
};

// server.c
void client_allow(http_client *self, int64_t time_ms);
void client_suspend(http_client *self);
void client_resume(http_client *self);

// request.c
enum MHD_Result client_on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *bytes, size_t *length, void **request_context);
void client_end_request(http_client *self);

// answer.c
// Refuses a request in the middle of its body, where the library takes no answer.
void client_cut_off(http_client *self, unsigned status, const char *message);

// linger.c. Closing a socket with unread input resets it, and a client that is still sending would
// never see its answer. This keeps a copy of the descriptor for a while, and discards the input.
void linger_start(http_server *server, int fd);
void linger_end_all(http_server *server);
