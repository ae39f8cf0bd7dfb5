"""The commands, given GPGPU-Sim's configuration files."""

import json

from harness import BARE, SAXPY_PTX, Case

CONFIG = """\
# A small Fermi.
-gpgpu_ptx_force_max_capability 20
-gpgpu_n_clusters {clusters}
-gpgpu_n_mem 2
-gpgpu_clock_domains 600.0:600.0:600.0:900.0
-gpgpu_shader_core_pipeline 768:32
-gpgpu_cache:il1 4:128:4,L:R:f:N:L,A:2:32,4
-gpgpu_cache:dl2 16:128:8,L:B:m:W:L,A:32:4,4:0,32
-rop_latency 120
-gpgpu_dram_scheduler 1
-gpgpu_dram_timing_opt 16:2:6:12:28:12:40:12:4:5:12
-gpgpu_max_cta 9
"""
NOTE = "small/gpgpusim.config:12: -gpgpu_max_cta 9: only cycles can be limited"


class GpgpuSim(Case):
    def setUp(self):
        super().setUp()
        for name, clusters in ("small", 2), ("large", 3):
            (self.folder / name).mkdir()
            (self.folder / name / "gpgpusim.config").write_text(CONFIG.format(clusters=clusters))
        self.gpu = "--gpu=small/gpgpusim.config"

    def test_a_kernel_runs_and_each_note_is_printed_once(self):
        stats = self.simulate(self.gpu, "--set=sim.check=true", *BARE, "--print=3")
        self.assertEqual(self.out.split(), ["3"] * 128)
        self.assertEqual((stats["gpu"], stats["config"]["core.count"]), ("small", 2))
        self.assertEqual(self.err.count(NOTE), 1)
        self.simtlab("run", "--quiet", self.gpu, *BARE)
        self.assertEqual(self.err, "")

    def test_it_can_be_saved_as_ini_or_be_a_base(self):
        (self.folder / "saved.ini").write_text(self.simtlab("config", self.gpu))
        self.assertIn(NOTE, self.err)
        direct = json.loads(self.simtlab("config", "--json", self.gpu))
        self.assertEqual(json.loads(self.simtlab("config", "--json", "--gpu=saved.ini")), direct)
        self.assertEqual(self.err, "")

        (self.folder / "mine.ini").write_text("base = small/gpgpusim.config\ncore.blocks = 3\n")
        based = json.loads(self.simtlab("config", "--json", "--gpu=mine.ini"))
        self.assertEqual(based, {**direct, "core.blocks": 3, "gpu.name": "mine"})
        self.assertIn(NOTE, self.err)

    def test_occupancy_and_sweeps_take_it(self):
        self.assertIn("of 24", self.simtlab("occupancy", self.gpu, SAXPY_PTX))
        self.simtlab("sweep", f"{self.gpu},large/gpgpusim.config", "--list", *BARE)
        self.assertIn("large", self.out)
        self.assertEqual(self.err.count(NOTE), 1)

    def test_a_malformed_one_is_refused_with_its_line(self):
        (self.folder / "cut.config").write_text(CONFIG.format(clusters=2).split(",A:2")[0])
        self.refuses("cut.config:7: -gpgpu_cache:il1 takes", "run", "--gpu=cut.config", *BARE)
