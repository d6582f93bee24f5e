toolchain:
  build: cc -c stats.c
  new_test: tests/{name}.c
  test: sh run-tests.sh "$TEST_FILE" $TEST_NAME
  junit: junit.xml
