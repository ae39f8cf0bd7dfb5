"""Makes each fuzz target's first inputs from the repository's own files."""

import gzip
import json
import lzma
import os
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/cli"))
import traces  # noqa: E402

LIBCLC = "/usr/lib/clc/{}-amdgcn-mesa-mesa3d.bc"
STRING = r'"((?:[^"\\\n]|\\.)*)"'
KERNEL = """.version 9.0\n.target sm_75\n.address_size 64\n{}
.entry k(.param .u64 memory) {{\n.reg .b32 %t;\n.reg .b64 %d;\nld.param.u64 %d, [memory];
mov.u32 %t, %tid.x;\n{}\nst.b32 [%d], %t;\nret;\n}}\n"""


def strings_in(pattern):
    """The string literals of some C files, with something in place of each printf field."""
    found = set()
    for path in ROOT.glob(pattern):
        for run in re.finditer(rf"(?:{STRING}\s*)+", path.read_text()):
            text = "".join(re.findall(STRING, run[0]))
            text = text.replace("\\n", "\n").replace("\\t", "\t").replace('\\"', '"')
            text = re.sub(r"(?<!%)%(?:u|d(?!\d)|llu|zu)", "4", text)
            found.add(re.sub(r"%s\b", "", text).replace("%%", "%"))
    return sorted(found)


def made_by(*command):
    """What a tool writes, given -o."""
    subprocess.run([*map(str, command), "-o", "made"], check=True, capture_output=True)
    return Path("made").read_bytes()


def ptx(nvcc, thorough):
    """The unit tests have a few lines for nearly every instruction and directive."""
    yield (ROOT / "examples/saxpy.ptx").read_text()
    yield (ROOT / "cmake/training/kernel.ptx").read_text()
    for text in strings_in("tests/unit/*.c" if thorough else "tests/unit/[cf]o*.c"):
        if re.match(r"\s*\.(version|global|const|func|extern|visible|entry|file)", text):
            yield text if ".version" in text else KERNEL.format(text, "")
        elif ";" in text and "%" in text:
            yield text
    samples = (ROOT / "src/front/ptx/coverage.def").read_text()
    for sample in re.findall(rf"INSTRUCTION\({STRING},\s*((?:{STRING}\s*)+)", samples):
        yield "".join(re.findall(STRING, sample[1])) + ";"
    for name in ["sgemm", "bfs"] * thorough:
        yield made_by(nvcc, "-ptx", "-lineinfo", ROOT / f"bench/{name}.cu")


def fatbin(nvcc, _thorough):
    body = ".loc 1 7 0\nmul.lo.u32 %t, %t, %t;\n.loc 1 9 2\nmov.b64 %d, table;"
    kernel = KERNEL.format('.file 1 "a/k.cu"\n.global .u32 table[2] = {1, 2};', body)
    Path("k.ptx").write_text(kernel)
    yield made_by(nvcc, "-cubin", "-lineinfo", "k.ptx")
    for packing in "--no-compress", "--compress-mode=speed", "--compress-mode=size":
        yield made_by(nvcc, "-fatbin", "-Xfatbin=-compress-all", packing, "k.ptx")
    Path("made").rename("k.fatbin")
    Path("host.s").write_text('.section .nv_fatbin, "a"\n.incbin "k.fatbin"\n')
    small = "-Wl,-z,noseparate-code,-z,norelro,-z,noexecstack,--no-as-needed"
    yield made_by("cc", "-shared", "-s", "-nostartfiles", small, "host.s")


def can_compile_gcn():
    return shutil.which("clang-14") and Path(LIBCLC.format("fiji")).exists()


def gcn(_nvcc, thorough):
    clang = ["clang-14", "--target=amdgcn-mesa-mesa3d", "-c"]
    yield made_by(*clang, "-mcpu=fiji", ROOT / "examples/saxpy.s")
    sources = ["examples/saxpy.cl"] + ["tests/cli/gcn_sample.cl", "validate/opencl.cl"] * thorough
    for source in sources:
        for cpu, dwarf in ("tahiti", "-gdwarf-4"), ("fiji", "-gdwarf-5"):
            link = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", LIBCLC.format(cpu)]
            yield made_by(*clang, f"-mcpu={cpu}", dwarf, "-g1", *link, ROOT / source)


