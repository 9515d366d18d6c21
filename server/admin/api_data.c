// The calls that read or copy a pipeline's stored data.
#include <inttypes.h>
#include <stdlib.h>

#include "admin/errand.h"
#include "codec/json_text.h"
#include "engine/query.h"
#include "store/backup.h"
#include "store/letters.h"

// Like the commands, it also finds a pipeline that was removed, or that only `neap run` has used.
static store *open_pipeline(api_call *call) {
    store *data = store_open(call->owner->directory, STORE_READ, &call->why.cause);
    bool known = false;
    if (data != nullptr && store_knows(data, call->name, &known, &call->why.cause) && !known) {
        refuse_unknown_pipeline(&call->why, call->name);
    }
    if (known) return data;
    store_close(data);
    return nullptr;
}

static bool write_rows(errand *self, api_call *call, const buffer *key) {
    row_query query = {call->name, buffer_text(&call->parts[1]), key, errand_write, self};
    store *data = open_pipeline(call);
    bool written = data != nullptr && query_rows(data, &query, &call->why.cause);
    if (query.is_absent) call->why.kind = REFUSAL_UNKNOWN;
    store_close(data);
    return written;
}

static bool write_all_rows(errand *self, api_call *call) {
    return write_rows(self, call, nullptr);
}

static bool write_one_row(errand *self, api_call *call) {
    return write_rows(self, call, &call->parts[2]);
}

bool api_rows(api_call *call) {
    return errand_start(call, JSON_LINES_TYPE, write_all_rows);
}

bool api_row(api_call *call) {
    return errand_start(call, JSON_TYPE, write_one_row);
}

static bool write_dead_letters(errand *self, api_call *call) {
    store *data = open_pipeline(call);
    bool written = data != nullptr &&
                   store_list_letters(data, call->name, errand_write, self, &call->why.cause);
    store_close(data);
    return written;
}

bool api_dead_list(api_call *call) {
    return errand_start(call, JSON_LINES_TYPE, write_dead_letters);
}

static bool drop_dead_letters(errand *self, api_call *call) {
    error *err = &call->why.cause;
    const char *text = buffer_text(&call->parts[1]);
    size_t id_count = *text != '\0';
    int64_t id = 0;
    if (id_count > 0 && !letter_id_parse(text, &id, err)) {
        call->why.kind = REFUSAL_USAGE;
        return false;
    }
    store *known = open_pipeline(call);
    store *data = known != nullptr ? store_open(call->owner->directory, STORE_WRITE, err) : nullptr;
    store_close(known);
    if (data == nullptr) return false;
    uint64_t dropped = 0;
    call->why.kind = REFUSAL_REFUSED;
    bool is_done = store_drop_letters(data, call->name, &id, id_count, &dropped, err);
    store_close(data);
    buffer members = {};
    buffer_printf(&members, ",\"dropped\":%" PRIu64, dropped);
    is_done = is_done && errand_write_object(self, &members, err);
    buffer_free(&members);
    return is_done;
}

bool api_dead_drop(api_call *call) {
    return errand_start(call, JSON_TYPE, drop_dead_letters);
}

static bool write_backup(errand *self, api_call *call) {
    buffer path = {};
    buffer members = {};
    bool written = api_text(call, "path", &path) &&
                   (buffer_text(&path)[0] == '/' ||
                    REFUSE(&call->why, REFUSAL_USAGE, "`path` must be an absolute path"));
    if (written && !store_check_backup_path(path.data, &call->why.cause)) {
        call->why.kind = REFUSAL_REFUSED;
        written = false;
    }
    written = written && store_back_up(call->owner->directory, path.data, &call->why.cause);
    json_write_member(&members, "path", buffer_text(&path));
    written = written && errand_write_object(self, &members, &call->why.cause);
    buffer_free(&path);
    buffer_free(&members);
    return written;
}

bool api_backup(api_call *call) {
    return errand_start(call, JSON_TYPE, write_backup);
}
