// The source's seat in its consumer group. It reads every partition whatever it is assigned. The
// seat lets Kafka's tools show it with its lag, and lets a second instance see that it is second.
// One thread uses it.
#pragma once

#include "connectors/kafka/source_cluster.h"

typedef struct kafka_group {
    char *name;
    char *instance; // the same after a crash, so that the dead process's seat is taken over at once
    buffer topics;  // subscribed to
    bool is_seated; // the group has finished rebalancing, and takes commits
    bool has_changed; // it has rebalanced since the caller cleared this
    error complaint;  // librdkafka's last, or ""
    rd_kafka_resp_err_t complaint_code;
} kafka_group;

void group_init(kafka_group *self, const connector_host *host);
void group_free(kafka_group *self);
// For a client whose `owner` is then this group.
rd_kafka_conf_t *group_configure(const kafka_group *self, const options *given, error *err);

// Subscribes to the topics of these partitions, unless it already has.
void group_join(kafka_group *self, rd_kafka_t *handle, const offset_list *partitions);
void group_leave(kafka_group *self, rd_kafka_t *handle);
// Serves rebalances. False if another process has taken the seat.
bool group_serve(kafka_group *self, rd_kafka_t *handle);

typedef struct group_roll {
    bool has_us;
    bool must_yield; // of instances that join at once, all but one must
    error stranger;  // a message about a member of another pipeline or program, or ""
} group_roll;

bool group_call_roll(const kafka_group *self, inquiry *ask, group_roll *out, error *err);
// Sets each offset to the group's, or below 0.
bool group_read_offsets(inquiry *ask, offset_list *list, error *err);
bool group_write_offsets(inquiry *ask, const offset_list *list, error *err);
