"""The job scripts on a private Slurm cluster. slurm_rank.sh is installed as build/invert and runs it on the CPU."""

import contextlib
import csv
import os
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from slurm_cluster import CPUS_PER_NODE, find_skip_reason, start_cluster
from support import PNG_SIGNATURE, ROOT_DIRECTORY

TASK_COUNT = 3
PRODUCTION_INPUT = f"""
lattice = [4, 4, 4, 8]
beta = 6.0
sweeps = 1
configs = {TASK_COUNT}
kappa = 0.1
tol = 1e-6
output = "results"
"""
PRODUCTION_COMMAND = ("scripts/production.slurm", "input.toml")


def create_checkout():
    """Fills the current directory with the files that the job scripts use."""
    for name in ("scripts", "inputs"):
        shutil.copytree(ROOT_DIRECTORY / name, name)
    for name in ("build", "records"):
        Path(name).mkdir()
    Path("CMakeLists.txt").touch()
    shutil.copy(Path(__file__).with_name("slurm_rank.sh"), "build/invert")
    Path("input.toml").write_text(PRODUCTION_INPUT)

    # The lists of cores and NUMA nodes must exist on this machine.
    status = Path("/proc/self/status").read_text()
    numa_node = re.search(r"Mems_allowed_list:\s*(\d+)", status)[1]
    script = Path("scripts/bind_rank.sh")
    text = re.sub(r"(?m)^cores=.*", f"cores=({' '.join(list_cores_by_local_rank())})", script.read_text())
    script.write_text(re.sub(r"(?m)^numa_nodes=.*", f"numa_nodes=({' '.join([numa_node] * 4)})", text))


def list_cores_by_local_rank():
    cores = sorted(os.sched_getaffinity(0))
    return [str(cores[local_rank % len(cores)]) for local_rank in range(4)]


def read_records(job_id, restart_count=0):
    """Returns, for each step of one run of a job, the environments of its ranks in rank order."""
    steps = defaultdict(dict)
    for path in Path("records").glob(f"{job_id}.{restart_count}.*.env"):
        record = dict(re.findall(r"(?m)^(\w+)=(.*)", path.read_text()))
        steps[int(record["SLURM_STEP_ID"])][int(record["SLURM_PROCID"])] = record
    return [[record for _, record in sorted(ranks.items())] for _, ranks in sorted(steps.items())]


def read_job_output(job_id):
    return Path(f"slurm-{job_id}.out").read_text()


def count_results():
    return len(list(Path("results").rglob("*.h5")))


def assert_job_ends(cluster, job_id, expected_state="COMPLETED"):
    job = cluster.wait_for_job(job_id)
    assert job["JobState"] == expected_state, read_job_output(job_id)
    return job


def assert_all_gpus_visible(rank):
    """With --gpu-bind=none and several ranks per host, Slurm 22.05 unsets CUDA_VISIBLE_DEVICES."""
    assert (rank["SLURM_GPUS_ON_NODE"], rank.get("CUDA_VISIBLE_DEVICES", "0,1,2,3")) == ("4", "0,1,2,3")


def submit_job_waiting_for_signal(cluster, mpi_environment, *arguments):
    job_id = cluster.submit_job(*arguments, environment=mpi_environment | {"WAIT_FOR_SIGNAL": "1"})
    cluster.wait_until(lambda: Path(f"{job_id}.ready").exists() or cluster.has_job_ended(job_id), "the signal handler")
    assert Path(f"{job_id}.ready").exists(), read_job_output(job_id)
    return job_id


def submit_stub_job(cluster, *arguments, exit_codes="0", **environment):
    """Submits a job of one rank that does not run invert."""
    options = ("--ntasks-per-node=1", "--gpus-per-node=1")
    return cluster.submit_job(*options, *arguments, environment={"STUB_EXIT_CODES": exit_codes} | environment)


@pytest.fixture(scope="module")
def mpi_environment(invert_program):
    if reason := find_skip_reason():
        pytest.skip(reason)
    if "libmpi.so.40" not in subprocess.run(["ldd", invert_program], capture_output=True, text=True).stdout:
        pytest.skip("the Slurm tests need an invert that is linked to Open MPI")
    return {
        "INVERT_PROGRAM": str(invert_program),
        "OMP_NUM_THREADS": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl_tcp_if_include": "lo",
        "OMPI_MCA_mpi_yield_when_idle": "1",
    }


@pytest.fixture(scope="module", autouse=True)
def job_near_end_time(mpi_environment, tmp_path_factory):
    """A job that is due for the signal of `#SBATCH --signal`. Yields its cluster, ID and working directory.

    slurmctld checks for such jobs only every 30 s, so this one runs in the background of the other tests.
    """
    directory = tmp_path_factory.mktemp("near_end_time")
    with start_cluster() as cluster:
        with contextlib.chdir(directory):
            create_checkout()
            job_id = submit_job_waiting_for_signal(cluster, mpi_environment, "--ntasks-per-node=2", *PRODUCTION_COMMAND)
            cluster.run_command("scontrol", "update", f"JobId={job_id}", "TimeLimit=10")
        yield cluster, job_id, directory


