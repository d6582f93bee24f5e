"""Runs one Playwright test file against the started application, and records what it did."""

import hashlib
import json
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel, ValidationError

from bot.workspace import layout
from bot.workspace.application import browser, meddling, suite
from bot.workspace.application.captures import as_picture, read_trace
from bot.workspace.application.programs import START_FAILURE
from bot.workspace.application.running import SCRIPTS, AppRig
from bot.workspace.application.trying import wrapped_config
from bot.workspace.checkout import OUT, REPO, Scratch, inside
from bot.workspace.languages.commands import UNBUILDABLE, finished, run_built
from bot.workspace.languages.forgery import RecordKey
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.languages.records import read_records
from bot.workspace.results import CaseResult, Failure, TestRun
from bot.workspace.tree import Tree

_SECONDS = 300  # A development server compiles each page as it is first opened.
_MAX_CAPTURED = 6
_LOG_CHARACTERS = 20_000
_PAGE_FILES = (".html", ".htm")
_HOOKS = """\
import {{ createRequire }} from "node:module";
import {{ chromium, test }} from "@playwright/test";
createRequire("{scripts}/")("./watch.cjs").watch(test, chromium);
"""
# Colours, and the places of files that are gone with the sandbox.
_NOISE = re.compile(
    r"\x1b\[\d+m|(?m:^ +Error Context: .*\n\n)|(?ms:^ +attachment #.*?^ +─{20,}\n\n?)"
)
_NO_BROWSER = re.compile(r"browserType\.launch: ")
# The ways in which Playwright says that a selector matches nothing, or more than it should.
_NOT_FOUND = re.compile(
    r"(?m)^(Error|Received|Received string): +<?element\(s\) not found|strict mode violation: "
    r"|(?s:\btoHaveCount\(.*^Received: +0$)|(?<!not)\.to(Have|Contain)Text\((?s:.*)to 0 elements"
    r"|Call log:\n +- waiting for (locator|getBy\w+)\(.*\s*\Z"
)
# These calls take a selector that matches nothing for an answer, and give one of these values.
_QUIET_QUERY = re.compile(r"\.(isVisible|count|all(TextContents|InnerTexts)?|querySelector\w*)\(")
_NOTHING = re.compile(r"(?m)^Received(?: array| length)?: +(false|0|null|undefined|\[\])$")


class _SetUpFailure(BaseModel):
    path: str
    headline: str


def files_beside(rig: AppRig, path: str) -> dict[str, str]:
    """Those that are published with the test at `path`, so that a maintainer can run it."""
    is_in_suite = rig.suite and path.startswith(rig.suite.package_folder)
    return {} if is_in_suite else suite.files_beside(path, rig.programs, rig.playwright.version)


def run_test(rig: AppRig, request: TestRequest) -> TestRun:
    if request.overlay or not all(map(layout.is_test, request.files)):
        rig = rig.before_builds()
    tree, folder = rig.checkout.tree, posixpath.dirname(request.path)
    beside = files_beside(rig, request.path)
    if rig.suite and not beside:
        config, home = rig.suite.config, rig.suite.package_folder
        command = rig.suite.command(request.path, rig.suite_project)
    else:
        config, home = posixpath.join(folder, suite.CONFIG), folder
        command = ("npm", "test", "--prefix", folder or ".")
    entry, wrappers = _wrappers(request.path)
    own = wrapped_config(config)
    plan = {
        "test": inside(request.path),
        "entry": inside(entry),
        "untrusted": [inside(path) for path in request.files if path not in tree],
        "files": _by_content(tree, {**request.files, **request.changed}),
        "records": request.needs_lines,
        "sees_server": rig.sees_server,
        "traces": request.needs_trace,
        "link": None if rig.suite else {"from": rig.playwright.folder, "into": inside(folder)},
    }
    script = [f"{rig.playwright.folder}/cli.js", "test", *(f"--config={inside(p)}" for p in own)]
    script += [f"--grep={'|'.join(map(re.escape, request.only))}"] if request.only else []
    by_itself = {path for each in rig.programs for path in each.rewrites}

    def run(scratch: Scratch) -> TestRun:
        if not rig.is_built and (built := rig.build(scratch)) and not built.ok:
            return TestRun(command, (), built.output, built.seconds, UNBUILDABLE)
        by_itself.update(scratch.changed())
        key = RecordKey.offered(scratch, request)
        done = rig.launch(scratch, script, seconds=_SECONDS, cwd=inside(home), mounts=[key.mount])
        records = key.check(done)
        cases, problem = records.read(lambda text: read_records(text, tree, request))
        cases = _completed(rig, cases, records.text, scratch, request.files.get(request.path, ""))
        found = finished(command, done, (cases, problem))
        output = _NOISE.sub("", done.output)
        output = output.replace(posixpath.basename(entry), posixpath.basename(request.path))
        return replace(
            found, output=output, problem=_obstacle(rig, found, scratch) or found.problem
        )

    # The run's own copies win, since those in the request may be from another commit.
    files = {**request.files, **beside, **wrappers, **own, **rig.plan_files(**plan)}
    result = run_built(rig.checkout, replace(request, files=files), command, run)
    return replace(
        result,
        # A development server writes down the types of what it serves.
        changed=tuple(p for p in result.changed if p not in by_itself and not p.endswith(".d.ts")),
        setup=rig.setup,
        notes=(
            *(
                f"`{p.start}`, from `{p.source}`, was started afresh for each run."
                for p in rig.programs
            ),
            *(
                f"The application ran without {root}, which could not be started."
                for root in rig.missing
            ),
        ),
    )


