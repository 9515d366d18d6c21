// What a file already holds: where new events can go, and whether they fit its header.
#include <stdlib.h>
#include <unistd.h>

#include "codec/csv.h"
#include "codec/decompress.h"
#include "connectors/file/sink_files.h"

enum { READ_STEP_BYTES = 64 << 10, HEADER_SLACK_BYTES = 4096, SHOWN_BYTES = 300 };

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

// `length` is never 0. Returns false once it has seen enough.
typedef bool content_visitor(void *context, const char *bytes, size_t length);

typedef struct content_reader {
    const sink_file *file;
    content_visitor *visit;
    void *context;
    bool satisfied;
    decompressor frames;
    buffer stored;
    buffer plain;
} content_reader;

static bool visit_stored(content_reader *self, error *err) {
    if (self->frames.kind == COMPRESSION_NONE) {
        self->satisfied = !self->visit(self->context, self->stored.data, self->stored.length);
        return true;
    }
    for (size_t at = 0; !self->satisfied;) {
        self->plain.length = 0;
        if (!decompressor_run(&self->frames, &self->stored, &at, &self->plain, READ_STEP_BYTES,
                              err)) {
            return error_wrap(err, "cannot add to %s", self->file->path);
        }
        if (self->plain.length == 0) break;
        self->satisfied = !self->visit(self->context, self->plain.data, self->plain.length);
    }
    return true;
}

static bool visit_range(content_reader *self, uint64_t from, uint64_t end, error *err) {
    const char *path = self->file->path;
    for (; from < end && !self->satisfied; from += self->stored.length) {
        size_t wanted = end - from < READ_STEP_BYTES ? end - from : READ_STEP_BYTES;
        self->stored.length = 0;
        ssize_t got =
            pread(self->file->fd, buffer_reserve(&self->stored, wanted), wanted, (off_t)from);
        if (got < 0) return error_system(err, "cannot read %s", path);
        if (got == 0) return error_set(err, "%s shrank while it was being read", path);
        self->stored.length = (size_t)got;
        if (!visit_stored(self, err)) return false;
    }
    return self->satisfied || !self->frames.in_frame ||
           error_set(err,
                     "cannot add to %s: its compressed data is cut short; write to another path",
                     path);
}

// Visits the open file's bytes from `from` up to `end`, decompressed.
static bool read_content(const sink_file *file, uint64_t from, uint64_t end, content_visitor *visit,
                         void *context, error *err) {
    content_reader reader = {file, visit, context, .frames.kind = file->compression};
    bool read = visit_range(&reader, from, end, err);
    decompressor_release(&reader.frames);
    buffer_free(&reader.stored);
    buffer_free(&reader.plain);
    return read;
}

static size_t order_mark_length(const char *bytes, size_t length) {
    size_t size = strlen(BYTE_ORDER_MARK);
    return length >= size && memcmp(bytes, BYTE_ORDER_MARK, size) == 0 ? size : 0;
}

static bool visit_line_end(void *context, const char *bytes, size_t length) {
    layout *found = context;
    bool open_line = found->format != FORMAT_BYTES && bytes[length - 1] != '\n';
    found->state = open_line ? LAYOUT_MID_LINE : LAYOUT_BEGUN;
    return true;
}

// Only brackets and strings are followed, which is enough to tell one array from anything else.
typedef struct array_scan {
    uint64_t offset;
    uint64_t items_end; // 0 if there are none
    uint64_t depth;
    bool opened;
    bool in_string;
    bool escaped;
    bool stray;
} array_scan;

static void scan_byte(array_scan *scan, char byte) {
    scan->offset++;
    if (scan->in_string) {
        scan->in_string = scan->escaped || byte != '"';
        scan->escaped = !scan->escaped && byte == '\\';
    } else if (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t') {
        return;
    } else if (scan->depth == 0) {
        scan->stray = scan->opened || byte != '[';
        scan->opened = true;
        scan->depth = 1;
        return;
    } else {
        scan->in_string = byte == '"';
        scan->depth += byte == '[' || byte == '{';
        scan->depth -= byte == ']' || byte == '}';
    }
    if (scan->depth > 0) scan->items_end = scan->offset;
}

static bool visit_array(void *context, const char *bytes, size_t length) {
    array_scan *scan = context;
    size_t first = scan->offset == 0 ? order_mark_length(bytes, length) : 0;
    scan->offset += first;
    for (size_t i = first; i < length && !scan->stray; i++) scan_byte(scan, bytes[i]);
    return !scan->stray;
}

