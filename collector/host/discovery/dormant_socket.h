// How `cuflame attach` and `status` reach a dormant process: an abstract Unix socket, which is no file and
// ends with the process. Anybody can connect to one, so each side checks whom the kernel names as the sender.
//
// The process greets with one byte. The request is words that each end in a zero byte: REQUEST_STATUS, or
// REQUEST_RECORD, the run's id, its folder and a budget. The reply begins with REPLY_YES or REPLY_NO, and a
// status's profile or the reason follows. A recording lasts until the client stops writing, or dies; the
// process hangs up once it has saved.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

#define ENV_DORMANT "CUFLAME_DORMANT"
#define REQUEST_STATUS "status"
#define REQUEST_RECORD "record"

enum { REPLY_YES = '+', REPLY_NO = '-' };

// Also where the variable is no switch at all: to record instead could slow the job.
bool dormant_is_wanted(void);

// These return a descriptor, or a negative errno.
int dormant_socket_listen(void);
// Greets the next client, and reads its request, which then ends in a zero byte beyond `*size`. -EPERM for
// another user.
int dormant_socket_accept(int listener, char *request, size_t *size);

// Connects to each of this user's dormant processes, or to that one unless `pid` is 0, and lets `visit` have
// the descriptor. Returns how many there were.
size_t dormant_sockets_visit(pid_t pid, void (*visit)(void *context, int socket), void *context);
// All of it, within a few seconds, and without a signal if nobody reads.
bool dormant_socket_send(int socket, const void *data, size_t size);
