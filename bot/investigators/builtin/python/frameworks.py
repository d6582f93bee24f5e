"""Set-up that a framework needs before any example runs, and that reporters take for granted."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.investigators.builtin.plan import Step
from bot.investigators.builtin.python import nodes as n
from bot.investigators.builtin.python.describe import describe
from bot.workspace.languages.protocol import Project

_DJANGO = n.Prelude(
    """\
import django.conf

if not django.conf.settings.configured:
    django.conf.settings.configure(
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
        INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
        SECRET_KEY="test",
    )
    django.setup()"""
)
# Relations can be followed backwards only between the models of installed applications.
_APP_LABEL = n.Assign((n.Name("app_label"),), n.Constant("contenttypes"))
_QUERIES = {"objects", "save"}


def preludes(imports: Iterable[n.Import], project: Project) -> list[n.Prelude]:
    """What has to run before the project's names can even be looked up."""
    packages = {node.module.partition(".")[0] for node in imports} | set(project.modules)
    return [_DJANGO] if "django" in packages or project.runner == "django" else []


def set_up(steps: Sequence[Step[n.Stmt]], project: Project) -> list[Step[n.Stmt]]:
    nodes = [step.statement.node for step in steps if step.statement.node]
    needed = preludes((node for node in nodes if isinstance(node, n.Import)), project)
    if not needed:
        return list(steps)
    done = [Step(describe(prelude)) for prelude in needed]
    if any("configure" in step.statement.calls for step in steps):
        done = []  # The reporter saw to it.
    attributes = {p.name for node in nodes for p in n.walk(node) if isinstance(p, n.Attribute)}
    # With the project's own settings, the database could be one that somebody cares about.
    needs_tables = bool(done and attributes & _QUERIES) and project.runner != "django"
    if needs_tables:
        done.append(Step(describe(n.Import("django.db", "connection"))))
    models = {"Model"}
    for step in steps:
        node = step.statement.node
        if isinstance(node, n.Class) and any(models & set(n.dotted(b)[-1:]) for b in node.bases):
            models.add(node.name)
            done.append(replace(step, statement=describe(_with_app_label(node), step.statement)))
            done += [Step(describe(_create_table(node.name)))] if needs_tables else []
        else:
            done.append(step)
    return done


def _with_app_label(model: n.Class) -> n.Class:
    for member in model.body:
        if isinstance(member, n.Class) and member.name == "Meta":
            if n.Name("app_label") in n.walk(member):
                return model
            return n.swap(model, member, replace(member, body=(*member.body, _APP_LABEL)))
    members = (member for member in model.body if member != n.Keyword("pass"))
    return replace(model, body=(*members, n.Class("Meta", (), (_APP_LABEL,))))


def _create_table(model: str) -> n.Stmt:
    editor = n.Name("editor")
    create = n.Evaluate(n.Call(n.Attribute(editor, "create_model"), (n.Name(model),)))
    return n.With(n.Call(n.Attribute(n.Name("connection"), "schema_editor")), editor, (create,))
