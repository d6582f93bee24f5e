"""The toolchain for any project that gives its own commands in `verdict.yml`."""
