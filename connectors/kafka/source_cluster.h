// Questions to the cluster. Each blocks until it has an answer, or for the inquiry's timeout.
#pragma once

#include "connectors/kafka/client.h"
#include "connectors/kafka/source_terms.h"

typedef rd_kafka_topic_partition_list_t offset_list;

// The note that says which cluster the positions belong to.
#define CLUSTER_NOTE "cluster"

typedef struct inquiry {
    kafka_client *client;
    int timeout_ms;
    rd_kafka_resp_err_t code; // of the last failure
} inquiry;

// Keeps the code, explains it, and returns false.
bool inquiry_fail(inquiry *self, rd_kafka_resp_err_t code, error *err);

// The partitions that the source reads, and where each begins and ends, in the same order.
typedef struct cluster_view {
    char *id;
    offset_list *firsts;
    offset_list *ends; // up to the first open transaction, under read_committed
    error gap;         // the first named topic that cannot be read, or ""
} cluster_view;

// Fills a zeroed view, apart from the offsets of `firsts`. Free it even after a failure.
bool cluster_look(inquiry *self, const source_terms *terms, cluster_view *out, error *err);
void cluster_view_free(cluster_view *self);
// Sets each offset in the list: to that of the first record at or after a time, which may be none
// (below 0), or for RD_KAFKA_OFFSET_BEGINNING and RD_KAFKA_OFFSET_END to that end.
bool cluster_find_offsets(inquiry *self, offset_list *list, int64_t time_ms, error *err);
// Fills in the view's `firsts`, and gives a list like them with the place in each partition.
offset_list *cluster_find_place(inquiry *self, cluster_view *view, kafka_place place, error *err);
