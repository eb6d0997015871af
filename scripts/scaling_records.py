"""The rows of the CSV files that a scaling study writes. Times are microseconds."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class Timing:
    """One job, per iteration and column."""

    comm: str
    lattice: str
    grid: str
    ranks: int
    total_us: float
    calc_us: float
    comm_us: float
    allreduce_us: float
    halo_gb_per_second: float
    gflops: float
    efficiency: float = 1.0


@dataclass
class SweepPoint:
    comm: str
    kind: str  # exchange or sum
    bytes: int
    us: float
    hosts: int


@dataclass
class Prediction:
    """The model's iteration for one column."""

    comm: str
    gpus: int
    grid: str  # empty if no grid fits
    total_us: float
    latency_us: float
    gb_per_second: float
    sum_us: float
    inter_host_latency_us: float
    inter_host_gb_per_second: float
    inter_host_sum_us: float
