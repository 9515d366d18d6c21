#pragma once

#include <stdint.h>

// Milliseconds since the epoch. It can jump.
int64_t clock_wall_ms(void);
// Milliseconds since some start. It never goes back.
int64_t clock_steady_ms(void);
