// The guard as the VM's host sees it.
#pragma once

#include <setjmp.h>
#include <stdatomic.h>
#include <stddef.h>

#include "base/error.h"
#include "script/guard.h"

enum { DEFAULT_TIMEOUT_MS = 10000, DEFAULT_MEMORY_BYTES = 1 << 30 };

// The memory of all VMs that run one script. It starts zeroed.
typedef struct guard_pool {
    _Atomic int64_t bytes;
    _Atomic int64_t vm_count;
} guard_pool;

typedef enum overrun { OVERRUN_NONE, OVERRUN_TIME, OVERRUN_MEMORY } overrun;

// One VM's. The signal handler runs on the thread that is in the VM, so volatile is enough.
typedef struct guard {
    guard_pool *pool; // or NULL
    int64_t timeout_ms;
    int64_t memory_bytes;
    const volatile uint32_t
        *progress; // a call is timed from the last change of these; NULL at load
    const volatile int32_t *step;
    overrun cause; // of the jump
    sigjmp_buf exit;

    int64_t pooled_bytes;
    int64_t unpooled_bytes;
    volatile bool is_overdue;
    volatile uint32_t quiet_ticks; // since the allocator last ran
    uint64_t seen_progress;
    int64_t progress_ms; // the thread's CPU time when that was first seen, or 0
} guard;

void guard_init(guard *self, guard_pool *pool);
void guard_free(guard *self);
// Around a call, after `exit` is set.
void guard_enter(guard *self);
void guard_leave(void);
// Says which limit was passed.
bool guard_explain(const guard *self, error *err);

void guard_check(guard *self);

// For the allocator, before it changes a block's size by this much. It may not return.
static inline void guard_account(guard *self, int64_t bytes) {
    enum { POOLED_AT_BYTES = 256 * 1024 };
    self->quiet_ticks = 0;
    self->unpooled_bytes += bytes;
    if (bytes > 0 && (self->unpooled_bytes > POOLED_AT_BYTES || self->is_overdue))
        guard_check(self);
}
