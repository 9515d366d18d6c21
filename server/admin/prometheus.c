#include "admin/prometheus.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "store/census.h"

typedef struct family {
    const char *name;
    const char *type;
    const char *help;
    const char *key;                     // in the report, or in each item of its `list`
    double (*figure)(const tenant *one); // for what is not in the report
    const char *list;
} family;

static double version_of(const tenant *one) {
    return (double)one->version;
}

static double health_of(const tenant *one) {
    return tenant_is_healthy(one);
}

static double restarts_of(const tenant *one) {
    return one->restarts;
}

static double latency_of(const tenant *one) {
    return (double)tenant_latency_ms(one) / 1000;
}

static double stored_rows_of(const tenant *one) {
    return (double)state_size_of(&one->owner->census.sizes, one->name).rows;
}

static double stored_bytes_of(const tenant *one) {
    return (double)state_size_of(&one->owner->census.sizes, one->name).bytes;
}

static const family CENSUS_FAMILIES[] = {
    {"neap_state_stored_bytes", "gauge", "Keyed state in the store.", nullptr, stored_bytes_of},
    {"neap_state_stored_rows", "gauge", "Rows of keyed state in the store.", nullptr,
     stored_rows_of},
};

static const family FAMILIES[] = {
    {"neap_pipeline_version", "gauge", "The script's current version.", nullptr, version_of},
    {"neap_pipeline_healthy", "gauge", "0 if it is stalled, restarting or failed.", nullptr,
     health_of},
    {"neap_restarts_total", "counter", "Restarts after a failure.", nullptr, restarts_of},
    {"neap_latency_seconds", "gauge", "Age of the earliest source time that is not yet committed.",
     nullptr, latency_of},
    {"neap_events_in_total", "counter", "Events read from sources.", "events_in"},
    {"neap_events_out_total", "counter", "Events given to sinks.", "events_out"},
    {"neap_dead_letters_total", "counter", "Events that became dead letters.", "dead_letters"},
    {"neap_checkpoints_total", "counter", "Checkpoints committed.", "checkpoints"},
    {"neap_checkpoint_seconds_total", "counter", "Time spent on checkpoints.",
     "checkpoint_seconds"},
    {"neap_last_checkpoint_duration_seconds", "gauge", "Time that the last checkpoint took.",
     "last_checkpoint_seconds"},
    {"neap_state_cached_bytes", "gauge", "Keyed state held in memory.", "state_cached_bytes"},
    {"neap_state_cached_rows", "gauge", "Rows of keyed state held in memory.", "state_cached_rows"},
    {"neap_script_memory_bytes", "gauge", "Memory of the script's VMs.", "script_bytes"},
    {"neap_step_events_in_total", "counter", "Events that entered a step.", "in", nullptr, "steps"},
    {"neap_step_events_out_total", "counter", "Events that left a step.", "out", nullptr, "steps"},
    {"neap_step_errors_total", "counter", "Events that failed in a step.", "errors", nullptr,
     "steps"},
    {"neap_source_events_total", "counter", "Events read from a source.", "events", nullptr,
     "sources"},
    {"neap_source_lag", "gauge", "What a source has yet to read.", "lag", nullptr, "sources"},
    {"neap_outbox_delivered_total", "counter",
     "Events that a remote sink has delivered or refused.", "delivered", nullptr, "outboxes"},
    {"neap_outbox_events", "gauge", "Events that wait for a remote sink.", "waiting", nullptr,
     "outboxes"},
    {"neap_outbox_bytes", "gauge", "Their size before compression.", "waiting_bytes", nullptr,
     "outboxes"},
    {"neap_outbox_full", "gauge", "1 while a sink's buffer holds the sources back.", "full",
     nullptr, "outboxes"},
    {"neap_outbox_failing", "gauge", "1 while a remote sink cannot deliver.", "failing", nullptr,
     "outboxes"},
};

static void write_escaped(buffer *out, const char *text, bool is_quoted) {
    for (; *text != '\0'; text++) {
        if (*text == '\\' || *text == '\n' || (is_quoted && *text == '"')) {
            buffer_append_byte(out, '\\');
        }
        buffer_append_byte(out, *text == '\n' ? 'n' : *text);
    }
}

