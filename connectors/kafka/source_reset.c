// Finds the positions for `neap reset`. The group hears of them when the pipeline next runs.
#include "connectors/kafka/source_parts.h"

enum { RESET_TIMEOUT_MS = 10000 };

static bool note_place(inquiry *ask, const source_terms *terms, kafka_place place, notes *out,
                       error *err) {
    cluster_view view = {};
    bool is_seen = cluster_look(ask, terms, &view, err) &&
                   (view.gap.message[0] == '\0' || error_set(err, "%s", view.gap.message));
    offset_list *found = is_seen ? cluster_find_place(ask, &view, place, err) : nullptr;
    if (found != nullptr) {
        notes_set(out, CLUSTER_NOTE, view.id, strlen(view.id));
        for (int i = 0; i < found->cnt; i++)
            position_note(out, position_of_entry(&found->elems[i]));
        rd_kafka_topic_partition_list_destroy(found);
    }
    cluster_view_free(&view);
    return found != nullptr;
}

bool source_reset(connector_host *host, int64_t to_ms, notes *out, error *err) {
    // To librdkafka, times before the epoch are the names of the ends.
    kafka_place place = {to_ms == RESET_LATEST ? PLACE_LATEST
                         : to_ms < 0           ? PLACE_EARLIEST
                                               : PLACE_TIME,
                         to_ms};
    source_terms terms;
    kafka_client client = {};
    bool is_found = source_terms_read(&terms, host->options, host->format, err) &&
                    kafka_client_open(&client, host->name, RD_KAFKA_CONSUMER,
                                      kafka_configure(host->options, nullptr, nullptr, err), err) &&
                    note_place(&(inquiry){&client, RESET_TIMEOUT_MS}, &terms, place, out, err);
    kafka_client_close(&client);
    source_terms_free(&terms);
    return is_found;
}
