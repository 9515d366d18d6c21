#include "connectors/kafka/source_group.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/memory.h"
#include "store/queues.h"

// An instance id is "neap-PIPELINE-SOURCE", and the sources of a pipeline share this much of it.
enum { PIPELINE_PART_BYTES = 5 + 16 };

static uint64_t mix(uint64_t hash, const char *text) {
    return XXH3_64bits_withSeed(text, strlen(text), hash);
}

void group_init(kafka_group *self, const connector_host *host) {
    char machine[HOST_NAME_MAX + 1] = "";
    gethostname(machine, sizeof machine - 1);
    char *directory =
        host->store != nullptr ? realpath(store_directory(host->store), nullptr) : nullptr;
    uint64_t pipeline = mix(mix(mix(0, machine), directory ? directory : ""), host->pipeline);
    free(directory);
    *self = (kafka_group){
        .name = text_copy(option_text(host->options, "group", host->pipeline)),
        .instance = text_format("neap-%016" PRIx64 "-%016" PRIx64, pipeline, mix(0, host->name)),
    };
}

void group_free(kafka_group *self) {
    free(self->name);
    free(self->instance);
    buffer_free(&self->topics);
}

static void on_rebalance(rd_kafka_t *handle, rd_kafka_resp_err_t event, offset_list *partitions,
                         void *opaque) {
    (void)partitions;
    kafka_group *self = ((kafka_client *)opaque)->owner;
    self->is_seated = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    self->has_changed |= self->is_seated;
    offset_list *nothing = rd_kafka_topic_partition_list_new(0);
    rd_kafka_assign(handle, self->is_seated ? nothing : nullptr);
    rd_kafka_topic_partition_list_destroy(nothing);
}

rd_kafka_conf_t *group_configure(const kafka_group *self, const options *given, error *err) {
    // The least that brokers allow by default. A lost seat interrupts no reading.
    static const kafka_setting DEFAULTS[] = {
        {"session.timeout.ms", "6000"}, {"heartbeat.interval.ms", "1000"}, {}};
    const kafka_setting fixed[] = {{"group.id", self->name},
                                   {"group.instance.id", self->instance},
                                   {"partition.assignment.strategy", "range"},
                                   {"enable.auto.commit", "false"},
                                   {}};
    rd_kafka_conf_t *conf = kafka_configure(given, DEFAULTS, fixed, err);
    if (conf != nullptr) rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    return conf;
}

void group_join(kafka_group *self, rd_kafka_t *handle, const offset_list *partitions) {
    offset_list *topics = rd_kafka_topic_partition_list_new(0);
    for (int i = 0; i < partitions->cnt; i++) {
        if (partitions->elems[i].partition > 0) continue;
        rd_kafka_topic_partition_list_add(topics, partitions->elems[i].topic,
                                          RD_KAFKA_PARTITION_UA);
    }
    rd_kafka_topic_partition_list_sort(topics, nullptr, nullptr);
    buffer names = {};
    for (int i = 0; i < topics->cnt; i++) buffer_printf(&names, "%s ", topics->elems[i].topic);
    if (topics->cnt > 0 && strcmp(buffer_text(&names), buffer_text(&self->topics)) != 0) {
        rd_kafka_subscribe(handle, topics);
        self->topics.length = 0;
        buffer_append(&self->topics, names.data, names.length);
    }
    buffer_free(&names);
    rd_kafka_topic_partition_list_destroy(topics);
}

// Closing alone would keep a static member's seat until its session times out.
void group_leave(kafka_group *self, rd_kafka_t *handle) {
    if (self->topics.length == 0) return;
    self->topics.length = 0;
    rd_kafka_unsubscribe(handle);
    group_serve(self, handle);
    self->is_seated = false;
}

bool group_serve(kafka_group *self, rd_kafka_t *handle) {
    for (rd_kafka_message_t *news; (news = rd_kafka_consumer_poll(handle, 0)) != nullptr;) {
        self->complaint_code = news->err;
        error_set(&self->complaint, "%s", rd_kafka_message_errstr(news));
        rd_kafka_message_destroy(news);
    }
    return rd_kafka_fatal_error(handle, nullptr, 0) != RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID;
}

