"""A latency and bandwidth model of one CG iteration on H100s. docs/scaling.md derives and checks it."""

from __future__ import annotations

import functools
import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from scaling_records import Prediction, SweepPoint

HALO_SITE_BYTES = 24  # a half spinor in half precision
SMALL_MESSAGE_BYTES = 1024
# One Dslash, a quarter of an iteration, on one H100: bound by latency on 8^4, and by memory on 32^3x64.
MIN_DSLASH_US = 4.2
DSLASH_US_PER_SITE = 577 / 4 / (32**3 * 64)


@dataclass(frozen=True)
class NetworkModel:
    comm: str
    latency_us: float
    bytes_per_us: float
    sum_us: float  # between two ranks


@dataclass(frozen=True)
class ClusterModel:
    intra_host: NetworkModel
    inter_host: NetworkModel
    ranks_per_host: int


def fit_network_model(points: list[SweepPoint]) -> NetworkModel:
    """time = latency + bytes / bandwidth, from the small and from the largest messages. Two faces send at once."""
    exchanges = [point for point in points if point.kind == "exchange"]
    latency = statistics.median(point.us for point in exchanges if point.bytes <= SMALL_MESSAGE_BYTES)
    largest = exchanges[-3:]
    bandwidth = sum(2 * point.bytes for point in largest) / sum(point.us - latency for point in largest)
    return NetworkModel(
        points[0].comm, latency, bandwidth, next((point.us for point in points if point.kind == "sum"), 0)
    )


def fit_cluster_model(points: list[SweepPoint], ranks_per_host: int) -> ClusterModel:
    """Fits the sweeps of one back end. If there is only one, it stands for both paths."""
    intra_host = [point for point in points if point.hosts == 1]
    inter_host = [point for point in points if point.hosts > 1]
    return ClusterModel(
        fit_network_model(intra_host or inter_host), fit_network_model(inter_host or intra_host), ranks_per_host
    )


def compute_iteration_us(cluster: ClusterModel, local: list[int], grid: Sequence[int], block: Sequence[int]) -> float:
    """Four Dslash applications. Each overlaps its interior with the halo exchange, two also with an allreduce.

    The ranks of a host form `block` in `grid`. The slowest of them is at a corner, with the most faces to other hosts.
    """
    volume = math.prod(local)
    interior = math.prod(n - 2 if rank_count > 1 else n for n, rank_count in zip(local, grid, strict=True))
    intra_bytes = inter_bytes = 0.0
    for n, rank_count, block_size in zip(local, grid, block, strict=True):
        face_bytes = HALO_SITE_BYTES * volume / n / 2 if rank_count > 1 else 0
        inter_face_count = 0 if block_size == rank_count else 2 if block_size == 1 else 1
        inter_bytes += inter_face_count * face_bytes
        intra_bytes += (2 - inter_face_count) * face_bytes
    paths = ((cluster.intra_host, intra_bytes), (cluster.inter_host, inter_bytes))
    exchange_us = max(path.latency_us + size / path.bytes_per_us for path, size in paths if size)
    host_count = math.prod(grid) / math.prod(block)
    sum_us = cluster.intra_host.sum_us * math.log2(math.prod(block)) + cluster.inter_host.sum_us * math.log2(host_count)
    interior_us = DSLASH_US_PER_SITE * interior
    boundary_us = max(MIN_DSLASH_US, DSLASH_US_PER_SITE * (volume - interior))
    return 4 * boundary_us + 2 * max(interior_us, exchange_us) + 2 * max(interior_us, exchange_us, sum_us)


@functools.cache
def list_grids(rank_count: int) -> list[tuple[int, ...]]:
    divisors = [n for n in range(1, rank_count + 1) if rank_count % n == 0]
    return [grid for grid in itertools.product(divisors, repeat=4) if math.prod(grid) == rank_count]


def predict_iteration(
    cluster: ClusterModel, lattice: list[int] | None, dim: list[int] | None, gpu_count: int
) -> Prediction:
    """Predicts the time on the fastest grid, for a fixed `lattice` or a fixed `dim` per GPU."""
    candidates = []
    for grid in list_grids(gpu_count):
        if lattice and any(n % (2 * rank_count) for n, rank_count in zip(lattice, grid, strict=True)):
            continue
        local = [n // rank_count for n, rank_count in zip(lattice, grid, strict=True)] if lattice else dim or []
        candidates += [
            (compute_iteration_us(cluster, local, grid, block), "x".join(map(str, grid)))
            for block in list_grids(math.gcd(gpu_count, cluster.ranks_per_host))
            if all(rank_count % block_size == 0 for rank_count, block_size in zip(grid, block, strict=True))
        ]
    time, best = min(candidates, default=(math.nan, ""))
    intra, inter = cluster.intra_host, cluster.inter_host
    return Prediction(
        comm=intra.comm,
        gpus=gpu_count,
        grid=best,
        total_us=time,
        latency_us=intra.latency_us,
        gb_per_second=intra.bytes_per_us / 1000,
        sum_us=intra.sum_us,
        inter_host_latency_us=inter.latency_us,
        inter_host_gb_per_second=inter.bytes_per_us / 1000,
        inter_host_sum_us=inter.sum_us,
    )
