/* Tells users what the limits of a recording have left out of its stacks. */
#ifndef FINEGRIND_PROFILE_STACK_LIMITS_H
#define FINEGRIND_PROFILE_STACK_LIMITS_H

#include "profile/profile.h"

/* The function of the nodes that stand for all further calls of their parent. */
#define MERGED_CONTEXTS "(merged contexts)"

void stack_limits_warn(struct profile *profile);

#endif
