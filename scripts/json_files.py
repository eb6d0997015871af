"""JSON outputs, which may replace only earlier ones."""

import argparse
import json
from pathlib import Path


def parse_json_output_path(text: str) -> Path:
    """An argparse type that rejects an existing regular file unless it is empty or JSON."""
    path = Path(text)
    if path.is_file() and path.stat().st_size > 0:
        try:
            with path.open(encoding="utf-8") as file:
                if file.read(1) not in "{[":
                    raise ValueError("not an object or array")
                file.seek(0)
                json.load(file)
        except (OSError, ValueError) as error:
            raise argparse.ArgumentTypeError(f"{path} exists and is not JSON, so it is not replaced") from error
    return path
