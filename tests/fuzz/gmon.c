/* Any bytes as a gmon.out, of a program with a function in every 64 bytes but for small gaps. */
#include "formats/gmon/gmon.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void build(const struct gmon_data *data)
{
    struct profile profile;
    profile_init(&profile);
    struct gmon_program program = {0};
    for (uint64_t start = 0x401000; start < 0x401400; start += 64) {
        char name[32];
        snprintf(name, sizeof name, "f%x", (unsigned)start);
        struct profile_function function = {.name = profile_intern(&profile, name)};
        VECTOR_PUSH(&program.functions,
                    (struct gmon_function){start, start + (start & 64 ? 64 : 61),
                                           profile_add_function(&profile, function)});
    }
    struct error error;
    struct loader loader = {
        .profile = &profile, .options = &(struct load_options){0}, .error = &error};
    if (!gmon_build(&loader, data, &program))
        abort();
    cost_value samples = 0;
    for (size_t row = 0; row < profile.costs.count; row++)
        samples += *profile_cost_values(&profile, row);
    if (samples != loader.cost_magnitudes[0])
        abort();
    for (size_t row = 0; row < profile.calls.count; row++)
        if (*profile_call_values(&profile, row) < 0 ||
            *profile_call_values(&profile, row) > samples)
            abort();
    VECTOR_FREE(&program.functions);
    profile_free(&profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    for (size_t address_bytes = 4; address_bytes <= 8; address_bytes += 4) {
        struct gmon_data data = {.name = "gmon.out"};
        struct error error;
        if (gmon_parse(&data, bytes, length, address_bytes, &error))
            build(&data);
        gmon_data_free(&data);
    }
    return 0;
}
