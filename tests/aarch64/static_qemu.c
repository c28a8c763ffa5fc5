/* Stands in for a statically linked qemu-aarch64: the real one, but without plugins. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **words)
{
    for (int i = 1; i < count && strcmp(words[i], "--") != 0; i++)
        if (strcmp(words[i], "-plugin") == 0)
            return fputs("qemu: unknown option 'plugin'\n", stderr), 1;
    execv("/usr/bin/qemu-aarch64", words);
    return 127;
}
