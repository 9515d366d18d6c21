#include "admin/log_format.h"

#include "base/clock.h"
#include "codec/json_text.h"
#include "lib/time_text.h"

static const char *const LEVEL_NAMES[] = {"debug", "info", "warning", "error"};

static void lay_out_text(buffer *out, log_level level, const char *subject, const char *text,
                         size_t length) {
    buffer lead = {};
    time_format(&lead, clock_wall_ms(), nullptr, nullptr);
    buffer_printf(&lead, " %-7s [%s] ", LEVEL_NAMES[level], subject != nullptr ? subject : "-");
    buffer_append(out, lead.data, lead.length);
    log_append_lines(out, buffer_text(&lead), text, length);
    buffer_free(&lead);
}

static void lay_out_json(buffer *out, log_level level, const char *subject, const char *text,
                         size_t length) {
    buffer_append_text(out, "{\"time\":\"");
    time_format(out, clock_wall_ms(), nullptr, nullptr);
    buffer_printf(out, "\",\"level\":\"%s\",\"pipeline\":", LEVEL_NAMES[level]);
    if (subject != nullptr) {
        json_write_message(out, subject, strlen(subject));
    } else {
        buffer_append_text(out, "null");
    }
    buffer_append_text(out, ",\"message\":");
    json_write_message(out, text, length);
    buffer_append_text(out, "}\n");
}

log_layout *log_format_named(const char *name) {
    if (strcmp(name, "text") == 0) return lay_out_text;
    return strcmp(name, "json") == 0 ? lay_out_json : nullptr;
}
