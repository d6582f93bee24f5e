#!/bin/sh
# Runs each `test_` function of a file, or the one that is named, and writes JUnit XML.
set -eu
program=$(mktemp)
cases=""
for name in ${2:-$(sed -n 's/^void \(test_[a-z0-9_]*\).*/\1/p' "$1")}; do
    echo "int main(void) { $name(); }" | cc -o "$program" stats.o -include "$1" -x c -
    failure=""
    said=$("$program" 2>&1) || failure="<failure><![CDATA[${said#*: }]]></failure>"
    echo "$name: ${said:-ok}"
    cases="$cases<testcase name=\"$name\">$failure</testcase>"
done
echo "<testsuite>$cases</testsuite>" >junit.xml
