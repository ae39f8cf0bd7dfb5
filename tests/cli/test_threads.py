"""Host threads change no result of a whole program."""

from harness import BARE, Case, program

FORCED = ["--set", "sim.force_threads=true"]


class Threads(Case):
    def outcome(self, threads, *arguments):
        stats = self.passes("--threads", threads, *arguments)
        self.host = stats.pop("host")
        return stats

    def test_programs_give_the_same_statistics(self):
        runs = [[program(name), 0.125] for name in ("bfs", "histogram", "reduce")]
        runs += [[program(name)] for name in ("average_race", "grid_sync", "managed", "textures")]
        runs += [["--set", "gpu.count=2", program("peers")]]
        for run in runs:
            with self.subTest(run=run):
                alone = self.outcome(1, *FORCED, *run)
                self.assertEqual(self.host["simulation"]["threads"], 1)
                self.assertEqual(self.outcome(3, *FORCED, *run), alone)
                spent = self.host["simulation"]
                self.assertEqual(spent["threads"], 3)
                self.assertLess(spent["serial_seconds"], spent["work_seconds"])

    def test_far_more_threads_than_cpus_or_cores(self):
        alone = self.outcome(1, program("bfs"), 0.25)
        for threads in 2, 1000, "auto":
            self.assertEqual(self.outcome(threads, program("bfs"), 0.25), alone)

    def test_a_bad_number_is_refused(self):
        for word in "0", "-1", "two", "2x", "1.5", "", "1025", "9" * 30:
            self.refuses("--threads", "run", "--threads", word, *BARE)
            # Before a program starts, even one that never uses the GPU.
            self.refuses("from 1 to 1024, or auto", "run", "--threads", word, "echo", "started")
            self.assertEqual(self.out, "")
        self.simtlab("run", "--threads", 1024, *BARE)
