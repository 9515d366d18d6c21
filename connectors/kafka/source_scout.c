// The scout's thread: it surveys now and then, reports trouble, and tells the group of positions.
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "connectors/kafka/source_parts.h"

enum {
    SURVEY_INTERVAL_MS = 5000,
    RETRY_INTERVAL_MS = 250,
    MIRROR_INTERVAL_MS = 500,
    // A refused connection fails no request, so the first timeout is how soon it is reported.
    FIRST_TIMEOUT_MS = 1000,
    SILENCE_WORTH_A_WORD_MS = 3000,
    LONGEST_TIMEOUT_MS = 16000,
    // A dead member keeps its seat for a session, which for neap is 6 s.
    PATIENCE_WITH_MEMBER_MS = 8000,
    // These two are for finite runs.
    PATIENCE_AT_START_MS = 10000,
    PATIENCE_UNDER_WAY_MS = 60000,
    // A new group rebalances only after 3 s by default, and takes no commit until then.
    LAST_MIRROR_MS = 5000,
};

void scout_ring(kafka_scout *self) {
    eventfd_write(self->bell, 1);
}

static void listen_to(kafka_scout *self, rd_kafka_queue_t *queue) {
    static const uint64_t RING = 1;
    rd_kafka_queue_io_event_enable(queue, self->bell, &RING, sizeof RING);
    rd_kafka_queue_destroy(queue);
}

static bool open_asker(kafka_source *self, error *err) {
    kafka_scout *scout = &self->scout;
    const options *given = &self->terms.given;
    bool uses_group = self->is_durable || self->heeds_group;
    scout->asker.owner = &scout->group;
    if (!kafka_client_open(&scout->asker, self->name, RD_KAFKA_CONSUMER,
                           uses_group ? group_configure(&scout->group, given, err)
                                      : kafka_configure(given, nullptr, nullptr, err),
                           err)) {
        return false;
    }
    listen_to(scout, rd_kafka_queue_get_main(scout->asker.handle));
    if (uses_group) listen_to(scout, rd_kafka_queue_get_consumer(scout->asker.handle));
    return true;
}

bool scout_open(kafka_source *self, error *err) {
    kafka_scout *scout = &self->scout;
    const options *given = &self->terms.given;
    scout->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (scout->bell < 0) return error_system(err, "cannot wait for input");
    if (!open_asker(self, err)) return false;
    scout->ask = (inquiry){&scout->asker, FIRST_TIMEOUT_MS};
    int64_t interval_ms =
        strtoll(kafka_given_setting(given, "topic.metadata.refresh.interval.ms", "0"), nullptr, 10);
    scout->survey_interval_ms = interval_ms > 0 ? interval_ms : SURVEY_INTERVAL_MS;
    listen_to(scout, rd_kafka_queue_get_main(self->fetcher.client.handle));
    return true;
}

static bool flag(kafka_source *self, const bool *which) {
    pthread_mutex_lock(&self->lock);
    bool is_set = *which;
    pthread_mutex_unlock(&self->lock);
    return is_set;
}

bool scout_is_closing(kafka_source *self) {
    return flag(self, &self->is_closing);
}

static void tell_host(kafka_source *self, const char *trouble) {
    pthread_mutex_lock(&self->host_lock);
    if (self->host != nullptr) self->host->set_trouble(self->host, trouble);
    pthread_mutex_unlock(&self->host_lock);
}

static void wake_reader(kafka_source *self) {
    eventfd_write(self->fetcher.bell, 1);
}

static void fail(kafka_source *self, const error *cause) {
    pthread_mutex_lock(&self->lock);
    if (!self->has_failed) self->failure = *cause;
    self->has_failed = true;
    pthread_mutex_unlock(&self->lock);
    wake_reader(self);
}

// After an outage, a commit from before its own rejoining can fence a member. So a new client takes
// the seat again, and only a rival that soon takes it back is believed.
static bool retake_seat(kafka_source *self) {
    enum { RIVAL_RETURNS_MS = 10000 };
    kafka_scout *scout = &self->scout;
    if (clock_steady_ms() < scout->believes_fence_until_ms) return false;
    scout->believes_fence_until_ms = clock_steady_ms() + RIVAL_RETURNS_MS;
    kafka_client_close(&scout->asker);
    error cause;
    if (!open_asker(self, &cause)) abort(); // the same settings have opened before
    scout->group.topics.length = 0;
    scout->group.is_seated = false;
    scout->group.has_changed = true;
    return true;
}

