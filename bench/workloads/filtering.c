/* Signal processing, as on a board: a fixed-point filter, a floating-point one, and a checksum. */
#include <stdint.h>
#include <stdio.h>

enum {
    SAMPLES = 4096,
    TAPS = 32,
    ROUNDS = 1000
};

static int16_t input[SAMPLES + TAPS], output[SAMPLES], taps[TAPS];

static void convolve(void)
{
    for (int i = 0; i < SAMPLES; i++) {
        int32_t sum = 0;
        for (int tap = 0; tap < TAPS; tap++)
            sum += input[i + tap] * taps[tap];
        output[i] = (int16_t)(sum >> 12);
    }
}

static float smooth(float level)
{
    for (int i = 0; i < SAMPLES; i++)
        level += 0.01F * ((float)output[i] - level);
    return level;
}

static uint32_t checksum(uint32_t crc)
{
    for (int i = 0; i < SAMPLES; i++) {
        crc ^= (uint16_t)output[i];
        for (int bit = 0; bit < 16; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return crc;
}

int main(void)
{
    uint32_t crc = 1;
    float level = 0;
    for (int tap = 0; tap < TAPS; tap++)
        taps[tap] = (int16_t)(tap * (TAPS - tap));
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < SAMPLES + TAPS; i++)
            input[i] = (int16_t)((crc + (uint32_t)i * 2654435761U) >> 22);
        convolve();
        level = smooth(level);
        crc = checksum(crc);
    }
    printf("%08x %.0f\n", crc, level);
    return 0;
}
