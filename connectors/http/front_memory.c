// Keeps the routes across restarts of the server. Otherwise a port that one pipeline has opened
// would answer 404 for another that is paused or still starting, and senders do not retry a 404.
// Sources claim their routes anew at each start, so the file needs no sync.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "connectors/http/front_parts.h"

#define ROUTES_FILE "http.routes"

static bool replace_file(const char *path, buffer *text) {
    char *draft = text_format("%s.new", path);
    FILE *file = fopen(draft, "we");
    bool is_written = file != nullptr && fputs(buffer_text(text), file) >= 0;
    is_written = file != nullptr && fclose(file) == 0 && is_written && rename(draft, path) == 0;
    free(draft);
    return is_written;
}

void routes_save(front *owner) {
    if (owner->directory == nullptr) return;
    buffer text = {};
    const listener *place;
    const route *one;
    LIST_FOREACH(place, &owner->listeners, entry) {
        LIST_FOREACH(one, &place->routes, entry) {
            buffer_printf(&text, "%s %" PRIx64 " %x %s\n", place->address.text,
                          one->terms.path_hash, one->terms.methods, one->pipeline);
        }
    }
    if (strcmp(buffer_text(&text), buffer_text(&owner->saved)) != 0) {
        char *path = text_format("%s/" ROUTES_FILE, owner->directory);
        error err;
        if (!replace_file(path, &text)) {
            error_system(&err, "cannot write %s", path);
            log_printf(LOG_WARN, "%s", err.message);
        }
        free(path);
    }
    buffer_free(&owner->saved);
    owner->saved = text;
}

static void recall(front *owner, char *line) {
    route_terms terms = {};
    error err;
    char *at = line + strcspn(line, " ");
    if (!http_address_parse(&terms.address, line, (size_t)(at - line), &err)) return;
    terms.path_hash = strtoull(at, &at, 16);
    terms.methods = (unsigned)strtoul(at, &at, 16);
    if (*at++ != ' ') return;
    *strchrnul(at, '\n') = '\0';
    // If the port is taken, the pipeline says so when it starts.
    route *made = routes_claim(owner, at, &terms, &err);
    if (made != nullptr) made->is_remembered = true;
}

void routes_recall(front *owner) {
    if (owner->directory == nullptr) return;
    char *path = text_format("%s/" ROUTES_FILE, owner->directory);
    FILE *file = fopen(path, "re");
    free(path);
    if (file == nullptr) return;
    char line[1024];
    while (fgets(line, sizeof line, file) != nullptr) {
        buffer_append_text(&owner->saved, line);
        recall(owner, line);
    }
    fclose(file);
}
