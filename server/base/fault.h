// Named places at which a test can kill the process: NEAP_FAULT=name:N sends SIGKILL at the Nth
// pass. Any thread may call. The crash tests read this list and try every entry.
#pragma once

#include "base/error.h"

#define FAULT_POINTS(X)                                 \
    X(FAULT_STORE_DRAFTED, "store.drafted")             \
    X(FAULT_STORE_CREATED, "store.created")             \
    X(FAULT_BATCH_READ, "batch.read")                   \
    X(FAULT_BATCH_BETWEEN_SINKS, "batch.between_sinks") \
    X(FAULT_BATCH_DELIVERED, "batch.delivered")         \
    X(FAULT_STATE_SPILLED, "state.spilled")             \
    X(FAULT_FILE_OPENED, "file.opened")                 \
    X(FAULT_FILE_CLAIMED, "file.claimed")               \
    X(FAULT_FILE_CUT, "file.cut")                       \
    X(FAULT_FILE_WRITTEN, "file.written")               \
    X(FAULT_FILE_ENDED, "file.ended")                   \
    X(FAULT_FILE_FINISHED, "file.finished")             \
    X(FAULT_FILE_RENAMED, "file.renamed")               \
    X(FAULT_FILE_TIDIED, "file.tidied")                 \
    X(FAULT_OUTBOX_CONNECTED, "outbox.connected")       \
    X(FAULT_OUTBOX_REFUSED, "outbox.refused")           \
    X(FAULT_OUTBOX_BURIED, "outbox.buried")             \
    X(FAULT_OUTBOX_SENT, "outbox.sent")                 \
    X(FAULT_OUTBOX_PUBLISHED, "outbox.published")       \
    X(FAULT_OUTBOX_TRIMMED, "outbox.trimmed")           \
    X(FAULT_CHECKPOINT_PREPARED, "checkpoint.prepared") \
    X(FAULT_CHECKPOINT_SYNCED, "checkpoint.synced")     \
    X(FAULT_CHECKPOINT_WRITTEN, "checkpoint.written")   \
    X(FAULT_CHECKPOINT_COMMITTED, "checkpoint.committed")

#define FAULT_CONSTANT(constant, name) constant,
typedef enum fault_point { FAULT_POINTS(FAULT_CONSTANT) FAULT_POINT_COUNT } fault_point;

// Takes the value of NEAP_FAULT. Call before any thread starts.
bool fault_arm(const char *setting, error *err);
void fault_pass(fault_point point);
