"""Describes the installation as JSON, and imports the project once so that its bytecode is kept."""

import importlib
import json
import platform
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

if __name__ == "__main__":
    dependencies, programs = {}, {}
    for distribution in metadata.distributions():
        if "file:///work/repo" in (distribution.read_text("direct_url.json") or ""):
            scripts = [e for e in distribution.entry_points if e.group == "console_scripts"]
            programs.update({script.name: script.value for script in scripts})
        elif distribution.metadata["Name"]:
            dependencies[distribution.metadata["Name"].lower()] = distribution.version
    versions = {"python": platform.python_version()}
    for module in ("pytest", *sys.argv[2:]):
        with suppress(BaseException):
            versions[module] = str(importlib.import_module(module).__version__)
    survey = {"dependencies": dependencies, "programs": programs, "versions": versions}
    Path(sys.argv[1]).write_text(json.dumps(survey))
