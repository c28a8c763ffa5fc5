/* A thread made by clone alone, with no TLS of its own, sets and clears its id words. */
#include "guest.h"

#include <linux/futex.h>

static volatile pid_t parent_word, child_word = -1, own_id;

static int child(void *unused)
{
    own_id = gettid();
    return 0;
}

int main(void)
{
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    pid_t id = clone(child, map_pages(4, READ_WRITE) + 4 * PAGE, flags, NULL, &parent_word, NULL,
                     &child_word);
    CHECK(id > 0);
    while (child_word != 0)
        syscall(SYS_futex, &child_word, FUTEX_WAIT, -1, NULL);
    CHECK_EQUAL(parent_word, id);
    CHECK_EQUAL(own_id, id);
}
