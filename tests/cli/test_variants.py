"""Files as people save them give what clean ones do, or a message that names the cause."""

import re

import traces
from harness import SAXPY_PTX, Case

INI = "base = gtx480\n[l1]\nsize = 8KiB\n[warp]\nscheduler = lrr\n"
GPGPU_SIM = "-gpgpu_n_clusters 3\n-gpgpu_n_mem 2\n-gpgpu_scheduler lrr\n-rop_latency 120\n"
SWEEP = "format = 1\ngpu = gtx480\n[programs]\none = /bin/true a\n[set]\nl1.size = 16KiB, 32KiB\n"
LIST = "MemcpyHtoD,0x7f0000000000,512\nkernel 1.traceg\n"
TRACE = traces.trace_text([[traces.straight("1 R4 LDG.E 1 R8 4 1 0x7f0000000000 4")]], "1.2")


def in_capitals(pattern, text):
    return re.sub(pattern, lambda match: match[0].upper(), text, flags=re.MULTILINE)


def as_saved(text):
    """By an editor on Windows, and by someone who is free with white space."""
    return ["\ufeff" + text.replace("\n", "\r\n").rstrip(), "\n" + text.replace("\n", " \t\n\n\t")]


class Variants(Case):
    def same(self, name, clean, variants, result):
        """The folder's name has a space and an accent too."""
        results = []
        for text in [clean, *as_saved(clean), *variants]:
            (self.folder / name).write_bytes(text.encode())
            results.append(result(self.folder / name))
            self.assertEqual(results[-1], results[0], repr(text))
        (self.folder / name).write_text(clean, encoding="utf-16")
        with self.assertRaises(AssertionError):
            result(self.folder / name)
        self.assertIn("UTF-16", self.err)
        (self.folder / name).write_text(clean)
        return results[0]

    def configured(self, path):
        return self.simtlab("config", "--json", "--gpu", path)

    def replayed(self, path):
        self.simtlab("replay", "--gpu=g80", "--stats", self.stats_path, path)
        return self.stats()["total"]

    def test_our_configurations(self):
        variants = [INI.upper(), re.sub("= (.*)", r'= "\1" ; why', INI), INI.replace(" ", "\xa0")]
        self.assertIn('"l1.size": 8192', self.same("my.ini", INI, variants, self.configured))

    def test_gpgpu_sims(self):
        variants = [in_capitals(r"^\S+", GPGPU_SIM), re.sub(" (.*)", r'\t"\1" # why', GPGPU_SIM)]
        self.assertIn(
            '"core.count": 3', self.same("my.config", GPGPU_SIM, variants, self.configured)
        )

    def test_sweeps(self):
        variants = [in_capitals(r"^(gpu|\[.*|l1.*)", SWEEP), SWEEP.replace("\n", "\t# why\n")]
        listed = self.same(
            "my.ini", SWEEP, variants, lambda path: self.simtlab("sweep", "--list", path)
        )
        self.assertIn("l1.size=32KiB", listed)
        (self.folder / "my.ini").write_text(SWEEP.replace("/bin/true a", '"/bin/true a"'))
        self.refuses("Quotes round a whole command", "sweep", "--list", "my.ini")

    def test_the_first_line_of_a_cuda_source(self):
        nvcc = self.folder / "nvcc"
        nvcc.write_text('#!/bin/sh\necho "$@"; exit 1\n')
        nvcc.chmod(0o755)
        self.environment["SIMTLAB_NVCC"] = str(nvcc)
        line = "// nvcc: -rdc=true\n"
        for text in line, as_saved(line)[0], "\t//nvcc:\t-rdc=true // why\n", "// -rdc=true\n":
            (self.folder / "k.cu").write_bytes(text.encode())
            self.refuses("could not compile", "run", "k.cu")
            self.assertEqual("-rdc=true" in self.err, "nvcc" in text, repr(text))

    def test_ptx(self):
        def listed(path):
            return re.sub(r".*my\.ptx.*", "", self.simtlab("disasm", path))

        text = SAXPY_PTX.read_text()
        variants = [text.replace(";\n", "; // voilà\n").replace(" ", "\t")]
        self.assertIn("fma", self.same("my.ptx", text, variants, listed))
        (self.folder / "my.ptx").write_text(text.replace(", ", ",\xa0"))
        self.refuses("no-break space", "disasm", "my.ptx")

    def test_traces_and_their_lists(self):
        variants = [in_capitals(r"^(-.*?|thread block|warp|insts) =", TRACE)]
        variants += [re.sub("(?m)^([0-9].*)", lambda line: line[0].replace(" ", "\t"), TRACE)]
        total = self.same("kernel 1.traceg", TRACE, variants, self.replayed)
        self.assertEqual(total["global.load_sectors"], 4)
        variants = [LIST.lower().replace("\n", " # why\n"), re.sub("(.+)", r'"\1"', LIST)]
        self.assertEqual(
            self.same("kernelslist.g", LIST, variants, self.replayed)["warp_instructions"], 2
        )
        (self.folder / "kernelslist.g").write_text(LIST.replace("\n", "\r"))
        self.refuses("carriage return alone", "replay", "kernelslist.g")
