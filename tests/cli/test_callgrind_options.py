"""Each of Callgrind's options gives the files that Callgrind gives."""

import re
import unittest

from callgrind_file import Profile
from recording import CACHES
from side_by_side import LINK, STEERED, SideBySide, header_lines, own_figures

CASES = {
    "defaults": ("plain",),
    "addresses": ("plain", "--dump-instr=yes", "--compress-pos=no", "--compress-strings=no"),
    "addresses_alone": ("plain", "--dump-instr=yes", "--dump-line=no"),
    "jumps": ("plain", "--dump-instr=yes", "--collect-jumps=yes"),
    "dump_before": ("plain", "--dump-before=own_outer"),
    "dump_after": ("plain", "--dump-after=own_rec*"),
    "zero_before": ("plain", "--zero-before=own_p?ng"),
    "zero_and_dump": ("plain", "--zero-before=own_middle", "--dump-after=own_middle"),
    "combined": ("plain", "--dump-after=own_outer", "--combine-dumps=yes"),
    "toggle": ("plain", "--toggle-collect=own_middle"),
    "toggle_recursive": ("plain", "--toggle-collect=own_recursive"),
    "toggle_twice": ("plain", "--toggle-collect=own_outer", "--toggle-collect=own_middle"),
    "toggle_off": ("plain", "--toggle-collect=own_middle", "--collect-atstart=yes"),
    "callers": ("plain", "--separate-callers=2"),
    "callers_of_one": ("plain", "--separate-callers2=own_leaf"),
    "no_recursion_levels": ("plain", "--separate-recs=1"),
    "recursion_levels": ("plain", "--separate-recs=4"),
    "skip_direct_recursion": ("plain", "--skip-direct-rec=yes"),
    "skip": ("plain", "--fn-skip=own_middle"),
    "skip_leaf": ("plain", "--fn-skip=own_leaf"),
    "simulation": ("plain", "--cache-sim=yes", "--branch-sim=yes", "--collect-bus=yes", *CACHES),
    "geometry_alone_simulates": ("plain", *CACHES[:2], "--LL=65536,1,32"),
    "write_back": ("plain", "--simulate-wb=yes", *CACHES),
    "prefetch": ("plain", "--simulate-hwpref=yes", *CACHES),
    "cache_use": ("plain", "--cacheuse=yes", *CACHES),
    "system_time": ("plain", "--collect-systime=usec"),
    "requests": ("requests",),
    "requests_combined": ("requests", "--combine-dumps=yes"),
    "monitor_commands": ("monitor_commands",),
    "threads": ("threads",),
    "threads_apart": ("threads", "--separate-threads=yes"),
    "threads_combined": ("threads", "--separate-threads=yes", "--combine-dumps=yes"),
    "threads_toggled": ("threads", "--toggle-collect=own_middle"),
    "fork": ("forks", "--log-file=log.%p"),
    "silent_child": ("forks", "--child-silent-after-fork=yes"),
    "exec_followed": ("execs", "--trace-children=yes"),
    "sequence_numbers": ("plain", "--log-file=log.%n", "--callgrind-out-file=out.%n.%%"),
}


