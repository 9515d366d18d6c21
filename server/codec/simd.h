// The C face of simdjson and of C++'s number conversion.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Finds where JSON tokens start, and checks UTF-8 and quoting. One thread uses it at a time.
typedef struct json_scanner json_scanner;

typedef struct json_tokens {
    uint32_t *starts; // valid until the next scan; `starts[count]` is the text's length
    uint32_t count;
} json_tokens;

json_scanner *json_scanner_new(void);
void json_scanner_free(json_scanner *self);
// Returns NULL, or what is wrong with the text.
const char *json_scan(json_scanner *self, const char *text, size_t length, json_tokens *out);

// Copies valid JSON without its spare white space, and returns the length. `out` needs padding.
size_t json_minify(char *out, const char *text, size_t length);

bool utf8_is_valid(const char *text, size_t length);

enum { NUMBER_TEXT_MAX = 32 };

// Reads a JSON number, to the nearest double.
double number_parse(const char *text, size_t length);
// Writes a finite number in the fewest digits that read back the same, and returns the length.
size_t number_format(char *out, double value);

#ifdef __cplusplus
}
#endif
