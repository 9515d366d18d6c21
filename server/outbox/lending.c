// Batches that are in memory stay there until they are settled, since they may be asked for again.
#include "outbox/lending.h"

#include <inttypes.h>

#include "base/memory.h"

void lending_nudge(publisher_host *host) {
    outbox *self = (outbox *)host;
    pthread_mutex_lock(&self->lock);
    self->has_news = true;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->changed);
}

lending_facts lending_look(publisher_host *host) {
    outbox *self = (outbox *)host;
    pthread_mutex_lock(&self->lock);
    lending_facts facts = {self->delivered, self->end, self->ending, outbox_is_full(self)};
    pthread_mutex_unlock(&self->lock);
    return facts;
}

static uint64_t end_of(const held_batch *one) {
    return one->facts.first + one->facts.count;
}

// Only this thread takes batches off the list, so the result stays in place.
static const held_batch *find_fresh(outbox *self, uint64_t number) {
    pthread_mutex_lock(&self->lock);
    const held_batch *found = self->last_lent;
    if (found == nullptr || found->facts.first > number) found = self->fresh.first;
    while (found != nullptr && found->next != nullptr && end_of(found) <= number)
        found = found->next;
    pthread_mutex_unlock(&self->lock);
    self->last_lent = found;
    return found != nullptr && found->facts.first <= number && number < end_of(found) ? found
                                                                                      : nullptr;
}

held_batch *lending_borrow(publisher_host *host, uint64_t number, error *err) {
    outbox *self = (outbox *)host;
    const held_batch *fresh = find_fresh(self, number);
    held_batch *copy = memory_zeroed(1, sizeof *copy);
    cargo_note_backlog(self);
    if (fresh != nullptr) {
        copy->facts = fresh->facts;
        buffer_append(&copy->plain, fresh->plain.data, fresh->plain.length);
    }
    if ((fresh == nullptr && !cargo_read_stored(self, number, copy, err)) ||
        !(held_batch_is_sound(copy) ||
          error_set(err, "its outbox is damaged at event %" PRIu64, number))) {
        held_batch_free(copy);
        return nullptr;
    }
    if (copy->facts.first < number)
        held_batch_free(held_batch_split(copy, number - copy->facts.first));
    return copy;
}

void lending_settle(publisher_host *host, uint64_t number, uint64_t weight) {
    outbox *self = (outbox *)host;
    batch_list done = {};
    pthread_mutex_lock(&self->lock);
    while (self->fresh.first != nullptr && end_of(self->fresh.first) <= number) {
        if (self->last_lent == self->fresh.first) self->last_lent = nullptr;
        batch_list_add(&done, batch_list_take(&self->fresh));
    }
    pthread_mutex_unlock(&self->lock);
    batch_list_clear(&done);
    cargo_note_delivery(self, number, weight);
}

void lending_set_busy(publisher_host *host, bool is_busy) {
    outbox *self = (outbox *)host;
    pthread_mutex_lock(&self->lock);
    bool is_relieved = self->is_busy && !is_busy;
    self->is_busy = is_busy;
    pthread_mutex_unlock(&self->lock);
    if (is_relieved) pthread_cond_broadcast(&self->changed);
}
