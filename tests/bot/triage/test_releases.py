import pytest

from bot.triage.history.releases import releases
from bot.workspace.mirror import Tag


@pytest.mark.parametrize(
    ("tags", "names", "expected"),
    [
        (
            ["v1.9.0", "nightly", "1.10.0", "v1.10.0-beta.2"],
            [],
            ["1.10.0", "v1.10.0-beta.2", "v1.9.0"],
        ),
        (["core@1.2.0", "cli@3.0.0", "core@1.3.0"], ["cli"], ["cli@3.0.0"]),
        (["@scope/core@1.2.0", "@scope/cli@3.0.0"], ["@scope/core"], ["@scope/core@1.2.0"]),
        (["Shop-1.0", "Shop-1.1", "vendor-9.0"], [], ["Shop-1.1", "Shop-1.0"]),
        (["shop-1.0", "v2.0"], ["shop"], ["v2.0", "shop-1.0"]),
    ],
)
def test_tags_become_one_packages_releases_highest_first(tags, names, expected):
    assert [
        release.name for release in releases([Tag(tag, "sha") for tag in tags], names)
    ] == expected
