/* The program closes every descriptor, reuses them for a file that must stay empty, and then runs
 * new code and forks. */
#include "guest.h"

#include <dlfcn.h>

int main(void)
{
    struct stat file;
    CHECK_EQUAL(close_range(0, INT_MAX, 0), 0);
    CHECK_EQUAL(open("private", O_RDWR | O_CREAT, 0600), 0);
    for (int i = 1; i < 1000; i++)
        CHECK_EQUAL(dup2(0, i), i);
    CHECK(dlopen("libm.so.6", RTLD_NOW));
    pid_t child = fork();
    if (child == 0)
        exit(2);
    CHECK_EQUAL(wait_for(child), 2);
    CHECK(fstat(0, &file) == 0 && file.st_size == 0);
}
