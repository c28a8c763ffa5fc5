/* The auxiliary vector describes the program, and /proc agrees with it. */
#include "guest.h"

#include <link.h>
#include <sys/auxv.h>

extern const Elf64_Ehdr __ehdr_start;
extern char _start[];

int main(int argc, char **argv)
{
    CHECK_EQUAL((uintptr_t)(argv - 1) % 16, 0);
    CHECK_EQUAL(getauxval(AT_PHDR), (char *)&__ehdr_start + __ehdr_start.e_phoff);
    CHECK_EQUAL(getauxval(AT_PHNUM), __ehdr_start.e_phnum);
    CHECK_EQUAL(getauxval(AT_ENTRY), _start);
    CHECK_EQUAL(getauxval(AT_BASE), _r_debug.r_ldbase);
    CHECK_EQUAL(getauxval(AT_PAGESZ), PAGE);
    CHECK_EQUAL(getauxval(AT_UID), getuid());
    CHECK(strcmp((char *)getauxval(AT_EXECFN), argv[0]) == 0);
    CHECK(strcmp((char *)getauxval(AT_PLATFORM), BY_PROCESSOR("x86_64", "aarch64")) == 0);
    CHECK(memcmp((char *)getauxval(AT_RANDOM), (char[16]){0}, 16) != 0);

    char **end = environ, copy[1024];
    while (*end++)
        continue;
    size_t length = read_file("/proc/self/auxv", copy, sizeof copy);
    CHECK(length > 200 && memcmp(copy, end, length) == 0);
}
