"""What `record` says, refuses and writes."""

import os
import re
import shutil
import unittest
from pathlib import Path

from recording import PROGRAMS, RecordTest, spent
from support import BUILD, FINEGRIND, PATIENCE_SECONDS

ENDING = PROGRAMS / "subjects" / "ending"
WORK = spent(1_000_000)
CROWD = """
    #include <pthread.h>
    #include <unistd.h>
    static void *rest(void *unused) { pause(); return unused; }
    int main(void) {
        pthread_t thread;
        for (int i = 0; i < 32; i++)
            if (pthread_create(&thread, 0, rest, 0))
                return 1;
    }
"""


class BadInput(RecordTest):
    def refused(self, *arguments, naming, status=None):
        """One line that names the cause, a failing status, and no file: nothing has run."""
        before = set(os.listdir(self.folder))
        result = self.finegrind("record", *arguments, status=status)
        self.wait_for_recorders()
        self.assertGreater(result.returncode, 0)
        self.assertEqual(result.stdout, "")
        self.assertEqual(len(result.stderr.splitlines()), 1, result.stderr)
        self.assertRegex(result.stderr, naming)
        self.assertEqual(set(os.listdir(self.folder)), before)

    def program(self, content):
        (self.folder / "program").write_bytes(content)
        (self.folder / "program").chmod(0o755)
        return "./program"

    def test_missing_program(self):
        self.refused("./absent", naming="absent", status=127)
        self.refused("absent-from-path", naming="absent-from-path", status=127)

    def test_not_executable(self):
        self.write("plain", "#!/bin/sh\n")
        self.refused("./plain", naming="(?i)plain.*(execut|permission)", status=126)

    def test_folder(self):
        self.refused(self.folder, naming=self.folder.name, status=126)

    def test_truncated_program(self):
        for length in (20, 100, 3000, 9000):
            with self.subTest(length):
                self.refused(self.program(ENDING.read_bytes()[:length]), naming="program")

    def test_32_bit_program(self):
        self.write("old.s", ".globl _start; _start: mov $1, %eax; xor %ebx, %ebx; int $0x80\n")
        self.execute("gcc", "-m32", "-nostdlib", "-static", "-o", "old", "old.s")
        self.refused("./old", naming="32-bit")

    def test_foreign_program(self):
        content = bytearray(ENDING.read_bytes())
        content[18] = 243  # e_machine: RISC-V
        self.refused(self.program(content), naming="(?i)x86-64|risc-v|architecture")

    def test_missing_loader(self):
        content = ENDING.read_bytes().replace(b"/lib64/ld-linux", b"/lib64/no-linux")
        self.refused(self.program(content), naming="no-linux")

    def test_missing_interpreter(self):
        self.refused(self.program(b"#!/no/such/shell\n"), naming="/no/such/shell")

    def test_bad_options(self):
        for option in (
            "--no-such-option",
            "--stacks=perhaps",
            "--cpu=z80",
            "--threads=many",
            "--separate-recs=x",
            "--dump-every=-1",
            "--D1=1000,3,64",
            "--LL=8388608,16,7",
            "--I1=0,0,0",
        ):
            with self.subTest(option):
                name = option.partition("=")[0]
                self.refused("--cache-sim=yes", option, "echo", "ran", naming=name, status=2)

    def test_no_program(self):
        self.assertRegex(self.finegrind("record", status=2).stderr, "(?i)program")

    def test_unwritable_output(self):
        self.refused("-o", "absent/out", "echo", "ran", naming="absent/out")
        self.refused("-o", self.folder, "echo", "ran", naming=self.folder.name)
        self.refused("-o", "/proc/out", "echo", "ran", naming="/proc/out")

    def test_unset_variable_in_output_name(self):
        self.refused("-o", "out.%q{NEVER_SET}", "echo", "ran", naming="NEVER_SET")

    def test_full_device(self):
        result = self.finegrind("record", "-q", "-o", "/dev/full", ENDING, status=None)
        self.assertGreater(result.returncode, 0)
        self.assertIn("No space left", result.stderr)
        self.assertTrue(Path("/dev/full").is_char_device())

    def test_full_disk_leaves_no_half_file(self):
        (self.folder / "small").mkdir()
        private = ("unshare", "--map-root-user", "--mount", "sh", "-c")
        mount = "mount -t tmpfs -o size=8k none small"
        if self.execute(*private, mount, status=None).returncode != 0:
            self.skipTest("private mounts are not allowed here")
        script = f'{mount}; "$@"; echo "status $?"; ls -A small'
        result = self.execute(
            *private, script, "sh", FINEGRIND, "record", "-o", "small/out", ENDING
        )
        self.assertRegex(result.stdout, r"\Astatus [1-9]\d*\n\Z")
        self.assertIn("No space left", result.stderr)


