"""Groups results by gauge field, so that a field is one sample however many names, formats and sources it has.

Equal checksums mean equal fields. A copy in single precision or with a reconstructed third row has another checksum,
and is recognised by either of two tests. With P the plaquette and V the number of sites:

  - plaquette and link trace both agree to 3e-5 (1 - P) / sqrt(V). That is 1e-4 of their fluctuation in an ensemble, so
    two distinct fields pass with a probability below 1e-8;
  - the plaquettes agree to 5e-7 (1 - P), and the pions of one source to 2e-4 (1 - P) on every slice. This also finds a
    gauge-transformed copy.

Results on one field are distinct measurements if their sources differ. The noise of z2 depends on the seed and on the
checksum, which are therefore part of such a source.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from analysis.result_files import Result


@dataclass
class Field:
    results: list[Result]

    @property
    def plaquette(self) -> float:
        return self.results[0].plaquette

    def get_measurements(self) -> list[Result]:
        """Returns the results without repetitions."""
        distinct: dict[Hashable, Result] = {}
        for result in self.results:
            noise_key = (
                (result.parameters["seed"], result.gauge_checksum) if result.setup.source.shape == "z2" else None
            )
            distinct.setdefault((result.setup.source, noise_key), result)
        return list(distinct.values())


def get_observable_tolerance(result: Result) -> float:
    return 3e-5 * abs(1 - result.plaquette) / math.sqrt(math.prod(result.setup.lattice))


def get_plaquette_tolerance(result: Result) -> float:
    return max(5e-7 * abs(1 - result.plaquette), get_observable_tolerance(result))


def is_copy(field: Field, other: Field) -> bool:
    """Applies both tests to fields whose plaquettes agree within get_plaquette_tolerance."""
    first, second = field.results[0], other.results[0]
    difference = max(abs(first.plaquette - second.plaquette), abs(first.link_trace - second.link_trace))
    pions = {result.setup.source: result.pion_at_rest for result in other.results}
    return difference <= get_observable_tolerance(first) or any(
        np.allclose(result.pion_at_rest, pions[result.setup.source], rtol=2e-4 * abs(1 - result.plaquette), atol=0)
        for result in field.results
        if result.setup.source in pions
    )


def group_by_field(results: list[Result]) -> list[Field]:
    """Returns the fields in ascending order of plaquette."""
    by_checksum = defaultdict(list)
    for result in results:
        by_checksum[result.gauge_checksum].append(result)
    fields: list[Field] = []
    start = 0
    for field in sorted(map(Field, by_checksum.values()), key=lambda field: field.plaquette):
        min_plaquette = field.plaquette - get_plaquette_tolerance(field.results[0])
        while start < len(fields) and fields[start].plaquette < min_plaquette:
            start += 1
        if original := next((other for other in fields[start:] if is_copy(field, other)), None):
            original.results += field.results
        else:
            fields.append(field)
    return fields
