#include "queue/parcel.h"

#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/varint.h"
#include "codec/batch.h"
#include "lib/eid.h"
#include "queue/spares.h"
#include "store/queues.h"

enum { SPILL_BYTES = 2 * PARCEL_FULL_BYTES, BATCH_OVERHEAD_BYTES = 512 };
// SQLite writes each page twice, so compressing is cheaper than storing, once a page is at stake.
enum { LEAST_PACKED_BYTES = 4096, PACKING_LEVEL = 1 };
// What is also kept plain is seldom stored for long.
enum { QUICK_PACKING_LEVEL = -2 };

typedef struct open_batch {
    char *queue;
    buffer plain;
    buffer packed; // empty if that would not be worth it
    size_t head_length;
    size_t count;
    size_t weight;
    bool is_closed;
} open_batch;

// In the file, the queue's name and the data follow this.
typedef struct spilled_batch {
    size_t name_length;
    size_t length;
    size_t count;
    size_t weight;
} spilled_batch;

static int compare_queues(const void *left, const void *right) {
    return strcmp(((const open_batch *)left)->queue, ((const open_batch *)right)->queue);
}

static void leave_alone(void *item) {
    (void)item;
}

static void free_batches(parcel *self) {
    tdestroy(self->latest, leave_alone);
    for (size_t i = 0; i < self->count; i++) {
        spares_return(&self->batches[i]->plain);
        buffer_free(&self->batches[i]->packed);
        free(self->batches[i]->queue);
        free(self->batches[i]);
    }
    self->latest = nullptr;
    self->count = self->bytes = 0;
}

void parcel_clear(parcel *self) {
    free_batches(self);
    if (self->spilled != nullptr) fclose(self->spilled);
    ZSTD_freeCCtx(self->packer);
    buffer_free(&self->packed);
    free(self->batches);
    notes_free(&self->queues);
    *self = (parcel){self->data, self->keeps_plain};
}

static void close_batch(parcel *self, open_batch *one) {
    size_t length = one->plain.length;
    bool was_closed = one->is_closed;
    one->is_closed = true;
    if (was_closed || length < LEAST_PACKED_BYTES) return;
    if (self->packer == nullptr) self->packer = ZSTD_createCCtx();
    // It fails if the result needs more room than this, and the batch then stays as it is.
    size_t room = length - length / 8;
    char *packed = buffer_reserve(&self->packed, room);
    int level = self->keeps_plain ? QUICK_PACKING_LEVEL : PACKING_LEVEL;
    size_t packed_length =
        ZSTD_compressCCtx(self->packer, packed, room, one->plain.data, length, level);
    if (ZSTD_isError(packed_length)) return;
    buffer_append(&one->packed, packed, packed_length);
    if (self->keeps_plain) return;
    buffer_free(&one->plain);
    self->bytes -= length - packed_length;
}

static parcel_batch describe(open_batch *one) {
    return (parcel_batch){one->queue, one->packed.length > 0 ? &one->packed : &one->plain,
                          one->plain.length > 0 ? &one->plain : nullptr, one->count, one->weight};
}

void parcel_pack(parcel *self) {
    for (size_t i = 0; i < self->count; i++) close_batch(self, self->batches[i]);
}

void parcel_unpack(buffer *room, const char *data, size_t length) {
    static const size_t MAX_PLAIN_BYTES = (size_t)1 << 31;
    if (length < sizeof(uint32_t) || (uint32_t)bytes_word(data, length) != ZSTD_MAGICNUMBER) {
        buffer_append(room, data, length);
        return;
    }
    size_t plain = ZSTD_getFrameContentSize(data, length);
    if (plain < MAX_PLAIN_BYTES &&
        ZSTD_decompress(buffer_reserve(room, plain), plain, data, length) == plain) {
        room->length += plain;
    }
}

static bool spill_failed(const parcel *self, error *err) {
    return error_system(err, "cannot keep events in %s",
                        self->data != nullptr ? store_directory(self->data) : "a temporary file");
}

static bool open_spill(parcel *self) {
    char temporary[PATH_MAX] = "";
    uv_os_tmpdir(temporary, &(size_t){sizeof temporary});
    char *path = text_format("%s/spill-XXXXXX",
                             self->data != nullptr ? store_directory(self->data) : temporary);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0 && unlink(path) == 0) self->spilled = fdopen(fd, "w+");
    if (fd >= 0 && self->spilled == nullptr) close(fd);
    free(path);
    return self->spilled != nullptr;
}

static bool spill(parcel *self, error *err) {
    if (self->spilled == nullptr && !open_spill(self)) return spill_failed(self, err);
    parcel_pack(self);
    for (size_t i = 0; i < self->count; i++) {
        parcel_batch one = describe(self->batches[i]);
        spilled_batch sizes = {strlen(one.queue) + 1, one.data->length, one.count, one.weight};
        fwrite(&sizes, sizeof sizes, 1, self->spilled);
        fwrite(one.queue, 1, sizes.name_length, self->spilled);
        fwrite(one.data->data, 1, sizes.length, self->spilled);
    }
    if (fflush(self->spilled) != 0 || ferror(self->spilled)) return spill_failed(self, err);
    free_batches(self);
    notes_compact(&self->queues);
    return true;
}