class Launching(RecordTest):
    def test_streams_and_status_are_the_programs(self):
        script = "read line; echo $line; echo problem >&2; exit 42"
        result = self.finegrind("record", "-q", "sh", "-c", script, stdin="text\n", status=42)
        self.assertEqual((result.stdout, result.stderr), ("text\n", "problem\n"))

    def test_arguments_after_the_program_are_its_own(self):
        for separator in ((), ("--",)):
            result = self.finegrind(
                "record", "-q", *separator, "printf", "[%s]", "-o", "", "--help"
            )
            self.assertEqual(result.stdout, "[-o][][--help]")

    def test_environment_is_untouched(self):
        # So small a program leaves nothing in the user's cache.
        source = "int puts(char *); int main(int n, char **a, char **e) { while (*e) puts(*e++); }"
        self.execute("musl-gcc", "-static", self.write("env.c", source), "-o", "env")
        for variables in ((), ("B=2", "A=1", "EMPTY=")):
            result = self.execute("env", "-i", *variables, FINEGRIND, "record", "-q", "./env")
            self.assertEqual(tuple(result.stdout.splitlines()), variables)

    def test_preloaded_library_is_profiled(self):
        self.write("hook.c", "__attribute__((constructor)) void hook(void) {}\n")
        self.execute("gcc", "-shared", "-fPIC", "-o", "hook.so", "hook.c")
        profile = self.record(ENDING, env={"LD_PRELOAD": str(self.folder / "hook.so")})
        self.assertEqual(profile.call_count("hook"), 1)

    def test_the_profiles_of_a_scripts_commands_are_whole_when_it_ends(self):
        script = "for i in 1 2 3 4; do /bin/true; done; /usr/bin/python3 -c pass; :"
        record = '"$0" record -q --trace-children=yes -o out.%p sh -c "$1" >log 2>&1'
        done = self.execute("sh", "-c", f"{record}; grep -l ^totals: out.*", FINEGRIND, script)
        self.assertEqual(len([name for name in done.stdout.split() if "exec" not in name]), 6)

    def test_a_childs_lost_profile_fails_the_run(self):
        record = 'mkdir $$; exec "$0" record -q -o %p/out sh -c "(:); :"'
        self.assertIn("cannot write", self.execute("sh", "-c", record, FINEGRIND, status=1).stderr)

    def test_script(self):
        self.write("script", '#!/bin/sh -e\necho "$0 $1"; false; echo never\n').chmod(0o755)
        result = self.finegrind("record", "-q", "./script", "word", status=1)
        self.assertEqual(result.stdout, "./script word\n")

    def test_through_the_loader(self):
        self.assertEqual(self.record("/lib64/ld-linux-x86-64.so.2", ENDING).self_cost("work"), WORK)

    def test_closed_standard_streams(self):
        self.execute(
            "sh", "-c", '"$@" <&- >&- 2>&-', "sh", FINEGRIND, "record", "-o", "out", ENDING
        )
        self.assertEqual(self.load("out").self_cost("work"), WORK)

    def test_limited_address_space(self):
        script = 'ulimit -v 1000000; exec "$@"'
        self.execute("sh", "-c", script, "sh", FINEGRIND, "record", "-o", "out", ENDING)
        self.assertEqual(self.load("out").self_cost("work"), WORK)

    def test_a_higher_limit_leaves_room_for_threads_too(self):
        self.write("crowd.c", CROWD)
        self.execute("gcc", "crowd.c", "-o", "crowd")
        for gigabytes in 4.1, 8.1:
            script = f'ulimit -v {int(gigabytes * (1 << 20))}; exec "$@"'
            self.execute("sh", "-c", script, "sh", FINEGRIND, "record", "-o", "out", "./crowd")

    def test_ordinary_user(self):
        if os.geteuid() != 0:
            self.skipTest("every other test is running as one")
        self.execute("cmake", "--install", BUILD, "--prefix", self.folder)
        self.folder.chmod(0o777)
        as_nobody = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
        shutil.copy(ENDING, self.folder)
        self.execute(*as_nobody, "bin/finegrind", "record", "-o", "out", "./ending")
        self.assertEqual(self.load("out").self_cost("work"), WORK)

    def test_terminal_is_the_programs(self):
        command = f"{FINEGRIND} record -q sh -c 'test -t 0 && test -t 2 && echo seen >/dev/tty'"
        self.assertEqual(self.execute("script", "-qec", command, "/dev/null").stdout, "seen\n")

    def test_cpu_model(self):
        program = PROGRAMS / "subjects" / "cpu_model"
        self.assertIn("i7-4910MQ", self.finegrind("record", program).stdout)
        host = self.finegrind("record", "--cpu=host", program)
        self.assertEqual(host.stdout, self.execute(program).stdout)