bool scout_rest(kafka_source *self, int64_t wait_ms) {
    kafka_scout *scout = &self->scout;
    poll(&(struct pollfd){scout->bell, POLLIN}, 1, wait_ms > 0 ? (int)wait_ms : 0);
    eventfd_read(scout->bell, &(eventfd_t){});
    rd_kafka_poll(scout->asker.handle, 0);
    rd_kafka_poll(self->fetcher.client.handle, 0);
    if (self->is_durable && !group_serve(&scout->group, scout->asker.handle) &&
        !retake_seat(self)) {
        error cause;
        error_set(&cause,
                  "a second instance has taken its place in the group \"%s\"; to share the work, "
                  "use neap.pipeline{cluster = ...}",
                  scout->group.name);
        fail(self, &cause);
    }
    return !scout_is_closing(self);
}

static void lose_sight(kafka_source *self) {
    pthread_mutex_lock(&self->lock);
    self->is_surveyed = false;
    pthread_mutex_unlock(&self->lock);
}

static bool is_hopeless(kafka_source *self, survey_result result, int64_t troubled_ms) {
    kafka_scout *scout = &self->scout;
    if (result == SURVEY_OUTSEATED) return troubled_ms >= PATIENCE_WITH_MEMBER_MS;
    if (result == SURVEY_FAILED || self->follows) return result == SURVEY_FAILED;
    return result == SURVEY_HAS_GAP || kafka_is_refusal(scout->ask.code) ||
           kafka_is_refusal(kafka_client_cause(&scout->asker)) ||
           troubled_ms >= (scout->has_contact ? PATIENCE_UNDER_WAY_MS : PATIENCE_AT_START_MS);
}

static void report(kafka_source *self, survey_result result, int64_t began_ms, const error *cause) {
    kafka_scout *scout = &self->scout;
    if (result != scout->last_result) scout->troubled_since_ms = began_ms;
    int64_t troubled_ms = clock_steady_ms() - scout->troubled_since_ms;
    bool may_be_slow = result == SURVEY_UNANSWERED && !kafka_is_refusal(scout->ask.code) &&
                       kafka_client_cause(&scout->asker) == RD_KAFKA_RESP_ERR_NO_ERROR;
    bool has_timed_out = may_be_slow && scout->ask.code < 0;
    if (has_timed_out && scout->ask.timeout_ms < LONGEST_TIMEOUT_MS) scout->ask.timeout_ms *= 2;
    lose_sight(self);
    if (is_hopeless(self, result, troubled_ms)) {
        fail(self, cause);
    } else if (!may_be_slow || troubled_ms >= SILENCE_WORTH_A_WORD_MS) {
        tell_host(self, cause->message);
    }
}

// One that joins later does not stop this one, which was there first.
static void look_for_strangers(kafka_scout *self) {
    group_roll roll;
    error ignored; // the next survey meets it too
    bool is_due = self->group.has_changed || self->stranger.message[0] != '\0';
    if (!is_due || !group_call_roll(&self->group, &self->ask, &roll, &ignored)) return;
    self->group.has_changed = false;
    self->stranger = roll.stranger;
}

// Gives the time until the next one.
static int64_t survey_and_report(kafka_source *self) {
    kafka_scout *scout = &self->scout;
    int64_t began_ms = clock_steady_ms();
    error cause;
    kafka_client_works(&self->fetcher.client);
    survey_result result = survey(self, &cause);
    if (result != SURVEY_UNANSWERED) kafka_client_works(&scout->asker);
    fetcher_update(self);
    wake_reader(self);
    if (result == SURVEY_DONE) {
        look_for_strangers(scout);
        tell_host(self, scout->stranger.message[0] != '\0' ? scout->stranger.message : nullptr);
    } else if (!scout_is_closing(self)) {
        report(self, result, began_ms, &cause);
    }
    scout->last_result = result;
    return result == SURVEY_DONE ? scout->survey_interval_ms : 2 * (int64_t)RETRY_INTERVAL_MS;
}

