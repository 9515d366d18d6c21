#include "lib/metrics.h"

#include <ctype.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"

enum { STRIPES = 8, CACHE_LINE_BYTES = 64, LONGEST_NAME = 200 };

static const char OVERFLOW_LABELS[] = "overflow=\"true\"";
static const char *const KIND_NAMES[] = {"counter", "gauge", "histogram"};
static const char *const HISTOGRAM_SUFFIXES[] = {"_bucket", "_count", "_sum"};
static const double DEFAULT_BOUNDS[] = {0.005, 0.01, 0.025, 0.05, 0.1,  0.25, 0.5,
                                        1,     2.5,  5,     10,   25,   50,   100,
                                        250,   500,  1000,  2500, 5000, 10000};

// Things found by name, in order of name. The names belong to the things.
typedef struct directory {
    struct directory_entry {
        const char *name;
        void *item;
    } *entries;
    size_t count;
    size_t capacity;
} directory;

// Threads write to different stripes of a series, a cache line apart, and readers add them up.
typedef struct stripe {
    _Atomic double value;
    _Atomic uint64_t counts[];
} stripe;

struct metric_series {
    const metric_info *info;
    char *stripes;
    size_t stripe_bytes;
};

struct metric {
    metric_info info;
    directory series;
};

// Guards the directories and the total. The numbers need no lock.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static directory metrics;
static size_t series_total;

