/* fexecve runs a program from a close-on-exec descriptor. */
#include "guest.h"

int main(int argc, char **argv)
{
    if (argc == 1)
        fexecve(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), (char *[]){"x", "again", NULL},
                environ);
    CHECK_EQUAL(argc, 2);
}