static bool has_room(const open_batch *one, const buffer *head, size_t length) {
    return !one->is_closed && one->plain.length + length < BATCH_TARGET_BYTES &&
           one->head_length == head->length &&
           memcmp(one->plain.data, head->data, head->length) == 0;
}

static open_batch *batch_for(parcel *self, const char *queue, const buffer *head, size_t length) {
    open_batch **latest = tfind(&(open_batch){(char *)queue}, &self->latest, compare_queues);
    if (latest != nullptr && has_room(*latest, head, length)) return *latest;
    open_batch *added = memory_zeroed(1, sizeof *added);
    *added = (open_batch){text_copy(queue), .head_length = head->length};
    if (latest != nullptr) {
        if (!self->keeps_plain) close_batch(self, *latest);
        *latest = added;
    } else {
        tsearch(added, &self->latest, compare_queues);
        notes_set(&self->queues, queue, "", 0);
    }
    buffer_append(&added->plain, head->data, head->length);
    self->batches = memory_grow(self->batches, &self->capacity, self->count + 1, sizeof(void *));
    self->bytes += BATCH_OVERHEAD_BYTES + head->length;
    return self->batches[self->count++] = added;
}

bool parcel_add(parcel *self, const parcel_events *added, error *err) {
    enum { LENGTH_ROOM = 16 };
    const buffer *prefix = added->prefix != nullptr ? added->prefix : &(buffer){};
    const char *event = added->data;
    open_batch *into = nullptr;
    for (size_t i = 0; i < added->count; event += added->lengths[i++]) {
        size_t length = prefix->length + added->lengths[i];
        if (into == nullptr || into->plain.length + length + LENGTH_ROOM >= BATCH_TARGET_BYTES) {
            into = batch_for(self, added->queue, added->head, length + LENGTH_ROOM);
        }
        size_t before = into->plain.length;
        if (self->keeps_plain && before >= SPARES_LEAST_BYTES) spares_make_room(&into->plain);
        varint_write(&into->plain, length);
        buffer_append(&into->plain, prefix->data, prefix->length);
        buffer_append(&into->plain, event, added->lengths[i]);
        into->count++;
        into->weight += added->lengths[i];
        self->bytes += into->plain.length - before;
    }
    return self->bytes < SPILL_BYTES || spill(self, err);
}

static bool read_spilled(parcel *self, buffer *into, size_t length, error *err) {
    into->length = fread(buffer_reserve(into, length), 1, length, self->spilled);
    return into->length == length || spill_failed(self, err);
}

static bool visit_spilled(parcel *self, parcel_visitor *visit, void *context, error *err) {
    buffer name = {};
    buffer data = {};
    spilled_batch sizes;
    bool going = fseek(self->spilled, 0, SEEK_SET) == 0 || spill_failed(self, err);
    while (going && fread(&sizes, sizeof sizes, 1, self->spilled) == 1) {
        name.length = data.length = 0;
        going = read_spilled(self, &name, sizes.name_length, err) &&
                read_spilled(self, &data, sizes.length, err) &&
                visit(context,
                      &(parcel_batch){name.data, &data, nullptr, sizes.count, sizes.weight}, err);
    }
    buffer_free(&name);
    buffer_free(&data);
    return going && (!ferror(self->spilled) || spill_failed(self, err));
}

bool parcel_visit(parcel *self, parcel_visitor *visit, void *context, error *err) {
    bool going = self->spilled == nullptr || visit_spilled(self, visit, context, err);
    for (size_t i = 0; going && i < self->count; i++) {
        parcel_batch one = describe(self->batches[i]);
        going = visit(context, &one, err);
    }
    return going;
}

typedef struct appending {
    store *data;
    queue_receipt *receipt;
} appending;

// The clock is read under the write lock, so no later transaction gives an earlier time.
static bool append(void *context, parcel_batch *one, error *err) {
    const appending *into = context;
    queue_receipt *receipt = into->receipt;
    uint64_t first_eid;
    if (!store_append_queue(into->data, one->queue, one->data->data, one->data->length, one->count,
                            eid_at_time(clock_wall_ms()), &first_eid, err)) {
        return false;
    }
    if (receipt->count == 0) receipt->first_eid = first_eid;
    receipt->count += one->count;
    receipt->last_eid = first_eid + one->count - 1;
    return true;
}

// The bells are taken last, so that the writer before this one has had time to ring them.
bool parcel_store(parcel *self, bell_grip *bells, queue_receipt *receipt, error *err) {
    bool stored = parcel_visit(self, append, &(appending){self->data, receipt}, err);
    note queue;
    for (size_t cursor = 0; stored && notes_next(&self->queues, &cursor, &queue);) {
        stored = bell_hold(bells, self->data, queue.key, err);
    }
    return stored;
}
