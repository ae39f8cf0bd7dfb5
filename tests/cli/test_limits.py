"""What is past a limit in docs/limits.md is refused by name, within 1 GiB of memory."""

import gzip
import os
import shutil
import struct
import threading
import unittest

import traces
from harness import BARE, HOST_FLAGS, SAXPY_PTX, SIMTLAB, Case

HEAD = ".version 9.0\n.target sm_75\n.address_size 64\n"
READERS = {
    "gpu.ini": ["config", "--gpu"],
    "sweep.ini": ["sweep"],
    "k.ptx": ["disasm"],
    "k.traceg": ["replay"],
    "k.capture": ["run"],
    "program": ["disasm"],
}


class Limits(Case):
    def simtlab(self, *arguments, status=0):
        cap = "" if HOST_FLAGS else "ulimit -v 1048576; "  # a sanitizer reserves terabytes
        return self.execute("sh", "-c", cap + 'exec "$@"', "sh", SIMTLAB, *arguments, status=status)

    def refuses_file(self, message, name, contents):
        data = contents.encode() if isinstance(contents, str) else contents
        (self.folder / name).write_bytes(data)
        self.refuses(message, *READERS.get(name, ["replay"]), name)

    def test_a_file_that_is_huge_or_endless(self):
        for name, limit in ("gpu.ini", 4), ("sweep.ini", 4), ("k.ptx", 256):
            with (self.folder / name).open("w") as file:
                file.truncate((limit << 20) + 1)
            self.refuses(f"{name}: it is over {limit} MiB", *READERS[name], name)
        os.truncate(self.folder / "k.ptx", 1 << 36)
        self.refuses("k.ptx: it is over 1024 MiB", "run", *BARE[:-1], "--arg=f32[]=@k.ptx")
        self.refuses("/dev/zero: it is over 4 MiB", "config", "--gpu=/dev/zero")
        self.refuses("/dev/zero: it is not a plain file", "replay", "/dev/zero")

    def test_a_folder_or_a_pipe_for_a_file(self):
        for name, command in READERS.items():
            (self.folder / name).mkdir()
            self.refuses(name, *command, name)
            (self.folder / name).rmdir()
            os.mkfifo(self.folder / name)
        self.refuses("a pipe that nothing writes to", "config", "--gpu", "gpu.ini")
        self.refuses("not a plain file", "replay", "k.traceg")
        writer = threading.Thread(
            target=(self.folder / "k.ptx").write_text, daemon=True, args=[SAXPY_PTX.read_text()]
        )
        writer.start()
        self.assertIn("saxpy", self.simtlab("disasm", "k.ptx"))

    def test_configurations(self):
        (self.folder / "other.ini").write_text("base = gpu.ini\n")
        (self.folder / "leaf").write_text("-gpgpu_n_mem 2\n")
        for message, text in [
            ("form a loop, or nest over 16 deep", "base = other.ini\n"),
            ("over 4096 settings", "".join(f"key{i} = 1\n" for i in range(4097))),
            ("the line is too long", "a" * 300 + " = 1\n"),
            ("makes over 16 files", "-config leaf\n" * 17),
            ("follows 4096 other options", "-gpgpu_n_mem 2\n" * 4097),
            ("quotation of 4096 bytes or more", '-gpgpu_n_mem "' + "a " * 100_000 + '"\n'),
        ]:
            self.refuses_file(message, "gpu.ini", text)

    def test_ptx(self):
        big = ".param .b8 a[65536]"
        for message, outside, body in [
            ("can have 1048576 registers", "", ".reg .b32 %r<2000000000>;"),
            ("can have 524288 instructions", "", "exit;" * (1 << 19)),
            ("braces nest more than 256 deep", "", "{" * 100_000 + "}" * 100_000),
            ("nests more than 64 deep", ".global .u32 a = " + "(" * 100_000, ""),
            ("can have 16 dimensions", ".global .u8 a" + "[1]" * 17 + ";", ""),
            ("the limit is 1 TiB", ".global .u8 a[1099511627777];", ""),
            ("does not fit in memory.size", ".global .u8 a[1099511627776];", ""),
            ("from 1 to 1048576 labels", "", "t: .branchtargets l<1048577>;"),
            ("expand to over 32 MiB", ".global .u8 a[2][1000000000] = {{1}, {1}};", ""),
            ("expand to over 32 MiB", "", "{" * 200 + "t: .branchtargets l<100000>;" + "}" * 200),
            ("expand to over 32 MiB", f".func f({big}) {{ret;}}", f"{big}; call f, (a, a);"),
            ("of local memory a thread", "", ".local .b8 a[600000]; st.local.b8 [a], 0;"),
            ("of shared memory", "", ".shared .b8 a[4294967297]; st.shared.b8 [a], 0;"),
        ]:
            with self.subTest(message):
                self.refuses_file(message, "k.ptx", f"{HEAD}{outside}\n.entry k() {{{body} ret;}}")
        chain = "".join(f".func f{i + 1}() {{call f{i}; ret;}}\n" for i in range(1000))
        text = f"{HEAD}.func f0() {{ret;}}\n{chain}.entry k() {{call f1000; ret;}}"
        self.refuses_file("calls nest more than 1000", "k.ptx", text)

    @unittest.skipIf(HOST_FLAGS, "AddressSanitizer needs terabytes of addresses")
    def test_a_legal_kernel_that_is_too_long_for_the_hosts_memory(self):
        body = ".reg .b64 %d; mov.u64 %d, %clock64;" + "div.u64 %d, %d, %d;" * 60_000
        (self.folder / "k.ptx").write_text(f"{HEAD}.entry k() {{{body} st.u64 [%d], %d; ret;}}")
        self.execute("sh", "-c", 'ulimit -v 200000; exec "$0" disasm k.ptx', SIMTLAB, status=125)
        self.assertIn("the host has no memory left to compile k", self.err)

    def test_ptx_that_is_too_large_once_decompressed(self):
        image = struct.pack("<HHIQI8xI8xQ8xQ", 1, 0, 64, 8, 8, 70, 0x8000, 700 << 20) + bytes(8)
        fatbin = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(image)) + image
        (self.folder / "k.fatbin").write_bytes(fatbin)
        (self.folder / "k.s").write_text('.section .nv_fatbin, "a"\n.incbin "k.fatbin"\n')
        self.execute("cc", "-c", "k.s")
        self.refuses("over the limit of 256 MiB", "disasm", "k.o")

    @unittest.skipUnless(shutil.which("llvm-mc"), "llvm-mc is not installed")
    def test_a_small_code_object_that_asks_for_much(self):
        (self.folder / "k.s").write_text(".bss\nmuch: .zero 900000000\n")
        target = "-triple=amdgcn-mesa-mesa3d", "-mcpu=fiji"
        self.execute("llvm-mc", *target, "-filetype=obj", "k.s", "-o", "k.o")
        self.refuses("take over 256 MiB", "disasm", "--gpu=r9-nano", "k.o")
        header = ".amdgpu_hsa_kernel k\nk:\n.amd_kernel_code_t\n.end_amd_kernel_code_t\n"
        (self.folder / "k.s").write_text(header + ".fill 2000000, 4, 0xbf800000\n")
        self.execute("llvm-mc", *target, "-filetype=obj", "k.s", "-o", "k.o")
        self.refuses("can have 524288 instructions", "disasm", "--gpu=r9-nano", "k.o")

    def test_traces(self):
        def kernel(*lines, **header):
            return traces.trace_text([[traces.straight(*lines)]], **header)

        for message, name, text in [
            ("line is over 1048576 bytes", "k.traceg", gzip.compress(b"a" * (2 << 20))),
            ("at most 200 characters", "k.traceg", kernel("0 NOP." + "X" * 200 + " 0 0")),
            ("named its kernel already", "k.traceg", "-kernel name = a\n" + kernel()),
            ("over 2048 threads", "k.traceg", kernel(block_dim="(2049,1,1)")),
            ("ends after 1 of the grid's", "k.traceg", kernel(grid_dim="(2147483647,65535,65535)")),
            ("too long for a file's name", "kernelslist.g", "a" * 5000),
            ("at most 1048576 entries", "kernelslist.g", "MemcpyHtoD,0,0\n" * ((1 << 20) + 1)),
        ]:
            self.refuses_file(message, name, text)

    def test_grids(self):
        run = "run", SAXPY_PTX, *BARE[3:]
        self.refuses("(launch.grid_x)", *run, "--grid=2147483648", "--block=1")
        self.refuses("(launch.threads)", *run, "--grid=1", "--block=4294967295,4294967295,64")
        largest = "--grid=2147483647,65535,65535", "--block=32", "--max-cycles=6000"
        self.assertEqual(self.simulate(*run[1:], *largest)["total"]["cycles"], 6000)

    def test_machines(self):
        def sets(*settings):
            return ["config", "--gpu=h100", *(f"--set={setting}" for setting in settings)]

        self.simtlab(*sets("gpu.count=8", "core.count=1024", "l2.size=320MiB"))
        self.simtlab(*sets("core.count=4096"))
        self.refuses("gpu.count x core.count x icache.size", *sets("icache.size=1GiB"))
        self.assertIn("icache.size = 1GiB", self.err)
        caches = "l1", "constant", "icache", "texture", "l2"
        most = "gpu.count=8", "core.count=4096", "memory.partitions=1024", "l2.slices=16"
        self.refuses("limit of 2^27", *sets(*most, *(f"{cache}.size=1GiB" for cache in caches)))
