"""--repeatable gives one count in every run, and --isolate in every folder and on every machine."""

import errno
import os
import re
import shutil
import unittest

from recording import PROGRAMS, RecordTest
from repeating import FIRST_CPU, isolated_results
from support import FINEGRIND

SUBJECTS = PROGRAMS / "subjects"
SET_CLOCK = {"x86_64": 227, "aarch64": 112}


class Repeatable(RecordTest):
    def assert_repeats(self, runs, *command):
        results = set()
        for run in range(runs):
            pinned = ("taskset", "-c", str(FIRST_CPU)) if run % 2 else ()
            line = (*pinned, FINEGRIND, "record", "-q", "-o", "out", "--repeatable", *command)
            results.add((self.execute(*line).stdout, self.load("out").header["totals"]))
        self.assertEqual(len(results), 1, results)
        return results.pop()[0]

    def test_schedule_addresses_clocks_and_random_bytes(self):
        racy = SUBJECTS / "racy"
        self.assertNotEqual(self.execute(racy).stdout, self.execute(racy).stdout)
        self.assert_repeats(20, "--cache-sim=yes", racy)

    def test_the_memory_map_shows_only_the_program(self):
        maps = self.assert_repeats(4, "cat", "/proc/self/maps", "/proc/self/statm")
        self.assertRegex(maps, r"(?s)libc\.so.*/cat\n.*\[heap\]\n.*\[stack\]\n")
        self.assertNotRegex(maps, "engine|SYSV")

    def test_a_large_file_has_a_fixed_place(self):
        self.write("large", "x" * 5_000_000)
        script = "import mmap; file = open('large'); kept = mmap.mmap(file.fileno(), 0, prot=1)"
        script += "; print(*open('/proc/self/maps'))"
        line = ("record", "-q", "-o", "out", "--repeatable", "/usr/bin/python3", "-IS", "-c", script)
        first, second = (self.finegrind(*line).stdout for _ in range(2))
        self.assertIn("/large", first)
        self.assertEqual(first, second)

    def test_the_machines_clock_cannot_be_set(self):
        """The kernel would answer this time with EINVAL, so the test can do no harm."""
        call = "libc.syscall({}, 0, (ctypes.c_long * 2)(0, -1))".format(SET_CLOCK[os.uname().machine])
        script = f"import ctypes; libc = ctypes.CDLL(None, use_errno=True); {call}; exit(ctypes.get_errno())"
        self.execute("/usr/bin/python3", "-c", script, status=errno.EINVAL)
        line = ("record", "-q", "-o", "out", "--repeatable", "/usr/bin/python3", "-c", script)
        self.finegrind(*line, status=errno.EPERM)

    def test_each_process_has_random_bytes_of_its_own(self):
        draw = "import os; print(os.urandom(8).hex(), flush=True)"
        script = f"""import os, subprocess, sys
for _ in range(2):
    subprocess.run([sys.executable, "-S", "-c", {draw!r}])
    if not os.fork():
        {draw}; os._exit(0)
    os.wait()
    {draw}"""
        line = ("record", "-q", "-o", "out.%p", "--repeatable", "--trace-children=yes")
        first, second = (self.finegrind(*line, "/usr/bin/python3", "-c", script).stdout for _ in "12")
        self.assertEqual(first, second)
        self.assertEqual(len(set(first.split())), 6)

    def test_the_clock_goes_on_through_an_exec(self):
        script = "import os, time; time.sleep(0.05); print(time.time_ns(), flush=True)"
        script += "; os.execlp('date', 'date', '+%s%N')"
        command = ("--trace-children=yes", "/usr/bin/python3", "-IS", "-c", script)
        before, after = map(int, self.assert_repeats(2, *command).split())
        self.assertLess(before, after)

    def test_a_slow_system_call_keeps_its_turn(self):
        self.assert_repeats(2, SUBJECTS / "waiting", "slow_call")

    def test_a_write_that_waits_for_another_thread(self):
        self.assert_repeats(4, SUBJECTS / "waiting", "full_pipe")

    def test_a_thread_that_spins_gives_way(self):
        for option in ("--repeatable", "--threads=serial"):
            # Each of 200 waits is at most 128 rounds of a few instructions, once both threads run.
            self.assertLess(self.record(option, SUBJECTS / "token").self_cost("play"), 1_000_000)

    def test_timers(self):
        self.assert_repeats(4, SUBJECTS / "waiting", "timers")

    def test_signals_between_threads(self):
        self.assert_repeats(4, SUBJECTS / "waiting", "signals")


