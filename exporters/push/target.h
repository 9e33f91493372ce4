// Where deltas go, and how often.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

#define ENV_PUSH "CUFLAME_PUSH"
#define ENV_PUSH_PERIOD "CUFLAME_PUSH_PERIOD"
#define ENV_PUSH_TOKEN "CUFLAME_PUSH_TOKEN"

enum { MAX_PUSH_URL = 2048, MAX_PUSH_TOKEN = 8192, MAX_PUSH_NAME = 160 };

struct push_target {
    char url[MAX_PUSH_URL];   // of the route
    char shown[MAX_PUSH_URL]; // for messages: without password and query
    char socket[108];         // a Unix socket's path, or @ and its abstract name, or ""
    char token[MAX_PUSH_TOKEN];
    bool is_local; // no proxy could reach it
    int64_t period_ns;
    bool is_pyroscope;
    char application[MAX_PUSH_NAME], tenant[MAX_PUSH_NAME]; // Pyroscope's; "" if there is none
};

// `period` and `token` may be NULL or empty. Returns 0 or -EINVAL.
int push_target_read(struct push_target *target, const char *url, const char *period, const char *token,
                     struct error *error);
// For another of the server's routes, no longer than that for deltas. It drops the URL's query.
void push_target_set_route(struct push_target *target, const char *route);
// `token` may be NULL. Returns 0 or -EINVAL.
int push_token_check(const char *token, struct error *error);
// By its name alone, which a port or a path may follow.
bool host_is_loopback(const char *host);
