"""What the libraries export, against what the compiler finds in the public headers."""

import functools
import re
import subprocess

from harness import BUILD, ROOT, SIMTLAB, Case

FACES = BUILD / "lib/simtlab"


@functools.cache
def declared():
    headers = (ROOT / "include/simtlab").glob("*.h")
    command = ["gcc", "-I", ROOT / "include", "-fsyntax-only", "-aux-info", "/dev/stdout"]
    listing = subprocess.check_output([*command, "-x", "c", *headers], text=True)
    functions = re.findall(r"/include/simtlab/\w+\.h:.* extern [^(]*?(\w+) \(", listing)
    return {*functions, "simtlab_interface"}


class Exports(Case):
    def symbols(self, path, which="--defined-only"):
        """As NAME@VERSION or NAME, without the versions' own symbols."""
        rows = [line.split() for line in self.execute("nm", "-DP", which, path).splitlines()]
        return {name.replace("@@", "@") for name, kind, *_ in rows if kind != "A"}

    def imported(self, version, *libraries):
        names = set().union(*(self.symbols(path, "--undefined-only") for path in libraries))
        return {name for name in names if name.endswith(version)}

    def test_libsimtlab_exports_the_headers_alone(self):
        public = {f"{name}@SIMTLAB_1" for name in declared()}
        self.assertEqual(self.symbols(BUILD / "lib/libsimtlab.so.1"), public)

    def test_the_private_copy_adds_only_what_the_faces_import(self):
        public = {f"{name}@SIMTLAB_1" for name in declared()}
        private = self.imported("@SIMTLAB_PRIVATE", *FACES.glob("*.so*"))
        private -= self.symbols(FACES / "libcuda.so.1")
        self.assertEqual(self.symbols(FACES / "libsimtlab_private.so"), public | private)

    def test_the_headers_can_all_be_included_together(self):
        headers = sorted((ROOT / "include/simtlab").glob("*.h"))
        includes = [f"--include={header}" for header in headers]
        self.execute("gcc", "-I", ROOT / "include", "-fsyntax-only", *includes, "-xc", "/dev/null")

    def test_the_command_offers_plug_ins_the_headers(self):
        offered = {name for name in self.symbols(SIMTLAB) if name.startswith("simtlab")}
        self.assertEqual(offered, declared())

    def test_libcuda_exports_the_driver_and_what_the_runtime_imports(self):
        exported = self.symbols(FACES / "libcuda.so.1")
        self.assertIn("cuInit", exported)
        others = {name for name in exported if not re.fullmatch(r"cu[A-Z]\w+", name)}
        self.assertLessEqual(others, self.imported("@SIMTLAB_PRIVATE", FACES / "libcudart.so.13"))

    def test_the_other_faces_export_only_their_apis(self):
        patterns = {
            "libcudart.so.12": r"(__)?cuda\w+@libcudart\.so\.12",
            "libcudart.so.13": r"(__)?cuda\w+@libcudart\.so\.13",
            "libnvrtc_line_info.so": r"nvrtc\w+",
            "libsimtlab_opencl.so": r"cl[A-Z]\w+",
        }
        for path in FACES.glob("*.so*"):
            if not path.name.startswith(("libcuda.", "libsimtlab.", "libsimtlab_private.")):
                names = self.symbols(path)
                self.assertTrue(names, path)
                self.assertEqual([n for n in names if not re.fullmatch(patterns[path.name], n)], [])
