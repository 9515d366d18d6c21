// The scripts' own metrics. Prometheus wants the series of one name together and of one type, but
// pipelines choose their names without knowing of each other.
#include <math.h>
#include <stdlib.h>

#include "admin/prometheus.h"
#include "base/memory.h"

typedef struct script_series {
    char *name;
    size_t order;
    const tenant *source;
    json_value facts;
} script_series;

typedef struct series_list {
    script_series *items;
    size_t count;
    size_t capacity;
} series_list;

static int compare_names(const void *left, const void *right) {
    return strcmp(((const script_series *)left)->name, ((const script_series *)right)->name);
}

static int compare_series(const void *left, const void *right) {
    const script_series *a = left;
    const script_series *b = right;
    int order = compare_names(a, b);
    return order != 0 ? order : (a->order > b->order) - (a->order < b->order);
}

static void gather(series_list *self, const tenant *one) {
    json_value facts = json_value_first(json_value_get(one->report, "metrics"));
    buffer name = {};
    for (; facts.node != 0; facts = json_value_next(facts), self->count++) {
        name.length = 0;
        self->items =
            memory_grow(self->items, &self->capacity, self->count + 1, sizeof *self->items);
        self->items[self->count] =
            (script_series){text_copy(json_value_text(json_value_get(facts, "name"), &name)),
                            self->count, one, facts};
    }
    buffer_free(&name);
}

static bool is_of_kind(const script_series *one, const char *kind) {
    return json_value_says(json_value_get(one->facts, "kind"), kind);
}

static bool is_part_of_histogram(const series_list *self, const char *name) {
    const char *suffix = strrchr(name, '_');
    if (suffix == nullptr || (strcmp(suffix, "_bucket") != 0 && strcmp(suffix, "_count") != 0 &&
                              strcmp(suffix, "_sum") != 0)) {
        return false;
    }
    script_series stem = {text_copy_length(name, (size_t)(suffix - name))};
    const script_series *first =
        bsearch(&stem, self->items, self->count, sizeof stem, compare_names);
    while (first != nullptr && first > self->items && compare_names(first - 1, &stem) == 0) first--;
    free(stem.name);
    return first != nullptr && is_of_kind(first, "histogram");
}

// A script's own label `pipeline` is renamed as Prometheus would do it. Values have their quotes
// escaped, so the first quote that is not ends one.
static void write_labels(buffer *out, const char *labels) {
    while (*labels != '\0') {
        const char *plain = labels;
        while (strncmp(plain, "exported_", strlen("exported_")) == 0) plain += strlen("exported_");
        const char *end = labels + strcspn(labels, "\"") + 1;
        while (*end != '"') end += *end == '\\' ? 2 : 1;
        bool clashes = strncmp(plain, "pipeline=", strlen("pipeline=")) == 0;
        buffer_printf(out, ",%s%.*s", clashes ? "exported_" : "", (int)(end + 1 - labels), labels);
        labels = end + 1 + (end[1] == ',');
    }
}

// JSON has no number for a value that has overflowed.
static double value_of(const script_series *one) {
    json_value value = json_value_get(one->facts, "value");
    bool is_number = json_value_is(value, JSON_INTEGER) || json_value_is(value, JSON_FLOAT);
    return is_number ? json_value_number(value) : NAN;
}

static void write_histogram(buffer *out, const script_series *one, const char *labels) {
    json_value bound = json_value_first(json_value_get(one->facts, "bounds"));
    json_value count = json_value_first(json_value_get(one->facts, "counts"));
    double total = 0;
    for (; count.node != 0; count = json_value_next(count), bound = json_value_next(bound)) {
        buffer_printf(out, "%s_bucket{%s,le=\"%s", one->name, labels, bound.node ? "" : "+Inf");
        if (bound.node != 0) json_value_copy(bound, out);
        buffer_append_byte(out, '"');
        total = json_value_number(count);
        prometheus_end_sample(out, total);
    }
    buffer_printf(out, "%s_sum{%s", one->name, labels);
    prometheus_end_sample(out, value_of(one));
    buffer_printf(out, "%s_count{%s", one->name, labels);
    prometheus_end_sample(out, total);
}

static void write_series(buffer *out, const script_series *one) {
    buffer own = {};
    buffer labels = {};
    buffer_printf(&labels, "pipeline=\"%s\"", one->source->name);
    write_labels(&labels, json_value_text(json_value_get(one->facts, "labels"), &own));
    if (is_of_kind(one, "histogram")) {
        write_histogram(out, one, buffer_text(&labels));
    } else {
        buffer_printf(out, "%s{%s", one->name, buffer_text(&labels));
        prometheus_end_sample(out, value_of(one));
    }
    buffer_free(&own);
    buffer_free(&labels);
}

// The first pipeline decides the type. Returns how many series had to be left out.
static size_t write_name(buffer *out, const script_series *first, const script_series *end) {
    buffer kind = {};
    buffer help = {};
    size_t hidden = 0;
    json_value_text(json_value_get(first->facts, "kind"), &kind);
    json_value_text(json_value_get(first->facts, "help"), &help);
    bool has_help = help.data[strspn(help.data, " \t")] != '\0';
    prometheus_write_header(out, first->name, kind.data, has_help ? help.data : "Set by a script.");
    for (const script_series *one = first; one < end; one++) {
        if (is_of_kind(one, kind.data)) {
            write_series(out, one);
        } else {
            hidden++;
        }
    }
    buffer_free(&kind);
    buffer_free(&help);
    return hidden;
}

void prometheus_write_scripts(buffer *out, const supervisor *owner) {
    series_list all = {};
    size_t hidden = 0;
    const tenant *one;
    TAILQ_FOREACH (one, &owner->tenants, link) {
        if (one->version != 0) gather(&all, one);
    }
    if (all.count > 0) qsort(all.items, all.count, sizeof *all.items, compare_series);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && compare_names(&all.items[first], &all.items[end]) == 0) end++;
        hidden += is_part_of_histogram(&all, all.items[first].name)
                      ? end - first
                      : write_name(out, &all.items[first], &all.items[end]);
    }
    prometheus_write_header(out, "neap_clashing_series", "gauge",
                            "Series left out, since another pipeline gives the name another type.");
    buffer_printf(out, "neap_clashing_series %zu\n", hidden);
    for (size_t i = 0; i < all.count; i++) free(all.items[i].name);
    free(all.items);
}
