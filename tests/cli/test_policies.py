"""Whole programs get their results right under every mechanism."""

import json

from harness import FOR_GCN, ROOT, Case, program

BENCHMARKS = [source.stem for source in sorted((ROOT / "bench").glob("*.cu"))]
WORKLOADS = [source.stem for source in sorted((ROOT / "studies/workloads").glob("*.cu"))]
SMALL_GPU = "--gpu", "gtx480", "--set", "core.count=2", "--set", "l1.size=2KiB"
OTHER_CACHES = "constant", "icache", "remote_cache", "texture"
REFUSED = {f"{cache}.replacement=belady" for cache in OTHER_CACHES}
FOR_MODULES = "package.", "remote_cache.", "block.scheduler=locality"


class Policies(Case):
    def test_each_benchmark_under_each_mechanism(self):
        usual = json.loads(self.simtlab("config", "--json", *SMALL_GPU))
        listed = self.policies_for_ptx()
        settings = {f"{p['key']}={p['name']}" for p in listed if usual[p["key"]] != p["name"]}
        for setting in REFUSED:
            self.refuses("belady is for", "config", "--set", setting)
        for setting in FOR_GCN:
            self.refuses("gpu.isa must be GCN", "config", "--set", setting)
        settings |= {"regfile.collectors=0", "l1.size=0", "l2.size=0", "package.pages=first-touch"}
        for setting in sorted(settings - REFUSED):
            modules = f"package.modules={2 if setting.startswith(FOR_MODULES) else 1}"
            options = *SMALL_GPU, "--set", modules, "--set", setting
            for name in BENCHMARKS:
                with self.subTest(setting=setting, name=name):
                    scale = 0.125 if name in ("sgemm", "stencil") else 0.02
                    self.passes(*options, program(name), scale)

    def test_each_workload(self):
        for name in WORKLOADS:
            for options in [], ["--set", "warp.throttle=daws+bows"], ["--functional"]:
                with self.subTest(name=name, options=options):
                    size = 64 if name == "valley" else 0.01
                    self.passes(*SMALL_GPU, *options, program(name), size)
