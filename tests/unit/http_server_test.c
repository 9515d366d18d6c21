#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// cmocka needs the headers above.
#include <cmocka.h>

#include "http/address.h"
#include "http/server.h"

#define HEAD(line, more) line " HTTP/1.1\r\nHost: test\r\n" more "\r\n"

static error err;
static uv_loop_t loop;
static http_server *server;
static http_address address;
static buffer heard;
static http_request *held;
static const char *next_part;
static int released;

static http_flow pull(void *context, buffer *out) {
    (void)context;
    if (next_part == nullptr) return HTTP_FLOW_MORE;
    buffer_append_text(out, next_part);
    bool is_last = strcmp(next_part, "last") == 0;
    next_part = nullptr;
    return is_last ? HTTP_FLOW_END : HTTP_FLOW_MORE;
}

static void release(void *context) {
    (void)context;
    released++;
}

static void on_head(void *context, http_request *request) {
    (void)context;
    request->max_body = 100;
    if (strcmp(request->path, "/closed") == 0) http_refuse(request, 404, "no \"%s\"", "such");
}

static void on_request(void *context, http_request *request) {
    (void)context;
    held = request;
    if (strcmp(request->path, "/later") == 0) return;
    if (strcmp(request->path, "/stream") == 0) {
        http_answer_stream(request, 200, "text/plain", &(http_stream){nullptr, pull, release});
        return;
    }
    buffer text = {};
    buffer_printf(&text, "%s %s [%s] ", request->method, request->path, request->body.data);
    http_query(request, "q", &text);
    buffer_append_byte(&text, '.');
    http_answer(request, 200, "text/plain", text.data, text.length);
    buffer_free(&text);
}

static void start(http_settings settings) {
    assert_true(http_address_parse(&address, ":1", 2, &err));
    address.socket.v4.sin_port = 0;
    int listener = http_listen(&address, &err);
    getsockname(listener, &address.socket.any, &(socklen_t){sizeof address.socket});
    settings.on_head = on_head;
    settings.on_request = on_request;
    uv_loop_init(&loop);
    server = http_server_new(&loop, listener, &settings, &err);
    assert_non_null(server);
    held = nullptr;
    released = 0;
}

static int stop(void **state) {
    (void)state;
    http_server_close(server);
    uv_run(&loop, UV_RUN_DEFAULT);
    buffer_free(&heard);
    return uv_loop_close(&loop);
}

static void turn(void) {
    uv_run(&loop, UV_RUN_NOWAIT);
    usleep(1000);
}

static void say(int fd, const char *text) {
    send(fd, text, strlen(text), MSG_NOSIGNAL);
}

static int call(const char *text) {
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0) abort();
    assert_int_equal(connect(fd, &address.socket.any, sizeof address.socket.v4), 0);
    say(fd, text);
    return fd;
}

// Runs the server until the client has heard `wanted`, or with NULL the end of the connection.
// Meanwhile the client keeps saying `trickle`.
static void hear_while(int fd, const char *wanted, const char *trickle) {
    heard.length = 0;
    for (int i = 0; i < 20000; i++) {
        turn();
        char bytes[BUFSIZ];
        ssize_t got = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT);
        for (ssize_t at = 0; at < got; at++) buffer_append_byte(&heard, bytes[at]);
        if (wanted != nullptr ? strstr(buffer_text(&heard), wanted) != nullptr : got == 0) return;
        if (i % 20 == 0) say(fd, trickle);
    }
    fail_msg("no \"%s\" in: %s", wanted != nullptr ? wanted : "end", buffer_text(&heard));
}

static void hear(int fd, const char *wanted) {
    hear_while(fd, wanted, "");
}

static void answers_now_and_later_on_one_connection(void **state) {
    (void)state;
    start((http_settings){});
    int fd = call(HEAD("PUT /a%2Fb?q=x%26+y", "Content-Length: 2\r\n") "hi");
    hear(fd, "PUT /a%2Fb [hi] x& y.");
    say(fd, HEAD("POST /closed", "Content-Length: 2\r\n") "hi");
    hear(fd, "{\"error\":\"no \\\"such\\\"\"}");
    held = nullptr;
    say(fd, HEAD("POST /later", "Transfer-Encoding: chunked\r\n") "1\r\na\r\n1\r\nb\r\n0\r\n\r\n");
    while (held == nullptr) turn();
    assert_string_equal(held->body.data, "ab");
    turn();
    assert_int_equal(uv_backend_timeout(&loop), -1);
    http_refuse(held, 503, "busy");
    hear(fd, "Retry-After: 1");
    close(fd);
}

