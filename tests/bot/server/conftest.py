from tests.fake_github.fixtures import github, repository, settings, sleep, waits  # noqa: F401
