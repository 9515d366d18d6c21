#include "base/fault.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define FAULT_NAME(constant, name) name,
static const char *const NAMES[] = {FAULT_POINTS(FAULT_NAME)};

static fault_point armed = FAULT_POINT_COUNT;
static atomic_long passes_left;

bool fault_arm(const char *setting, error *err) {
    size_t length = strcspn(setting, ":");
    for (int point = 0; point < FAULT_POINT_COUNT; point++) {
        if (strlen(NAMES[point]) != length || memcmp(NAMES[point], setting, length) != 0) continue;
        armed = (fault_point)point;
        passes_left = setting[length] == ':' ? strtol(setting + length + 1, nullptr, 10) : 1;
        return true;
    }
    return error_set(err, "NEAP_FAULT names no fault point: %s", setting);
}

void fault_pass(fault_point point) {
    if (point == armed && atomic_fetch_sub(&passes_left, 1) == 1) raise(SIGKILL);
}
