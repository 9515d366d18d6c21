// The counters, gauges and histograms of scripts, shared by all workers. Any thread may call.
// Metrics and series last as long as the process. Names follow Prometheus's rules.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    METRICS_MAX = 1000,
    METRIC_MAX_BOUNDS = 64,
    METRIC_MAX_SERIES = 1000,
    METRICS_MAX_SERIES = 20000, // of all metrics together
};

typedef enum metric_kind { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM } metric_kind;

typedef struct metric_info {
    metric_kind kind;
    const char *name;
    const char *help;     // or NULL
    const double *bounds; // a histogram's rising upper bounds, without the infinite one
    size_t bound_count;
} metric_info;

typedef struct metric metric;
// A metric's numbers for one set of labels.
typedef struct metric_series metric_series;

// Finds the metric, or makes it from copies of these. It fails if the name belongs to another
// kind, or to a histogram with other bounds. No bounds stand for the histogram's own, or if it is
// new for the default ones.
metric *metric_open(metric_kind kind, const char *name, const char *help, const double *bounds,
                    size_t bound_count, error *err);
// `labels` is "", or Prometheus's text for them, sorted by name: a="1",b="2". Past a limit on
// series, this gives the one labelled overflow="true", and sets `*is_overflow`.
metric_series *metric_series_open(metric *self, const char *labels, bool *is_overflow);

void metric_add(metric_series *series, double amount);    // counters and gauges
void metric_set(metric_series *series, double value);     // gauges
void metric_observe(metric_series *series, double value); // histograms

// Valid during the visit.
typedef struct metric_sample {
    const metric_info *info;
    const char *labels;
    double value; // of a histogram, the sum
    // For each of a histogram's bounds and then infinity, how many values were no greater.
    const uint64_t *counts;
} metric_sample;

typedef void (*metric_visitor)(const metric_sample *sample, void *context);

// Visits each series, in order of name and then labels. The visitor must open no metric or series.
void metrics_visit(metric_visitor visit, void *context);
// Logs a line for each series.
void metrics_log_summary(void);
