"""The man pages and completion scripts that the build writes."""

import re
import unittest

from support import BUILD, ProgramTest

MANUALS = BUILD / "manuals"

# Drives zsh's own completion in a pseudo-terminal, and prints the line as it is afterwards.
ZSH_DRIVER = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload -U compinit; compinit -u -D"
zpty -w shell 'show() { print -r -- "<""<$BUFFER>"">"; zle kill-whole-line }; zle -N show'
zpty -w shell 'bindkey -e; bindkey "^T" show; print set""up'
zpty -r -m shell screen '*setup*'
shift
for line; do
    zpty -w -n shell "$line"$'\t\x14'
    zpty -r -m shell screen '*<<*>>*'
    print -r -- "${${screen##*<<}%%>>*}"
done
zpty -d shell
"""


class Manuals(ProgramTest):
    def test_each_command_has_a_clean_page_with_all_its_options(self):
        commands = re.findall(r"(?m)^  ([a-z]+)  ", self.finegrind("--help").stdout)
        self.assertIn("record", commands)
        overview = self.render("finegrind.1")
        for command in commands:
            with self.subTest(command):
                self.assertIn(f"finegrind-{command}(1)", overview)
                page = self.render(f"finegrind-{command}.1")
                options = re.findall(r"--[\w-]+", self.finegrind(command, "--help").stdout)
                self.assertEqual([option for option in options if option not in page], [])

    def render(self, name):
        result = self.execute("groff", "-man", "-ww", "-Tascii", "-P-cbou", MANUALS / "man1" / name)
        self.assertEqual(result.stderr, "")
        return result.stdout

    def bash(self, *words):
        script = """. "$0"; COMP_WORDS=(finegrind "$@"); COMP_CWORD=$#; _finegrind
            printf '%s\n' "${COMPREPLY[@]}" """
        return self.execute("bash", "-c", script, MANUALS / "bash" / "finegrind", *words).stdout

    def test_bash(self):
        self.write("some file", "")
        self.write("somewhere/inside", "")
        self.assertEqual(self.bash("rec"), "record\n")
        self.assertEqual(self.bash("record", "--toggle"), "--toggle-collect=\n")
        self.assertEqual(self.bash("record", "--cpu", "="), "haswell\nhost\n")
        self.assertEqual(self.bash("record", "-o", "out", "--threads", "=", "s"), "serial\n")
        self.assertEqual(self.bash("record", "--sysroot", "=", "some"), "somewhere\n")
        self.assertEqual(self.bash("record", "-o", "some "), "some file\n")
        self.assertIn("groff\n", self.bash("record", "--cpu", "=", "host", "grof"))
        self.assertEqual(self.bash("record", "./program", "--toggle"), "\n")
        self.assertEqual(self.bash("report", "some "), "some file\n")

    def test_zsh(self):
        self.write("some.out", "")
        lines = {
            "finegrind rec": "finegrind record ",
            "finegrind record --toggle": "finegrind record --toggle-collect=",
            "finegrind record --cpu=ho": "finegrind record --cpu=host ",
            "finegrind report som": "finegrind report some.out ",
        }
        result = self.execute("zsh", "-fc", ZSH_DRIVER, "zsh", MANUALS / "zsh", *lines)
        self.assertEqual(result.stdout.splitlines(), list(lines.values()))


if __name__ == "__main__":
    unittest.main()
