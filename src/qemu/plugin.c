/* The plugin's start, and its part in each translation. */
#include "protocol/qemu_command.h"
#include "qemu/flow.h"
#include "qemu/guest.h"
#include "qemu/steps.h"
#include "qemu/syscalls.h"
#include "qemu/trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int qemu_plugin_version = QEMU_OLDEST_API;

/* No one version is accepted by every QEMU. glibc hands a constructor the command line. */
__attribute__((constructor)) static void prepare(int count, char **words)
{
    if (count)
        qemu_command_remember(words);
    if (qemu_command_running().needs_newest_api)
        qemu_plugin_version = QEMU_NEWEST_API;
    else if (qemu_plugin_scoreboard_new)
        qemu_plugin_version = API_WITH_SCOREBOARDS;
}

/* Returns the instruction's length, which is 0 in the 32-bit kernel's helper page. */
static size_t read_instruction(const struct qemu_instruction *instruction, uint32_t *word)
{
    size_t length = qemu_plugin_insn_size(instruction);
    length = length < sizeof *word ? length : sizeof *word;
    *word = 0;
    uintptr_t result = length ? qemu_plugin_insn_data(instruction, word, length) : 0;
    if (length && api_version < API_COPYING_INSTRUCTIONS)
        memcpy(word, (const void *)result, length);
    return length;
}

static void instrument(struct qemu_block *block, size_t first, unsigned count)
{
    uint32_t words[CODE_LONGEST];
    bool has_narrow = false;
    for (unsigned i = 0; i < count; i++) {
        struct qemu_instruction *instruction = qemu_plugin_tb_get_insn(block, first + i);
        has_narrow |= read_instruction(instruction, &words[i]) == 2;
        if (settings.cache_sim)
            qemu_plugin_register_vcpu_mem_cb(instruction, flow_access, API_NO_REGISTERS,
                                             API_READS_AND_WRITES, (void *)(i + 1UL));
    }
    struct qemu_instruction *start = qemu_plugin_tb_get_insn(block, first);
    uint64_t address = qemu_plugin_insn_vaddr(start);
    if (!guest.base && qemu_plugin_insn_haddr(start))
        guest.base = (uint64_t)qemu_plugin_insn_haddr(start) - address;
    void *code = (void *)code_describe(address, words, count, has_narrow);
    qemu_on_execution *enter = thread_logs() ? flow_enter_logging : trace_enter;
    if (first)
        qemu_plugin_register_vcpu_insn_exec_cb(start, enter, API_NO_REGISTERS, code);
    else
        qemu_plugin_register_vcpu_tb_exec_cb(block, enter, API_NO_REGISTERS, code);
}

static void translate(struct qemu_block *block)
{
    size_t count = qemu_plugin_tb_n_insns(block);
    for (size_t first = 0; first < count; first += CODE_LONGEST)
        instrument(block, first,
                   count - first < CODE_LONGEST ? (unsigned)(count - first) : CODE_LONGEST);
}

static void end_probe(struct qemu_block *block)
{
    (void)block;
    _exit(EXIT_SUCCESS);
}

static void join_session(const struct qemu_command *command)
{
    if (!life_begin(command->segment))
        session_fail("cannot attach the recorder's shared memory; raise `ulimit -v`");
    session_lock();
    code_init();
    blocks_init();
    steps_init();
    life_announce(command->arguments);
    session_unlock();
}

int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int count, char **arguments)
{
    (void)count, (void)arguments;
    struct qemu_command command = qemu_command_running();
    if (!command.qemu)
        session_fail("this is a part of finegrind; run `finegrind record PROGRAM`");
    api_version = info->version;
    if (command.segment == QEMU_PROBE) {
        dprintf(STDERR_FILENO, QEMU_PROBE_REPLY "%d %s\n", info->version, info->target_name);
        if (info->version > QEMU_NEWEST_API)
            _exit(EXIT_FAILURE);
        api_watch_translations(plugin, end_probe);
        return 0;
    }
    close(command.plugin_descriptor);
    guest.is_64_bit = strcmp(info->target_name, "aarch64") == 0;
    join_session(&command);
    syscalls_init(plugin);
    api_watch_translations(plugin, translate);
    return 0;
}
