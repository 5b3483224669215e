// Package pick chooses items of a slice by their positions, as a projection chooses columns.
package pick

// At returns the items at the positions, in the order of the positions.
func At[T any](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, at := range positions {
		picked[i] = items[at]
	}
	return picked
}
