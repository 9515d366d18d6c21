// Hot reload of a script whose layout is unchanged: only the workers' VMs are replaced. The state
// stays in its caches, and the workers go on before the new version is committed.
#include "engine/pipeline.h"

void pipeline_swap(pipeline *self, edition *next) {
    pthread_mutex_lock(&self->lock);
    self->next_edition = next;
    pthread_cond_signal(&self->commit_changed);
    pthread_mutex_unlock(&self->lock);
}

// New code may find more to read in a source that has ended.
static void swap_in_source(port *source, const endpoint *planned) {
    const pipeline *owner = source->owner;
    source->endpoint = planned;
    if (planned->connector->take_script == nullptr || owner->interrupted) return;
    connection_take_script(source->link, owner->script);
    if (!source->ended || owner->phase != PHASE_RUNNING) return;
    source->ended = false;
    source->ready = true;
    source->last_result = READ_BUSY;
}

void swap_in_edition(pipeline *self) {
    edition *next = self->edition = self->next_edition;
    self->next_edition = nullptr;
    self->has_unsaved_version = true;
    self->script = &next->script;
    self->plan = next->plan;
    for (size_t i = 0; i < next->plan->source_count; i++)
        swap_in_source(&self->sources[i], &next->plan->sources[i]);
    for (size_t i = 0; i < next->plan->sink_count; i++) {
        self->sinks[i].endpoint = &next->plan->sinks[i];
        connection_take_script(self->sinks[i].link, self->script);
    }
    for (worker *one = self->workers; one < self->workers + self->shape.worker_count; one++) {
        worker_take_program(one, next->programs[one->index]);
        if (one->state != nullptr) stage_state_replan(one->state, next->plan->keyspaces);
    }
}
