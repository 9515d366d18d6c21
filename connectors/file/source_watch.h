// Says when a followed source should scan again: soon after a directory has changed, and now and
// then in any case, since events can be lost and some file systems send none.
#pragma once

#include "connectors/file/source_glob.h"
#include "connectors/waker.h"

// Times are by the steady clock.
typedef struct file_watch {
    int events; // inotify, or -1
    bool hinted;
    int64_t earliest_ms; // for a scan on a hint
    int64_t latest_ms;
    int64_t input_ms; // when the source last found records
} file_watch;

file_watch file_watch_open(void);
void file_watch_close(file_watch *self);

// Takes in the events that have come.
void file_watch_poll(file_watch *self);
int64_t file_watch_next_scan_ms(const file_watch *self);
// Call after each scan. The longer it took, the longer the pause before the next.
void file_watch_scanned(file_watch *self, const path_list *directories, int64_t began_ms);
// Has `alarm` wake the source on the next event, if that would be news.
bool file_watch_arm(const file_watch *self, waker *alarm, error *err);
