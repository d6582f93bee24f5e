#include <assert.h>
#include <stddef.h>

long mean(const long *numbers, size_t count);

void test_two(void) { assert(mean((long[]){2, 4}, 2) == 3); }
