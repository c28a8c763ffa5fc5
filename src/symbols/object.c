#include "symbols/object_private.h"

#include "base/memory.h"
#include "symbols/address_table.h"
#include "symbols/debug_search.h"
#include "symbols/go_table.h"
#include "symbols/table_cache.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static void read_segments(struct object *object)
{
    const struct elf_file *file = object->file;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
        if (header.p_type == PT_ARM_EXIDX && object->info.machine == EM_ARM &&
            header.p_filesz <= file->size)
            object->arm_index = (struct address_range){header.p_vaddr, header.p_filesz};
        if (header.p_type != PT_LOAD)
            continue;
        uint64_t present = header.p_offset < file->size ? file->size - header.p_offset : 0;
        struct object_segment segment = {
            .address = header.p_vaddr,
            .file_offset = header.p_offset,
            .file_bytes = header.p_filesz < present ? header.p_filesz : present,
            .memory_bytes = header.p_memsz,
            .executable = (header.p_flags & PF_X) != 0,
        };
        VECTOR_PUSH(&object->segments, segment);
        if (segment.executable && segment.memory_bytes > object->info.text.size)
            object->info.text = (struct address_range){segment.address, segment.memory_bytes};
    }
    object->info.segments = object->segments.items;
    object->info.segment_count = object->segments.count;
}

static void read_code_sections(struct object_info *info, const struct elf_file *file)
{
    struct elf_section section = {0};
    while (elf_file_next_section(file, &section)) {
        struct address_range range = {section.header.sh_addr, section.header.sh_size};
        if (strcmp(section.name, ".text") == 0)
            info->text = range;
        else if (strcmp(section.name, ".plt") == 0 ||
                 (strcmp(section.name, ".iplt") == 0 && info->plt.size == 0))
            info->plt = range;
        else if (strcmp(section.name, ".plt.sec") == 0)
            info->plt_sec = range;
        else if (strcmp(section.name, ".plt.got") == 0)
            info->plt_got = range;
    }
}

static struct object *adopt(struct elf_file *file, struct object_search *search)
{
    if (!file)
        return NULL;
    struct object *object = memory_zeroed(1, sizeof *object);
    object->file = file;
    object->search = search;
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&object->elf_lock, &recursive);
    struct object_info *info = &object->info;
    info->path = file->path;
    info->build_id = file->build_id;
    info->machine = file->header.e_machine;
    info->entry = object_without_thumb_bit(object, file->header.e_entry);
    info->has_debug_info = elf_file_has_debug_info(file);
    info->has_symbol_table = elf_file_has_symbol_table(file);
    read_segments(object);
    read_code_sections(info, file);
    GElf_Shdr eh_frame = {0};
    object->eh_frame = elf_file_section_data(file, ".eh_frame", &eh_frame);
    object->eh_frame_address = eh_frame.sh_addr;

    if (!info->has_debug_info)
        object->debug_file = debug_search_debug_file(search, file, &object->refused_path);
    info->debug_path = object->debug_file ? object->debug_file->path : NULL;
    info->refused_path = object->debug_file ? NULL : object->refused_path;
    if (!object->debug_file && !info->has_symbol_table && !info->has_debug_info)
        object->debug_file = elf_file_open_embedded(file);
    if (object->debug_file) {
        info->has_debug_info |= elf_file_has_debug_info(object->debug_file);
        info->has_symbol_table |= elf_file_has_symbol_table(object->debug_file);
        read_code_sections(info, object->debug_file);
    }
    object->go = info->has_debug_info ? NULL : go_table_open(object);
    info->was_cached = stored_symbols_load(object);
    if (!info->was_cached)
        symbol_table_read(object);
    if (object->go)
        info->has_debug_info = info->has_symbol_table = true;
    info->functions = object->functions.items;
    info->function_count = object->functions.count;
    return object;
}

struct object *object_open(const char *path, struct object_search *search, struct error *error)
{
    return adopt(debug_search_open(search, path, error), search);
}

bool object_is_packaged(const char *path)
{
    return strncmp(path, "/usr/", 5) == 0 || strncmp(path, "/lib", 4) == 0;
}

