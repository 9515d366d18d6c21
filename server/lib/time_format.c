#include <stdlib.h>

#include "lib/calendar.h"
#include "lib/time_layout.h"

static void write_number(buffer *out, int64_t value, int width, char padding) {
    char digits[20];
    int count = 0;
    if (value < 0) buffer_append_byte(out, '-');
    for (int64_t rest = llabs(value); rest > 0 || count == 0; rest /= 10) {
        digits[count++] = (char)('0' + rest % 10);
    }
    while (count < width && padding != '-') digits[count++] = (char)(padding == ' ' ? ' ' : '0');
    char *to = buffer_reserve(out, sizeof digits);
    for (int i = 0; i < count; i++) to[i] = digits[count - 1 - i];
    out->length += (size_t)count;
}

static void write_after(buffer *out, char separator, int value, int width) {
    if (separator != 0) buffer_append_byte(out, separator);
    write_number(out, value, width, '0');
}

static void write_offset(buffer *out, int seconds, char separator) {
    write_after(out, seconds < 0 ? '-' : '+', abs(seconds) / 3600, 2);
    write_after(out, separator, abs(seconds) / 60 % 60, 2);
    // Local mean times, which zones kept before they took standard ones, have seconds.
    if (seconds % 60 != 0) write_after(out, separator, abs(seconds) % 60, 2);
}

static void write_fraction(buffer *out, int millisecond, const time_field *field) {
    if (field->dot) buffer_append_byte(out, '.');
    for (int i = 0, unit = 100; i < field->digits; i++, unit /= 10) {
        buffer_append_byte(out, (char)(unit > 0 ? '0' + millisecond / unit % 10 : '0'));
    }
}

// An ISO 8601 week belongs to the year that holds its Thursday.
static int iso_week(const time_parts *parts, int *year) {
    int thursday = parts->yearday - parts->weekday + 4;
    *year = parts->year;
    if (thursday < 1) {
        thursday += calendar_year_length(--*year);
    } else if (thursday > calendar_year_length(*year)) {
        thursday -= calendar_year_length((*year)++);
    }
    return (thursday + 6) / 7;
}

typedef struct padded {
    int value;
    int width;
} padded;

static padded number_for(char directive, const time_parts *parts) {
    int week_year;
    switch (directive) {
    case 'Y':
        return (padded){parts->year, 4};
    case 'C':
        return (padded){parts->year / 100, 2};
    case 'y':
        return (padded){parts->year % 100, 2};
    case 'm':
        return (padded){parts->month, 2};
    case 'd':
        return (padded){parts->day, 2};
    case 'j':
        return (padded){parts->yearday, 3};
    case 'H':
        return (padded){parts->hour, 2};
    case 'I':
        return (padded){(parts->hour + 11) % 12 + 1, 2};
    case 'M':
        return (padded){parts->minute, 2};
    case 'S':
        return (padded){parts->second, 2};
    case 'u':
        return (padded){parts->weekday, 1};
    case 'w':
        return (padded){parts->weekday % 7, 1};
    case 'U':
        return (padded){(parts->yearday + 6 - parts->weekday % 7) / 7, 2};
    case 'W':
        return (padded){(parts->yearday + 7 - parts->weekday) / 7, 2};
    case 'V':
        return (padded){iso_week(parts, &week_year), 2};
    default:
        iso_week(parts, &week_year);
        return (padded){week_year, 4};
    }
}

static void write_field(buffer *out, const time_field *field, const time_parts *parts, int64_t ms) {
    switch (field->directive) {
    case 0:
        buffer_append_byte(out, field->literal);
        break;
    case 'a':
        buffer_append(out, WEEKDAY_NAMES[parts->weekday - 1], 3);
        break;
    case 'A':
        buffer_append_text(out, WEEKDAY_NAMES[parts->weekday - 1]);
        break;
    case 'b':
        buffer_append(out, MONTH_NAMES[parts->month - 1], 3);
        break;
    case 'B':
        buffer_append_text(out, MONTH_NAMES[parts->month - 1]);
        break;
    case 'p':
        buffer_append_text(out, parts->hour < 12 ? "AM" : "PM");
        break;
    case 'P':
        buffer_append_text(out, parts->hour < 12 ? "am" : "pm");
        break;
    case 'f':
        write_fraction(out, parts->millisecond, field);
        break;
    case 's':
        write_number(out, floor_divide(ms, 1000), 1, '0');
        break;
    case 'z':
        write_offset(out, parts->offset.seconds, field->colon ? ':' : 0);
        break;
    case 'Z':
        buffer_append_text(out, parts->offset.abbreviation);
        break;
    default: {
        padded number = number_for(field->directive, parts);
        write_number(out, number.value, number.width, field->padding);
    }
    }
}

static void write_rfc3339(buffer *out, const time_parts *parts) {
    write_after(out, 0, parts->year, 4);
    write_after(out, '-', parts->month, 2);
    write_after(out, '-', parts->day, 2);
    write_after(out, 'T', parts->hour, 2);
    write_after(out, ':', parts->minute, 2);
    write_after(out, ':', parts->second, 2);
    write_after(out, '.', parts->millisecond, 3);
    if (parts->offset.seconds == 0) {
        buffer_append_byte(out, 'Z');
    } else {
        write_offset(out, parts->offset.seconds, ':');
    }
}

void time_format(buffer *out, int64_t ms, const time_layout *layout, const time_zone *zone) {
    time_parts parts;
    calendar_split(ms, zone, &parts);
    if (layout == nullptr) {
        write_rfc3339(out, &parts);
        return;
    }
    for (size_t i = 0; i < layout->count; i++) write_field(out, &layout->fields[i], &parts, ms);
}
