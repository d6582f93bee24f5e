import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from bot.config.options import (
    Budgets,
    ConfigError,
    Labels,
    RepositoryConfig,
    ToolchainConfig,
    json_schema,
)

DOCS = (Path(__file__).parents[3] / "docs/configuration.md").read_text()


@pytest.mark.parametrize("text", [None, "", "# Nothing yet.\n"])
def test_no_option_is_required(text):
    options = RepositoryConfig.parse(text)
    assert (options.quoted_calls, options.simple_fix) == (True, False)
    assert options.budgets.bisect_minutes == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("quoted_call: 0", "line 1, at `quoted_call`: it is not an option (try `quoted_calls`)"),
        ("a: b\n- c", "at line 2: it is not valid YAML"),
        ("a: 'b\nc: d\ne: f", "at line 1: it is not valid YAML"),
        ("labels:\n\tbug: x", "at line 2: it is not valid YAML (try spaces"),
        ("a: 1\n---\nb: 2", "at line 2: it is not valid YAML (try removing"),
        ("labels:\n  bug: a\n  bug: b", "line 3, at `bug`: line 2 sets it too"),
        ("<<: {simple_fix: false}\nsimple_fix: true", "line 1 sets it too"),
        ("labels:\n  mode: shadow", "at `labels.mode`: it is not an option (try it with no"),
        ("areas:\n  mode: shadow", "line 2, at `mode`: it is not an option there"),
        ("instructions: |\n  Be brief.\n  quoted_calls: false", "line 3, at `quoted_calls`"),
        ("a: 1\nb:\xa02\nc: 3", "at line 2: it has a no-break space"),
        ("```yaml\nmode: commands\n```", "Markdown fence"),
        ("labels:\n  reproduced:", "it has no value"),
        ("daily_runs: 3", "(try it under `budgets`)"),
        ("labels:\n  priority:\n    hihg: P1", "line 3, at `labels.priority.hihg`"),
        ("areas:\n  1: [a]", "line 2, at `areas`: it must be text"),
        ("mode: off", "(try `automatic`, `commands`, `shadow`)"),
        ("mode:", "at `mode`: it is not one of the choices"),
        ("budgets: {daily_runs: yes}", "at `budgets.daily_runs`: it must be a whole number"),
        ("a: &a [x, x]\nb: &b [*a, *a]", "line 2: aliases are not read"),
        ("a: 2026-13-45", "can't be read"),
        ("a: !!python/name:os.system", "not valid YAML"),
        ("a: \0", "UTF-8"),
        pytest.param("[" * 60_000, "nested too deeply", id="brackets"),
        pytest.param("- " * 2000, "can't be read", id="deep"),
        pytest.param("#\n" * 40_000, "longer than 64,000 characters", id="long"),
        ("false", "it must be a list of `key: value` lines"),
        ("toolchain: make", "at `toolchain`: it must be a list of `key: value` lines"),
        ("budgets: {bisect_minutes: -1}", "at `budgets.bisect_minutes`"),
        ("services:\n- redis\n- mongo:7", "line 3, at `services.image`: it must be an image of"),
        ("services: [{image: redis, pasword: x}]", "(try `password`)"),
        ("services: {db: {image: redis}}", "it must be a list, with `- `"),
        ("projects: [{path: a, migrat: x}]", "(try `migrate`)"),
        ("env: {LD_PRELOAD: x}", "at `env.LD_PRELOAD`: the sandbox sets this variable"),
        ("env:\n  KEY: ${{ secrets.KEY }}", "line 2, at `env.KEY`: secrets and expressions"),
        ("toolchain: {test: make}", "`test` and `junit` go together"),
        ("toolchain: {test: ' ', junit: a}", "at `toolchain.test`"),
        ("toolchain: {coverage: lcov.info}", "need `test`"),
        ("toolchain: {test: a, junit: ../out.xml}", "relative to the repository's root"),
        ("toolchain: {test: a, junit: b, new_test: 'tests/{stem}.rs'}", "must hold `{name}`"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        RepositoryConfig.parse(text)


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        ("mode: shadwo", "shadow"),
        ("Mode: Shadow", "shadow"),
        ("mode:shadow", "shadow"),
        ("mode: \uff53\uff48\uff41\uff44\uff4f\uff57", "shadow"),
        ("shadow: true", "shadow"),
        ("mode: shadow\nmode: automatic", "shadow"),
        ("mode: shadow\nlabels: [", "shadow"),
        ("mode: shadow".encode("utf-16").decode(errors="replace"), "shadow"),
        ("mode: dry-run", "commands"),
        ("mdoe: commands", "commands"),
        ("automatic_for: members", "commands"),
        ("mode: automatic  # Not shadow.\nlabel: {}", "automatic"),
        ("toolchain:\n  test: make check --show", "automatic"),
    ],
)
def test_a_broken_file_is_taken_at_its_quietest(text, mode):
    with pytest.raises(ConfigError) as raised:
        RepositoryConfig.parse(text)
    assert raised.value.mode == mode


def test_an_empty_name_turns_a_rating_off():
    labels = RepositoryConfig.parse("labels: {bug: '', priority: {low: '', high: P1}}").labels
    assert labels.for_ratings() == {"bug": "", "priority_low": "", "priority_high": "P1"}


def test_the_published_schema_is_current_and_agrees_with_the_parser():
    published = (Path(__file__).parents[3] / "docs/verdict.schema.json").read_text()
    assert published == json_schema(), "Write the result of bot.config.options.json_schema() to it."
    schema = Draft202012Validator(json.loads(published))
    for example in [*re.findall(r"```yaml\n(.*?)```", DOCS, re.DOTALL), "areas: {cli: cli/**}"]:
        schema.validate(yaml.safe_load(example))
    assert not any(map(schema.is_valid, [{"mode": "shadw"}, {"labels": {"bugs": "x"}}]))


def test_the_manual_names_every_key_and_its_examples_are_valid():
    keys = [*RepositoryConfig.model_fields]
    keys += [f"budgets.{key}" for key in Budgets.model_fields]
    keys += [f"labels.{key}" for key in Labels.model_fields]
    keys += [f"toolchain.{key}" for key in ToolchainConfig.model_fields]
    assert [key for key in keys if f"`{key}" not in DOCS] == []
    examples = re.findall(r"```yaml\n(.*?)```", DOCS, re.DOTALL)
    assert examples
    assert all(RepositoryConfig.parse(example) != RepositoryConfig() for example in examples)
