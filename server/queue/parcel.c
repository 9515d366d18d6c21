#include "queue/parcel.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/varint.h"
#include "codec/batch.h"
#include "lib/eid.h"
#include "store/queues.h"

enum { SPILL_BYTES = 2 * PARCEL_FULL_BYTES, BATCH_OVERHEAD_BYTES = 512 };
// SQLite writes each page twice, so compressing is cheaper than storing, once a page is at stake.
enum { LEAST_PACKED_BYTES = 4096, PACKING_LEVEL = 1 };

typedef struct open_batch {
    char *queue;
    buffer data;
    size_t head_length;
    size_t count;
    bool is_closed;
} open_batch;

// In the file, the queue's name and the data follow this.
typedef struct spilled_batch {
    size_t name_length;
    size_t length;
    size_t count;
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
        buffer_free(&self->batches[i]->data);
        free(self->batches[i]->queue);
        free(self->batches[i]);
    }
    self->latest = NULL;
    self->count = self->bytes = 0;
}

void parcel_clear(parcel *self) {
    free_batches(self);
    if (self->spilled != NULL) fclose(self->spilled);
    ZSTD_freeCCtx(self->packer);
    buffer_free(&self->packed);
    free(self->batches);
    notes_free(&self->queues);
    *self = (parcel){.data = self->data};
}

static void close_batch(parcel *self, open_batch *one) {
    size_t length = one->data.length;
    bool was_closed = one->is_closed;
    one->is_closed = true;
    if (was_closed || length < LEAST_PACKED_BYTES) return;
    if (self->packer == NULL) self->packer = ZSTD_createCCtx();
    // It fails if the result needs more room than this, and the batch then stays as it is.
    size_t room = length - length / 8;
    char *packed = buffer_reserve(&self->packed, room);
    size_t packed_length =
        ZSTD_compressCCtx(self->packer, packed, room, one->data.data, length, PACKING_LEVEL);
    if (ZSTD_isError(packed_length)) return;
    buffer_free(&one->data);
    buffer_append(&one->data, packed, packed_length);
    self->bytes -= length - packed_length;
}

void parcel_pack(parcel *self) {
    for (size_t i = 0; i < self->count; i++) close_batch(self, self->batches[i]);
}

static bool spill_failed(const parcel *self, error *err) {
    return error_system(err, "cannot keep events for a queue in %s", store_directory(self->data));
}

static bool open_spill(parcel *self) {
    char *path = text_format("%s/spill-XXXXXX", store_directory(self->data));
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0 && unlink(path) == 0) self->spilled = fdopen(fd, "w+");
    if (fd >= 0 && self->spilled == NULL) close(fd);
    free(path);
    return self->spilled != NULL;
}

static bool spill(parcel *self, error *err) {
    if (self->spilled == NULL && !open_spill(self)) return spill_failed(self, err);
    parcel_pack(self);
    for (size_t i = 0; i < self->count; i++) {
        const open_batch *one = self->batches[i];
        spilled_batch sizes = {strlen(one->queue) + 1, one->data.length, one->count};
        fwrite(&sizes, sizeof sizes, 1, self->spilled);
        fwrite(one->queue, 1, sizes.name_length, self->spilled);
        fwrite(one->data.data, 1, sizes.length, self->spilled);
    }
    if (fflush(self->spilled) != 0 || ferror(self->spilled)) return spill_failed(self, err);
    free_batches(self);
    notes_compact(&self->queues);
    return true;
}

static bool has_room(const open_batch *one, const buffer *head, size_t length) {
    return !one->is_closed && one->data.length + length < BATCH_TARGET_BYTES &&
           one->head_length == head->length &&
           memcmp(one->data.data, head->data, head->length) == 0;
}

static open_batch *batch_for(parcel *self, const char *queue, const buffer *head, size_t length) {
    open_batch **latest = tfind(&(open_batch){(char *)queue}, &self->latest, compare_queues);
    if (latest != NULL && has_room(*latest, head, length)) return *latest;
    open_batch *added = memory_zeroed(1, sizeof *added);
    *added = (open_batch){text_copy(queue), .head_length = head->length};
    if (latest != NULL) {
        close_batch(self, *latest);
        *latest = added;
    } else {
        tsearch(added, &self->latest, compare_queues);
        notes_set(&self->queues, queue, "", 0);
    }
    buffer_append(&added->data, head->data, head->length);
    self->batches = memory_grow(self->batches, &self->capacity, self->count + 1, sizeof(void *));
    self->bytes += BATCH_OVERHEAD_BYTES + head->length;
    return self->batches[self->count++] = added;
}

bool parcel_add(parcel *self, const char *queue, const buffer *head, const char *events,
                const uint32_t *lengths, size_t count, error *err) {
    enum { LENGTH_ROOM = 16 };
    open_batch *into = NULL;
    for (size_t i = 0; i < count; events += lengths[i++]) {
        size_t needed = (size_t)lengths[i] + LENGTH_ROOM;
        if (into == NULL || into->data.length + needed >= BATCH_TARGET_BYTES) {
            into = batch_for(self, queue, head, needed);
        }
        size_t before = into->data.length;
        varint_write(&into->data, lengths[i]);
        buffer_append(&into->data, events, lengths[i]);
        into->count++;
        self->bytes += into->data.length - before;
    }
    return self->bytes < SPILL_BYTES || spill(self, err);
}

// The clock is read under the write lock, so no later transaction gives an earlier time.
static bool append(parcel *self, const open_batch *one, queue_receipt *receipt, error *err) {
    uint64_t first_eid;
    if (!store_append_queue(self->data, one->queue, one->data.data, one->data.length, one->count,
                            eid_at_time(clock_wall_ms()), &first_eid, err)) {
        return false;
    }
    if (receipt->count == 0) receipt->first_eid = first_eid;
    receipt->count += one->count;
    receipt->last_eid = first_eid + one->count - 1;
    return true;
}

static bool read_spilled(parcel *self, buffer *into, size_t length, error *err) {
    into->length = fread(buffer_reserve(into, length), 1, length, self->spilled);
    return into->length == length || spill_failed(self, err);
}

static bool store_spilled(parcel *self, queue_receipt *receipt, error *err) {
    buffer name = {0};
    open_batch one = {0};
    spilled_batch sizes;
    bool stored = fseek(self->spilled, 0, SEEK_SET) == 0 || spill_failed(self, err);
    while (stored && fread(&sizes, sizeof sizes, 1, self->spilled) == 1) {
        name.length = one.data.length = 0;
        stored = read_spilled(self, &name, sizes.name_length, err) &&
                 read_spilled(self, &one.data, sizes.length, err);
        one.queue = name.data;
        one.count = sizes.count;
        stored = stored && append(self, &one, receipt, err);
    }
    buffer_free(&name);
    buffer_free(&one.data);
    return stored && (!ferror(self->spilled) || spill_failed(self, err));
}

// The bells are taken last, so that the writer before this one has had time to ring them.
bool parcel_store(parcel *self, bell_grip *bells, queue_receipt *receipt, error *err) {
    bool stored = self->spilled == NULL || store_spilled(self, receipt, err);
    for (size_t i = 0; stored && i < self->count; i++) {
        stored = append(self, self->batches[i], receipt, err);
    }
    note queue;
    for (size_t cursor = 0; stored && notes_next(&self->queues, &cursor, &queue);) {
        stored = bell_hold(bells, self->data, queue.key, err);
    }
    return stored;
}
