"""Mechanisms that are loaded with --plugin."""

import json
import re
import shutil
import signal
import sys
import unittest

from harness import BUILD, HOST_FLAGS, ROOT, SAXPY_PTX, Case, program

BURST = ROOT / "examples/plugins/burst.c"
INCLUDE = '#include "simtlab/mechanism.h"\n'
PICK = INCLUDE + "static unsigned pick(void *s, SimtlabSlots r) { return simtlab_first(r); }\n"
SAXPY = [SAXPY_PTX, "--grid", 4, "--block", 512, "--arg", 2048, "--arg", 2]
SAXPY += ["--arg", "f32[2048]", "--arg", "f32[2048]", "--set", "core.count=1"]

# It uses a seam whose hooks come after others, a parameter and a counter.
FIRST_CORE = """
SIMTLAB_NUMBER(step, "first.step", "7", 1, 9, "units", "Counted for each block");
SIMTLAB_COUNTER(picks, "first.picks", "units", "Counted so far");
static void *create(const SimtlabSite *site) {
    SimtlabSite *kept = simtlab_allocate(site->arena, 1, sizeof *kept);
    *kept = *site;
    return kept;
}
static unsigned pick(void *self, const unsigned *room) {
    const SimtlabSite *site = self;
    simtlab_count(site->counts, &picks, simtlab_number(site->config, &step));
    return 0;
}
SIMTLAB_MECHANISM(first, .seam = "block.scheduler", .name = "first", .summary = "Core 0",
                  .create = create, .blocks.pick = pick);
"""

# It gives up its newest request, whatever the bank is doing.
HASTY = """
typedef SimtlabDramRequest Request;
static void *create(const SimtlabSite *site) { return simtlab_allocate(site->arena, 1, 8); }
static void add(void *self, Request *r) { r->next = *(Request **)self; *(Request **)self = r; }
static Request *take(void *self, uint64_t idle, const uint64_t *open_rows) {
    Request *r = *(Request **)self;
    if (r) *(Request **)self = r->next;
    return r;
}
SIMTLAB_MECHANISM(m, "dram.scheduler", "hasty", .create = create, .dram = {add, take});
"""


def scheduler(name, seam="warp.scheduler"):
    return f'SIMTLAB_MECHANISM(m, .seam = "{seam}", .name = "{name}", .scheduler.pick = pick);\n'


class PluginCase(Case):
    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def build(self, text, header=None, pattern="", replacement=""):
        """A shared object, built with headers of which one may be edited."""
        shutil.copytree(BUILD / "include", self.folder / "include", dirs_exist_ok=True)
        if header:
            path = self.folder / "include/simtlab" / header
            edited, count = re.subn(pattern, replacement, path.read_text())
            self.assertEqual(count, 1)
            path.write_text(edited)
        source = self.write("built.c", text)
        self.execute("cc", "-shared", "-fPIC", "-s", "-Iinclude", source, "-o", "built.so")
        return "built.so"


class Tutorial(PluginCase):
    def test_the_page_quotes_the_file(self):
        self.assertIn(f"```c\n{BURST.read_text()}```", (ROOT / "docs/plugins.md").read_text())

    def test_bursts_of_one_are_round_robin(self):
        def run(*settings):
            options = [word for setting in settings for word in ("--set", setting)]
            return self.simulate(*options, *SAXPY, "--plugin", BURST)["total"]

        ones = run("warp.scheduler=burst", "burst.length=1")
        self.assertEqual(ones["burst.turns"], ones["warp_instructions"])
        self.assertEqual({**ones, "burst.turns": 0}, run("warp.scheduler=lrr"))
        fours = run("warp.scheduler=burst")
        self.assertLess(fours["burst.turns"], fours["warp_instructions"])
        self.assertGreaterEqual(4 * fours["burst.turns"], fours["warp_instructions"])

    def test_it_runs_inside_a_program(self):
        stats = self.passes("--set", "warp.scheduler=burst", "--plugin", BURST, program("saxpy"))
        self.assertGreater(stats["kernels"][0]["counters"]["burst.turns"], 0)
        self.assertEqual(stats["config"]["burst.length"], 4)
        (plugin,) = stats["plugins"]
        self.assertEqual(plugin["file"], str(BURST))
        self.assertEqual(plugin["mechanisms"], [{"seam": "warp.scheduler", "name": "burst"}])

    def test_the_throttle_holds_a_second_load_until_the_first_is_answered(self):
        def throttled(requests):
            options = "--plugin", BURST.with_name("thrifty.c"), "--set", "warp.throttle=thrifty"
            stats = self.simulate(*SAXPY, *options, "--set", f"thrifty.requests={requests}")
            return stats["total"]["stall.throttle"]

        # A warp makes two loads, of one line each.
        self.assertGreater(throttled(1), 0)
        self.assertEqual(throttled(2), 0)

    def test_the_listings_have_it(self):
        self.assertIn("warp.scheduler=burst", self.simtlab("policies", "--plugin", BURST))
        self.assertIn("burst.turns", self.simtlab("counters", "--plugin", BURST))
        self.write("mine.ini", "base = g80\n[burst]\nlength = 9\n")
        listing = self.simtlab("config", "--json", "--gpu", "mine.ini", "--plugin", BURST)
        self.assertEqual(json.loads(listing)["burst.length"], 9)
        self.refuses("from 1 to 1024", "config", "--set", "burst.length=0", "--plugin", BURST)


