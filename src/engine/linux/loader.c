#include "engine/linux/loader.h"

#include "base/kernel.h"
#include "engine/heap_hooks.h"
#include "engine/linux/address_space.h"
#include "engine/linux/identity.h"
#include "engine/linux/isolation/isolation.h"
#include "engine/linux/isolation/paths.h"
#include "engine/linux/mappings.h"
#include "engine/linux/regions.h"
#include "engine/linux/repeatable.h"
#include "engine/thread_locals.h"
#include "protocol/program.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    RANDOM_BYTES = 16,
    SPARE_STACK_BYTES = 128 << 10
};
enum {
    AT_RSEQ_SIZE = 27 /* its alignment follows, then two more words of features */
};

#define FOR_SEGMENTS(segment, image)                                                               \
    for (const Elf64_Phdr *(segment) = (image)->segments;                                          \
         (segment) < (image)->segments + (image)->header.e_phnum; (segment)++)

struct loaded {
    uint64_t bias, start, end, entry, headers;
};

static int protection_of(const Elf64_Phdr *segment)
{
    return (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

static uint64_t map_or_fail(const char *path, uint64_t address, uint64_t bytes, int protection,
                            int flags, int file, uint64_t offset)
{
    long start = mappings_map(address, bytes, protection, MAP_PRIVATE | flags, file, offset);
    if (kernel_failed(start))
        session_fail("%s: cannot map %u bytes at 0x%x (error %u); check `ulimit -v` and the file",
                     path, bytes, address, (uint64_t)-start);
    return (uint64_t)start;
}

static void map_segment(const char *path, int file, const Elf64_Phdr *segment, uint64_t bias)
{
    uint64_t address = bias + segment->p_vaddr;
    uint64_t file_end = address + segment->p_filesz;
    uint64_t end = page_up(address + segment->p_memsz);
    uint64_t zero_start = segment->p_filesz ? page_up(file_end) : page_down(address);
    int protection = protection_of(segment);
    if (segment->p_filesz) {
        map_or_fail(path, page_down(address), zero_start - page_down(address), protection,
                    MAP_FIXED | MAP_DENYWRITE, file, page_down(segment->p_offset));
        if (segment->p_memsz > segment->p_filesz && protection & PROT_WRITE)
            memset((void *)file_end, 0, zero_start - file_end);
    }
    if (end > zero_start)
        map_or_fail(path, zero_start, end - zero_start, protection, MAP_FIXED | MAP_ANONYMOUS, -1,
                    0);
}

/* `wish` is where a position-independent file should go, or 0 for among the libraries. */
static struct loaded map_image(const char *path, const struct program_image *image, uint64_t wish)
{
    struct loaded loaded = {.start = UINT64_MAX};
    uint64_t alignment = PAGE_BYTES;
    FOR_SEGMENTS(segment, image)
    {
        if (segment->p_type != PT_LOAD)
            continue;
        if (page_down(segment->p_vaddr) < loaded.start)
            loaded.start = page_down(segment->p_vaddr);
        if (page_up(segment->p_vaddr + segment->p_memsz) > loaded.end)
            loaded.end = page_up(segment->p_vaddr + segment->p_memsz);
        if (image->header.e_phoff - segment->p_offset < segment->p_filesz)
            loaded.headers = segment->p_vaddr + image->header.e_phoff - segment->p_offset;
        alignment = segment->p_align > alignment ? segment->p_align : alignment;
    }
    if (image->header.e_type == ET_DYN) {
        uint64_t bytes = loaded.end - loaded.start;
        uint64_t room = map_or_fail(path, (wish + alignment - 1) & -alignment, bytes, PROT_NONE,
                                    MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        KERNEL(SYS_munmap, room, bytes);
        regions_remove(room, room + bytes);
        loaded.bias = room - loaded.start;
    }
    int file = (int)KERNEL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    FOR_SEGMENTS(segment, image)
    if (segment->p_type == PT_LOAD)
        map_segment(path, file, segment, loaded.bias);
    if (wish)
        identity_note_program(file, path);
    KERNEL(SYS_close, file);
    loaded.start += loaded.bias;
    loaded.end += loaded.bias;
    loaded.headers += loaded.bias;
    loaded.entry = loaded.bias + image->header.e_entry;
    return loaded;
}

static void note_vdso(uint64_t address)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)address;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(address + header->e_phoff);
    for (unsigned i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD)
            regions_add((struct region){.start = address,
                                        .end = page_up(address + segments[i].p_memsz),
                                        .protection = PROT_READ | PROT_EXEC,
                                        .is_file = true});
}

/* A mapping that grows on demand, within RLIMIT_STACK, as the kernel's own does. Returns its top.
 */
static uint64_t map_stack(const struct program_image *image, uint64_t needed)
{
    int protection = PROT_READ | PROT_WRITE;
    FOR_SEGMENTS(segment, image)
    if (segment->p_type == PT_GNU_STACK && segment->p_flags & PF_X)
        protection |= PROT_EXEC;
    uint64_t bytes = page_up(needed + SPARE_STACK_BYTES);
    bytes = settings.main_stack_bytes > bytes ? page_up(settings.main_stack_bytes) : bytes;
    uint64_t top = bytes + map_or_fail("the stack", ADDRESS_OF_STACK_TOP - bytes, bytes, protection,
                                       MAP_ANONYMOUS | MAP_GROWSDOWN, -1, 0);
    bool has_room = top == ADDRESS_OF_STACK_TOP && bytes < LARGEST_STACK_BYTES;
    uint64_t low = top - (has_room ? LARGEST_STACK_BYTES : bytes);
    regions_add((struct region){.start = low, .end = top, .protection = (uint8_t)protection});
    heap_hooks_note_mapping(low, top, 0, MAP_ANONYMOUS | MAP_STACK, -1);
    return top;
}

/* The strings go upwards from `text`, and the words that point at them upwards from `word`. */
struct stack_writer {
    char *text;
    uint64_t *word;
    size_t text_bytes, words; /* all that is counted while `text` is NULL */
};

static uint64_t put_text(struct stack_writer *writer, const char *text)
{
    size_t bytes = paths_show(writer->text, writer->text ? SIZE_MAX : 0, text) + 1;
    writer->text_bytes += bytes;
    if (!writer->text)
        return 0;
    writer->text += bytes;
    return (uint64_t)writer->text - bytes;
}

static void put_word(struct stack_writer *writer, uint64_t word)
{
    writer->words++;
    if (writer->text)
        *writer->word++ = word;
}

/* A script's interpreter gets its path in place of the first argument. */
static void put_arguments(struct stack_writer *writer, const struct program *program,
                          const char *path, char **arguments)
{
    for (unsigned i = 0; i < program->prefix_count; i++)
        put_word(writer, put_text(writer, program->prefix[i]));
    if (program->prefix_count) {
        put_word(writer, put_text(writer, path));
        arguments += *arguments != NULL;
    }
    for (; *arguments; arguments++)
        put_word(writer, put_text(writer, *arguments));
    put_word(writer, 0);
}

/* Returns the kernel's auxv. */
static const Elf64_auxv_t *put_environment(struct stack_writer *writer, char **environment)
{
    for (; *environment; environment++)
        put_word(writer, put_text(writer, *environment + 1));
    put_word(writer, 0);
    return (const Elf64_auxv_t *)(environment + 1);
}

/* These differ between machines, and change how much a program's start-up does. */
static bool is_left_out(uint64_t type)
{
    bool varies = type == AT_SYSINFO_EHDR || type == AT_MINSIGSTKSZ || type == AT_HWCAP2 ||
                  (type >= AT_RSEQ_SIZE && type < AT_EXECFN);
    return varies && (settings.like_valgrind || settings.repeatable);
}

static void put_auxv(struct stack_writer *writer, const Elf64_auxv_t *host, const Elf64_auxv_t *own,
                     size_t own_count)
{
    /* Enough for any processor's usual state. The C library's own guess is below the kernel's
     * least. */
    if (settings.repeatable) {
        put_word(writer, AT_MINSIGSTKSZ);
        put_word(writer, 2 * ARCH_LEAST_SIGNAL_STACK_BYTES);
    }
    do {
        Elf64_auxv_t entry = *host;
        for (size_t i = 0; i < own_count; i++)
            entry = own[i].a_type == entry.a_type ? own[i] : entry;
        if (is_left_out(entry.a_type))
            continue;
        if (entry.a_type == AT_SYSINFO_EHDR && writer->text)
            note_vdso(entry.a_un.a_val);
        put_word(writer, entry.a_type);
        put_word(writer, arch_show_auxv(entry.a_type, entry.a_un.a_val));
    } while (host++->a_type != AT_NULL);
}

static void fill_random(void *bytes)
{
    repeatable_seed(session->random_seed);
    if (settings.fixed_random)
        repeatable_fill((uint64_t)bytes, RANDOM_BYTES);
    else
        KERNEL(SYS_getrandom, bytes, RANDOM_BYTES, 0);
}

void loader_start(struct thread *thread, const char *path, char **arguments, char **environment)
{
    static const char platform[16] = ARCH_PLATFORM;
    static struct program program;
    isolation_start();
    if (program_resolve(&program, path))
        session_fail("%s %s", program.path, program.problem);
    struct loaded executable = map_image(program.path, &program.image, ADDRESS_OF_EXECUTABLE);
    FOR_SEGMENTS(segment, &program.image)
    if (segment->p_type == PT_TLS)
        thread_locals_describe(segment);
    struct loaded loader = {.entry = executable.entry};
    if (program.loader[0])
        loader = map_image(program.loader, &program.loader_image, 0);
    mappings_set_heap(executable.end);

    struct stack_writer size = {0};
    put_arguments(&size, &program, path, arguments);
    size_t argument_count = size.words - 1;
    put_auxv(&size, put_environment(&size, environment), NULL, 0);
    put_text(&size, path);
    size_t word_bytes = (1 + size.words) * sizeof(uint64_t);
    uint64_t top = map_stack(&program.image, size.text_bytes + word_bytes);

    uint64_t texts = top - sizeof(uint64_t) - size.text_bytes;
    uint64_t platform_address = (texts & ~(uint64_t)15) - sizeof platform;
    uint64_t random_address = platform_address - RANDOM_BYTES;
    uint64_t stack_pointer = (random_address - word_bytes) & ~(uint64_t)15;
    memcpy((void *)platform_address, platform, sizeof platform);
    fill_random((void *)random_address);

    struct stack_writer writer = {.text = (char *)texts, .word = (uint64_t *)stack_pointer};
    struct identity_layout layout = {.image = {executable.start, executable.end},
                                     .stack_pointer = stack_pointer};
    put_word(&writer, argument_count);
    put_arguments(&writer, &program, path, arguments);
    layout.arguments = (struct recording_range){texts, (uint64_t)writer.text};
    const Elf64_auxv_t *host_auxv = put_environment(&writer, environment);
    layout.environment = (struct recording_range){layout.arguments.end, (uint64_t)writer.text};
    const Elf64_auxv_t own_auxv[] = {
        {AT_PHDR, {executable.headers}},       {AT_PHNUM, {program.image.header.e_phnum}},
        {AT_ENTRY, {executable.entry}},        {AT_BASE, {loader.bias}},
        {AT_RANDOM, {random_address}},         {AT_PLATFORM, {platform_address}},
        {AT_EXECFN, {put_text(&writer, path)}}};
    layout.auxv.start = (uint64_t)writer.word;
    put_auxv(&writer, host_auxv, own_auxv, sizeof own_auxv / sizeof own_auxv[0]);
    layout.auxv.end = (uint64_t)writer.word;
    identity_assume(path, &layout);

    thread->cpu.pc = loader.entry;
    cpu_set_stack_pointer(&thread->cpu, stack_pointer);
    life_announce(arguments);
}
