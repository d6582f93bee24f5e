from tests.fake_github.fixtures import app, github, repository, settings, sleep, waits  # noqa: F401
