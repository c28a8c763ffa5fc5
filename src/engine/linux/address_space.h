/* Where the program's memory goes. The addresses are the same in every run, so that counts and
 * simulated misses are too, and lie where the sanitizers expect a program. The code cache sits
 * between the executable and the libraries, within reach of both for rip-relative operands. The
 * rest of the engine is wherever the kernel puts it, far above. */
#ifndef FINEGRIND_ENGINE_LINUX_ADDRESS_SPACE_H
#define FINEGRIND_ENGINE_LINUX_ADDRESS_SPACE_H

#define ADDRESS_OF_CODE_CACHE 0x7ed000000000ULL /* mappings go downwards from here */
#define ADDRESS_OF_EXECUTABLE 0x7ed020000000ULL /* if position-independent; the heap follows */
#define ADDRESS_OF_STACK_TOP 0x7ef000000000ULL
#define ADDRESS_OF_THREADS 0x7a0000000000ULL /* the engine's part of all but a few, downwards */
#define LARGEST_STACK_BYTES (16ULL << 30)
#define ADDRESS_LIMIT 0x7ffffffff000ULL

#endif
