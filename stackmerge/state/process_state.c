#include "stackmerge/state/process_state.h"

#include "stackmerge/rules/frame_role.h"
#include "stackmerge/rules/framework.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#define SHORTEST_HANG_NS (5 * SECOND)
#define GRACE_NS (3 * SECOND)

enum { STEPS_OF_A_HANG = 10, MISSED_BEATS = 3, BUSY_PERCENT = 90 };

const char *const process_state_names[PROCESS_STATES] = {"stuck", "silent",  "waiting", "working",
                                                         "idle",  "dormant", "ended"};

static bool has_frame(const struct profile *stacks, uint32_t stack, enum rule rule) {
    for (; stack; stack = profile_stack(stacks, stack)->parent)
        if (rule_matches_pair(rule, profile_leaf(stacks, stack)))
            return true;
    return false;
}

// It has nothing to do. Of a thread that runs no Python, that is known only where another does.
static bool is_parked(const struct heartbeat *heartbeat, const struct heartbeat_thread *thread) {
    const struct profile *stacks = heartbeat->stacks;
    if (thread->call_ns)
        return false;
    uint32_t stack = thread->stack;
    if (thread->is_of_last_call) {
        for (size_t i = 0; i < heartbeat->thread_count; i++)
            if (!heartbeat->threads[i].call_ns && !heartbeat->threads[i].is_of_last_call)
                return true;
        return false;
    }
    // It has left the GPU to other threads, which are judged by themselves.
    if (!thread->calls_cuda && has_frame(stacks, stack, JOINS_THREAD))
        return true;
    while (stack && rule_matches_pair(BLOCKS, profile_leaf(stacks, stack)))
        stack = profile_stack(stacks, stack)->parent;
    return !stack || rule_matches_pair(WAITS_FOR_WORK, profile_leaf(stacks, stack));
}

enum weight { OF_NO_CONCERN, PARKED, MAIN_AT_WORK, CALLER_AT_WORK, IN_LONG_CALL };

static enum weight weigh(const struct heartbeat *heartbeat, const struct heartbeat_thread *thread) {
    if (!thread->is_main && !thread->calls_cuda)
        return OF_NO_CONCERN;
    if (thread->call_ns >= SECOND)
        return IN_LONG_CALL;
    return is_parked(heartbeat, thread) ? PARKED : thread->calls_cuda ? CALLER_AT_WORK : MAIN_AT_WORK;
}

// One that was running long before the rest stopped is persistent, unless a thread waits for it. A
// collective comes before an older kernel, which may be waiting for it on another stream.
static const struct heartbeat_launch *find_launch(const struct heartbeat *heartbeat, bool has_long_call) {
    const struct heartbeat_launch *found = NULL;
    for (size_t i = heartbeat->launch_count; i-- > 0;) {
        const struct heartbeat_launch *launch = &heartbeat->launches[i];
        bool is_recent = launch->age_ns <= heartbeat->quiet_ns + SHORTEST_QUIET_NS;
        if (launch->age_ns < SECOND || !(is_recent || (!found && has_long_call)))
            continue;
        if (frame_is_communication(profile_leaf(heartbeat->stacks, launch->stack)))
            return launch;
        found = launch;
    }
    return found;
}

static enum process_state state_of(const struct heartbeat *heartbeat, const struct activity_now *now,
                                   enum weight weight) {
    if (heartbeat->mode == MODE_DORMANT || heartbeat->mode == MODE_PAUSED)
        return PROCESS_DORMANT;
    if (heartbeat->quiet_ns < MAX(SHORTEST_QUIET_NS, 2 * heartbeat->step_ns) || now->is_compiling)
        return PROCESS_WORKING;
    bool is_blocked = weight == IN_LONG_CALL || now->waits_for_ranks || heartbeat_has_unseen_work(heartbeat);
    // A thread may also wait in a call that is not timed, as when a module is loaded.
    bool is_awaited =
        now->launch && (is_blocked || now->launch->queued || (now->launch->follows_steps && weight > PARKED));
    if (now->launch ? !is_awaited : weight <= PARKED)
        return now->launch ? PROCESS_WORKING : PROCESS_IDLE;
    int64_t usual_ns = MAX(STEPS_OF_A_HANG * heartbeat->step_ns, 2 * heartbeat->usual_pause_ns);
    if (heartbeat->step_ns && heartbeat->quiet_ns >= MAX(SHORTEST_HANG_NS, usual_ns))
        return PROCESS_STUCK;
    if (now->launch && !now->waits_for_ranks)
        return PROCESS_WORKING;
    return is_blocked ? PROCESS_WAITING : PROCESS_IDLE;
}

bool heartbeat_has_unseen_work(const struct heartbeat *heartbeat) {
    return heartbeat->is_busy_of_gpu && heartbeat->busy_percent >= BUSY_PERCENT &&
           heartbeat->quiet_ns >= SHORTEST_QUIET_NS;
}

struct activity_now heartbeat_judge(const struct heartbeat *heartbeat) {
    struct activity_now now = {0};
    enum weight most = OF_NO_CONCERN;
    for (size_t i = 0; i < heartbeat->thread_count; i++) {
        const struct heartbeat_thread *thread = &heartbeat->threads[i];
        enum weight weight = weigh(heartbeat, thread);
        if (weight > most || (now.thread && weight == most && thread->call_ns > now.thread->call_ns)) {
            now.thread = thread;
            most = weight;
        }
        now.is_compiling =
            now.is_compiling || (weight > PARKED && !thread->is_of_last_call && heartbeat->quiet_ns &&
                                 has_frame(heartbeat->stacks, thread->stack, COMPILATION));
    }
    now.launch = find_launch(heartbeat, most == IN_LONG_CALL);
    now.is_compiling = now.is_compiling && !now.launch;
    if (now.launch)
        now.waits_for_ranks = frame_is_communication(profile_leaf(heartbeat->stacks, now.launch->stack));
    else if (now.thread && !now.thread->is_of_last_call)
        now.waits_for_ranks = stack_waits_for_ranks(heartbeat->stacks, now.thread->stack);
    now.state = state_of(heartbeat, &now, most);
    return now;
}

bool process_is_overdue(const struct process *process, int64_t now_ns) {
    int64_t period_ns = process->heartbeat ? process->heartbeat->period_ns : SECOND;
    return now_ns - process_last_heard_ns(process) > MISSED_BEATS * period_ns + GRACE_NS;
}

bool process_is_gone(const struct process *process) {
    char host[HOST_NAME_MAX + 1] = "";
    return gethostname(host, sizeof host - 1) == 0 && strcmp(host, process->host) == 0 && process->pid > 0 &&
           kill((pid_t)process->pid, 0) < 0 && errno == ESRCH;
}
