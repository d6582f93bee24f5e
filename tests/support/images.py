"""A container image made of this machine's own programs, so that no image registry is needed."""

import os
import re
import shutil
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

from uv import find_uv_bin

PROGRAMS = "bash cat chmod cp dd env git head ln ls mkdir mkfifo rm seq setsid sh sleep timeout"
PROGRAMS += " socat touch true"


@contextmanager
def podman_image(folder):
    """A shell, git, the system's Python and uv. Gives the value for `VERDICT_SANDBOX`."""
    python = Path("/usr/bin/python3").resolve()
    library = Path("/usr/lib", python.name)
    programs = [shutil.which(name, path=os.defpath) for name in PROGRAMS.split()]
    programs += [python, find_uv_bin()]
    linked = subprocess.run(
        ["ldd", *programs, *library.glob("lib-dynload/*.so")], capture_output=True, text=True
    )

    root = folder / "root"
    unneeded = shutil.ignore_patterns("config-*", "test")
    shutil.copytree(library, root / library.relative_to("/"), ignore=unneeded, symlinks=True)
    files = {f"/usr/bin/{Path(program).name}": program for program in programs}
    files |= {path: path for path in re.findall(r"(/\S+) \(0x", linked.stdout)}
    files["/bin/sh"] = "/bin/sh"
    for target, source in files.items():
        (root / target[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / target[1:])
    subprocess.run(["chmod", "-R", "a+rX", root], check=True)
    subprocess.run(["tar", "-C", root, "--owner=0", "-cf", folder / "image.tar", "."], check=True)

    name = f"verdict-test-{uuid.uuid4().hex}"
    subprocess.run(["podman", "import", "--quiet", folder / "image.tar", name], check=True)
    try:
        yield f"podman:{name}"
    finally:
        subprocess.run(["podman", "rmi", "--force", name], check=True)
