#include "engine/linux/isa_level.h"

#include "collector/session.h"
#include "engine/linux/guest_memory.h"

#include <elf.h>

/* Some headers are older than these. */
#define SEGMENT_OF_PROPERTIES 0x6474e553U
#define PROPERTY_OF_NEEDED_LEVELS 0xc0008002U
#define LEVEL_4 8U

static uint32_t needed_levels(uint64_t note, uint64_t bytes)
{
    struct {
        uint32_t type, bytes, value;
    } property;
    for (uint64_t at = sizeof(Elf64_Nhdr) + sizeof "GNU";
         at < bytes && guest_read(&property, note + at, sizeof property);
         at += 8 + (property.bytes + 7ULL) / 8 * 8)
        if (property.type == PROPERTY_OF_NEEDED_LEVELS)
            return property.value;
    return 0;
}

void isa_level_check(uint64_t address)
{
    static bool has_warned;
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    if (settings.host_cpu || !guest_read(&header, address, sizeof header) ||
        header.e_machine != EM_X86_64)
        return;
    for (unsigned i = 0; i < header.e_phnum && !has_warned; i++) {
        has_warned =
            guest_read(&segment, address + header.e_phoff + i * sizeof segment, sizeof segment) &&
            segment.p_type == SEGMENT_OF_PROPERTIES &&
            needed_levels(address + segment.p_offset, segment.p_filesz) >= LEVEL_4;
        if (has_warned)
            session_warn(
                "the program or one of its libraries is built for x86-64-v4, but is shown a "
                "Haswell processor; give --cpu=host");
    }
}
