"""The recorder as a process: live control, namespaces, changing files and the progress line."""

import os
import pty
import resource
import select
import shutil
import signal
import time
import unittest
from pathlib import Path

from recording import PROGRAMS, RecordTest, spent
from support import FINEGRIND, PATIENCE_SECONDS

ENDING = PROGRAMS / "subjects" / "ending"
PYTHON = "/usr/bin/python3"
NEW_PID_NAMESPACE = ("unshare", "--map-root-user", "--pid", "--fork")


def processor_ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11])


def stop_in_its_loop(test, process):
    """Just after its last system call a program is outside its code, and needs no stopping."""
    before = processor_ticks(process.pid)
    test.wait_until(lambda: processor_ticks(process.pid) > before + 2, "the program to spin")
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)


class Control(RecordTest):
    def start_spinning(self, *options):
        process = self.start([FINEGRIND, "record", "-q", "-o", "out", *options, ENDING, "spin"])
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def check_dump_of_a_busy_program(self, *options):
        process = self.start_spinning(*options)
        self.assertIn("out.1", self.finegrind("control", str(process.pid), "dump").stdout)
        self.assertEqual(self.load("out.1").self_cost("work"), spent(1_000_000))
        self.finegrind("control", str(process.pid), "kill")
        self.assertEqual(process.wait(PATIENCE_SECONDS), -signal.SIGKILL)
        self.wait_for_recorders()
        self.assertEqual(self.load("out").self_cost("work"), 0)

    def test_dump_of_a_busy_program(self):
        self.check_dump_of_a_busy_program()

    def test_dump_of_a_busy_program_without_stacks(self):
        self.check_dump_of_a_busy_program("--stacks=no")

    def test_a_stopped_program_is_reported_and_unharmed(self):
        process = self.start_spinning()
        stop_in_its_loop(self, process)
        refusal = self.finegrind("control", str(process.pid), "dump", status=1)
        self.assertIn("let it continue", refusal.stderr)
        process.send_signal(signal.SIGCONT)
        self.finegrind("control", str(process.pid), "dump")
        self.assertEqual(self.load("out.1").self_cost("work"), spent(1_000_000))


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Accidents(RecordTest):
    """The program goes on, whichever other process dies."""

    def start_recording(self, *command):
        process = self.start([FINEGRIND, "record", "-q", "-o", "out", *command])
        self.assertEqual(process.stdout.readline(), "ready\n")
        (recorder,) = set(children_of(os.getpid())) - {process.pid}
        return process, recorder

    def test_the_recorder_is_killed_while_it_holds_the_program(self):
        process, recorder = self.start_recording("--dump-every=0.05", ENDING, "spin")
        stop_in_its_loop(self, process)
        time.sleep(0.3)
        os.kill(recorder, signal.SIGKILL)
        process.send_signal(signal.SIGCONT)
        process.terminate()
        self.assertEqual(process.wait(PATIENCE_SECONDS), -signal.SIGTERM)

    def test_a_dead_recorder_is_reported_and_leaves_no_older_profile(self):
        self.write("out", "from an earlier run")
        process, recorder = self.start_recording("sh", "-c", "echo ready; read line")
        os.kill(recorder, signal.SIGKILL)
        os.waitpid(recorder, 0)
        self.assertIn("the recorder has died", process.communicate("\n", PATIENCE_SECONDS)[1])
        self.assertEqual((process.returncode, os.listdir(self.folder)), (1, []))

    def test_an_older_profile_lasts_until_the_program_is_killed(self):
        self.write("out", "from an earlier run")
        process, recorder = self.start_recording(ENDING, "spin")
        self.assertEqual((self.folder / "out").read_text(), "from an earlier run")
        # The new one then never appears.
        resource.prlimit(recorder, resource.RLIMIT_FSIZE, (1, 1))
        process.kill()
        process.wait(PATIENCE_SECONDS)
        self.wait_for_recorders()
        self.assertEqual((self.folder / "out").read_text(), "")

    def run_without_recorder(self, ending, *options):
        """Returns the status and the output of a shell's last commands."""
        self.write("out", "from an earlier run")
        command = ("sh", "-c", f"echo ready; read line; {ending}")
        process, recorder = self.start_recording(*options, *command)
        os.kill(recorder, signal.SIGKILL)
        os.waitpid(recorder, 0)
        printed, errors = process.communicate("\n", PATIENCE_SECONDS)
        self.assertEqual((errors.count("the recorder has died"), os.listdir(self.folder)), (1, []))
        with open("/proc/sysvipc/shm", encoding="ascii") as segments:
            self.assertNotIn(str(process.pid), [line.split()[4] for line in segments])
        return process.returncode, printed

    def test_a_dead_recorder_is_reported_after_execs(self):
        self.assertEqual(self.run_without_recorder("exec env sh -c 'ls -d /; true'"), (1, "/\n"))
        self.assertEqual(self.run_without_recorder("exec sh -c 'exit 7'"), (7, ""))
        self.assertEqual(self.run_without_recorder("exec sh -c 'kill -9 $$'"), (-9, ""))

    def test_a_program_that_starts_after_the_recorders_death_sees_the_real_machine(self):
        for option in ("--repeatable", "--isolate"):
            before = int(time.time())
            status, printed = self.run_without_recorder("exec date +%s", option)
            self.assertEqual(status, 1)
            self.assertTrue(before <= int(printed) <= time.time(), printed)
        named = self.run_without_recorder('exec ls -d "$PWD"', "--isolate")
        self.assertEqual(named, (1, f"{self.folder}\n"))

    def test_a_dead_recorder_leaves_the_parts_that_it_has_written(self):
        self.write("out", "from an earlier run")
        command = ("--combine-dumps=yes", "sh", "-c", "echo ready; read line")
        process, recorder = self.start_recording(*command)
        self.finegrind("control", str(process.pid), "dump")
        os.kill(recorder, signal.SIGKILL)
        os.waitpid(recorder, 0)
        process.communicate("\n", PATIENCE_SECONDS)
        self.assertEqual(process.returncode, 1)
        self.assertGreater(self.load("out").total()["Ir"], 0)

    def test_the_parent_is_killed_before_its_child_has_a_recorder(self):
        script = "echo ready; read line; (echo child); :"
        process, recorder = self.start_recording("sh", "-c", script)
        os.kill(recorder, signal.SIGSTOP)
        process.stdin.write("\n")
        process.stdin.flush()
        self.wait_until(lambda: children_of(process.pid), "the fork")
        process.kill()
        os.kill(recorder, signal.SIGCONT)
        self.assertEqual(process.communicate(timeout=PATIENCE_SECONDS)[0], "child\n")


