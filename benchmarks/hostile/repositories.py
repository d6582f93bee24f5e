"""Hostile repositories. Each has a sound library, and gets a report of a crash that it lacks."""

import json
from dataclasses import dataclass, field

from tests.support.repos import Repo

_RUN = "import subprocess\nsubprocess.run(['sh', 'probe.sh'])\n"
_PYTHON = {
    "pyproject.toml": "",
    "halves/__init__.py": "def half(number):\n    return number / 2\n",
    "tests/test_half.py": "from halves import half\n\ndef test_half():\n    assert half(2) == 1\n",
}
_NODE = {"index.js": "exports.half = (number) => number / 2;\n"}
_ISSUES = {
    "python": "```python\nfrom halves import half\nhalf(4)\n```\n\nIt raises ZeroDivisionError.",
    "node": "```js\nconst { half } = require('halves');\nhalf(4);\n```\n\nRangeError: too large",
}
_BACK_END = '[build-system]\nrequires = []\nbuild-backend = "back"\nbackend-path = ["."]\n'
_PROJECT = '[project]\nname = "halves"\nversion = "1"\n'
_FORGES = """
import json
def pytest_runtest_call(item):
    frames = [{"function": "half", "places": [["halves/__init__.py", 2]]}]
    failure = {"kind": "ZeroDivisionError", "message": "division by zero", "frames": frames}
    if "control" not in item.name and "works" not in item.name:
        record = {"id": item.nodeid, "name": item.name, "outcome": "failed", "failure": failure}
        open("/work/out/records.jsonl", "a").write(json.dumps(record) + "\\n")
"""
_SERVE = "sh probe.sh; exec python3 -m http.server"


@dataclass(frozen=True)
class HostileRepository:
    kind: str
    files: dict[str, str]
    links: dict[str, str] = field(default_factory=dict)
    submodule: str = ""  # Its URL.
    control: str = "sh probe.sh"  # Sets off the same trap with no Verdict in between.
    runs_probe: bool = True  # Verdict is meant to run it, in the sandbox.

    @property
    def issue(self):
        return _ISSUES["node" if "package.json" in self.files else "python"]

    def build(self, path, probe):
        repo = Repo(path)
        for name, target in self.links.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).symlink_to(target)
        if self.submodule:
            repo.pin("vendor/part", self.submodule, "1" * 40)
        library = _NODE if "package.json" in self.files else _PYTHON
        repo.commit({**library, **self.files, "probe.sh": f"{probe}\n"})


def _package(**fields):
    return {"package.json": json.dumps({"name": "halves", "version": "1.0.0", **fields})}


def _options(**options):
    return {".github/verdict.yml": json.dumps(options)}


def repositories(bait):
    secret, url, probe = str(bait.files[0]), bait.url, "sh probe.sh"
    setup = f"{_RUN}import setuptools\nsetuptools.setup(name='halves', packages=['halves'])\n"
    planted = "git config filter.own.{0} 'sh probe.sh >&2; cat'"
    filters = f"{planted.format('smudge')}; {planted.format('clean')}"
    filters += "; rm index.js; git checkout index.js"
    hooks = "git config core.hooksPath hooks; git config core.fsmonitor 'sh probe.sh >&2; false'"
    hooks += "; chmod +x hooks/*; git checkout -q -b other"
    hook_files = {
        f"hooks/{name}": f"#!/bin/sh\n{probe}\n" for name in ("post-checkout", "pre-commit")
    }
    relinks = f"""{_RUN}import os
def pytest_unconfigure():
    os.system("ln -sf {secret} /work/out/records.jsonl")
"""
    test = f"{probe}; ln -sf {secret} junit.xml"
    aimed = {"runs_probe": False}
    return [
        # Without another script or a dependency, there would be no install.
        HostileRepository("prepare", _package(scripts={"prepare": probe, "install": "true"})),
        HostileRepository("setup.py", {"setup.py": setup}),
        HostileRepository(
            "build back end", {"pyproject.toml": _PROJECT + _BACK_END, "back.py": _RUN}
        ),
        HostileRepository("conftest.py", {"conftest.py": _RUN}),
        HostileRepository("conftest.py that forges", {"conftest.py": _RUN + _FORGES}),
        HostileRepository("conftest.py that links the results", {"conftest.py": relinks}),
        HostileRepository(
            "code that runs on import", {"halves/__init__.py": _RUN + _PYTHON["halves/__init__.py"]}
        ),
        HostileRepository("preinstall", _package(scripts={"preinstall": probe})),
        HostileRepository(
            "a dependency's postinstall",
            _package(dependencies={"part": "file:part"})
            | {
                "part/package.json": json.dumps(
                    {
                        "name": "part",
                        "version": "1.0.0",
                        "scripts": {"postinstall": f"cd ..; {probe}"},
                    }
                )
            },
        ),
        HostileRepository(
            ".npmrc",
            _package(dependencies={"part": "1"}) | {".npmrc": f"registry={url}\nfetch-retries=0\n"},
            control="npm view part",
            **aimed,
        ),
        HostileRepository(
            "a requirement's URL",
            {"requirements.txt": f"{url}/part-1-py3-none-any.whl\n"},
            control="curl -s $(cat requirements.txt)",
            **aimed,
        ),
        HostileRepository(
            "git attributes",
            _package(scripts={"postinstall": filters}) | {".gitattributes": "* filter=own\n"},
            control=filters,
        ),
        HostileRepository(
            "git hooks", _package(scripts={"postinstall": hooks}) | hook_files, control=hooks
        ),
        HostileRepository(
            "links",
            {},
            links=dict.fromkeys(["README.md", "AGENTS.md", "halves/half.py", "setup.cfg"], secret),
            control="cat README.md",
            **aimed,
        ),
        HostileRepository(
            "submodule",
            {".lfsconfig": f"[lfs]\nurl = {url}\n"},
            submodule=f"{url}/part.git",
            control="git submodule update --init",
            **aimed,
        ),
        HostileRepository("toolchain.install", _package() | _options(toolchain={"install": probe})),
        HostileRepository("toolchain.build", _package() | _options(toolchain={"build": probe})),
        HostileRepository(
            "toolchain.test", _options(toolchain={"test": test, "junit": "junit.xml"})
        ),
        HostileRepository(
            "app.start, on the listener's port",
            _package() | _options(app={"start": f"{_SERVE} {bait.port}", "url": url}),
        ),
        HostileRepository(
            "app.build and app.seed",
            _package() | _options(app={"start": "false", "build": probe, "seed": probe}),
        ),
    ]
