#include "cli/client.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "admin/serve.h"
#include "base/files.h"
#include "base/local_socket.h"

enum { READ_BYTES = 16 * 1024 };

static int reach_server(const char *directory, error *err) {
    int fd = local_socket_connect(directory, ADMIN_SOCKET);
    if (fd < 0 && (errno == ENOENT || errno == ECONNREFUSED)) {
        error_set(err,
                  "no server is running in %s; start one with `neap serve`, or name its data "
                  "directory with --data",
                  directory);
    } else if (fd < 0) {
        error_system(err, "cannot reach the server at %s/" ADMIN_SOCKET, directory);
    }
    return fd;
}

// In HTTP/1.0 the answer comes in one piece, and ends with the connection.
static void exchange(int fd, const server_call *call, buffer *answer) {
    buffer body = {};
    buffer request = {};
    json_write_object(&body, &call->members);
    buffer_printf(&request, "%s /v1/pipelines%s%s%s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s",
                  call->method, call->name != nullptr ? "/" : "",
                  call->name != nullptr ? call->name : "",
                  call->action != nullptr ? call->action : "", body.length, buffer_text(&body));
    // If this fails, the answer says why, or its absence does.
    files_write_all(fd, request.data, request.length);
    ssize_t count;
    while ((count = read(fd, buffer_reserve(answer, READ_BYTES), READ_BYTES)) > 0) {
        answer->length += (size_t)count;
    }
    buffer_free(&body);
    buffer_free(&request);
}

static exit_status report_refusal(json_value answer) {
    json_value kind = json_value_get(answer, "kind");
    buffer text = {};
    error err;
    error_set(&err, "%s", json_value_text(json_value_get(answer, "error"), &text));
    buffer_free(&text);
    bool is_usage = json_value_says(kind, "script") || json_value_says(kind, "usage");
    return report(&err, is_usage ? EXIT_USAGE : EXIT_FAILED);
}

static exit_status take_answer(const arguments *given, const server_call *call, const char *whole,
                               answer_printer *print) {
    const char *gap = strstr(whole, "\r\n\r\n");
    const char *body = gap != nullptr ? gap + 4 : "";
    buffer object = {};
    json_document text = {};
    json_value answer;
    error err;
    exit_status status = EXIT_DONE;
    buffer_printf(&object, *body == '[' ? "{\"items\":%s}" : "%s", body);
    if (!json_read_object(&text, object.data, object.length, &answer, &err)) {
        error_set(&err, "the server ended before it answered; `neap status` shows what was done");
        status = report(&err, EXIT_FAILED);
    } else if (json_value_get(answer, "error").node != 0) {
        status = report_refusal(answer);
    } else {
        if (given->given & FLAG_JSON) fputs(body, stdout);
        if (!(given->given & FLAG_JSON)) print(answer);
        if (call->judge != nullptr) status = call->judge(answer);
    }
    json_document_free(&text);
    buffer_free(&object);
    return status;
}

exit_status call_server(const arguments *given, server_call *call, answer_printer *print) {
    error err;
    exit_status status;
    int fd = -1;
    if (call->name != nullptr && !check_pipeline_name(call->name, strlen(call->name), &err)) {
        status = report(&err, EXIT_USAGE);
    } else if ((fd = reach_server(data_directory_of(given), &err)) < 0) {
        status = report(&err, EXIT_FAILED);
    } else {
        buffer answer = {};
        exchange(fd, call, &answer);
        close(fd);
        status = take_answer(given, call, buffer_text(&answer), print);
        buffer_free(&answer);
    }
    buffer_free(&call->members);
    return status;
}
