/* The parts of src/symbols that no command shows directly. */
#include "base/clock.h"
#include "base/memory.h"
#include "naming/script_names.h"
#include "symbols/address_table.h"
#include "symbols/arm_index.h"
#include "symbols/call_frames.h"
#include "symbols/call_site.h"
#include "symbols/disassembly.h"
#include "symbols/jit_map.h"
#include "symbols/names.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <dwarf.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void assert_text(char *owned, const char *expected)
{
    assert_non_null(owned);
    assert_string_equal(owned, expected);
    free(owned);
}

static void names_follow_callgrind(void **state)
{
    (void)state;
    assert_text(name_of_symbol("_start", true), "(below main)");
    assert_text(name_of_symbol("generic_start_main.isra.0", false), "(below main)");
    assert_text(name_of_symbol("__libc_start_main@@GLIBC_2.34", true),
                "__libc_start_main@@GLIBC_2.34");
    assert_text(name_of_symbol("_Znwm@@GLIBCXX_3.4", true),
                "operator new(unsigned long)@@GLIBCXX_3.4");
    assert_text(name_of_symbol("_Z1fi.cold", true), "f(int) [clone .cold]");
    assert_text(name_of_symbol("_Z1fi", false), "_Z1fi");
    assert_text(name_of_symbol("_ZN4core3fmt5write17h0123456789abcdefE", true), "core::fmt::write");
    assert_text(name_of_symbol("_Zbroken", true), "_Zbroken");
    assert_text(name_of_offset("/lib/libstdc++.so.6", 0x3a40), "libstdc++.so.6+0x3a40");

    uint64_t address;
    assert_true(name_parse_offset("libstdc++.so.6+0x3a40'2", 21, &address));
    assert_int_equal(address, 0x3a40);
    assert_true(name_parse_offset("0x0000000000001130", 18, &address));
    assert_int_equal(address, 0x1130);
    assert_false(name_parse_offset("table_0x10", 10, &address));
}

static void sorting_is_stable_at_every_size(void **state)
{
    (void)state;
    for (size_t count = 0; count < 5000; count = 3 * count + 1) {
        struct address_range *items = memory_zeroed(count + 1, sizeof *items);
        for (size_t i = 0; i < count; i++)
            items[i] = (struct address_range){(i * 7919 % 97) * UINT64_C(0x9e3779b97f4a7c15), i};
        address_table_sort(items, count, sizeof *items);
        for (size_t i = 1; i < count; i++) {
            bool tied = items[i - 1].start == items[i].start;
            assert_true(tied ? items[i - 1].size < items[i].size
                             : items[i - 1].start < items[i].start);
            if (!tied)
                assert_int_equal(
                    address_table_rank(items, count, sizeof *items, items[i].start - 1), i);
        }
        free(items);
    }
}

static const char *jit_name_at(struct jit_map *map, uint64_t address, uint64_t time)
{
    const struct jit_code *code = jit_map_code(map, address, jit_map_moment(map, address, time));
    return code ? code->name : "";
}

static const char *jit_name(struct jit_map *map, uint64_t address)
{
    return jit_name_at(map, address, clock_now());
}

