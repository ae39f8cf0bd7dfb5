"""simtlab debug, driven by scripts and through a terminal."""

import csv
import os
import pty
import re
import select
import signal
import subprocess
import termios

from harness import ROOT, SAXPY_PTX, SIMTLAB, Case, program

HEAD = ".version 9.0\n.target sm_75\n.address_size 64\n"
AS_WRITTEN = ["--set", "compile.optimise=false"]

# Lanes 0 to 15 go inside, and there the odd ones part from the even.
NESTED = """.visible .entry nested(.param .u64 out)
{
    .reg .pred %high, %odd;
    .reg .u32 %t, %v, %bit;
    .reg .u64 %p;
    mov.u32 %t, %tid.x;
    mad.lo.u32 %v, %t, 3, -7;
    setp.ge.u32 %high, %t, 16;    // compare
    @%high bra HIGH;              // outer
    and.b32 %bit, %t, 1;
    setp.ne.u32 %odd, %bit, 0;
    @%odd bra ODD;
    add.u32 %v, %v, 100;          // even
    bra INNER;
ODD:
    add.u32 %v, %v, 200;          // odd
INNER:
    xor.b32 %v, %v, 1;            // inner
    bra JOIN;
HIGH:
    add.u32 %v, %v, 300;          // high
JOIN:
    ld.param.u64 %p, [out];       // parameter
    mad.wide.u32 %p, %t, 4, %p;
    st.global.u32 [%p], %v;       // store
    ret;
}
"""

# Warp 1 sleeps on its way to the barrier.
STAGED = """.visible .entry staged(.param .u64 data, .param .u32 stride)
{
    .shared .u32 tile[64];
    .local .u32 own[2];
    .reg .pred %late;
    .reg .u32 %t, %s, %v, %w, %stride;
    .reg .u64 %p;
    mov.u32 %t, %tid.x;
    mov.u32 %s, tile;
    mad.lo.u32 %s, %t, 4, %s;
    mul.lo.u32 %v, %t, %t;
    st.shared.u32 [%s], %v;
    st.local.u32 [own+4], %v;
    setp.ge.u32 %late, %t, 32;
    @%late nanosleep.u32 1000;
    bar.sync 3;                   // barrier
    ld.param.u64 %p, [data];
    ld.param.u32 %stride, [stride];
    mad.wide.u32 %p, %t, %stride, %p;
    ld.global.u32 %w, [%p];       // load
    mad.lo.u32 %w, %w, %t, %v;    // use
    st.global.u32 [%p], %w;       // store
    ret;
}
"""

SAXPY = [SAXPY_PTX, "--grid", "1", "--block", "8", "--arg", "8", "--arg", "2.5"]
SAXPY += ["--arg", "f32[8]=iota", "--arg", "f32[8]=1", "--print", "3"]
EVERYTHING = ["info " + topic for topic in "stack scoreboard collectors requests warps".split()]
EVERYTHING += ["info barriers", "info counters", "info registers", "why", "where", "list"]
DEBUGGED = program("debugged")


def line_of(text, mark):
    return 1 + [line.endswith("// " + mark) for line in text.split("\n")].index(True)


def source_line(mark):
    return line_of((ROOT / "tests/programs/debugged.cu").read_text(), mark)


class Session(Case):
    def debug(self, commands, *arguments, status=0):
        """Returns what each command printed."""
        words = [word for command in commands for word in ("-ex", command)]
        self.simtlab("debug", "--quiet", "--batch", *words, *arguments, status=status)
        replies = [part.partition("\n")[2] for part in self.err.split("(simtlab) ")[1:]]
        self.assertEqual(len(replies), len(commands), self.err)
        return replies

    def kernel(self, text, *arguments):
        self.text = HEAD + text
        (self.folder / "k.ptx").write_text(self.text)
        return ["k.ptx", *arguments]

    def nested(self, grid=1):
        shape = ["--grid", grid, "--block", "32", "--arg", "u32[32]"]
        return [*AS_WRITTEN, *self.kernel(NESTED, *shape)]

    def staged(self, stride=4, grid=1):
        shape = ["--grid", grid, "--block", "64"]
        return self.kernel(STAGED, *shape, "--arg", "u32[2048]=iota", "--arg", stride)

    def line(self, mark):
        return line_of(self.text, mark)

    def cycle(self, reply):
        return int(re.search(r"cycle (\d+)", reply)[1])

    def operands(self, reply):
        """The registers of the instruction that a stop shows."""
        return re.findall(r"\b[rp]\d+\b", re.search(r"=> +\d+ +(.*)", reply)[1])

    def lanes(self, reply):
        rows = re.findall(r"^  lane +\d+:(.*)", reply, re.M)
        return " ".join(rows).split()

    def words(self, reply):
        return [word for row in reply.splitlines() for word in row.split()[1:]]

    def paths(self, reply):
        """State, lanes and line."""
        rows = re.findall(r"^(\w+) +(0x\w+) .*k\.ptx:(\d+)", reply, re.M)
        return [(state, int(lanes, 16), int(line)) for state, lanes, line in rows]


