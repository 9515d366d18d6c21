#include "custom/ledger.h"

#include "base/memory.h"

static void remove_at(ledger *self, size_t at) {
    memmove(self->spans + at, self->spans + at + 1, (--self->count - at) * sizeof(span));
}

static void join_with_next(ledger *self, size_t at) {
    span *one = &self->spans[at];
    if (at + 1 == self->count || one->end != one[1].first) return;
    *one = (span){one->first, one[1].end, one->weight + one[1].weight};
    remove_at(self, at + 1);
}

void ledger_add(ledger *self, span added) {
    size_t at = self->count;
    while (at > 0 && self->spans[at - 1].first > added.first) at--;
    self->spans = memory_grow(self->spans, &self->capacity, self->count + 1, sizeof(span));
    memmove(self->spans + at + 1, self->spans + at, (self->count++ - at) * sizeof(span));
    self->spans[at] = added;
    join_with_next(self, at);
    if (at > 0) join_with_next(self, at - 1);
}

bool ledger_take(ledger *self, double first, span *out) {
    if (self->count == 0 || self->spans[0].first != first) return false;
    *out = self->spans[0];
    remove_at(self, 0);
    return true;
}