// The closing bracket can only be cut from a compressed file if it is in a frame of its own.
static bool find_ending_frame(sink_file *file, uint64_t size, error *err) {
    span ending = layout_ending(&file->mark.layout);
    buffer frame = {};
    compressor *packer = compressor_new(file->compression, err);
    bool found = packer != nullptr &&
                 compressor_write(packer, ending.data, ending.length, true, &frame, err);
    if (found) {
        size_t length = frame.length;
        char *tail = buffer_reserve(&frame, length);
        file->mark.length = size - length;
        found = (size > length &&
                 pread(file->fd, tail, length, (off_t)(size - length)) == (ssize_t)length &&
                 memcmp(tail, frame.data, length) == 0) ||
                error_set(err,
                          "cannot add to %s: it is a compressed JSON array that neap did not end; "
                          "decompress it or write to another path",
                          file->path);
    }
    compressor_free(packer);
    buffer_free(&frame);
    return found;
}

static bool find_array_end(sink_file *file, uint64_t size, error *err) {
    array_scan scan = {};
    if (!read_content(file, 0, size, visit_array, &scan, err)) return false;
    if (scan.stray || scan.depth > 0) {
        return error_set(err,
                         "cannot add to %s: it does not hold one whole JSON array; mend it, or set "
                         "format = \"jsonl\" if it has a value on each line",
                         file->path);
    }
    file->mark.length = scan.items_end;
    if (scan.items_end == 0) return true;
    file->mark.layout.state = LAYOUT_BEGUN;
    return file->compression == COMPRESSION_NONE || find_ending_frame(file, size, err);
}

// A compressed file is read through, since nothing that follows a broken frame could be read back.
bool sink_find_end(sink_file *file, uint64_t size, error *err) {
    file->mark.layout.state = LAYOUT_EMPTY;
    if (file->format == FORMAT_JSON) return find_array_end(file, size, err);
    file->mark.length = size;
    uint64_t from = file->compression == COMPRESSION_NONE ? size - 1 : 0;
    return read_content(file, from, size, visit_line_end, &file->mark.layout, err);
}

typedef struct file_head {
    buffer bytes;
    size_t wanted;
} file_head;

static bool visit_head(void *context, const char *bytes, size_t length) {
    file_head *head = context;
    buffer_append(&head->bytes, bytes, length);
    return head->bytes.length < head->wanted;
}

// Without its line end. Quoted names may hold line ends too, so it takes as many as `header` has.
static span first_row(span text, span header) {
    size_t line_ends = 0;
    for (size_t i = 0; i < header.length; i++) line_ends += header.data[i] == '\n';
    size_t start = order_mark_length(text.data, text.length);
    size_t end = start;
    while (end < text.length && (text.data[end] != '\n' || --line_ends > 0)) end++;
    if (end > start && text.data[end - 1] == '\r') end--;
    return (span){text.data + start, end - start};
}

static bool same_names(span a, span b, char delimiter) {
    cells first = {};
    cells second = {};
    error ignored;
    bool same = csv_split(&first, a.data, a.length, delimiter, &ignored) &&
                csv_split(&second, b.data, b.length, delimiter, &ignored) &&
                first.count == second.count;
    for (size_t i = 0; same && i < first.count; i++) {
        span one, other;
        one.data = cells_get(&first, i, &one.length);
        other.data = cells_get(&second, i, &other.length);
        same = one.length == other.length &&
               (one.length == 0 || memcmp(one.data, other.data, one.length) == 0);
    }
    cells_free(&first);
    cells_free(&second);
    return same;
}

static int shown(span row) {
    return row.length < SHOWN_BYTES ? (int)row.length : SHOWN_BYTES;
}

bool sink_check_header(const sink_files *self, const sink_file *file, uint64_t size, span header,
                       error *err) {
    // Quotes around every name can make the same header three times as long.
    file_head head = {.wanted = 3 * header.length + HEADER_SLACK_BYTES};
    bool fits = read_content(file, 0, size, visit_head, &head, err);
    if (fits && head.bytes.length > 0) {
        span theirs = first_row((span){buffer_text(&head.bytes), head.bytes.length}, header);
        span ours = first_row(header, header);
        const char *usual = file->format == FORMAT_TSV ? "\t" : ",";
        fits =
            same_names(theirs, ours, option_text(self->host->options, "delimiter", usual)[0]) ||
            error_set(err,
                      "cannot add to %s: its header is `%.*s`, but the new rows have `%.*s`; set "
                      "`columns` to match it, or write to another path",
                      file->path, shown(theirs), theirs.data, shown(ours), ours.data);
    }
    buffer_free(&head.bytes);
    return fits;
}