class Loading(PluginCase):
    def test_it_is_compiled_again_only_when_something_changes(self):
        def listing():
            out = self.simtlab("policies", "--plugin", "mine.c")
            (library,) = self.stats_path.parent.glob("simtlab/*/program")
            return out, library.stat().st_mtime_ns

        self.write("the name.h", PICK + scheduler("before"))
        self.write("mine.c", '#include "the name.h"\n')
        first = listing()
        self.assertIn("=before", first[0])
        self.assertEqual(listing(), first)
        self.write("the name.h", PICK + scheduler("after"))
        self.assertIn("=after", listing()[0])

    def test_a_moved_copy_finds_its_headers(self):
        for part in "bin", "share", "include":
            shutil.copytree(BUILD / part, self.folder / "moved" / part)
        with (self.folder / "moved/include/simtlab/mechanism.h").open("a") as header:
            header.write("#define MOVED\n")
        self.write("mine.c", PICK + "#ifdef MOVED\n" + scheduler("moved") + "#endif\n")
        self.execute(self.folder / "moved/bin/simtlab", "policies", "--plugin", "mine.c")
        self.assertIn("=moved", self.out)

    def test_one_from_a_release_with_fewer_hooks_still_works(self):
        fewer = "struct { void *start; } divergence;"
        library = self.build(INCLUDE + FIRST_CORE, "mechanism.h", r"\w+ divergence;", fewer)
        options = ["--plugin", BURST, "--plugin", library, "--set", "block.scheduler=first"]
        stats = self.simulate(*options, *SAXPY)
        self.assertEqual(stats["total"]["first.picks"], 4 * 7)
        self.assertEqual([each["file"] for each in stats["plugins"]], [str(BURST), library])

    @unittest.skipIf(HOST_FLAGS, "Python cannot load a sanitized library")
    def test_an_interpreter_that_loads_the_driver_privately(self):
        script = "import ctypes as c; d = c.CDLL('libcuda.so.1'); d.cuInit(0); n = c.c_int();"
        script += "d.cuDeviceGetCount(c.byref(n)); print(n.value)"
        options = ["--plugin", BURST, "--set", "gpu.count=3"]
        self.assertEqual(self.simtlab("run", *options, sys.executable, "-c", script), "3\n")

    def test_one_that_changes_during_a_run_is_refused(self):
        library = self.build(PICK + scheduler("mine"))
        script = f"cp {library} new; echo >> new; mv new {library}; exec '{program('saxpy')}'"
        self.refuses("has changed since", "run", "--plugin", library, "sh", "-c", script)


