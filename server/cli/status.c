// neap status.
#include <stdio.h>

#include "base/log.h"
#include "cli/client.h"
#include "cli/table.h"

static void add_text(text_table *rows, json_value item, const char *key) {
    buffer text = {};
    table_add(rows, "%s", json_value_text(json_value_get(item, key), &text));
    buffer_free(&text);
}

static void add_number(text_table *rows, json_value item, const char *key) {
    table_add(rows, "%.0f", json_value_number(json_value_get(item, key)));
}

// Sources that count in one unit are added up, unless `only` names one.
static void add_lag(text_table *rows, json_value first, bool only) {
    static const char *const UNITS[] = {"events", "bytes"};
    buffer text = {};
    for (size_t i = 0; i < sizeof UNITS / sizeof *UNITS; i++) {
        double sum = 0;
        for (json_value one = first; one.node != 0; one = json_value_next(one)) {
            if (json_value_says(json_value_get(one, "lag_unit"), UNITS[i])) {
                sum += json_value_number(json_value_get(one, "lag"));
            }
            if (only) break;
        }
        if (sum > 0) buffer_printf(&text, "%s%.0f %s", text.length > 0 ? ", " : "", sum, UNITS[i]);
    }
    table_add(rows, "%s", text.length > 0 ? buffer_text(&text) : "0");
    buffer_free(&text);
}

static void add_pipeline(text_table *rows, json_value one) {
    add_text(rows, one, "name");
    add_text(rows, one, "state");
    add_number(rows, one, "version");
    add_number(rows, one, "in_per_second");
    add_number(rows, one, "out_per_second");
    add_number(rows, one, "events_in");
    add_number(rows, one, "events_out");
    add_number(rows, one, "dead_letters");
    add_lag(rows, json_value_first(json_value_get(one, "sources")), false);
    double waiting = 0;
    for (json_value sink = json_value_first(json_value_get(one, "outboxes")); sink.node != 0;
         sink = json_value_next(sink)) {
        waiting += json_value_number(json_value_get(sink, "waiting"));
    }
    table_add(rows, "%.0f", waiting);
    double latency_ms = json_value_number(json_value_get(one, "latency_ms"));
    table_add(rows, latency_ms < 10000 ? "%.0f ms" : "%.0f s",
              latency_ms < 10000 ? latency_ms : latency_ms / 1000);
    add_number(rows, one, "restarts");
}

// It may quote an event, so it is escaped as in the log. Frees the text.
static void print_note(buffer *text) {
    buffer lines = {};
    log_append_lines(&lines, "", text->data, text->length);
    printf("\n%s", buffer_text(&lines));
    buffer_free(text);
    buffer_free(&lines);
}

static void print_last_error(json_value one) {
    if (!json_value_is(json_value_get(one, "last_error"), JSON_STRING)) return;
    buffer text = {};
    json_value_text(json_value_get(one, "name"), &text);
    buffer_append_text(&text, ": last error, at ");
    json_value_text(json_value_get(one, "last_error_time"), &text);
    buffer_append_text(&text, ": ");
    json_value_text(json_value_get(one, "last_error"), &text);
    print_note(&text);
}

static void print_troubles(json_value pipeline) {
    json_value one = json_value_first(json_value_get(pipeline, "troubles"));
    for (; one.node != 0; one = json_value_next(one)) {
        buffer text = {};
        json_value_text(json_value_get(pipeline, "name"), &text);
        buffer_append_text(&text, ": ");
        json_value_text(json_value_get(one, "name"), &text);
        buffer_append_text(&text, ": ");
        json_value_text(json_value_get(one, "message"), &text);
        print_note(&text);
    }
}

static void print_pipelines(json_value first) {
    text_table rows =
        table_new("NAME STATE VERSION IN/S OUT/S IN OUT DEAD LAG WAITING LATENCY RESTARTS", 2);
    for (json_value one = first; one.node != 0; one = json_value_next(one))
        add_pipeline(&rows, one);
    table_print(&rows);
    for (json_value one = first; one.node != 0; one = json_value_next(one)) {
        print_last_error(one);
        print_troubles(one);
    }
}

static void print_all(json_value answer) {
    print_pipelines(json_value_first(json_value_get(answer, "items")));
}

static void print_outboxes(json_value one) {
    if (one.node == 0) return;
    text_table rows = table_new("SINK STATE DELIVERED WAITING BYTES", 2);
    for (; one.node != 0; one = json_value_next(one)) {
        bool is_failing = json_value_number(json_value_get(one, "failing")) != 0;
        bool is_full = json_value_number(json_value_get(one, "full")) != 0;
        add_text(&rows, one, "name");
        table_add(&rows, "%s%s", is_failing ? "failing" : "working", is_full ? ", full" : "");
        add_number(&rows, one, "delivered");
        add_number(&rows, one, "waiting");
        add_number(&rows, one, "waiting_bytes");
    }
    putchar('\n');
    table_print(&rows);
}

static void print_one(json_value answer) {
    print_pipelines(answer);
    json_value one = json_value_first(json_value_get(answer, "sources"));
    if (one.node == 0) return;
    text_table rows = table_new("SOURCE EVENTS LAG", 1);
    for (; one.node != 0; one = json_value_next(one)) {
        add_text(&rows, one, "name");
        add_number(&rows, one, "events");
        add_lag(&rows, one, true);
    }
    putchar('\n');
    table_print(&rows);
    print_outboxes(json_value_first(json_value_get(answer, "outboxes")));
    one = json_value_first(json_value_get(answer, "steps"));
    if (one.node == 0) return;
    rows = table_new("STEP IN OUT ERRORS", 1);
    for (; one.node != 0; one = json_value_next(one)) {
        add_text(&rows, one, "name");
        add_number(&rows, one, "in");
        add_number(&rows, one, "out");
        add_number(&rows, one, "errors");
    }
    putchar('\n');
    table_print(&rows);
}

exit_status command_status(const arguments *given) {
    const char *name = given->word_count > 0 ? given->words[0] : nullptr;
    return call_server(given, &(server_call){"GET", name}, name != nullptr ? print_one : print_all);
}