class Isolate(RecordTest):
    def one_result(self, *command):
        for name in "qwertyuiop":
            self.write(f"tree/data/{name}", name)
        shutil.copy(SUBJECTS / "curious", self.folder / "tree")
        results = isolated_results(self, self.folder / "tree", *command)
        first, *others = (set(printed.splitlines()) for printed, _ in results)
        self.assertEqual(len(results), 1, [first ^ other for other in others] or results)
        return results.pop()[0]

    def test_all_that_a_program_can_see(self):
        seen = self.one_result("--cache-sim=yes", "{}/curious", "--input={}/data")
        self.assertIn("cpus 1 1 1\n", seen)
        self.assertIn("children 32768, signals 32768\n", seen)
        self.assertEqual("".join(re.findall(r"^entry (\S+)", seen, re.M)), "...eiopqrtuwy")
        self.assertEqual(re.findall(r"variable (\w+)", seen), ["PATH", "HOME", "LANG", "TZ", "PWD"])

    def test_python(self):
        script = "import json, os, sys; print(json.dumps([list({*'abc', __file__}), os.getpid()]))"
        self.write("tree/script.py", script)
        self.assertIn("script.py", self.one_result("/usr/bin/python3", "script.py"))

    def test_processes_take_turns(self):
        seen = self.one_result("--trace-children=yes", PROGRAMS / "guests/process_family", "tell")
        self.assertEqual(sorted(re.findall(r"^ended (\d)", seen, re.M)), list("01234"))

    def test_processes_that_cannot_take_turns_go_on_with_a_warning(self):
        for script, cause in (
            ("mkfifo fifo; echo met >fifo & cat fifo", "sleeps in a system call"),
            ("(sleep 0.01; kill -CONT $$) & kill -STOP $$; echo met", "was stopped"),
        ):
            line = ("record", "-q", "-o", "out.%p", "--isolate", "--trace-children=yes")
            result = self.finegrind(*line, "sh", "-c", script)
            self.assertEqual(result.stdout, "met\n")
            self.assertRegex(result.stderr, f"counts may vary: one of them {cause}")

    def test_a_program_outside_the_working_folder(self):
        seen = set()
        for name in ("short", "rather/much/longer"):
            (self.folder / name).mkdir(parents=True)
            program = shutil.copy(SUBJECTS / "curious", self.folder / name)
            line = ("env", "-C", "/usr", FINEGRIND, "record", "--isolate", "-o", "/dev/null")
            seen.add(self.execute(*line, program).stdout)
        self.assertEqual(len(seen), 1)

    def test_processors_and_variables(self):
        options = ("--cpus=70", "--env=KEPT", "--env=ABSENT", "--env=TZ=a=b")
        line = ("record", "-o", "out", "--isolate", *options, SUBJECTS / "curious")
        seen = self.finegrind(*line, env={"KEPT": "yes", "LOST": "yes"}).stdout
        self.assertIn("cpus 70 70 70\n", seen)
        self.assertEqual(seen.count("cpuinfo: processor"), 70)
        self.assertEqual(re.findall("variable ((?:KEPT|LOST|ABSENT|TZ).*)", seen), ["TZ=a=b", "KEPT=yes"])

    def test_diff_names_a_variable_that_only_one_run_had_but_not_its_value(self):
        self.finegrind("record", "-o", "old", "--isolate", "true")
        self.finegrind("record", "-o", "new", "--isolate", "--env=TOKEN=hush", "--env=PATH", "true")
        self.assertIn("env was unset and is TOKEN, PATH", self.finegrind("diff", "old", "new").stderr)
        self.assertNotIn("hush", (self.folder / "new").read_text())

    def test_a_child_that_is_not_profiled_gets_real_paths(self):
        script = 'exec /bin/sh -c "cat $PWD/file; echo \\$PWD"'
        self.write("file", "text\n")
        result = self.finegrind("record", "-q", "-o", "out", "--isolate", "sh", "-c", script)
        self.assertEqual(result.stdout, f"text\n{self.folder}\n")

    def test_wrong_options(self):
        for options, message in (
            (["--cpus=2"], "add --isolate"),
            (["--env=A"], "add --isolate"),
            (["--isolate", "--cpus=0"], "1024"),
            (["--isolate", "--env==x"], "NAME=VALUE"),
            (["--isolate", "--threads=parallel"], "--isolate runs one thread"),
        ):
            self.assertIn(message, self.finegrind("record", *options, "true", status=2).stderr)


if __name__ == "__main__":
    unittest.main()
