"""All that differs by language. `registry` lists the languages, and `detection` picks one."""
