// The grammar walk over the tokens that simdjson's first stage found.
#include "codec/json_document.h"
#include "codec/json_text.h"

typedef struct walk {
    const char *text; // of this stretch; token starts count from here
    uint32_t base;    // where the stretch starts in the document's text
    uint32_t length;
    uint32_t backslash; // the next one, or `length`
    const uint32_t *tokens_end;
    json_node *nodes;
    uint32_t count;
    uint32_t problem_at;
    const char *problem;
} walk;

static const char ENDS_EARLY[] = "it ends too early";
static const uint64_t EACH_BYTE = 0x0101010101010101;

static const uint32_t *fail(walk *self, uint32_t at, const char *problem) {
    self->problem_at = at;
    self->problem = problem;
    return nullptr;
}

static uint32_t find_backslash(const walk *self, uint32_t from) {
    const char *found = memchr(self->text + from, '\\', self->length - from);
    return found != nullptr ? (uint32_t)(found - self->text) : self->length;
}

static bool check_escapes(walk *self, uint32_t end) {
    while (self->backslash < end) {
        size_t size = json_escape_length(self->text + self->backslash, end - self->backslash);
        if (size == 0) return fail(self, self->backslash, "JSON has no such escape");
        self->backslash = find_backslash(self, self->backslash + (uint32_t)size);
    }
    return true;
}

// Only white space can stand between a token's end and the next token.
static inline uint32_t end_before(const char *text, uint32_t next) {
    while (__builtin_expect(json_is_space(text[next - 1]), 0)) next--;
    return next;
}

// Eight bytes at a time, because a loop over digits mispredicts its end. It may pass `end`.
static inline const char *skip_digits(const char *at, const char *end) {
    for (;; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word ^= EACH_BYTE * '0';
        uint64_t others = (((word & (EACH_BYTE * 0x7f)) + EACH_BYTE * 0x76) | word);
        others &= EACH_BYTE * 0x80;
        if (others != 0) return at + __builtin_ctzll(others) / 8;
        if (at + sizeof word >= end) return at + sizeof word;
    }
}

// Each returns the kind, or -1 if the text is not what it should be.
static inline int number_kind(const char *at, const char *end) {
    const char *digits = at + (*at == '-');
    at = skip_digits(digits, end);
    if (at > end) at = end;
    if (at <= digits || (*digits == '0' && at > digits + 1)) return -1;
    if (at == end) return JSON_INTEGER;
    if (*at == '.') {
        digits = at + 1;
        at = skip_digits(digits, end);
        if (at == digits || digits == end) return -1;
        if (at >= end) return JSON_FLOAT;
    }
    if ((*at | 0x20) != 'e') return -1;
    digits = at + 1 + (at[1] == '+' || at[1] == '-');
    return digits < end && skip_digits(digits, end) >= end ? JSON_FLOAT : -1;
}

static inline int word_kind(const char *at, size_t length) {
    if (length == 4 && memcmp(at, "null", 4) == 0) return JSON_NULL;
    if (length == 4 && memcmp(at, "true", 4) == 0) return JSON_TRUE;
    return length == 5 && memcmp(at, "false", 5) == 0 ? JSON_FALSE : -1;
}

static const uint32_t *walk_object(walk *self, const uint32_t *token, json_node *node, int depth);
static const uint32_t *walk_array(walk *self, const uint32_t *token, json_node *node, int depth);

// Fills in the node's value from a token that exists. Returns the token after it, or NULL.
__attribute__((always_inline)) static inline const uint32_t *walk_value(walk *self,
                                                                        const uint32_t *token,
                                                                        json_node *node,
                                                                        int depth) {
    const char *text = self->text;
    uint32_t start = token[0];
    char first = text[start];
    node->start = self->base + start;
    if (first == '{') return walk_object(self, token, node, depth + 1);
    if (first == '[') return walk_array(self, token, node, depth + 1);
    uint32_t end = end_before(text, token[1]);
    node->end = self->base + end;
    if (first == '"') {
        node->kind = JSON_STRING;
        if (self->backslash >= end) return token + 1;
        node->flags |= NODE_TEXT_ESCAPED;
        return check_escapes(self, end) ? token + 1 : nullptr;
    }
    int kind =
        first > '9' ? word_kind(text + start, end - start) : number_kind(text + start, text + end);
    node->kind = (uint8_t)kind;
    return kind >= 0 ? token + 1 : fail(self, start, "expected a value");
}

static inline json_node *add_child(walk *self, uint32_t *last) {
    uint32_t added = self->count++;
    json_node *node = &self->nodes[added];
    *node = (json_node){.previous = *last};
    self->nodes[*last].next = added;
    *last = added;
    return node;
}

