/* All that is used of QEMU's plugin interface. It is declared here because distributions ship no
 * header for it, and so that one file serves every version from 1 (QEMU 7) to 7 (QEMU 11.1).
 *
 * The functions are weak: the plugin is preloaded, and so also meets programs that lack them. */
#ifndef FINEGRIND_QEMU_API_H
#define FINEGRIND_QEMU_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define FROM_QEMU __attribute__((weak, visibility("default")))

enum {
    API_WITH_SCOREBOARDS = 2,
    API_COPYING_INSTRUCTIONS = 3,
    API_WITHOUT_PLUGIN_IDS = 7,
    API_NO_REGISTERS = 0,
    /* QEMU 7.2 gets the narrower filters wrong. */
    API_READS_AND_WRITES = 3,
};

struct qemu_info {
    const char *target_name;
    int oldest_version, version;
};

struct qemu_block;
struct qemu_instruction;

/* QEMU passes some of these more arguments, at the end. */
typedef void qemu_on_translation(struct qemu_block *block);
typedef void qemu_on_execution(unsigned cpu, void *data);
typedef void qemu_on_access(unsigned cpu, uint32_t access, uint64_t address, void *data);
typedef void qemu_on_syscall(unsigned cpu, int64_t number, uint64_t a, uint64_t b, uint64_t c);
typedef void qemu_on_syscall_end(unsigned cpu, int64_t number, int64_t result);

/* Of the running QEMU. It must be set before these two are called. */
extern int api_version;
void api_watch_translations(uint64_t plugin, qemu_on_translation *call);
void api_watch_syscalls(uint64_t plugin, qemu_on_syscall *before, qemu_on_syscall_end *after);

FROM_QEMU void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *block,
                                                    qemu_on_execution *call, int registers,
                                                    void *data);
FROM_QEMU void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_instruction *instruction,
                                                      qemu_on_execution *call, int registers,
                                                      void *data);
FROM_QEMU void qemu_plugin_register_vcpu_mem_cb(struct qemu_instruction *instruction,
                                                qemu_on_access *call, int registers, int filter,
                                                void *data);

FROM_QEMU size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
FROM_QEMU struct qemu_instruction *qemu_plugin_tb_get_insn(const struct qemu_block *block,
                                                           size_t index);
FROM_QEMU size_t qemu_plugin_insn_size(const struct qemu_instruction *instruction);
FROM_QEMU uint64_t qemu_plugin_insn_vaddr(const struct qemu_instruction *instruction);
FROM_QEMU void *qemu_plugin_insn_haddr(const struct qemu_instruction *instruction);
FROM_QEMU unsigned qemu_plugin_mem_size_shift(uint32_t access);
FROM_QEMU bool qemu_plugin_mem_is_store(uint32_t access);

/* Before API_COPYING_INSTRUCTIONS it ignores the buffer, and returns the address of the bytes. */
FROM_QEMU uintptr_t qemu_plugin_insn_data(const struct qemu_instruction *instruction, void *buffer,
                                          size_t bytes);

/* Never called: it tells the interface's generation before QEMU does. */
FROM_QEMU void *qemu_plugin_scoreboard_new(size_t bytes);

/* What QEMU looks for in a plugin. */
EXPORTED extern int qemu_plugin_version;
EXPORTED int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int count,
                                 char **arguments);

#endif
