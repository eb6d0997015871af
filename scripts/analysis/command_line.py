"""The options of analyse.py. Exit codes: 0 on success, 1 for input that cannot be analysed, 2 for a usage error."""

from __future__ import annotations

import argparse
import dataclasses
import functools
import json
import math
import re
import sys
from collections.abc import Callable
from pathlib import Path

from analysis import AnalysisError
from analysis.ensemble import load_ensemble
from analysis.selection import Selection, parse_momentum, parse_source
from json_files import parse_json_output_path

DESCRIPTION = "Average the results of `invert --output` into masses and decay constants, with Gamma-method errors."


def join_negative_values(arguments: list[str]) -> list[str]:
    """Joins `--momentum -1,0,0` and `--ca -5e-2` with `=`, since argparse reads these values as options."""
    joined: list[str] = []
    for argument in arguments:
        if joined and re.fullmatch(r"--\w+", joined[-1]) and re.match(r"-\d+\s*,|-[\d.]+[eE]", argument):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def parse_finite_number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{text} is not finite")
    return value


def parse_positive_number(text: str) -> float:
    if (value := parse_finite_number(text)) <= 0:
        raise ValueError(f"{text} is not positive")
    return value


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="analyse.py", description=DESCRIPTION)

    def add_parsed_option(flag: str, parse: Callable[[str], object], syntax: str, default: str) -> None:
        def convert_value(text: str) -> object:
            try:
                return parse(text)
            except ValueError as error:
                raise argparse.ArgumentTypeError(f"invalid value '{text}'; expected {syntax}") from error

        parser.add_argument(flag, type=convert_value, help=f"{syntax} (default: {default})")

    parser.add_argument("directories", type=Path, nargs="+", metavar="DIR", help="an --output directory of invert")
    add_parsed_option("--source", parse_source, "point, wall, z2, gauss:WIDTH:STEPS or a full source", "the only kind")
    add_parsed_option("--sink", parse_source, "point or gauss:WIDTH:STEPS", "the first")
    add_parsed_option("--momentum", parse_momentum, "PX,PY,PZ", "0,0,0 if it is stored, otherwise the first")
    parser.add_argument("--layout", help="in a campaign that has grown: first, or the digits after + in a file name")
    parser.add_argument("--window", type=int, nargs=2, metavar="T", help="of the plateaus (default: T/4 to T/2 - 1)")
    parser.add_argument(
        "--fit-window",
        type=int,
        nargs=2,
        metavar="T",
        help="of the energy fits (default: --window if it is given, otherwise an average over windows)",
    )
    parser.add_argument(
        "--states", type=int, choices=(1, 2), help="in the energy fits (default: 1 in a given window, otherwise both)"
    )
    parser.add_argument(
        "--dispersion",
        choices=("continuum", "lattice"),
        default="continuum",
        help="the form of the dispersion relation (default: continuum)",
    )
    add_parsed_option("--ca", parse_finite_number, "a number, the axial current's improvement coefficient c_A", "0")
    add_parsed_option("--za", parse_positive_number, "a positive number, the axial current's renormalisation Z_A", "1")
    add_parsed_option(
        "--xi",
        parse_positive_number,
        "a positive number, the renormalised anisotropy",
        "1 for an isotropic action, otherwise from the pion's dispersion relation",
    )
    parser.set_defaults(ca=0.0, za=1.0)
    parser.add_argument(
        "--time-margin",
        type=int,
        metavar="N",
        help="slices at an open or dirichlet boundary that default windows exclude (default: T/4)",
    )
    parser.add_argument("--bin", type=int, default=1, help="configurations per sample; a remainder is left out")
    parser.add_argument("--ignore-failed", action="store_true", help="average without the tasks that failed")
    parser.add_argument("--allow-mixed-ensembles", action="store_true", help="average even if the plaquettes disagree")
    parser.add_argument(
        "--plot",
        type=Path,
        help="the first figure; the others add a suffix to its name (default: correlators.png in the first directory)",
    )
    parser.add_argument("--json", type=parse_json_output_path, help="also write all means and errors here")
    options = parser.parse_args(join_negative_values(arguments))
    if options.bin < 1:
        parser.error("--bin must be at least 1")
    options.window, options.fit_window = (
        tuple(item) if item else None for item in (options.window, options.fit_window)
    )
    return options


def run_analysis(options: argparse.Namespace) -> None:
    selection = Selection(options.source, options.sink, options.momentum, options.layout)
    ensemble = load_ensemble(
        options.directories,
        selection,
        options.bin,
        options.ignore_failed,
        options.allow_mixed_ensembles,
        options.time_margin,
    )
    # These take seconds to import, which --help and invalid input do not need.
    from analysis import fit_plots, plots, report
    from analysis.fits import FitOptions, compute_fits
    from analysis.formatting import format_title
    from analysis.spectrum import compute_spectrum

    spectrum = compute_spectrum(ensemble, options.window, options.ca)
    fit_options = FitOptions(**{item.name: getattr(options, item.name) for item in dataclasses.fields(FitOptions)})
    fits = compute_fits(ensemble, fit_options)
    print(report.format_table(ensemble, spectrum, fits))
    if options.json:
        options.json.write_text(json.dumps(report.make_summary(ensemble, spectrum, fits)) + "\n")

    plot_path = options.plot or options.directories[0] / "correlators.png"
    figures = {plot_path: functools.partial(plots.draw_spectrum, ensemble=ensemble, spectrum=spectrum)} | {
        plot_path.with_stem(f"{plot_path.stem}_{name}"): draw
        for name, draw in fit_plots.list_figures(ensemble, fits).items()
    }
    for path, draw in figures.items():
        plots.save_figure(draw, format_title(ensemble), path)
        print(f"plot: {path}")


def main(arguments: list[str]) -> int:
    options = parse_arguments(arguments)
    try:
        run_analysis(options)
    except (AnalysisError, OSError, ValueError) as error:
        print(f"analyse.py: {error}", file=sys.stderr)
        return 1
    return 0
