"""Stacks stay true when control does not follow calls and returns, and when the tree is renewed."""

import os
import signal
import unittest
from itertools import product
from operator import itemgetter

from recording import PROGRAMS, SIMULATE, RecordTest, spent

UNUSUAL = PROGRAMS / "subjects" / "unusual_entries"
DETOURS = PROGRAMS / "subjects" / "detours"
LEAPS = PROGRAMS / "subjects" / "leaps"
MISLEADING = PROGRAMS / "subjects" / "misleading_stacks"
ROUNDS, COROUTINES, LEAP_ROUNDS, MISLEADING_ROUNDS = 6, 1000, 50, 50
SMALL_TREE = "--stack-nodes=1000"


class Detours(RecordTest):
    def paths_to(self, leaf, *frames):
        """The cost of a leaf for each path, where paths hold only these frames."""
        costs = {}
        for line in self.finegrind("convert", "out", "--to=folded").stdout.splitlines():
            stack, cost = line.rsplit(" ", 1)
            *callers, last = stack.replace("_[j]", "").split(";")
            if last == leaf:
                path = ";".join(name for name in callers if name in frames)
                costs[path] = costs.get(path, 0) + int(cost)
        return costs

    def figures(self):
        rows = self.finegrind_json("report", "out", "--show=all")["functions"]
        key = itemgetter("name", "file", "inlined")
        values = itemgetter("self", "inclusive", "calls")
        # That is no function, and whether a small tree has it depends on the system's loader.
        return {key(row): values(row) for row in rows if row["name"] != "(merged contexts)"}

    def test_a_retpoline_enters_its_target(self):
        profile = self.record(UNUSUAL, "retpoline")
        self.assertEqual(profile.call_count("work"), 10)
        frames = ("main", "through_retpoline", "work")
        expected = {"main;through_retpoline": 10 * spent(100)}
        self.assertEqual(self.paths_to("work", *frames), expected)
        self.assertEqual(self.paths_to("afterwards", *frames), {"main": spent(5)})

    def test_a_return_that_pops_arguments_finds_its_caller(self):
        ways = (("popping", "ping", "pong"), ("moving", "tick", "tock"))
        for options, (way, first, second) in product(((), SIMULATE, ("--repeatable",)), ways):
            profile = self.record(*options, UNUSUAL, way)
            names = (first, f"{first}'2", second, f"{second}'2")
            self.assertEqual([profile.call_count(name) for name in names], [10, 40, 10, 30])
            expected = {"": 10 * spent(100) + 10 * spent(7), second: 10 * spent(7)}
            expected[f"{second};{second}"] = 30 * spent(7)
            self.assertEqual(self.paths_to("work", second), expected)
            self.assertEqual(self.paths_to("work", first)[""], 10 * spent(100))

    def test_generated_code_that_jumps_returns_and_throws(self):
        os.unlink(self.finegrind("record", "-q", "-o", "out", UNUSUAL, "machine").stdout.strip())
        frames = ("main", "Interpreter", "Method", "Thrower", "Catcher")
        expected = {
            "main;Interpreter;Method": 10 * spent(100),
            "main;Interpreter;Catcher;Thrower": 10 * spent(200),
            "main;Interpreter;Catcher": 10 * spent(300),
        }
        self.assertEqual(self.paths_to("work", *frames), expected)
        expected = {"main;Interpreter": 10 * (spent(7) + spent(9)), "main": spent(5)}
        self.assertEqual(self.paths_to("afterwards", *frames), expected)
        profile = self.load("out")
        self.assertEqual((profile.self_cost("Method"), profile.call_count("Method")), (10 * 3, 10))

    def test_the_count_of_a_call_by_jumps_is_marked_as_an_estimate(self):
        for options in (("--stacks=no",), ()):
            recording = self.finegrind("record", "-q", "-o", "out", *options, UNUSUAL, "machine")
            os.unlink(recording.stdout.strip())
            rows = self.finegrind_json("report", "out")["functions"]
            marked = {row["name"] for row in rows if row["count_estimated"]}
            self.assertLessEqual({"Method"}, marked)
            self.assertFalse(marked & {"Interpreter", "work", "main"})
        self.assertNotIn("Thrower", marked)
        self.assertRegex(self.finegrind("report", "--filter=Method", "out").stdout, r"(?s)~10 .*~: an estimate")
        self.assertIn("~10 calls", self.finegrind("calls", "out", "Method").stdout)
        (method,) = self.finegrind_json("calls", "out", "Method")["functions"]
        self.assertEqual([caller["count_estimated"] for caller in method["callers"]], [True])
        table = self.finegrind("calls", "--format=csv", "out", "Method").stdout.splitlines()
        self.assertEqual([row.split(",")[-1] for row in table], ["count_estimated", "true", "false"])
        self.assertIn("about 10 calls", self.finegrind("convert", "--to=dot", "--threshold=0", "out").stdout)

    def test_a_moved_stack_keeps_its_callers(self):
        profile = self.record(UNUSUAL, "moved")
        self.assertEqual(profile.call_count("goroutine"), 1)
        frames = ("main", "goroutine", "more_stack", "move_stack")
        expected = {"main;goroutine": spent(100) + spent(200)}
        self.assertEqual(self.paths_to("work", *frames), expected)
        expected = {"main;goroutine": 21 * spent(7), "main": spent(5)}
        self.assertEqual(self.paths_to("afterwards", *frames), expected)
        self.assertEqual(self.paths_to("work", "grow")[""], spent(200))
        toggled = self.record("--toggle-collect=grow", UNUSUAL, "moved")
        self.assertEqual(toggled.self_cost("work"), spent(100))
        self.assertEqual(toggled.self_cost("afterwards"), 21 * spent(7))

    def misleading(self, way, *options):
        """How often `work` ran on each path."""
        self.record(*options, MISLEADING, way)
        costs = self.paths_to("work", "right", "wrong", "other", "__cxa_throw")
        return {path: cost / spent(100) for path, cost in costs.items()}

    def test_an_exception_from_a_call_with_arguments_on_the_stack(self):
        for options in ((), SIMULATE, ("--repeatable",)):
            self.assertEqual(self.misleading("pushed", *options), {"right": MISLEADING_ROUNDS})

    def test_a_landing_pad_in_a_cold_part(self):
        self.assertEqual(self.misleading("cold"), {"right": MISLEADING_ROUNDS})

    def test_a_coroutines_frame_that_varies_in_size(self):
        self.assertEqual(self.misleading("varying"), {"right": 20 * MISLEADING_ROUNDS})
        self.assertEqual(self.paths_to("work", "both").keys(), {"both"})

    def test_a_dead_return_address_in_a_coroutines_buffer(self):
        self.assertEqual(self.misleading("dead"), {"right": MISLEADING_ROUNDS})

    def test_coroutines_that_are_copied_onto_one_stack(self):
        expected = {"right": MISLEADING_ROUNDS, "other": 2 * MISLEADING_ROUNDS}
        self.assertEqual(self.misleading("copied"), expected)

    def test_a_stack_that_another_thread_has_filled_anew(self):
        expected = {"right": MISLEADING_ROUNDS, "other": 2 * MISLEADING_ROUNDS}
        self.assertEqual(self.misleading("refilled"), expected)

    def leaps(self, *arguments):
        """How often `work` ran on each path."""
        self.record(*arguments)
        frames = ("main", "in_coroutine", "first", "second", "protect", "near", "far", "leap")
        costs = self.paths_to("work", *frames)
        return {path.removeprefix("main;"): cost / spent(100) for path, cost in costs.items()}

    def test_a_frequent_longjmp_lands_on_its_own_path(self):
        expected = dict.fromkeys(("first;protect", "second;protect", "protect"), LEAP_ROUNDS)
        for options in ((), SIMULATE, ("--repeatable",), ("--branch-sim=yes",), (SMALL_TREE,)):
            self.assertEqual(self.leaps(*options, LEAPS, "late"), expected)
            self.assertEqual(self.load("out").call_count("leap"), 3 * LEAP_ROUNDS)

    def test_a_frequent_longjmp_lands_in_a_coroutine_too(self):
        paths = ("first;protect", "second;protect", "in_coroutine;first;protect")
        self.assertEqual(self.leaps(LEAPS, "coroutine"), dict.fromkeys(paths, LEAP_ROUNDS))

    def test_a_clients_toggle_outlasts_a_frequent_longjmp(self):
        self.assertEqual(self.leaps(LEAPS, "toggling")["protect"], LEAP_ROUNDS / 2)
        self.assertEqual(self.leaps("--collect-atstart=no", LEAPS, "toggling").keys(), {"protect"})

    def test_a_frequent_longjmp_ends_a_function_that_dumps(self):
        self.record("--dump-after=late", LEAPS, "late")
        self.assertEqual(len(list(self.folder.glob("out.*"))), LEAP_ROUNDS)
        self.assertEqual(self.load("out").self_cost("work"), spent(100))

    def test_a_killed_program_keeps_its_open_calls(self):
        ending = PROGRAMS / "subjects" / "ending"
        self.finegrind("record", "-q", "-o", "out", ending, "kill", status=-signal.SIGKILL)
        self.wait_for_recorders()
        self.assertEqual(self.paths_to("work", "main", "end"), {"main": spent(1_000_000)})
        self.assertEqual(list(self.paths_to("kill", "main", "end")), ["main;end"])

    def check_renewals(self, detour, path, calls, *options):
        self.record("--repeatable", *options, DETOURS, detour)
        frames = ("main", detour, "thrower", "jumper", "handler", "connection", "handle")
        self.assertEqual(self.paths_to("work", *frames), {path: calls * spent(100)})
        self.assertEqual(self.paths_to("afterwards", *frames), {"main": ROUNDS * spent(5)})
        right = self.figures()
        self.record("--repeatable", SMALL_TREE, *options, DETOURS, detour)
        self.assert_same(self.figures(), right, "self cost, inclusive cost and calls")

    def test_exceptions_across_renewals(self):
        self.check_renewals("catcher", "main;catcher", ROUNDS)

    def test_exceptions_across_renewals_with_simulation(self):
        self.check_renewals("catcher", "main;catcher", ROUNDS, *SIMULATE)

    def test_longjmp_across_renewals(self):
        self.check_renewals("jump_setter", "main;jump_setter", ROUNDS)

    def test_signal_handlers_across_renewals(self):
        self.check_renewals("raiser", "main;raiser", ROUNDS)

    def test_many_coroutines_across_renewals(self):
        calls = COROUTINES * (ROUNDS - 1)
        self.check_renewals("schedule", "main;schedule;connection;handle", calls)
        profile = self.load("out")
        self.assertEqual(profile.call_count("connection"), COROUTINES)
        self.assertEqual(profile.call_count("handle"), calls)


if __name__ == "__main__":
    unittest.main()