class Options(SideBySide):
    def check(self, way, *options):
        self.compare("--tool=callgrind", *options, STEERED, way)

    def test_host_caches_are_found_as_valgrind_finds_them(self):
        self.compare("--tool=callgrind", "--cache-sim=yes", STEERED)

    def test_repeatable_fixes_the_caches(self):
        self.record("--repeatable", "--cache-sim=yes", "--D1=4096,2,32", STEERED)
        self.assertEqual(
            [line for line in header_lines(self.folder / "out") if " cache:" in line],
            [
                "desc: I1 cache: 32768 B, 64 B, 8-way associative",
                "desc: D1 cache: 4096 B, 32 B, 2-way associative",
                "desc: LL cache: 8388608 B, 64 B, 16-way associative",
            ],
        )

    def test_recursion_levels_of_one_function(self):
        """Callgrind gives the third level another function's name, so it is no oracle here."""
        profile = self.record("--separate-recs3=own_recursive", STEERED)
        names = ("own_recursive", "own_recursive'2", "own_recursive'3", "own_pong'2", "own_pong'3")
        self.assertEqual([profile.call_count(name) for name in names], [1, 1, 3, 3, 0])

    def test_record_counts_only_the_calls_that_it_collects(self):
        profile = self.record("--toggle-collect=*wrapper_mod*", STEERED)
        names = ("plain", "own_outer", "own_middle", "own_leaf", "own_ping")
        self.assertEqual([profile.call_count(name) for name in names], [1, 1, 1, 3, 0])

    def test_exec_not_followed_leaves_an_empty_file(self):
        run = self.run_under(LINK, "--tool=callgrind", STEERED, "execs")
        self.assertEqual([path.stat().st_size for path in run.files.values()], [0])
        self.assertNotIn("Collected", run.log)

    def test_parts_by_blocks_add_up(self):
        whole = self.record(STEERED)
        self.finegrind("record", "-o", "parts", "--dump-every-bb=500", STEERED)
        parts = [Profile(path) for path in self.folder.glob("parts*")]
        self.assertGreater(len(parts), 3)
        self.assertEqual(
            sum(part.self_cost("own_leaf") for part in parts), whole.self_cost("own_leaf")
        )
        self.assertIn("desc: Trigger: --dump-every-bb=500", header_lines(self.folder / "parts.1"))

    def test_record_takes_the_same_options(self):
        options = ("--separate-callers2=own_leaf", "--fn-skip=own_middle", "--separate-recs=3")
        ours = self.record(*options, STEERED)
        theirs = self.valgrind("callgrind", *options, STEERED)
        self.assert_same(own_figures(ours), own_figures(theirs), "figures")

    def test_object_skip_gives_a_librarys_cost_to_its_callers(self):
        whole = self.record("/bin/echo")
        libc = next(path for path, _ in whole.homes.values() if "libc.so" in path)
        skipped = self.record(f"--obj-skip={libc}", "/bin/echo")
        self.assertNotIn(libc, {path for path, _ in skipped.homes.values()})
        self.assertAlmostEqual(skipped.total()["Ir"], whole.total()["Ir"], delta=1000)

    def test_mangled_names_and_those_below_main(self):
        usual = self.record(STEERED).functions()
        self.assertLessEqual({"bench::__gungraun_wrapper_mod::fib", "(below main)"}, usual)
        raw = self.record("--demangle=no", "--show-below-main=yes", STEERED).functions()
        self.assertIn("_ZN5bench22__gungraun_wrapper_mod3fib17h0123456789abcdefE", raw)
        self.assertNotIn("(below main)", raw)

    def test_system_time_is_in_its_unit(self):
        for unit, least in (("msec", 50), ("usec", 50_000), ("nsec", 50_000_000)):
            with self.subTest(unit):
                total = self.record(f"--collect-systime={unit}", "sleep", "0.05").total()
                self.assertTrue(least <= total["sysTime"] < 500 * least, total)

    def test_summary_covers_every_part(self):
        result = self.finegrind("record", "-o", "out", "--dump-after=own_outer", STEERED)
        total = sum(Profile(path).total()["Ir"] for path in self.folder.iterdir())
        self.assertIn(f"{total:,} Ir", result.stderr)
        self.assertIn("4 files", result.stderr)

    def test_summary_names_the_program_that_ran_unprofiled(self):
        result = self.finegrind("record", "-o", "out", "env", "/bin/true")
        self.assertRegex(result.stderr, r"(?s)out\.exec1.*/bin/true.*--trace-children=yes")

    def test_summary_explains_a_count_of_zero(self):
        for option in ("--toggle-collect=absent", "--instr-atstart=no"):
            self.assertIn(option, self.finegrind("record", option, STEERED).stderr)

    def test_a_program_in_this_folder_needs_its_path(self):
        self.write("mine", "").chmod(0o755)
        self.assertIn("write ./mine", self.finegrind("record", "mine", status=127).stderr)
        self.assertIn("finegrind record PROGRAM", self.finegrind("./mine", status=2).stderr)

    def test_a_tree_starts_at_a_function_that_follows_the_file(self):
        self.record(STEERED)
        focused = self.finegrind_json("tree", "--focus=own_outer", "out")
        self.assertEqual(focused["nodes"][0]["name"], "own_outer")
        self.assertEqual(self.finegrind_json("tree", "out", "own_outer"), focused)
        self.assertEqual(self.finegrind_json("tree", "own_outer"), focused)

    def test_children_take_one_line(self):
        result = self.finegrind("record", "-o", "out", STEERED, "forks")
        child = re.findall(r"(?m)^finegrind: process (\d+): [\d,]+ Ir in out\.\1$", result.stderr)
        self.assertEqual((len(child), result.stderr.count("(instructions)")), (1, 1))


for name, case in CASES.items():
    Options.add_test(name, Options.check, *case)

if __name__ == "__main__":
    unittest.main()
