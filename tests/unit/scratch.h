// A cmocka set-up and tear-down that run a test inside a directory of its own.
#pragma once

int scratch_enter(void **state);
int scratch_leave(void **state);

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)
