"""A run that starts from an earlier run's translations does and counts what a first run would."""

import mmap
import os
import random
import time
import unittest
from collections import Counter

from recording import PROGRAMS, SIMULATE, RecordTest
from support import COMPAT

HOST = """
    #include <dlfcn.h>
    #include <fcntl.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/mman.h>
    #include <sys/prctl.h>
    #include <unistd.h>
    int linked(void);
    __attribute__((noinline)) int own(void) { return VALUE; }
    /* Changes the constant of a function's first `mov eax`. */
    static void patch(int (*function)(void), int through_file) {
        char *at = (char *)memchr((void *)function, 0xb8, 16) + 1, value = 77;
        if (through_file) {
            pwrite(open("/proc/self/mem", O_RDWR), &value, 1, (off_t)at);
            return;
        }
        mprotect((void *)((long)at & -4096), 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
        *at = value;
        mprotect((void *)((long)at & -4096), 4096, PROT_READ | PROT_EXEC);
    }
    int main(int argc, char **argv) {
        int (*volatile first)(void) = own;
        for (int i = 1; i < argc; i++) {
            if (argv[i][0] == '.')
                printf("%d ", ((int (*)(void))dlsym(dlopen(argv[i], RTLD_NOW), "linked"))());
            else if (argv[i][0] == 'c')
                system(argv[i]);
            else if (argv[i][0] == 'n')
                prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            else
                patch(own, argv[i][0] == 'f');
        }
        printf("%d %d", first(), linked());
    }
"""


