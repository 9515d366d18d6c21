#include "engine/home.h"

#include "client/clients.h"
#include "custom/crew.h"
#include "store/keyed.h"

bool home_open_store(pipeline_home *self, error *err) {
    if (self->settings->data_directory == nullptr) return true;
    store *data = store_open(self->settings->data_directory, STORE_WRITE, err);
    if (data != nullptr && store_claim(data, self->name, err) && store_begin(data, err)) {
        if (!store_undo_rows(data, self->name, err) || !store_fold_journal(data, self->name, err)) {
            store_rollback(data);
        } else if (store_commit(data, err)) {
            self->store = data;
            return true;
        }
    }
    store_close(data);
    return false;
}

void home_close(pipeline_home *self) {
    connections_close_kept(self);
    uv_run(self->loop, UV_RUN_DEFAULT);
    connections_free_closed(self);
    // A call that was left behind may still use them.
    if (!crews_have_threads()) clients_close();
    store_close(self->store);
}
