#include "qemu/api.h"

typedef void callback(void);

/* Before API_WITHOUT_PLUGIN_IDS these take no data, and ignore it. */
FROM_QEMU void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, callback *call, void *data);
FROM_QEMU void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, callback *call, void *data);
FROM_QEMU void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin, callback *call,
                                                        void *data);

int api_version;

static qemu_on_translation *on_translation;
static qemu_on_syscall *on_syscall;
static qemu_on_syscall_end *on_syscall_end;

static void translate_with_id(uint64_t plugin, struct qemu_block *block)
{
    (void)plugin;
    on_translation(block);
}

static void begin_syscall_with_id(uint64_t plugin, unsigned cpu, int64_t number, uint64_t a,
                                  uint64_t b, uint64_t c)
{
    (void)plugin;
    on_syscall(cpu, number, a, b, c);
}

static void end_syscall_with_id(uint64_t plugin, unsigned cpu, int64_t number, int64_t result)
{
    (void)plugin;
    on_syscall_end(cpu, number, result);
}

static callback *choose(callback *with_id, callback *without)
{
    return api_version < API_WITHOUT_PLUGIN_IDS ? with_id : without;
}

void api_watch_translations(uint64_t plugin, qemu_on_translation *call)
{
    on_translation = call;
    qemu_plugin_register_vcpu_tb_trans_cb(
        plugin, choose((callback *)translate_with_id, (callback *)call), NULL);
}

void api_watch_syscalls(uint64_t plugin, qemu_on_syscall *before, qemu_on_syscall_end *after)
{
    on_syscall = before;
    on_syscall_end = after;
    qemu_plugin_register_vcpu_syscall_cb(
        plugin, choose((callback *)begin_syscall_with_id, (callback *)before), NULL);
    qemu_plugin_register_vcpu_syscall_ret_cb(
        plugin, choose((callback *)end_syscall_with_id, (callback *)after), NULL);
}
