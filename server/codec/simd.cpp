#include "codec/simd.h"

#include <simdjson.h>

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

// Only simdjson's first stage is used: its DOM has no byte offsets and refuses long integers.
struct json_scanner {
    std::unique_ptr<simdjson::internal::dom_parser_implementation> parser;
};

namespace {

constexpr size_t USUAL_CAPACITY = size_t{64} * 1024;
constexpr size_t KEEP_CAPACITY = size_t{4} * 1024 * 1024;

const char *describe(simdjson::error_code code) {
    switch (code) {
    case simdjson::UTF8_ERROR:
        return "it is not UTF-8; if the input has another encoding, name it with `encoding`";
    case simdjson::UNCLOSED_STRING:
        return "a string has no closing quote";
    case simdjson::UNESCAPED_CHARS:
        return "a string holds an unescaped control character";
    case simdjson::EMPTY:
        return "it is empty";
    default:
        return simdjson::error_message(code);
    }
}

} // namespace

json_scanner *json_scanner_new(void) {
    return new json_scanner;
}

void json_scanner_free(json_scanner *self) {
    delete self;
}

const char *json_scan(json_scanner *self, const char *text, size_t length, json_tokens *out) {
    const size_t capacity = self->parser ? self->parser->capacity() : 0;
    if (capacity <= length || (capacity > KEEP_CAPACITY && length < USUAL_CAPACITY)) {
        auto code = simdjson::get_active_implementation()->create_dom_parser_implementation(
            length + length / 4 + USUAL_CAPACITY, 1, self->parser);
        if (code != simdjson::SUCCESS) {
            self->parser.reset();
            return describe(code);
        }
    }
    auto code = self->parser->stage1(reinterpret_cast<const uint8_t *>(text), length,
                                     simdjson::stage1_mode::regular);
    if (code != simdjson::SUCCESS) return describe(code);
    *out = {self->parser->structural_indexes.get(), self->parser->n_structural_indexes};
    return nullptr;
}

size_t json_minify(char *out, const char *text, size_t length) {
    size_t written = 0;
    return simdjson::minify(text, length, out, written) == simdjson::SUCCESS ? written : 0;
}

bool utf8_is_valid(const char *text, size_t length) {
    return length == 0 || simdjson::validate_utf8(text, length);
}

double number_parse(const char *text, size_t length) {
    double value = 0;
    if (std::from_chars(text, text + length, value).ec == std::errc()) return value;
    // from_chars leaves a number out of range unset; strtod gives infinity or zero.
    return std::strtod(std::string(text, length).c_str(), nullptr);
}

size_t number_format(char *out, double value) {
    char *end = out + NUMBER_TEXT_MAX;
    const double size = std::fabs(value);
    if (size >= 1 && size < 0x1p63 && value == static_cast<double>(static_cast<int64_t>(value))) {
        return static_cast<size_t>(std::to_chars(out, end, static_cast<int64_t>(value)).ptr - out);
    }
    const bool plain = size == 0 || (size >= 1e-6 && size < 1e21);
    auto style = plain ? std::chars_format::fixed : std::chars_format::scientific;
    return static_cast<size_t>(std::to_chars(out, end, value, style).ptr - out);
}
