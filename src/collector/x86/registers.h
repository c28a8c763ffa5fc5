/* The general registers, by their numbers in an instruction. */
#ifndef FINEGRIND_COLLECTOR_X86_REGISTERS_H
#define FINEGRIND_COLLECTOR_X86_REGISTERS_H

enum x86_register {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    REGISTER_COUNT,
    RIP = REGISTER_COUNT,
    NO_REGISTER
};

#endif
