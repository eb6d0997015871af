"""A private Slurm cluster: munged, slurmctld and one slurmd per node, with all files in a temporary directory.

The daemons run in their own network, PID, mount, IPC and UTS namespaces, whose only interface is the loopback. The
init process of the PID namespace exits when its standard input closes, and the kernel then kills every daemon and job.
So nothing remains even if pytest is killed.
"""

import os
import re
import select
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

NODE_NAMES = ("node1", "node2", "node3", "node4")
CPUS_PER_NODE, GPUS_PER_NODE = 64, 4  # as declared to Slurm; the GPUs are links to /dev/null
TIMEOUT_SECONDS = 180
FINAL_STATES = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL"}
SEARCH_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin", "/sbin"])
REQUIRED_PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "srun", "unshare", "nsenter", "ip", "pgrep")
NAMESPACE_FLAGS = ("--net", "--mount", "--ipc", "--uts")
UNSHARE_COMMAND = ("unshare", *NAMESPACE_FLAGS, "--pid", "--fork", "--kill-child", "--mount-proc")

# Slurm resolves names with AI_ADDRCONFIG, which requires an address other than 127.0.0.1.
NETWORK_SETUP = "ip link set lo up && ip address add 127.0.0.2/8 dev lo"

INIT_SCRIPT = f"""
set -e
{NETWORK_SETUP}
mount --bind hosts /etc/hosts
hostname controller
munged --foreground --force --socket="$PWD/munge.socket" --key-file="$PWD/munge.key" --pid-file="$PWD/munged.pid" \\
  --seed-file="$PWD/munged.seed" &>munged.log &
until [[ -S munge.socket ]]; do kill -0 $!; sleep 0.05; done
slurmctld -D &>slurmctld.log &
until scontrol ping &>/dev/null; do kill -0 $!; sleep 0.05; done
for node in {" ".join(NODE_NAMES)}; do
  unshare --uts --mount sh -c "hostname $node && mount -t tmpfs none /dev/shm && exec slurmd -D -N $node" &>/dev/null &
done
echo started
read -r
"""

# cred_expire is also the delay before a requeued job starts, and 5 s is its minimum.
CONFIGURATION = """
ClusterName=test
SlurmctldHost=controller
SlurmUser=root
AuthInfo=socket={directory}/munge.socket,cred_expire=5
StateSaveLocation={directory}/state
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/%n.pid
SlurmdSpoolDir={directory}/%n
SlurmdLogFile={directory}/%n.log
TmpFS={directory}/%n
PlugStackConfig=/dev/null
MailProg=/bin/true
MessageTimeout=60
MinJobAge=3600
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
GresTypes=gpu
{settings}
NodeName=DEFAULT Sockets=2 CoresPerSocket={cores_per_socket} ThreadsPerCore=1 Gres=gpu:{gpu_count}
{nodes}
PartitionName=main Nodes=ALL Default=YES
PartitionName=other Nodes=ALL
"""


def find_skip_reason():
    """Returns why the cluster cannot run on this machine, or None."""
    if missing := [name for name in REQUIRED_PROGRAMS if not shutil.which(name, path=SEARCH_PATH)]:
        return f"the Slurm tests need the programs {', '.join(missing)}"
    if os.geteuid() != 0:
        return "the Slurm tests need root privileges, for slurmd and for namespaces"
    command = [*UNSHARE_COMMAND, "sh", "-c", f"{NETWORK_SETUP} && mount -t tmpfs none /dev/shm"]
    process = subprocess.run(command, env={"PATH": SEARCH_PATH}, capture_output=True, text=True)
    return f"the Slurm tests cannot create namespaces: {process.stderr.strip()}" if process.returncode else None


