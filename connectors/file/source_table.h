// The files that a source knows of, in the order in which it reads them. Only
// `file_table_has_identity` may be called while another thread uses the table.
#pragma once

#include <pthread.h>

#include "connectors/connector.h"
#include "connectors/file/source_file.h"
#include "connectors/file/source_glob.h"

typedef struct file_table {
    const connector_host *host;
    const read_settings *settings;
    input_file **files;
    size_t count;
    size_t capacity;
    uint64_t last_serial;
    notes changes; // for the next batch to carry

    uint64_t scan;      // how many there have been
    int64_t scanned_ms; // when the last one began
    // What the last scan came across, besides files:
    path_list directories;
    path_list streams;   // pipes and devices, which only a path with no wildcards names
    const char *missing; // a pattern that matched nothing, or NULL

    pthread_mutex_t lock; // guards the identities
    file_identity *identities;
    size_t identity_count;
} file_table;

// Loads the host's notes. Whatever the result, free `self` afterwards.
bool file_table_open(file_table *self, const connector_host *host, const read_settings *settings,
                     error *err);
void file_table_free(file_table *self);

// Adds a file at the end, due to be read from its start. The caller saves it.
input_file *file_table_add(file_table *self, const char *path, const file_status *status);
void file_table_save(file_table *self, const input_file *file);
// After serials have changed.
void file_table_sort(file_table *self);
// Removes forgotten files, and those that have long been gone. Other files' indexes change.
void file_table_tidy(file_table *self);

// Finds out where the files now are, adds new ones, and marks those that have changed as due.
bool file_table_scan(file_table *self, error *err);
// Makes the identities of the files that the scan saw known to other threads.
void file_table_publish(file_table *self);
bool file_table_has_identity(file_table *self, file_identity identity);
