// All that Lua may call. The build preprocesses this file and gives the result to ffi.cdef, so no
// declaration is copied by hand. A function named here never calls back into Lua, and the headers
// named here include no library's header and use no system type but those of <stdint.h>.

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/secret.h"
#include "codec/csv.h"
#include "codec/simd.h"
#include "lib/calendar.h"
#include "lib/time_text.h"
#include "lib/zone.h"
