"""Looks into the scripts that CI calls: shell files, `package.json` scripts and make's targets."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from bot.workspace.services.compose import joined
from bot.workspace.shell_lines import ShellLine, split_script
from bot.workspace.tree import Tree
from bot.workspace.workflows import table, texts

# The environment that these would enter is the active one already.
WRAPPER = re.compile(
    r"^(?:sudo(?: -i?u \w+| -\w)* |(?:uv|poetry|pdm|pipenv|hatch|rye) run "
    r"(?:--(?:extra|group|python|with|package) \S+ |--?[\w=-]* )*)+"
)
_SHELL_FILE = re.compile(r"(?:(?:ba)?sh +(?:-\w+ +)*)?([\w./-]+\.sh)(?:\s|$)")
_PACKAGE_SCRIPT = re.compile(r"(?:npm|pnpm|yarn|bun) +(?:run +)?([\w:.-]+)")
_MAKE = re.compile(r"make +([\w-]+)")


def called_by(tree: Tree, line: ShellLine) -> list[ShellLine]:
    """The lines of the script that `line` calls, if it calls one."""
    text, script = WRAPPER.sub("", line.text), ""
    if found := _SHELL_FILE.match(text):
        script = tree.read(joined(line.folder, found[1])) or ""
    elif found := _PACKAGE_SCRIPT.match(text):
        with suppress(ValueError):
            manifest = json.loads(tree.read(joined(line.folder, "package.json")) or "")
            scripts = texts(table(manifest).get("scripts"))
            script = "\n".join(scripts.get(name, "") for name in (f"pre{found[1]}", found[1]))
    elif found := _MAKE.match(text):
        script = "\n".join(_recipe(tree.read(joined(line.folder, "Makefile")) or "", found[1]))
    return list(split_script(script, line.folder, line.env))


def _recipe(makefile: str, target: str) -> Iterator[str]:
    if rule := re.search(rf"(?m)^{target} *:(?!=)([^#\n]*).*\n((?:\t.*\n?)*)", makefile):
        yield from (f"make {other}" for other in rule[1].split())
        yield from (line.lstrip("\t@-") for line in rule[2].splitlines())
