// Whether a version may take over: it must load, fit the stores, and leave nothing behind unawares.
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/files.h"
#include "base/memory.h"
#include "engine/control.h"

static const char STORE_MARK[] = "store/";

static bool refuse(reload *self, refusal_kind kind) {
    self->is_refused = true;
    self->refusal = kind;
    return false;
}

static void add_use(notes *out, const endpoint *used, option_role role) {
    char *key = connection_key(used, role);
    notes_set(out, key, used->name, strlen(used->name));
    free(key);
}

static void list_uses(const plan *planned, notes *out) {
    notes_clear(out);
    for (size_t i = 0; i < planned->keyspace_count; i++) {
        if (planned->keyspaces[i].copy_of >= 0) continue;
        char *key = text_format("%s%s", STORE_MARK, planned->keyspaces[i].name);
        notes_set(out, key, planned->keyspaces[i].name, strlen(planned->keyspaces[i].name));
        free(key);
    }
    for (size_t i = 0; i < planned->source_count; i++)
        add_use(out, &planned->sources[i], FOR_SOURCE);
    for (const endpoint *sink = planned->sinks; sink < planned->sinks + planned->sink_count;
         sink++) {
        if (sink->connector->sink->publisher != nullptr) add_use(out, sink, FOR_SINK);
    }
}

static bool is_store(const note *use) {
    return strncmp(use->key, STORE_MARK, strlen(STORE_MARK)) == 0;
}

static bool is_outbox(const note *use) {
    return strncmp(use->key, "sink/", strlen("sink/")) == 0;
}

static bool holds_something(const control *self, const note *use, bool *holds, error *err) {
    const pipeline_home *home = &self->home;
    // A sink that works nearly always has some. The check after the last checkpoint is exact.
    bool may_drain = self->reload.stage == RELOAD_PREPARING && !self->reload.paused;
    if (is_outbox(use)) return outboxes_hold_events(home, use->key, may_drain, holds, err);
    stored_keyspace stored = {.empty = true};
    notes saved = {};
    bool read = is_store(use)
                    ? store_find_keyspace(home->store, home->name, use->value, &stored, err)
                    : store_load_notes(home->store, home->name, use->key, &saved, err);
    *holds = !stored.empty || saved.packed.length > 0;
    notes_free(&saved);
    return read;
}

static bool check_nothing_left(control *self) {
    reload *change = &self->reload;
    buffer left = {};
    note use;
    bool read = true;
    for (size_t cursor = 0; read && notes_next(&change->used_before, &cursor, &use);) {
        bool holds = false;
        if (notes_get(&change->next->script.version.uses, use.key) != nullptr) continue;
        read = holds_something(self, &use, &holds, &change->reason);
        if (!holds) continue;
        buffer_printf(&left, "%sthe %s \"%s\"", left.length > 0 ? " and " : "",
                      is_store(&use)    ? "store"
                      : is_outbox(&use) ? "undelivered events of"
                                        : "position of",
                      use.value);
    }
    bool is_clear = left.length == 0;
    if (read && !is_clear) {
        error_set(&change->reason,
                  "this script would leave %s unused; if that is meant, add --force",
                  buffer_text(&left));
    }
    buffer_free(&left);
    return (read && is_clear) || refuse(change, read ? REFUSED_CHANGE : REFUSED_FAILURE);
}

static bool has_relative_path(const endpoint *planned) {
    const options *given = &planned->options;
    if (*option_text(given, "dir", "") == '/') return false;
    for (const option *path = nullptr; (path = option_next(given, "path", path)) != nullptr;) {
        if (path->type == OPTION_FUNCTION || *path->text != '/') return true;
    }
    return false;
}

static bool check_same_file(control *self, const endpoint *planned, option_role role,
                            const char *directory_before) {
    reload *change = &self->reload;
    if (!has_relative_path(planned)) return true;
    char *key = connection_key(planned, role);
    notes saved = {};
    bool read = store_load_notes(self->home.store, self->home.name, key, &saved, &change->reason);
    bool is_clear = saved.packed.length == 0;
    if (read && !is_clear) {
        error_set(&change->reason,
                  "%s: \"%s\" would mean another file, and lose its position; load the script "
                  "from %s as before, or add --force",
                  planned->place, planned->name, directory_before);
    }
    notes_free(&saved);
    free(key);
    return (read && is_clear) || refuse(change, read ? REFUSED_CHANGE : REFUSED_FAILURE);
}

