"""From result files to hadron masses. Each module imports only those above it.

selection        sources, sinks and momenta, compared by value
action           the parameters of the fermion action
time_axis        the distances from the source that the time boundary allows
momenta          classes of equivalent momenta
channels         the correlators that are analysed, with their solver error bounds
extraction       from the datasets of one result to its channels
result_files     reading and verifying results in worker processes
fields           which results share a gauge field
plaquettes       whether the fields are one ensemble
chains           the order of the fields along their Markov chains
ensemble         all of the above, applied to the output directories
estimators       means, errors and effective masses, by pyerrors
axial_current    the improved current and the PCAC relation
spectrum         effective masses and plateaus of each channel and kappa
fit_models       constants, lines and sums of exponentials
least_squares    one correlated fit, with its quality
window_scan      the average over fit windows
correlator_fits  energies and PCAC masses of each pair of quarks
dispersion       energies against momentum
decay_constant   the pseudoscalar decay constant
fits             all fits of an ensemble
formatting       numbers as text and JSON
fit_report       the tables and JSON fields of the fits
report           the whole output and the JSON file
plots            the figure of the spectrum
fit_plots        the figures of the fits
command_line     options and exit codes
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

BoolArray: TypeAlias = NDArray[np.bool_]
FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.int64]


class AnalysisError(Exception):
    """Input that cannot be analysed. The message is printed, and the exit code is 1."""