struct object *object_open_memory(const char *name, const void *image, size_t bytes,
                                  struct object_search *search, struct error *error)
{
    return adopt(elf_file_open_memory(name, image, bytes, error), search);
}

struct object *object_open_vdso(struct object_search *search, struct error *error)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the image as a number. */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header) {
        error_set(error, "this kernel provides no vDSO");
        return NULL;
    }
    /* The kernel maps the whole file, which ends with its section headers. */
    size_t bytes = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return object_open_memory(OBJECT_VDSO_NAME, header, bytes, search, error);
}

struct object *object_open_recorded(const char *path, const char *build_id,
                                    struct object_search *search, struct error *error)
{
    build_id = build_id ? build_id : "";
    if (strcmp(path, OBJECT_VDSO_NAME) == 0) {
        struct object *vdso = object_open_vdso(search, error);
        if (vdso && strcmp(vdso->info.build_id, build_id) == 0)
            return vdso;
        object_close(vdso);
    }
    return adopt(debug_search_object(search, path, build_id, error), search);
}

void object_save_tables(struct object *object)
{
    stored_symbols_save(object);
    lines_save(object);
}

void object_close(struct object *object)
{
    if (!object)
        return;
    object_save_tables(object);
    table_cache_close(object->symbol_cache);
    lines_close(object->lines);
    go_table_close(object->go);
    call_frames_close(object->call_frames);
    debug_info_close(object->debug_info);
    VECTOR_FREE(&object->segments);
    VECTOR_FREE(&object->variables);
    VECTOR_FREE(&object->functions);
    VECTOR_FREE(&object->markers);
    VECTOR_FREE(&object->unnamed);
    VECTOR_FREE(&object->stub_slots);
    elf_file_close(object->shared_file);
    elf_file_close(object->debug_file);
    elf_file_close(object->file);
    pthread_mutex_destroy(&object->elf_lock);
    free(object->refused_path);
    free(object);
}

const struct object_info *object_info(const struct object *object)
{
    return &object->info;
}

bool object_load_bias(const struct object *object, uint64_t mapped_address, uint64_t mapped_bytes,
                      uint64_t file_offset, uint64_t *load_bias)
{
    for (size_t i = 0; i < object->segments.count; i++) {
        const struct object_segment *segment = &object->segments.items[i];
        if (segment->executable && segment->file_offset < file_offset + mapped_bytes &&
            file_offset < segment->file_offset + segment->file_bytes) {
            *load_bias = (mapped_address - file_offset) - (segment->address - segment->file_offset);
            return true;
        }
    }
    return false;
}

const uint8_t *object_bytes(const struct object *object, uint64_t address, size_t *available)
{
    for (size_t i = 0; i < object->segments.count; i++) {
        const struct object_segment *segment = &object->segments.items[i];
        uint64_t offset = address - segment->address;
        if (offset < segment->file_bytes) {
            *available = (size_t)(segment->file_bytes - offset);
            return object->file->bytes + segment->file_offset + offset;
        }
    }
    return NULL;
}

bool object_holds_code(const struct object *object, uint64_t address)
{
    for (size_t i = 0; i < object->segments.count; i++) {
        const struct object_segment *segment = &object->segments.items[i];
        /* Address 0 holds the ELF header at most: linkers put discarded functions there. */
        if (segment->executable && address - segment->address < segment->memory_bytes)
            return address >= sizeof(Elf32_Ehdr);
    }
    return false;
}

bool object_in_plt(const struct object *object, uint64_t address)
{
    return address_range_holds(object->info.plt, address) ||
           address_range_holds(object->info.plt_sec, address) ||
           address_range_holds(object->info.plt_got, address);
}

const struct object_function *function_table_find(const function_table *table, uint64_t address)
{
    size_t rank = ADDRESS_TABLE_RANK(table, address);
    const struct object_function *function = rank ? &table->items[rank - 1] : NULL;
    return function && address - function->start < function->size ? function : NULL;
}

const struct object_function *object_function_at(const struct object *object, uint64_t address)
{
    return function_table_find(&object->functions, address);
}

enum code_kind object_code_kind(const struct object *object, uint64_t address)
{
    size_t rank = ADDRESS_TABLE_RANK(&object->markers, address);
    return rank ? object->markers.items[rank - 1].kind : CODE_UNKNOWN;
}
