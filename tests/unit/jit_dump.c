/* Jitdump files: their records, one writer's faults, and damage. */
#include "symbols/jit_map.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

struct dump {
    char bytes[1024];
    size_t count;
};

static void put(struct dump *dump, const void *bytes, size_t count)
{
    memcpy(dump->bytes + dump->count, bytes, count);
    dump->count += count;
}

#define PUT_WORDS(dump, ...) put(dump, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))
#define HALVES(low, high) ((low) | (uint64_t)(high) << 32)

/* Code at 0x1000 comes at time 100, moves to 0x2000 at 200, and is replaced at 300. */
static struct dump example(uint32_t padding, uint64_t shift, const char file[4])
{
    struct dump dump = {0};
    PUT_WORDS(&dump, HALVES(0x4a695444, 1), 40, padding, 0, 0);
    PUT_WORDS(&dump, HALVES(2, 72), 100, 0x1000, 2, 0x1000 + shift, 7);
    put(&dump, file, 4);
    PUT_WORDS(&dump, 0x1010 + shift, 9);
    put(&dump, padding ? file : "\xff\0\0", 4);
    PUT_WORDS(&dump, HALVES(0, 60), 100, 0, 0, 0x1000, 0x20, 0);
    put(&dump, "old", 4);
    PUT_WORDS(&dump, HALVES(9, 24), 150, 0);
    PUT_WORDS(&dump, HALVES(1, 64), 200, 0, 0, 0x1000, 0x2000, 0x20, 0);
    PUT_WORDS(&dump, HALVES(0, 60), 300, 0, 0, 0x1000, 0x20, 1);
    put(&dump, "new", 4);
    return dump;
}

static struct jit_map *read_dump(const struct dump *dump)
{
    char name[32], source[32];
    int file = memfd_create("dump", 0);
    assert_int_equal(write(file, dump->bytes, dump->count), dump->count);
    snprintf(name, sizeof name, "jit-%d.dump", (int)getpid());
    snprintf(source, sizeof source, "/proc/self/fd/%d", file);
    struct jit_map *map = jit_map_open(getpid(), JIT_READ_AT_TIMES);
    jit_map_add_dump(map, name, source);
    close(file);
    jit_map_refresh(map);
    return map;
}

static void code_is_loaded_moved_and_replaced(void **state)
{
    (void)state;
    struct dump dump = example(0, 0, "a.c");
    struct jit_map *map = read_dump(&dump);
    assert_string_equal(jit_map_code(map, 0x101f, 299)->name, "old");
    assert_string_equal(jit_map_code(map, 0x101f, 300)->name, "new");
    assert_null(jit_map_code(map, 0x1020, 300));
    const struct jit_code *moved = jit_map_code(map, 0x2000, 250);
    assert_string_equal(moved->name, "old");
    assert_int_equal(jit_code_line(moved, 0x200f).line, 7);
    assert_int_equal(jit_code_line(moved, 0x2010).line, 9);
    assert_string_equal(jit_code_line(moved, 0x2010).file, "a.c");
    jit_map_close(map);
}

static void v8_shifts_its_lines_and_may_garble_their_files(void **state)
{
    (void)state;
    struct dump dump = example(0xdeadbeef, 0x40, "X\0\xbb");
    struct jit_map *map = read_dump(&dump);
    struct source_line line = jit_code_line(jit_map_code(map, 0x1010, 100), 0x1010);
    assert_int_equal(line.line, 9);
    assert_null(line.file);
    jit_map_close(map);
}

static void damage_costs_no_earlier_record(void **state)
{
    (void)state;
    enum {
        FIRST_TWO_RECORDS_END = 172
    };
    static const char values[] = {0, 1, 17, 0x7f, (char)0xff};
    for (size_t at = 0; at < example(0, 0, "a.c").count; at++) {
        for (size_t i = 0; i <= sizeof values; i++) {
            struct dump dump = example(0xdeadbeef, 0x40, "a.c");
            if (i < sizeof values)
                dump.bytes[at] = values[i];
            else
                dump.count = at;
            struct jit_map *map = read_dump(&dump);
            const struct jit_code *code = jit_map_code(map, 0x1010, 100);
            if (at >= FIRST_TWO_RECORDS_END)
                assert_int_equal(jit_code_line(code, 0x1010).line, 9);
            jit_map_close(map);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_is_loaded_moved_and_replaced),
        cmocka_unit_test(v8_shifts_its_lines_and_may_garble_their_files),
        cmocka_unit_test(damage_costs_no_earlier_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
