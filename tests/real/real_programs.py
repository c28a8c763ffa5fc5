"""Real programs and other projects' test suites behave under `record` as they do natively.

Slow, so `make test-real` runs it and `make test` does not.
"""

import re
import sys
import unittest
from collections import Counter
from pathlib import Path

from support import BUILD, FINEGRIND, ROOT, ProgramTest

INPUTS = Path(__file__).resolve().parent / "fixtures"
WORKLOADS = ROOT / "bench" / "workloads"
PYTHON = "/usr/bin/python3"  # Debian's, to which Python's test suite is added
LIMIT_SECONDS = 900


class RealTest(ProgramTest):
    def run_both(self, *command, launcher=(), follow=True):
        """Runs a command natively and recorded, each time in an empty folder."""
        top, profiles = self.folder, self.folder / "profiles"
        profiles.mkdir()
        children = f"--trace-children={'yes' if follow else 'no'}"
        record = (FINEGRIND, "record", "-q", children, "-o", profiles / "%p")
        results = []
        for name, prefix in (("native", ()), ("recorded", record)):
            self.folder = top / name
            self.folder.mkdir()
            whole = (*launcher, *prefix, *command)
            results.append(self.execute(*whole, status=None, timeout=LIMIT_SECONDS))
        self.folder = top
        self.profiles = sorted(profiles.glob("[0-9]*"), key=lambda path: path.stat().st_size)
        self.assertTrue(self.profiles, f"no profile was written: {results[1].stderr[-3000:]}")
        return results

    def check(self, *command, function=None, **options):
        native, recorded = self.run_both(*command, **options)
        self.assertEqual(native.returncode, 0, f"it fails natively: {native.stderr[-3000:]}")
        self.assertEqual(recorded.returncode, 0, recorded.stderr[-3000:])
        self.assertTrue(native.stdout)
        self.assertEqual(recorded.stdout, native.stdout)
        report = self.finegrind_json("report", self.profiles[-1])
        self.assertGreater(report["totals"]["Ir"], 100_000)
        if function:
            self.assertIn(function, [row["name"] for row in report["functions"]])


class Programs(RealTest):
    def test_bash(self):
        self.check("bash", INPUTS / "jobs.bash")

    def test_make(self):
        self.check("make", "-s", "-j2", "-f", INPUTS / "build.mk", f"ROOT={ROOT}")

    def test_git(self):
        self.check("sh", INPUTS / "history.sh")

    def test_python(self):
        self.check(PYTHON, INPUTS / "workers.py")

    def test_perl(self):
        self.check("perl", INPUTS / "signals.pl")

    def test_ruby(self):
        self.check("ruby", INPUTS / "fibers.rb")

    def test_node(self):
        self.check("node", INPUTS / "workers.js")

    def test_luajit(self):
        self.check("luajit", WORKLOADS / "trees.lua")

    def test_java(self):
        self.execute("javac", "-d", ".", INPUTS / "Churn.java")
        self.check("java", "-Xmx128m", "-cp", self.folder, "Churn")

    def test_go(self):
        cache = {"GOCACHE": str(BUILD / "go-cache")}
        self.execute("go", "build", INPUTS / "pipeline.go", env=cache, timeout=LIMIT_SECONDS)
        self.check(self.folder / "pipeline", function="main.sieve")
        stacks = self.finegrind("convert", self.profiles[-1], "--to=folded").stdout
        self.assertIn("main.sieve;runtime.chansend1;runtime.chansend", stacks)
        self.assertNotIn("runtime.chansend1;main.sieve", stacks)

    def test_rust(self):
        self.execute("rustc", "-O", "-g", INPUTS / "panics.rs")
        self.check(self.folder / "panics", function="panics::collatz_steps")

    def test_xz(self):
        text = self.write("text", self.execute(sys.executable, WORKLOADS / "make_text.py").stdout)
        self.check("xz", "-T2", "-3", "--block-size=1MiB", "-c", text)

    def test_gtk(self):
        self.execute(ROOT / "examples/wx-vs-gtk/build", self.folder, timeout=LIMIT_SECONDS)
        self.check(self.folder / "gtk_window", launcher=("xvfb-run", "-a"), function="main")

    def test_wx_example(self):
        result = self.execute(ROOT / "examples/wx-vs-gtk/run", BUILD, timeout=LIMIT_SECONDS)
        difference = result.stdout.partition("finegrind diff")[2]
        self.assertRegex(difference, r"wx[A-Z]\w+|MyFrame")
        self.assertLessEqual(len(difference.splitlines()[1:]), 35)

        profiles = (BUILD / "wx-vs-gtk" / name for name in ("gtk.out", "wx.out"))
        screen = self.finegrind("diff", *profiles, env={"COLUMNS": "80", "LINES": "24"}).stdout
        self.assertLessEqual(len(screen.splitlines()), 22, screen)
        self.assertLessEqual(max(map(len, screen.splitlines())), 80, screen)
        leading = "\n".join(screen.partition("comes from\n")[2].splitlines()[:5])
        for cause in ("_dl_relocate_object", "FcInit", "InitLanguagesDB", "wxStatusBar"):
            self.assertIn(cause, leading)


