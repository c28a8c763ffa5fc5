/* Huge pages under the shared memory that a collector is about to fill. They spare it a fault for
 * each small page and most misses of the TLB, and are cleared on the recorder's core. */
#ifndef FINEGRIND_RECORDER_HUGE_PAGES_H
#define FINEGRIND_RECORDER_HUGE_PAGES_H

#include "recorder/session.h"

/* Does what the collector has asked for, if anything. A kernel that cannot is no error. */
void huge_pages_supply(struct session *session);

#endif
