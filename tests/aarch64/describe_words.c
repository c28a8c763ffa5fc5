/* Reads A64 words, and prints what the decoder says of each, for test_a64_decoder.py. */
#include "arm/a64.h"

#include <stdio.h>

int main(void)
{
    for (uint32_t word; fread(&word, sizeof word, 1, stdin);) {
        struct a64_operands operands = a64_operands(word);
        struct a64_access access = a64_access(word);
        printf("%d %d %u %u %u %u %u %u %u %u %u %u %d %d\n", a64_unknown_family(word) != NULL,
               operands.is_exact, operands.read_fields, operands.written_fields, operands.named,
               operands.changed, access.use, access.base, access.index, access.shift, access.pieces,
               access.piece_bytes, access.offset, access.step);
    }
}
