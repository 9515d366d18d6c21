// A VM's side of its calls to services, as lua/neap/calls.lua drives it. One thread uses a caller
// at a time.
//
// A request carries one call after another. If it has a gate, its first call waits for one of the
// gate's tickets, and it keeps that until request_leave_gate. All VMs share a gate of one number.
#pragma once

#include "base/buffer.h"
#include "client/target.h"
#include "client/values.h"

enum { NO_REQUEST = -1, NO_GATE = 0 };

typedef struct caller caller;
typedef struct client_request client_request;

caller *caller_new(void);
void caller_free(caller *self);
// Gives up all calls, and ends all requests.
void caller_clear(caller *self);
// The number of a request that has its answer, or NO_REQUEST about ten times a second, so that the
// thread can see whether to go on. Unless `only` is NULL, the others' answers are left for later.
int32_t caller_wait(caller *self, client_request *only);
// Before its thread waits for another. Its requests keep their tickets only while a call needs
// them.
void caller_lend_tickets(caller *self);
// The longest that a call has taken since this was last asked, without its wait at a gate.
int64_t caller_take_longest_ms(caller *self);
// Whether the flag from client_stop_thread_by is set.
bool caller_thread_is_stopping(void);

client_request *request_new(caller *owner, int32_t number, int32_t gate, int32_t tickets);
// A negative `timeout_ms` or `retries` stands for the target's own.
void request_begin(client_request *self, client_target *target, double timeout_ms, double retries);
void request_add(client_request *self, client_type type, const char *text, size_t length,
                 double number);
void request_send(client_request *self);
// Once it is answered. NULL if the call has succeeded.
const char *request_problem(const client_request *self);
const buffer *request_reply(const client_request *self);
// Once the answer has been read.
void request_end(client_request *self);
void request_leave_gate(client_request *self);
