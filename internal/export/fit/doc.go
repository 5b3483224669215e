// Package fit makes a source's rows suit the columns that a destination has, without changing a value.
//
// schema.go matches columns by name, and plans the columns of a destination that is new, replaced or merged.
// convert.go converts batches to those columns, and values.go has the conversions of single values.
// text.go spells the types that many readers lack.
package fit
