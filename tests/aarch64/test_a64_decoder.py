"""The A64 decoder beside binutils' disassembler, on seeded random words."""

import random
import re
import struct
import subprocess
import unittest
from collections import namedtuple

from support import ROOT, ProgramTest

Decoded = namedtuple(
    "Decoded",
    "exact reads writes named changed use base index extension shift pieces piece_bytes offset step"
    " shape predicate element_bytes granules vectors_offset",
)
CONSECUTIVE, REPEATED, BROADCAST, SCATTERED = range(4)
NO_REGISTER = 32
SIZES = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
NO_ACCESS, READ, WRITE, MODIFY = range(4)
FIELDS = (0, 5, 10, 16)
GENERAL = re.compile(r"\b[xw](\d+)\b")
ATOMIC = re.compile(r"cas|swp|(ld|st)(add|clr|eor|set|[su]max|[su]min)")
WRITES_NO_REGISTER = re.compile(
    r"st(?!l?x[rp])|cmp|cmn|tst|ccm|[ct]bn?z|br|blr|ret|msr|sys$|dc|ic|at|tlbi|rmif|setf|wf|cterm"
    r"|ld(add|clr|eor|set|[su]max|[su]min)|swp"
)
# Random words seldom fall in these small groups.
GROUPS = (
    (0x00000000, 0x00000000),
    (0x3F000000, 0x08000000),
    (0xBE000000, 0x0C000000),
    (0xBF9F0000, 0x0C000000),
    (0x3B200000, 0x38200000),
    (0x7F20FC00, 0x1E200000),
    (0xBFE08400, 0x0E000400),
    (0x1F000000, 0x1A000000),
    (0x7FFE8000, 0x5AC00000),
    (0xFE1FF000, 0xD61F0000),
    (0xFFC00000, 0xD5000000),
    (0xFFFFF0FF, 0xD503407F),
    (0x3B200C00, 0x19000400),
    (0xFF200000, 0xD9200000),
    (0xFFFF8C00, 0xF83F8000),
    *[(0x9E000000, 0x84000000)] * 4,
)


def registers(text):
    return {int(number) for number in GENERAL.findall(text)}


def members(mask):
    return {number for number in range(31) if mask >> number & 1}


def in_fields(word, fields):
    return {word >> place & 31 for place in FIELDS if fields >> place & 1} - {31}


