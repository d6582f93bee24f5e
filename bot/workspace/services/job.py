"""What one CI job does before it runs a project's tests."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.config.services import ServiceConfig
from bot.workspace.checkout import REPO
from bot.workspace.services.compose import ComposeReader, joined
from bot.workspace.services.docker_lines import DOCKER, docker_call
from bot.workspace.services.images import container_for, published_port
from bot.workspace.services.model import USUAL_PORTS, ContainerSpec, Described, SetupCommand
from bot.workspace.services.scripts import WRAPPER, called_by
from bot.workspace.services.variables import interpolate, settable
from bot.workspace.shell_lines import ShellLine, words
from bot.workspace.tree import Tree
from bot.workspace.workflows import ActionUse, WorkflowJob, table, texts

CLIENT = re.compile(r"(psql|createdb|createuser|mysql|mysqladmin|redis-cli)\s")
_MIGRATES = re.compile(
    r"migrat|(?<![a-z])seed|pre[_-]?start|\b(alembic|aerich|db)\b.* upgrade|\bloaddata\b"
    r"|\bcreatecachetable\b|\bprisma[ :]generate|drizzle-kit push|schema:sync"
    r"|\b(dbmate|goose)\b.* up"
    r"|\b(db|database)[ :_-](push|setup|init|create|reset|prepare|deploy)"
    r"|\b(init|setup|create|prepare|reset)[:_-]?(test[:_-]?)?(db|database|schema|tables)\b"
)
_ONLY_LOOKS = re.compile(
    r"makemigrations|showmigrations|\btest[:_/-]\S*migrat|migrations?:(generate|create)"
    r"|\b(check|dry-run|downgrade|rollback|revert|undo|down|diff|status|lint|install|add)\b"
    r"|\b(pytest|jest|vitest|mocha|tox|nox|ruff|mypy|black|flake8|(go|cargo|manage\.py) test)\b"
    r"|^(echo|printf|git|ls|cat|cp|mv|rm|mkdir|chmod|curl|wget|tar|if|for|while|until|test|\[+)\s"
)
_COPY = re.compile(r"(?:cp|mv|ln)(?: +-\w+)* +([\w./-]+) +([\w./-]+)")
_TEMPLATE = re.compile(r"env|example|sample|template|\.dist|\bci\b|settings|config")
_WRITES_DOTENV = re.compile(r"(echo|printf|cat|touch)\s(.*[>\s/])?\.env[\w.]*(\s|$)")
_MAKES_FOLDERS = re.compile(r"mkdir(?: +-p)?((?: +(?:\./)?\w[\w./-]*)+)")
_SERVER_WORD = r"(postgres|mysql|mariadb|redis|valkey)"
_SYSTEM_SERVICE = re.compile(rf"(systemctl start|service|init\.d/) ?{_SERVER_WORD}(?!.* stop)")
_DEEPEST_SCRIPT = 3


def migrates(line: ShellLine) -> bool:
    text = WRAPPER.sub("", line.text)
    return bool(CLIENT.match(text) or (_MIGRATES.search(text) and not _ONLY_LOOKS.search(text)))


@dataclass(frozen=True)
class JobReader:
    tree: Tree
    job: WorkflowJob  # With only those values of its matrix that are to be filled in.
    whole: WorkflowJob  # With all of them.
    folder: str  # The project's.
    is_own: Callable[[ShellLine], bool]  # Whether a line may be about this project.

    def before(self, test: ShellLine) -> Described:
        """What is in place when the line `test` runs."""
        started = {each.name: each for each in self._declared()}
        known = self._with_ports(list(started.values()))
        earlier = self.job.lines[: self.job.lines.index(test)]
        lines = [inner for line in earlier for inner in self._unfolded(known._filled(line))]
        # The last of these starts the runner, perhaps from within a script that adds variables.
        last = list(self._unfolded(known._filled(test))) or [test]
        variables = known._resolved(test.env) | known._resolved(last[-1].env)
        copies, migrations, copied = [], [], dict[str, str]()
        for line in (*lines, *last):
            started = {each.name: each for each in self._of_system(line)} | started
            if call := docker_call(line, ComposeReader(self.tree, copied), self.job.path):
                started |= {each.name: each for each in call.started}
                env = call.inside.env if call.inside else {}
                variables |= env if line is last[-1] else {}
                line = ShellLine(call.command, self.folder, env)
            if "${{" in line.text:
                continue
            if copy := self._copy(line, copied):
                copies.append(copy)
            elif migrates(line) and self.is_own(line):
                migrations.append(self._command(line))
        reader = ComposeReader(self.tree, copied)
        places = dict.fromkeys(["", self.folder, test.folder])
        own = [reader.dotenv(joined(place, ".env")) for place in places]
        return Described(
            tuple(started.values()),
            variables,
            tuple(copies),
            tuple(migrations),
            tuple(n for n, v in test.env.items() if "secrets." in v and n not in variables),
            {name: value for each in own for name, value in each.items()},
        )

    def _declared(self) -> Iterator[ContainerSpec]:
        for name, entry in self.job.services.items():
            written, ports = texts(entry), table(entry).get("ports")
            if image := self._any(written.get("image", entry if isinstance(entry, str) else "")):
                env = self._resolved(texts(table(entry).get("env")))
                mappings = [self._any(str(p)) for p in ports] if isinstance(ports, list) else []
                command = words(written.get("command", ""))
                yield ContainerSpec(name, self.job.path, image, env, (*mappings,), (*command,))
        for action in self.job.actions:
            if found := re.search(_SERVER_WORD, action.name.partition("/")[2].lower()):
                yield self._of_action(found[1], action)

    def _of_action(self, image: str, action: ActionUse) -> ContainerSpec:
        """Actions that set a server up name their inputs much alike."""

        def given(ending: str) -> str:
            keys = (key for key in action.inputs if re.search(rf"(^|[ _-])({ending})$", key))
            return self._any(action.inputs.get(next(keys, ""), ""))

        version, port = re.sub(r"[^\w.]", "", given("version")), given("port")
        config = ServiceConfig(
            image=f"{image}:{version}" if version else image,
            port=int(port) if re.fullmatch(r"[2-9]\d{3}", port) else None,
            user=given("user|username"),
            password=given("password"),
            database=given("database|db"),
        )
        return container_for(config, self.job.path)

    def _of_system(self, line: ShellLine) -> Iterator[ContainerSpec]:
        """A server that GitHub's runners have installed. Their MySQL has the password "root"."""
        if found := _SYSTEM_SERVICE.search(line.text):
            config = ServiceConfig(image=found[2], password="root" if found[2] == "mysql" else "")
            yield container_for(config, self.job.path)

    def _with_ports(self, containers: Sequence[ContainerSpec]) -> "JobReader":
        ports: dict[str, tuple[str, ...]] = {"github.workspace": (REPO,)}
        for each in containers:
            if each.kind:
                inner = USUAL_PORTS[each.kind]
                for index in (f"[{inner}]", f"['{inner}']", f'["{inner}"]', f".{inner}"):
                    key = f"job.services.{each.name}.ports{index}"
                    ports[key] = (str(published_port(each, inner)),)
        return replace(self, job=replace(self.job, variables={**self.job.variables, **ports}))

    def _any(self, text: str) -> str:
        """One of the values that the matrix gives it."""
        return next(filter(None, self.job.expand(text) or self.whole.expand(text)), "")

    def _resolved(self, env: Mapping[str, str]) -> dict[str, str]:
        return {name: each[0] for name, text in env.items() if (each := self.job.expand(text))}

    def _filled(self, line: ShellLine) -> ShellLine:
        env, text = self._resolved(line.env), self._any(line.text) or line.text
        text = text.replace(REPO, "$(git rev-parse --show-toplevel)")
        return replace(line, text=interpolate(text, env) if DOCKER.match(text) else text, env=env)

    def _unfolded(self, line: ShellLine, depth: int = _DEEPEST_SCRIPT) -> Iterator[ShellLine]:
        """The lines of a script in its place, unless it can be run whole as a migration."""
        inner = called_by(self.tree, line) if depth else []
        if not inner or (migrates(line) and not any(DOCKER.match(each.text) for each in inner)):
            yield line
            return
        for each in inner:
            is_test = each.runs_tests and not migrates(each)
            # A script's own variables are not known here.
            is_plain = not (each.is_conditional or "$" in each.text)
            if is_plain or DOCKER.match(each.text) or (is_test and not each.is_conditional):
                yield from self._unfolded(each, depth - 1)
            if is_test:
                return

    def _copy(self, line: ShellLine, copied: dict[str, str]) -> SetupCommand | None:
        """A command that makes a folder or a settings file. A copy is also added to `copied`."""
        if found := _COPY.fullmatch(line.text):
            original = joined(line.folder, found[1])
            if original in self.tree and _TEMPLATE.search(found[1]):
                copied[joined(line.folder, found[2])] = original
                return SetupCommand(f"cp {found[1]} {found[2]}", line.folder)
        elif found := _MAKES_FOLDERS.fullmatch(line.text):
            return SetupCommand(f"mkdir -p{found[1]}", line.folder)
        elif _WRITES_DOTENV.match(line.text) and re.search(r"^touch|>", line.text):
            return self._command(line)
        return None

    def _command(self, line: ShellLine) -> SetupCommand:
        env = settable(self._resolved(line.env))
        return SetupCommand(WRAPPER.sub("", line.text), line.folder, env)
