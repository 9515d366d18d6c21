// The pipelines' last reports in Prometheus's text format.
#pragma once

#include "admin/tenant.h"

void prometheus_write(buffer *out, const supervisor *owner);

// Shared by prometheus.c and script_metrics.c.

void prometheus_write_header(buffer *out, const char *name, const char *type, const char *help);
// Ends a sample's line, from the end of its labels on.
void prometheus_end_sample(buffer *out, double value);
void prometheus_write_scripts(buffer *out, const supervisor *owner);