static inline const uint32_t *close_container(const walk *self, const uint32_t *token,
                                              json_node *node, uint32_t last) {
    node->last = last;
    node->end = self->base + *token + 1;
    return token + 1;
}

static const uint32_t *too_deep(walk *self, const uint32_t *token) {
    static_assert(JSON_MAX_DEPTH == 1000, "the message names the limit");
    return fail(self, *token, "it is nested more than 1000 deep");
}

static const uint32_t *walk_object(walk *self, const uint32_t *token, json_node *node, int depth) {
    const char *text = self->text;
    const uint32_t *end = self->tokens_end;
    uint32_t last = 0;
    node->kind = JSON_OBJECT;
    if (depth > JSON_MAX_DEPTH) return too_deep(self, token);
    if (token + 1 < end && text[token[1]] == '}') return close_container(self, token + 1, node, 0);
    do {
        token++;
        if (token < end && text[token[0]] != '"')
            return fail(self, *token, "expected a quoted key");
        if (end - token < 3) return fail(self, self->length, ENDS_EARLY);
        if (text[token[1]] != ':') return fail(self, token[1], "expected ':'");
        json_node *member = add_child(self, &last);
        uint32_t key_end = end_before(text, token[1]);
        member->key = self->base + token[0] + 1;
        member->key_length = key_end - token[0] - 2;
        if (self->backslash < key_end) {
            member->flags = NODE_KEY_ESCAPED;
            if (!check_escapes(self, key_end)) return nullptr;
        }
        token = walk_value(self, token + 2, member, depth);
        if (token == nullptr) return nullptr;
        if (token == end) return fail(self, self->length, ENDS_EARLY);
    } while (text[*token] == ',');
    if (text[*token] != '}') return fail(self, *token, "expected ',' or '}'");
    return close_container(self, token, node, last);
}

static const uint32_t *walk_array(walk *self, const uint32_t *token, json_node *node, int depth) {
    const char *text = self->text;
    const uint32_t *end = self->tokens_end;
    uint32_t last = 0;
    node->kind = JSON_ARRAY;
    if (depth > JSON_MAX_DEPTH) return too_deep(self, token);
    if (token + 1 < end && text[token[1]] == ']') return close_container(self, token + 1, node, 0);
    do {
        if (++token == end) return fail(self, self->length, ENDS_EARLY);
        token = walk_value(self, token, add_child(self, &last), depth);
        if (token == nullptr) return nullptr;
        if (token == end) return fail(self, self->length, ENDS_EARLY);
    } while (text[*token] == ',');
    if (text[*token] != ']') return fail(self, *token, "expected ',' or ']'");
    return close_container(self, token, node, last);
}

uint32_t json_parse(json_document *self, json_scanner *scanner, size_t start, size_t length,
                    error *err) {
    json_tokens tokens;
    const char *problem = json_scan(scanner, self->text + start, length, &tokens);
    if (problem != nullptr) return error_set(err, "invalid JSON: %s", problem);
    // A node takes two tokens, unless it is an array that is still open.
    uint32_t open_arrays = tokens.count < JSON_MAX_DEPTH ? tokens.count : JSON_MAX_DEPTH;
    json_document_reserve(self, (tokens.count + open_arrays) / 2 + 2);
    uint32_t root = self->count;
    walk state = {
        .text = self->text + start,
        .base = (uint32_t)start,
        .length = (uint32_t)length,
        .tokens_end = tokens.starts + tokens.count,
        .nodes = self->nodes,
        .count = root + 1,
    };
    state.backslash = find_backslash(&state, 0);
    self->nodes[root] = (json_node){};
    const uint32_t *rest = walk_value(&state, tokens.starts, &self->nodes[root], 0);
    if (rest != nullptr && rest != state.tokens_end)
        rest = fail(&state, *rest, "more follows the value");
    if (rest == nullptr) {
        return error_set(err, "invalid JSON at byte %u: %s", state.problem_at + 1, state.problem);
    }
    self->count = state.count;
    return root;
}

uint32_t json_parse_copy(json_document *self, json_scanner *scanner, const char *text,
                         size_t length, error *err) {
    buffer *own = &self->own_text;
    size_t start = own->length;
    buffer_reserve(own, length);
    buffer_append(own, text, length);
    self->text = own->data;
    uint32_t root = json_parse(self, scanner, start, length, err);
    if (root == 0) return 0;
    const json_node *node = &self->nodes[root];
    if (memchr(self->text + node->start, '\n', node->end - node->start) == nullptr) return root;
    // Only now that it is known to be valid: "[1 2]" would become so by losing its space.
    self->count = root;
    own->length = start + json_minify(own->data + start, text, length);
    return json_parse(self, scanner, start, own->length - start, err);
}
