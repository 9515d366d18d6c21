#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "cli/client.h"
#include "store/letters.h"

exit_status command_dead_list(const arguments *given) {
    error err;
    store *data = open_pipeline_data(given, &err);
    bool listed =
        data != nullptr && store_list_letters(data, given->words[0], print_bytes, nullptr, &err);
    store_close(data);
    return listed ? EXIT_DONE : report(&err, EXIT_FAILED);
}

static bool read_ids(const arguments *given, int64_t *ids, error *err) {
    for (size_t i = 1; i < given->word_count; i++) {
        if (!letter_id_parse(given->words[i], &ids[i - 1], err)) return false;
    }
    return true;
}

// Opening it for writing alone would make a data directory where there is none.
static bool drop(const arguments *given, const int64_t *ids, uint64_t *dropped, error *err) {
    store *known = open_pipeline_data(given, err);
    store *data =
        known != nullptr ? store_open(data_directory_of(given), STORE_WRITE, err) : nullptr;
    store_close(known);
    bool done = data != nullptr &&
                store_drop_letters(data, given->words[0], ids, given->word_count - 1, dropped, err);
    store_close(data);
    return done;
}

exit_status command_dead_drop(const arguments *given) {
    error err;
    uint64_t dropped = 0;
    int64_t *ids = memory_zeroed(given->word_count, sizeof *ids);
    exit_status status = !read_ids(given, ids, &err)         ? EXIT_USAGE
                         : !drop(given, ids, &dropped, &err) ? EXIT_FAILED
                                                             : EXIT_DONE;
    free(ids);
    if (status != EXIT_DONE) return report(&err, status);
    if (given->given & FLAG_JSON) {
        printf("{\"dropped\":%" PRIu64 "}\n", dropped);
    } else {
        printf("dropped %" PRIu64 " dead letter%s\n", dropped, dropped == 1 ? "" : "s");
    }
    return EXIT_DONE;
}

static void print_replay(json_value answer) {
    double count = json_value_number(json_value_get(answer, "replayed"));
    printf("replayed %.0f dead letter%s, of which %.0f failed again\n", count,
           count == 1 ? "" : "s", json_value_number(json_value_get(answer, "failed_again")));
    buffer text = {};
    json_value reason = json_value_first(json_value_get(answer, "reasons"));
    for (; reason.node != 0; reason = json_value_next(reason)) {
        text.length = 0;
        log_printf(LOG_WARN, "%s", json_value_text(reason, &text));
    }
    buffer_free(&text);
}

static exit_status judge_replay(json_value answer) {
    bool are_left = json_value_number(json_value_get(answer, "failed_again")) > 0 ||
                    json_value_number(json_value_get(answer, "kept")) > 0;
    return are_left ? EXIT_DEAD_LETTERS : EXIT_DONE;
}

exit_status command_dead_replay(const arguments *given) {
    server_call call = {"POST", given->words[0], "/dead/replay", judge_replay};
    if (given->given & FLAG_FORCE) buffer_append_text(&call.members, ",\"force\":true");
    return call_server(given, &call, print_replay);
}
