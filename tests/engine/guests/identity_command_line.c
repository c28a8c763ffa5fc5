/* /proc gives the program's own name, arguments and environment. */
#include "guest.h"

static void check_strings(const char *path, char **strings)
{
    static char text[1 << 20];
    size_t length = read_file(path, text, sizeof text), offset = 0;
    for (; *strings; offset += strlen(*strings++) + 1)
        CHECK(strcmp(text + offset, *strings) == 0);
    CHECK_EQUAL(length, offset);
}

int main(int argc, char **argv)
{
    char name[32];
    read_file("/proc/self/comm", name, sizeof name);
    CHECK(strcmp(name, "identity_comman\n") == 0);
    check_strings("/proc/self/cmdline", argv);
    check_strings("/proc/self/environ", environ);
    CHECK_EQUAL(environ[0], argv[argc - 1] + strlen(argv[argc - 1]) + 1);
}
