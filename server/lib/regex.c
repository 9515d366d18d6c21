#include "lib/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#include "base/memory.h"

enum {
    STACK_START_BYTES = 32 * 1024,
    STACK_MAX_BYTES = 64 * 1024 * 1024,
    // The limit grows with the text, which even a harmless pattern may have to step through.
    BASE_STEPS = 10000000,
    STEPS_PER_BYTE = 4,
    LONGEST_TEXT = 1000000000,
};

struct regex_pattern {
    pcre2_code *code;
    uint32_t groups;
};

struct regex_matcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    int32_t spans[2 * (REGEX_MAX_GROUPS + 1)];
};

static bool fail_with(int code, error *err) {
    PCRE2_UCHAR message[256];
    pcre2_get_error_message(code, message, sizeof message);
    return error_set(err, "%s", (const char *)message);
}

static bool read_flags(const char *flags, uint32_t *options, error *err) {
    // \C could end a match inside a character, where the next search must not start.
    *options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C;
    for (; *flags != 0; flags++) {
        switch (*flags) {
        case 'i':
            *options |= PCRE2_CASELESS;
            break;
        case 'm':
            *options |= PCRE2_MULTILINE;
            break;
        case 's':
            *options |= PCRE2_DOTALL;
            break;
        case 'x':
            *options |= PCRE2_EXTENDED;
            break;
        case 'u':
            *options |= PCRE2_UCP;
            break;
        case 'b':
            *options = (*options & ~PCRE2_UTF) | PCRE2_NEVER_UTF;
            break;
        default:
            return error_set(err, "its flags must be letters out of \"imsxub\"");
        }
    }
    return true;
}

static void describe(const pcre2_code *code, regex_facts *facts) {
    size_t machine_code_bytes = 0;
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &facts->groups);
    pcre2_pattern_info(code, PCRE2_INFO_NAMECOUNT, &facts->names);
    pcre2_pattern_info(code, PCRE2_INFO_SIZE, &facts->memory_bytes);
    pcre2_pattern_info(code, PCRE2_INFO_JITSIZE, &machine_code_bytes);
    facts->memory_bytes += machine_code_bytes;
}

regex_pattern *regex_pattern_new(const char *text, size_t length, const char *flags,
                                 regex_facts *facts, error *err) {
    uint32_t options;
    if (!read_flags(flags, &options, err)) return nullptr;
    int problem;
    size_t offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)text, length, options, &problem, &offset, nullptr);
    if (code == nullptr) {
        fail_with(problem, err);
        error_wrap(err, "at offset %zu", offset);
        return nullptr;
    }
    // If this fails, pcre2_match interprets the pattern.
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    describe(code, facts);
    facts->is_utf8 = (options & PCRE2_UTF) != 0;
    if (facts->groups > REGEX_MAX_GROUPS) {
        pcre2_code_free(code);
        error_set(err, "it has more than %d groups", REGEX_MAX_GROUPS);
        return nullptr;
    }
    regex_pattern *self = memory_zeroed(1, sizeof *self);
    *self = (regex_pattern){code, facts->groups};
    return self;
}

void regex_pattern_free(regex_pattern *self) {
    pcre2_code_free(self->code);
    free(self);
}

const char *regex_pattern_name(const regex_pattern *self, uint32_t index, uint32_t *group) {
    PCRE2_SPTR table;
    uint32_t entry_size;
    pcre2_pattern_info(self->code, PCRE2_INFO_NAMETABLE, (void *)&table);
    pcre2_pattern_info(self->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
    PCRE2_SPTR entry = table + (size_t)index * entry_size;
    *group = (uint32_t)entry[0] << 8 | entry[1];
    return (const char *)entry + 2;
}

static void *allocate(size_t size, void *unused) {
    (void)unused;
    return memory_resize(nullptr, size, 1);
}

static void release(void *block, void *unused) {
    (void)unused;
    free(block);
}

regex_matcher *regex_matcher_new(void) {
    regex_matcher *self = memory_zeroed(1, sizeof *self);
    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, nullptr);
    self->data = pcre2_match_data_create(REGEX_MAX_GROUPS + 1, memory);
    self->context = pcre2_match_context_create(memory);
    self->stack = pcre2_jit_stack_create(STACK_START_BYTES, STACK_MAX_BYTES, memory);
    pcre2_general_context_free(memory);
    pcre2_jit_stack_assign(self->context, nullptr, self->stack);
    pcre2_set_heap_limit(self->context, STACK_MAX_BYTES / 1024);
    return self;
}

void regex_matcher_free(regex_matcher *self) {
    pcre2_jit_stack_free(self->stack);
    pcre2_match_context_free(self->context);
    pcre2_match_data_free(self->data);
    free(self);
}

const int32_t *regex_matcher_spans(const regex_matcher *self) {
    return self->spans;
}

regex_outcome regex_search(regex_matcher *self, const regex_pattern *pattern, const char *text,
                           size_t length, size_t offset, bool after_empty, error *err) {
    if (length > LONGEST_TEXT) {
        error_set(err, "the text is longer than %d bytes", LONGEST_TEXT);
        return REGEX_GAVE_UP;
    }
    pcre2_set_match_limit(self->context, (uint32_t)(BASE_STEPS + STEPS_PER_BYTE * length));
    uint32_t options = PCRE2_NO_UTF_CHECK | (after_empty ? PCRE2_NOTEMPTY_ATSTART : 0);
    int pairs = pcre2_match(pattern->code, (PCRE2_SPTR)text, length, offset, options, self->data,
                            self->context);
    if (pairs == PCRE2_ERROR_NOMATCH) return REGEX_NOT_FOUND;
    if (pairs < 0) {
        fail_with(pairs, err);
        return REGEX_GAVE_UP;
    }
    const size_t *offsets = pcre2_get_ovector_pointer(self->data);
    for (uint32_t i = 0; i < 2 * (pattern->groups + 1); i++) {
        bool is_set = i < 2 * (uint32_t)pairs && offsets[i] != PCRE2_UNSET;
        self->spans[i] = is_set ? (int32_t)offsets[i] : REGEX_UNSET;
    }
    return REGEX_FOUND;
}
