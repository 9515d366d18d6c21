// One look at the cluster, on the scout's thread.
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "connectors/kafka/source_parts.h"

enum { ROLL_CALL_INTERVAL_MS = 10, JOIN_MS = 4000, SEATING_MS = 10000 };

// A group that runs on Kafka's newer protocol lists no members to this client, not even itself.
static void describe_exclusion(const kafka_group *group, error *out) {
    const char *complaint = group->complaint.message;
    error_set(out, "the group \"%s\" gives it no seat: %s", group->name,
              complaint[0] != '\0' ? complaint
                                   : "other consumers seem to use it; stop them, or give this one "
                                     "another `group`");
}

// A member cannot leave before it has its seat, which takes 6 s by default if two join a new group.
static void yield_seat(kafka_source *self, int64_t due_ms) {
    kafka_group *group = &self->scout.group;
    while (group->topics.length > 0 && !group->is_seated && clock_steady_ms() < due_ms) {
        if (!scout_rest(self, due_ms - clock_steady_ms())) return;
    }
    group_leave(group, self->scout.asker.handle);
}

// Each of two that start at once joins before it looks again, so at least one sees the other.
static survey_result claim_group(kafka_source *self, const cluster_view *view, error *err) {
    kafka_scout *scout = &self->scout;
    int64_t due_ms = clock_steady_ms() + scout->ask.timeout_ms + JOIN_MS;
    for (group_roll roll; group_call_roll(&scout->group, &scout->ask, &roll, err);) {
        if (roll.stranger.message[0] == '\0') {
            group_join(&scout->group, scout->asker.handle, view->ends);
            scout->has_claimed = roll.has_us;
            if (scout->has_claimed) return SURVEY_DONE;
            if (kafka_is_refusal(scout->group.complaint_code)) {
                inquiry_fail(&scout->ask, scout->group.complaint_code, err);
                scout->group.complaint_code = RD_KAFKA_RESP_ERR_NO_ERROR;
                break;
            }
            if (scout_rest(self, ROLL_CALL_INTERVAL_MS) && clock_steady_ms() < due_ms) continue;
            describe_exclusion(&scout->group, &roll.stranger);
            yield_seat(self, due_ms);
        } else if (roll.must_yield) {
            yield_seat(self, clock_steady_ms() + SEATING_MS);
        }
        *err = roll.stranger;
        return SURVEY_OUTSEATED;
    }
    error_wrap(err, "the group \"%s\"", scout->group.name);
    return SURVEY_UNANSWERED;
}

static kafka_partition *known(const kafka_source *self, const rd_kafka_topic_partition_t *one) {
    return partition_find(&self->partitions, one->topic, one->partition);
}

static bool check_position(const cluster_view *view, int index, int64_t next, error *err) {
    const rd_kafka_topic_partition_t *first = &view->firsts->elems[index];
    int64_t end = view->ends->elems[index].offset;
    if (next >= first->offset && (next <= end || next == first->offset)) return true;
    char *name = text_format("%s/%d", first->topic, first->partition);
    char *finding =
        next < first->offset
            ? text_format("the records before %" PRId64 " have been deleted", first->offset)
            : text_format("the partition ends at %" PRId64 ", as if it had been made anew", end);
    refuse_position(name, next, finding, err);
    free(name);
    free(finding);
    return false;
}

// Leaves in `starts` the position of each partition that is not being read yet.
static bool choose_starts(const kafka_source *self, const cluster_view *view,
                          const offset_list *of_group, offset_list *starts, error *err) {
    bool is_from_group = false;
    for (int i = 0; i < starts->cnt; i++) {
        rd_kafka_topic_partition_t *start = &starts->elems[i];
        const kafka_partition *one = known(self, start);
        if (one != nullptr && one->end != NO_OFFSET) continue;
        if (one != nullptr) {
            start->offset = one->next;
        } else if (self->heeds_group && of_group->elems[i].offset >= 0) {
            start->offset = of_group->elems[i].offset;
            is_from_group = true;
        } else if (self->terms.start.kind != PLACE_TIME && self->scout.cluster_id != nullptr) {
            // It has appeared since the source first looked, so all of it is new.
            start->offset = view->firsts->elems[i].offset;
        }
        if (check_position(view, i, start->offset, err)) continue;
        return one != nullptr ? false
                              : error_wrap(err, "in the group \"%s\"", self->scout.group.name);
    }
    if (is_from_group) {
        log_printf(LOG_INFO, "%s has no stored position, and starts at that of the group \"%s\"",
                   self->name, self->scout.group.name);
    }
    return true;
}

// At once, so that "latest" means the same after a crash.
static bool save_starts(kafka_source *self, const cluster_view *view, const offset_list *starts,
                        error *err) {
    notes changes = {};
    if (self->scout.cluster_id == nullptr)
        notes_set(&changes, CLUSTER_NOTE, view->id, strlen(view->id));
    for (const rd_kafka_topic_partition_t *one = starts->elems; one < starts->elems + starts->cnt;
         one++) {
        if (known(self, one) == nullptr) position_note(&changes, position_of_entry(one));
    }
    pthread_mutex_lock(&self->host_lock);
    bool is_saved = changes.packed.length == 0 || self->host == nullptr ||
                    self->host->save(self->host, &changes, err);
    pthread_mutex_unlock(&self->host_lock);
    notes_free(&changes);
    return is_saved;
}

