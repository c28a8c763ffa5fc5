/* Runs an exclusive sequence on registers that the engine takes, and writes out its translation,
 * from the load to the store. QEMU would forgive an access between them; a processor need not. */
#include "subjects/subject.h"

void add_marked(long *counter);
extern const uint32_t marked_load[], marked_store[];
ASSEMBLY(".type add_marked, @function; add_marked: mov x18, x0; mov x16, 1\n"
         "marked_load: ldaxr x14, [x18]; cmn x14, 1; b.eq 1f; add x17, x14, x16\n"
         "marked_store: stlxr w15, x17, [x18]; cbnz w15, marked_load; 1: ret\n"
         ".size add_marked, . - add_marked");

int main(void)
{
    long counter = 0;
    add_marked(&counter);
    CHECK_EQUAL(counter, 1);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[4096], access[5]; fgets(line, sizeof line, maps);) {
        const uint32_t *word, *end;
        if (sscanf(line, "%p-%p %4s", &word, &end, access) != 3 || strcmp(access, "rwxp") != 0)
            continue;
        for (end = end - word > 1 << 20 ? word + (1 << 20) : end; word < end; word++) {
            if (*word != *marked_load)
                continue;
            do
                fwrite(word, sizeof *word, 1, stdout);
            while (*word++ != *marked_store && word < end);
            return 0;
        }
    }
    return 1;
}
