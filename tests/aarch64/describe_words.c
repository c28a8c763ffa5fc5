/* Reads A64 words, and prints what the decoder says of each, for test_a64_decoder.py. */
#include "arm/a64_sve.h"
#include "arm/a64_unknown.h"

#include <stdio.h>

int main(void)
{
    for (uint32_t word; fread(&word, sizeof word, 1, stdin);) {
        struct a64_unknown name;
        if (a64_is_unknown(word, &name)) {
            printf("unknown %s%s\n", name.stem, name.ending);
            continue;
        }
        struct a64_operands operands = a64_operands(word);
        struct sve_access sve = {.first = a64_access(word)};
        if (sve_uses_memory(word))
            sve_describe(word, &sve);
        struct a64_access access = sve.first;
        printf("%d %u %u %u %u %u %u %u %u %u %u %u %d %d %u %u %u %u %d\n", operands.is_exact,
               operands.read_fields, operands.written_fields, operands.named, operands.changed,
               access.use, access.base, access.index, access.extension, access.shift, access.pieces,
               access.piece_bytes, access.offset, access.step, sve.shape, sve.predicate,
               sve.element_bytes, sve.granules, sve.vectors_offset);
    }
}
