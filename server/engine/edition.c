#include "engine/edition.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"

bool edition_load_first(edition *self, unsigned workers, error *err) {
    program *first = program_load(&self->script, err);
    if (first == nullptr) return false;
    self->plan = &first->plan;
    if (workers == 0) workers = first->plan.workers;
    if (workers == 0) workers = uv_available_parallelism();
    self->worker_count = workers < MAX_WORKERS ? workers : MAX_WORKERS;
    self->programs = memory_zeroed(self->worker_count, sizeof(program *));
    self->programs[0] = first;
    return true;
}

static bool load_other(edition *self, size_t worker, error *err) {
    log_mute(true);
    program *loaded = self->programs[worker] = program_load(&self->script, err);
    log_mute(false);
    if (loaded == nullptr) return false;
    return strcmp(loaded->plan.graph, self->plan->graph) == 0 ||
           error_set(
               err, "%s builds another graph each time it runs; every worker must get the same one",
               self->script.version.path);
}

typedef struct loader {
    edition *owner;
    size_t worker;
    pthread_t thread;
    bool has_thread;
    bool loaded;
    error failure;
} loader;

static void *load_one(void *context) {
    loader *self = context;
    self->loaded = load_other(self->owner, self->worker, &self->failure);
    return nullptr;
}

bool edition_load_rest(edition *self, error *err) {
    loader *loaders = memory_zeroed(self->worker_count, sizeof *loaders);
    for (size_t i = self->worker_count - 1; i > 0; i--) {
        loader *one = &loaders[i];
        *one = (loader){self, i};
        one->has_thread = i > 1 && pthread_create(&one->thread, nullptr, load_one, one) == 0;
        if (!one->has_thread) load_one(one);
    }
    bool loaded = true;
    for (loader *one = loaders + 1; one < loaders + self->worker_count; one++) {
        if (one->has_thread) pthread_join(one->thread, nullptr);
        if (!one->loaded) *err = one->failure;
        loaded &= one->loaded;
    }
    free(loaders);
    return loaded;
}

void edition_free(edition *self) {
    for (size_t i = 0; i < self->worker_count; i++) program_free(self->programs[i]);
    free(self->programs);
    script_free(&self->script);
}
