/* This file has a bug for Verdict to find: the mean of negative numbers is wrong. */
#include <stddef.h>

/* The average, rounded towards zero. There must be at least one number. */
long mean(const long *numbers, size_t count) {
    long total = 0;
    for (size_t i = 0; i < count; i++) total += numbers[i];
    return total / count;
}
