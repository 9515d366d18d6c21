#include "codec/line_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#include "base/memory.h"

struct line_pattern {
    pcre2_code *code;
    pcre2_match_data *match;
};

line_pattern *line_pattern_new(const char *pattern, size_t length, error *err) {
    int cause;
    PCRE2_SIZE place;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, length,
                                     PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &cause, &place, nullptr);
    if (code == nullptr) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(cause, message, sizeof message);
        error_set(err, "%s, at byte %zu of the pattern", (const char *)message, place);
        return nullptr;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    line_pattern *self = memory_zeroed(1, sizeof *self);
    *self = (line_pattern){code, pcre2_match_data_create(1, nullptr)};
    return self;
}

void line_pattern_free(line_pattern *self) {
    if (self == nullptr) return;
    pcre2_match_data_free(self->match);
    pcre2_code_free(self->code);
    free(self);
}

bool line_pattern_matches(line_pattern *self, const char *line, size_t length) {
    return pcre2_match(self->code, (PCRE2_SPTR)line, length, 0, 0, self->match, nullptr) >= 0;
}
