// Package kernel holds the loops over vectors that functions and operators share.
//
// Kernels that compute a value for each row:
//
//   - arith.go adds, subtracts, multiplies, divides and converts numbers.
//   - compare.go and compare_strings.go compare two vectors. comparer.go compares any two rows of them.
//   - hash.go hashes rows, and in.go tests them against an IN list.
//   - like.go compiles a LIKE pattern and matches one value. like_vector.go matches a whole vector.
//
// The hash table behind GROUP BY, DISTINCT and joins:
//
//   - table.go explains the design, and inserts keys. Start there.
//   - table_parts.go turns key columns into integers and back, with table_strings.go for strings.
//   - table_find.go looks keys up, and table_rebuild.go chooses and rebuilds the index.
//   - set_dense.go and set_sparse.go are smaller sets of integers, with which a join filters rows early.
//   - buckets.go lists the rows that have each key.
//
// Ordering:
//
//   - sort.go explains the radix sort, and runs it. sort_keys.go turns key columns into the words that it sorts.
//   - wavelet.go answers rank queries over ranges, for window functions.
//
// Both the table and the sort reduce values to forms that are quick to compare: integers in int64s.go, and byte
// strings in key_bytes.go.
//
// Many loops here avoid branches on the data, which the processor would often mispredict. They turn a condition
// into 0 or 1 with column.Bit, and compute with that.
//
// A kernel that can run for long takes a poll function, and calls it regularly. To cancel, poll panics with an
// *errs.Error.
package kernel

// pollRows is how many rows a long kernel handles between two calls of its poll function.
const pollRows = 1 << 16