@pytest.fixture(autouse=True)
def checkout(change_working_directory):
    create_checkout()


def test_production_requeues_with_submitted_options_under_kill_on_bad_exit(mpi_environment):
    options = ("-A", "lattice", "-p", "other", "-N", "2", "--ntasks-per-node=1", "-c", "6", "--exclusive", "-t", "90")
    with start_cluster(KillOnBadExit=1, JobRequeue=0) as cluster:
        job_id = submit_job_waiting_for_signal(cluster, mpi_environment, *options, *PRODUCTION_COMMAND, "--seed", "7")
        cluster.run_command("scancel", "--signal=USR1", job_id)
        job = assert_job_ends(cluster, job_id)
    assert (job["Restarts"], job["TimeLimit"]) == ("1", "01:30:00")
    assert f"stopped by SIGUSR1 with {TASK_COUNT - 1} tasks left" in read_job_output(job_id)
    assert "cannot requeue" not in read_job_output(job_id)
    assert count_results() == TASK_COUNT
    for restart_count in (0, 1):
        [ranks] = read_records(job_id, restart_count)
        assert len({rank["SLURMD_NODENAME"] for rank in ranks}) == len(ranks) == 2
        for rank in ranks:
            assert (rank["SLURM_JOB_ACCOUNT"], rank["SLURM_JOB_PARTITION"]) == ("lattice", "other")
            assert rank["SLURM_CPUS_ON_NODE"] == "6"
            assert_all_gpus_visible(rank)
            assert rank["ARGUMENTS"].startswith("input.toml --seed 7 --time-limit 1:")


def test_production_time_limit_follows_job_unless_user_sets_one():
    Path("limit.TOML").write_text('"time-limit" = "0:05:00"\n')
    Path("comment.toml").write_text('# time-limit = "0:05:00"\n')
    # The options of sbatch, the arguments of invert, and the expected limit in seconds that the script appends.
    cases = [
        ([], ["comment.toml"], 24 * 3600 - 600),
        (["--time=2-09:08:00"], [], 57 * 3600 + 8 * 60 - 600),
        (["--time=20"], [], 18 * 60),
        (["--time=UNLIMITED"], [], None),
        ([], ["--time-limit", "0:05:00"], None),
        ([], ["--time-limit=0:05:00"], None),
        ([], ["limit.TOML"], None),
    ]
    with start_cluster() as cluster:
        job_ids = [submit_stub_job(cluster, *case[0], "scripts/production.slurm", *case[1]) for case in cases]
        for job_id, (_, arguments, expected_seconds) in zip(job_ids, cases, strict=True):
            assert_job_ends(cluster, job_id)
            [[rank]] = read_records(job_id)
            if expected_seconds is None:
                assert rank["ARGUMENTS"].split() == arguments
                continue
            *user_arguments, flag, limit = rank["ARGUMENTS"].split()
            assert (user_arguments, flag) == (arguments, "--time-limit")
            hours, minutes, seconds = map(int, limit.split(":"))
            assert expected_seconds - 60 < hours * 3600 + minutes * 60 + seconds <= expected_seconds


def test_production_prefers_configured_mpi_plugin():
    with start_cluster(MpiDefault="pmi2") as cluster:
        default_job_id = submit_stub_job(cluster, *PRODUCTION_COMMAND)
        pmix_job_id = submit_stub_job(cluster, *PRODUCTION_COMMAND, SLURM_MPI_TYPE="pmix")
        for job_id, expected in ((default_job_id, {"PMI_FD"}), (pmix_job_id, {"PMIX_RANK"})):
            assert_job_ends(cluster, job_id)
            [[rank]] = read_records(job_id)
            assert rank.keys() & {"PMI_FD", "PMIX_RANK"} == expected


def test_production_requeues_only_its_own_array_element_and_only_on_exit_code_3():
    with start_cluster() as cluster:
        # The elements run one at a time, and the last one has the array's job ID.
        array_id = submit_stub_job(cluster, "--array=0-2%1", *PRODUCTION_COMMAND, exit_codes="0 1 3")
        unrequeueable_id = submit_stub_job(cluster, "--no-requeue", *PRODUCTION_COMMAND, exit_codes="3")
        assert assert_job_ends(cluster, unrequeueable_id, "FAILED")["ExitCode"] == "3:0"
        assert f"cannot requeue job {unrequeueable_id}" in read_job_output(unrequeueable_id)

        cluster.wait_until(lambda: cluster.query_job(f"{array_id}_2")["Restarts"] != "0", "the requeue of element 2")
        for index, expected_state in enumerate(["COMPLETED", "FAILED"]):
            job = cluster.query_job(f"{array_id}_{index}")
            assert (job["JobState"], job["ExitCode"], job["Restarts"]) == (expected_state, f"{index}:0", "0")