void prometheus_write_header(buffer *out, const char *name, const char *type, const char *help) {
    buffer_printf(out, "# HELP %s ", name);
    write_escaped(out, help, false);
    buffer_printf(out, "\n# TYPE %s %s\n", name, type);
}

void prometheus_end_sample(buffer *out, double value) {
    buffer_append_text(out, "} ");
    if (isfinite(value)) {
        out->length += number_format(buffer_reserve(out, NUMBER_TEXT_MAX), value);
    } else {
        buffer_append_text(out, "NaN");
    }
    buffer_append_byte(out, '\n');
}

static void write_label(buffer *out, const char *name, json_value item, const char *key) {
    buffer text = {};
    buffer_printf(out, ",%s=\"", name);
    write_escaped(out, json_value_text(json_value_get(item, key), &text), true);
    buffer_append_byte(out, '"');
    buffer_free(&text);
}

// Steps may share a name, so each also has its number.
static void write_items(buffer *out, const family *kind, const tenant *one) {
    json_value item = json_value_first(json_value_get(one->report, kind->list));
    for (size_t number = 1; item.node != 0; item = json_value_next(item), number++) {
        json_value figure = json_value_get(item, kind->key);
        if (figure.node == 0 || json_value_is(figure, JSON_NULL)) continue;
        buffer_printf(out, "%s{pipeline=\"%s\"", kind->name, one->name);
        if (strcmp(kind->list, "steps") == 0) {
            write_label(out, "step", item, "name");
            buffer_printf(out, ",number=\"%zu\"", number);
        } else {
            write_label(out, strcmp(kind->list, "sources") == 0 ? "source" : "sink", item, "name");
        }
        if (strcmp(kind->key, "lag") == 0) write_label(out, "unit", item, "lag_unit");
        prometheus_end_sample(out, json_value_number(figure));
    }
}

static void write_family(buffer *out, const family *kind, const supervisor *owner) {
    const tenant *one;
    prometheus_write_header(out, kind->name, kind->type, kind->help);
    TAILQ_FOREACH (one, &owner->tenants, link) {
        if (one->version == 0) continue;
        if (kind->list != nullptr) {
            write_items(out, kind, one);
            continue;
        }
        buffer_printf(out, "%s{pipeline=\"%s\"", kind->name, one->name);
        prometheus_end_sample(out, kind->key ? tenant_figure(one, kind->key) : kind->figure(one));
    }
}

static void write_states(buffer *out, const supervisor *owner) {
    const tenant *one;
    prometheus_write_header(out, "neap_pipeline_state", "gauge", "1 for the state that it is in.");
    TAILQ_FOREACH (one, &owner->tenants, link) {
        for (tenant_state state = 0; one->version != 0 && state < TENANT_STATE_COUNT; state++) {
            buffer_printf(out, "neap_pipeline_state{pipeline=\"%s\",state=\"%s\"", one->name,
                          TENANT_STATE_NAMES[state]);
            prometheus_end_sample(out, state == tenant_shown_state(one));
        }
    }
}

static void write_store_size(buffer *out, const supervisor *owner) {
    static const char *const FILES[] = {"neap.db", "neap.db-wal"};
    prometheus_write_header(out, "neap_store_bytes", "gauge", "Size of the store's files.");
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        char *path = text_format("%s/%s", owner->directory, FILES[i]);
        struct stat status;
        buffer_printf(out, "neap_store_bytes{file=\"%s\"", FILES[i]);
        prometheus_end_sample(out, stat(path, &status) == 0 ? (double)status.st_size : 0);
        free(path);
    }
}

void prometheus_write(buffer *out, const supervisor *owner) {
    write_states(out, owner);
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) write_family(out, &FAMILIES[i], owner);
    for (size_t i = 0; owner->census.has_sizes && i < COUNT_OF(CENSUS_FAMILIES); i++) {
        write_family(out, &CENSUS_FAMILIES[i], owner);
    }
    write_store_size(out, owner);
    prometheus_write_scripts(out, owner);
}