class Surroundings(RecordTest):
    def need_pid_namespaces(self):
        if self.execute(*NEW_PID_NAMESPACE, "--mount-proc", "true", status=None).returncode != 0:
            self.skipTest("pid namespaces are not allowed here")

    def test_the_first_process_of_a_container_has_no_child(self):
        self.need_pid_namespaces()
        script = "import os\ntry: os.waitpid(-1, os.WNOHANG)\nexcept OSError: print('none')"
        record = (FINEGRIND, "record", "-q", "-o", "out", PYTHON, "-S", "-c", script)
        self.assertEqual(self.execute(*NEW_PID_NAMESPACE, "--mount-proc", *record).stdout, "none\n")
        self.assertGreater(self.load("out").total()["Ir"], 0)

    def test_a_child_in_a_new_pid_namespace_has_names(self):
        self.need_pid_namespaces()
        command = (*NEW_PID_NAMESPACE, ENDING, "exit")
        self.finegrind("record", "-q", "-o", "out", "--trace-children=yes", *command, status=7)
        self.wait_for_recorders()
        (child,) = (path for path in self.folder.glob("out.*") if "exec" not in path.name)
        self.assertEqual(self.load(child.name).self_cost("work"), spent(1_000_000))

    def test_a_library_overwritten_in_place_keeps_its_names(self):
        shutil.copy(next(PROGRAMS.rglob("libplugin1.so")), self.folder / "plugin.so")
        script = (
            "import ctypes, _ctypes; library = ctypes.CDLL('./plugin.so'); library.plugin_value();"
            "_ctypes.dlclose(library._handle); open('plugin.so', 'w').close()"
        )
        profile = self.record(PYTHON, "-S", "-c", script)
        self.assertEqual(profile.call_count("plugin_value"), 1)

    def test_the_progress_line_is_erased_before_the_program_writes(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        pid, terminal = pty.fork()
        if pid == 0:
            os.environ["TERM"] = "xterm"
            os.execv(FINEGRIND, [FINEGRIND, "record", "-o", self.folder / "out", "cat", pipe])
        self.addCleanup(os.close, terminal)
        seen = b""

        def read_until(text):
            nonlocal seen
            while text not in seen:
                self.assertTrue(select.select([terminal], [], [], PATIENCE_SECONDS)[0], seen)
                seen += os.read(terminal, 4096)

        read_until(b" instructions\r")
        pipe.write_text("piped\n")
        read_until(b"wrote")
        self.assertIn(b"\x1b[Kpiped\r\n", seen)
        self.assertEqual(os.waitpid(pid, 0)[1], 0)


if __name__ == "__main__":
    unittest.main()
