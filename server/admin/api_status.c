// The calls that tell how the pipelines are doing.
#include <inttypes.h>

#include "admin/api.h"
#include "admin/prometheus.h"
#include "admin/survey.h"
#include "admin/tenant.h"
#include "base/memory.h"
#include "codec/json_text.h"
#include "lib/time_text.h"

static void describe_error(buffer *out, const tenant *one) {
    if (one->last_error == nullptr) {
        buffer_append_text(out, ",\"last_error\":null,\"last_error_time\":null");
        return;
    }
    buffer_append_text(out, ",\"last_error\":");
    json_write_message(out, one->last_error, strlen(one->last_error));
    buffer_append_text(out, ",\"last_error_time\":\"");
    time_format(out, one->last_error_ms, nullptr, nullptr);
    buffer_append_byte(out, '"');
}

static void describe(buffer *out, const tenant *one) {
    static const char *const COUNTS[] = {"events_in", "events_out", "dead_letters", "checkpoints"};
    static const char *const LISTS[] = {"sources", "steps", "outboxes", "troubles"};
    double in_rate;
    double out_rate;
    tenant_rates(one, &in_rate, &out_rate);
    buffer_printf(out, "{\"name\":\"%s\",\"state\":\"%s\",\"version\":%" PRId64, one->name,
                  TENANT_STATE_NAMES[tenant_shown_state(one)], one->version);
    if (one->process != nullptr) {
        buffer_printf(out, ",\"pid\":%d", child_pid(one->process));
    } else {
        buffer_append_text(out, ",\"pid\":null");
    }
    buffer_printf(out, ",\"restarts\":%u", one->restarts);
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
        buffer_printf(out, ",\"%s\":%.0f", COUNTS[i], tenant_figure(one, COUNTS[i]));
    }
    buffer_printf(out, ",\"in_per_second\":%.1f,\"out_per_second\":%.1f,\"latency_ms\":%" PRId64,
                  in_rate, out_rate, tenant_latency_ms(one));
    for (size_t i = 0; i < COUNT_OF(LISTS); i++) {
        json_value list = json_value_get(one->report, LISTS[i]);
        if (list.node != 0 && (one->is_running || strcmp(LISTS[i], "troubles") != 0)) {
            json_value_copy_member(list, out);
        } else {
            buffer_printf(out, ",\"%s\":[]", LISTS[i]);
        }
    }
    describe_error(out, one);
    buffer_append_byte(out, '}');
}

static void answer_list(supervisor *owner, const char *name, http_request *request) {
    (void)name;
    buffer text = {};
    const tenant *one;
    buffer_append_byte(&text, '[');
    TAILQ_FOREACH (one, &owner->tenants, link) {
        if (one->version == 0) continue;
        if (text.length > 1) buffer_append_byte(&text, ',');
        describe(&text, one);
    }
    buffer_append_byte(&text, ']');
    answer_json(request, &text);
}

static void answer_one(supervisor *owner, const char *name, http_request *request) {
    const tenant *one = tenant_find(owner, name);
    if (one == nullptr || one->version == 0) {
        refusal why;
        refuse_unknown_pipeline(&why, name);
        answer_refusal(request, &why);
        return;
    }
    buffer text = {};
    describe(&text, one);
    answer_json(request, &text);
}

// Anybody may see this, so it leaves out the errors, which may quote events.
static void answer_health(supervisor *owner, const char *name, http_request *request) {
    (void)name;
    buffer ailing = {};
    buffer text = {};
    const tenant *one;
    TAILQ_FOREACH (one, &owner->tenants, link) {
        if (one->version == 0 || tenant_is_healthy(one)) continue;
        buffer_printf(&ailing, "%s{\"name\":\"%s\",\"state\":\"%s\"}", ailing.length > 0 ? "," : "",
                      one->name, TENANT_STATE_NAMES[tenant_shown_state(one)]);
    }
    bool is_well = ailing.length == 0 && !owner->is_stopping;
    const char *ill = owner->is_stopping ? "stopping" : "failing";
    buffer_printf(&text, "{\"status\":\"%s\",\"failing\":[%s]}\n", is_well ? "ok" : ill,
                  buffer_text(&ailing));
    http_answer(request, is_well ? 200 : 503, JSON_TYPE, text.data, text.length);
    buffer_free(&ailing);
    buffer_free(&text);
}

static void answer_metrics(supervisor *owner, const char *name, http_request *request) {
    (void)name;
    buffer text = {};
    prometheus_write(&text, owner);
    http_answer(request, 200, "text/plain; version=0.0.4; charset=utf-8", text.data, text.length);
    buffer_free(&text);
}

static bool answer_after_survey(api_call *call, bool with_rates, survey_answer *answer) {
    survey_start(call->owner, call->name, with_rates, call->request, answer);
    api_call_free(call);
    return true;
}

bool api_status(api_call *call) {
    return answer_after_survey(call, true, call->name != nullptr ? answer_one : answer_list);
}

bool api_health(api_call *call) {
    return answer_after_survey(call, false, answer_health);
}

bool api_metrics(api_call *call) {
    census_refresh(call->owner);
    return answer_after_survey(call, false, answer_metrics);
}
