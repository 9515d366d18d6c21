// Stops a script that runs too long or takes too much memory.
//
// No Lua hook reaches a compiled loop or a backtracking pattern, and a script can catch any error.
// So the call is left by a long jump, from the VM's allocator or from a signal that the thread's
// CPU time raises. The jump skips only LuaJIT's own frames. The VM can then be closed, but not
// used.
#pragma once

#include <stdint.h>

// Each acts on the VM that this thread is running.
void guard_set_limits(double timeout_ms, double memory_bytes);
// A place to stop, for loops that spend nearly all their time in a library and allocate nothing.
void guard_poll(void);
// Counts memory that the VM holds outside its heap. A negative amount gives it back.
void guard_charge(double bytes);
