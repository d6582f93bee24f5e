"""Set-up that a framework needs before any example runs, and that reporters take for granted."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.investigators.builtin.plan import Step
from bot.investigators.builtin.python.describe import describe
from bot.investigators.builtin.python.source import read_statement
from bot.investigators.builtin.python.syntax import dotted
from bot.investigators.builtin.statement import Import, PlanStatement
from bot.workspace.languages.protocol import Project

_DJANGO = """\
import django.conf

if not django.conf.settings.configured:
    django.conf.settings.configure(
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
        INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
        SECRET_KEY="test",
    )
    django.setup()"""
# Relations can be followed backwards only between the models of installed applications.
_APP_LABEL = "app_label = 'contenttypes'"
_CREATE_TABLE = "with connection.schema_editor() as editor: editor.create_model({})"


def preludes(imports: Iterable[Import], project: Project) -> list[str]:
    """What has to run before the project's names can even be looked up."""
    packages = {node.module.partition(".")[0] for node in imports} | set(project.modules)
    return [_DJANGO] if "django" in packages or project.runner == "django" else []


def set_up(steps: Sequence[Step], project: Project) -> list[Step]:
    needed = preludes((node for step in steps if (node := step.statement.imported)), project)
    if not needed:
        return list(steps)
    is_configured = any("configure" in step.statement.calls for step in steps)
    done = [] if is_configured else [Step(PlanStatement(text, "setting")) for text in needed]
    queries = any(word in s.statement.text for s in steps for word in (".objects", ".save("))
    # With the project's own settings, the database could be one that somebody cares about.
    needs_tables = queries and not is_configured and project.runner != "django"
    done += [Step(read_statement("from django.db import connection"))] * needs_tables
    models = {"Model"}
    for step in steps:
        match [] if step.statement.omission else ast.parse(step.statement.text).body:
            case [ast.ClassDef(name, bases) as model] if any(
                models.intersection(dotted(base)[-1:]) for base in bases
            ):
                models.add(name)
                labelled = describe(_with_app_label(model)).in_place_of(step.statement)
                done.append(replace(step, statement=labelled))
                done += [Step(read_statement(_CREATE_TABLE.format(name)))] * needs_tables
            case _:
                done.append(step)
    return done


def _with_app_label(model: ast.ClassDef) -> ast.ClassDef:
    meta = next((m for m in model.body if isinstance(m, ast.ClassDef) and m.name == "Meta"), None)
    if meta is None:
        members = [member for member in model.body if not isinstance(member, ast.Pass)]
        model.body = members + ast.parse(f"class Meta: {_APP_LABEL}").body
    elif "app_label" not in ast.unparse(meta):
        meta.body += ast.parse(_APP_LABEL).body
    return model
