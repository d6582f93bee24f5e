import os

import pytest

from tests.support.images import podman_image


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """Set TEST_SANDBOX, in the form of VERDICT_SANDBOX, to test an engine and image of your own."""
    if own := os.environ.get("TEST_SANDBOX"):
        yield own
    else:
        with podman_image(tmp_path_factory.mktemp("image")) as made:
            yield made