// Returns whether the group knows all that is stored. Those positions are only for show, so a
// failure is no trouble.
static bool mirror(kafka_source *self) {
    offset_list *news = rd_kafka_topic_partition_list_new(0);
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < self->partitions.count; i++) {
        const kafka_partition *one = self->partitions.items[i];
        if (one->stored == one->mirrored || one->is_missing || one->end == NO_OFFSET) continue;
        rd_kafka_topic_partition_list_add(news, one->topic, one->number)->offset = one->stored;
    }
    self->has_news_for_group = news->cnt > 0;
    pthread_mutex_unlock(&self->lock);
    error cause = {"it is rebalancing"};
    bool is_told = news->cnt == 0 || (self->scout.group.is_seated &&
                                      group_write_offsets(&self->scout.ask, news, &cause));
    if (!is_told) log_printf(LOG_DEBUG, "%s: cannot tell the group: %s", self->name, cause.message);
    for (int i = 0; is_told && i < news->cnt; i++) {
        const rd_kafka_topic_partition_t *told = &news->elems[i];
        partition_find(&self->partitions, told->topic, told->partition)->mirrored = told->offset;
    }
    rd_kafka_topic_partition_list_destroy(news);
    return is_told;
}

static bool has_heard_of_error(kafka_source *self) {
    return kafka_client_cause(&self->scout.asker) != RD_KAFKA_RESP_ERR_NO_ERROR ||
           kafka_client_cause(&self->fetcher.client) != RD_KAFKA_RESP_ERR_NO_ERROR;
}

static void watch(kafka_source *self) {
    kafka_scout *scout = &self->scout;
    int64_t survey_due_ms = 0;
    int64_t mirror_due_ms = 0;
    for (int64_t due_ms = 0; scout_rest(self, due_ms - clock_steady_ms());) {
        if (flag(self, &self->has_failed)) {
            due_ms = clock_steady_ms() + SURVEY_INTERVAL_MS;
            continue;
        }
        int64_t soon_ms = clock_steady_ms() + RETRY_INTERVAL_MS;
        bool has_error = has_heard_of_error(self);
        if (has_error) lose_sight(self);
        bool has_cause = has_error || scout->group.has_changed;
        if (has_cause && scout->last_result == SURVEY_DONE && soon_ms < survey_due_ms)
            survey_due_ms = soon_ms;
        if (clock_steady_ms() >= survey_due_ms) {
            int64_t wait_ms = survey_and_report(self);
            survey_due_ms = clock_steady_ms() + wait_ms;
        }
        fetcher_update(self);
        bool may_mirror = scout->group.is_seated && scout->last_result != SURVEY_UNANSWERED;
        if (may_mirror && clock_steady_ms() >= mirror_due_ms) {
            mirror(self);
            mirror_due_ms = clock_steady_ms() + MIRROR_INTERVAL_MS;
        }
        bool has_more = may_mirror && flag(self, &self->has_news_for_group);
        due_ms = has_more && mirror_due_ms < survey_due_ms ? mirror_due_ms : survey_due_ms;
    }
}

static void part_from_group(kafka_source *self) {
    kafka_scout *scout = &self->scout;
    if (scout->group.topics.length == 0 || scout->last_result == SURVEY_UNANSWERED) return;
    int64_t due_ms = clock_steady_ms() + LAST_MIRROR_MS;
    // Nor can it leave before it has its seat.
    while (!(scout->group.is_seated && mirror(self)) && clock_steady_ms() < due_ms &&
           !has_heard_of_error(self)) {
        scout_rest(self, RETRY_INTERVAL_MS);
    }
    if (has_heard_of_error(self)) return;
    group_leave(&scout->group, scout->asker.handle);
    rd_kafka_consumer_close(scout->asker.handle);
}

void *scout_main(void *source) {
    kafka_source *self = source;
    watch(self);
    part_from_group(self);
    fetcher_close(self);
    kafka_client_close(&self->scout.asker);
    return nullptr;
}