class Values(Session):
    def test_registers_are_as_they_were_before_the_instruction(self):
        target = self.nested()
        where = [f"break {self.line('outer')}", f"break {self.line('inner')}", "run", "continue"]
        stops = self.debug(where, *target)
        (high,) = self.operands(stops[2])
        value = self.operands(stops[3])[1]
        commands = [f"print ${high}", f"p {value}", f"p/x ${value}", "lane 2"]
        commands += [f"info registers {value} {high}", "continue", f"p/u {value}"]
        replies = self.debug(where[:3] + commands, *target)[3:]
        self.assertEqual(self.lanes(replies[0]), ["0"] * 16 + ["1"] * 16)
        self.assertEqual(self.lanes(replies[1]), [str(3 * t - 7) for t in range(32)])
        self.assertEqual(self.lanes(replies[2])[:4:3], ["0xfffffff9", "0x00000002"])
        self.assertRegex(replies[4], rf"{value} +0xffffffff +-1 ")
        self.assertRegex(replies[4], rf"{high} +false +true in lanes 0xffff0000")
        added = [3 * t - 7 + (200 if t % 2 else 100) for t in range(16)]
        self.assertEqual(self.lanes(replies[6])[:16], [str(v) for v in added])

    def test_floats_and_global_memory(self):
        commands = ["break 30", "run", "x/8f param[16]", "p/f param[4]", "x/2xw param[8] + 2*4"]
        commands += ["cycle 3", "x/8f param[16]", "continue"]
        replies = self.debug(commands, *SAXPY)
        self.assertEqual(self.words(replies[2]), ["1"] * 8)
        self.assertEqual(replies[3], "param[4] = 2.5\n")
        self.assertEqual(self.words(replies[4]), ["0x40000000", "0x40400000"])
        self.assertEqual(self.words(replies[6]), [f"{2.5 * i + 1:g}" for i in range(8)])
        self.assertEqual([float(v) for v in self.out.split()], [2.5 * i + 1 for i in range(8)])

    def test_shared_and_local_memory(self):
        target = self.staged()
        commands = [f"break {self.line('load')} thread 37", "run", "x/3d shared 4 * $tid.x"]
        commands += ["x/2d local 0", "thread 5", "x/d local 4", "x/2d shared 252"]
        replies = self.debug(commands, *target, status=125)
        self.assertIn("warp 1 lane 5, thread (37,0,0)", replies[1])
        self.assertEqual(self.words(replies[2]), ["1369", "1444", "1521"])
        self.assertEqual(self.words(replies[3])[1], "1369")
        self.assertEqual(self.words(replies[5]), ["25"])
        self.assertEqual(replies[6], "error: 0x100 is beyond the 256 bytes of shared memory\n")


