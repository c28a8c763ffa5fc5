"""Finding debug files and twins, and surviving damaged ones."""

import http.server
import lzma
import random
import shutil
import threading
import unittest

from callgrind_file import Profile
from support import VALGRIND
from symbolizing import FIXTURES, SymbolsTest


class DebugFiles(SymbolsTest):
    def setUp(self):
        super().setUp()
        self.whole = self.compile_shapes("whole")
        self.code = [address for code in self.symbols(self.whole).values() for address in code]
        self.expected = self.places(self.whole, self.code)
        self.expected_inlined = self.inlined()
        self.execute("strip", "whole", "-o", "app")
        self.app = self.folder / "app"

    def split_off(self, name, *options):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        self.execute("objcopy", "--only-keep-debug", *options, "whole", name)

    def assert_named(self, program, *options, env=None):
        self.assertEqual(self.places(program, self.code, *options, env=env), self.expected)
        self.assertEqual(self.inlined(), self.expected_inlined)

    def test_by_build_id_name_or_content_and_compressed(self):
        build_id = self.build_id(self.whole)
        by_id = f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
        cases = (
            ("--debug-dir=a", f"a/{by_id}", "zlib"),
            ("--sysroot=b", f"b/usr/lib/debug/{by_id}", "zstd"),
            ("--debug-dir=c", "c/app.debug", "zlib-gnu"),
            ("--debug-dir=d", "d/deep/down/any-name", "none"),
        )
        self.assertEqual(
            {file for _, file, _ in self.places(self.app, self.code).values()}, {"???"}
        )
        for option, path, compression in cases:
            with self.subTest(path):
                self.split_off(path, f"--compress-debug-sections={compression}")
                self.assert_named(self.app, option)

    def test_the_advice_for_a_system_file_names_its_debug_package(self):
        for program, package in (("/usr/bin/sort", "coreutils"), ("/usr/bin/bzip2", "bzip2")):
            result = self.finegrind("symbolize", self.write_unnamed(program, [1]), "-o", "named")
            self.assertIn(f"({package}-dbgsym)", result.stderr)

    def test_by_debug_link_with_its_checksum(self):
        self.execute("objcopy", "--remove-section=.note.gnu.build-id", "whole")
        self.split_off(".debug/linked")
        self.execute("objcopy", "--strip-all", "--add-gnu-debuglink=.debug/linked", "whole", "app")
        self.assert_named(self.app)
        with (self.folder / ".debug/linked").open("ab") as file:
            file.write(b"changed")
        result = self.finegrind("symbolize", "unnamed", "-o", "refused", status=1)
        self.assertIn("is from another build", result.stderr)

    def test_symbols_packed_into_the_stripped_file(self):
        self.split_off("mini")
        self.execute("strip", "--strip-debug", "mini")
        (self.folder / "mini.xz").write_bytes(lzma.compress((self.folder / "mini").read_bytes()))
        self.execute("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "app")
        expected = {address: (place[0], "???", 0) for address, place in self.expected.items()}
        self.assertEqual(self.places(self.app, self.code), expected)

    def test_a_boards_files_below_a_sysroot(self):
        (self.folder / "board/opt").mkdir(parents=True)
        shutil.copy(self.whole, self.folder / "board/opt/on-board")
        self.assert_named("/opt/on-board", "--sysroot=board")

    def test_entries_that_dwz_moved_to_a_shared_file(self):
        for name in ("one", "two"):
            shutil.copy(self.whole, self.folder / name)
        self.execute("dwz", "-m", "common", "-M", "/usr/lib/debug/.dwz/common", "one", "two")
        (self.folder / "root/usr/lib/debug/.dwz").mkdir(parents=True)
        compress = "--compress-debug-sections=zlib"
        self.execute("objcopy", compress, "common", "root/usr/lib/debug/.dwz/common")
        self.assert_named(self.folder / "one", "--sysroot=root")

    def test_debuginfod_is_asked_only_when_configured(self):
        wanted, contents, asked = (
            f"/buildid/{self.build_id(self.whole)}/debuginfo",
            self.whole.read_bytes(),
            [],
        )

        class Server(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_response(200 if self.path == wanted else 404)
                self.end_headers()
                self.wfile.write(contents if self.path == wanted else b"")

            def log_message(self, *_):
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Server)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        env = {"DEBUGINFOD_CACHE_PATH": str(self.folder / "cache"), "no_proxy": "127.0.0.1"}
        self.assertNotEqual(self.places(self.app, self.code, env=env), self.expected)
        env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
        self.assert_named(self.app, env=env)
        self.assertEqual(asked, [wanted])

    def test_a_twin_from_another_build_is_refused(self):
        (self.folder / "twins").mkdir()
        self.compile_shapes("twins/app", "-O1")
        unnamed = self.write_unnamed(self.app, self.code)
        result = self.finegrind("symbolize", unnamed, "--debug-dir=twins", "-o", "out", status=1)
        self.assertRegex(
            result.stderr, rf"twins/app is from another build.*{self.build_id(self.app)}"
        )
        self.assertFalse((self.folder / "out").exists())
        result = self.finegrind("report", unnamed, "--debug-dir=twins")
        self.assertIn("is from another build", result.stderr)
        self.assertNotIn("main", result.stdout)

    def test_callgrinds_stripped_profile_becomes_its_unstripped_one(self):
        def record(name):
            options = ["--tool=callgrind", "--dump-instr=yes", f"--callgrind-out-file={name}"]
            self.execute(VALGRIND, *options, self.app)

        def own_rows(name):
            profile = Profile(self.folder / name)
            own = {f for f in profile.functions() if "total" in f or f == "main"}
            calls = {(c.source, c.target, c.count) for c in profile.calls if c.target in own}
            return {p: cost for p, cost in profile.costs.items() if p.function in own}, calls

        record("stripped")
        (self.folder / "twins").mkdir()
        shutil.copy(self.whole, self.folder / "twins")
        self.finegrind("symbolize", "stripped", "--debug-dir=twins", "-o", "named")
        shutil.copy(self.whole, self.app)
        record("unstripped")
        self.assertEqual(len(own_rows("unstripped")[1]), 3)
        self.assertEqual(own_rows("named"), own_rows("unstripped"))

    def test_a_stripped_recording_becomes_the_unstripped_one(self):
        def own_stacks(name):
            lines = self.finegrind("convert", name, "--to=folded").stdout.splitlines()
            return sorted(line for line in lines if ";main" in line)

        def own_rows(name):
            rows = self.finegrind_json("report", name)["functions"]
            return [row for row in rows if row["file"].startswith(str(FIXTURES))]

        result = self.finegrind("record", "-o", "stripped", self.app)
        self.assertNotIn(";main", self.finegrind("convert", "stripped", "--to=folded").stdout)
        (self.folder / "twins").mkdir()
        shutil.copy(self.whole, self.folder / "twins")
        self.finegrind("symbolize", "stripped", "--debug-dir=twins", "-o", "named")
        shutil.copy(self.whole, self.app)
        self.assertEqual(
            self.finegrind("record", "-o", "unstripped", self.app).stdout, result.stdout
        )
        self.assertIn("geometry::area(int)", [row["name"] for row in own_rows("unstripped")])
        self.assertEqual(own_rows("named"), own_rows("unstripped"))
        self.assertEqual(own_stacks("named"), own_stacks("unstripped"))

        self.compile_shapes("app", "-O1")
        result = self.finegrind("symbolize", "stripped", "-o", "refused", status=1)
        self.assertIn(f"{self.app} is from another build", result.stderr)

    def test_damage_costs_names_but_never_the_run(self):
        generator = random.Random(1)
        self.execute("objcopy", "--compress-debug-sections=zlib", "whole", "packed")
        for attempt in range(120):
            contents = bytearray(
                (self.folder / ("packed" if attempt % 4 == 0 else "whole")).read_bytes()
            )
            for _ in range(generator.choice((1, 10, 100))):
                contents[generator.randrange(len(contents))] = generator.choice(
                    (0, 1, 0x7F, 0x80, 0xFF)
                )
            if attempt % 10 == 0:
                del contents[generator.randrange(len(contents)) :]
            self.app.write_bytes(contents)
            self.assertEqual(len(self.places(self.app, self.code)), len(self.code), attempt)


if __name__ == "__main__":
    unittest.main()
