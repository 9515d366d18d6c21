#include "connectors/file/source_watch.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    HINTED_PAUSE_MS = 5,
    HINTED_PAUSE_FACTOR = 10,
    IDLE_PAUSE_MS = 500,
    LONGEST_IDLE_PAUSE_MS = 3000,
    IDLE_PAUSE_FACTOR = 50,
    CHANGES = IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVE | IN_MOVE_SELF | IN_ONLYDIR,
};

file_watch file_watch_open(void) {
    return (file_watch){.events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
                        .input_ms = clock_steady_ms()};
}

void file_watch_close(file_watch *self) {
    if (self->events >= 0) close(self->events);
}

void file_watch_poll(file_watch *self) {
    char ignored[16384];
    while (self->events >= 0 && read(self->events, ignored, sizeof ignored) > 0)
        self->hinted = true;
}

int64_t file_watch_next_scan_ms(const file_watch *self) {
    return self->hinted ? self->earliest_ms : self->latest_ms;
}

void file_watch_scanned(file_watch *self, const path_list *directories, int64_t began_ms) {
    // A watch that is refused only leaves its directory to the timer.
    for (size_t i = 0; self->events >= 0 && i < directories->count; i++) {
        inotify_add_watch(self->events, directories->items[i], CHANGES);
    }
    int64_t now_ms = clock_steady_ms();
    self->hinted = false;
    self->earliest_ms = now_ms + HINTED_PAUSE_MS + HINTED_PAUSE_FACTOR * (now_ms - began_ms);
    // The timer is there for changes that send no event, so it slows while it finds none.
    int64_t pause_ms = self->events >= 0 ? now_ms - self->input_ms : 0;
    if (pause_ms < IDLE_PAUSE_MS) pause_ms = IDLE_PAUSE_MS;
    if (pause_ms > LONGEST_IDLE_PAUSE_MS) pause_ms = LONGEST_IDLE_PAUSE_MS;
    self->latest_ms = now_ms + pause_ms + IDLE_PAUSE_FACTOR * (now_ms - began_ms);
}

bool file_watch_arm(const file_watch *self, waker *alarm, error *err) {
    return self->hinted || self->events < 0 || waker_on_input(alarm, self->events, err);
}
