#include "lib/zone.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/memory.h"

enum { LONGEST_NAME = 64 };

// Two digits that make a number below `limit`, or -1.
static int read_pair(const char *text, size_t length, size_t at, int limit) {
    if (at + 2 > length) return -1;
    if (!isdigit((unsigned char)text[at]) || !isdigit((unsigned char)text[at + 1])) return -1;
    int number = (text[at] - '0') * 10 + text[at + 1] - '0';
    return number < limit ? number : -1;
}

size_t zone_read_offset(const char *text, size_t length, int32_t *seconds) {
    int hours = read_pair(text, length, 1, 24);
    if (hours < 0 || (text[0] != '+' && text[0] != '-')) return 0;
    int total = hours * 3600;
    size_t at = 3;
    size_t colon = at < length && text[at] == ':';
    for (int unit = 60; unit > 0; unit /= 60) {
        int part = read_pair(text, length, at + colon, 60);
        if (part < 0 || (colon && text[at] != ':')) break;
        total += part * unit;
        at += colon + 2;
    }
    *seconds = text[0] == '-' ? -total : total;
    return at;
}

// Each part of an IANA name starts with a capital. That keeps a name inside the database's
// directory, and away from what else lies there: "localtime", "right/", the tables.
static bool is_iana_name(const char *name, size_t length) {
    if (length == 0 || length > LONGEST_NAME) return false;
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)name[i];
        if ((i == 0 || name[i - 1] == '/') && !isupper(byte)) return false;
        if (!isalnum(byte) && byte != '/' && byte != '_' && byte != '-' && byte != '+')
            return false;
    }
    return true;
}

static time_zone *load(const char *name, size_t length) {
    const char *directory = getenv("TZDIR");
    if (directory == nullptr || directory[0] != '/') directory = "/usr/share/zoneinfo";
    char *path = text_format("%s/%.*s", directory, (int)length, name);
    // Wrong names, of which events can bring any number, must not reach cctz's memory.
    time_zone *zone = access(path, R_OK) == 0 ? tzdb_load(path) : nullptr;
    free(path);
    return zone;
}

time_zone *zone_open(const char *name, size_t length, error *err) {
    int32_t offset = 0;
    if ((length == 1 && name[0] == 'Z') || (length == 3 && strncasecmp(name, "UTC", 3) == 0) ||
        (length > 0 && length <= strlen("+hh:mm") &&
         zone_read_offset(name, length, &offset) == length)) {
        return tzdb_fixed(offset);
    }
    time_zone *zone = is_iana_name(name, length) ? load(name, length) : nullptr;
    if (zone == nullptr) {
        error_set(err,
                  "use a name from the system's tzdata, such as \"Europe/Paris\", or \"+05:30\"");
    }
    return zone;
}
