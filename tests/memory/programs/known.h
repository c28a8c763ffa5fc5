/* For programs whose allocations and accesses can be counted from their text. They print nothing,
 * since a stream would allocate. */
#define APART __attribute__((noinline, used))
/* Keeps the compiler from dropping a block, or an access to it. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