// Relative paths follow the command's directory. One that is gone has been moved, with its files.
static bool check_directory(control *self, const char *before) {
    const edition *next = self->reload.next;
    const plan *planned = next->plan;
    if (self->reload.force || before == nullptr || access(before, F_OK) != 0 ||
        files_are_same(before, next->script.version.directory)) {
        return true;
    }
    bool is_same = true;
    for (size_t i = 0; is_same && i < planned->source_count; i++)
        is_same = check_same_file(self, &planned->sources[i], FOR_SOURCE, before);
    for (size_t i = 0; is_same && i < planned->sink_count; i++)
        is_same = check_same_file(self, &planned->sinks[i], FOR_SINK, before);
    return is_same;
}

bool admission_check(control *self) {
    reload *change = &self->reload;
    if (!keeper_check(self->home.store, self->home.name, change->next->plan, &change->reason)) {
        return refuse(change, REFUSED_CHANGE);
    }
    return change->force || check_nothing_left(self);
}

bool admission_store(control *self) {
    reload *change = &self->reload;
    store *data = self->home.store;
    if (!store_begin(data, &change->reason)) return refuse(change, REFUSED_FAILURE);
    if (store_put_version(data, self->home.name, &change->next->script.version, &change->reason)) {
        return store_commit(data, &change->reason) || refuse(change, REFUSED_FAILURE);
    }
    store_rollback(data);
    return refuse(change, REFUSED_FAILURE);
}

static bool same_bytes(const buffer *a, const buffer *b) {
    return bytes_compare(a->data, a->length, b->data, b->length) == 0;
}

// A script that is loaded again unchanged stays one version, so that a rollback finds the last
// change.
static void give_number(script_version *next, const script_version *present, int64_t highest) {
    notes_compact(&next->modules);
    notes_compact(&next->parameters);
    bool is_same = present->number > 0 && strcmp(next->path, present->path) == 0 &&
                   strcmp(next->directory, present->directory) == 0 &&
                   same_bytes(&next->text, &present->text) &&
                   same_bytes(&next->modules.packed, &present->modules.packed) &&
                   same_bytes(&next->parameters.packed, &present->parameters.packed) &&
                   same_bytes(&next->uses.packed, &present->uses.packed);
    next->number = is_same ? present->number : highest + 1;
    next->parent = is_same ? present->parent : present->number;
}

static bool fetch_script(control *self, const script_version *present) {
    reload *change = &self->reload;
    script *source = &change->next->script;
    if (change->origin == FROM_TEXT) return true;
    if (change->origin == FROM_FILE)
        return script_read(source, &change->reason) || refuse(change, REFUSED_SCRIPT);
    int64_t number = change->origin == FROM_CURRENT ? present->number : present->parent;
    source->has_modules = true;
    if (number == 0)
        error_set(&change->reason, "%s has no %s version", source->name,
                  present->number > 0 ? "earlier" : "stored");
    if (number == 0 || !store_get_version(self->home.store, source->name, number, &source->version,
                                          &change->reason)) {
        return refuse(change, REFUSED_CHANGE);
    }
    if (!source->version.lacks_key) return true;
    error_set(
        &change->reason,
        "the stored script holds a credential, and neap.key in the data directory is missing or "
        "not the one that encrypted it; restore that file, or load the script again");
    return refuse(change, REFUSED_CHANGE);
}

static bool load_script(control *self, const script_version *present, int64_t highest) {
    reload *change = &self->reload;
    edition *next = change->next;
    if (!fetch_script(self, present)) return false;
    if (!edition_load_first(next, self->workers, &change->reason) ||
        !(change->paused || edition_load_rest(next, &change->reason))) {
        return refuse(change, REFUSED_SCRIPT);
    }
    next->script.version.is_sealed = next->plan->holds_credential;
    list_uses(next->plan, &next->script.version.uses);
    if (next->script.version.number == 0) give_number(&next->script.version, present, highest);
    return true;
}

static bool move_positions(control *self) {
    reload *change = &self->reload;
    bool is_refused = false;
    return (script_enter_directory(&change->next->script, &change->reason) &&
            pipeline_reset(self->home.store, self->home.name, change->next, &change->reset,
                           &is_refused, &change->reason)) ||
           refuse(change, is_refused ? REFUSED_CHANGE : REFUSED_FAILURE);
}

bool admission_prepare(control *self) {
    reload *change = &self->reload;
    pipeline_home *home = &self->home;
    script_version present = {};
    int64_t highest = 0;
    bool read = (home->store != nullptr || home_open_store(home, &change->reason)) &&
                store_version_numbers(home->store, home->name, &present.number, &highest,
                                      &change->reason) &&
                (present.number == 0 || store_get_version(home->store, home->name, present.number,
                                                          &present, &change->reason));
    notes_merge(&change->used_before, &present.uses);
    bool loaded = read ? load_script(self, &present, highest) : refuse(change, REFUSED_FAILURE);
    loaded = loaded && check_directory(self, present.directory);
    script_version_free(&present);
    if (loaded && change->resets) return move_positions(self);
    return loaded && admission_check(self) && (!change->paused || admission_store(self));
}
