"""How a run of `finegrind sample` starts, is steered and ends."""

import os
import signal
import time
import unittest

from callgrind_file import Profile
from sampling import AS_ORDINARY_USER, SamplingTest, count, share
from support import PATIENCE_SECONDS


class Steering(SamplingTest):
    def test_control_pauses_dumps_and_zeroes(self):
        for method in self.methods():
            with self.subTest(method):
                sampler = self.start(self.sampler(method, "--paused", self.programs / "split", "0"))
                self.assertEqual(sampler.stdout.readline(), "ready\n")
                status = self.control(sampler.pid, "status").stdout
                self.assertIn("sampling is off", status)
                pid = status.split()[2].rstrip(":")
                time.sleep(0.05)
                self.assertEqual(self.samples_so_far(pid), 0)

                self.control(pid, "on")
                self.wait_until(lambda: self.samples_so_far(pid) > 50, "samples")
                self.control(pid, "off")
                taken = self.samples_so_far(pid)
                time.sleep(0.05)
                self.assertEqual(self.control(pid, "dump", "warm").stdout, "wrote out.1\n")
                self.assertEqual(self.stacks("out.1").total(), taken)
                self.assertGreater(share(self.stacks("out.1"), ";main;work;"), 0.9)
                self.assertEqual(
                    Profile(self.folder / "out.1").header["desc"], "Trigger: dump warm"
                )

                self.assertEqual(self.samples_so_far(pid), 0)
                self.control(pid, "on")
                self.wait_until(lambda: self.samples_so_far(pid) > 0, "samples")
                self.control(pid, "off")
                self.control(pid, "zero")
                self.assert_unharmed(sampler)
                self.assertEqual(self.finegrind_json("report", "out")["totals"], {"samples": 0})

    def test_control_waits_for_a_run_that_is_just_starting(self):
        start = time.monotonic()
        line = self.sampler("ptrace", "--paused", self.programs / "split", "0")
        sampler = self.start(["sh", "-c", 'sleep 0.2; exec "$@"', "sh", *line])
        reply = self.control(sampler.pid, "on", status=None).stdout
        gave_up_in_time = time.monotonic() - start > 4.9
        self.assertTrue(reply == "sampling is on\n" or gave_up_in_time, reply)
        self.assert_unharmed(sampler)

    def test_control_lists_the_runs(self):
        # Listing asks every run within reach, so this one gets a network namespace to itself.
        apart = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
        if self.execute(*apart, "true", status=None).returncode != 0:
            self.skipTest("no network namespace can be made here")
        tool = self.tool[-1]
        self.assertIn("none of your processes", self.execute(*apart, tool, "control").stderr)
        script = 'echo $$; "$0" control'
        result = self.execute(*apart, tool, "sample", "-o", "out", "sh", "-c", script, tool)
        pid, *listing = result.stdout.splitlines()
        self.assertIn(f"{pid}: sampling process {pid}: sh -c {script} {tool}", listing)

    def test_delay_and_duration_pick_a_part(self):
        window = ["--wall", "--frequency=1000", "--delay=0.25", "--duration=0.125"]
        target = self.start([*AS_ORDINARY_USER, self.programs / "waits"])
        self.assertEqual(target.stdout.readline(), "read_line\n")
        self.wait_until_asleep(target.pid)
        for method in self.methods():
            with self.subTest(method):
                start = time.monotonic()
                self.sample(method, *window, "--pid", str(target.pid))
                self.assertGreater(time.monotonic() - start, 0.375)
                self.assertEqual(count(self.stacks(), ";main;read_line;"), 125)
                self.assertEqual(self.stacks().total(), 125)

    def test_a_program_is_not_sampled_before_the_delay_and_runs_on_after_the_duration(self):
        program = (self.programs / "split", "0")
        for method in self.methods():
            with self.subTest(method):
                sampler = self.start(self.sampler(method, "--delay=1000", *program))
                self.assertEqual(sampler.stdout.readline(), "ready\n")
                time.sleep(0.05)
                self.assert_unharmed(sampler)
                self.assertEqual(self.finegrind_json("report", "out")["totals"], {"samples": 0})
                (self.folder / "out").unlink()
                sampler = self.start(self.sampler(method, "--duration=0.05", *program))
                self.wait_until((self.folder / "out").exists, "the profile")
                self.assert_unharmed(sampler)

    def test_the_target_survives_the_samplers_death(self):
        for method in self.methods():
            with self.subTest(method):
                target = self.start_split("threads")
                sampler = self.start(self.sampler(method, "--pid", str(target.pid)))
                self.wait_until(lambda: self.samples_so_far(target.pid) > 10, "samples")
                sampler.kill()
                sampler.wait()
                self.assert_unharmed(target)

    def test_the_targets_death_and_ctrl_c_leave_a_profile(self):
        for method in self.methods():
            with self.subTest(method):
                target = self.start_split()
                sampler = self.start(self.sampler(method, "--pid", str(target.pid)))
                self.wait_until(lambda: self.samples_so_far(target.pid) > 10, "samples")
                target.kill()
                self.assertEqual(sampler.wait(PATIENCE_SECONDS), 0)
                self.assertGreater(count(self.stacks(), ";work;"), 0)
                (self.folder / "out").unlink()

                sampler = self.start(self.sampler(method, self.programs / "split", "0"))
                self.assertEqual(sampler.stdout.readline(), "ready\n")
                self.control(sampler.pid, "zero")
                self.wait_until(lambda: self.samples_so_far(sampler.pid) > 20, "samples")
                os.killpg(sampler.pid, signal.SIGINT)
                self.assertEqual(sampler.wait(PATIENCE_SECONDS), -signal.SIGINT)
                self.assertGreater(count(self.stacks(), ";work;"), 0)

    def test_the_program_keeps_its_streams_status_and_state(self):
        state = (
            "cat; grep -E 'SigBlk|SigIgn' /proc/self/status; ulimit -n; ls /proc/self/fd; exit 7"
        )
        native = self.execute(*AS_ORDINARY_USER, "sh", "-c", state, stdin="in\n", status=7)
        wakes = "sleep 0.1; echo first; while kill -CONT $$; do sleep 0.02; done"
        stops = f"({wakes}) & kill -STOP $$; echo second; kill -SEGV $$"
        for method in self.methods():
            with self.subTest(method):
                result = self.sample(method, "-q", "sh", "-c", state, stdin="in\n", status=7)
                self.assertEqual(result.stdout, native.stdout)
                self.assertNotIn("wrote", result.stderr)
                result = self.sample(method, "sh", "-c", stops, status=-signal.SIGSEGV)
                self.assertEqual(result.stdout, "first\nsecond\n")

    def test_bad_input_gets_its_cause_and_cure_before_the_program_runs(self):
        ended = self.start(["true"])
        ended.wait()
        program = ["touch", "ran"]
        cases = (
            (["--pid", str(ended.pid)], 1, "there is no process"),
            (["no-such-program"], 127, "command not found"),
            ([self.write("text", "")], 126, "Permission denied"),
            (["--event=cycle", *program], 2, "unknown event 'cycle'; choose from"),
            (["--event=cycles", *program], 1, "cannot sample cycles through perf events"),
            (["--method=perf", *program], 1, "cannot sample the clock through perf events"),
            (["-o", "missing/out", *program], 1, "missing/out"),
            (["-o", "%q{UNSET_NAME}", *program], 1, "UNSET_NAME"),
            (["--frequency=0", *program], 2, "--frequency takes 1 to"),
            (["--pid=1", *program], 2, "either a program to run or --pid"),
            ([], 2, "either a program to run or --pid"),
        )
        for arguments, status, message in cases:
            with self.subTest(arguments):
                self.assertIn(message, self.sample("ptrace", *arguments, status=status).stderr)
                self.assertEqual(os.listdir(self.folder), ["text"])
        self.assertIn("there is no process", self.control(ended.pid, "dump", status=1).stderr)
        self.assertIn("is not under", self.control(os.getpid(), "on", status=1).stderr)
        self.control(ended.pid, "flush", status=2)

    def test_targets_that_do_not_go_together_are_refused_before_anything_is_sampled(self):
        for arguments, status, message in (
            (["--pid=12,x"], 2, "give process ids"),
            (["--pid=1", "--cgroup=/no-such-group"], 2, "only one of"),
            (["--cgroup=/no-such-group", "--wall"], 2, "leave out --wall"),
            (["--cgroup=/no-such-group"], 1, "there is no control group"),
            ([f"--cgroup={self.folder}"], 1, "there is no control group"),
        ):
            with self.subTest(arguments):
                self.assertIn(message, self.sample("ptrace", *arguments, status=status).stderr)
                self.assertEqual(os.listdir(self.folder), [])

    @unittest.skipUnless(AS_ORDINARY_USER, "needs two users")
    def test_another_user_can_neither_sample_nor_steer(self):
        ours = self.start([self.tool[-1], "sample", "-o", "ours", self.programs / "split", "0"])
        self.assertEqual(ours.stdout.readline(), "ready\n")
        self.assertIn("another user", self.control(ours.pid, "off", status=1).stderr)
        self.assertIn("sampling is on", self.finegrind("control", str(ours.pid), "status").stdout)
        self.assertIn("with sudo", self.sample("perf", "--pid", str(ours.pid), status=1).stderr)
        self.assert_unharmed(ours)


if __name__ == "__main__":
    unittest.main()