def _wrappers(test: str) -> tuple[str, dict[str, str]]:
    """A file that loads Verdict's hooks and then the test, which stays as it was written."""
    folder, name = posixpath.split(test)
    ending = posixpath.splitext(name)[1]
    entry, hooks = f"verdict-entry{ending}", f"verdict-hooks{ending}"
    imports = "".join(f"import {json.dumps(f'./{each}')};\n" for each in (hooks, name))
    files = {entry: imports, hooks: _HOOKS.format(scripts=SCRIPTS)}
    return posixpath.join(folder, entry), {posixpath.join(folder, n): t for n, t in files.items()}


def _by_content(tree: Tree, files: Mapping[str, str]) -> dict[str, str]:
    pages = (p for p in tree.paths if p.endswith(_PAGE_FILES) and layout.is_production(p))
    known = {tree.blob(path): path for path in (*layout.source_files(tree), *pages)}
    for path in filter(layout.is_production, files):
        data = files[path].encode(errors="replace")
        known[hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()] = path
    return known


def _completed(
    rig: AppRig, cases: tuple[CaseResult, ...], records: str, scratch: Scratch, test: str
) -> tuple[CaseResult, ...]:
    """With what was kept of each test, under the id that Playwright gave it."""
    results = (json.loads(line) for line in records.split("\n") if cases and line)
    ids = {each.get("name"): each.get("id") for each in results}

    def completed(number: int, case: CaseResult) -> CaseResult:
        stem = f"{OUT}/{ids.get(case.name)}"
        is_whole = not rig.missing and scratch.read(f"{stem}.unloaded") is None
        is_kept = number < _MAX_CAPTURED
        return replace(
            case,
            failure=case.failure and _marked(case.failure, test, is_whole=is_whole),
            screenshot=as_picture(scratch.read_bytes(f"{stem}.png")) if is_kept else None,
            trace=read_trace(scratch, f"{stem}.zip") if case.failure and is_kept else None,
            app_log=(scratch.read(f"{stem}.log") or "")[-_LOG_CHARACTERS:],
        )

    return tuple(completed(number, case) for number, case in enumerate(cases))


def _marked(failure: Failure, test: str, *, is_whole: bool) -> Failure:
    """Without its server, or one of its scripts or styles, any page may look broken."""
    if not is_whole:
        return replace(failure, origin="setting")
    is_quiet = _QUIET_QUERY.search(test) and _NOTHING.search(failure.message)
    is_missing = is_quiet or _NOT_FOUND.search(failure.message)
    return replace(failure, origin="selector") if is_missing else failure


def _obstacle(rig: AppRig, run: TestRun, scratch: Scratch) -> str | None:
    if failed := START_FAILURE.search(run.output):
        return failed[1]
    if any(case.failure and _NO_BROWSER.match(case.failure.message) for case in run.cases):
        missing = f"this worker has no Chromium. {browser.INSTALL_ADVICE}".removesuffix(".")
        return "Chromium did not start" if rig.chromium else missing
    with suppress(ValidationError):
        set_up = _SetUpFailure.model_validate_json(scratch.read(f"{OUT}/set-up.json") or "")
        path, said = set_up.path.removeprefix(f"{REPO}/"), set_up.headline.partition("\n")[0]
        return f"the project's own set-up in `{path}` failed ({said[:200]})"
    return meddling.objection(scratch.read(f"{OUT}/scripts.jsonl") or "")