def test_production_fails_without_requeue_after_rank_is_killed(mpi_environment):
    with start_cluster() as cluster:
        command = ("--ntasks-per-node=2", *PRODUCTION_COMMAND, "--configs", "10000")
        job_id = cluster.submit_job(*command, environment=mpi_environment)
        cluster.wait_until(lambda: count_results() or cluster.has_job_ended(job_id), "the first result")
        [ranks] = read_records(job_id)
        cluster.run_command("kill", "-KILL", ranks[1]["PID"])
        assert assert_job_ends(cluster, job_id, "FAILED")["Restarts"] == "0"


def test_user_script_that_resubmits_on_exit_code_3_finishes(mpi_environment):
    Path("user.slurm").write_text(
        "#!/bin/bash\n"
        "srun --mpi=pmix --gpu-bind=none build/invert input.toml --time-limit 23:50:00\n"
        "exit_code=$?\n"
        "if ((exit_code == 3)); then unset WAIT_FOR_SIGNAL; exec sbatch --ntasks=2 user.slurm; fi\n"
        "exit $exit_code\n"
    )
    with start_cluster() as cluster:
        job_id = submit_job_waiting_for_signal(cluster, mpi_environment, "--ntasks=2", "user.slurm")
        cluster.run_command("scancel", "--signal=USR1", job_id)
        assert_job_ends(cluster, job_id)
        assert_job_ends(cluster, re.search(r"Submitted batch job (\d+)", read_job_output(job_id))[1])
    assert count_results() == TASK_COUNT


@pytest.mark.skipif(not shutil.which("numactl"), reason="bind_rank.sh needs numactl")
def test_scaling_study_binds_up_to_16_ranks_on_fewest_hosts(mpi_environment):
    Path("inputs/scaling_16.toml").write_text(
        "lattice = [8, 8, 4, 4]\n"
        "grids = [[1, 1, 1, 1], [2, 2, 1, 1], [4, 2, 1, 1], [4, 4, 1, 1]]\n"
        "comms = ['p2p']\n"
        "iterations = 2\n"
    )
    with start_cluster(KillOnBadExit=1, SelectTypeParameters="CR_Core,CR_Pack_Nodes") as cluster:
        job_id = cluster.submit_job("scripts/scaling.slurm", environment=mpi_environment)
        assert_job_ends(cluster, job_id)

    output_directory = Path(f"study_{job_id}")
    with (output_directory / "scaling.csv").open() as file:
        assert [int(row["ranks"]) for row in csv.DictReader(file)] == [1, 4, 8, 16]
    assert (output_directory / "sweep.csv").exists() and (output_directory / "model.csv").exists()
    assert (output_directory / "scaling.png").read_bytes().startswith(PNG_SIGNATURE)

    steps = read_records(job_id)
    assert [len(ranks) for ranks in steps] == [1, 4, 8, 16, 2, 2]
    assert [len({rank["SLURMD_NODENAME"] for rank in ranks}) for ranks in steps] == [1, 1, 2, 4, 1, 2]
    for ranks, ranks_per_host in zip(steps, [4, 4, 4, 4, 4, 1], strict=True):
        for index, rank in enumerate(ranks):
            local_rank = index % ranks_per_host
            assert rank["ARGUMENTS"].endswith(f"--device {local_rank}")
            assert rank["UCX_NET_DEVICES"] == f"mlx5_{local_rank}:1"
            assert rank["AFFINITY"] == list_cores_by_local_rank()[local_rank]
            assert_all_gpus_visible(rank)
            assert rank["SLURM_CPUS_ON_NODE"] == str(CPUS_PER_NODE)


@pytest.mark.skipif(not shutil.which("numactl"), reason="bind_rank.sh needs numactl")
def test_scaling_accepts_study_and_skips_grids_larger_than_job():
    Path("study.toml").write_text("dim = [4, 4, 4, 4]\ngrids = [[4, 4, 1, 1], [3, 2, 1, 1]]\n")
    command = ("--nodes=2", "scripts/scaling.slurm", "study.toml", "--comms", "rma")
    with start_cluster() as cluster:
        job_id = cluster.submit_job(*command, environment={"STUB_EXIT_CODES": "0", "SRUN_CPUS_PER_TASK": "8"})
        cluster.wait_for_job(job_id)  # fails after the first step, because the stub writes no report
    [ranks] = read_records(job_id)
    assert "--gridsize 4 4 1 1" not in read_job_output(job_id)
    assert [rank["SLURM_LOCALID"] for rank in ranks] == ["0", "1", "2"] * 2
    assert "--dim 4 4 4 4 --gridsize 3 2 1 1 --comm rma" in ranks[0]["ARGUMENTS"]
    assert ranks[0]["SLURM_CPUS_ON_NODE"] == str(CPUS_PER_NODE)


def test_production_requeues_on_signal_before_end_time(job_near_end_time, monkeypatch):
    cluster, job_id, directory = job_near_end_time
    monkeypatch.chdir(directory)
    assert int(assert_job_ends(cluster, job_id)["Restarts"]) >= 1
    assert f"stopped by SIGUSR1 with {TASK_COUNT - 1} tasks left" in read_job_output(job_id)
    assert count_results() == TASK_COUNT
