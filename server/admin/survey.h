// Brings the pipelines' reports up to date, without waiting long for any that is frozen.
#pragma once

#include "admin/supervisor.h"

// `name` is that of the one pipeline that was asked about, or NULL for all.
typedef void survey_answer(supervisor *owner, const char *name, http_request *request);

// Has `answer` called, now or later. `with_rates` may take a second round.
void survey_start(supervisor *owner, const char *name, bool with_rates, http_request *request,
                  survey_answer *answer);
// Call when a report has come, or will not come any more.
void surveys_review(supervisor *owner);
// Answers all with what is known.
void surveys_end(supervisor *owner);
