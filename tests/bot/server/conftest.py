from tests.fake_github.fixtures import github, repository, settings  # noqa: F401
