"""What the tests of JavaScript projects share."""

import json

# One version for all tests, so that it is fetched once. It is also the quickest installer.
BUN = "bun@1.5.0"


def manifest(**fields):
    return json.dumps(fields)
