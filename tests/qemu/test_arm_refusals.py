"""What keeps an ARM program from being recorded is named, with its cure, before it starts."""

import os
import shutil
import unittest

from callgrind_file import Profile
from cross import AARCH64, ARMHF, SOURCES
from support import BUILD, ProgramTest


class Refusals(ProgramTest):
    def setUp(self):
        super().setUp()
        self.program = AARCH64.build(self.folder, "life.c", "-O0")

    def refused(self, options, status, *phrases, **more):
        arguments = ("record", "-o", "out", *options, self.program, "status")
        result = self.finegrind(*arguments, status=status, **more)
        self.assertEqual(result.stdout, "")
        self.assertEqual(result.stderr.count("\n"), 1, result.stderr)
        self.assertFalse((self.folder / "out").exists())
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)

    def mock_qemu(self, message):
        path = self.write("mock-qemu", f'#!/bin/sh\necho "{message}" >&2\nexit 1\n')
        path.chmod(0o755)
        return f"--qemu={path}"

    def test_qemu(self):
        self.refused([], 1, "qemu-aarch64", "install qemu-user", env={"PATH": "/nowhere"})
        self.refused(["--qemu=./absent"], 1, "./absent", "give the path")
        self.refused(ARMHF.qemu_options or ["--qemu=qemu-arm"], 1, "use qemu-aarch64")
        broken = self.mock_qemu("out of order")
        self.refused([broken], 1, "cannot run AArch64 programs", "out of order", "check --qemu")

    def test_qemu_for_the_plugin(self):
        self.program = ARMHF.build(self.folder, "life.c", "-O0")
        static = self.mock_qemu("qemu: unknown option 'plugin'")
        self.refused([static], 1, "cannot load plugins", "unknown option", "dynamically linked")
        newer = self.mock_qemu("plugin requires API version 2, but this QEMU supports only 8")
        self.refused([newer], 1, "plugin API", "7.2 to 11.1")
        self.refused([self.mock_qemu("finegrind plugin 8 aarch64")], 1, "plugin API")

    def test_qemu_11_is_no_obstacle(self):
        self.execute("cc", "-rdynamic", "-o", "qemu", SOURCES.parent / "mock_qemu_11.c")
        self.finegrind("record", "-o", "out", "--qemu=./qemu", self.program, status=7)
        self.assertEqual(Profile(self.folder / "out").total()["Ir"], 3)

    def test_loader(self):
        loader = self.folder / "root" / "lib" / "ld-linux-aarch64.so.1"
        loader.parent.mkdir(parents=True)
        self.refused(["--sysroot=root"], 127, "/lib/ld-linux-aarch64.so.1", "--sysroot", "-static")
        loader.symlink_to("/lib/only-on-the-board.so")
        self.refused(["--sysroot=root"], 127, "make the sysroot's links relative")
        loader.unlink()
        shutil.copy(ARMHF.glibc / "lib" / "ld-linux-armhf.so.3", loader)
        self.refused(["--sysroot=root"], 127, "is for arm, and the program for aarch64")

    def test_options(self):
        self.refused(AARCH64.qemu_options, 1, "cortex-z9", "QEMU_CPU", env={"QEMU_CPU": "cortex-z9"})
        self.refused(["--repeatable"], 1, "cortex-z9", "QEMU_CPU", env={"QEMU_CPU": "cortex-z9"})
        self.program = ARMHF.build(self.folder, "life.c", "-O0")
        self.refused(["--repeatable"], 2, "--repeatable", "leave it out")
        self.refused(["--cycles"], 2, "--cycles", "leave it out")
        self.refused(["--threads=serial"], 2, "--threads=serial", "leave it out")
        self.refused(["--cpu=host"], 2, "--cpu=host", "32-bit")

    def test_damaged_program(self):
        os.truncate(self.program, 1000)
        self.refused([], 126, "cut short")

    def test_odd_paths_are_no_obstacle(self):
        home = self.folder / "a b,c:d"
        for part in ("bin/finegrind", "libexec/finegrind/qemu-plugin.so"):
            (home / part).parent.mkdir(parents=True)
            shutil.copy(BUILD / part, home / part)
        (home / "root").symlink_to(AARCH64.glibc)
        shutil.copy(self.program, self.folder / "-x, y")
        sysroots = ("--sysroot=.", f"--sysroot={home / 'root'}")
        record = (home / "bin" / "finegrind", "record", "-o", "out", *sysroots, *AARCH64.qemu_options)
        self.assertEqual(self.execute(*record, "./-x, y", "status", status=7).stdout, "./-x, y clean\n")


if __name__ == "__main__":
    unittest.main()
