// Package seams holds every place where ursus's column layout and Arrow's differ.
//
// There are two. A 128-bit integer is {Hi, Lo} in ursus and {lo, hi} in Arrow, so its words are swapped: see [SwapIn]
// and [SwapOut]. A time of day is int64 ticks in ursus, but int32 in Arrow at second and millisecond resolution, so it
// is narrowed: see [WidenTime] and [NarrowTime]. Time arithmetic, such as [AddTime], wraps into the day, which makes
// the narrowing total; ursus calls this step 57.
//
// A fetch and a Parquet export both pass [Check], so a value that one refuses, the other refuses with the
// same error. Records from outside pass [Validate], which checks their buffers first, and schemas [CheckSchema].
// [ValidateOutline] and [ValidRows] are Validate in two steps, for a caller that works through a record in parallel.
// All other buffers are shared with Arrow as they are, through [Inert].
package seams
