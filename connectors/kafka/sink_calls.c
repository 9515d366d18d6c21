// The sink's calls that wait for a broker.
#include "connectors/kafka/sink_parts.h"

enum { FIRST_SLICE_MS = 1000, LONGEST_SLICE_MS = 4000, RETRY_PAUSE_MS = 50 };

int patience_slice(patience *self) {
    self->slice_ms = self->slice_ms == 0 ? FIRST_SLICE_MS : 2 * self->slice_ms;
    if (self->slice_ms > LONGEST_SLICE_MS) self->slice_ms = LONGEST_SLICE_MS;
    return self->slice_ms;
}

bool kafka_keep_waiting(kafka_sink *self, rd_kafka_resp_err_t code, error *err) {
    kafka_client_explain(&self->client, code, err);
    if (self->host->is_stopping) return false;
    // A slow answer alone is no trouble until it has been missed for some seconds.
    if (kafka_client_cause(&self->client) != RD_KAFKA_RESP_ERR_NO_ERROR || ++self->silences > 1) {
        self->host->report_trouble(self->host, err->message);
    }
    return true;
}

// Takes the outcome of a call. Returns whether to make it again; if not, `*succeeded` is set.
static bool must_repeat(kafka_sink *self, rd_kafka_error_t *outcome, const char *action,
                        bool *succeeded, error *err) {
    *succeeded = outcome == nullptr;
    if (outcome == nullptr) {
        self->silences = 0;
        return false;
    }
    rd_kafka_resp_err_t code = rd_kafka_error_code(outcome);
    // A conflict is with an earlier call that timed out, and lasts until that one is made again.
    bool is_retriable = rd_kafka_error_is_retriable(outcome) && code != RD_KAFKA_RESP_ERR__CONFLICT;
    if (kafka_is_refusal(code)) {
        error_set(err,
                  "cannot %s: %s; it needs rights to the transactional id and the group \"%s\"",
                  action, rd_kafka_err2str(code), self->id);
    } else {
        error_set(err, "cannot %s: %s", action, rd_kafka_error_string(outcome));
    }
    rd_kafka_error_destroy(outcome);
    if (is_retriable) rd_kafka_poll(self->client.handle, RETRY_PAUSE_MS);
    return is_retriable && kafka_keep_waiting(self, code, err);
}

bool kafka_call(kafka_sink *self, transaction_call *call, const char *action, error *err) {
    patience waiting = {};
    bool succeeded;
    while (must_repeat(self, call(self->client.handle, patience_slice(&waiting)), action,
                       &succeeded, err)) {
    }
    return succeeded;
}

rd_kafka_error_t *kafka_offer_number(kafka_sink *self, int timeout_ms) {
    return rd_kafka_send_offsets_to_transaction(self->client.handle, self->number, self->group,
                                                timeout_ms);
}

bool kafka_store_number(kafka_sink *self, const char *topic, uint64_t number, error *err) {
    if (self->number != nullptr) rd_kafka_topic_partition_list_destroy(self->number);
    self->number = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(self->number, topic, 0)->offset = (int64_t)number;
    patience waiting = {};
    bool succeeded;
    while (must_repeat(self, kafka_offer_number(self, patience_slice(&waiting)),
                       "add the outbox's number to the transaction", &succeeded, err)) {
        // The topic may have been deleted, which only a new connection finds out.
        if (waiting.slice_ms == LONGEST_SLICE_MS) break;
    }
    return succeeded;
}

static rd_kafka_resp_err_t read_number(rd_kafka_event_t *answer, uint64_t *number) {
    if (rd_kafka_event_error(answer) != 0) return rd_kafka_event_error(answer);
    const rd_kafka_group_result_t *group = *rd_kafka_ListConsumerGroupOffsets_result_groups(
        rd_kafka_event_ListConsumerGroupOffsets_result(answer), &(size_t){});
    if (rd_kafka_group_result_error(group) != nullptr) {
        return rd_kafka_error_code(rd_kafka_group_result_error(group));
    }
    const rd_kafka_topic_partition_list_t *offsets = rd_kafka_group_result_partitions(group);
    for (int i = 0; offsets != nullptr && i < offsets->cnt; i++) {
        if (offsets->elems[i].err != 0) return offsets->elems[i].err;
        if (offsets->elems[i].offset > (int64_t)*number) *number = offsets->elems[i].offset;
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

// It asks about all topics, since each transaction has used one of its own.
static rd_kafka_resp_err_t ask_for_number(kafka_sink *self, uint64_t *number, int timeout_ms) {
    rd_kafka_t *handle = self->client.handle;
    rd_kafka_AdminOptions_t *settings =
        rd_kafka_AdminOptions_new(handle, RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS);
    rd_kafka_AdminOptions_set_request_timeout(settings, timeout_ms, nullptr, 0);
    rd_kafka_error_destroy(rd_kafka_AdminOptions_set_require_stable_offsets(settings, true));
    rd_kafka_ListConsumerGroupOffsets_t *request =
        rd_kafka_ListConsumerGroupOffsets_new(self->id, nullptr);
    rd_kafka_queue_t *answers = rd_kafka_queue_new(handle);
    rd_kafka_ListConsumerGroupOffsets(handle, &request, 1, settings, answers);
    rd_kafka_event_t *answer = rd_kafka_queue_poll(answers, -1);
    rd_kafka_resp_err_t code = read_number(answer, number);
    rd_kafka_event_destroy(answer);
    rd_kafka_queue_destroy(answers);
    rd_kafka_ListConsumerGroupOffsets_destroy(request);
    rd_kafka_AdminOptions_destroy(settings);
    return code;
}

bool kafka_fetch_number(kafka_sink *self, uint64_t *number, error *err) {
    patience waiting = {};
    rd_kafka_resp_err_t code;
    while ((code = ask_for_number(self, number, patience_slice(&waiting))) != 0) {
        if (kafka_is_refusal(code)) {
            return error_set(err, "cannot read the offsets of the group \"%s\": %s", self->id,
                             rd_kafka_err2str(code));
        }
        if (!kafka_keep_waiting(self, code, err)) return false;
        rd_kafka_poll(self->client.handle, 4 * RETRY_PAUSE_MS);
    }
    return true;
}

// After one record has failed, librdkafka may hold the others until they time out.
bool kafka_flush(kafka_sink *self, error *err) {
    enum { LOOK_MS = 20, LOOKS_PER_SLICE = FIRST_SLICE_MS / LOOK_MS };
    rd_kafka_t *handle = self->client.handle;
    for (unsigned looks = 1; rd_kafka_flush(handle, LOOK_MS) != 0 && self->failed.length == 0;
         looks++) {
        char reason[512];
        if (rd_kafka_fatal_error(handle, reason, sizeof reason) != 0)
            return error_set(err, "%s", reason);
        if (looks % LOOKS_PER_SLICE == 0 &&
            !kafka_keep_waiting(self, RD_KAFKA_RESP_ERR__TIMED_OUT, err))
            return false;
    }
    return true;
}
