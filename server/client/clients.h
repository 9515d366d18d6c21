// The process's pools of connections, as the engine sees them. Any thread may call.
#pragma once

typedef void trouble_visitor(void *context, const char *name, const char *text);

// Whether some call waits for a service that cannot be reached.
bool clients_are_troubled(void);
// The same, but only for the calls of workers, and not those of connectors in Lua.
bool clients_hold_up_workers(void);
void clients_visit_troubles(trouble_visitor *visit, void *context);
// Once nobody waits for a call. Closes all connections; a later call starts afresh.
void clients_close(void);
