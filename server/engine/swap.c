// Hot reload of a script whose layout is unchanged: only the workers' VMs are replaced. The state
// stays in its caches, and the workers go on before the new version is committed.
#include "engine/pipeline.h"

void pipeline_swap(pipeline *self, edition *next) {
    pthread_mutex_lock(&self->lock);
    self->next_edition = next;
    pthread_cond_signal(&self->commit_changed);
    pthread_mutex_unlock(&self->lock);
}

void swap_in_edition(pipeline *self) {
    edition *next = self->edition = self->next_edition;
    self->next_edition = NULL;
    self->has_unsaved_version = true;
    self->script = &next->script;
    self->plan = next->plan;
    for (size_t i = 0; i < next->plan->source_count; i++)
        self->sources[i].endpoint = &next->plan->sources[i];
    for (size_t i = 0; i < next->plan->sink_count; i++)
        self->sinks[i].endpoint = &next->plan->sinks[i];
    for (worker *one = self->workers; one < self->workers + self->shape.worker_count; one++) {
        worker_take_program(one, next->programs[one->index]);
        if (one->state != NULL) stage_state_replan(one->state, next->plan->keyspaces);
    }
}
