// Unix stream sockets that are named in a directory, however long its path is. Each function gives
// a descriptor that closes on exec, or -1 with errno set. Any thread may call.
#pragma once

// Replaces whatever had the name, so the caller must hold a lock that makes the name its own. Only
// the owner can connect. The descriptor does not block.
int local_socket_listen(const char *directory, const char *name);
// The descriptor blocks. ENOENT and ECONNREFUSED both mean that nobody listens.
int local_socket_connect(const char *directory, const char *name);
void local_socket_remove(const char *directory, const char *name);