class Hardware(Session):
    def at_inner_sides(self, model):
        target = self.nested()
        commands = [f"break {self.line(side)}" for side in ("even", "odd")]
        commands += ["run", "info stack", "continue", "info stack"]
        replies = self.debug(commands, *target, "--set", f"divergence.model={model}")
        return replies[3], replies[5]

    def test_stack_at_a_nested_branch(self):
        first, second = map(self.paths, self.at_inner_sides("stack"))
        sides = {0x5555: self.line("even"), 0xAAAA: self.line("odd")}
        one = first[0][1]
        other = 0xFFFF & ~one
        self.assertEqual(
            first[:3],
            [
                ("running", one, sides[one]),
                ("queued", other, sides[other]),
                ("reconverging", 0xFFFF, self.line("inner")),
            ],
        )
        self.assertEqual(first[-1], ("reconverging", 0xFFFFFFFF, self.line("parameter")))
        self.assertEqual(second, [("running", other, sides[other])] + first[2:])

    def test_convergence_barriers_at_a_nested_branch(self):
        first, second = self.at_inner_sides("barriers")
        one = self.paths(first)[0][1]
        self.assertIn(one, (0x5555, 0xAAAA))
        self.assertIn(("reconverging", 0, self.line("inner")), self.paths(first))
        self.assertIn("convergence barrier, which awaits 0x0000ffff", first)
        self.assertIn(("reconverging", one, self.line("inner")), self.paths(second))
        self.assertIn(f"convergence barrier, which awaits 0x{0xFFFF & ~one:08x}", second)

    def test_scoreboard_and_reason_during_a_load(self):
        target = self.staged()
        commands = [f"tbreak {self.line('load')}", "run", "cycle 50", "info scoreboard", "why"]
        commands += ["stepi 1", "info scoreboard"]
        fixed = ["--set", "memory.model=fixed", "--set", "memory.latency=200"]
        for policy in ("scoreboard", "entries"):
            replies = self.debug(commands, *target, *fixed, "--set", f"issue.dependencies={policy}")
            issued = self.cycle(replies[1])
            loaded = self.operands(replies[1])[0]
            load = rf"from pc \d+ \(ld.global.u32 {loaded}, .*\), due in cycle {issued + 200}\n"
            self.assertEqual(self.cycle(replies[2]), issued + 50)
            self.assertRegex(replies[3], rf"\A{loaded} +lanes 0xffffffff  {load}\Z")
            self.assertRegex(
                replies[4], rf"k.ptx:{self.line('use')}; memory: needs {loaded} {load}"
            )
            self.assertEqual(self.cycle(replies[5]), issued + 200 + 4)  # int.latency
            self.assertIn("No register", replies[6])

    def test_requests_of_a_load_with_a_line_for_each_lane(self):
        target = self.staged(stride=128)
        commands = [f"break {self.line('load')} warp 0", "run", "p/x param[0]", "cycle 10"]
        replies = self.debug([*commands, "info requests"], *target, "--set", "l1.pending=4")
        base = int(replies[2].split()[-1], 16)
        self.assertIn("Load/store queue: 2 of 16", replies[4])
        self.assertRegex(replies[4], "4 of 32 transactions sent; blocked, as .* table is full")
        self.assertIn("L1 MSHRs: 4 of 4", replies[4])
        for pattern in (r"^  (0x\w+), sectors 0x1, for pc", r"^  read (0x\w+), sectors 0x1: "):
            found = sorted(int(a, 16) for a in re.findall(pattern, replies[4], re.M))
            self.assertEqual(found, [base + 128 * i for i in range(4)])

    def test_a_collector_is_held_while_one_bank_reads_three_registers(self):
        target = self.staged()
        commands = [f"break {self.line('use')} warp 0", "run", "cycle", "info collectors"]
        one_port = ["--set", "regfile.banks=1", "--set", "regfile.ports=1"]
        replies = self.debug([*commands, "cycle 2", "info collectors"], *target, *one_port)
        issued = self.cycle(replies[1])
        held = rf"scheduler 0 unit 0: busy until cycle {issued + 3}, with pc \d+ \(mad.lo.u32 .*"
        self.assertRegex(
            replies[3], held + rf"warp 0 since cycle {issued}(; r\d+ in bank 0){{3}}\n"
        )
        self.assertIn("scheduler 0 unit 0: free\n", replies[5])

    def test_a_barrier_names_the_warp_that_it_lacks(self):
        target = self.staged()
        commands = [f"break {self.line('barrier')} warp 0", "run", "cycle 100", "info warps"]
        replies = self.debug([*commands, "info barriers"], *target)
        barrier = "barrier 3, which has 1 of its 2 warps and lacks 1"
        self.assertRegex(replies[3], f"warp 0: .*barrier: waits at {barrier}\n")
        self.assertRegex(replies[3], r"warp 1: .*sleep: sleeps until cycle \d+\n")
        self.assertEqual(replies[4], barrier + "; waiting: 0\n")