class MainPaths(ProgramTest):
    """One job in three languages: half of it is `price`, and a quarter each `check` and `pack`."""

    PATHS = {("price", "spin"): 0.5, ("check", "audit", "spin"): 0.25, ("pack", "spin"): 0.25}

    def shares(self, profile):
        """Of the cost of `spin`, by the job's functions that are on its path."""
        names = "|".join({name for path in self.PATHS for name in path})
        pattern = re.compile(rf"(?:main\.|JS:|Orders\.)({names})\b")
        costs, paths = Counter(), {}
        tree = self.finegrind_json("tree", profile, "--min-share=0.01")
        for node in tree["nodes"]:
            path = paths.get(node["parent"], ())
            match = pattern.search(node["name"])
            paths[node["id"]] = path + (match[1],) if match and match[1] not in path[-1:] else path
            if match and match[1] == "spin" and path:
                costs[paths[node["id"]]] += node["self"][tree["events"][0]]
        return {path: cost / costs.total() for path, cost in costs.items()}

    def check(self, *command):
        outputs = set()
        for tool, margin in (("record", 0.05), ("sample", 0.15)):
            result = self.finegrind(tool, "-q", "-o", tool, *command, timeout=LIMIT_SECONDS)
            outputs.add(result.stdout)
            pid = re.search(r"(?m)^pid: (\d+)", (self.folder / tool).read_text())[1]
            Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
            shares = self.shares(tool)
            for path, share in self.PATHS.items():
                self.assertAlmostEqual(shares.get(path, 0), share, delta=margin, msg=(tool, shares))
            # Java's interpreter has one name for all methods, so some frames may be missing.
            false = [p for p in shares if not any(set(p) <= set(true) for true in self.PATHS)]
            self.assertLess(sum(shares[path] for path in false), 0.002, (tool, shares))
        self.assertEqual(len(outputs), 1, outputs)

    def test_go_paths(self):
        cache = {"GOCACHE": str(BUILD / "go-cache")}
        self.execute("go", "build", INPUTS / "orders.go", env=cache, timeout=LIMIT_SECONDS)
        self.check(self.folder / "orders")

    def test_node_paths(self):
        names = ("--perf-basic-prof", "--interpreted-frames-native-stack")
        self.check("node", *names, "--no-turbo-inlining", INPUTS / "orders.js")

    def test_java_paths(self):
        self.execute("javac", "-d", ".", INPUTS / "Orders.java")
        names = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit")
        self.check("java", *names, "-XX:+PreserveFramePointer", "-XX:-Inline", "Orders")


class Suites(RealTest):
    def check_cpython(self, module):
        """Each test of the module ends as it does natively, where some may fail too."""
        # The suite starts hundreds of interpreters; test_python covers following those.
        results = self.run_both(PYTHON, "-m", "test", "-v", module, follow=False)
        native, recorded = (
            set(
                re.findall(r"^(?:FAIL|ERROR): .*|^Ran \d+ tests|^(?:OK|FAILED)\b.*", r.stdout, re.M)
            )
            for r in results
        )
        self.assertTrue(any(line.startswith("Ran") for line in native), results[0].stdout[-3000:])
        self.assertEqual(recorded, native, results[1].stdout[-6000:])
        self.assertEqual(results[1].returncode, results[0].returncode)

    def check_stressor(self, name, operations):
        bounds = (f"--{name}-ops={operations}", "--timeout=20s")
        for result in self.run_both("stress-ng", f"--{name}=1", *bounds, "--verify"):
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
            self.assertIn(" successful run completed", result.stdout + result.stderr)

    def test_cpython_signal(self):
        self.check_cpython("test_signal")

    def test_cpython_threading(self):
        self.check_cpython("test_threading")

    def test_cpython_subprocess(self):
        self.check_cpython("test_subprocess")

    def test_cpython_os(self):
        self.check_cpython("test_os")

    def test_cpython_mmap(self):
        self.check_cpython("test_mmap")

    def test_stress_signal(self):
        self.check_stressor("signal", 20000)

    def test_stress_sigsegv(self):
        self.check_stressor("sigsegv", 5000)

    def test_stress_clone(self):
        self.check_stressor("clone", 50)

    def test_stress_fork(self):
        self.check_stressor("fork", 50)

    def test_stress_mmap(self):
        self.check_stressor("mmap", 2)

    def test_stress_futex(self):
        self.check_stressor("futex", 5000)


if __name__ == "__main__":
    unittest.main()