static void tiers_of_a_script_function_are_one(void **state)
{
    (void)state;
    static const struct {
        const char *given, *name, *file;
        uint32_t line;
    } cases[] = {
        {"JS:*fib /a b/c.js:3:14", "JS:fib /a b/c.js:3:14", "/a b/c.js", 3},
        {"LazyCompile:~get x /c.js:7", "JS:get x /c.js:7", "/c.js", 7},
        {"JS:+'f file:///m.mjs:2:1", "JS:f file:///m.mjs:2:1", "/m.mjs", 2},
        {"Eval:~ node:fs:1:1", "JS: node:fs:1:1", "node:fs", 1},
        {"JS:^f :1:2", "JS:f :1:2", NULL, 0},
        {"JS:add-0-liftoff", "JS:add-0", NULL, 0},
        {"void [a] B::C()[OptimizedTier1]", "void [a] B::C()", NULL, 0},
        {"RegExp:*a b:1", "RegExp:*a b:1", NULL, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct script_function found = script_function_of(cases[i].given);
        assert_text(found.name, cases[i].name);
        assert_string_equal(found.file ? found.file : "", cases[i].file ? cases[i].file : "");
        assert_int_equal(found.line, cases[i].line);
        free(found.file);
    }
}

static void later_jit_entries_win(void **state)
{
    (void)state;
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    struct jit_map *map = jit_map_open(getpid(), JIT_READ_AT_TIMES);
    fputs("1000 100 old code\r\nnonsense\n0x1040 0x10 inner\n2000 10 hal", file);
    fflush(file);
    assert_string_equal(jit_name(map, 0x103f), "old code");
    assert_string_equal(jit_name(map, 0x1040), "inner");
    assert_string_equal(jit_name(map, 0x1050), "old code");
    assert_string_equal(jit_name(map, 0x1100), "");
    uint64_t before = clock_now();
    jit_map_refresh(map);
    fputs("f written\n1030 18 newest\n", file);
    fclose(file);
    assert_string_equal(jit_name(map, 0x2000), "half written");
    assert_string_equal(jit_name(map, 0x1047), "newest");
    assert_string_equal(jit_name(map, 0x1048), "inner");
    assert_string_equal(jit_name_at(map, 0x1047, before), "inner");
    assert_string_equal(jit_name_at(map, 0x2000, before), "half written");

    file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "3000 8 %0200d\nffffffffffffff00 200 wraps\n4000 ffffffffffff vast\n", 0);
    fclose(file);
    assert_int_equal(strlen(jit_name(map, 0x3000)), 200);
    assert_string_equal(jit_name(map, 0xffffffffffffff01), "");
    assert_string_equal(jit_name(map, 0x123456789abc), "vast");
    jit_map_close(map);
    unlink(path);
}

static const struct object_function *function_named(const struct object *object, const char *name)
{
    const struct object_info *info = object_info(object);
    for (size_t i = 0; i < info->function_count; i++)
        if (strcmp(info->functions[i].raw_name, name) == 0)
            return &info->functions[i];
    fail_msg("%s has no function %s", info->path, name);
    return NULL;
}

#ifdef __x86_64__
static void the_vdso_opens_from_memory(void **state)
{
    (void)state;
    struct error error;
    struct object *vdso = object_open_vdso(NULL, &error);
    assert_non_null(vdso);
    uint64_t start = function_named(vdso, "clock_gettime")->start;
    assert_true(address_range_holds(object_info(vdso)->text, start));
    object_close(vdso);
}
#endif

static struct object *build_library(char *target, char *option, char *other_option)
{
    char path[] = "/tmp/finegrind-library-XXXXXX";
    char source[] = TESTS_DIR "/symbols/fixtures/board.c";
    close(mkstemp(path));
    char *command[] = {"clang",        target,
                       option,         other_option,
                       "-Os",          "-shared",
                       "-fPIC",        "-nostdlib",
                       "-fuse-ld=lld", "-Wl,-Bsymbolic,-z,undefs",
                       source,         "-o",
                       path,           NULL};
    pid_t compiler;
    int status;
    assert_int_equal(posix_spawnp(&compiler, command[0], NULL, NULL, command, environ), 0);
    assert_int_equal(waitpid(compiler, &status, 0), compiler);
    struct error error;
    struct object *object = object_open(path, NULL, &error);
    unlink(path);
    assert_non_null(object);
    return object;
}

static VECTOR(struct instruction) calls;

static void find_calls(struct object *object, struct disassembler *disassembler, const char *name)
{
    const struct object_function *function = function_named(object, name);
    struct instruction instruction;
    calls.count = 0;
    for (uint64_t at = function->start; at < function->start + function->size;
         at += instruction.size) {
        assert_true(disassembler_decode(disassembler, at, &instruction));
        if (instruction.kind == INSTRUCTION_CALL)
            VECTOR_PUSH(&calls, instruction);
    }
}

