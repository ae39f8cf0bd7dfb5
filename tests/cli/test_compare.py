"""simtlab compare, on results written by hand."""

import json
from xml.etree import ElementTree

from harness import Case

# Speed-ups of 2 and 8 have a geometric mean of 4, and a harmonic mean of 2 / (1/2 + 1/8) = 3.2.
TABLE = """\
program,variant,status,cycles,l1.misses,l1.accesses,rare
a,old,ok,1000,400,800,1
a,new,ok,500,40,800,5
b,old,ok,8000,4000,5000,1
b,new,ok,1000,100,5000,5
control,old,ok,100,0,10,0
control,new,ok,125,0,10,0
"""
SVG = "{http://www.w3.org/2000/svg}"


class Compare(Case):
    def write(self, text, name="t.csv"):
        (self.folder / name).write_text(text)
        return name

    def statistics(self, name, total, kernel="k(int)", **config):
        kernels = [{"name": kernel, "grid": [1, 1, 1]}]
        whole = {"format": 1, "gpu": "g", "config": config, "total": total, "kernels": kernels}
        return self.write(json.dumps(whole), name)

    def series(self, *arguments):
        return json.loads(self.simtlab("compare", "--json", *arguments))["series"]

    def chart(self, *arguments):
        self.simtlab("compare", "--svg=chart.svg", *arguments)
        return ElementTree.parse(self.folder / "chart.svg").getroot()

    def test_speed_ups_and_means(self):
        old, new = self.series(self.write(TABLE), "--apart=control")
        self.assertEqual(old["ratios"], {"a": 1, "b": 1, "control": 1})
        self.assertEqual(new["ratios"], {"a": 2, "b": 8, "control": 0.8})
        self.assertEqual((new["geometric_mean"], new["harmonic_mean"]), (4, 3.2))
        # "rare" grows fivefold, but is tiny beside the cycles.
        self.assertEqual([m["counter"] for m in new["moved_most"]], ["l1.misses", "cycles", "rare"])
        self.assertEqual(new["moved_most"][0]["baseline"], 4400)
        self.simtlab("compare", "t.csv", "--apart=control", "--baseline=new")
        self.assertRegex(self.out, r"over new\n(.*\n)+  geometric mean +0.250 +1.000\n")

    def test_other_metrics(self):
        self.write(TABLE)
        _, new = self.series("t.csv", "--metric=l1.misses")
        self.assertEqual(new["ratios"], {"a": 0.1, "b": 0.025, "control": 1})
        old, _ = self.series("t.csv", "--metric=l1.misses/l1.accesses", "--absolute")
        self.assertEqual(old["values"], {"a": 0.5, "b": 0.8, "control": 0})

    def test_table_saved_by_a_spreadsheet(self):
        saved = "\ufeff" + TABLE.replace(",", ";").replace("\n", "\r\n").replace("b;", '"\'b";')
        self.assertEqual(self.series(self.write(saved + ";;;;;;\r\n"))[1]["ratios"]["b"], 8)

    def test_table_with_a_title_and_remarks(self):
        edited = "Runs\n" + TABLE.replace("\n", ",checked\n").replace("program", "Program")
        self.assertEqual(self.series(self.write(edited))[1]["ratios"]["b"], 8)

    def test_files_compare_by_time_and_pair_by_kernel(self):
        slow = self.statistics("slow.json", {"cycles": 100, "time_ns": 300}, clock=1)
        fast = self.statistics("fast.json", {"cycles": 200, "time_ns": 100}, clock=6)
        other = self.statistics("other.json", {"cycles": 9, "time_ns": 9}, "j()", clock=6)
        first, _ = self.series(fast, other, "--baseline", slow)
        self.assertEqual((first["label"], first["ratios"]), ("clock=6", {"k": 3, "j": None}))
        self.assertIn("has no run of that program", self.err)
        twin = self.statistics("twin.json", {"cycles": 50, "time_ns": 150}, clock=1)
        self.assertEqual(self.series(slow, twin)[1]["label"], "twin.json")

    def test_means_are_over_the_same_programs(self):
        table = TABLE + "a,third,ok,250,0,0,0\nb,third,timeout,,,,\n"
        _, new, third = self.series(self.write(table), "--apart=control")
        self.assertIn("t.csv:9 (b, third) is left out: its status is timeout", self.err)
        self.assertEqual((new["geometric_mean"], third["geometric_mean"]), (2, 4))

    def test_what_cannot_be_compared(self):
        good = self.statistics("good.json", {"cycles": 100}, x=1)
        self.write(TABLE)
        for message, *arguments in [
            ("functional", good, self.statistics("f.json", {"blocks": 1}, x=2)),
            ("no run of that program", good, self.statistics("j.json", {"cycles": 1}, "j", x=2)),
            ("cut.json:1: not valid JSON", good, self.write('{"format": 1', "cut.json")),
            ("reads format 1", good, self.write('{"format": 2}', "new.json")),
            ("no format or no total", good, self.write("[]", "list.json")),
            ("cycles is not a number", good, self.statistics("s.json", {"cycles": "1"})),
            ("nothing to compare", good),
            ("one sweep alone", good, "t.csv"),
            ("cannot read ./sweep.csv", "."),
            ("neither statistics nor", self.write("", "empty.csv")),
            ("a.csv:2: cycles is '1,000'", self.write(TABLE.replace("1000", '"1,000"'), "a.csv")),
            ("b.csv:8: the row has 2 cells", self.write(TABLE + "a,x\n", "b.csv")),
            ("never closed", self.write(TABLE + '"a', "c.csv")),
            ("same settings", self.write(TABLE + "a,old,ok,1,1,1,1\n", "d.csv")),
            ("only a rate", self.write(TABLE.replace("ok", "stopped"), "e.csv")),
            ("did you mean 'l1.misses'", "t.csv", "--metric=l1.miss"),
            ("no run matches the baseline", "t.csv", "--baseline=older"),
            ("cannot write", "t.csv", "--svg=absent/chart.svg"),
        ]:
            with self.subTest(message):
                self.refuses(message, "compare", *arguments)

    def test_a_label_that_is_not_utf8_leaves_the_chart_readable(self):
        for label, shown in ("µs", "µs"), ("\udcb5s", "?s"):
            root = self.chart(self.write(TABLE), f"--label={label}")
            self.assertIn(shown, [text.text for text in root.iter(f"{SVG}text")])

    def test_bars_are_to_scale_and_text_is_escaped(self):
        name = "<a> & " + 40 * "W"
        root = self.chart(self.write(TABLE.replace("\na,", f"\n{name},")), "--apart=control")
        texts = {text.text: text for text in root.iter(f"{SVG}text")}
        self.assertLess({"old", "new", "geomean", "Speed-up over old"}, set(texts))
        # It slants at 35 degrees, and a W is 0.94 of the font's size wide.
        self.assertGreater(float(texts[name].get("x")), 40 * 0.94 * 9 * 0.82)
        heights = [float(bar.get("height")) for bar in root.iter(f"{SVG}rect")][1:9]
        for height, ratio in zip(heights, [1, 1, 1, 1, 2, 8, 4, 0.8]):
            self.assertAlmostEqual(height / heights[0], ratio, delta=0.05)

    def test_a_swept_number_draws_lines(self):
        rows = "".join(f"a,{1024 * 4**i},ok,{60 // (i + 1)}\n" for i in (2, 0, 3, 1))
        root = self.chart(self.write("program,l1.size,status,cycles\n" + rows))
        texts = [text for text in root.iter(f"{SVG}text") if text.text[0].isdigit()]
        ticks = {text.text: float(text.get("x")) for text in texts if "KiB" in text.text}
        self.assertEqual(list(ticks), ["1KiB", "4KiB", "16KiB", "64KiB"])
        self.assertAlmostEqual(
            ticks["4KiB"] - ticks["1KiB"], ticks["64KiB"] - ticks["16KiB"], delta=0.2
        )
        self.assertEqual(len(list(root.iter(f"{SVG}rect"))), 1)  # the background
        self.assertGreater(len(list(self.chart("t.csv", "--bars").iter(f"{SVG}rect"))), 4)
