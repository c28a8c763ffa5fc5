/* Runs exclusive sequences on registers that the engine takes, and writes out their translations,
 * from the load to the store. QEMU would forgive an access or a long way between them; a processor
 * need not. Their many branches use up the room that the engine has set aside for such. */
#include "subjects/subject.h"

void add_marked(long *counter);
extern const uint32_t marked_load[], marked_store[];
ASSEMBLY("marked_load: ldaxr x14, [x18]; marked_store: stlxr w15, x17, [x18]\n"
         ".type add_marked, @function; add_marked: mov x18, x0; mov x16, 1\n"
         ".rept 8; 2: ldaxr x14, [x18]; cmn x14, 1; .rept 12; b.eq 1f; .endr\n"
         "add x17, x14, x16; stlxr w15, x17, [x18]; cbnz w15, 2b; .endr; 1: ret\n"
         ".size add_marked, . - add_marked");

int main(void)
{
    long counter = 0;
    add_marked(&counter);
    CHECK_EQUAL(counter, 8);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[4096], access[5]; fgets(line, sizeof line, maps);) {
        const uint32_t *word, *end;
        if (sscanf(line, "%p-%p %4s", &word, &end, access) != 3 || strcmp(access, "rwxp") != 0)
            continue;
        for (end = end - word > 1 << 20 ? word + (1 << 20) : end; word < end; word++) {
            if (*word != *marked_load)
                continue;
            const uint32_t *load = word;
            while (*word != *marked_store && word + 1 < end)
                word++;
            fwrite(load, sizeof *word, (size_t)(word + 1 - load), stdout);
        }
    }
}