class Stops(Session):
    def test_each_stop_is_in_the_cycle_that_a_plain_run_issues_in(self):
        target = self.staged(grid=3)
        self.simtlab("run", "--trace-instructions", "trace.csv", *target)
        with open(self.folder / "trace.csv") as file:
            rows = [row for row in csv.DictReader(list(file)[1:]) if row["pc"] == "9"]
        replies = self.debug(["break *9", "run", *["c"] * 5, "info b", "c"], *target)
        stops = [(self.cycle(r), int(re.search(r"on core (\d+)", r)[1])) for r in replies[1:7]]
        self.assertEqual(stops, sorted((int(row["cycle"]), int(row["core"])) for row in rows))
        self.assertRegex(replies[7], r" 1 +6  pc 9 of staged")
        self.assertEqual(replies[8], "The program has ended\n")

    def test_an_area_is_shown_though_it_is_no_sum(self):
        name, value = self.debug(["info counters area.registers"], *SAXPY)[0].split()
        self.assertEqual(name, "area.registers")
        self.assertGreater(int(value), 0)

    def test_cycles_while_nothing_happens(self):
        commands = ["break cycle 700", "run", "cycle 5", "", "info counters cycles stall.launch"]
        replies = self.debug(commands, *SAXPY)
        self.assertEqual([self.cycle(reply) for reply in replies[1:4]], [700, 705, 710])
        self.assertEqual(replies[4].split(), ["cycles", "710", "stall.launch", str(710 * 80 * 4)])

    def test_managing_breakpoints(self):
        target = self.nested(grid=4)
        commands = ["break nested", f"b k.ptx:{self.line('store')}", "b *1", "disable 3"]
        commands += ["ignore 2 2", "r", "c", "delete 2", "info breakpoints", "c"]
        replies = self.debug(commands, *target)
        self.assertIn("Breakpoint 1,", replies[5])
        self.assertIn("Breakpoint 2,", replies[6])
        self.assertIn("block (2,0,0)", replies[6])
        self.assertRegex(replies[8], r"1 +1  kernel nested\n +3 +0  pc 1 of nested \(disabled\)\n")
        self.assertEqual(replies[9], "The program has ended\n")

    def test_stepping_lines_follows_one_thread(self):
        target = self.nested()
        commands = [f"break {self.line('outer')}", "run", "thread 3", "step 4", "s", "s 2"]
        replies = self.debug(commands, *target)
        lines = [int(re.search(r"k\.ptx:(\d+)", reply)[1]) for reply in replies[3:]]
        self.assertEqual(lines, [self.line(mark) for mark in ("odd", "inner", "parameter")])

    def test_a_line_under_a_guard_stops_only_the_lanes_that_take_it(self):
        target = self.nested()[len(AS_WRITTEN) :]
        replies = self.debug([f"break {self.line('odd')}", "run"], *target)
        self.assertRegex(replies[1], r"(?s)lane 1, thread \(1,0,0\).*@p\d add")

    def test_control_bits_show_what_is_yet_to_be_written(self):
        target = self.staged()
        commands = [f"break {self.line('load')}", "run", "cycle 60", "info scoreboard"]
        self.assertRegex(self.debug(commands, *target)[3], r"r\d+ +lanes 0xffffffff .*ld.global")

    def test_a_fault_leaves_its_thread_in_focus(self):
        target = self.staged(stride=2048, grid=2)  # thread 4 is the first beyond 8,192 bytes
        replies = self.debug(["run", "p $tid.x * 2048", "step", "c"], *target, status=125)
        self.assertRegex(
            replies[0], rf"\[block \(0,0,0\) warp \d lane \d.*\n.*:{self.line('load')}"
        )
        thread = int(re.search(r"thread \((\d+),0,0\)\n", replies[0])[1])
        self.assertIn(thread, (4, 32))
        self.assertIn(f"= {thread * 2048} in lane {thread % 32}\n", replies[1])
        self.assertIn("the kernel cannot go on", replies[2])
        self.debug(["run"], *target, status=1)

    def test_a_deadlock_leaves_the_stack(self):
        spin = """.visible .entry spin()
        {
            .shared .u32 lock;
            .reg .pred %taken;
            .reg .u32 %old;
        AGAIN:
            atom.shared.exch.b32 %old, [lock], 1;
            setp.ne.u32 %taken, %old, 0;
            @%taken bra AGAIN;
            st.shared.u32 [lock], 0; // release
            ret;
        }"""
        target = self.kernel(spin, "--block", "32", "--gpu", "gtx480")
        stack = ["--set", "divergence.model=stack"]
        replies = self.debug(["run", "info stack", "x/d shared 0"], *target, *stack, status=1)
        self.assertIn("deadlock in spin", replies[0])
        paths = self.paths(replies[1])
        self.assertEqual(paths[0][:2], ("running", 0xFFFFFFFE))
        self.assertEqual(paths[1], ("reconverging", 0xFFFFFFFF, self.line("release")))
        self.assertEqual(self.words(replies[2].splitlines()[0]), ["1"])

    def test_no_counter_changes(self):
        settings = [f"divergence.model={name}" for name in "stack tbc dwf dws frontiers".split()]
        settings += ["regfile.model=virtual", "core.lanes=temporal", "warp.scheduler=active-pool"]
        commands = ["break cycle 900", "run", "info counters", "tbreak *3 block 1", "continue"]
        for step in ("stepi", "cycle 3", "step", "cycle 40"):
            commands += [*EVERYTHING, step]
        commands += ["continue"]
        cases = [(self.staged, 128, setting, 0) for setting in settings]
        for make, stride, setting, status in [*cases, (self.staged, 2048, settings[0], 1)]:
            with self.subTest(setting, stride=stride):
                target = [*make(stride, 6), "--set", "core.count=2", "--set", setting]
                plain = self.simulate(*target, status=status)
                self.stats_path.unlink()
                target += ["--stats", self.stats_path]
                self.debug(commands + ["continue"] * status, *target, status=status)
                for part in ("total", "kernels", "profiles"):
                    self.assertEqual(self.stats()[part], plain[part])


