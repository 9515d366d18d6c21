#include "lib/eid.h"

#include <ctype.h>
#include <string.h>

#include "lib/calendar.h"

static const char PATTERN[EID_LENGTH + 1] = "z/0000/00/00/00/00/0000000000000-0000000";

static void write_digits(char *end, uint64_t number) {
    for (; number > 0; number /= 10) *--end = (char)('0' + number % 10);
}

const char *eid_format(uint64_t eid, eid_text *out) {
    time_parts at;
    calendar_split((int64_t)(eid / EIDS_PER_MS), nullptr, &at);
    memcpy(out->text, PATTERN, sizeof PATTERN);
    char *end = out->text + strlen("z/0000");
    const int32_t fields[] = {at.year, at.month, at.day, at.hour, at.minute};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++, end += strlen("/00")) {
        write_digits(end, (uint64_t)fields[i]);
    }
    write_digits(out->text + EID_LENGTH - strlen("-0000000"), eid / EIDS_PER_MS);
    write_digits(out->text + EID_LENGTH, eid % EIDS_PER_MS);
    return out->text;
}

uint64_t eid_at_time(int64_t ms) {
    if (ms <= 0) return 1;
    return (uint64_t)ms < EID_END / EIDS_PER_MS ? (uint64_t)ms * EIDS_PER_MS : EID_END;
}

static bool is_start_of_eid(const char *text) {
    size_t at = 0;
    while (at < EID_LENGTH &&
           (PATTERN[at] == '0' ? isdigit((unsigned char)text[at]) : text[at] == PATTERN[at])) {
        at++;
    }
    return at > 0 && text[at] == '\0';
}

bool eid_bound(const char *text, bool inclusive, uint64_t *out, error *err) {
    if (!is_start_of_eid(text)) {
        return error_set(
            err, "\"%.80s\" is not an eid or the start of one, such as \"z/2022/04/20\"", text);
    }
    uint64_t low = 1;
    uint64_t high = EID_END;
    while (low < high) {
        eid_text probe;
        uint64_t middle = low + (high - low) / 2;
        int order = strcmp(eid_format(middle, &probe), text);
        if (order > 0 || (order == 0 && inclusive)) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    *out = low;
    return true;
}
