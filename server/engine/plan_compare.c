// What a reload may keep.
#include "engine/plan.h"

static bool same_text(const char *a, const char *b) {
    return a == nullptr || b == nullptr ? a == b : strcmp(a, b) == 0;
}

static bool same_columns(const cells *a, const cells *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) {
        size_t length;
        const char *name = cells_get(a, i, &length);
        same = cells_find(b, i, name, length) == i;
    }
    return same;
}

bool endpoints_match(const endpoint *a, const endpoint *b) {
    return a->connector == b->connector && same_text(a->name, b->name) && a->format == b->format &&
           options_equal(&a->options, &b->options) && same_columns(&a->columns, &b->columns);
}

static bool keyspaces_match(const keyspace_plan *a, const keyspace_plan *b) {
    return same_text(a->name, b->name) && same_text(a->kind, b->kind) &&
           same_text(a->cached_in, b->cached_in) && a->version == b->version &&
           a->copy_of == b->copy_of && a->can_migrate == b->can_migrate &&
           a->queryable == b->queryable && a->resident == b->resident && a->timed == b->timed &&
           a->level == b->level && (a->time.stamps == nullptr) == (b->time.stamps == nullptr);
}

bool plans_share_layout(const plan *a, const plan *b) {
    bool same = a->source_count == b->source_count && a->sink_count == b->sink_count &&
                a->keyspace_count == b->keyspace_count && a->level_count == b->level_count &&
                a->memory_bytes == b->memory_bytes;
    for (size_t i = 0; same && i < a->source_count; i++)
        same = endpoints_match(&a->sources[i], &b->sources[i]);
    for (size_t i = 0; same && i < a->sink_count; i++)
        same = endpoints_match(&a->sinks[i], &b->sinks[i]);
    for (size_t i = 0; same && i < a->keyspace_count; i++) {
        same = keyspaces_match(&a->keyspaces[i], &b->keyspaces[i]) &&
               memcmp(a->keyspaces[i].time.idle_ms, b->keyspaces[i].time.idle_ms,
                      a->source_count * sizeof(int64_t)) == 0;
    }
    return same;
}
