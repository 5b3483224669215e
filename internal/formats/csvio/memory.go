package csvio

import "github.com/ursusbridge/ursusbridge/internal/formats/fileio"

// This file says what each step of the work on a chunk claims, beside the chunk's text.

const (
	cellBytes     = 2 * 8  // The slice of cells grows by copying.
	spanBytes     = 2 * 16 // So does that of spans.
	valueBytes    = 16     // The widest value, or a narrower one and its cast.
	evidenceBytes = 256
	// sampleFieldBytes is what a field takes while the layout is found.
	sampleFieldBytes = 32
)

// purpose names the work on a file in an error.
func (f *File) purpose() string { return "reading the rows of " + f.name }

// tokenizingBytes returns the most that a chunk's cells take, with what is kept for its bad rows.
func (f *File) tokenizingBytes(c *chunk) int {
	width := max(len(f.names), 1)
	// Line breaks in quotes end no row, but a chunk with more cells than this is cut short.
	rows := min(c.lines+1, fileio.LongText/width+1)
	cells := rows * width
	if !f.padsRows() {
		cells = min(cells, len(c.text)+1)
		rows = min(rows, cells/width+1)
	}
	size := cells*cellBytes + len(c.text)/8
	if f.dialect.lenient {
		size += len(c.text) + rows*spanBytes
	}
	return size
}

// convertingBytes returns about what some columns of a tokenized chunk take as vectors.
func convertingBytes(c *chunk, rows, columns int) int {
	if columns == 0 {
		return 0
	}
	return columns*(fileio.VectorBytes+rows*valueBytes) + len(c.text)
}

// sniffingBytes returns about what finding the layout takes: a sample in each dialect, and a copy of the names.
func sniffingBytes(text []byte) int {
	return len(text) + min(len(text), len(delimiters)*maxFields)*sampleFieldBytes
}
