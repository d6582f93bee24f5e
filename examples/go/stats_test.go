package stats

import "testing"

func TestMean(t *testing.T) {
	if got := Mean([]int{2, 4}); got != 3 {
		t.Errorf("got %d, want 3", got)
	}
}