def trace(_nvcc, thorough):
    listed = (
        "MemcpyHtoD,0x7f0000000000,512\nkernel-1.traceg\nkernel-2.traceg\nMemcpyDtoH,0x7f00,4\n"
    )
    for seed, version in enumerate(["1.2", "3", "4", "5"] * (1 + thorough)):
        kernel = traces.RandomKernel(seed, volta=seed % 2)
        yield traces.trace_text([[kernel.warp()[:60]]], version, line_numbers=version == "4")
        yield "\n".join(kernel.warp())
    rows = re.findall(rf"SASS\({STRING}", (ROOT / "src/front/trace/sass.def").read_text())
    for name in (row.split()[0] for row in rows if thorough):
        yield "\n".join(traces.straight(f"1 R4 {name} 2 R8 R12 4 1 0x7f1000000000 4"))
    for text in strings_in("tests/unit/trace_test.c"):
        if re.fullmatch(r"[01] .*[A-Z].* \d+", text):
            yield "\n".join(traces.straight(text, "0 BAR.SYNC 0 0"))
    for base in traces.SHARED, traces.LOCAL:
        deltas = f"1 R4 LD.E 1 R8 4 2 0x{base:x}" + " 4" * 31
        one = traces.trace_text([[traces.straight(deltas, "0 STL 1 R1 4 0" + " 0x10" * 32)]] * 2)
        yield "\f".join([one, listed, one])


def config(_nvcc, _thorough):
    yield from (path.read_text() for path in sorted(ROOT.glob("gpus/*.ini")))
    yield (ROOT / "examples/small_l1.ini").read_text()
    yield "base = net.icnt\n[warp]\nthrottle = 'static + ccws'\n\fbase = more.config\n\f-n_mem 2\n"
    network = "// A butterfly\ntopology = fly; n = 1; flit_size = 32; k = {1, 2};\n"
    yield f"-inter_config_file net.icnt -config more.config\n\f{network}\f-gpgpu_n_mem 2\n"
    for text in strings_in("tests/unit/gpgpusim_test.c"):
        if text.startswith("-"):
            yield text + "\n"


def champsim(_nvcc, _thorough):
    """Loads that chase a pointer, stores and branches."""
    for count in 1, 6, 41:
        records = b"".join(
            struct.pack("<Q8B", 4 * i, i % 3 == 2, i % 2, 1 + i % 4, 26, 1, 2, 0, 0)
            + struct.pack("<6Q", i % 2 << 20 + i, 0, 0x7F0000001000 + 4096 * i, 0, 0, 0)
            for i in range(count)
        )
        yield records
    yield gzip.compress(records, mtime=0)
    yield lzma.compress(records, preset=0)


def opencl(_nvcc, _thorough):
    def binary(isa, prints, code):
        arguments = [["n", "int", "", "", "int", 0, 4, 4], ["a", "float", "", "", "float", 0, 4, 4]]
        arguments += [[name, "float*", "const", "", "float*", 1, 8, 8] for name in "xy"]
        arguments += [["tile", "int*", "", "", "int*", 3, 4, 4]] * prints
        kernel = {"name": "saxpy", "attributes": "", "required": [0, 0, 0], "arguments": arguments}
        whole = {"isa": isa, "kind": 2, "prints": prints, "kernels": [kernel]}
        return json.dumps(whole).encode() + b"\nthe log\0" + code

    text = (ROOT / "examples/saxpy.ptx").read_text()
    text = text.replace("saxpy(.param", "saxpy(.param .align 4 .b8 implicit[16], .param")
    for prints in False, True:
        yield binary("ptx", prints, text.encode())
        if can_compile_gcn():
            yield binary("gcn3", prints, next(gcn(None, False)))


MAKERS = {maker.__name__: maker for maker in (ptx, fatbin, gcn, trace, config, champsim, opencl)}
TARGETS = [*MAKERS, "saved"]


def write(target, folder, fuzzer, nvcc, thorough):
    """Tools leave their files in the current folder."""
    folder.mkdir(parents=True, exist_ok=True)
    if target == "saved":
        subprocess.run([fuzzer], env={**os.environ, "FUZZ_WRITE_SEEDS": str(folder)}, check=True)
        return
    for number, seed in enumerate(MAKERS[target](nvcc, thorough)):
        (folder / f"seed-{number}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())


def words(target):
    """For libFuzzer's dictionary: names that the parser looks up, and large numbers."""
    folders = {"ptx": "front/ptx", "trace": "front/trace", "config": "base/gpgpusim"}
    if target not in folders:
        return []
    found = strings_in(f"src/{folders[target]}/*") + strings_in("src/ir/*") * (target == "ptx")
    prefix = {"ptx": ".", "config": "\\x0a-"}.get(target, "")
    names = [name for name in found if re.fullmatch(r"[-\w.:%]{2,50}", name, re.ASCII)]
    numbers = ["255", "65536", "2147483647", "4294967295", "4294967296", "18446744073709551615"]
    return numbers + names + [prefix + name for name in names if prefix]
