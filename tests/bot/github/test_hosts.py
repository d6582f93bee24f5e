import pytest

from bot.config.settings import Settings
from bot.github.api.hosts import clone_url, graphql_url


@pytest.mark.parametrize(
    ("api", "git", "graphql"),
    [
        ("https://api.github.com", "https://github.com", "https://api.github.com/graphql"),
        ("https://git.example/api/v3", "https://git.example", "https://git.example/api/graphql"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com", "https://api.acme.ghe.com/graphql"),
        ("https://api.example.com", "https://api.example.com", "https://api.example.com/graphql"),
        ("http://127.0.0.1:81", "http://127.0.0.1:81", "http://127.0.0.1:81/graphql"),
    ],
)
def test_other_addresses_follow_from_the_api_url(api, git, graphql):
    assert clone_url(Settings.load(github_api_url=api), "a/b") == f"{git}/a/b.git"
    assert graphql_url(api) == graphql


def test_a_git_url_that_is_set_wins():
    assert clone_url(Settings.load(github_git_url="file:///git/"), "a/b") == "file:///git/a/b.git"
