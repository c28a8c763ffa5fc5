/* The code between translations: stubs, jumps, and the targets of indirect branches. Such a branch
 * has its target in r11 and rcx spilled. It compares with the first few that it has seen, and then
 * hashes into a table of its own. */
#include "engine/code_cache.h"
#include "engine/x86/compare.h"

enum {
    OPCODE_PREFETCH = 0x118,
    CHAINED_TARGETS = 2,
    FIRST_REVIEW = 16, /* of a quick table, at so many targets and whenever they have doubled */
    SMALL_TABLE_TARGETS = 1024,
};

uint8_t *arch_emit_jump(struct emitter *emitter, const uint8_t *target)
{
    return x86_jump(emitter, target);
}

void arch_emit_onward(const uint8_t *target)
{
    x86_jump_for_good(&code_cache.hot, CONDITION_ALWAYS, target);
}

/* Stores are seen in order, by the fetching of instructions too. */
void arch_publish_code(void)
{
}

void arch_retarget(uint8_t *branch, const uint8_t *target)
{
    x86_retarget(branch, target);
}

const uint8_t *arch_branch_target(const uint8_t *branch)
{
    return x86_branch_target(branch);
}

void arch_redirect(uint8_t *entry, const uint8_t *branch)
{
    entry[0] = OPCODE_JUMP;
    x86_retarget(entry + 1, branch - 1);
}

/*     mov r11d, link            or   mov dword gs:[link], link
 *     jmp gs:[entries + ...]         jmp gs:[entries + ...]     where r11 is in use */
void arch_emit_stub(const struct link *link, uint32_t index)
{
    struct emitter *e = &code_cache.cold;
    enum engine_entry entry = link->kind == LINK_INDIRECT ? ENTRY_INDIRECT
                              : link->kind == LINK_CALLEE ? ENTRY_CALLEE
                                                          : ENTRY_DIRECT;
    /* A new node needs both the link and the arc, and either is seldom in the cache. */
    if (entry == ENTRY_DIRECT && link->is_repair && link->arc) {
        x86_load(e, R11, MEMORY_CPU(arcs));
        emit_operation(e, false, OPCODE_PREFETCH, 1,
                       memory_at(R11, (int32_t)(link->arc * sizeof *session->arcs)));
    }
    if (entry == ENTRY_DIRECT)
        x86_move_constant(e, R11, index);
    else
        x86_store_constant(e, false, MEMORY_CPU(link), index);
    x86_jump_memory(e, memory_gs(offsetof(struct cpu, entries) + entry * sizeof(void (*)(void))));
}

/*     mov rcx, -target; lea rcx, [rcx + r11]
 *     unless equal:  jmp elsewhere
 *     mov rcx, gs:[spill] */
uint8_t *arch_emit_target_check(uint64_t target)
{
    struct emitter *e = &code_cache.hot;
    if (target <= INT32_MAX) {
        x86_lea(e, RCX, memory_at(R11, compare_rcx_if_equal() - (int32_t)target));
    } else {
        x86_move_constant_64(e, RCX, (uint64_t)compare_rcx_if_equal() - target);
        x86_lea(e, RCX, memory_indexed(RCX, R11, 0, 0));
    }
    uint8_t *miss = compare_emit_jump_unless_equal(e, e->at);
    compare_emit_restoring(e);
    return miss;
}

static uint32_t table_entries(const struct link *link)
{
    return link->targets > SMALL_TABLE_TARGETS ? UINT16_MAX + 1 : UINT8_MAX + 1;
}

static uint32_t entry_for(const struct link *link, uint64_t target)
{
    if (!link->scatters)
        return (uint16_t)(target * 9 * 5) >> 8;
    uint32_t hash = 0;
    __asm__("crc32l %1, %0" : "+r"(hash) : "r"((uint32_t)target));
    return hash % table_entries(link);
}

/* The table's address and the entry share one register.
 *     mov rcx, table / 8
 *     lea cx, [9 * r11]; lea cx, [5 * rcx]; movzx cx, ch
 *     jmp [8 * rcx + rest] */
static void emit_quick_lookup(struct emitter *e, const struct link *link)
{
    uint64_t words = (uint64_t)link->table / sizeof *link->table;
    x86_move_constant_64(e, RCX, words);
    x86_lea_16(e, RCX, memory_indexed(R11, R11, 3, 0));
    x86_lea_16(e, RCX, memory_indexed(RCX, RCX, 2, 0));
    x86_move_ch_to_cx(e);
    x86_jump_memory(
        e, memory_indexed(NO_REGISTER, RCX, 3, (uint16_t)words * (int32_t)sizeof *link->table));
}

/*     mov gs:[target], r11
 *     mov ecx, 0; crc32 ecx, r11d; movzx ecx, cl
 *     lea r11, [table]
 *     mov rcx, [r11 + 8 * rcx]
 *     mov r11, gs:[target]
 *     jmp rcx */
static void emit_scattering_lookup(struct emitter *e, const struct link *link)
{
    x86_store(e, MEMORY_CPU(target), R11);
    x86_move_constant(e, RCX, 0);
    x86_hash_r11_into_rcx(e);
    x86_narrow_rcx(e, table_entries(link) == UINT8_MAX + 1);
    x86_move_constant(e, R11, (uint64_t)link->table);
    x86_load(e, RCX, memory_indexed(R11, RCX, 3, 0));
    x86_load(e, R11, MEMORY_CPU(target));
    x86_jump_register(e, RCX);
}

/* Starts an empty one; the targets that were known come back as they are used. */
static void emit_table(struct link *link, bool scatters)
{
    link->scatters = scatters;
    code_cache.cold.at += -(uintptr_t)code_cache.cold.at % 64;
    link->table = (const uint8_t **)code_cache.cold.at;
    code_cache.cold.at += table_entries(link) * sizeof *link->table;
    for (size_t i = 0; i < table_entries(link); i++)
        link->table[i] = code_cache_at(link->stub);
    const uint8_t *code = code_cache.hot.at;
    (scatters ? emit_scattering_lookup : emit_quick_lookup)(&code_cache.hot, link);
    x86_retarget(code_cache_at(link->branch), code);
}

/* Functions that each begin a page, for one, share a few entries of a quick table. */
static bool is_crowded(const struct link *link)
{
    if (link->scatters || link->targets < FIRST_REVIEW || link->targets & (link->targets - 1))
        return false;
    unsigned used = 0;
    for (size_t i = 0; i < table_entries(link); i++)
        used += link->table[i] != code_cache_at(link->stub);
    return 2 * used < link->targets;
}

void arch_add_target(struct link *link, uint64_t target, const uint8_t *code, uint8_t *miss)
{
    link->targets += link->targets < UINT16_MAX;
    if (link->targets <= CHAINED_TARGETS) {
        x86_retarget(miss, x86_branch_target(code_cache_at(link->branch)));
        x86_retarget(code_cache_at(link->branch), code);
        return;
    }
    if (link->targets == CHAINED_TARGETS + 1)
        emit_table(link, false);
    else if (link->targets == SMALL_TABLE_TARGETS + 1 || is_crowded(link))
        emit_table(link, true);
    const uint8_t *volatile *entry = &link->table[entry_for(link, target)];
    x86_retarget(miss, *entry);
    *entry = code;
}
