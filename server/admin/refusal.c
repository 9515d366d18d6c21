#include "admin/refusal.h"

#include "base/memory.h"
#include "codec/json_text.h"

static const struct {
    const char *name;
    unsigned status;
} KINDS[] = {
    [REFUSAL_FAILED] = {"failed", 500},     [REFUSAL_USAGE] = {"usage", 400},
    [REFUSAL_UNKNOWN] = {"unknown", 404},   [REFUSAL_METHOD] = {"usage", 405},
    [REFUSAL_REFUSED] = {"refused", 409},   [REFUSAL_SCRIPT] = {"script", 422},
    [REFUSAL_STOPPING] = {"stopping", 503},
};

refusal_kind refusal_kind_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (strcmp(KINDS[i].name, name) == 0) return (refusal_kind)i;
    }
    return REFUSAL_FAILED;
}

bool refuse_unknown_pipeline(refusal *self, const char *name) {
    return REFUSE(self, REFUSAL_UNKNOWN, "the server has no pipeline \"%s\"; see `neap status`",
                  name);
}

static void send_line(http_request *request, unsigned status, buffer *text) {
    buffer_append_byte(text, '\n');
    http_answer(request, status, JSON_TYPE, text->data, text->length);
    buffer_free(text);
}

void answer_refusal(http_request *request, const refusal *why) {
    buffer body = {};
    buffer_append_text(&body, "{\"error\":");
    json_write_message(&body, why->cause.message, strlen(why->cause.message));
    buffer_printf(&body, ",\"kind\":\"%s\"}", KINDS[why->kind].name);
    send_line(request, KINDS[why->kind].status, &body);
}

void answer_json(http_request *request, buffer *text) {
    send_line(request, 200, text);
}