static void read_roll(const kafka_group *self, const rd_kafka_ConsumerGroupDescription_t *group,
                      group_roll *out) {
    for (size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(group); i++) {
        const rd_kafka_MemberDescription_t *one =
            rd_kafka_ConsumerGroupDescription_member(group, i);
        const char *instance = rd_kafka_MemberDescription_group_instance_id(one);
        if (instance != nullptr && strncmp(instance, self->instance, PIPELINE_PART_BYTES) == 0) {
            out->has_us |= strcmp(instance, self->instance) == 0;
            continue;
        }
        out->must_yield |= instance == nullptr ||
                           strncmp(instance, "neap-", strlen("neap-")) != 0 ||
                           strcmp(instance, self->instance) < 0;
        error_set(&out->stranger,
                  "the group \"%s\" has another member (client \"%s\" at %s), and both would read "
                  "every record; stop that one, give this one another `group`, or share the work "
                  "with neap.pipeline{cluster = ...}",
                  self->name, rd_kafka_MemberDescription_client_id(one),
                  rd_kafka_MemberDescription_host(one));
    }
}

// Gives the answer's code, and with none the answer, which the caller destroys.
static rd_kafka_resp_err_t await_answer(inquiry *ask, rd_kafka_queue_t *answers,
                                        rd_kafka_event_t **out) {
    *out = rd_kafka_queue_poll(answers, ask->timeout_ms);
    rd_kafka_queue_destroy(answers);
    return *out != nullptr ? rd_kafka_event_error(*out) : RD_KAFKA_RESP_ERR__TIMED_OUT;
}

bool group_call_roll(const kafka_group *self, inquiry *ask, group_roll *out, error *err) {
    rd_kafka_t *handle = ask->client->handle;
    rd_kafka_queue_t *answers = rd_kafka_queue_new(handle);
    rd_kafka_AdminOptions_t *terms = rd_kafka_AdminOptions_new(handle, RD_KAFKA_ADMIN_OP_ANY);
    rd_kafka_AdminOptions_set_request_timeout(terms, ask->timeout_ms, nullptr, 0);
    rd_kafka_DescribeConsumerGroups(handle, (const char *[]){self->name}, 1, terms, answers);
    rd_kafka_AdminOptions_destroy(terms);
    rd_kafka_event_t *answer;
    rd_kafka_resp_err_t code = await_answer(ask, answers, &answer);
    *out = (group_roll){};
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        const rd_kafka_ConsumerGroupDescription_t *group =
            rd_kafka_DescribeConsumerGroups_result_groups(
                rd_kafka_event_DescribeConsumerGroups_result(answer), &(size_t){})[0];
        code = rd_kafka_error_code(rd_kafka_ConsumerGroupDescription_error(group));
        read_roll(self, group, out);
    }
    rd_kafka_event_destroy(answer);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR || code == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND ||
           inquiry_fail(ask, code, err);
}

static bool check_list(inquiry *ask, rd_kafka_resp_err_t code, const offset_list *list,
                       error *err) {
    for (int i = 0; code == RD_KAFKA_RESP_ERR_NO_ERROR && list != nullptr && i < list->cnt; i++) {
        code = list->elems[i].err;
    }
    return code == RD_KAFKA_RESP_ERR_NO_ERROR || inquiry_fail(ask, code, err);
}

bool group_read_offsets(inquiry *ask, offset_list *list, error *err) {
    return check_list(ask, rd_kafka_committed(ask->client->handle, list, ask->timeout_ms), list,
                      err);
}

bool group_write_offsets(inquiry *ask, const offset_list *list, error *err) {
    rd_kafka_queue_t *answers = rd_kafka_queue_new(ask->client->handle);
    rd_kafka_commit_queue(ask->client->handle, list, answers, nullptr, nullptr);
    rd_kafka_event_t *answer;
    rd_kafka_resp_err_t code = await_answer(ask, answers, &answer);
    bool is_written =
        check_list(ask, code, answer ? rd_kafka_event_topic_partition_list(answer) : nullptr, err);
    rd_kafka_event_destroy(answer);
    return is_written;
}