class Decoder(ProgramTest):
    def disassemble(self, words):
        (self.folder / "words").write_bytes(struct.pack(f"<{len(words)}I", *words))
        options = ("-Dz", "-b", "binary", "-m", "aarch64", "--no-show-raw-insn")
        lines = self.execute("aarch64-linux-gnu-objdump", *options, "words").stdout.splitlines()
        texts = [line.split("\t", 1)[1].split("//")[0].strip() for line in lines if ":\t" in line]
        self.assertEqual(len(texts), len(words))
        return texts

    def check_registers(self, word, text, decoded, renamed_text):
        mnemonic, _, operands = text.partition("\t")
        self.assertLessEqual(registers(operands), members(decoded.named))
        first = registers(operands.split(",")[0])
        if not WRITES_NO_REGISTER.match(mnemonic) and not operands.startswith("["):
            self.assertLessEqual(first, members(decoded.changed))
        if re.match(r"w?sp,", operands) and not WRITES_NO_REGISTER.match(mnemonic):
            self.assertTrue(decoded.changed >> 31)
        if not decoded.exact:
            return
        sources = operands if re.match(r"movk|bf[ixcm]|cas|pac[id]|aut|xpac", mnemonic) else ""
        if not re.match(r"ldn?p|lda?xp|swp|ld(add|clr|eor|set|[su]max|[su]min)", mnemonic):
            sources += operands.partition(",")[2]
        self.assertLessEqual(registers(sources), in_fields(word, decoded.reads))
        # Nothing but general registers may lie in the fields.
        self.assertEqual(GENERAL.sub("r", renamed_text), GENERAL.sub("r", text))

    def check_access(self, text, decoded):
        mnemonic, _, operands = text.partition("\t")
        address = re.search(r"\[(x\d+|sp)(?:, ([^]]*))?\](!|, #-?\d+)?", operands)
        if not address or re.match("prf|rprf", mnemonic):
            return
        kind = MODIFY if ATOMIC.match(mnemonic) else READ if mnemonic[0] == "l" else WRITE
        base, inside, after = address[1], address[2] or "#0", address[3]
        self.assertEqual(decoded.use, kind)
        self.assertEqual(decoded.base, 31 if base == "sp" else int(base[1:]))
        if inside.startswith("#"):
            self.assertEqual(decoded.offset, int(inside[1:]))
        else:
            self.assertEqual({decoded.index}, registers(inside) or {31})
            self.assertEqual(decoded.shift, int((inside.split("#") + ["0"])[1]))
        if after:
            self.assertTrue(decoded.changed >> decoded.base & 1)
        if not mnemonic.startswith("ldra"):
            step = 0 if not after else decoded.offset if after == "!" else int(after[3:])
            self.assertEqual(decoded.step, step)
        if plain := re.fullmatch(r"(?:ld|st)(?:u?r|n?(p))", mnemonic):
            piece_bytes = SIZES[operands[0]]
            self.assertEqual((decoded.pieces, decoded.piece_bytes), (1 + bool(plain[1]), piece_bytes))

    def check_sve_access(self, text, decoded):
        mnemonic, _, operands = text.partition("\t")
        if mnemonic.startswith("prf"):
            self.assertEqual(decoded.use, NO_ACCESS)
            return
        self.assertEqual(decoded.use, READ if mnemonic[0] == "l" else WRITE)
        data, _, address = operands.partition("[")
        if mnemonic in ("ldr", "str"):
            pieces, repeats, in_memory, element, predicate = 1, "", 1, 8 if data[0] == "p" else 1, NO_REGISTER
        else:
            parts = re.fullmatch(r"(?:ld|st)(?:ff|nf|nt)?(\d)(r[qo]?|)s?(.)", mnemonic)
            pieces, repeats, in_memory = int(parts[1]), parts[2], SIZES[parts[3]]
            element, predicate = SIZES[re.search(r"\.(.)", data)[1]], int(re.search(r"p(\d)", data)[1])
        shape = SCATTERED if re.search(r"z\d", address) else {"": CONSECUTIVE, "r": BROADCAST}.get(repeats, REPEATED)
        piece_bytes = in_memory * (16 // element if shape <= REPEATED else 1)
        self.assertEqual(
            (decoded.shape, decoded.pieces, decoded.piece_bytes, decoded.element_bytes, decoded.predicate),
            (shape, pieces, piece_bytes, element, predicate),
        )
        self.assertEqual(decoded.granules, {"rq": 1, "ro": 2}.get(repeats, 0))
        named = re.findall(r"\b(?:[xz](\d+)|sp|xzr)\b", address)
        base, index = [*(int(number or 31) for number in named), NO_REGISTER][:2]
        extension = 6 if "sxtw" in address else 2 if re.search(r"uxtw|\.s", address) else 3
        if address[0] == "z":
            base, index = NO_REGISTER if index == 31 else index, base
        self.assertEqual((decoded.base, decoded.index), (base, index))
        if index != NO_REGISTER:
            shift = re.search(r"[lw] #(\d)", address)
            self.assertEqual((decoded.extension, decoded.shift), (extension, int(shift[1]) if shift else 0))
        constant = re.search(r", #(-?\d+)", address)
        offsets = (int(constant[1]) if constant else 0, 0)
        self.assertEqual((decoded.offset, decoded.vectors_offset), offsets[:: -1 if "vl" in address else 1])

    def test_random_words(self):
        sources = (ROOT / "tests/aarch64/describe_words.c", *(ROOT / "src/arm").glob("*.c"))
        self.execute("cc", f"-I{ROOT}/src", "-o", "describe", *sources)
        seeded = random.Random(19)
        words = [
            seeded.getrandbits(32) & ~mask | value
            for mask, value in GROUPS
            for _ in range(2000 if mask else 80000)
        ]
        texts = self.disassemble(words)
        with (self.folder / "words").open("rb") as file:
            lines = subprocess.check_output(self.folder / "describe", stdin=file).decode().splitlines()
        # Of an unknown instruction there is only the mnemonic, or not even that.
        answers = [line[8:] if line[0] == "u" else Decoded(*map(int, line.split())) for line in lines]

        def rename(word, decoded):
            for place in () if isinstance(decoded, str) else FIELDS:
                number = word >> place & 31
                if (decoded.reads | decoded.writes) >> place & 1 and number < 30:
                    word ^= 1 << place
            return word

        renamed = self.disassemble(list(map(rename, words, answers)))
        wrong, checked = [], 0
        for word, text, decoded, renamed_text in zip(words, texts, answers, renamed, strict=True):
            if text.startswith(".inst"):
                continue
            checked += 1
            try:
                if isinstance(decoded, str):
                    may_be_nameless = re.search(r"\bzt?[a0]|\{z\d|\.q|^rcw", text)
                    self.assertIn(decoded, (text.split()[0], "") if may_be_nameless else text.split()[:1])
                    continue
                self.check_registers(word, text, decoded, renamed_text)
                is_sve = word & 0x9E000000 == 0x84000000
                (self.check_sve_access if is_sve else self.check_access)(text, decoded)
            except AssertionError as error:
                wrong.append(f"{word:08x} {text}: {str(error).splitlines()[0]}")
        self.assertGreater(checked, 30000)
        self.assertEqual(len(wrong), 0, "\n".join(wrong[:: len(wrong) // 40 + 1]))


if __name__ == "__main__":
    unittest.main()