class Refusals(PluginCase):
    def test_another_version_is_refused_before_any_of_it_runs(self):
        eager = "int puts(const char *), simtlab_of_tomorrow(void);\n"
        eager += '__attribute__((constructor)) void f(void) { puts(""); simtlab_of_tomorrow(); }\n'
        text = PICK + scheduler("mine") + eager
        library = self.build(text, "interface.h", r"VERSION \d+", "VERSION 999")
        self.refuses("built.so: it was built for version 999", "policies", "--plugin", library)
        self.assertEqual(self.out, "")

    def test_one_from_a_release_with_more_hooks(self):
        more = "struct { void *hooks[99]; } layout;"
        library = self.build(PICK + scheduler("mine"), "mechanism.h", r"\w+ layout;", more)
        self.refuses("a later simtlab", "policies", "--plugin", library)

    def test_files_that_are_not_plugins(self):
        self.refuses("cannot read absent.c", "counters", "--plugin", "absent.c")
        self.refuses("neither a .c file nor", "counters", "--plugin", SAXPY_PTX)
        self.refuses("plug-in .:", "counters", "--plugin", ".")
        self.refuses("given twice", "counters", "--plugin", BURST, "--plugin", BURST)
        library = self.folder / self.build(PICK + scheduler("mine"))
        library.write_bytes(library.read_bytes()[:5000])
        self.refuses("nor a whole shared object", "counters", "--plugin", library)

    def test_a_victim_that_was_not_offered(self):
        text = "static void insert(void *self, unsigned set, unsigned way) {}\n"
        text += "static unsigned victim(void *self, unsigned set, uint64_t ways) { return 9; }\n"
        text += 'SIMTLAB_MECHANISM(m, "replacement", "nine", .replacement.insert = insert,'
        text += ".replacement.victim = victim);"
        small = "--set", "l1.size=256", "--set", "l1.ways=2", "--set", "l1.replacement=nine"
        plugin = self.write("nine.c", INCLUDE + text)
        self.simtlab("run", "--plugin", plugin, *SAXPY, *small, status=-signal.SIGABRT)
        self.assertIn("chose way 9", self.err)

    def test_a_place_that_there_is_not(self):
        text = "static unsigned place(uint64_t block, unsigned count) { return count; }\n"
        text += 'SIMTLAB_MECHANISM(m, "index", "past", .index.place = place);'
        options = "--plugin", self.write("past.c", INCLUDE + text), "--set", "dram.index=past"
        self.simtlab("run", *options, *SAXPY, status=-signal.SIGABRT)
        self.assertIn("chose place 16 of 16", self.err)

    def test_a_request_for_a_busy_bank(self):
        plugin = self.write("hasty.c", INCLUDE + HASTY)
        settings = "--set", "dram.scheduler=hasty", "--set", "l2.copies_fill=false"
        self.simtlab("run", "--plugin", plugin, *SAXPY, *settings, status=-signal.SIGABRT)
        self.assertIn("which is busy", self.err)

    def test_topologies_of_a_user_s_own(self):
        text = ""
        # Rings of eight nodes that go one way.
        for name, hop in [
            ("sound", "next, next < j.from"),
            ("circular", "next, 0"),
            ("lost", "next % 2, 0"),
            ("outside", "next + 16, 0"),
        ]:
            text += f"static SimtlabHop {name}(const void *self, SimtlabJourney j) {{"
            text += f"unsigned next = (j.at + 1) % 8; return (SimtlabHop){{{hop}}}; }}\n"
            text += (
                f'SIMTLAB_MECHANISM(m_{name}, "topology", "{name}", .topology.route = {name});\n'
            )
        options = ["--plugin", self.write("rings.c", INCLUDE + text), *SAXPY]
        for setting in "core.count=4", "memory.partitions=2", "network.buffer=1":
            options += "--set", setting
        self.simtlab("run", *options, "--set", "network.topology=sound")
        self.assertIn("4.00 hops each", self.err)  # there and back is once round
        for name, message in [
            ("circular", "have deadlocked"),
            ("lost", "never reaches node"),
            ("outside", "sent a packet to node"),
        ]:
            choice = "--set", f"network.topology={name}"
            self.simtlab("run", *options, *choice, status=-signal.SIGABRT)
            self.assertIn(message, self.err)

    def test_mistakes_in_a_file(self):
        def number(key, default):
            return f'SIMTLAB_NUMBER(n, "{key}", "{default}", 1, 8, "", "");\n'

        rule = 'static const char *no(const SimtlabConfig *c) { return "never"; } SIMTLAB_RULE(no);'
        twice = 'SIMTLAB_COUNTER(a, "my.count", "", ""); SIMTLAB_COUNTER(b, "my.count", "", "");'
        no_victim = "static void insert(void *self, unsigned set, unsigned way) {}\n"
        no_victim += 'SIMTLAB_MECHANISM(m, "replacement", "mine", .replacement.insert = insert);'
        creator = "static void *make(const SimtlabSite *site) { return 0; }\n"
        creator += 'SIMTLAB_MECHANISM(m, "warp.throttle", "mine", .create = make);'
        missing = "int absent(void); int (*use)(void) = absent;"
        for text, message in [
            ("this is not C", "could not compile mine.c"),
            ("int nothing;", "declares nothing"),
            (INCLUDE, "declares nothing"),
            (PICK + scheduler("gto"), "the mechanism gto is declared twice"),
            (PICK + scheduler("a+b"), "the mechanism 'a+b' needs a name"),
            (PICK + scheduler("mine", "warp.schedule"), "did you mean 'warp.scheduler'"),
            (INCLUDE + creator, "comes from .core.create, not .create"),
            (INCLUDE + no_victim, "mine needs the hook .replacement.victim"),
            (INCLUDE + number("l1.size", 1), "the parameter l1.size is declared twice"),
            (INCLUDE + number("size", 1), "needs a section"),
            (INCLUDE + number("my.size", 9), "bad default: my.size must be from 1 to 8"),
            (INCLUDE + twice, "the counter my.count is declared twice"),
            (INCLUDE + rule, "impossible configuration: never"),
            (INCLUDE + missing, "undefined symbol: absent"),
        ]:
            with self.subTest(message):
                self.refuses(message, "config", "--plugin", self.write("mine.c", text))
