// What the engine asks of a connector, and what it offers in return.
//
// Workers read and write for themselves, so an event's bytes stay in one core's cache from the read
// to the write, and a source that nobody has room for is simply not read. The libuv loop watches
// for new input and wakes them. Each function below says which thread calls it.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <uv.h>

#include "base/error.h"
#include "base/notes.h"
#include "codec/batch.h"
#include "codec/format.h"
#include "connectors/options.h"

typedef enum ruling {
    RULING_ACCEPTED,
    RULING_REFUSED,
    RULING_FAILED, // the script raised an error, or passed its `timeout` or `memory`
    RULING_BROKEN, // `read` must fail at once, with this error
} ruling;

// The engine's side of one source or sink. It outlives the connector.
typedef struct connector_host connector_host;
struct connector_host {
    const char *name;
    const char *server_directory; // the data directory, if `neap serve` runs the pipeline
    const options *options;
    format format;    // as the script gave it
    uv_loop_t *loop;  // for the loop thread only
    bool follow;      // a source waits for more at its present end
    bool durable;     // notes are kept for the next run; otherwise each run starts afresh
    bool final;       // no later run will carry on from the end of this one
    bool feeds_table; // a source's records replace the rows of one
    notes saved;      // as of the last commit before `open`, one for each key
    const char *pipeline;
    struct script *script; // during `open` and `reset`, for connectors that have `take_script`
    bool rests; // a sink sets this in `open` if it needs no checkpoint while nothing is written
    struct store *store; // NULL unless `durable`; for connectors whose events are in it

    // Any thread. Has `read` called again after a READ_WAIT. A call during `read` is not lost.
    void (*wake)(connector_host *self);
    // Any thread. Says what keeps the connector from its work, or with NULL that nothing does any
    // more. A change is logged, and `neap status` shows the text.
    void (*set_trouble)(connector_host *self, const char *text);
    // Any thread. Commits notes at once, ahead of any checkpoint. Does nothing unless `durable`.
    bool (*save)(connector_host *self, const notes *changes, error *err);
    // From a sink's `write`. Has the next checkpoint cut before any more is read.
    void (*hasten_checkpoint)(connector_host *self);
    // Any thread. Refuses what a source reads or would if it existed, what the script was loaded
    // from, and the files of a data directory.
    bool (*may_write)(connector_host *self, const char *path, error *err);
    // Only from `read`. Calls the function among the source's options with a text and a table.
    ruling (*verify)(connector_host *self, const char *text, size_t length, const notes *table,
                     error *err);
    // Only from `read`. Decodes records into the source's `type`, and runs no step. With a
    // refusal, `*index` is the first bad one and `err` says what is wrong with it.
    ruling (*try_records)(connector_host *self, const batch *trial, size_t *index, error *err);
};

typedef enum read_result {
    READ_BATCH,  // the batch holds records, a new position, or both; there may be more
    READ_WAIT,   // nothing for now; `wake` follows when there may be
    READ_BEHIND, // the same, but it has not reached its present end: a network is in between
    READ_BUSY,   // as READ_BEHIND, but it may take long, so nothing waits for it
    READ_END,    // nothing more in this run
    READ_FAILED, // the pipeline stops
} read_result;

typedef struct partition_facts {
    const char *name; // as batches have it
    bool has_unread;
    int64_t changed_ms; // when it was last written, if that is known; otherwise 0
} partition_facts;

typedef void partition_visitor(void *context, const partition_facts *facts);

#define RESET_EARLIEST INT64_MIN
#define RESET_LATEST INT64_MAX

typedef struct source_class {
    // Loop thread. Sources are opened before any sink.
    void *(*open)(connector_host *host, error *err);
    // Any worker, one call at a time. Fills an empty batch. It may wait for a disk, never for a
    // pipe, a clock or a network.
    read_result (*read)(void *self, batch *out, error *err);
    // Optional; in turn with `read`. Event time is kept for each; without this, the source is one.
    void (*list_partitions)(void *self, partition_visitor *visit, void *context);
    // Optional; any thread, also during `read`. Serves the host's `may_write`.
    bool (*reads_path)(void *self, const char *path);
    // Optional; loop thread, also during `read`. Bytes read and to read in this run, for display.
    void (*progress)(void *self, uint64_t *done, uint64_t *total);
    // Optional; loop thread, also during `read`. How much waits to be read, in `lag_unit`. Without
    // it, the lag is the bytes that `progress` leaves.
    uint64_t (*lag)(void *self);
    // Optional; committer thread, also during `read`. The batches up to this `receipt` are stored.
    // A batch that has one is committed as soon as possible, whatever else there is to read.
    void (*committed)(void *self, uint64_t receipt);
    // Optional; committer thread, also during `read`. These positions are now in the store.
    void (*stored)(void *self, const notes *positions);
    // Optional; loop thread, also during `read`. The run was asked to stop, and this source alone
    // is still read. It hands over what is already on its way, and soon gives READ_END.
    void (*wind_down)(void *self);
    // Optional; committer thread, after the last checkpoint. Waits at most this long for what has
    // to follow `committed` or `stored`, and is called again unless it returns true.
    bool (*finish)(void *self, int64_t most_ms);
    // Loop thread, after the last `read`. The loop runs on until closing handles are done.
    void (*close)(void *self);
    // Optional; while no run is under way, with a host that has no loop, notes or functions. Adds
    // the notes with which the next run starts at RESET_EARLIEST, RESET_LATEST or a time.
    bool (*reset)(connector_host *host, int64_t to_ms, notes *out, error *err);
    bool resets_to_time;
    bool is_endless; // it has no present end, so any run with it follows
    const char *lag_unit;
    bool has_envelopes; // its records may, and those with a key are keyed by it
    bool has_times;     // and their times drive event time, as a `timestamp` step's do
    bool has_eids;      // and steps keep their lineage
} source_class;

