#include "admin/survey.h"

#include <stdlib.h>

#include "admin/tenant.h"
#include "base/memory.h"

enum { BETWEEN_ROUNDS_MS = 250 };

typedef struct survey {
    supervisor *owner;
    LIST_ENTRY(survey) link;
    uv_timer_t timer;
    char *name;
    bool needs_rates;
    int64_t asked_ms; // 0 between two rounds
    http_request *request;
    survey_answer *answer;
} survey;

static bool covers(const survey *self, const tenant *one) {
    return one->version != 0 && (self->name == nullptr || strcmp(self->name, one->name) == 0);
}

static void on_closed(uv_handle_t *timer) {
    survey *self = timer->data;
    free(self->name);
    free(self);
}

static void finish(survey *self) {
    LIST_REMOVE(self, link);
    uv_close((uv_handle_t *)&self->timer, on_closed);
    self->answer(self->owner, self->name, self->request);
}

static void on_round(uv_timer_t *timer);

static void on_patience_over(uv_timer_t *timer);

static void review(survey *self) {
    if (self->asked_ms == 0) return;
    bool lacks_rates = false;
    tenant *one;
    TAILQ_FOREACH (one, &self->owner->tenants, link) {
        if (!covers(self, one)) continue;
        int64_t left_ms = one->asked_ms + SILENCE_MS - tenant_now_ms(one);
        if (one->asked_ms != 0 && one->asked_ms <= self->asked_ms && left_ms > 0) {
            uv_timer_start(&self->timer, on_patience_over, (uint64_t)left_ms, 0);
            return;
        }
        double in;
        double out;
        lacks_rates |= !tenant_rates(one, &in, &out);
    }
    if (!self->needs_rates || !lacks_rates) {
        finish(self);
        return;
    }
    self->needs_rates = false;
    self->asked_ms = 0;
    uv_timer_start(&self->timer, on_round, BETWEEN_ROUNDS_MS, 0);
}

static void on_patience_over(uv_timer_t *timer) {
    review(timer->data);
}

static void on_round(uv_timer_t *timer) {
    survey *self = timer->data;
    self->asked_ms = (int64_t)uv_now(timer->loop);
    tenant *one;
    TAILQ_FOREACH (one, &self->owner->tenants, link) {
        if (covers(self, one)) tenant_ask_for_report(one);
    }
    review(self);
}

void survey_start(supervisor *owner, const char *name, bool with_rates, http_request *request,
                  survey_answer *answer) {
    survey *self = memory_zeroed(1, sizeof *self);
    *self =
        (survey){.owner = owner, .needs_rates = with_rates, .request = request, .answer = answer};
    if (name != nullptr) self->name = text_copy(name);
    uv_timer_init(&owner->loop, &self->timer);
    self->timer.data = self;
    LIST_INSERT_HEAD(&owner->surveys, self, link);
    on_round(&self->timer);
}

void surveys_review(supervisor *owner) {
    for (survey *one = LIST_FIRST(&owner->surveys), *next; one != nullptr; one = next) {
        next = LIST_NEXT(one, link);
        review(one);
    }
}

void surveys_end(supervisor *owner) {
    while (!LIST_EMPTY(&owner->surveys)) finish(LIST_FIRST(&owner->surveys));
}
