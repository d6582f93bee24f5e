"""`verdict setup`: registering the App through GitHub's manifest flow."""