class SlurmCluster:
    def __init__(self, directory, environment, init_pid):
        self.directory = directory
        self.environment = environment
        self.init_pid = init_pid

    def run_command(self, *command, environment=None):
        """Runs `command` in the cluster's namespaces and the current directory, and returns its standard output."""
        prefix = ["nsenter", f"--target={self.init_pid}", *NAMESPACE_FLAGS, "--pid", "env", f"--chdir={Path.cwd()}"]
        process = subprocess.run(
            [*prefix, *map(str, command)],
            env=self.environment | (environment or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert process.returncode == 0, f"{command} exited with {process.returncode}: {process.stderr}"
        return process.stdout

    def submit_job(self, *arguments, environment=None):
        return self.run_command("sbatch", "--parsable", *arguments, environment=environment).strip()

    def query_job(self, job_id):
        """Returns the fields of `scontrol show job`."""
        return dict(re.findall(r"(\S+?)=(\S*)", self.run_command("scontrol", "show", "job", job_id)))

    def wait_until(self, predicate, description):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not predicate():
            assert time.monotonic() < deadline, f"timeout of {TIMEOUT_SECONDS} s waiting for {description}"
            time.sleep(0.1)

    def has_job_ended(self, job_id):
        return self.query_job(job_id)["JobState"] in FINAL_STATES

    def wait_for_job(self, job_id):
        """Returns the fields of the job in its final state."""
        self.wait_until(lambda: self.has_job_ended(job_id), f"the end of job {job_id}")
        return self.query_job(job_id)

    def wait_for_idle_nodes(self):
        self.wait_until(lambda: self.run_command("sinfo", "--noheader", "--format=%T") == "idle\n", "idle nodes")


def write_configuration(directory, settings):
    nodes = [f"NodeName={name} Port={6820 + index}" for index, name in enumerate(NODE_NAMES)]
    configuration = CONFIGURATION.format(
        directory=directory,
        settings="\n".join(f"{key}={value}" for key, value in ({"SelectTypeParameters": "CR_Core"} | settings).items()),
        cores_per_socket=CPUS_PER_NODE // 2,
        gpu_count=GPUS_PER_NODE,
        nodes="\n".join(nodes),
    )
    (directory / "slurm.conf").write_text(configuration)
    (directory / "gres.conf").write_text(f"Name=gpu File={directory}/gpu[0-{GPUS_PER_NODE - 1}]\n")
    # No plugin uses control groups, but that of version 2 would request a scope from systemd at start-up.
    (directory / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (directory / "hosts").write_text(f"127.0.0.1 localhost controller {' '.join(NODE_NAMES)}\n")
    (directory / "munge.key").touch(mode=0o600)
    (directory / "munge.key").write_bytes(os.urandom(128))
    for index in range(GPUS_PER_NODE):
        (directory / f"gpu{index}").symlink_to(os.devnull)
    for name in ("state", *NODE_NAMES):
        (directory / name).mkdir()


@contextmanager
def start_cluster(**settings):
    """Yields a SlurmCluster with idle nodes. `settings` are further keys of slurm.conf."""
    # pytest's own directories may exceed the maximum length of a socket path.
    with tempfile.TemporaryDirectory(prefix="slurm") as directory_name:
        directory = Path(directory_name)
        write_configuration(directory, settings)
        # The variables of an enclosing job, or of the user's own cluster, must not be inherited.
        environment = {name: os.environ[name] for name in ("HOME", "LD_LIBRARY_PATH") if name in os.environ}
        environment |= {"PATH": SEARCH_PATH, "SLURM_CONF": f"{directory}/slurm.conf", "TMPDIR": directory_name}
        process = subprocess.Popen(
            [*UNSHARE_COMMAND, "bash", "-c", INIT_SCRIPT],
            cwd=directory,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        try:
            is_readable = select.select([process.stdout], [], [], TIMEOUT_SECONDS)[0]
            assert is_readable and process.stdout.readline() == "started\n", "munged or slurmctld did not start"
            init_pid = int(subprocess.check_output(["pgrep", "--parent", str(process.pid)]))
            cluster = SlurmCluster(directory, environment, init_pid)
            cluster.wait_for_idle_nodes()
            yield cluster
        finally:
            try:
                process.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.communicate()
            for path in sorted(directory.glob("*.log")):  # pytest shows this output after a failure
                print(f"--- {path.name}", *path.read_text(errors="replace").splitlines()[-20:], sep="\n")
