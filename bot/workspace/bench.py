"""An installed checkout: what investigators and the verifier run things on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.workspace.checkout import Checkout
from bot.workspace.languages.protocol import Project, TestRequest, Toolchain
from bot.workspace.results import TestRun
from bot.workspace.sandbox.protocol import Completed
from bot.workspace.tree import Tree


@dataclass(frozen=True)
class Bench:
    """Nothing that is run here lasts, so each run starts from the clean installation."""

    checkout: Checkout
    toolchain: Toolchain
    project: Project

    @property
    def tree(self) -> Tree:
        return self.checkout.tree

    def move_to(self, tree: Tree) -> bool:
        """Switch to another trusted commit. False if that needs a new installation."""
        changed = tree.differences(self.tree)
        if not changed:
            return True
        return self.checkout.move_to(tree) and self.toolchain.follow(self.checkout, changed)

    def place_test(self, stem: str, near: str | None = None) -> str:
        return self.toolchain.place_test(stem, near)

    def run_tests(self, request: TestRequest) -> TestRun:
        return self.toolchain.run_tests(self.checkout, request)

    def run(
        self, argv: Sequence[str], files: Mapping[str, str] | None = None, *, seconds: float = 60
    ) -> Completed:
        """Run any command at the repository's root, with the project's tools on PATH."""
        with self.checkout.scratch(files) as scratch:
            return scratch.run(argv, seconds=seconds)
