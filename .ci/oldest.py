"""Prints pip constraints that hold each dependency, and those of the named extras, at its floor."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
extras = [line for name in sys.argv[1:] for line in project["optional-dependencies"][name]]
for requirement in [*project["dependencies"], *extras]:
    if found := re.match(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", requirement):
        print(f"{found[1]}=={found[2]}")
