#include "collector/host/discovery/dormant_socket.h"

#include "base/hash.h"
#include "base/parse.h"
#include "base/prefix.h"
#include "base/random.h"
#include "base/table.h"

#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// Then the pid, and random digits: containers may share a network, and nobody can take the name first.
#define NAME_START "cuflame-dormant-%u-"

enum { BACKLOG = 8, PATIENCE_S = 3 };

bool dormant_is_wanted(void) {
    return parse_switch(ENV_DORMANT, getenv(ENV_DORMANT), &(struct error){""}) != 0;
}

static bool prepare(int socket) {
    const struct timeval patience = {.tv_sec = PATIENCE_S};
    return setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
           setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
           setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0;
}

static int fail(int socket, int cause) {
    if (socket >= 0)
        close(socket);
    return -cause;
}

static int open_at(const char *name, int (*place)(int, const struct sockaddr *, socklen_t)) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    socklen_t length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1));
    int made = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return made >= 0 && prepare(made) && place(made, (const struct sockaddr *)&address, length) == 0
               ? made
               : fail(made, errno);
}

static int bind_to(int socket, const struct sockaddr *address, socklen_t length) {
    return bind(socket, address, length) < 0 ? -1 : listen(socket, BACKLOG);
}

static int connect_to(int socket, const struct sockaddr *address, socklen_t length) {
    return connect(socket, address, length);
}

int dormant_socket_listen(void) {
    char name[80];
    (void)snprintf(name, sizeof name, NAME_START "%d-%" PRIx64, geteuid(), getpid(), random_bits());
    return open_at(name, bind_to);
}

// Returns how much came from this user, or 0. Not by SO_PEERCRED, for which gVisor names the one who asks.
static size_t receive(int socket, void *data, size_t size, pid_t *sender) {
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {.msg_iov = &(struct iovec){data, size},
                             .msg_iovlen = 1,
                             .msg_control = room,
                             .msg_controllen = sizeof room};
    ssize_t got = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = got > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (!header || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_CREDENTIALS)
        return 0;
    struct ucred credentials;
    memcpy(&credentials, CMSG_DATA(header), sizeof credentials);
    *sender = credentials.pid;
    return credentials.uid == geteuid() ? (size_t)got : 0;
}

int dormant_socket_accept(int listener, char *request, size_t *size) {
    int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (client < 0)
        return -errno;
    struct ucred peer;
    // This spares the wait for a stranger's request.
    if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.uid != geteuid() || !prepare(client) || !dormant_socket_send(client, "", 1))
        return fail(client, EPERM);
    *size = receive(client, request, *size - 1, &peer.pid);
    request[*size] = '\0';
    return *size ? client : fail(client, EPERM);
}

static size_t visit_named(const char *start, pid_t pid, void (*visit)(void *context, int socket),
                          void *context) {
    FILE *table = fopen("/proc/net/unix", "re");
    char line[512];
    // A connection is listed under its listener's name too.
    struct table seen;
    table_init(&seen, sizeof(uint64_t), sizeof(uint64_t), NO_ID);
    size_t count = 0;
    while (table && fgets(line, sizeof line, table) && !(pid && count)) {
        line[strcspn(line, "\n")] = '\0';
        const char *name = strstr(line, " @");
        uint32_t known = seen.count;
        if (!name || !starts_with(name += 2, start) ||
            table_intern(&seen, &(uint64_t){hash_bytes(0, name, strlen(name))}) != known)
            continue;
        int socket = open_at(name, connect_to);
        pid_t sender = 0;
        if (socket >= 0 && receive(socket, &(char){0}, 1, &sender) && (!pid || sender == pid)) {
            visit(context, socket);
            count++;
        } else if (socket >= 0) {
            close(socket);
        }
    }
    table_clear(&seen);
    if (table)
        (void)fclose(table);
    return count;
}

size_t dormant_sockets_visit(pid_t pid, void (*visit)(void *context, int socket), void *context) {
    char any[64];
    char own[80];
    (void)snprintf(any, sizeof any, NAME_START, geteuid());
    (void)snprintf(own, sizeof own, "%s%d-", any, pid);
    size_t count = pid ? visit_named(own, pid, visit, context) : 0;
    // In a container a process knows itself by another pid.
    return count ? count : visit_named(any, pid, visit, context);
}

bool dormant_socket_send(int socket, const void *data, size_t size) {
    for (ssize_t sent; size; size -= (size_t)sent, data = (const char *)data + sent)
        if ((sent = send(socket, data, size, MSG_NOSIGNAL)) <= 0)
            return false;
    return true;
}
