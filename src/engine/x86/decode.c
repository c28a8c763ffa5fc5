#include "engine/x86/decode.h"

#include "base/kernel.h"
#include "collector/cycles.h"
#include "collector/pages.h"
#include "collector/session.h"
#include "engine/x86/operation.h"

#include <asm/prctl.h>
#include <cpuid.h>
#include <string.h>

enum {
    NODE_LIMIT = 1 << 15,
    FORM_LIMIT = 1 << 20,
    IS_FORM = 1 << 15,
    /* x87, SSE, AVX and AVX-512: all that a library function may change. */
    LIBRARY_FEATURES = 0xe7,
};

/* An entry is 0, a node, or IS_FORM with a form's distance from first_form. */
static uint16_t (*nodes)[256];
static struct form *forms;
static uint32_t node_count = 1, first_form, form_count;

static struct {
    uint64_t fs_base;
    bool has_fs_instructions;
    void *vectors;
} host;

static uint64_t exchange_fs_base(uint64_t base)
{
    uint64_t old = 0;
    if (host.has_fs_instructions) {
        __asm__ volatile("rdfsbase %0; wrfsbase %1" : "=&r"(old) : "r"(base) : "memory");
    } else {
        KERNEL(SYS_arch_prctl, ARCH_GET_FS, &old);
        KERNEL(SYS_arch_prctl, ARCH_SET_FS, base);
    }
    return old;
}

void decode_init(bool has_fs_instructions)
{
    unsigned ignored;
    unsigned vector_bytes;
    __cpuid_count(0xd, 0, ignored, ignored, vector_bytes, ignored);
    KERNEL(SYS_arch_prctl, ARCH_GET_FS, &host.fs_base);
    host.has_fs_instructions = has_fs_instructions;
    host.vectors = pages_allocate(vector_bytes);
    nodes = pages_allocate_dense(NODE_LIMIT * sizeof *nodes);
    forms = pages_allocate_dense(FORM_LIMIT * sizeof *forms);
}

/* Some instructions need the engine only under certain options. */
static void apply_settings(struct form *form)
{
    bool reads_clock = form->kind == FORM_RDTSC || form->kind == FORM_RDTSCP;
    if ((reads_clock && !settings.repeatable) ||
        (form->kind == FORM_RANDOM && !settings.fixed_random) ||
        (form->kind == FORM_PAUSE && !settings.serial) ||
        (form->kind == FORM_XGETBV && settings.host_cpu) ||
        (form->kind == FORM_WRITE_FS_BASE && !settings.site_counters))
        form->kind = FORM_PLAIN;
}

static enum form_result learn(const uint8_t *bytes, size_t available, const struct form **learnt)
{
    if (form_count == FORM_LIMIT)
        session_fail("the program uses more than %u forms of instruction", (uint64_t)FORM_LIMIT);
    struct form *form = &forms[form_count];
    x86_save_vectors(host.vectors, LIBRARY_FEATURES);
    uint64_t guest_fs_base = exchange_fs_base(host.fs_base);
    enum form_result result = form_analyse(bytes, available, form);
    if (result == FORM_DECODED && settings.cycles) {
        struct core_operation operation = operation_analyse(bytes, available);
        form->operation = cycles_add_operation(&operation);
        form->prefetches = operation.prefetches;
    }
    exchange_fs_base(guest_fs_base);
    x86_restore_vectors(host.vectors, LIBRARY_FEATURES);
    if (result != FORM_DECODED)
        return result;

    apply_settings(form);
    if (node_count + LONGEST_INSTRUCTION > NODE_LIMIT || form_count - first_form == IS_FORM) {
        pages_zero(nodes, NODE_LIMIT * sizeof *nodes);
        node_count = 1;
        first_form = form_count;
    }
    uint16_t *slot = &nodes[0][bytes[0]];
    for (unsigned i = 1; i < form->key_bytes; i++) {
        if (!*slot)
            *slot = (uint16_t)node_count++;
        slot = &nodes[*slot][bytes[i]];
    }
    *slot = (uint16_t)(IS_FORM | (form_count++ - first_form));
    *learnt = form;
    return FORM_DECODED;
}

static bool is_client_request(const uint8_t *bytes)
{
    /* rol rdi by 3, 13, 61 and 51; xchg rbx, rbx */
    static const char request[] = "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33"
                                  "\x48\x87\xdb";
    return __builtin_memcmp(bytes, request, 4) == 0 &&
           memcmp(bytes, request, CLIENT_REQUEST_BYTES) == 0;
}

enum form_result decode(const uint8_t *bytes, size_t available, const struct form **form)
{
    static const struct form client_request = {.length = CLIENT_REQUEST_BYTES,
                                               .kind = FORM_CLIENT_REQUEST,
                                               .base = NO_REGISTER,
                                               .index = NO_REGISTER};
    if (is_client_request(bytes) && available >= CLIENT_REQUEST_BYTES) {
        *form = &client_request;
        return FORM_DECODED;
    }
    uint32_t entry = nodes[0][bytes[0]];
    for (unsigned i = 1; entry && !(entry & IS_FORM); i++)
        entry = nodes[entry][bytes[i]];
    if (!entry)
        return available ? learn(bytes, available, form) : FORM_CUT_SHORT;
    *form = &forms[first_form + entry - IS_FORM];
    return (*form)->length <= available ? FORM_DECODED : FORM_CUT_SHORT;
}
