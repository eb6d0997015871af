"""Locates the program and the Python packages, in a checkout or in an installation under share/invert."""

import importlib.util
import os
import shlex
import sys
from pathlib import Path

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
ROOT_DIRECTORY = SCRIPT_DIRECTORY.parent
IS_CHECKOUT = (ROOT_DIRECTORY / "CMakeLists.txt").exists()


def get_default_program() -> Path:
    """Returns the checkout's build, or else the program that was installed with these scripts."""
    return ROOT_DIRECTORY / "build" / "invert" if IS_CHECKOUT else ROOT_DIRECTORY.parent.parent / "bin" / "invert"


def require_packages(*packages: str) -> None:
    """Restarts the script in build/venv if that exists. Exits with the install command if a package is missing."""
    venv = ROOT_DIRECTORY / "build" / "venv"
    interpreter = venv / "bin" / "python"
    if interpreter.exists() and (venv / "pyvenv.cfg").exists() and not venv.samefile(sys.prefix):
        os.execv(interpreter, [str(interpreter), *sys.orig_argv[1:]])
    if missing := [package for package in packages if importlib.util.find_spec(package) is None]:
        if IS_CHECKOUT:
            command = shlex.quote(str(SCRIPT_DIRECTORY / "install_python_packages.sh"))
        else:
            requirements = shlex.quote(str(SCRIPT_DIRECTORY / "requirements.txt"))
            command = f"python3 -m venv ~/invert-venv && . ~/invert-venv/bin/activate && pip install -r {requirements}"
        sys.exit(f"{Path(sys.argv[0]).name}: missing Python packages: {', '.join(missing)}; run: {command}")
