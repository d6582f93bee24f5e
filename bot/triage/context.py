"""What the stages between the install and the write-up have to work with."""

from dataclasses import dataclass

from bot.config.options import RepositoryConfig
from bot.issue.conditions import Conditions
from bot.issue.reading import Reading
from bot.issue.snapshot import IssueSnapshot
from bot.triage.history.past import Past
from bot.triage.stages import Stages
from bot.verify.installations import Installations
from bot.workspace.tree import Tree


@dataclass(frozen=True)
class TriageContext:
    issue: IssueSnapshot
    reading: Reading
    conditions: Conditions
    options: RepositoryConfig
    installed: Installations
    past: Past
    stages: Stages

    @property
    def base(self) -> Tree:
        return self.installed.space.base
