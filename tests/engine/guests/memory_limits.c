/* Limits on address space and data count the program's own memory, also after fork and exec. */
#include "guest.h"

enum {
    MEGABYTE = 1 << 20,
    SPACE = 400 * MEGABYTE,
    DATA = 100 * MEGABYTE
};

static bool can_map(size_t megabytes, int protection)
{
    void *pages = mmap(NULL, megabytes * MEGABYTE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages != MAP_FAILED && munmap(pages, megabytes * MEGABYTE) == 0;
}

static void *check_limits(void *unused)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == SPACE);
    CHECK(can_map(200, PROT_READ) && !can_map(400, PROT_READ));
    CHECK(can_map(50, READ_WRITE) && !can_map(100, READ_WRITE));
    CHECK_FAILS(sbrk(DATA), ENOMEM);
    char *pages = map_pages(DATA / PAGE, PROT_NONE);
    CHECK_FAILS(mprotect(pages, DATA, READ_WRITE), ENOMEM);
    CHECK_FAILS(mremap(pages, DATA, SPACE, MREMAP_MAYMOVE), ENOMEM);
    munmap(pages, DATA);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return check_limits(NULL) != NULL;
    CHECK_FAILS(setrlimit(RLIMIT_AS, &(struct rlimit){2, 1}), EINVAL);
    CHECK_EQUAL(setrlimit(RLIMIT_AS, &(struct rlimit){SPACE, SPACE}), 0);
    CHECK_EQUAL(setrlimit(RLIMIT_DATA, &(struct rlimit){DATA, DATA}), 0);
    join_thread(start_thread(check_limits, NULL));
    pid_t child = fork();
    if (!child)
        _exit(execl(argv[0], argv[0], "again", NULL));
    CHECK_EQUAL(wait_for(child), 0);
}
