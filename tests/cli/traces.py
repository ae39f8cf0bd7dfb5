"""Writes Accel-Sim traces for tests, and makes random ones whose true paths are known."""

import random

ALL = 0xFFFFFFFF
GLOBAL, SHARED, LOCAL = 0x7F0000000000, 0x7F1000000000, 0x7F1102000000


def trace_text(blocks, version="3", line_numbers=False, **header):
    """Each block is a list of warps, and each warp a list of lines as version 3 has them."""
    keys = {
        "kernel name": "_Z6kernelPf",
        "kernel id": 1,
        "grid dim": f"({len(blocks)},1,1)",
        "block dim": f"({32 * len(blocks[0])},1,1)",
        "shmem": 0,
        "nregs": 32,
        "binary version": 70,
        "cuda stream id": 0,
        "shmem base_addr": f"0x{SHARED:016x}",
        "local mem base_addr": f"0x{LOCAL:016x}",
        "accelsim tracer version": version,
        "enable lineinfo": int(line_numbers),
    }
    keys.update({key.replace("_", " "): value for key, value in header.items()})
    lines = [f"-{key} = {value}" for key, value in keys.items()] + ["", "#traces format = ..."]
    for number, block in enumerate(blocks):
        lines += ["", "#BEGIN_TB", "", f"thread block = {number},0,0"]
        for index, warp in enumerate(block):
            lines += ["", f"warp = {index}", f"insts = {len(warp)}"]
            for place, line in enumerate(warp):
                prefix = f"{number} 0 0 {index} " if float(version) < 3 else ""
                prefix += f"{100 + place} " if line_numbers else ""
                lines.append(prefix + line + (" 0 " if version == "5" else " "))
        lines += ["", "#END_TB"]
    return "\n".join(lines) + "\n"


def straight(*instructions):
    """A whole warp runs each of these, and then exits."""
    texts = [*instructions, "0 EXIT 0 0"]
    return [f"{16 * pc:04x} ffffffff {text}" for pc, text in enumerate(texts)]


class RandomKernel:
    """Nested branches, loops, calls and early exits, run as Volta would, or with SSY as Pascal."""

    def __init__(self, seed, volta=True):
        self.random = random.Random(seed)
        self.volta = volta
        self.pc = 0
        self.lines = []
        self.instructions = self.lanes = self.sectors = 0
        self.subroutine = []
        self.body = [self.statement(3, True) for _ in range(6)] + [self.place("0 EXIT 0 0")]
        self.pc += 64
        self.subroutine += [self.simple(), self.simple(), self.place("1 R20 RET.REL.NODEC 0 0")]

    def place(self, text, guarded=False):
        self.pc += 16
        return ("step", self.pc - 16, text, guarded)

    def simple(self):
        a, b, c = (f"R{2 * self.random.randrange(1, 7)}" for _ in range(3))
        texts = [f"1 {a} FFMA 2 {b} {c} 0", f"1 {a} MUFU.RCP 1 {b} 0", f"1 {a} DADD 2 {b} {c} 0"]
        texts += [f"1 {a} LDG.E 1 {b} 4", f"0 STG.E 2 {a} {b} 4", f"0 STG.E 2 {a} {b} 4"]
        texts += [f"0 SHFL.BFLY 2 {a} {b} 0"]
        return self.place(self.random.choice(texts), self.random.random() < 0.3)

    def statements(self, depth):
        return [self.statement(depth - 1, False) for _ in range(self.random.randrange(1, 4))]

    def statement(self, depth, outermost):
        kinds = ["simple", "simple", "call"] + ["if", "else", "loop"] * (depth > 0)
        kind = self.random.choice(kinds + ["barrier", "exit"] * outermost)
        if kind == "simple":
            return self.simple()
        if kind == "barrier":
            return self.place("0 BAR.SYNC 0 0")
        if kind == "exit":
            return self.place("0 EXIT 0 0", True)
        if kind == "call":
            return ("call", self.place("0 CALL.REL.NOINC 0 0"))
        opening = self.place("0 BSSY 0 0" if self.volta else "0 SSY 0 0")
        if kind == "loop":
            parts = [[*self.statements(depth), self.place("1 R0 IADD3 1 R0 0")]]
            parts += [self.place("0 BRA 0 0")]
        else:
            parts = [self.place("0 BRA 0 0"), self.statements(depth)]
        if kind == "else":
            parts += [self.place("0 BRA 0 0" if self.volta else "0 SYNC 0 0")]
            parts += [self.statements(depth)]
        return (kind, opening, self.place("0 BSYNC 0 0" if self.volta else "0 SYNC 0 0"), *parts)

    def some(self, lanes):
        return lanes & self.random.choice([0, ALL, *(self.random.getrandbits(32) for _ in "ab")])

    def issue(self, step, lanes, mask):
        _, pc, text, _ = step
        if "DG" in text or "TG" in text:  # each lane has a sector that nothing else uses
            text += f" 1 0x{GLOBAL + 1024 * self.instructions:x} 32"
            self.sectors += mask.bit_count()
        self.lines.append(f"{pc:04x} {mask:08x} {text}")
        self.instructions += 1
        self.lanes += lanes.bit_count()

    def run(self, statements, lanes):
        for statement in statements:
            if not lanes:
                return
            if statement[0] == "step":
                mask = self.some(lanes) if statement[3] else lanes
                self.issue(statement, lanes, mask)
                lanes &= ~mask if "EXIT" in statement[2] else ALL
            elif statement[0] == "call":
                self.run([statement[1], *self.subroutine], lanes)
            else:
                self.run([statement[1]], lanes)
                getattr(self, f"run_{statement[0]}")(lanes, *statement[2:])

    def run_if(self, lanes, closing, branch, body):
        taken = self.some(lanes)
        self.issue(branch, lanes, taken)
        self.run([*body, closing], lanes & ~taken)
        self.run([closing], taken)

    def run_else(self, lanes, closing, branch, body, jump, other):
        taken = self.some(lanes)
        self.issue(branch, lanes, taken)
        paths = [
            ([*body, jump] + [closing] * self.volta, lanes & ~taken),
            ([*other, closing], taken),
        ]
        for path in self.random.sample(paths, 2):
            self.run(*path)

    def run_loop(self, lanes, closing, body, branch):
        left = []
        while lanes:
            self.run(body, lanes)
            taken = self.some(lanes) if len(left) < 2 else 0
            self.issue(branch, lanes, taken)
            left.append(lanes & ~taken)
            lanes = taken
        for each in left:
            self.run([closing], each)

    def warp(self):
        self.lines = []
        self.run(self.body, ALL)
        return self.lines
