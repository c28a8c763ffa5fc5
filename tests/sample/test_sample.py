"""What `finegrind sample` measures."""

import unittest
from pathlib import Path

from callgrind_file import Profile
from sampling import PROGRAMS, SamplingTest, count, share

FAST = "--frequency=4999"


class Measuring(SamplingTest):
    def assert_split(self, stacks):
        light, heavy = count(stacks, ";work;light;"), count(stacks, ";work;heavy;")
        self.assertGreater(light + heavy, 0.9 * stacks.total())
        self.assertAlmostEqual(light / (light + heavy), 0.25, delta=0.03)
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
                self.assertAlmostEqual(stacks.total(), 1500, delta=150)
                self.assertGreater(share(stacks, ";main;work;heavy;spin;scramble_[i];"), 0.3)
                self.assertLess((self.folder / "out").stat().st_size, 20_000)

    def test_an_attached_process_does_too_in_old_and_new_threads(self):
        for method in self.methods():
            with self.subTest(method):
                target = self.start_split("late-thread")
                sampler = self.start(self.sampler(method, "--pid", str(target.pid)))
                self.wait_until(lambda: self.samples_so_far(target.pid) >= 0, "the sampler")
                target.stdin.write("x")
                target.stdin.flush()
                self.wait_until(lambda: self.samples_so_far(target.pid) > 1500, "samples")
                sampler.terminate()
                self.assertEqual(sampler.wait(20), 0)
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
                self.assertAlmostEqual(count(stacks, ";in_thread;work;"), 150, delta=30)
                self.assertAlmostEqual(count(stacks, ";in_child;work;"), 150, delta=30)
                self.assertAlmostEqual(count(stacks, ";main;work;"), 300, delta=60)
                self.assertGreaterEqual((self.folder / "out").read_text().count("\nthread: "), 4)
                self.sample(method, "--trace-children=no", self.programs / "split", "0.1", "fork")
                self.assertEqual(count(self.stacks(), "in_child"), 0)

    def test_wall_time_shows_each_wait_under_its_callers(self):
        # Built with -O0, so the frames need a register that the kernel does not show.
        for method in self.methods():
            with self.subTest(method):
                self.sample(method, "--wall", self.programs / "waits")
                stacks = self.stacks()
                self.assertAlmostEqual(share(stacks, ";main;nap;nanosleep;"), 0.25, delta=0.08)
                self.assertAlmostEqual(
                    share(stacks, ";main;await_event;epoll_wait;"), 0.5, delta=0.1
                )
                self.assertAlmostEqual(share(stacks, ";main;compute;"), 0.25, delta=0.08)
                totals = self.finegrind_json("report", "out")["totals"]
                self.assertAlmostEqual(totals["waiting"], 600, delta=100)

    def test_ptrace_neither_interrupts_waits_nor_charges_them(self):
        self.sample("ptrace", FAST, self.programs / "waits", "alternate")
        self.assertGreater(share(self.stacks(), ";compute;"), 0.85)

    def test_repeat_pools_short_runs_and_reports_show_no_call_counts(self):
        for method in self.methods():
            with self.subTest(method):
                result = self.sample(method, "--repeat=10", self.programs / "split", "0.02")
                self.assertEqual(result.stdout.count("done"), 10)
                self.assertGreater(count(self.stacks(), ";main;work;"), 150)
                rows = self.finegrind_json("report", "out")["functions"]
                self.assertTrue(all("inclusive" in row and "calls" not in row for row in rows))
        result = self.sample("ptrace", "--repeat=3", "sh", "-c", "echo ran; exit 4", status=4)
        self.assertEqual(result.stdout, "ran\n")

    def test_a_program_shorter_than_a_period_is_sampled_and_the_sampler_is_not(self):
        for method in self.methods():
            with self.subTest(method):
                self.sample(method, "--frequency=500", "--repeat=80", "true")
                rows = self.finegrind_json("report", "out")["functions"]
                self.assertTrue(any("/ld-" in row["object"] for row in rows))
                self.assertFalse(any(row["object"].endswith("/finegrind") for row in rows))

    def test_hard_stacks_reach_main(self):
        cases = (
            (["signal"], ";main;raise;", ";(signal);handler;burn;"),
            (["alloca", "3000"], ";main;variable_frame;burn;"),
            (["library", self.programs / "library"], ";main;call_library;in_library;burn;"),
            (["generated"], ";main;call_generated_code;JS:*compiled a.js:1;burn;"),
        )
        for method in self.methods():
            for arguments, *parts in cases:
                with self.subTest(method=method, case=arguments[0]):
                    result = self.sample(method, self.programs / "shapes", *arguments)
                    for jit_map in result.stdout.split():
                        Path(jit_map).unlink()
                    for part in parts:
                        self.assertGreater(share(self.stacks(), part), 0.9, self.stacks())

    def test_a_musl_program_is_unwound_through_code_without_tables(self):
        source = PROGRAMS / "shapes.c"
        self.execute("musl-gcc", "-O2", "-static", source, "-o", "with_musl")
        for method in self.methods():
            with self.subTest(method):
                self.sample(method, FAST, "./with_musl", "formatting")
                stacks = self.stacks()
                self.assertGreater(
                    share(stacks, ";main;format_numbers;snprintf;vsnprintf;vfprintf;"), 0.7
                )
                # sn_write is called through a pointer, which no method can see past. Its share of
                # the time depends on the processor; all other stacks must be whole.
                cut = share(stacks, "(cut stack)") - share(stacks, "(cut stack);sn_write;")
                self.assertLess(cut, 0.02)

    def test_a_stack_beyond_the_copy_is_counted_as_cut(self):
        self.require_perf()
        deep = [self.programs / "shapes", "alloca", "40000"]
        result = self.sample("perf", "--stack-size=16384", *deep)
        self.assertGreater(share(self.stacks(), ";(cut stack);variable_frame;burn;"), 0.9)
        self.assertRegex(result.stderr, r"\d+ stacks \(\d+.\d%\) were cut short.*--stack-size")
        for method, options in (("perf", ["--stack-size=50000"]), ("ptrace", [])):
            self.sample(method, *options, *deep)
            self.assertGreater(share(self.stacks(), ";main;variable_frame;burn;"), 0.9)

    def test_recursion_stays_small_and_within_the_total(self):
        self.sample(self.methods()[0], FAST, self.programs / "shapes", "recursion")
        profile = Profile(self.folder / "out")
        total = profile.total()["samples"]
        self.assertTrue(
            all(call.count == call.inclusive["samples"] <= total for call in profile.calls)
        )
        self.assertGreater(profile.call_count("fibonacci", "main"), 0.9 * total)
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

    def test_a_stripped_program_is_named_later(self):
        (self.folder / "twins").mkdir()
        self.execute("cp", self.programs / "split", "twins/unstripped")
        self.execute("strip", "twins/unstripped", "-o", "app")
        result = self.sample(self.methods()[0], "./app", "0.2")
        self.assertRegex(result.stderr, r"no symbols for \d+% .*/app \(build id [0-9a-f]{40}\)")
        self.assertGreater(share(self.stacks(), ";app+0x"), 0.9)
        result = self.finegrind("symbolize", "out", "--debug-dir=twins", "-o", "named")
        self.assertNotIn("no symbols", result.stderr)
        self.assertEqual(self.stacks("named").total(), self.stacks().total())
        self.assertGreater(share(self.stacks("named"), ";main;work;heavy;spin;scramble_[i];"), 0.3)


if __name__ == "__main__":
    unittest.main()
