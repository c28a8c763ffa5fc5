/* Leads calls to the functions that they mean.
 *
 * By the format, a callee without a file or an object has its caller's. Many producers leave them
 * out anyway, and pprof numbers a callee's contexts as in "blur [1/2]". Each such call would make
 * an empty twin of its callee. */
#ifndef FINEGRIND_FORMATS_CALLEES_H
#define FINEGRIND_FORMATS_CALLEES_H

#include "profile/profile.h"

/* What may be wrong about a function that a call names. */
struct callee_doubts {
    bool name, file, object;
};

typedef VECTOR(struct callee_doubts) doubted_callees; /* by function */

void callees_doubt(doubted_callees *callees, uint32_t function, struct callee_doubts doubts);

/* Redirects the calls of each doubted function that has no cost or calls of its own, if just one
 * function that has agrees in all that is not doubted. */
void callees_resolve(struct profile *profile, const doubted_callees *callees);

#endif
