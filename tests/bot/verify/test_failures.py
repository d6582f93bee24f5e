import pytest

from bot.verify.failures import origin
from bot.workspace.results import Failure, Frame


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ('connection to server at "127.0.0.1", port 5432 failed', "setting"),
        ("(1146, \"Table 'shop.items' doesn't exist\")", "setting"),
        ("Can't reach database server at `db:5432`", "setting"),
        ("2 validation errors for Settings", "setting"),
        ("Set the SECRET_KEY environment variable", "setting"),
        ("Environment variable not found: DATABASE_URL", "setting"),
        ("2 validation errors for Order", None),
        ('duplicate key value violates unique constraint "items_pkey"', None),
    ],
)
def test_a_missing_server_table_or_setting_is_told_from_a_bug(message, expected):
    assert origin(Failure("Error", message), lambda path: "") == expected


@pytest.mark.parametrize(("test", "expected"), [("", "setting"), ("delenv('SHOP_KEY')", None)])
def test_a_variable_is_missing_only_here_unless_the_test_removed_it(test, expected):
    frames = (Frame("tests/test_it.py", 1, "test_it"), Frame("<frozen os>", 1, "__getitem__"))
    assert origin(Failure("KeyError", "'SHOP_KEY'", frames), lambda path: test) == expected
