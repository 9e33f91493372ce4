// Who may ask.
#pragma once

#include "server/workers/work_queue.h"

// `token` is "" if there is none. `is_front_page` lets a link from elsewhere lead there. Returns false after
// setting the answer.
bool access_check(struct evhttp_request *request, const char *token, bool is_front_page,
                  struct http_answer *answer);
