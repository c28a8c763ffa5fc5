"""The jobs that docs/ci.md shows: examples/ci/compare, and the GitHub Action around it."""

import os
import re
import shutil
import unittest
from pathlib import Path

from support import BUILD, FINEGRIND, ROOT, ProgramTest

BENCHMARK = """
#include <stdio.h>
int main(int count, char **words) {
    for (volatile int i = 0; i < ROUNDS; i++);
    printf("got [%s]\\n", words[count - 1]);
}
"""
BUILD_LINE = "gcc -g -o bench bench.c"


class Repository(ProgramTest):
    def git(self, *words):
        identity = ("-c", "user.name=test", "-c", "user.email=")
        return self.execute("git", *identity, *words).stdout.strip()

    def commit(self, rounds):
        self.write("bench.c", BENCHMARK.replace("ROUNDS", str(rounds)))
        self.git("add", "bench.c")
        self.git("commit", "-m", "change")
        return self.git("rev-parse", "HEAD")

    def setUp(self):
        super().setUp()
        self.git("init", "-b", "main")
        self.first = self.commit(1_000_000)
        self.second = self.commit(1_050_000)


class Compare(Repository):
    def compare(self, base, status, benchmark=("./bench",), build=BUILD_LINE, **variables):
        variables["PATH"] = f"{FINEGRIND.parent}:{os.environ['PATH']}"
        line = (ROOT / "examples/ci/compare", base, build, *benchmark)
        return self.execute(*line, status=status, env=variables)

    def test_it_fails_only_on_growth_past_the_limit(self):
        self.compare("HEAD", 0, LIMIT="0%")
        self.compare("HEAD~", 0, LIMIT="6%", RECORD_OPTIONS="--toggle-collect=ma*n")
        self.assertIn("main", self.compare("HEAD~", 3).stdout)
        self.assertEqual(len(self.git("worktree", "list").splitlines()), 1)

    def test_growth_in_a_child_process_counts(self):
        self.compare("HEAD~", 3, ("sh", "-c", "./bench; true"))

    def test_a_process_that_outlives_the_benchmark_counts(self):
        self.compare("HEAD~", 3, ("sh", "-c", "(sleep 0.2; ./bench) &"))

    def test_a_failure_is_no_regression(self):
        self.assertIn("no revision nowhere", self.compare("nowhere", 1).stderr)
        self.assertIn("build failed", self.compare("HEAD~", 1, build="false\ntrue").stderr)
        self.assertIn("status 3", self.compare("HEAD~", 1, ("sh", "-c", "exit 3")).stderr)


class Action(Repository):
    """Runs the step of action.yml as a runner would."""

    def step(self, status, event=None, **inputs):
        text = (ROOT / "action.yml").read_text()
        defaults = dict(re.findall(r'^  ([a-z-]+):\n.*\n    default: "?(.*?)"?$', text, re.M))
        inputs = defaults | {"build": BUILD_LINE, "run": "./bench"} | inputs
        self.assertLessEqual(inputs.keys(), defaults.keys() | {"run"})
        passed = re.findall(r"(INPUT_\w+): \$\{\{ inputs\.([a-z-]+) \}\}", text)
        (command,) = re.findall(r"^      run: '(.*)'$", text, re.M)
        self.assertNotIn("${{", command, "an expression in a command would be read as code")
        files = {f"GITHUB_{name}": self.write(f"runner/{name}", "") for name in self.FILES}
        variables = {variable: inputs[name] for variable, name in passed} | (event or {})
        variables |= {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": self.folder / "runner", **files}
        result = self.execute("sh", "-ec", command, status=status, env=variables)
        self.told = {name: files[f"GITHUB_{name}"].read_text() for name in self.FILES}
        return result

    FILES = ("STEP_SUMMARY", "OUTPUT", "PATH")

    def use_this_build(self):
        (self.folder / "runner/finegrind/bin").mkdir(parents=True)
        (self.folder / "runner/finegrind/bin/finegrind").symlink_to(FINEGRIND)

    def test_it_installs_compares_and_reports(self):
        self.execute("cmake", "--install", BUILD, "--prefix", "tree")
        self.execute("tar", "-c", "-I", "gzip -1", "-f", "an archive.tar.gz", "tree")
        self.step(3, finegrind="an archive.tar.gz")
        self.assertEqual(self.told["PATH"], f"{self.folder}/runner/finegrind/bin\n")
        self.assertRegex(self.told["STEP_SUMMARY"], r"(?s)\|.*main.*\|.*more than the limit")
        uploaded = Path(self.told["OUTPUT"].removeprefix("profiles=").strip())
        self.assertEqual(
            sorted(os.listdir(uploaded)), ["change.html", "change.md", "new.out", "old.out"]
        )
        self.step(0, limit="6%")
        self.assertNotIn("limit", self.told["STEP_SUMMARY"])

    def test_the_base_follows_the_event(self):
        self.use_this_build()
        merge = self.commit(1_050_001)
        push = {"GITHUB_EVENT_NAME": "push", "GITHUB_SHA": merge, "EVENT_BASE": self.first}
        self.step(3, push)
        self.step(0, push | {"EVENT_BASE": "0" * 40})
        self.step(0, push | {"GITHUB_EVENT_NAME": "pull_request"})

    def test_a_shallow_clone_fetches_its_base(self):
        self.use_this_build()
        self.git("clone", "--depth=1", self.folder.as_uri(), "a clone")
        self.step(3, **{"working-directory": "a clone"})

    def test_text_stays_text(self):
        self.use_this_build()
        mark = self.folder / "was run"
        trap = f"$(touch '{mark}')`touch '{mark}'`;touch '{mark}'"
        for name, status in (("base", 1), ("limit", 2), ("record-options", 1), ("diff-options", 2)):
            self.step(status, **{name: trap})
            self.assertIn("comparison failed", self.told["STEP_SUMMARY"])
        self.step(1, base=f"--upload-pack=touch '{mark}'")
        self.assertFalse(mark.exists())
        self.assertIn("got [a  *]", self.step(3, run="./bench 'a  *' <bench.c").stdout)
        self.step(3, run="./bench\n# <b>\r# title")
        self.assertIn("\n\n    ./bench\n    # <b> # title\n\n", self.told["STEP_SUMMARY"])
        self.assertIn("input 'run'", self.step(2, run=" \n").stdout)

    @unittest.skipUnless(shutil.which("actionlint"), "actionlint is in no Debian release")
    def test_the_manuals_workflow_fits_the_action(self):
        (workflow,) = re.findall(r"(?s)```yaml\n(on:.*?)```", (ROOT / "docs/ci.md").read_text())
        self.write(".github/workflows/count.yml", re.sub(r"OWNER/finegrind@\S+", "./", workflow))
        shutil.copy(ROOT / "action.yml", self.folder)
        self.execute("actionlint")


if __name__ == "__main__":
    unittest.main()
