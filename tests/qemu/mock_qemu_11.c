/* Stands in for qemu-aarch64 11.1, with version 7 of the plugin interface and no other. Whatever
 * the program is, it runs three instructions that end in exit_group(7). */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const uint32_t words[] = {0xd28000e0, 0xd2800bc8, 0xd4000001};
static void (*translate)(const void *block, void *data);
static void (*execute)(unsigned cpu, void *data);
static void (*call)(unsigned cpu, int64_t number, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                    uint64_t, uint64_t, uint64_t, void *data);
static void *translate_data, *execute_data, *call_data;

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void *function, void *data)
{
    translate = function;
    translate_data = data;
}

void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void *function, int flags, void *data)
{
    execute = function;
    execute_data = data;
}

void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, void *function, void *data)
{
    call = function;
    call_data = data;
}

void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin, void *function, void *data)
{
}

size_t qemu_plugin_tb_n_insns(const uint32_t *block)
{
    if (block != words)
        abort();
    return sizeof words / sizeof *words;
}

const uint32_t *qemu_plugin_tb_get_insn(const uint32_t *block, size_t index)
{
    return block + index;
}

size_t qemu_plugin_insn_size(const uint32_t *instruction)
{
    return sizeof *instruction;
}

size_t qemu_plugin_insn_data(const uint32_t *instruction, void *buffer, size_t bytes)
{
    memcpy(buffer, instruction, bytes);
    return bytes;
}

uint64_t qemu_plugin_insn_vaddr(const uint32_t *instruction)
{
    return (uint64_t)instruction;
}

const void *qemu_plugin_insn_haddr(const uint32_t *instruction)
{
    return instruction;
}

int main(void)
{
    struct {
        const char *target;
        int oldest, newest;
    } info = {"aarch64", 7, 7};
    int version = *(int *)dlsym(RTLD_DEFAULT, "qemu_plugin_version");
    if (version != 7) {
        fprintf(stderr, "plugin requires API version %d, but this QEMU supports only 7\n", version);
        return 1;
    }
    int (*install)(uint64_t, void *, int, char **) = dlsym(RTLD_DEFAULT, "qemu_plugin_install");
    install(1, &info, 0, NULL);
    translate(words, translate_data);
    execute(0, execute_data);
    call(0, 94, 7, 0, 0, 0, 0, 0, 0, 0, call_data);
    return 1;
}
