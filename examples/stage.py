"""What the demo's chapters act with: they write on the fake GitHub, and read Verdict's answers."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bot.cli import artifacts
from bot.issue import file as issue_file
from bot.store.reports import Reports
from tests.fake_github.deployment import Deployment
from tests.fake_github.server import FakeGitHub
from tests.fake_github.state import Issue, Repository
from tests.support.pulls import open_pull
from tests.support.repos import Repo

ISSUES = Path(__file__).with_name("demo_issues")
_WIDTH = 100
_HIDDEN = re.compile(r"<!--.*?-->|<details>.*</details>|<sub>.*?</sub>", re.DOTALL)
_LINK = re.compile(r"\[([^\]]+)\]\(http[^)]+\)")


@dataclass
class Stage:
    github: FakeGitHub
    verdict: Deployment
    output: Path
    threads: dict[str, Issue] = field(default_factory=dict)  # By their folders in `output`.
    problems: list[str] = field(default_factory=list)
    _code: dict[Repository, Repo] = field(default_factory=dict)

    def begin(self, title: str) -> None:
        print(f"\n{'=' * _WIDTH}\n{title}\n{'=' * _WIDTH}", flush=True)

    def add_repository(self, name: str, build: Callable[[Path], Repo]) -> Repository:
        code = build(self.verdict.git_dir / f"{name}.git")
        repository = self.github.add_repository(name, code=code.path)
        self._code[repository] = code
        return repository

    def open_issue(self, repository: Repository, name: str) -> Issue:
        """By signed webhook, with the text of `name`.md."""
        text = issue_file.read(ISSUES / f"{name}.md")
        issue = self.threads[name] = self.github.open_issue(repository, text.title, text.body)
        print(f"{issue.author} opens #{issue.number}: {issue.title}", flush=True)
        return issue

    def open_pull(
        self, name: str, fixes: Issue, title: str, path: str, old: str, new: str
    ) -> Issue:
        """One that replaces `old` with `new` in a file."""
        code, body = self._code[fixes.repository], f"Fixes #{fixes.number}."
        files = {path: (code.path / path).read_text().replace(old, new)}
        pull = self.threads[name] = open_pull(fixes.repository, code, title, body, files)
        print(f"{pull.author} opens pull request #{pull.number}: {title}. {body}\n")
        for sign, text in (("-", old), ("+", new)):
            print(textwrap.indent(text, f"    {sign}", lambda _: True), end="")
        return pull

    def comment(self, thread: Issue, author: str, text: str) -> None:
        print(f"\n{author} comments on #{thread.number}: {text}", flush=True)
        self.github.write_comment(thread, author, text)

    def expect(self, thread: Issue, heading: str | None, label: str | None = None) -> None:
        """Wait for Verdict, show its comment's first screen, and note any surprise."""
        self.verdict.finish_jobs()
        bodies = [comment.body for comment in thread.comments_by(self.github.bot)]
        labels = f" [{', '.join(thread.labels)}]" if thread.labels else ""
        print(f"\nVerdict on #{thread.number}{labels}:" if bodies else "Verdict runs nothing.")
        for body in bodies:
            print(_first_screen(body))
        headings = [re.findall(r"(?m)^### (.*)", body)[:1] for body in bodies]
        if headings != ([[heading]] if heading else []):
            self.problems.append(
                f"#{thread.number} should be answered with {heading or 'nothing'}."
            )
        if label and label not in thread.labels:
            self.problems.append(f"#{thread.number} should have the label {label}.")

    def close(self) -> None:
        """Save each whole comment and each report, and say where."""
        self.begin("The whole comments, and the reports as web pages")
        reports = Reports(self.verdict.engine)
        for name, thread in self.threads.items():
            folder, where = self.output / name, (thread.repository.id, thread.number)
            folder.mkdir()
            bodies = (comment.body for comment in thread.comments_by(self.github.bot))
            (folder / "comment.md").write_text("\n\n".join(bodies))
            if stored := reports.get(*where):
                kept = reports.captures(*where)
                taken = {path: kept.read(at) or b"" for path, at in kept.addresses().items()}
                artifacts.write(stored.report, {**reports.logs(*where), **taken}, folder)
            print(f"#{thread.number} {thread.title}")
            print(f"   {folder / ('report.html' if stored else 'comment.md')}")


def _first_screen(body: str) -> str:
    lines = filter(None, _LINK.sub(r"\1", _HIDDEN.sub("", body)).splitlines())
    wrapped = (textwrap.fill(line, _WIDTH - 4, break_on_hyphens=False) for line in lines)
    return textwrap.indent("\n".join(wrapped), "  | ")
