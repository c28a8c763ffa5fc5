"""The text beside a cost is that of the file that ran, or a warning says that it may not be."""

import os
import shutil
import unittest

from support import ProgramTest


class Namesakes(ProgramTest):
    def found(self, recorded, *options):
        """For each recorded path, where it was found and whether that is doubted."""
        self.write("p", "events: Ir\n" + "".join(f"fl={path}\nfn=f{i}\n1 {9 - i}\n" for i, path in enumerate(recorded)))
        return [(file.get("source"), "doubt" in file) for file in self.finegrind_json("annotate", "p", *options)["files"]]

    def checkout(self, *names):
        for name in names:
            os.utime(self.write(name, "text\n"), (1, 1))

    def test_another_files_text_is_not_borrowed(self):
        self.checkout("tree/a/util.c")
        self.assertEqual(self.found(["/build/a/util.c", "/build/b/util.c"], "--source-dir=tree"), [("tree/a/util.c", False), (None, False)])

    def test_a_guess_is_called_one(self):
        self.checkout("tree/lib/util.c", "malloc.c")
        self.assertEqual(self.found(["/a/lib/util.c", "/b/lib/util.c"], "--source-dir=tree"), [("tree/lib/util.c", True)] * 2)
        self.assertEqual(self.found(["./malloc/malloc.c"]), [("malloc.c", True)])
        for form in ("text", "csv"):
            self.assertIn("may be another file", self.finegrind("annotate", "p", f"--format={form}").stdout)
        self.assertEqual(self.found(["/a/lib/util.c"], "--path-map=/a=tree"), [("tree/lib/util.c", False)])

    def test_paths_from_windows(self):
        self.checkout("site/Public/index.php", "site/admin/index.php")
        recorded = [r"C:\www\public\Index.php", r"\\server\www\admin\index.php"]
        self.assertEqual(self.found(recorded, "--source-dir=site"), [("site/Public/index.php", False), ("site/admin/index.php", False)])
        for prefix in (r"C:\www", "c:/www"):
            self.assertEqual(self.found([r"C:\www\admin\index.php"], f"--path-map={prefix}=site"), [("site/admin/index.php", False)])
        self.assertIn("text", self.finegrind("annotate", "p", "site/admin/index.php").stdout)


class Digests(ProgramTest):
    TEXT = "int main(void)\n{\n    return 0;\n}\n"

    def setUp(self):
        super().setUp()
        self.source = self.write("build/m.c", self.TEXT)
        self.execute("cc", "-g", self.source, "-o", "build/m")
        self.finegrind("record", "-q", "--toggle-collect=main", "-o", "p", "build/m")

    def verdict(self, *options):
        [file] = self.finegrind_json("annotate", "p", "main", *options)["files"]
        return file["source"].removeprefix(f"{self.folder}/"), file["stale"], "doubt" in file

    def test_a_copy_is_not_changed_and_an_edit_is(self):
        self.finegrind("merge", "p", "p", "-o", "p")
        self.source.write_bytes(b"\xef\xbb\xbf" + self.TEXT.replace("\n", "\r\n").encode())
        os.utime(self.source, (2**31, 2**31))
        self.assertEqual(self.verdict(), ("build/m.c", False, False))
        self.source.write_text("\n" + self.TEXT)
        os.utime(self.source, (1, 1))
        self.assertEqual(self.verdict(), ("build/m.c", True, True))
        self.assertIn("differs from the file that was recorded", self.finegrind("annotate", "p", "main").stdout)

    def test_the_digest_chooses_among_namesakes(self):
        shutil.rmtree(self.folder / "build")
        self.write("tree/build/m.c", "another file\n")
        self.write("tree/src/m.c", self.TEXT)
        self.assertEqual(self.verdict("--source-dir=tree"), ("tree/src/m.c", False, False))

    def test_a_copied_binary(self):
        os.utime(self.folder / "build/m", (2**31, 2**31))
        self.assertNotIn("Warning", self.finegrind("annotate", "--asm", "p", "main").stdout)
        self.write("p", "".join(line for line in (self.folder / "p").read_text().splitlines(True) if not line.startswith("#:")))
        self.assertIn("is newer than the profile; unless it is a mere copy", self.finegrind("annotate", "--asm", "p", "main").stdout)


if __name__ == "__main__":
    unittest.main()
