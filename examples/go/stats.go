// Package stats has a bug for Verdict to find: the mean of no numbers panics.
package stats

// Sum adds the numbers up.
func Sum(numbers []int) int {
	total := 0
	for _, number := range numbers {
		total += number
	}
	return total
}

// Mean is the average rounded towards zero, and 0 for no numbers.
func Mean(numbers []int) int {
	return Sum(numbers) / len(numbers)
}
