// PostgreSQL's text for a value, as a cell of a query's reply.
#pragma once

#include "connectors/sql/call.h"

// `text` ends with a NUL.
void pg_add_cell(sql_call *call, size_t column, sql_form form, const char *text, size_t length);