static void streams_as_parts_come(void **state) {
    (void)state;
    start((http_settings){});
    next_part = "first";
    int fd = call(HEAD("GET /stream", ""));
    hear(fd, "first");
    next_part = "last";
    http_stream_wake(held);
    hear(fd, "last\r\n0\r\n\r\n");
    while (released == 0) turn();
    close(fd);
}

static void refuses_large_bodies_before_their_end(void **state) {
    (void)state;
    start((http_settings){});
    int declared = call(HEAD("POST /", "Content-Length: 101\r\n"));
    hear(declared, "limit of 100 bytes");
    int endless = call(HEAD("POST /", "Transfer-Encoding: chunked\r\n"));
    hear_while(endless, "HTTP/1.1 413", "14\r\n01234567890123456789\r\n");
    close(declared);
    close(endless);
}

static void drops_clients_that_trickle(void **state) {
    (void)state;
    start((http_settings){.patience_ms = 200});
    int in_body = call(HEAD("POST /", "Content-Length: 100\r\n"));
    hear_while(in_body, "HTTP/1.1 408", "x");
    int in_head = call("GET / HTTP/1.1\r\nSlow: ");
    for (int i = 0; send(in_head, "x", 1, MSG_NOSIGNAL) == 1; i++) {
        assert_in_range(i, 0, 20000);
        turn();
    }
    assert_null(held);
    close(in_body);
    close(in_head);
}

static void bounds_the_bytes_of_all_bodies(void **state) {
    (void)state;
    start((http_settings){.max_buffered = 10});
    int first = call(HEAD("POST /", "Content-Length: 13\r\n") "0123456789AB");
    for (int i = 0; i < 20; i++) turn();
    int second = call(HEAD("POST /", "Content-Length: 1\r\n") "x");
    hear(second, "HTTP/1.1 503");
    say(first, "C");
    hear(first, "[0123456789ABC]");
    close(first);
    close(second);
}

static void makes_room_by_dropping_an_idle_connection(void **state) {
    (void)state;
    start((http_settings){.max_connections = 2, .patience_ms = 600000});
    int clients[] = {call(""), call(""), call(HEAD("GET /third", ""))};
    hear(clients[2], "GET /third");
    hear(clients[0], nullptr);
    for (int i = 0; i < 3; i++) close(clients[i]);
}

static void answers_and_releases_all_when_closed(void **state) {
    (void)state;
    start((http_settings){});
    next_part = "first";
    int streamed = call(HEAD("GET /stream", ""));
    hear(streamed, "first");
    held = nullptr;
    int waiting = call(HEAD("GET /later", ""));
    while (held == nullptr) turn();
    http_server_close(server);
    server = nullptr;
    hear(waiting, "HTTP/1.1 503");
    assert_int_equal(released, 1);
    close(streamed);
    close(waiting);
}

static void reads_addresses(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"LocalHost:80", "127.0.0.1:80"},
        {":080", "127.0.0.1:80"},
        {"0.0.0.0:65535", "0.0.0.0:65535"},
        {"[0::1]:9", "[::1]:9"},
        {"127.0.0.1"},
        {"127.0.0.1:0"},
        {"127.0.0.1:65536"},
        {"::1:80"},
        {"[]:80"},
        {"shop.invalid:80"},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        bool is_read = http_address_parse(&address, CASES[i][0], strlen(CASES[i][0]), &err);
        assert_int_equal(is_read, CASES[i][1] != nullptr);
        if (is_read) assert_string_equal(address.text, CASES[i][1]);
    }
}

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(answers_now_and_later_on_one_connection, stop),
        cmocka_unit_test_teardown(streams_as_parts_come, stop),
        cmocka_unit_test_teardown(refuses_large_bodies_before_their_end, stop),
        cmocka_unit_test_teardown(drops_clients_that_trickle, stop),
        cmocka_unit_test_teardown(bounds_the_bytes_of_all_bodies, stop),
        cmocka_unit_test_teardown(makes_room_by_dropping_an_idle_connection, stop),
        cmocka_unit_test_teardown(answers_and_releases_all_when_closed, stop),
        cmocka_unit_test(reads_addresses),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
