"""The `valgrind` link's command line, log and exit status, and `callgrind_control`."""

import os
import re
import signal
import socket
import unittest
from pathlib import Path

from callgrind_file import Profile
from recording import SIMULATE
from side_by_side import LINK, STEERED, SideBySide, header_lines, log_shape
from support import COMPAT, PATIENCE_SECONDS, ROOT, VALGRIND

CALLGRIND = (LINK, "--tool=callgrind")
CONTROL = COMPAT / "callgrind_control"


def messages(log):
    return re.sub(r"(?m)^\*\*\d+\*\* ", "", log)


class CommandLine(SideBySide):
    def test_version_names_both(self):
        self.assertRegex(self.execute(LINK, "--version").stdout, r"^valgrind-3\.\d+\.\d+.*finegrind")

    def test_every_option_in_the_tools_help_is_taken(self):
        for tool in ("callgrind", "cachegrind"):
            theirs = self.execute(VALGRIND, f"--tool={tool}", "--help").stdout
            theirs = theirs.partition(f"user options for {tool.title()}")[2]
            names = re.findall(r"(?m)^ +(--[\w-]+)[=<]", theirs)
            self.assertGreater(len(names), 5)
            for name in names:
                refusal = self.execute(LINK, f"--tool={tool}", name, "./absent", status=None).stderr
                self.assertNotIn("Unknown option", refusal)

    def test_ignored_options_are_in_the_manual(self):
        table = (ROOT / "src" / "cli" / "record_options.c").read_text()
        manual = (ROOT / "docs" / "from-valgrind.md").read_text()
        names = re.findall(r'INERT\("(.*?)"\)', table)
        self.assertGreater(len(names), 10)
        self.assertEqual([name for name in names if f"`--{name}`" not in manual], [])

    def test_bad_options_are_refused_by_name(self):
        for tool, option in (
            ("callgrind", "--no-such-option"),
            ("callgrind", "--cache-sim=perhaps"),
            ("callgrind", "--log-file"),
            ("callgrind", "--I1=100,3,32"),
            ("callgrind", "--D1=32768,8,16"),
            ("callgrind", "--LL=4294967296,16,64"),
            ("callgrind", "--LL=8388608,16"),
            ("callgrind", "--separate-callers3x=f"),
            ("callgrind", "--track-fds=yes"),
            ("callgrind", "--dump-bb=yes"),
            ("callgrind", "--cachegrind-out-file=out"),
            ("cachegrind", "--toggle-collect=main"),
        ):
            with self.subTest(option):
                result = self.execute(LINK, f"--tool={tool}", option, "echo", "ran", status=1)
                self.assertIn(option, result.stderr)
                self.assertEqual((result.stdout, os.listdir(self.folder)), ("", []))

    def test_statuses(self):
        self.execute(*CALLGRIND, status=1)
        self.execute(*CALLGRIND, "./absent", status=127)
        self.execute(*CALLGRIND, self.write("plain", "text"), status=126)
        self.execute(*CALLGRIND, "--callgrind-out-file=absent/out", STEERED, status=1)
        self.execute(*CALLGRIND, "--error-exitcode=3", "--", STEERED, "fails", status=7)
        aborts = ("--callgrind-out-file=out", STEERED, "aborts")
        log = self.execute(*CALLGRIND, *aborts, status=-signal.SIGABRT).stderr
        self.assertIn("Process terminating with default action of signal 6 (SIGABRT)", log)
        self.assertIn("own_leaf", self.load("out").functions())

    def test_default_options_in_their_order(self):
        self.write("home/.valgrindrc", "--callgrind-out-file=1 --dump-instr=yes\n")
        env = {"HOME": str(self.folder / "home")}

        def written(*options):
            self.execute(*CALLGRIND, *options, STEERED, env=env)
            (path,) = (path for path in self.folder.glob("[!.]*") if path.is_file())
            positions = Profile(path).header["positions"]
            path.unlink()
            return path.name, positions

        self.assertEqual(written(), ("1", "instr line"))
        env["VALGRIND_OPTS"] = "--memcheck:leak-check=full  --callgrind:callgrind-out-file='2 b'"
        self.assertEqual(written(), ("2 b", "instr line"))
        local = self.write(".valgrindrc", "\ufeff# a remark\r\n--callgrind-out-file=3\r\n")
        self.assertEqual(written(), ("3", "instr line"))
        self.assertEqual(written("--callgrind-out-file=4"), ("4", "instr line"))
        self.assertEqual(written("--command-line-only=yes", "--callgrind-out-file=5"), ("5", "line"))
        local.chmod(0o666)
        self.assertEqual(written(), ("2 b", "instr line"))

    def test_other_tools_are_handed_on(self):
        self.write("real/valgrind", '#!/bin/sh\necho "real: $*"\n').chmod(0o755)
        self.write("loop/valgrind", f'#!/bin/sh\nexec "{LINK}" "$@"\n').chmod(0o755)
        env = {"PATH": f"{COMPAT}:{self.folder}/loop:{self.folder}/real"}
        for line in (["--tool=massif", "-q", "true"], ["true"], ["--tool=drd", "--version"]):
            self.assertEqual(self.execute(LINK, *line, env=env).stdout, f"real: {' '.join(line)}\n")

    def test_other_tools_are_refused_by_name(self):
        for line, name in ((["--tool=massif", "true"], "massif"), (["true"], "memcheck")):
            self.assertIn(name, self.execute(LINK, *line, env={"PATH": COMPAT}, status=1).stderr)


