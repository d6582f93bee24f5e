toolchain:
  install: |
    go mod download
    command -v gotestsum || go install gotest.tools/gotestsum@v1.12.0
  build: go build ./...
  new_test: "{folder}/{name}_test.go"
  # Go runs packages and not files, so the names of the tests are read from the file.
  test: |
    names=${TEST_NAME:-$(sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' "$TEST_FILE" | paste -sd'|')}
    gotestsum --junitfile junit.xml -- -count=1 -run "^($names)\$" \
      -coverpkg=./... -coverprofile=cover.out "./$(dirname "$TEST_FILE")"
  junit: junit.xml
  coverage: cover.out
