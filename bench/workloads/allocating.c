/* Allocates as many blocks as its first argument says, of mixed sizes and from a few call paths,
 * and keeps up to as many live as its second. */
#include <stdio.h>
#include <stdlib.h>

struct record {
    unsigned long key;
    char text[];
};

static __attribute__((noinline)) struct record *make_record(unsigned long key, size_t length)
{
    struct record *record = malloc(sizeof *record + length);
    record->key = key;
    return record;
}

static __attribute__((noinline)) struct record *parse(unsigned long key, int depth)
{
    struct record *record = depth ? parse(key, depth - 1) : make_record(key, 8 + key % 56);
    record->text[0] = (char)depth;
    return record;
}

int main(int count, char **arguments)
{
    size_t blocks = count == 3 ? strtoul(arguments[1], NULL, 10) : 0;
    size_t live = count == 3 ? strtoul(arguments[2], NULL, 10) : 1;
    struct record **kept = calloc(live, sizeof(struct record *));
    unsigned long key = 1, sum = 0;
    for (size_t i = 0; i < blocks; i++) {
        key = key * 6364136223846793005UL + 1442695040888963407UL;
        struct record **slot = &kept[i % live];
        sum += *slot ? (*slot)->key : 0;
        free(*slot);
        *slot = i % 4 ? make_record(key >> 33, 16) : parse(key >> 33, 3);
    }
    printf("%lu\n", sum);
    free(kept);
    return 0;
}
