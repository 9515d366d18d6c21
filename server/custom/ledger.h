// The batches that are acknowledged while an earlier one is not. Zeroed, it is empty.
#pragma once

#include "custom/desk.h"

typedef struct ledger {
    span *spans; // in order, with a gap between any two
    size_t count;
    size_t capacity;
} ledger;

// It must overlap none that was added before.
void ledger_add(ledger *self, span added);
// Removes all that follows on from `first` without a gap. Returns false if nothing does.
bool ledger_take(ledger *self, double first, span *out);
