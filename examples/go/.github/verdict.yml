toolchain:
  install: |
    go mod download
    command -v gotestsum || go install gotest.tools/gotestsum@v1.12.0
  # Nothing that a test compiles is kept, so the testing package is compiled here.
  build: go build ./... testing
  new_test: "{folder}/{name}_test.go"
  # Go runs packages and not files, so the names of the tests are read from the file.
  test: |
    names=${TEST_NAME:-$(sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' "$TEST_FILE" | paste -sd'|')}
    export GODEBUG=gotestjsonbuildtext=1  # Or an older gotestsum hides compiler errors.
    gotestsum --junitfile junit.xml -- -count=1 -vet=off -run "^($names)\$" \
      -coverpkg=./... -coverprofile=cover.out "./$(dirname "$TEST_FILE")"
  junit: junit.xml
  coverage: cover.out
