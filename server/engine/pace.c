#include "engine/pace.h"

#include "base/clock.h"

enum { SHORTEST_MS = 100, LONGEST_MS = 500, LONGEST_WITH_SLOW_CALLS_MS = 10000, MOST_GROWTH = 4 };

static int64_t clamp(int64_t number, int64_t least, int64_t most) {
    return number < least ? least : number > most ? most : number;
}

// With two waves, the second is at hand when the first ends.
static size_t budget_of(const pace *self, const plan *planned) {
    return self->budget > 2 * planned->wave ? self->budget : 2 * planned->wave;
}

bool pace_allows_read(const pace *self, const plan *planned) {
    return planned->wave == 0 || self->under_way + planned->wave <= budget_of(self, planned);
}

size_t pace_batch_size(const pace *self, const plan *planned, size_t worker_count) {
    if (planned->wave == 0) return 0;
    size_t waves = budget_of(self, planned) / worker_count / planned->wave;
    return (waves > 0 ? waves : 1) * planned->wave;
}

void pace_note_read(pace *self, job *one) {
    self->under_way += one->input.count;
    one->records_under_way = self->under_way;
    one->longest_call_ms = 0;
}

// Nothing else goes on while a batch's last call does, so a batch should outlast its slowest.
void pace_note_delivery(pace *self, const plan *planned, const job *one) {
    self->under_way -= one->input.count;
    if (planned->wave == 0 || one->input.count == 0) return;
    int64_t aim_ms = clamp(planned->checkpoint_ms / 3, SHORTEST_MS, LONGEST_MS);
    aim_ms = clamp(3 * one->longest_call_ms, aim_ms, LONGEST_WITH_SLOW_CALLS_MS);
    int64_t taken_ms = clock_steady_ms() - one->read_ms + 1;
    self->budget = (size_t)clamp((int64_t)one->records_under_way * aim_ms / taken_ms, 0,
                                 MOST_GROWTH * (int64_t)budget_of(self, planned));
}
