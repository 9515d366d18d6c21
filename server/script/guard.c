#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "script/guard_parts.h"

enum { TICK_MS = 10, QUIET_TICKS = 5, LAST_RESORT_MS = 10000, LEAST_VM_BYTES = 32 << 20 };

// The build gives LuaJIT's code a section of its own, and the linker marks the ends.
extern const char luajit_start[] __asm__("__start_luajit");
extern const char luajit_end[] __asm__("__stop_luajit");
extern const char program_start[] __asm__("__executable_start");
extern const char program_end[] __asm__("_end");

static thread_local guard *volatile running;
static thread_local timer_t ticker;
static thread_local bool has_ticker;
static pthread_key_t ticker_key;

void guard_init(guard *self, guard_pool *pool) {
    *self = (guard){pool, DEFAULT_TIMEOUT_MS, DEFAULT_MEMORY_BYTES};
    if (pool != nullptr) pool->vm_count++;
}

void guard_free(guard *self) {
    if (self->pool == nullptr) return;
    self->pool->bytes -= self->pooled_bytes;
    self->pool->vm_count--;
}

static void jump_out(guard *self, overrun cause) {
    running = nullptr;
    self->cause = cause;
    siglongjmp(self->exit, 1);
}

// Of the VMs that together pass the limit, one that holds less than its share is not to blame.
static bool holds_too_much(guard *self) {
    self->pooled_bytes += self->unpooled_bytes;
    int64_t added = self->unpooled_bytes;
    self->unpooled_bytes = 0;
    if (self->pool == nullptr) return false;
    int64_t total = self->pool->bytes += added;
    return total > self->memory_bytes && self->pooled_bytes > LEAST_VM_BYTES &&
           self->pooled_bytes >= total / self->pool->vm_count;
}

static uint64_t progress_of(const guard *self) {
    return self->progress != nullptr ? (uint64_t)*self->progress << 32 | (uint32_t)*self->step : 0;
}

void guard_check(guard *self) {
    bool is_over = holds_too_much(self);
    if (running != self) return;
    if (is_over) jump_out(self, OVERRUN_MEMORY);
    if (self->is_overdue && progress_of(self) == self->seen_progress) {
        jump_out(self, OVERRUN_TIME);
    }
}

// Compiled traces lie within a jump of LuaJIT's code. Shared libraries lie much further off.
static bool is_in_lua(const ucontext_t *interrupted) {
#ifdef __aarch64__
    uintptr_t at = interrupted->uc_mcontext.pc;
#else
    uintptr_t at = (uintptr_t)interrupted->uc_mcontext.gregs[REG_RIP];
#endif
    uintptr_t start = (uintptr_t)luajit_start;
    if (at >= start && at < (uintptr_t)luajit_end) return true;
    if (at >= (uintptr_t)program_start && at < (uintptr_t)program_end) return false;
    return (at > start ? at - start : start - at) < INT32_MAX;
}

static int64_t time_allowed(const guard *self) {
    bool is_loading = self->progress == nullptr;
    return is_loading && self->timeout_ms < DEFAULT_TIMEOUT_MS ? DEFAULT_TIMEOUT_MS
                                                               : self->timeout_ms;
}

// The collector and the growth of tables leave the heap in pieces for a while, but they call the
// allocator. If that has been quiet, the heap is whole.
static void on_tick(int number, siginfo_t *info, void *interrupted) {
    static const char STUCK[] =
        "neap: a step is far past its `timeout`, inside a library; leaving\n";
    (void)number, (void)info;
    guard *self = running;
    if (self == nullptr) return;
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000 + 1;
    if (self->progress_ms == 0 || progress_of(self) != self->seen_progress) {
        self->seen_progress = progress_of(self);
        self->progress_ms = now_ms;
    }
    int64_t late_ms = now_ms - self->progress_ms - time_allowed(self);
    self->is_overdue = late_ms >= 0;
    self->quiet_ticks++;
    if (!self->is_overdue) return;
    if (self->quiet_ticks > QUIET_TICKS && is_in_lua(interrupted)) jump_out(self, OVERRUN_TIME);
    if (late_ms > LAST_RESORT_MS + time_allowed(self)) {
        _exit(write(STDERR_FILENO, STUCK, sizeof STUCK - 1) != 0);
    }
}

static void stop_ticker(void *own) {
    timer_delete(*(timer_t *)own);
}

static void set_up_process(void) {
    struct sigaction action = {.sa_sigaction = on_tick,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER};
    sigaction(SIGVTALRM, &action, nullptr);
    pthread_key_create(&ticker_key, stop_ticker);
}

// It ticks only while the thread computes, so waits are not counted and an idle thread is not
// woken.
static void start_ticker(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const struct timespec TICK = {0, TICK_MS * 1000000L};
    pthread_once(&once, set_up_process);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM};
    event._sigev_un._tid = gettid();
    has_ticker = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &ticker) == 0;
    if (!has_ticker) return;
    timer_settime(ticker, 0, &(struct itimerspec){TICK, TICK}, nullptr);
    pthread_setspecific(ticker_key, &ticker);
}

void guard_enter(guard *self) {
    if (!has_ticker) start_ticker();
    self->progress_ms = 0;
    self->is_overdue = false;
    atomic_signal_fence(memory_order_release);
    running = self;
}

void guard_leave(void) {
    running = nullptr;
}

bool guard_explain(const guard *self, error *err) {
    if (self->cause == OVERRUN_MEMORY) {
        return error_set(
            err, "the script holds more than %.0f MB; that is the limit `memory` of neap.pipeline",
            (double)(self->memory_bytes > LEAST_VM_BYTES ? self->memory_bytes : LEAST_VM_BYTES) /
                (1 << 20));
    }
    return error_set(err, "it ran for more than %g s; that is the limit `timeout` of neap.pipeline",
                     (double)time_allowed(self) / 1000);
}

void guard_set_limits(double timeout_ms, double memory_bytes) {
    if (timeout_ms > 0) running->timeout_ms = (int64_t)timeout_ms;
    if (memory_bytes > 0) running->memory_bytes = (int64_t)memory_bytes;
}

void guard_poll(void) {
    if (running != nullptr && running->is_overdue) guard_check(running);
}

void guard_charge(double bytes) {
    if (running != nullptr) running->unpooled_bytes += (int64_t)bytes;
}
