/* Code from a second file, inlined even at -O0. */
static inline __attribute__((always_inline)) unsigned mix(unsigned value)
{
    value *= 2654435761U;
    return value ^ (value >> 15);
}
