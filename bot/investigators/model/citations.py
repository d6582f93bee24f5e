"""Checks what the model cites against the files, the diffs and the record of its runs."""

from bot.investigators.model.findings import (
    CodeCitation,
    GroundGiven,
    OtherClaim,
    PullRequestOpinion,
)
from bot.investigators.model.notebook import Notebook
from bot.investigators.model.quoting import quotes
from bot.investigators.model.rejections import RejectedError
from bot.investigators.model.tools.results import tidy
from bot.investigators.protocol import Opinion
from bot.issue.snapshot import IssueSnapshot
from bot.search.diffs import hunks
from bot.search.locations import locate, source_lines
from bot.workspace.tree import Tree
from report_formats.model import Claim, Ground, Location


class Citations:
    """Each method raises `RejectedError` for what does not hold."""

    def __init__(self, tree: Tree, issue: IssueSnapshot, notebook: Notebook) -> None:
        self._tree = tree
        self._issue = issue
        self._notebook = notebook

    def locate(self, cited: CodeCitation) -> Location:
        path = tidy(cited.path)
        location = locate(self._tree, path, cited.start_line, cited.end_line, cited.reason)
        if location is None:
            raise RejectedError(
                f"`{cited.path}` lines {cited.start_line}-{cited.end_line} do not exist at the "
                "base commit. Cite tracked files, by the line numbers that `read` shows."
            )
        return location

    def ground(self, given: GroundGiven | None) -> Ground:
        """A quotation is checked against the file. Anything else is the model's judgement."""
        if given is None:
            raise RejectedError(
                "`reproduced` needs a `ground`. If only the reporter says that it is wrong, the "
                "conclusion is `as_described`."
            )
        place = self.locate(given.lines) if given.lines else None
        if given.kind in ("crash", "judgement"):
            text = f"In the model's judgement: {given.reason}"
            return Ground(kind="model", text=text, location=place)
        lines = source_lines(self._tree.read(place.path) or "") if place else []
        if not (
            place and quotes(given.quote, "\n".join(lines[place.start_line - 1 : place.end_line]))
        ):
            raise RejectedError(f"A ground of `{given.kind}` needs `lines`, and a `quote` in them.")
        text = f"The project says: “{given.quote}” As the model reads that: {given.reason}"
        return Ground(kind=given.kind, text=text, location=place)

    def opinion(self, given: PullRequestOpinion) -> Opinion:
        patches = {
            one.number: one.patch for one in self._issue.pull_requests if one.state == "open"
        }
        if not patches.get(given.number):
            raise RejectedError(f"You were shown no diff of pull request {given.number}.")
        changed = hunks(patches[given.number])
        for remark in given.findings:
            if not any(remark.line in hunk.new for hunk in changed.get(remark.path, ())):
                raise RejectedError(f"`{remark.path}` line {remark.line} is not in that diff.")
        remarks = (f"`{one.path}` line {one.line}: {one.text}" for one in given.findings)
        return Opinion(given.recommendation, tuple(remarks))

    def claim(self, claim: OtherClaim) -> Claim:
        entries = self._notebook.entries
        places = [*map(self.locate, claim.code)]
        sources = [f"run {n} ({entries[n].description})" for n in claim.runs if n in entries]
        sources += ["the code"] if places else []
        status, evidence = claim.status, claim.evidence
        if sources:
            evidence += f" This is the model's reading of {' and '.join(sources)}."
        elif status != "unverified":
            status, evidence = "unverified", "No recorded evidence."
        return Claim(text=claim.text, status=status, evidence=evidence, locations=places)
