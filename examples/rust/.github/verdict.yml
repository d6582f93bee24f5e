toolchain:
  install: cargo fetch --locked
  build: cargo build --offline
  new_test: tests/{name}.rs
  # The test harness writes JUnit XML only with unstable options, which RUSTC_BOOTSTRAP allows.
  test: |
    RUSTC_BOOTSTRAP=1 RUST_BACKTRACE=1 cargo test --offline --test "$(basename "$TEST_FILE" .rs)" \
      -- -Z unstable-options --format junit ${TEST_NAME:+"$TEST_NAME"} > target/junit.xml
  junit: target/junit.xml
