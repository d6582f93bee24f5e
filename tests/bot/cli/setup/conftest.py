from tests.fake_github.fixtures import github, settings  # noqa: F401
