"""A Slurm of one node, private to the tests: its own folder, key, socket and loopback ports."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

LARGEST_ARRAY = 4

CONFIGURATION = """
ClusterName=private-test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
PlugStackConfig={folder}/plugstack.conf
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
MaxArraySize={largest_array}
KillWait=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=4096
PartitionName=main Nodes=localhost Default=YES
PartitionName=short Nodes=localhost MaxTime=10
"""


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Slurm:
    """`on_exit` is given what must be done afterwards, even if starting fails."""

    def __init__(self, on_exit):
        self.on_exit = on_exit
        self.daemons = []
        self.folder = Path(tempfile.mkdtemp(prefix="slurm"))
        on_exit(shutil.rmtree, self.folder)
        self.folder.chmod(0o755)  # munged insists
        for name in "state", "spool":
            (self.folder / name).mkdir()
        (self.folder / "slurm.conf").write_text(
            CONFIGURATION.format(
                folder=self.folder,
                ports=free_ports(2),
                user=pwd.getpwuid(os.getuid()).pw_name,
                largest_array=LARGEST_ARRAY,
            )
        )
        ours = ("SLURM", "SBATCH", "SQUEUE", "SCANCEL", "SINFO")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
        self.environment["SLURM_CONF"] = str(self.folder / "slurm.conf")

        key = self.folder / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        files = [f"--{name}-file={self.folder}/munge.{name}" for name in ("key", "pid", "seed")]
        self.start("munged", "--foreground", f"--socket={self.folder}/munge.socket", *files)
        self.wait_until((self.folder / "munge.socket").exists)
        self.start("slurmctld", "-D")
        self.wait_until(lambda: "Running as primary" in self.logs())
        self.start("slurmd", "-D")
        self.wait_until(lambda: self.ask("sinfo", "-h", "-p", "main", "-o", "%t") == ["idle"])
        on_exit(self.cancel_all)

    def start(self, name, *arguments):
        program = shutil.which(name, path=f"{os.defpath}:/usr/sbin")
        assert program, f"{name} is missing; 'make test' installs it"
        # Slurm listens at whatever address the host's name has, so the daemons are given another.
        host = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_HOSTNAME": "localhost"}
        with (self.folder / f"{name}.out").open("w") as log:
            daemon = subprocess.Popen(
                ["setpriv", "--pdeathsig=TERM", program, *arguments],
                cwd=self.folder,
                env={**self.environment, **host},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.daemons.append(daemon)
        self.on_exit(daemon.wait)
        self.on_exit(daemon.kill)

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*.out"))

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            is_up = all(daemon.poll() is None for daemon in self.daemons)
            assert is_up and time.monotonic() < deadline, f"it never happened\n{self.logs()}"
            time.sleep(0.05)

    def ask(self, *command):
        """The lines that one of Slurm's commands prints."""
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        return done.stdout.splitlines()

    def jobs(self, name, fields="%i", states="pending,running"):
        return self.ask(
            "squeue", "-h", "--array", "--sort=i", "-n", name, "-t", states, "-o", fields
        )

    def cancel_all(self):
        self.ask("scancel", "--me")
        self.wait_until(lambda: not self.ask("squeue", "-h"))
