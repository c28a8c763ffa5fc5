/* What QEMU calls as the program runs. The usual cases take no lock. */
#ifndef FINEGRIND_QEMU_FLOW_H
#define FINEGRIND_QEMU_FLOW_H

#include "qemu/api.h"

/* Before each block, whose `struct code` is the data. The second is for runs that have sites. */
qemu_on_execution flow_enter, flow_enter_simulating;

/* After each access. The data is the instruction's index plus one. */
qemu_on_access flow_access;

#endif
