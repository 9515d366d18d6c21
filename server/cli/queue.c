// neap queue: each command works on the store itself, so it needs no server.
#include "queue/queue.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "lib/eid.h"

static bool print(void *context, const char *data, size_t length, error *err) {
    (void)context;
    return (fwrite(data, 1, length, stdout) == length && fflush(stdout) == 0) ||
           error_system(err, "cannot write to stdout");
}

static exit_status finish(store *data, bool done, const error *err) {
    store_close(data);
    return done ? EXIT_DONE : report(err, EXIT_FAILED);
}

static bool check_place(const char *option, const char *text, error *err) {
    return text == nullptr || queue_place(text, 1, true, &(uint64_t){}, err) ||
           error_wrap(err, "%s", option);
}

exit_status command_queue_list(const arguments *given) {
    error err;
    buffer out = {};
    store *data = store_open(data_directory_of(given), STORE_READ, &err);
    bool listed = data != nullptr && queue_list(data, given->given & FLAG_JSON, &out, &err) &&
                  print(nullptr, buffer_text(&out), out.length, &err);
    buffer_free(&out);
    return finish(data, listed, &err);
}

static void print_receipt(const queue_receipt *stored, bool as_json) {
    buffer out = {};
    if (as_json) {
        queue_write_receipt(&out, stored);
    } else {
        buffer_printf(&out, "stored %" PRIu64 " event%s", stored->count,
                      stored->count == 1 ? "" : "s");
    }
    if (!as_json && stored->count > 0) {
        buffer_printf(&out, ", up to %s", eid_format(stored->last_eid, &(eid_text){}));
    }
    puts(buffer_text(&out));
    buffer_free(&out);
}

exit_status command_queue_put(const arguments *given) {
    error err;
    const char *queue = given->words[0];
    if (!queue_check_name(queue, strlen(queue), &err)) return report(&err, EXIT_USAGE);
    queue_receipt stored = {};
    store *data = store_open(data_directory_of(given), STORE_WRITE, &err);
    bool done = data != nullptr && queue_put_stream(data, queue, STDIN_FILENO, &stored, &err);
    if (done || (given->given & FLAG_JSON)) print_receipt(&stored, given->given & FLAG_JSON);
    return finish(data, done, &err);
}

exit_status command_queue_read(const arguments *given) {
    error err;
    queue_range range = {given->start, given->stop,
                         given->given & FLAG_LIMIT ? given->limit : UINT64_MAX,
                         given->given & FLAG_FOLLOW};
    if (!check_place("--start", range.start, &err) || !check_place("--stop", range.stop, &err)) {
        return report(&err, EXIT_USAGE);
    }
    store *data = store_open(data_directory_of(given), STORE_READ, &err);
    return finish(data, data && queue_read(data, given->words[0], &range, print, nullptr, &err),
                  &err);
}

exit_status command_queue_trace(const arguments *given) {
    error err;
    const char *eid = given->words[1];
    if (!eid_bound(eid, true, &(uint64_t){}, &err)) return report(&err, EXIT_USAGE);
    uint64_t limit = given->given & FLAG_LIMIT ? given->limit : QUEUE_TRACED_BY_DEFAULT;
    store *data = store_open(data_directory_of(given), STORE_READ, &err);
    return finish(
        data, data && queue_trace(data, given->words[0], eid, limit, print, nullptr, &err), &err);
}

// Opening for writing would make a data directory that is not there.
static store *open_existing(const char *directory, error *err) {
    store *data = store_open(directory, STORE_READ, err);
    if (data == nullptr) return nullptr;
    store_close(data);
    return store_open(directory, STORE_WRITE, err);
}

exit_status command_queue_trim(const arguments *given) {
    error err;
    if (given->before == nullptr) {
        error_set(&err, "say how far to trim, with --before and an eid, a time or \"latest\"");
    }
    if (given->before == nullptr || !check_place("--before", given->before, &err)) {
        return report(&err, EXIT_USAGE);
    }
    uint64_t count = 0;
    store *data = open_existing(data_directory_of(given), &err);
    bool done = data != nullptr && queue_trim(data, given->words[0], given->before,
                                              given->given & FLAG_FORCE, &count, &err);
    if (done && (given->given & FLAG_JSON)) {
        printf("{\"trimmed\":%" PRIu64 "}\n", count);
    } else if (done) {
        printf("trimmed %" PRIu64 " event%s\n", count, count == 1 ? "" : "s");
    }
    return finish(data, done, &err);
}
