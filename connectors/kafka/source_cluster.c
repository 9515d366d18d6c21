#include "connectors/kafka/source_cluster.h"

#include <stdlib.h>

#include "base/memory.h"

bool inquiry_fail(inquiry *self, rd_kafka_resp_err_t code, error *err) {
    self->code = code;
    return kafka_client_explain(self->client, code, err);
}

static void note_gap(cluster_view *view, const char *topic, rd_kafka_resp_err_t code) {
    if (view->gap.message[0] != '\0') return;
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
        error_set(&view->gap, "the topic \"%s\" does not exist; create it, or check its name",
                  topic);
    } else {
        error_set(&view->gap, "cannot read the topic \"%s\": %s", topic, rd_kafka_err2str(code));
    }
}

// Asks for one topic, or with NULL for all that the patterns match.
static bool list_topics(inquiry *self, const source_terms *terms, const char *name,
                        cluster_view *out, error *err) {
    rd_kafka_t *handle = self->client->handle;
    rd_kafka_topic_t *only = name != nullptr ? rd_kafka_topic_new(handle, name, nullptr) : nullptr;
    const rd_kafka_metadata_t *found = nullptr;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(handle, name == nullptr, only, &found, self->timeout_ms);
    if (only != nullptr) rd_kafka_topic_destroy(only);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return inquiry_fail(self, code, err);
    for (const rd_kafka_metadata_topic_t *topic = found->topics;
         topic < found->topics + found->topic_cnt; topic++) {
        if (name == nullptr &&
            (source_terms_name(terms, topic->topic) || !source_terms_want(terms, topic->topic))) {
            continue;
        }
        if (topic->err == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE) {
            code = topic->err; // it is being made
        } else if (topic->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
            note_gap(out, topic->topic, topic->err);
        } else if (topic->partition_cnt > 0) {
            rd_kafka_topic_partition_list_add_range(out->firsts, topic->topic, 0,
                                                    topic->partition_cnt - 1);
        }
    }
    rd_kafka_metadata_destroy(found);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR || inquiry_fail(self, code, err);
}

bool cluster_find_offsets(inquiry *self, offset_list *list, int64_t time_ms, error *err) {
    if (list->cnt == 0) return true;
    for (int i = 0; i < list->cnt; i++) list->elems[i].offset = time_ms;
    rd_kafka_resp_err_t code =
        rd_kafka_offsets_for_times(self->client->handle, list, self->timeout_ms);
    for (int i = 0; code == RD_KAFKA_RESP_ERR_NO_ERROR && i < list->cnt; i++) {
        code = list->elems[i].err;
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR && time_ms < 0 && list->elems[i].offset < 0)
            code = RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE;
    }
    return code == RD_KAFKA_RESP_ERR_NO_ERROR || inquiry_fail(self, code, err);
}

bool cluster_look(inquiry *self, const source_terms *terms, cluster_view *out, error *err) {
    out->firsts = rd_kafka_topic_partition_list_new(0);
    if (terms->has_patterns && !list_topics(self, terms, nullptr, out, err)) return false;
    for (const topic_choice *one = terms->topics; one < terms->topics + terms->topic_count; one++) {
        bool is_repeated = rd_kafka_topic_partition_list_find(out->firsts, one->text, 0) != nullptr;
        if (one->pattern != nullptr || is_repeated) continue;
        if (!list_topics(self, terms, one->text, out, err)) return false;
    }
    char *id = rd_kafka_clusterid(self->client->handle, 0);
    out->id = text_copy(id != nullptr ? id : "");
    rd_kafka_mem_free(self->client->handle, id);
    out->ends = rd_kafka_topic_partition_list_copy(out->firsts);
    return cluster_find_offsets(self, out->ends, RD_KAFKA_OFFSET_END, err);
}

void cluster_view_free(cluster_view *self) {
    free(self->id);
    if (self->firsts != nullptr) rd_kafka_topic_partition_list_destroy(self->firsts);
    if (self->ends != nullptr) rd_kafka_topic_partition_list_destroy(self->ends);
}

offset_list *cluster_find_place(inquiry *self, cluster_view *view, kafka_place place, error *err) {
    if (!cluster_find_offsets(self, view->firsts, RD_KAFKA_OFFSET_BEGINNING, err)) return nullptr;
    offset_list *found = rd_kafka_topic_partition_list_copy(view->firsts);
    if (place.kind == PLACE_TIME && !cluster_find_offsets(self, found, place.value, err)) {
        rd_kafka_topic_partition_list_destroy(found);
        return nullptr;
    }
    for (int i = 0; i < found->cnt; i++) {
        int64_t first = view->firsts->elems[i].offset;
        int64_t end = view->ends->elems[i].offset;
        int64_t offset = place.kind == PLACE_OFFSET ? place.value : found->elems[i].offset;
        if (place.kind == PLACE_LATEST || offset < 0 || offset > end) offset = end;
        found->elems[i].offset = offset > first ? offset : first;
    }
    return found;
}
