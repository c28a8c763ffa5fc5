/* Names a PLT stub: its code shows which GOT slot it jumps through, and a relocation tells which
 * function that slot is bound to. */
#include "symbols/object_private.h"

#include "symbols/address_table.h"

#include <string.h>

static bool get_relocation(Elf_Data *data, bool has_addend, int index, GElf_Rela *relocation)
{
    if (has_addend)
        return gelf_getrela(data, index, relocation) != NULL;
    GElf_Rel plain;
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

static void read_relocations(struct object *object, const struct elf_section *section)
{
    Elf *elf = object->file->elf;
    Elf_Scn *symbol_section = elf_getscn(elf, section->header.sh_link);
    Elf_Data *relocations = elf_getdata(section->handle, NULL);
    Elf_Data *symbols = elf_getdata(symbol_section, NULL);
    GElf_Shdr symbol_header = {0};
    gelf_getshdr(symbol_section, &symbol_header);
    bool has_addend = section->header.sh_type == SHT_RELA;
    GElf_Rela relocation;
    for (int i = 0; get_relocation(relocations, has_addend, i, &relocation); i++) {
        const char *name = NULL;
        GElf_Sym symbol;
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
            /* The addend is the resolver, which bears the name of the function that it picks. */
            const struct object_function *resolver =
                object_function_at(object, (uint64_t)relocation.r_addend);
            name = resolver ? resolver->raw_name : NULL;
        } else if (GELF_R_SYM(relocation.r_info) != 0 &&
                   gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol)) {
            name = elf_strptr(elf, symbol_header.sh_link, symbol.st_name);
        }
        if (name)
            VECTOR_PUSH(&object->stub_slots,
                        (struct object_function){relocation.r_offset, 1, name});
    }
}

static void read_slots(struct object *object)
{
    pthread_mutex_lock(&object->elf_lock);
    struct elf_section section = {0};
    while (elf_file_next_section(object->file, &section))
        if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
            (section.header.sh_flags & SHF_ALLOC))
            read_relocations(object, &section);
    pthread_mutex_unlock(&object->elf_lock);
    ADDRESS_TABLE_SORT(&object->stub_slots);
    object->stubs_read = true;
}

/* Each of these returns the slot of a stub that starts at `code`, or 0. */

/* [endbr64] [mov $index, %r11d] [bnd] jmp *slot(%rip). The move is mold's. */
static uint64_t x86_slot(const uint8_t *code, size_t size, uint64_t address)
{
    size_t at = size > 4 && memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    at += at + 6 < size && memcmp(code + at, "\x41\xbb", 2) == 0 ? 6 : 0;
    at += code[at] == 0xf2;
    if (at + 6 > size || code[at] != 0xff || code[at + 1] != 0x25)
        return 0;
    int32_t displacement;
    memcpy(&displacement, code + at + 2, sizeof displacement);
    return address + at + 6 + (uint64_t)(int64_t)displacement;
}

/* adrp x16, page; ldr x17, [x16, offset] */
static uint64_t aarch64_slot(const uint32_t words[3], uint64_t address)
{
    if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211)
        return 0;
    uint32_t page_bits = (words[0] >> 5 & 0x7ffff) << 2 | (words[0] >> 29 & 3);
    int64_t pages = (int32_t)(page_bits << 11) / (1 << 11);
    return (address & ~(uint64_t)0xfff) + (uint64_t)(pages * 4096) +
           (uint64_t)(words[1] >> 10 & 0xfff) * 8;
}

/* add ip, pc, #high << 20; add ip, ip, #middle << 12; ldr pc, [ip, #low]! */
static uint64_t arm_slot(const uint32_t words[3], uint64_t address)
{
    if (words[0] >> 8 != 0xe28fc6 || words[1] >> 8 != 0xe28cca || words[2] >> 12 != 0xe5bcf)
        return 0;
    return address + 8 + ((words[0] & 0xff) << 20 | (words[1] & 0xff) << 12 | (words[2] & 0xfff));
}

static uint64_t slot_of_stub(const struct object *object, uint64_t address)
{
    size_t size;
    const uint8_t *code = object_bytes(object, address, &size);
    uint32_t words[3];
    if (!code || !object_in_plt(object, address))
        return 0;
    if (object->info.machine == EM_X86_64)
        return x86_slot(code, size, address);
    if (size < sizeof words)
        return 0;
    memcpy(words, code, sizeof words);
    return object->info.machine == EM_ARM ? arm_slot(words, address) : aarch64_slot(words, address);
}

const char *object_stub_target(struct object *object, uint64_t address, uint64_t *stub_start)
{
    enum {
        LONGEST_STUB = 16
    };
    if (!object_in_plt(object, address))
        return NULL;
    if (!object->stubs_read)
        read_slots(object);
    uint64_t alignment = object->info.machine == EM_X86_64 ? 8 : 4;
    for (uint64_t back = address % alignment; back < LONGEST_STUB; back += alignment) {
        uint64_t slot = slot_of_stub(object, address - back);
        const struct object_function *bound = function_table_find(&object->stub_slots, slot);
        if (slot && bound) {
            *stub_start = address - back;
            return bound->raw_name;
        }
    }
    return NULL;
}
