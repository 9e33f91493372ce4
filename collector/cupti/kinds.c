#include "kinds.h"

#include "api.h"
#include "stacks/slow_path.h"
#include "warn.h"

#include <pthread.h>
#include <stdatomic.h>

// A bit of enum kinds for each. Not CUPTI_ACTIVITY_KIND_KERNEL, which makes kernels run one at a time.
static const CUpti_ActivityKind all[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                         CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

enum { COUNT = sizeof all / sizeof *all, KIND_OF_COPIES = 1 << 1, OPENING_SHIFT = 32 };

// Whoever holds it is either in a callback or calls only what waits for none.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_open, is_kept_on, is_pinned = true;
static _Atomic uint32_t on, phase, suspension;
static uint32_t suspenders;
static bool has_switched_off; // since the opening, at which all were on
// The number of the opening, above the count of holds. A call that outlasts a closing gets no last callback.
static _Atomic uint64_t holds = UINT64_C(1) << OPENING_SHIFT;
static _Atomic int64_t switches;

static int switch_on(uint32_t wanted, struct error *error) {
    if (!is_open)
        return 0;
    phase |= 1;
    wanted &= suspenders ? ~(uint32_t)KINDS_OF_KERNELS : wanted;
    for (uint32_t i = 0; i < COUNT; i++) {
        if (!(wanted & ~on & 1U << i))
            continue;
        int result = cupti_api_check(cupti.enable(all[i]), "record GPU activity", error);
        if (result < 0)
            return result;
        on |= 1U << i;
        switches++;
    }
    return 0;
}

// CUPTI hooks the start and the end of each launch. If it removes the hooks between the two, it takes that
// thread's later launches for nested ones, and never records them again. It does remove them as the last kind
// goes off, unless some kind has been switched on since a context was made.
static void keep_launch_hooks(void) {
    cupti.disable(CUPTI_ACTIVITY_KIND_MEMCPY);
    cupti.enable(CUPTI_ACTIVITY_KIND_MEMCPY);
}

static void switch_off(uint32_t were_on) {
    if (is_open && !has_switched_off && (were_on & KIND_OF_COPIES))
        keep_launch_hooks();
    has_switched_off = true;
    for (uint32_t i = 0; i < COUNT; i++)
        if (is_open && (were_on & 1U << i))
            cupti.disable(all[i]);
    phase += phase % 2;
}

int kinds_open(struct error *error) {
    pthread_mutex_lock(&lock);
    is_open = true;
    has_switched_off = false;
    suspenders = 0;
    suspension += suspension % 2;
    holds = ((holds >> OPENING_SHIFT) + 1) << OPENING_SHIFT;
    int result = switch_on(KINDS_ALL, error);
    switches = 0;
    pthread_mutex_unlock(&lock);
    return result;
}

void kinds_close(void) {
    pthread_mutex_lock(&lock);
    switch_off(atomic_exchange(&on, 0));
    is_open = false;
    pthread_mutex_unlock(&lock);
}

void kinds_abandon(void) {
    is_open = false;
}

void kinds_pin(bool pinned) {
    pthread_mutex_lock(&lock);
    is_pinned = pinned;
    pthread_mutex_unlock(&lock);
}

__attribute__((noinline)) static void switch_on_or_warn(uint32_t wanted) {
    static atomic_bool warned;
    struct error error;
    sigset_t signals;
    slow_path_enter(&signals);
    pthread_mutex_lock(&lock);
    int result = switch_on(wanted, &error);
    pthread_mutex_unlock(&lock);
    slow_path_leave(&signals);
    if (result < 0 && !atomic_exchange(&warned, true))
        warn_user("some GPU work is missing: %s", error.text);
}

void kinds_switch_on(enum kinds kinds) {
    if ((on & kinds) != kinds)
        switch_on_or_warn(kinds);
}

uint32_t kinds_hold(enum kinds kinds) {
    uint32_t hold = (uint32_t)(atomic_fetch_add(&holds, 1) >> OPENING_SHIFT);
    kinds_switch_on(kinds);
    return hold;
}

void kinds_release(uint32_t hold) {
    uint64_t now = holds;
    while (now >> OPENING_SHIFT == hold && !atomic_compare_exchange_weak(&holds, &now, now - 1))
        continue;
}

void kinds_keep_on(void) {
    is_kept_on = true;
    kinds_switch_on(KINDS_ALL);
}

bool kinds_are_kept_on(void) {
    return atomic_load_explicit(&is_kept_on, memory_order_relaxed);
}

void kinds_rest(void) {
    if (!atomic_load_explicit(&on, memory_order_relaxed) || (uint32_t)holds || is_pinned)
        return;
    sigset_t signals;
    slow_path_enter(&signals);
    if (pthread_mutex_trylock(&lock) == 0) {
        // Whoever takes a hold from here on finds them off, and waits for the lock.
        uint32_t were_on = atomic_exchange(&on, 0);
        if ((uint32_t)holds || is_pinned || is_kept_on)
            on = were_on;
        else if (were_on)
            switch_off(were_on);
        pthread_mutex_unlock(&lock);
    }
    slow_path_leave(&signals);
}

static void count_suspenders(bool is_more) {
    sigset_t signals;
    slow_path_enter(&signals);
    pthread_mutex_lock(&lock);
    suspenders = is_more ? suspenders + 1 : suspenders - (suspenders > 0);
    suspension += suspension % 2 != (suspenders > 0);
    if (is_more && (atomic_fetch_and(&on, ~(uint32_t)KINDS_OF_KERNELS) & KINDS_OF_KERNELS) && is_open)
        cupti.disable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    pthread_mutex_unlock(&lock);
    slow_path_leave(&signals);
}

void kinds_suspend_kernels(void) {
    count_suspenders(true);
}

void kinds_resume_kernels(void) {
    count_suspenders(false);
    kinds_switch_on(KINDS_OF_KERNELS);
}

uint32_t kinds_suspension(void) {
    return atomic_load_explicit(&suspension, memory_order_relaxed);
}

uint32_t kinds_opening(void) {
    return (uint32_t)(holds >> OPENING_SHIFT);
}

uint32_t kinds_phase(void) {
    return phase;
}

int64_t kinds_take_switches(void) {
    return atomic_exchange(&switches, 0);
}