class Log(SideBySide):
    def test_cachegrind_tables(self):
        run = self.compare("--tool=cachegrind", *SIMULATE, STEERED)
        total = Profile(run.files["cachegrind.out.PID1"]).total()
        reads, writes = total["Dr"], total["Dw"]
        self.assertRegex(run.log, rf"D refs: +{reads + writes:,} +\( *{reads:,} rd +\+ +{writes:,} wr")
        self.assertRegex(run.log, rf"I1  miss rate: +{100 * total['I1mr'] / total['Ir']:.2f}%")
        self.assertRegex(run.log, rf"LL misses: +{total['ILmr'] + total['DLmr'] + total['DLmw']:,} ")
        self.assertRegex(run.log, rf"Mispredicts: +{total['Bcm'] + total['Bim']:,} ")

    def test_collected_is_the_sum_of_the_parts(self):
        run = self.run_under(LINK, "--tool=callgrind", "--dump-after=own_outer", STEERED)
        total = sum(Profile(path).total()["Ir"] for path in run.files.values())
        self.assertIn(f"== Collected : {total}\n", run.log)

    def test_client_messages_and_quoted_arguments(self):
        line = ("--tool=callgrind", STEERED, "prints", "a b", "<\\>")
        ours, theirs = self.run_under(LINK, *line), self.run_under(VALGRIND, *line)
        self.assertEqual(log_shape(ours.log), log_shape(theirs.log))
        self.assertRegex(ours.log, r"\*\*\d+\*\* 1 and text\n\*\*\d+\*\* half a line\n")

    def test_formats_and_stack_ids_equal_valgrinds(self):
        line = ("--tool=callgrind", "-q", STEERED, "formats_of_valgrind")
        ours, theirs = (messages(self.run_under(tool, *line).log) for tool in (LINK, VALGRIND))
        self.assertEqual(ours, theirs)
        self.assertTrue(ours.endswith("stack 1\nstack 2\nstack 3\n"), ours)

    def test_other_formats_equal_the_c_librarys(self):
        result = self.execute(*CALLGRIND, "-q", STEERED, "formats_of_c")
        self.assertEqual(messages(result.stderr), result.stdout)
        self.assertEqual(result.stdout.count("\n"), 4)

    def test_tool_name(self):
        """The values are those of Valgrind 3.27.1; 3.19 lacks the request."""
        for tool, expected in (
            ("callgrind", "10 untouched\n10 cal\n10 callgri\n10 callgrind\n"),
            ("cachegrind", "11 untouched\n11 cac\n11 cachegr\n11 cachegrind\n"),
        ):
            result = self.execute(LINK, f"--tool={tool}", STEERED, "tool_name")
            self.assertEqual(result.stdout, expected)

    def test_quiet(self):
        self.assertEqual(self.execute(*CALLGRIND, "-q", STEERED).stderr, "")

    def test_descriptor_and_time_stamps(self):
        result = self.execute(*CALLGRIND, "--log-fd=1", "--time-stamp=yes", STEERED)
        self.assertEqual(result.stderr, "")
        self.assertRegex(result.stdout, r"\A(==00:00:\d\d:\d\d\.\d{3} \d+== .*\n)+\Z")
        self.assertIn("--log-fd=9", self.execute(*CALLGRIND, "--log-fd=9", STEERED, status=1).stderr)

    def test_socket(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            self.execute(*CALLGRIND, f"--log-socket=127.0.0.1:{server.getsockname()[1]}", STEERED)
            with server.accept()[0] as connection, connection.makefile() as log:
                self.assertIn("Collected :", log.read())

    def test_names_are_relative_to_the_starting_folder(self):
        (self.folder / "elsewhere").mkdir()
        names = ("--callgrind-out-file=out", "--log-file=log")
        self.execute(*CALLGRIND, *names, "sh", "-c", "cd elsewhere")
        self.assertEqual(sorted(os.listdir(self.folder)), ["elsewhere", "log", "out"])
        self.assertEqual(os.listdir(self.folder / "elsewhere"), [])


class Control(SideBySide):
    def serve(self, *options):
        self.server = self.start([*CALLGRIND, "--callgrind-out-file=out", *options, STEERED, "serves"])
        self.await_server()

    def await_server(self):
        """It goes on counting between its answer and its next read."""
        self.assertEqual(self.server.stdout.readline(), "ready\n")
        call = Path(f"/proc/{self.server.pid}/syscall")
        self.wait_until(lambda: call.read_text().startswith("0 0x0 "), "a read of standard input")

    def work(self):
        """The nth call makes the server run own_leaf(10 * n), and go back to sleep."""
        print(file=self.server.stdin, flush=True)
        self.await_server()

    def control(self, *options):
        heading, _, rest = self.execute(CONTROL, *options, str(self.server.pid)).stdout.partition("\n")
        self.assertEqual(heading, f"PID {self.server.pid}: {STEERED} serves")
        return rest

    def rounds(self, name):
        """How often own_leaf's loop went round: its line is the only one that writes twice."""
        profile = self.load(name)
        writes = [c["Dw"] for place, c in profile.costs.items() if place.function == "own_leaf"]
        return max(writes, default=0) - profile.call_count("own_leaf")

    def test_steering_while_the_program_sleeps(self):
        self.serve("--cache-sim=yes")
        self.work()
        self.assertEqual(self.control("--zero"), "  OK.\n")
        self.work()
        self.control("--dump=a hint")
        self.assertEqual(self.rounds("out.1"), 20)
        self.assertIn("desc: Trigger: dump a hint", header_lines(self.folder / "out.1"))
        self.control("-i", "off")
        self.work()
        self.control("--instr=on")
        self.work()
        self.control("-d")
        self.assertEqual(self.rounds("out.2"), 40)
        self.work()
        self.server.communicate()
        self.assertEqual((self.server.returncode, self.rounds("out")), (0, 50))

    def test_status_counters_and_backtrace(self):
        self.serve()
        self.work()
        self.assertEqual(self.control(), "")
        self.assertIn("Events collected: Ir\n", self.control("-s"))
        frames = re.findall(r"\[ ?\d+\] +(.*?)(?: \(\d+ x\))?\n", self.control("-b"))
        # In a static program, _start is a (below main) of the same object.
        self.assertEqual(frames[frames.index("serves") :][:3], ["serves", "main", "(below main)'2"])
        counted = re.search(r"Th 1 +([\d,]+)", self.control("-e", "Ir"))[1]
        self.control("-d")
        self.assertEqual(counted, f"{self.load('out.1').total()['Ir']:,}")

    def test_kill_keeps_the_profile(self):
        self.serve()
        self.work()
        self.control("-k")
        self.assertNotEqual(self.server.wait(PATIENCE_SECONDS), 0)
        self.wait_for_recorders()
        self.assertEqual(self.load("out").call_count("own_leaf"), 1)

    def test_a_process_that_is_not_profiled(self):
        result = self.execute(CONTROL, "-k", str(os.getpid()), status=1)
        self.assertIn(f"'{os.getpid()}' not detected", result.stderr)


if __name__ == "__main__":
    unittest.main()
