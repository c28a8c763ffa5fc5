/* Machine code as text: x86-64 through Zydis; ARM, Thumb and AArch64 through Capstone. */
#ifndef FINEGRIND_SYMBOLS_DISASSEMBLY_H
#define FINEGRIND_SYMBOLS_DISASSEMBLY_H

#include "symbols/object.h"

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_CALL,
    INSTRUCTION_JUMP,
    INSTRUCTION_CONDITIONAL_JUMP,
    INSTRUCTION_RETURN,
    INSTRUCTION_DATA /* a literal pool, or bytes that do not decode */
};

struct instruction {
    uint64_t address;
    uint64_t target; /* of a direct call or jump, else 0 */
    enum instruction_kind kind;
    uint8_t size;
    uint8_t bytes[15];
    char text[128]; /* printable ASCII */
};

enum assembly_syntax {
    SYNTAX_ATT,
    SYNTAX_INTEL /* x86-64 only */
};

struct disassembler;

/* Returns NULL and sets the error if this build cannot decode the object's machine. */
struct disassembler *disassembler_open(struct object *object, enum assembly_syntax syntax,
                                       struct error *error);
void disassembler_close(struct disassembler *disassembler);

/* Decodes one instruction; a range is read by advancing `address` by each one's size. Fails only
 * where the object's file has no code at the address. */
bool disassembler_decode(struct disassembler *disassembler, uint64_t address,
                         struct instruction *instruction);

/* Names a branch target: "f", "f+0x1c" or "puts@plt", released with free(); NULL if unknown. */
char *disassembler_name_target(struct disassembler *disassembler, uint64_t target);

#endif
