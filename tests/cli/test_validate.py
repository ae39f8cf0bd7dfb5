"""validate/run.py: its arithmetic on paper values, and one microbenchmark from end to end."""

import json
import re
import sys
import tomllib

from harness import ROOT, SIMTLAB, Case, program

sys.path.insert(0, str(ROOT / "validate"))
from driver.cards import read_card  # noqa: E402
from driver.catalogue import Shape  # noqa: E402
from driver.compare import Pair, bends, knee  # noqa: E402

RUN = [sys.executable, "-B", ROOT / "validate/run.py"]
PREBUILT = ["--programs", program("latency").parent]


class Comparing(Case):
    def test_an_error_is_relative_to_the_hardware_and_its_bound_is_inclusive(self):
        pairs = [Pair("x", ours, 200, 5) for ours in (210, 190, 211, 189, None)]
        self.assertEqual([round(pair.error, 6) for pair in pairs[:4]], [5, -5, 5.5, -5.5])
        self.assertEqual([pair.is_within for pair in pairs], [True, True, False, False, False])

    def assert_bends(self, ours, hardware, expected):
        found = bends(Shape.STEPS, ours, hardware)
        self.assertEqual([(a and round(a, 6), round(b, 6)) for a, b in found], expected)

    def test_a_step_bends_half_way_on_logarithmic_axes(self):
        hardware = {1: 10, 16: 10, 64: 40, 400: 41, 900: 164, 9000: 164}
        later = {1: 10, 32: 10, 128: 40, 400: 41, 900: 164, 9000: 164}
        self.assert_bends(later, hardware, [(64, 32), (600, 600)])
        never_misses = {1: 10, 16: 10, 64: 40, 9000: 40}
        self.assert_bends(never_misses, hardware, [(32, 32), (None, 600)])

    def test_a_fall_is_a_bend_and_noise_is_not(self):
        hardware = {1: 900, 10: 900, 11: 850, 12: 900, 25: 900, 100: 100, 1000: 100}
        self.assert_bends(hardware, hardware, [(50, 50)])

    def test_a_pause_on_a_slope_does_not_make_two_bends(self):
        hardware = {1: 10, 10: 10, 20: 20, 21: 20, 84: 80, 1000: 80}
        self.assert_bends(hardware, hardware, [(29.698485, 29.698485)])  # 21 x root 2

    def test_a_knee_is_where_a_curve_comes_within_a_tenth_of_its_best(self):
        self.assertAlmostEqual(knee({1: 1, 11: 11, 32: 11}), 10)  # y = x, up to 11
        self.assertAlmostEqual(knee({1: 11, 11: 1, 32: 1}), 10)  # y = 11 / x, down to 1


class Running(Case):
    def validate(self, *arguments, status=0):
        options = ["--simtlab", SIMTLAB, "--out", self.folder, "--no-plots", *PREBUILT]
        return self.execute(*RUN, *options, *arguments, status=status)

    def card(self, measured):
        text = f'title = "Paper"\ngpu = "v100"\nbound = 2\n[[measured]]\n{measured}\n'
        (self.folder / "paper.toml").write_text(text)
        return "paper.toml"

    def test_a_chase_in_the_l1_takes_the_latency_that_is_set(self):
        card = self.card('"chase@4" = 50')
        self.validate(card, "--strict", "--set", "l1.latency=50")
        self.assertRegex(self.out, r"\| paper +\| v100 +\| +2% \| +1 of 1 \|")
        self.validate(card, "--strict", "--set", "l1.latency=60", status=1)
        row = re.search(r"\| chase@4 .*\| +50.0 \| cycles \| \*\*\+([\d.]+)%\*\*", self.out)
        self.assertAlmostEqual(float(row[1]), 20, delta=1)

    def test_the_whole_published_curve_places_the_bend(self):
        card = self.card('rows = "P"\nchase = [[1, 10], [2, 10], [32, 40], [48, 40]]')
        self.validate(card)
        self.assertIn("(8.00)", self.out)
        (self.folder / "curves").mkdir()
        rows = "gpu,footprint_kib,cycles_per_load\nP,8,10\nQ,16,99\n"
        (self.folder / "curves/latency_vs_footprint.csv").write_text(rows)
        self.validate(card, "--hardware", self.folder)
        self.assertIn("(16.0)", self.out)

    def test_a_recorded_card_can_be_compared_with(self):
        # The simulator stands in for the real GPU.
        (self.folder / "mine.ini").write_text("base = v100\n[shared]\nlatency = 40\n")
        record = ["--record=mine.toml", "--only=bare_shared32", "--scale=1", *PREBUILT]
        self.simtlab("run", "--gpu=mine.ini", *RUN, *record)
        recorded = tomllib.loads((self.folder / "mine.toml").read_text())
        self.assertAlmostEqual(recorded["measured"][0]["bare_shared32"], 40, delta=0.5)
        self.validate("mine.toml", "--strict")

    def test_mistakes_are_named(self):
        for measured, message in [
            ("speed = 3", "paper.toml: no program measures 'speed'"),
            ("chase = 3", "'chase' needs a point"),
            ("l1_latency = -3", "-3 is not a positive number"),
            ("l1_latency =", "line 5"),
        ]:
            self.validate(self.card(measured), status=2)
            self.assertIn(message, self.err)
        self.validate("g80", status=2)
        self.assertIn("nothing was measured on 'g80'", self.err)

    def test_a_preset_says_that_it_was_checked_only_if_a_card_checks_it(self):
        cards = [read_card(path) for path in (ROOT / "validate/cards").glob("*.toml")]
        gpus = json.loads(self.simtlab("gpus", "--json"))
        self.assertEqual({gpu["name"] for gpu in gpus if gpu["checked"]}, {c.gpu for c in cards})
        self.assertRegex(self.simtlab("gpus"), r"g80 .*\n +Not checked against hardware\n")
        derived = self.simtlab("config", "--json", "--gpu", ROOT / "examples/small_l1.ini")
        self.assertEqual(json.loads(derived)["gpu.checked"], "nothing")