class Scripts(Session):
    def feed(self, text, *arguments, status=0):
        done = subprocess.run(
            [SIMTLAB, "debug", "--quiet", *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            input=text,
            capture_output=True,
            text=True,
            timeout=120,
        )
        self.out, self.err = done.stdout, done.stderr
        self.assertEqual(done.returncode, status, self.err)

    def test_mistakes_are_explained_and_lose_nothing(self):
        mistakes = {
            "contniue": "did you mean 'continue'?",
            "st": "could be any of: start, step, stepi",
            "info scorbord": "did you mean 'scoreboard'?",
            "break saxpi": "did you mean 'saxpy'?",
            "break 900": "no device code at or after line 900",
            "break *900": "saxpy has PCs 0 to",
            "break cycle 1": "it is already cycle",
            "break 29 warp x": "'warp' takes a whole number, not 'x'",
            "delete 1 7": "there is no breakpoint 7",
            "cycle -1": "expected a count, not '-1'",
            "stepi 0": "a count is at least 1",
            "focus block 9": "no resident thread has block (9,0,0)",
            "print r200": "there is no register 'r200'",
            "print r0 +": "a value is missing",
            "print " + "(" * 5000: "nested too deeply",
            "x/4q 0": "'q' in /4q is not a format",
            "x/9f param[8]": "is in no allocation",
            "list 4000": "lines",
            "info counters l1.mises": "did you mean 'l1.misses'?",
            "run": "cannot be started again",
            "quit now": "unexpected 'now'",
        }
        commands = ["break 27", "run", *mistakes, "focus", "info breakpoints", "continue"]
        replies = self.debug(commands, *SAXPY, status=125)
        for reply, message in zip(replies[2:], mistakes.values()):
            self.assertRegex(reply, r"\Aerror: .*" + re.escape(message))
        self.assertEqual(replies[-3], replies[1].partition("\n")[2])
        self.assertRegex(replies[-2], r"Where\n +1 +1  saxpy.ptx:27\n\Z")
        self.assertEqual(len(self.out.split()), 8)

    def test_refusals(self):
        self.refuses("--functional", "debug", "--functional", *SAXPY)
        self.refuses("cannot read absent", "debug", "-x", "absent", *SAXPY)
        self.refuses("cannot read absent", "debug", "--batch", "--input", "absent", DEBUGGED)
        self.refuses("unknown option '-ex'", "run", "-ex", "run", *SAXPY)
        self.refuses("'why' comes after", "debug", "-batch", "-ex", "r", "-ex", "why", *SAXPY)
        self.refuses("never launched", "debug", "--batch", "-ex", "b none", "-ex", "r", DEBUGGED)

    def test_who_has_standard_input(self):
        (self.folder / "script").write_text("# to the end\n\nrun\nquit\n")
        (self.folder / "five").write_text("5\n")
        self.feed("1\n", "--batch", "-x", "script", DEBUGGED, "read")
        self.assertEqual(self.out, "cudaSuccess 81\n")  # (3 x (1 + 2)) squared
        self.feed("run\n", DEBUGGED, "read")
        self.assertEqual(self.out, "no input\ncudaSuccess 36\n")
        self.feed("cycle 4\n\ncontinue", "--input", "five", "-ex", "start", DEBUGGED, "read")
        self.assertEqual(self.out, "cudaSuccess 441\n")
        cycles = [int(cycle) for cycle in re.findall(r"cycle (\d+)\n\[", self.err)]
        self.assertEqual([cycle - cycles[0] for cycle in cycles], [0, 4, 8])

    def test_quitting_keeps_the_statistics(self):
        self.debug(["cycle 1000", "quit"], "--stats", self.stats_path, DEBUGGED)
        self.assertEqual(self.out, "")
        self.assertEqual(self.stats()["total"]["cycles"], 1000)

    def test_calls_inlining_and_an_assert(self):
        triple, call, inline, store = map(source_line, ("triple", "call", "inline", "store"))
        commands = [f"tbreak debugged.cu:{triple} warp 0", f"tbreak {call} warp 0", "run", "next"]
        commands += ["where", "finish", "next", "backtrace", "next", "list"]
        commands += ["continue", "bt", "x/3d results + 4*61", "continue"]
        replies = self.debug(commands, *AS_WRITTEN, DEBUGGED, "assert", status=1)
        places = [[int(n) for n in re.findall(r"debugged\.cu:(\d+)", reply)] for reply in replies]
        self.assertEqual(places[2:6], [[call], [triple], [triple, call], [call]])
        self.assertRegex(replies[4], "#0 .* in triple at .*\n#1 .* in compute at ")
        self.assertEqual(places[7:9], [[source_line("square"), inline], [store]])
        self.assertRegex(replies[9], rf"=> +{store} +results\[threadIdx.x\] = value;")
        self.assertIn("warp 1 lane 31, thread (63,0,0)", replies[10])
        self.assertEqual(places[11], [source_line("assert")])
        self.assertEqual(self.words(replies[12]), [str((3 * t) ** 2) for t in (61, 62, 63)])
        self.assertEqual(self.out, "cudaErrorAssert 0\n")


class Terminal(Case):
    def open(self, *arguments):
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            mode = termios.tcgetattr(0)
            mode[3] |= termios.NOFLSH  # or Ctrl-C may discard what is being printed
            termios.tcsetattr(0, termios.TCSANOW, mode)
            environment = {**self.environment, "TERM": "xterm", "HOME": str(self.folder)}
            os.execve(SIMTLAB, [SIMTLAB, "debug", *arguments], environment)
        self.addCleanup(os.close, self.terminal)
        self.unread = ""

    def expect(self, pattern):
        while not (found := re.search(pattern, self.unread, re.S)):
            self.assertTrue(select.select([self.terminal], [], [], 60)[0], self.unread)
            self.unread += os.read(self.terminal, 4096).decode()
        self.unread = self.unread[found.end() :]
        return found

    def type(self, keys, pattern):
        self.expect(r"\(simtlab\) ")
        os.write(self.terminal, keys.encode())
        return self.expect(pattern)

    def status(self):
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])

    def test_editing_history_completion_and_interrupts(self):
        self.open(DEBUGGED, "endless")
        self.type("break endlesx\x7fs\r", "Breakpoint 1 at kernel endless\r")
        self.type("nonsense\r", "unknown command")
        self.type("quit\x03", "\n")  # Ctrl-C abandons the line
        start = int(self.type("cont\t\r", r"Breakpoint 1, in cycle (\d+)\r")[1])
        for keys, cycles in (("cycle 7\r", 7), ("\r", 14), ("\x1b[A\r", 21)):
            self.assertEqual(int(self.type(keys, r"Before cycle (\d+)\r")[1]), start + cycles)
        self.type("info sco\t\r", "No register|lanes 0x")
        self.type("continue\r", "\n")
        # A Ctrl-C that comes before the run has gone on is not for it.
        for _ in range(600):
            if "Interrupted" in self.unread:
                break
            if select.select([self.terminal], [], [], 0.1)[0]:
                self.unread += os.read(self.terminal, 4096).decode()
            else:
                os.write(self.terminal, b"\x03")
        self.expect(r"Interrupted before cycle \d+.*endless at debugged.cu")
        self.type("\x04", "stopped by the debugger.*2 launches")
        self.assertEqual(self.status(), 0)

    def test_a_signal_at_the_prompt_keeps_the_statistics(self):
        self.open("--stats", self.stats_path, DEBUGGED, "endless")
        self.expect(r"\(simtlab\) ")
        os.kill(self.pid, signal.SIGTERM)
        self.expect("interrupted.*launch")
        self.assertEqual(self.status(), -signal.SIGTERM)
        self.assertEqual(self.stats()["kernels"][0]["name"], "compute(int)")
