"""unittest and Django's runner."""

import pytest

from bot.workspace.languages.protocol import TestRequest

UNITS = 'def parse(text):\n    return int(text[:-1]) * {"h": 3600}[text[-1]]\n'
TEST = """\
import unittest
from units import parse

class Parsing(unittest.TestCase):
    def test_days(self):
        parse("2d")

    def test_days_too(self):
        self.assertEqual(parse("2h"), 7200)

    def test_subtests(self):
        for text in ("2d", "2h"):
            with self.subTest(text):
                parse(text)

    @unittest.skip("later")
    def test_skipped(self):
        pass

class Asynchronous(unittest.IsolatedAsyncioTestCase):
    async def test_awaited(self):
        self.assertEqual(parse("1h"), 1)

class Broken(unittest.TestCase):
    def setUp(self):
        self.fail("no database")

    def test_after_set_up(self):
        pass
"""
PATH = "tests/test_new.py"


@pytest.fixture(scope="module")
def bench(make_bench):
    """An application: nothing in it says how to build it."""
    return make_bench({"requirements.txt": "", "src/units.py": UNITS, "tests/test_old.py": TEST})


def test_unittest_gives_results_and_lines(bench):
    run = bench.run_tests(TestRequest(PATH, {PATH: TEST}))
    assert (bench.project.runner, bench.project.modules) == ("unittest", ("units",))
    assert run.command == ("python", "-m", "unittest", "tests.test_new")
    assert {case.name: case.outcome for case in run.cases} == {
        "test_days": "failed",
        "test_days_too": "passed",
        "test_subtests": "failed",
        "test_skipped": "skipped",
        "test_awaited": "failed",
        "test_after_set_up": "error",
    }
    assert run.case("test_days").failure.frames[-1].path == "src/units.py"
    assert run.case("test_awaited").failure.headline == "AssertionError: 3600 != 1"
    for name in ("test_days", "test_subtests", "test_awaited"):
        assert run.case(name).lines == {"src/units.py": {2}}


def test_only_selects_exact_names(bench):
    run = bench.run_tests(TestRequest(PATH, {PATH: TEST}, only=["test_days"]))
    assert run.command[-1] == "tests.test_new.Parsing.test_days"
    assert run.tally == "1 failed"


def test_a_file_that_does_not_load_is_a_problem(bench):
    run = bench.run_tests(TestRequest(PATH, {PATH: f"import not_installed\n{TEST}"}))
    assert (run.cases, run.problem) == ((), "the test file could not be loaded")


def test_a_plain_function_goes_to_pytest(bench):
    run = bench.run_tests(TestRequest(PATH, {PATH: "def test_new():\n    pass\n"}))
    assert (run.command[2], run.tally) == ("pytest", "1 passed")


def test_djangos_runner_has_a_test_database(make_bench):
    bench = make_bench(
        {
            "requirements.txt": "django\n",
            "manage.py": """
                import os
                from django.core.management import execute_from_command_line
                os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
                execute_from_command_line()
            """,
            "shop/__init__.py": "",
            "shop/settings.py": """
                INSTALLED_APPS = ["shop"]
                DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db"}}
            """,
            "shop/models.py": """
                from django.db import models
                class Order(models.Model):
                    def share(self):
                        return 1 / (Order.objects.count() - 1)
            """,
            "shop/tests.py": "",
        }
    )
    path = bench.place_test("share", "shop/models.py")
    test = (
        "from django.test import TestCase\nfrom shop.models import Order\n"
        "class Shares(TestCase):\n    def test_share(self):\n"
        "        Order.objects.create().share()\n"
    )
    run = bench.run_tests(TestRequest(path, {path: test}))
    assert run.command == ("python", "manage.py", "test", "shop.test_share")
    assert run.case("test_share").failure.kind == "ZeroDivisionError"
    assert run.case("test_share").lines == {"shop/models.py": {4}}


def test_a_run_that_needs_no_lines_records_none(bench):
    case = bench.run_tests(TestRequest(PATH, {PATH: TEST}, needs_lines=False)).case("test_days")
    assert (case.outcome, case.lines) == ("failed", None)