// The place of the first entry whose name is not less than `name`.
static size_t directory_place(const directory *self, const char *name) {
    size_t low = 0;
    for (size_t high = self->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(self->entries[middle].name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void *directory_find(const directory *self, const char *name) {
    size_t at = directory_place(self, name);
    return at < self->count && strcmp(self->entries[at].name, name) == 0 ? self->entries[at].item
                                                                         : nullptr;
}

static void directory_add(directory *self, const char *name, void *item) {
    size_t at = directory_place(self, name);
    size_t size = sizeof *self->entries;
    self->entries = memory_grow(self->entries, &self->capacity, self->count + 1, size);
    memmove(self->entries + at + 1, self->entries + at, (self->count++ - at) * size);
    self->entries[at] = (struct directory_entry){name, item};
}

static bool check_name(const char *name, error *err) {
    size_t length = strlen(name);
    bool is_valid = length > 0 && length <= LONGEST_NAME && !isdigit((unsigned char)name[0]);
    for (size_t i = 0; i < length; i++) {
        is_valid &= isalnum((unsigned char)name[i]) || name[i] == '_' || name[i] == ':';
    }
    if (!is_valid) {
        return error_set(err, "a name has 1 to %d letters, digits and underscores, no digit first",
                         LONGEST_NAME);
    }
    if (strncmp(name, "neap_", strlen("neap_")) != 0) return true;
    return error_set(err, "names that start with neap_ are the server's");
}

static bool check_bounds(const metric_info *info, error *err) {
    if (info->bound_count > METRIC_MAX_BOUNDS) {
        return error_set(err, "it has more than %d buckets", METRIC_MAX_BOUNDS);
    }
    for (size_t i = 1; i < info->bound_count; i++) {
        if (info->bounds[i] <= info->bounds[i - 1]) return error_set(err, "its buckets must rise");
    }
    return true;
}

// Prometheus shows a histogram under its name with each of the suffixes.
static bool is_shown_as(const metric_info *info, const char *name) {
    size_t length = strlen(info->name);
    if (info->kind != METRIC_HISTOGRAM || strncmp(name, info->name, length) != 0) return false;
    for (size_t i = 0; i < COUNT_OF(HISTOGRAM_SUFFIXES); i++) {
        if (strcmp(name + length, HISTOGRAM_SUFFIXES[i]) == 0) return true;
    }
    return false;
}

static bool check_new(const metric_info *info, error *err) {
    if (!check_name(info->name, err) || !check_bounds(info, err)) return false;
    for (size_t i = 0; i < metrics.count; i++) {
        const metric_info *other = &((metric *)metrics.entries[i].item)->info;
        if (is_shown_as(other, info->name) || is_shown_as(info, other->name)) {
            return error_set(err, "in Prometheus it would clash with %s", other->name);
        }
    }
    if (metrics.count < METRICS_MAX) return true;
    return error_set(err, "there are %d metrics already; put what varies in labels", METRICS_MAX);
}

static bool check_same(const metric_info *known, const metric_info *info, error *err) {
    if (known->kind != info->kind) return error_set(err, "it is a %s", KIND_NAMES[known->kind]);
    bool is_same = info->bound_count == 0 || info->bound_count == known->bound_count;
    for (size_t i = 0; is_same && i < info->bound_count; i++) {
        is_same = info->bounds[i] == known->bounds[i];
    }
    return is_same || error_set(err, "it already has other buckets");
}

static metric *metric_new(const metric_info *info) {
    metric *self = memory_zeroed(1, sizeof *self);
    self->info = (metric_info){.kind = info->kind, .name = text_copy(info->name)};
    if (info->bound_count > 0) {
        double *bounds = memory_zeroed(info->bound_count, sizeof *bounds);
        self->info.bounds = memcpy(bounds, info->bounds, info->bound_count * sizeof *bounds);
        self->info.bound_count = info->bound_count;
    } else if (info->kind == METRIC_HISTOGRAM) {
        self->info.bounds = DEFAULT_BOUNDS;
        self->info.bound_count = COUNT_OF(DEFAULT_BOUNDS);
    }
    directory_add(&metrics, self->info.name, self);
    return self;
}

metric *metric_open(metric_kind kind, const char *name, const char *help, const double *bounds,
                    size_t bound_count, error *err) {
    const metric_info *info = &(metric_info){kind, name, help, bounds, bound_count};
    pthread_mutex_lock(&lock);
    metric *self = directory_find(&metrics, info->name);
    if (self == nullptr) {
        self = check_new(info, err) ? metric_new(info) : nullptr;
    } else if (!check_same(&self->info, info, err)) {
        self = nullptr;
    }
    if (self != nullptr && self->info.help == nullptr && info->help != nullptr) {
        self->info.help = text_copy(info->help);
    }
    pthread_mutex_unlock(&lock);
    return self;
}

// A gauge can be set, so it is one number.
static size_t stripe_count(const metric_info *info) {
    return info->kind == METRIC_GAUGE ? 1 : STRIPES;
}

static size_t bucket_count(const metric_info *info) {
    return info->kind == METRIC_HISTOGRAM ? info->bound_count + 1 : 0;
}

static metric_series *series_new(metric *owner, const char *labels) {
    metric_series *self = memory_zeroed(1, sizeof *self);
    self->info = &owner->info;
    self->stripe_bytes =
        sizeof(stripe) + bucket_count(self->info) * sizeof(uint64_t) + CACHE_LINE_BYTES;
    self->stripes = memory_zeroed(stripe_count(self->info), self->stripe_bytes);
    directory_add(&owner->series, text_copy(labels), self);
    series_total++;
    return self;
}

metric_series *metric_series_open(metric *self, const char *labels, bool *is_overflow) {
    pthread_mutex_lock(&lock);
    metric_series *series = directory_find(&self->series, labels);
    *is_overflow = series == nullptr && labels[0] != 0 &&
                   (self->series.count >= METRIC_MAX_SERIES || series_total >= METRICS_MAX_SERIES);
    if (*is_overflow) {
        labels = OVERFLOW_LABELS;
        series = directory_find(&self->series, labels);
    }
    if (series == nullptr && *is_overflow) {
        log_printf(LOG_WARN, "metric %s has too many sets of labels; further ones count as {%s}",
                   self->info.name, labels);
    }
    if (series == nullptr) series = series_new(self, labels);
    pthread_mutex_unlock(&lock);
    return series;
}

static stripe *stripe_at(const metric_series *series, size_t index) {
    return (stripe *)(series->stripes + index * series->stripe_bytes);
}

static stripe *own_stripe(const metric_series *series) {
    static atomic_size_t threads_seen;
    static thread_local size_t thread_number;
    if (thread_number == 0) thread_number = atomic_fetch_add(&threads_seen, 1) + 1;
    return stripe_at(series, series->info->kind == METRIC_GAUGE ? 0 : thread_number % STRIPES);
}

void metric_add(metric_series *series, double amount) {
    _Atomic double *value = &own_stripe(series)->value;
    double seen = atomic_load(value);
    while (!atomic_compare_exchange_weak(value, &seen, seen + amount)) continue;
}

void metric_set(metric_series *series, double value) {
    atomic_store(&own_stripe(series)->value, value);
}

void metric_observe(metric_series *series, double value) {
    size_t bucket = 0;
    while (bucket < series->info->bound_count && value > series->info->bounds[bucket]) bucket++;
    atomic_fetch_add(&own_stripe(series)->counts[bucket], 1);
    metric_add(series, value);
}

static void visit_series(const metric_series *series, const char *labels, metric_visitor visit,
                         void *context) {
    uint64_t counts[METRIC_MAX_BOUNDS + 1] = {};
    metric_sample sample = {.info = series->info, .labels = labels, .counts = counts};
    for (size_t i = 0; i < stripe_count(series->info); i++) {
        stripe *part = stripe_at(series, i);
        sample.value += atomic_load(&part->value);
        uint64_t so_far = 0;
        for (size_t bucket = 0; bucket < bucket_count(series->info); bucket++) {
            so_far += atomic_load(&part->counts[bucket]);
            counts[bucket] += so_far;
        }
    }
    visit(&sample, context);
}

void metrics_visit(metric_visitor visit, void *context) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < metrics.count; i++) {
        const metric *each = metrics.entries[i].item;
        // A metric that nothing has touched is shown as zero.
        if (each->series.count == 0) {
            uint64_t none[METRIC_MAX_BOUNDS + 1] = {};
            visit(&(metric_sample){.info = &each->info, .labels = "", .counts = none}, context);
        }
        for (size_t j = 0; j < each->series.count; j++) {
            visit_series(each->series.entries[j].item, each->series.entries[j].name, visit,
                         context);
        }
    }
    pthread_mutex_unlock(&lock);
}

static void log_sample(const metric_sample *sample, void *context) {
    (void)context;
    const metric_info *info = sample->info;
    bool has_labels = sample->labels[0] != 0;
    char *series = text_format("%s %s%s%s%s", KIND_NAMES[info->kind], info->name,
                               has_labels ? "{" : "", sample->labels, has_labels ? "}" : "");
    if (info->kind == METRIC_HISTOGRAM) {
        uint64_t count = sample->counts[info->bound_count];
        log_printf(LOG_INFO, "%s: count %" PRIu64 ", sum %.15g, mean %.6g", series, count,
                   sample->value, count > 0 ? sample->value / (double)count : 0);
    } else {
        log_printf(LOG_INFO, "%s: %.15g", series, sample->value);
    }
    free(series);
}

void metrics_log_summary(void) {
    metrics_visit(log_sample, nullptr);
}
