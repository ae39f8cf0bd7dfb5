"""--time-kernels: some launches are timed, and the rest run functionally."""

from harness import BARE, Case, program

SMALL = "--set=core.count=4", "--set=memory.partitions=2", "--set=l2.size=512KiB"
BFS = *SMALL, program("bfs"), 0.25


def each(stats, counter):
    return [launch["counters"].get(counter) for launch in stats["kernels"]]


class TimeKernels(Case):
    def test_only_the_chosen_launches_have_time(self):
        full = self.passes(*BFS)
        some = self.passes("--time-kernels=2,4-5", *BFS)
        count = len(full["kernels"])
        self.assertIn(f"Timed 3 of {count}: 2, 4-5.", self.err)
        self.assertIn(f"launches   3 timed of {count}", self.err)
        self.assertNotIn("warning", self.err)
        self.assertEqual([k["launch"] for k in some["kernels"] if k["timed"]], [2, 4, 5])
        self.assertEqual(each(some, "blocks"), each(full, "blocks"))
        total = some["total"]
        self.assertEqual(total["cycles"], sum(filter(None, each(some, "cycles"))))
        self.assertEqual(total["issue.slots"], total["cycles"] * 4 * 4)
        self.assertEqual(
            total["issue.used"] + total["untimed.warp_instructions"], total["warp_instructions"]
        )
        self.assertEqual(self.passes("--time-kernels=bfs_step", *BFS)["total"], full["total"])

    def test_untimed_launches_leave_their_lines_in_the_l2(self):
        uncopied = "--set=l2.copies_fill=false", *BFS
        full = each(self.passes(*uncopied), "dram.reads")[3]
        warm = each(self.passes("--time-kernels=4", *uncopied), "dram.reads")[3]
        cold = self.passes("--time-kernels=4", "--set=sim.warm=false", *uncopied)
        code = 2048 // 32  # sectors, which only a timed launch fetches
        self.assertAlmostEqual(warm, full, delta=code)
        self.assertGreater(each(cold, "dram.reads")[3], full + 10 * code)

    def test_timed_and_untimed_kernels_work_together(self):
        for name in "graphs", "nested", "host_side", "peers":
            for chosen in "1,3,5,7,9-20", "2,4,6,8,21-":
                with self.subTest(name=name, chosen=chosen):
                    options = *SMALL, "--set=gpu.count=2", f"--time-kernels={chosen}"
                    self.passes(*options, program(name))

    def test_an_item_that_matches_nothing_is_pointed_out(self):
        stats = self.simulate("--time-kernels=saxyp,1,7-", *BARE)
        self.assertIn("no launch matches 'saxyp' or '7-'. There was 1, of:\n  saxpy", self.err)
        self.assertTrue(stats["kernels"][0]["timed"])
        self.assertEqual(self.simulate("--time-kernels=2", *BARE)["total"]["cycles"], 0)

    def test_refusals(self):
        self.refuses("'9-2' runs backwards", "run", "--time-kernels=9-2", *BARE)
        self.refuses("an item is empty", "run", "--time-kernels=", *BARE)
        self.refuses("nothing to choose", "run", "--time-kernels=1", "--functional", *BARE)
        self.refuses("with --time-kernels", "debug", "--time-kernels=1", *BARE)
