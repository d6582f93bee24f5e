import json

from bot.investigators.formatting import formatted
from tests.support.repos import pyproject


def test_python_is_fixed_and_formatted_as_the_project_asks(make_bench):
    settings = """
[dependency-groups]
dev = ["pytest", "ruff"]
[tool.ruff.format]
quote-style = "single"
[tool.black]
"""
    files = {"pyproject.toml": pyproject("shop", settings), "src/shop/__init__.py": ""}
    new = {"tests/test_a.py": 'import os\nx = f( "a" )\n', "tests/a.txt": "x  =  1"}
    # Black is configured and not installed, which changes nothing.
    assert formatted(make_bench(files), new) == new | {"tests/test_a.py": "x = f('a')\n"}


def test_a_script_is_formatted_only_below_the_formatters_settings(make_bench):
    manifest = {"name": "shop", "version": "1.0.0", "devDependencies": {"prettier": "^3"}}
    files = {
        "package.json": json.dumps(manifest),
        "index.js": "",
        "test/.prettierrc": "semi: false",
    }
    new = {"test/a.test.js": "f( 1 );\n", "b.test.js": "f( 1 );\n"}
    assert formatted(make_bench(files), new) == new | {"test/a.test.js": "f(1)\n"}
