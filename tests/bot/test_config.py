import re
from pathlib import Path

import pytest

from bot.config import Budgets, ConfigError, RepositoryConfig, ToolchainConfig

DOCS = (Path(__file__).parents[2] / "docs/configuration.md").read_text()


@pytest.mark.parametrize("text", [None, "", "# Nothing yet.\n"])
def test_no_option_is_required(text):
    options = RepositoryConfig.parse(text)
    assert (options.quoted_calls, options.simple_fix) == (True, False)
    assert options.budgets.bisect_minutes == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("quoted_call: false", "`quoted_call` is not an option (try `quoted_calls`)"),
        ("a: b\n- c", "not valid YAML at line 2"),
        ("false", "it must be a list of `key: value` lines"),
        ("toolchain: make", "at `toolchain`: it must be a list of `key: value` lines"),
        ("budgets: {bisect_minutes: -1}", "at `budgets.bisect_minutes`"),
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


def test_the_manual_names_every_key_and_its_examples_are_valid():
    keys = [*RepositoryConfig.model_fields]
    keys += [f"budgets.{key}" for key in Budgets.model_fields]
    keys += [f"toolchain.{key}" for key in ToolchainConfig.model_fields]
    assert [key for key in keys if f"`{key}" not in DOCS] == []
    examples = re.findall(r"```yaml\n(.*?)```", DOCS, re.DOTALL)
    assert examples
    assert all(RepositoryConfig.parse(example) != RepositoryConfig() for example in examples)
