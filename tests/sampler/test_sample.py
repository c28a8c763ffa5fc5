"""What `finegrind sample` measures."""

import time
import unittest
from pathlib import Path

from callgrind_file import Profile
from sampling import AS_ORDINARY_USER, PROGRAMS, SamplingTest, count, share
from support import PATIENCE_SECONDS

FAST = "--frequency=4999"


class Measuring(SamplingTest):
    def setUp(self):
        super().setUp()
        self.keep_to_one_processor()

    def assert_milliseconds(self, samples, expected, delta):
        self.assertAlmostEqual(samples, expected, delta=delta + self.stolen())

    def assert_split(self, stacks):
        light, heavy = count(stacks, ";work;light;"), count(stacks, ";work;heavy;")
        self.assertGreater(light + heavy, 0.9 * stacks.total())
        self.assert_milliseconds(light, 0.25 * (light + heavy), delta=0.03 * (light + heavy))
        self.assertLess(share(stacks, "(cut stack)"), 0.01)

    def test_a_launched_program_splits_its_time_one_to_three(self):
        for method in self.methods():
            with self.subTest(method):
                result = self.sample(method, self.programs / "split", "1.5")
                self.assertEqual(result.stdout, "ready\ndone\n")
                self.assertIn(f"by {method}", result.stderr)
                self.assertEqual(
                    "--cap-add=PERFMON" in result.stderr or "sysctl" in result.stderr,
                    method == "ptrace",
                )
                stacks = self.stacks()
                self.assert_split(stacks)
                self.assert_milliseconds(count(stacks, ";work;"), 1500, delta=150)
                self.assertGreater(share(stacks, ";main;work;heavy;spin;scramble_[i];"), 0.3)
                guessed = self.finegrind_json("tree", "out")["estimated_inlines"]
                self.assertEqual(set(guessed.values()), {0})
                self.assertLess((self.folder / "out").stat().st_size, 20_000)

    def test_an_attached_process_does_too_in_old_and_new_threads(self):
        for method in self.methods():
            with self.subTest(method):
                target = self.start_split("late-thread")
                sampler = self.start(self.sampler(method, "--pid", str(target.pid)))
                self.wait_until(lambda: self.samples_so_far(target.pid) >= 0, "the sampler")
                target.stdin.write("x")
                target.stdin.flush()
                self.control(target.pid, "zero")
                self.wait_until(lambda: self.samples_so_far(target.pid) > 3000, "samples")
                sampler.terminate()
                self.assertEqual(sampler.wait(PATIENCE_SECONDS), 0)
                self.assert_unharmed(target)
                stacks = self.stacks()
                self.assert_split(stacks)
                self.assertGreater(share(stacks, ";main;work;"), 0.2)
                self.assertGreater(share(stacks, ";start_thread;in_thread;work;"), 0.2)

    def test_threads_and_children_count_by_their_own_time(self):
        script = "$0 0.15 threads; $0 0.15 fork"
        for method in self.methods():
            with self.subTest(method):
                self.sample(
                    method, "--separate-threads", "sh", "-c", script, self.programs / "split"
                )
                stacks = self.stacks()
                self.assert_milliseconds(count(stacks, ";in_thread;work;"), 150, delta=30)
                self.assert_milliseconds(count(stacks, ";in_child;work;"), 150, delta=30)
                self.assert_milliseconds(count(stacks, ";main;work;"), 300, delta=60)
                self.assertGreaterEqual((self.folder / "out").read_text().count("\nthread: "), 4)
                self.sample(method, "--trace-children=no", self.programs / "split", "0.1", "fork")
                self.assertEqual(count(self.stacks(), "in_child"), 0)

    def next_phase(self, sampler, name):
        sampler.stdin.write("\n")
        sampler.stdin.flush()
        self.assertEqual(sampler.stdout.readline(), f"{name}\n")

    def await_rest(self, pid):
        """A stop that the sampler asked for just before the sleep is over by the second look."""
        self.wait_until_asleep(pid)
        self.control(pid, "status")
        self.wait_until_asleep(pid)

    def let_samples_come(self, pid):
        """Returns a time in milliseconds that surely passed between two looks at the program."""
        before = self.samples_so_far(pid)
        start = time.monotonic()
        time.sleep(0.2)
        passed = time.monotonic() - start
        self.wait_until(lambda: self.samples_so_far(pid) > before, "samples")
        return 1000 * passed

    def test_wall_time_shows_each_wait_under_its_callers(self):
        # Built with -O0, so the frames need a register that the kernel does not show.
        for method in self.methods():
            with self.subTest(method):
                line = self.sampler(method, "--wall", "--frequency=1000", self.programs / "waits")
                sampler = self.start(line)
                self.assertEqual(sampler.stdout.readline(), "read_line\n")
                pid = int(self.control(sampler.pid, "status").stdout.split()[2].rstrip(":"))
                self.await_rest(pid)
                start = time.monotonic()
                self.control(pid, "zero")
                reading = self.let_samples_come(pid)
                self.next_phase(sampler, "await_event")
                self.await_rest(pid)
                polling = self.let_samples_come(pid)
                self.control(pid, "dump")
                at_most = 1000 * (time.monotonic() - start)
                stacks = self.stacks("out.1")
                self.assertGreater(count(stacks, ";main;read_line;read;"), reading - 1)
                self.assertGreater(count(stacks, ";main;await_event;epoll_wait;"), polling - 1)
                self.assertLess(stacks.total(), at_most + 1)
                waiting = self.finegrind_json("report", "out.1")["totals"]["waiting"]
                self.assertGreater(waiting, reading + polling - 2)

                self.next_phase(sampler, "compute")
                self.control(pid, "status")
                start = time.monotonic()
                self.control(pid, "zero")
                computing = self.let_samples_come(pid)
                self.control(pid, "dump")
                at_most = 1000 * (time.monotonic() - start)
                self.assert_unharmed(sampler)
                stacks = self.stacks("out.2")
                self.assertGreater(count(stacks, ";main;compute;"), computing - 1)
                self.assertLess(stacks.total(), at_most + 1)
                self.assertEqual(self.finegrind_json("report", "out.2")["totals"]["waiting"], 0)

    def test_ptrace_neither_interrupts_waits_nor_charges_them(self):
        self.sample("ptrace", FAST, self.programs / "waits", "alternate")
        stacks = self.stacks()
        self.assertGreater(count(stacks, ";compute_for;"), 0.85 * count(stacks, ";main;"))

    def test_repeat_pools_short_runs_and_reports_show_no_call_counts(self):
        for method in self.methods():
            with self.subTest(method):
                result = self.sample(method, "--repeat=10", self.programs / "split", "0.02")
                self.assertEqual(result.stdout.count("done"), 10)
                self.assert_milliseconds(count(self.stacks(), ";main;work;"), 200, delta=50)
                rows = self.finegrind_json("report", "out")["functions"]
                self.assertTrue(all("inclusive" in row and "calls" not in row for row in rows))
        result = self.sample("ptrace", "--repeat=3", "sh", "-c", "echo ran; exit 4", status=4)
        self.assertEqual(result.stdout, "ran\n")

    def test_a_program_shorter_than_a_period_is_sampled_and_the_sampler_is_not(self):
        for method in self.methods():
            with self.subTest(method):
                brief = (self.programs / "shapes", "briefly")
                self.sample(method, "--frequency=500", "--repeat=80", *brief)
                rows = self.finegrind_json("report", "out")["functions"]
                self.assertTrue(any(row["name"] == "burn" for row in rows))
                self.assertFalse(any(row["object"].endswith("/finegrind") for row in rows))

    def assert_burns_under(self, part):
        stacks = self.stacks()
        self.assertGreater(count(stacks, part), 0.9 * count(stacks, ";burn;"), stacks)
        self.assert_milliseconds(count(stacks, ";burn;"), 150, delta=50)

    def test_hard_stacks_reach_main(self):
        cases = (
            (["signal"], ";main;raise;", ";(signal);handler;burn;"),
            (["alloca", "3000"], ";main;variable_frame;burn;"),
            (["library", self.programs / "library"], ";main;call_library;in_library;burn;"),
            (["generated"], ";main;call_generated_code;JS:compiled a.js:1;burn;"),
            (["generated", "file"], ";main;call_generated_code;JS:compiled a.js:1;burn;"),
            (["trampoline"], ";main;call_generated_code;JS:compiled a.js:1;burn;"),
            (["unpacked", self.programs / "library"], ";main;call_library;in_library;burn;"),
        )
        for method in self.methods():
            for arguments, *parts in cases:
                with self.subTest(method=method, case=arguments[0]):
                    result = self.sample(method, self.programs / "shapes", *arguments)
                    for jit_map in result.stdout.split():
                        Path(jit_map).unlink()
                    for part in parts:
                        self.assert_burns_under(part)

    def test_a_musl_program_is_unwound_through_code_without_tables(self):
        source = PROGRAMS / "shapes.c"
        self.execute("musl-gcc", "-O2", "-static", source, "-o", "with_musl")
        for method in self.methods():
            with self.subTest(method):
                self.sample(method, FAST, "./with_musl", "formatting")
                stacks = self.stacks()
                # sn_write is called through a pointer, which no method can see past. Its share of
                # the time depends on the processor; all other stacks must be whole.
                in_sn_write = share(stacks, "(cut stack);sn_write;")
                whole = count(stacks, ";main;format_numbers;snprintf;vsnprintf;vfprintf;")
                self.assertGreater(whole, 0.98 * count(stacks, "printf_core;"), stacks)
                self.assertGreater(share(stacks, ";main;format_numbers;") + in_sn_write, 0.9)
                self.assertLess(share(stacks, "(cut stack)") - in_sn_write, 0.02)

    def test_a_stack_beyond_the_copy_is_counted_as_cut(self):
        self.require_perf()
        deep = [self.programs / "shapes", "array"]
        result = self.sample("perf", "--stack-size=16384", *deep)
        self.assert_burns_under(";(cut stack);fixed_frame;burn;")
        self.assertRegex(result.stderr, r"\d+ stacks \(\d+.\d%\) were cut short.*--stack-size")
        for method, options in (("perf", ["--stack-size=50000"]), ("ptrace", [])):
            self.sample(method, *options, *deep)
            self.assert_burns_under(";main;fixed_frame;burn;")

    def test_frame_pointers_lead_past_the_copy(self):
        self.require_perf()
        self.execute("gcc", "-O2", "-fno-omit-frame-pointer", PROGRAMS / "shapes.c", "-o", "framed")
        self.sample("perf", "--stack-size=1024", "./framed", "array")
        self.assert_burns_under(";main;fixed_frame;burn;")
        self.assertLess(share(self.stacks(), "(cut stack)"), 0.05)
        # They pass over the caller of a function without one, which must not seem to be main.
        self.sample("perf", "./framed", "mixed")
        self.assert_burns_under(";main;(skipped frames);bare_frame;variable_frame;burn;")

    def test_an_overwritten_program_keeps_the_names_that_it_had(self):
        source = PROGRAMS / "shapes.c"
        script = "cp old app; ./app alloca 9; cp new app; ./app alloca 9; : >app; sleep 0.05"
        for build_id in ("sha1", "none"):
            for name in ("old", "new"):
                flags = [f"-Dvariable_frame={name}_frame", f"-Wl,--build-id={build_id}"]
                self.execute("gcc", "-g", "-O2", *flags, source, "-o", name)
            for method in self.methods():
                with self.subTest(method=method, build_id=build_id):
                    self.sample(method, "sh", "-c", script)
                    stacks = self.stacks()
                    self.assert_milliseconds(count(stacks, ";main;old_frame;burn;"), 150, delta=50)
                    self.assert_milliseconds(count(stacks, ";main;new_frame;burn;"), 150, delta=50)

    def test_several_processes_are_attached_to_and_told_apart(self):
        self.execute("cp", self.programs / "split", "a-program-with-a-long-name")
        for method in self.methods():
            with self.subTest(method):
                first, second = self.start_split(), self.start_split()
                third = self.start([*AS_ORDINARY_USER, "./a-program-with-a-long-name", "0"])
                self.assertEqual(third.stdout.readline(), "ready\n")
                ids = ["--pid", f"{first.pid},{second.pid},{first.pid}", "--pid", str(third.pid)]
                sampler = self.start(self.sampler(method, *ids))
                self.wait_until(lambda: self.samples_so_far(third.pid) > 300, "samples")
                self.assert_unharmed(first)
                self.assert_unharmed(second)
                self.control(sampler.pid, "status")
                self.assert_unharmed(third)
                self.assertEqual(sampler.wait(PATIENCE_SECONDS), 0)
                rows = self.finegrind_json("report", "out", "--group-by=process")["functions"]
                names = {row["name"] for row in rows}
                self.assertEqual(names, {"split", "a-program-with-a-long-name"})
                self.assertGreater(share(self.stacks(), ";split;(below main);"), 0.2)
                own = [
                    self.finegrind_json("report", "out", f"--process={target.pid}")["totals"]
                    for target in (first, second, third)
                ]
                self.assertTrue(all(totals["samples"] > 30 for totals in own), own)
                self.assertEqual(sum(totals["samples"] for totals in own), self.stacks().total())

    def test_the_programs_of_a_script_are_told_apart(self):
        script = "$0/split 0.1; $0/shapes array; exec $0/split 0.1 fork"
        for method in self.methods():
            with self.subTest(method):
                self.sample(method, "sh", "-c", script, self.programs)
                rows = self.finegrind_json("report", "out", "--group-by=process")["functions"]
                samples = {row["name"]: row["self"]["samples"] for row in rows}
                self.assert_milliseconds(samples["split"], 300, delta=60)
                self.assert_milliseconds(samples["shapes"], 150, delta=50)
                self.assertEqual((self.folder / "out").read_text().count("\nevents: "), 1)

    def test_only_threads_that_ended_are_blamed_for_missing_time(self):
        self.require_perf()
        bursts = ("sample", "-o", "out", self.programs / "shapes", "bursts")
        self.assertNotIn("ended before", self.finegrind(*bursts).stderr)
        self.assertIn("ended before", self.finegrind(*bursts, "in-children").stderr)

    def test_an_interpreter_without_a_map_is_told_its_flag(self):
        for name, advice in (("python3.13", "python -X perf"), ("node", "--perf-basic-prof")):
            self.execute("cp", self.programs / "shapes", name)
            self.assertIn(advice, self.sample(self.methods()[0], f"./{name}", "signal").stderr)
            result = self.sample(self.methods()[0], f"./{name}", "trampoline")
            Path(result.stdout.strip()).unlink()
            self.assertNotIn("no names", result.stderr)

    def test_recursion_stays_small_and_within_the_total(self):
        self.sample(self.methods()[0], FAST, self.programs / "shapes", "recursion")
        profile = Profile(self.folder / "out")
        total = profile.total()["samples"]
        self.assertTrue(
            all(call.count == call.inclusive["samples"] <= total for call in profile.calls)
        )
        in_fibonacci = count(self.stacks(), ";fibonacci;")
        self.assertGreater(in_fibonacci, 0.5 * total)
        self.assertGreater(profile.call_count("fibonacci", "main"), 0.99 * in_fibonacci)
        self.assertLess((self.folder / "out").stat().st_size, 40_000)

    def test_another_event_is_counted_in_its_own_unit(self):
        self.require_perf()
        self.sample(
            "perf", "--event=page-faults", "--period=20", self.programs / "shapes", "faults"
        )
        rows = self.finegrind_json("report", "out")["functions"]
        faults = next(row["self"] for row in rows if row["name"] == "touch_pages")
        self.assertAlmostEqual(faults["pageFaults"], 2000, delta=60)
        self.assertEqual(faults["pageFaults"], 20 * faults["samples"])

    def test_a_program_that_was_deleted_keeps_its_names(self):
        self.execute("cp", self.programs / "split", "gone")
        target = self.start([*AS_ORDINARY_USER, "./gone", "0"])
        self.assertEqual(target.stdout.readline(), "ready\n")
        (self.folder / "gone").unlink()
        sampler = self.start(self.sampler(self.methods()[0], "--pid", str(target.pid)))
        self.wait_until(lambda: self.samples_so_far(target.pid) > 20, "samples")
        sampler.terminate()
        self.assertEqual(sampler.wait(PATIENCE_SECONDS), 0)
        self.assertGreater(share(self.stacks(), ";main;work;"), 0.9)

    def test_a_stripped_program_is_named_later(self):
        (self.folder / "twins").mkdir()
        self.execute("cp", self.programs / "split", "twins/unstripped")
        self.execute("strip", "twins/unstripped", "-o", "app")
        result = self.sample(self.methods()[0], "./app", "0.5")
        self.assertRegex(result.stderr, r"no symbols for \d+% .*/app \(build id [0-9a-f]{40}\)")
        self.assertGreater(share(self.stacks(), ";app+0x"), 0.9)
        result = self.finegrind("symbolize", "out", "--debug-dir=twins", "-o", "named")
        self.assertNotIn("no symbols", result.stderr)
        self.assertEqual(self.stacks("named").total(), self.stacks().total())
        self.assertGreater(share(self.stacks("named"), ";main;work;heavy;spin;scramble_[i];"), 0.3)


if __name__ == "__main__":
    unittest.main()
