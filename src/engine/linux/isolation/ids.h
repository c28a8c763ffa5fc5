/* The process and thread ids that an isolated program sees. They are given out in order, from above
 * the kernel's range, so a real id that reaches the program some other way still works. Without
 * --isolate every id stands for itself. Needs no lock. */
#ifndef FINEGRIND_ENGINE_LINUX_ISOLATION_IDS_H
#define FINEGRIND_ENGINE_LINUX_ISOLATION_IDS_H

#include "engine/linux/syscalls.h"

/* Gives a task an id unless it has one, and returns it. */
uint32_t ids_adopt(uint32_t real);

uint32_t ids_shown(uint32_t real);
uint32_t ids_real(uint32_t shown);

void ids_show_sender(siginfo_t *info);

/* Where changed copies of a call's structures live while it is made. */
struct id_copies {
    struct sigevent event;
    int32_t owner[2];
};

void ids_make_real(struct call *call, struct id_copies *copies);
long ids_show_result(const struct call *call, long result);

#endif
