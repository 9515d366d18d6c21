// librdkafka uses C11's threads, which TSan does not intercept: it crashes in a thread that it did
// not see start. In its builds alone, these take the place of glibc's, whose types are pthread's.
#include <threads.h>

#ifdef __SANITIZE_THREAD__

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"

typedef struct thread_start {
    thrd_start_t run;
    void *argument;
} thread_start;

static int outcome(int code) {
    return code == 0 ? thrd_success : code == ETIMEDOUT ? thrd_timedout : thrd_error;
}

static void *run_thread(void *given) {
    thread_start start = *(thread_start *)given;
    free(given);
    return (void *)(intptr_t)start.run(start.argument);
}

int thrd_create(thrd_t *thread, thrd_start_t run, void *argument) {
    thread_start *start = memory_zeroed(1, sizeof *start);
    *start = (thread_start){run, argument};
    return outcome(pthread_create(thread, nullptr, run_thread, start));
}

int thrd_join(thrd_t thread, int *result) {
    void *given = nullptr;
    int code = pthread_join(thread, &given);
    if (result != nullptr) *result = (int)(intptr_t)given;
    return outcome(code);
}

int mtx_lock(mtx_t *mutex) {
    return outcome(pthread_mutex_lock((pthread_mutex_t *)mutex));
}

int mtx_unlock(mtx_t *mutex) {
    return outcome(pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

void mtx_destroy(mtx_t *mutex) {
    pthread_mutex_destroy((pthread_mutex_t *)mutex);
}

int cnd_wait(cnd_t *condition, mtx_t *mutex) {
    return outcome(pthread_cond_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex));
}

int cnd_timedwait(cnd_t *restrict condition, mtx_t *restrict mutex,
                  const struct timespec *restrict due) {
    return outcome(
        pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, due));
}

#endif