static void calls_are_found_forwards_and_backwards(void **state)
{
    (void)state;
    static char *const builds[][2] = {{"--target=x86_64-linux-gnu", "-g"},
                                      {"--target=aarch64-linux-gnu", "-g"},
                                      {"--target=armv7a-linux-gnueabihf", "-marm"},
                                      {"--target=armv7a-linux-gnueabihf", "-mthumb"}};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        struct object *object = build_library(builds[i][0], builds[i][1], "-g");
        struct error error;
        struct disassembler *disassembler = disassembler_open(object, SYNTAX_ATT, &error);
        find_calls(object, disassembler, "caller");
        assert_int_equal(calls.count, 2);
        for (size_t k = 0; k < calls.count; k++) {
            struct instruction call = calls.items[k];
            bool thumb = object_code_kind(object, call.address) == CODE_THUMB;
            struct call_site site;
            assert_true(call_site_before(object, call.address + call.size + thumb, &site));
            assert_int_equal(site.address, call.address);
            assert_int_equal(site.target, call.target);
            assert_text(disassembler_name_target(disassembler, call.target),
                        k ? "external@plt" : "leaf");
        }
        disassembler_close(disassembler);
        object_close(object);
    }
}

static void assert_same_frame(const struct arm_frame *ours, Dwarf_Frame *theirs)
{
    Dwarf_Op *op;
    Dwarf_Op storage[3];
    size_t count;
    assert_int_equal(dwarf_frame_cfa(theirs, &op, &count), 0);
    assert_int_equal(ours->base, op->number);
    assert_int_equal(ours->caller_stack, op->number2);
    assert_true(ours->saved >> ARM_LINK_REGISTER & 1);
    for (int number = 4; number <= ARM_LINK_REGISTER; number++) {
        assert_int_equal(dwarf_frame_register(theirs, number, storage, &op, &count), 0);
        if (count == 2 && op[1].atom == DW_OP_plus_uconst)
            assert_int_equal(ours->saved_at[number] - ours->caller_stack, (int32_t)op[1].number);
    }
}

static void arm_unwind_tables_agree_with_dwarf(void **state)
{
    (void)state;
    static char *const modes[] = {"-marm", "-mthumb"};
    static const char *const functions[] = {"caller", "large_frame", "variable_frame"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        struct object *with_dwarf =
            build_library("--target=armv7a-linux-gnueabihf", modes[i], "-g");
        struct object *object =
            build_library("--target=armv7a-linux-gnueabihf", modes[i], "-funwind-tables");
        struct error error;
        struct disassembler *disassembler = disassembler_open(object, SYNTAX_ATT, &error);
        for (size_t k = 0; k < COUNT_OF(functions); k++) {
            find_calls(object, disassembler, functions[k]);
            uint64_t offset = calls.items[0].address - function_named(object, functions[k])->start;
            struct arm_frame ours;
            assert_true(arm_index_frame(object, calls.items[0].address, &ours));
            Dwarf_Frame *theirs = call_frames_find(
                with_dwarf, function_named(with_dwarf, functions[k])->start + offset);
            assert_non_null(theirs);
            assert_same_frame(&ours, theirs);
            free(theirs);
        }
        disassembler_close(disassembler);
        object_close(object);
        object_close(with_dwarf);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_follow_callgrind),
        cmocka_unit_test(sorting_is_stable_at_every_size),
        cmocka_unit_test(tiers_of_a_script_function_are_one),
        cmocka_unit_test(later_jit_entries_win),
#ifdef __x86_64__
        cmocka_unit_test(the_vdso_opens_from_memory),
#endif
        cmocka_unit_test(calls_are_found_forwards_and_backwards),
        cmocka_unit_test(arm_unwind_tables_agree_with_dwarf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