class Output(RecordTest):
    def test_default_name_holds_the_programs_pid(self):
        process = self.start([FINEGRIND, "record", "-q", "sh", "-c", "echo $$"])
        self.assertEqual(int(process.communicate(timeout=PATIENCE_SECONDS)[0]), process.pid)
        name = f"callgrind.out.{process.pid}"
        self.assertEqual(os.listdir(self.folder), [name])
        self.assertEqual(self.load(name).header["pid"], str(process.pid))

    def test_name_patterns(self):
        arguments = ("-o", "%q{RANK}.%p.100%%", "sh", "-c", "echo $$")
        pid = self.finegrind("record", *arguments, env={"RANK": "r7"}).stdout.strip()
        self.assertEqual(os.listdir(self.folder), [f"r7.{pid}.100%"])

    def test_pipe(self):
        text = self.finegrind("record", "-q", "-o", "/dev/stdout", ENDING).stdout
        self.assertEqual(self.load(self.write("copy", text)).self_cost("work"), WORK)

    def test_any_command_line_gives_a_readable_file(self):
        profile = self.record("true", "x" * 100_000, "two\nlines\r", os.fsdecode(b"\xff\x1b"))
        self.assertEqual(profile.header["positions"], "instr line")
        self.assertTrue((self.folder / "out").read_bytes().startswith(b"# callgrind format\n"))
        total = profile.total()["Ir"]
        self.assertIn(f"{total:,}", self.execute("callgrind_annotate", "out").stdout)
        self.assertEqual(self.finegrind_json("report", "out")["totals"]["Ir"], total)

    def test_summary(self):
        result = self.finegrind("record", "-o", "named.out", ENDING)
        self.assertEqual(result.stdout, "")
        self.assertIn(f"{self.load('named.out').total()['Ir']:,}", result.stderr)
        self.assertRegex(result.stderr, r"\bwork\b")
        self.assertIn("named.out", result.stderr)
        self.assertNotRegex(result.stderr, "[\x1b\r]")
        self.assertLess(len(result.stderr.splitlines()), 20)

    def test_summary_names_what_lacks_lines_or_symbols(self):
        build_id = re.search(r"Build ID: (\w+)", self.execute("readelf", "-n", ENDING).stdout)[1]
        self.execute("strip", "--strip-debug", "-o", "no_lines", ENDING)
        self.assertRegex(self.finegrind("record", "./no_lines").stderr, r"(?s)no_lines.*-g\b")
        self.execute("strip", "-o", "no_symbols", ENDING)
        summary = self.finegrind("record", "./no_symbols").stderr
        self.assertIn("no_symbols", summary)
        self.assertIn(build_id, summary)

    def test_damaged_debug_information_costs_only_lines(self):
        junk = self.write("junk", "\x7f\x01junk" * 500)
        sections = [f"--update-section=.debug_{name}={junk}" for name in ("info", "line", "abbrev")]
        self.execute("objcopy", *sections, ENDING, "damaged")
        self.assertEqual(self.record("./damaged").self_cost("work"), WORK)

    def test_program_deleted_while_running(self):
        shutil.copy(PROGRAMS / "subjects" / "ending", self.folder / "gone")
        process = self.start([FINEGRIND, "record", "-q", "-o", "out", "./gone", "sleep"])
        self.assertEqual(process.stdout.readline(), "ready\n")
        (self.folder / "gone").unlink()
        process.terminate()
        process.wait(PATIENCE_SECONDS)
        self.wait_for_recorders()
        self.assertEqual(self.load("out").self_cost("work"), WORK)

    def test_names_from_a_perf_map(self):
        result = self.finegrind("record", "-o", "out", PROGRAMS / "subjects" / "named_jit")
        os.unlink(result.stdout.strip())
        profile = self.load("out")
        self.assertEqual(profile.call_count("JS:hot function"), 50)
        self.assertEqual(profile.self_cost("JS:hot function"), 100)

    def test_libraries_at_one_address_keep_their_own_cost(self):
        self.record(PROGRAMS / "guests" / "library_reload")
        rows = self.finegrind_json("report", "out")["functions"]
        calls = {Path(r["object"]).name: r["calls"] for r in rows if r["name"] == "plugin_value"}
        self.assertEqual(calls, {"libplugin1.so": 3, "libplugin2.so": 3})

    def test_client_requests(self):
        last = self.record(PROGRAMS / "subjects" / "requests")
        first = self.load("out.1")
        names = ("zeroed", "dumped", "uncollected", "uninstrumented", "last")
        self.assertEqual([first.self_cost(name) for name in names], [0, spent(200), 0, 0, 0])
        self.assertEqual([last.self_cost(n) for n in names], [0, 0, 0, 0, spent(400) + spent(600)])
        self.assertIn("Trigger: Client Request: first part", (self.folder / "out.1").read_text())


if __name__ == "__main__":
    unittest.main()