class KeptCode(RecordTest):
    def setUp(self):
        super().setUp()
        self.cache = self.folder / "caches/finegrind"
        self.env = {"XDG_CACHE_HOME": str(self.cache.parent), "FINEGRIND_CACHE": "999"}
        self.write("host.c", HOST)

    def compile(self, *arguments):
        self.execute("gcc", "-O1", "-w", *arguments)
        # Nothing is kept of a file whose timestamp could still hide a change.
        time.sleep(0.03)

    def library(self, name, value, *flags):
        self.write("library.c", f"int linked(void) {{ return {value}; }}\n")
        self.compile("-shared", "-fPIC", *flags, "library.c", "-o", name)

    def host(self, value):
        if not (self.folder / "libvalue.so").exists():
            self.library("libvalue.so", 1)
        self.compile(f"-DVALUE={value}", "host.c", "-L.", "-lvalue", "-Wl,-rpath,$ORIGIN", "-o", "host")

    def kept(self):
        return {path: path.stat().st_ctime_ns for path in self.cache.glob("code-*")}

    def run_with(self, size, *command, tool=None, under=()):
        """The output and every figure. The environment is as long with the cache as without."""
        env = {**self.env, "FINEGRIND_CACHE": size}
        launcher = (COMPAT / "valgrind", f"--tool={tool}") if tool else (self.installed, "record")
        output = f"--{tool or 'callgrind'}-out-file=out"
        stdout = self.execute(*under, *launcher, "-q", output, *command, env=env).stdout
        profile = self.load("out")
        figures = {("cost", place): costs for place, costs in profile.costs.items()}
        for transfer in profile.calls + profile.jumps:
            key = (transfer.source, transfer.target, transfer.target_address)
            sums = Counter(count=transfer.count, executed=transfer.executed, **transfer.inclusive)
            figures[key] = figures.get(key, Counter()) + sums
        if not tool:
            stacks = self.finegrind("convert", "out", "--to=folded").stdout.splitlines()
            figures.update(line.rsplit(" ", 1) for line in stacks)
        return {"output": stdout, **figures}

    def check(self, *command, tool=None):
        """Returns the output of two runs with the cache, which must be as one without."""
        expected = self.run_with("off", *command, tool=tool)
        for _ in range(2):
            self.assert_same(self.run_with("999", *command, tool=tool), expected, "figure")
        return expected["output"]

    def test_a_second_run_writes_the_same_profile_from_the_first_ones_code(self):
        program = PROGRAMS / "compiled" / "objects_O2_pie"
        modes = [((), None), (("--collect-jumps=yes",), None), (("--toggle-collect=main",), None)]
        modes += [(("--separate-callers=2", "--fn-skip=malloc"), None), ((), "callgrind")]
        modes += [(("--repeatable",), None), ((), "cachegrind"), ((*SIMULATE, "--deterministic-rng=yes"), None)]
        for options, tool in modes:
            with self.subTest(options=options, tool=tool):
                self.check(*options, program, tool=tool)
                kept = self.kept()
                self.assertTrue(kept)
                self.run_with("999", *options, program, tool=tool)
                self.assertEqual(self.kept(), kept, "it had to translate again")

    def test_names_that_are_found_while_it_runs_leave_the_text_alone(self):
        texts = set()
        for _ in range(5):
            self.run_with("999", "--repeatable", PROGRAMS / "compiled" / "objects_O2_pie")
            lines = (self.folder / "out").read_text().splitlines()
            texts.add(tuple(line for line in lines if not line.startswith(("pid:", "#: program"))))
        self.assertTrue(self.kept())
        self.assertEqual(len(texts), 1)

    def test_a_program_or_library_that_is_rebuilt(self):
        self.host(5)
        self.assertEqual(self.check("./host"), "5 1")
        self.assertEqual(len(self.kept()), 1)
        self.host(6)
        self.assertEqual(self.check("./host"), "6 1")
        self.library("libvalue.so", 2)
        self.assertEqual(self.check("./host"), "6 2")
        self.assertEqual(len(self.kept()), 1)

    def test_a_library_that_is_overwritten_and_keeps_its_time(self):
        self.host(5)
        self.library("other.so", 2)
        self.assertEqual(self.check("./host"), "5 1")
        library = self.folder / "libvalue.so"
        status = library.stat()
        library.write_bytes((self.folder / "other.so").read_bytes())
        os.utime(library, ns=(status.st_atime_ns, status.st_mtime_ns))
        self.assertEqual(self.check("./host"), "5 2")

    def test_a_library_that_is_patched_through_a_mapping_of_dirty_pages(self):
        self.host(5)
        self.library("libvalue.so", 1, "-Wl,--build-id=none")
        self.library("other.so", 2, "-Wl,--build-id=none")
        library = self.folder / "libvalue.so"
        with library.open("r+b") as file, mmap.mmap(file.fileno(), 0) as pages:
            pages[:] = library.read_bytes()
            time.sleep(0.03)
            self.assertEqual(self.check("./host"), "5 1")
            pages[:] = (self.folder / "other.so").read_bytes()
        self.assertEqual(self.check("./host"), "5 2")

    def test_other_libraries_at_the_same_addresses(self):
        self.host(5)
        self.library("a.so", 10)
        self.library("b.so", 20)
        os.link(self.folder / "a.so", self.folder / "c.so")
        time.sleep(0.03)
        for names, values in (("ab", "10 20"), ("ba", "20 10"), ("c", "10"), ("a", "10")):
            plugins = [f"./{name}.so" for name in names]
            self.assertEqual(self.check("./host", *plugins), f"{values} 5 1")
        self.env["LD_PRELOAD"] = "./b.so"
        self.assertEqual(self.check("./host", "./a.so"), "10 5 20")

    def test_code_that_only_some_runs_patch(self):
        self.host(5)
        for first in ([], ["protect"], ["file"]):
            for path in self.kept():
                path.unlink()
            for way in (first, [], ["protect"], [], ["file"], []):
                self.assertEqual(self.check("./host", *way), "77 1" if way else "5 1")

    def test_code_that_is_patched_before_any_of_it_has_run(self):
        self.write("hook.c", """
            #include <dlfcn.h>
            #include <string.h>
            #include <sys/mman.h>
            __attribute__((constructor)) static void patch(void) {
                char *at = (char *)memchr(dlsym(0, "linked"), 0xb8, 16) + 1;
                mprotect((void *)((long)at & -4096), 4096, PROT_READ | PROT_WRITE);
                *at = 77;
                mprotect((void *)((long)at & -4096), 4096, PROT_READ | PROT_EXEC);
            }
            int linked(void) { return 9; }
        """)
        self.compile("-shared", "-fPIC", "hook.c", "-o", "hook.so")
        self.library("libvalue.so", 1, "-nostartfiles")
        self.host(5)
        self.assertEqual(self.check("./host", "./hook.so"), "9 5 77")
        self.assertEqual(self.check("./host"), "5 1")

    def test_a_plugin_that_is_overwritten_while_the_program_runs(self):
        self.host(5)
        self.library("a.so", 10)
        self.library("b.so", 20)
        status = (self.folder / "a.so").stat()
        os.utime(self.folder / "b.so", ns=(status.st_atime_ns, status.st_mtime_ns))
        self.assertEqual(self.check("./host", "./a.so"), "10 5 1")
        self.assertEqual(self.run_with("999", "./host", "cp -p b.so a.so", "./a.so")["output"], "20 5 1")

    def test_paths_are_merged_alike(self):
        self.host(5)
        self.check("--stack-nodes=1000", "--deterministic-rng=yes", "objdump", "-dS", "host")
        self.assertTrue(self.kept())
        self.assertIn("(merged contexts)", self.finegrind("convert", "out", "--to=folded").stdout)

    def test_a_repeatable_race_goes_the_same_way(self):
        self.write("race.c", """
            #include <pthread.h>
            #include <stdio.h>
            static volatile unsigned long sum;
            static void *run(void *rounds) {
                char text[32];
                for (long i = 0; i < (long)rounds; i++)
                    sum = sum * 3 + snprintf(text, sizeof text, i % 2 ? "%ld" : "%lx", i);
                return 0;
            }
            int main(int argc, char **argv) {
                pthread_t threads[3];
                run((void *)(argc == 1 ? 1000L : 0));
                for (int i = 1; i < argc; i++)
                    pthread_create(&threads[i], 0, run, (void *)20000);
                for (int i = 1; i < argc; i++)
                    pthread_join(threads[i], 0);
                printf("%lu", sum);
            }
        """)
        self.compile("-pthread", "race.c", "-o", "race")
        self.check("--repeatable", "./race")
        self.assertTrue(self.kept())
        self.check("--repeatable", "./race", "one", "two")

    def test_a_static_program_is_kept(self):
        self.check(PROGRAMS / "compiled" / "objects_O2_static")
        self.assertTrue(self.kept())

    def test_symbols_that_appear_later(self):
        self.host(5)
        self.execute("objcopy", "--only-keep-debug", "host", "host.debug")
        self.execute("objcopy", "--strip-all", "--add-gnu-debuglink=host.debug", "host")
        (self.folder / "host.debug").rename(self.folder / "hidden")
        time.sleep(0.03)
        self.check("--toggle-collect=own", "./host")
        (self.folder / "hidden").rename(self.folder / "host.debug")
        self.check("--toggle-collect=own", "./host")
        self.assertIn("own", self.load("out").functions())

    def test_damaged_and_foreign_files_are_replaced(self):
        self.host(5)
        self.run_with("999", "/bin/true")
        (foreign,) = self.kept()
        expected = self.run_with("999", "./host")
        (path,) = self.kept().keys() - {foreign}
        sound, chance = path.read_bytes(), random.Random(1)
        places = [chance.randrange(len(sound)) for _ in range(10)] + [-1, -9, -17, -30]
        damaged = [sound[:at] + bytes([sound[at] ^ 4]) + sound[at:][1:] for at in places]
        for text in (*damaged, sound[:4096], sound[:7], b"", sound * 2, foreign.read_bytes()):
            path.write_bytes(text)
            self.assert_same(self.run_with("999", "./host"), expected, "figure")
            self.assertNotEqual(path.read_bytes(), text)
        self.assertEqual(len(self.kept()), 2)

    def test_a_file_that_cannot_be_read_after_it_was_checked(self):
        self.host(5)
        for options in ((), (*SIMULATE, "--deterministic-rng=yes")):
            expected = self.run_with("999", *options, "./host")
            # The file's first number, its address of the code's end, and its first small table.
            for failing_bytes in (4, 8, 16384):
                kept = self.kept()
                under = (PROGRAMS / "subjects" / "failing_reads", str(failing_bytes))
                self.assert_same(self.run_with("999", *options, "./host", under=under), expected, "figure")
                self.assertNotEqual(self.kept(), kept, "it did not translate again")

    def test_parallel_runs_share_one_file(self):
        self.host(5)
        script = 'for i in 1 2 3 4 5 6 7 8; do "$0" record -q -o out$i ./host & done; wait'
        for _ in range(2):
            result = self.execute("sh", "-c", script, self.installed, env=self.env)
            self.assertEqual(result.stdout, "5 1" * 8)
            self.assertEqual(len({self.load(f"out{i}").total()["Ir"] for i in range(1, 9)}), 1)
        self.assertEqual(len(self.kept()), 1)

    def test_what_is_never_kept(self):
        self.host(5)
        self.run_with("999", "--isolate", "./host")
        self.run_with("999", PROGRAMS / "guests" / "jit_write_then_execute")
        self.run_with("1", "./host")
        self.run_with("999", "./host", "no new privileges")
        self.assertEqual(self.kept(), {})


if __name__ == "__main__":
    unittest.main()
