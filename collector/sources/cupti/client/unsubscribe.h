// CUPTI walks its subscribers without a lock, and cuptiUnsubscribe frees one at once. A thread that is in a
// callback meanwhile goes on into that memory, and crashes once the next subscriber has come.
#pragma once

#include "collector/sources/cupti/client/api.h"

// Like cuptiUnsubscribe, but what that frees stays intact until such threads have long left. For any thread.
CUptiResult unsubscribe_safely(CUpti_SubscriberHandle subscriber);
