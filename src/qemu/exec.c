#include "qemu/exec.h"

#include "base/memory.h"
#include "base/vector.h"
#include "protocol/qemu_command.h"
#include "qemu/guest.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef VECTOR(char *) texts;

/* Copies a list of strings, with the NULL at its end. */
static bool read_list(uint64_t address, texts *list)
{
    size_t step = guest.is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t);
    for (uint64_t item = 0; address; address += step) {
        if (!guest_read_pointer(address, &item))
            return false;
        if (!item)
            break;
        char *text = guest_read_text(item);
        if (!text)
            return false;
        VECTOR_PUSH(list, text);
    }
    VECTOR_PUSH(list, NULL);
    return true;
}

static void free_list(texts *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    VECTOR_FREE(list);
}

static bool suits_this_qemu(const char *path)
{
    Elf32_Ehdr header = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool is_elf = read(file, &header, sizeof header) == sizeof header &&
                  memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    close(file);
    return is_elf && header.e_machine == (guest.is_64_bit ? EM_AARCH64 : EM_ARM);
}

static bool hand_over(struct thread *thread, const char *path, char **arguments, char **environment)
{
    bool is_arm = suits_this_qemu(path);
    life_conclude();
    if (!is_arm && settings.follows_exec)
        session_warn("%s runs unprofiled, because it is not for the same processor", path);
    session_add_text(path, strlen(path) + 1);
    for (char **argument = arguments; *argument; argument++)
        session_add_text(*argument, strlen(*argument) + 1);
    int segment = session_announce_exec(thread->track.area_index, is_arm, false, 0);
    if (!is_arm)
        return true;
    struct qemu_command command = qemu_command_running();
    command.plugin = segment >= 0 ? session->collector_path : NULL;
    command.segment = segment;
    qemu_command_exec(&command, path, arguments, environment);
    session_retract_exec(thread->track.area_index, segment);
    return false;
}

bool exec_begin(struct thread *thread, uint64_t path, uint64_t arguments, uint64_t environment)
{
    char *file = guest_read_text(path);
    if (file && strcmp(file, "/proc/self/exe") == 0) {
        free(file);
        file = memory_copy_text(qemu_command_running().program);
    }
    texts argument_list = {0}, variables = {0};
    /* A search of PATH tries many files, and must not write a profile for each. */
    bool told = file && access(file, X_OK) == 0 && read_list(arguments, &argument_list) &&
                read_list(environment, &variables) &&
                hand_over(thread, file, argument_list.items, variables.items);
    free_list(&argument_list);
    free_list(&variables);
    free(file);
    return told;
}