static void add_partitions(kafka_source *self, const offset_list *starts) {
    pthread_mutex_lock(&self->lock);
    for (const rd_kafka_topic_partition_t *one = starts->elems; one < starts->elems + starts->cnt;
         one++) {
        if (known(self, one) != nullptr) continue;
        partition_add(&self->partitions, position_of_entry(one));
    }
    self->has_news_for_group = self->is_durable;
    pthread_mutex_unlock(&self->lock);
}

static survey_result place_partitions(kafka_source *self, cluster_view *view, error *err) {
    kafka_scout *scout = &self->scout;
    bool has_unplaced = !scout->has_placed;
    bool has_unknown = false;
    for (int i = 0; i < view->ends->cnt; i++) {
        const kafka_partition *one = known(self, &view->ends->elems[i]);
        has_unknown |= one == nullptr;
        has_unplaced |= one == nullptr || one->end == NO_OFFSET;
    }
    if (!has_unplaced) return SURVEY_DONE;
    offset_list *starts = cluster_find_place(&scout->ask, view, self->terms.start, err);
    if (starts == nullptr) return SURVEY_UNANSWERED;
    offset_list *of_group = rd_kafka_topic_partition_list_copy(starts);
    survey_result result = SURVEY_DONE;
    if (self->heeds_group && has_unknown && !group_read_offsets(&scout->ask, of_group, err)) {
        error_wrap(err, "the group \"%s\"", scout->group.name);
        result = SURVEY_UNANSWERED;
    } else if (choose_starts(self, view, of_group, starts, err) &&
               save_starts(self, view, starts, err)) {
        add_partitions(self, starts);
        if (scout->cluster_id == nullptr) scout->cluster_id = text_copy(view->id);
        scout->has_placed = true;
    } else {
        result = SURVEY_FAILED;
    }
    rd_kafka_topic_partition_list_destroy(starts);
    rd_kafka_topic_partition_list_destroy(of_group);
    return result;
}

static void note_ends(kafka_source *self, const cluster_view *view, bool stops_here) {
    const kafka_place *stop = &self->terms.stop;
    int64_t now_ms = clock_wall_ms();
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < self->partitions.count; i++)
        self->partitions.items[i]->is_missing = true;
    for (int i = 0; i < view->ends->cnt; i++) {
        kafka_partition *one = known(self, &view->ends->elems[i]);
        if (one == nullptr) continue;
        one->is_missing = self->scout.has_stopped && one->end == NO_OFFSET;
        if (self->scout.has_stopped) continue;
        int64_t end = view->ends->elems[i].offset;
        if (end > one->end && end > one->next) one->grown_ms = now_ms;
        one->end = end;
        if (stop->kind == PLACE_OFFSET) one->stop = stop->value;
        if (stops_here && one->end < one->stop) one->stop = one->end;
    }
    self->is_surveyed = view->gap.message[0] == '\0';
    self->scout.has_stopped |= stops_here && self->is_surveyed;
    bool has_own_ends =
        view->ends->cnt > 0 && (stop->kind == PLACE_OFFSET || stop->kind == PLACE_TIME);
    self->has_fixed_ends = self->is_surveyed && (self->scout.has_stopped || has_own_ends);
    pthread_mutex_unlock(&self->lock);
}

static survey_result take_view(kafka_source *self, cluster_view *view, bool stops_here,
                               error *err) {
    kafka_scout *scout = &self->scout;
    bool has_gap = view->gap.message[0] != '\0';
    if (scout->cluster_id != nullptr && strcmp(scout->cluster_id, view->id) != 0) {
        error_set(err,
                  "its positions are for the cluster %s, but `brokers` leads to %s; mend "
                  "`brokers`, or choose new positions with `neap reset`",
                  scout->cluster_id, view->id);
        return SURVEY_FAILED;
    }
    survey_result result = SURVEY_DONE;
    if (!scout->has_stopped && (self->follows || !has_gap)) {
        if (self->is_durable && view->ends->cnt > 0 && !scout->has_claimed)
            result = claim_group(self, view, err);
        if (result == SURVEY_DONE) result = place_partitions(self, view, err);
        if (result != SURVEY_DONE) return result;
        if (scout->has_claimed) group_join(&scout->group, scout->asker.handle, view->ends);
    }
    if (scout->has_placed) note_ends(self, view, stops_here && !has_gap);
    if (has_gap) *err = view->gap;
    return has_gap ? SURVEY_HAS_GAP : SURVEY_DONE;
}

survey_result survey(kafka_source *self, error *err) {
    const kafka_place *stop = &self->terms.stop;
    bool stops_here = !self->follows || stop->kind == PLACE_LATEST ||
                      (stop->kind == PLACE_TIME && clock_wall_ms() >= stop->value);
    cluster_view view = {};
    survey_result result = SURVEY_UNANSWERED;
    if (cluster_look(&self->scout.ask, &self->terms, &view, err)) {
        self->scout.has_contact = true;
        result = take_view(self, &view, stops_here, err);
    }
    cluster_view_free(&view);
    return result;
}