// Encoded events that go to one place, in order. Valid during the call only.
typedef struct sink_events {
    const char *target; // what the sink's function returned for them, or NULL if it has none
    format format;      // never FORMAT_AUTO
    const char *header; // CSV and TSV: the row that opens a file, line end included; may be empty
    size_t header_length;
    const char *data;        // each ends with a newline, except in FORMAT_BYTES or an envelope
    size_t length;           // of all the events
    const uint32_t *lengths; // of each
    size_t count;
    const char *source; // of the batch that they stem from, or empty; so is its partition
    const char *partition;
    bool is_replayed; // they are this sink's own dead letters
} sink_events;

typedef enum checkpoint_reason {
    CHECKPOINT_RUNNING,
    CHECKPOINT_STOPPED, // the last of a run that was asked to stop, or failed outside this sink
    CHECKPOINT_HALTED,  // the same, but never committed: the next run takes its events back
    CHECKPOINT_ENDED,   // the last of a run whose sources have all ended
} checkpoint_reason;

// A checkpoint goes: `prepare`, `sync`, `transact`, the commit, `committed`, and only then the next
// `prepare`. Without `durable` the same calls are made, so that output shows; nothing need reach
// the disk. After any call has failed, only `close` follows. All but `open`, `write` and `close`
// are optional.
typedef struct sink_class {
    // Loop thread. Undoes whatever was written after the last commit.
    void *(*open)(connector_host *host, error *err);
    // Any thread; looks at the text alone. A refusal makes the event a dead letter.
    bool (*check_target)(const char *target, size_t length, error *err);
    // Loop thread, after `open`, if the script names the columns. Refuses a header row that `write`
    // would refuse, so that a reload which brings it leaves the old script running.
    bool (*check_header)(void *self, const char *row, size_t length, error *err);
    // Any thread, one call of `write` or `prepare` at a time, in output order. It may block.
    bool (*write)(void *self, const sink_events *events, error *err);
    // Flushes all that was written, and adds to `marks` what recovery needs in order to come back
    // to this point. Also called about once per checkpoint interval while nothing is written.
    bool (*prepare)(void *self, checkpoint_reason reason, notes *marks, error *err);
    // Committer thread, while `write` goes on. Makes what `prepare` flushed durable.
    bool (*sync)(void *self, error *err);
    // Committer thread, while `write` goes on. Adds to the open transaction of the host's store.
    // There may be none, and so no call, unless `prepare` gave a mark.
    bool (*transact)(void *self, error *err);
    // Committer thread, while `write` goes on. The marks are now stored.
    bool (*committed)(void *self, error *err);
    // Loop thread. Without a last checkpoint before it, the stop counts as unclean.
    void (*close)(void *self);
    const char *guarantee; // after a crash, as `neap check` prints it
    bool takes_bytes;      // an event's own members need not be UTF-8; see json_write_bytes
    // Each event is then a packed envelope and its payload, with no line end. JSON is the default
    // format, whatever the target. The sink has no `write` without events.
    bool wants_envelopes;
    format default_format; // with envelopes, in place of JSON
    // An event with no key fails, unless a text as `key` or `stream` gives all events theirs.
    bool needs_keys;
    // A remote sink has this, `guarantee`, `wants_envelopes` and perhaps `check_target`. An outbox
    // then stands in for the other functions; see publisher.h.
    const struct publisher_class *publisher;
} sink_class;

typedef struct connector_class {
    const char *kind;     // the constructor is neap.KIND
    const char *argument; // the option that the constructor takes first, or NULL
    // All but `name`, `format` and `type`, which every connector has. The engine's encoder reads a
    // sink's `columns`, `delimiter`, `header` and `formulas`, if they are declared, and its `key`
    // and `headers` functions fill the envelope. A `value` function gives what is encoded.
    const option_spec *options;
    // Optional; at load, with no input or output. Refuses values that their types alone allow.
    bool (*check)(const options *given, option_role role, format kind, error *err);
    // Optional; loop thread, under `neap serve`. A version runs, with or without this connector, so
    // whatever the server keeps for the ones that are no longer open can go.
    void (*settle)(const char *pipeline, const char *server_directory);
    // Only for a connector that runs its functions in VMs of its own (server/custom). Any thread;
    // a reload has kept it open. A sink gets its publisher as `self`.
    void (*take_script)(void *self, const struct script *next);
    bool is_step;               // scripts write :KIND(...) in place of a constructor
    const source_class *source; // NULL if it cannot be one
    const sink_class *sink;
    // See client.h. Its `check` comes from any thread, also while the pipeline runs.
    const struct client_class *client;
} connector_class;
