// Package chunk encodes one leaf's values as the pages of column chunks.
//
// A page is made in two stages. A Column (column.go) stages its values and builds the dictionary, which must happen
// in order. Work.Encode (page.go) then packs and compresses it, which may overlap with the column's next pages.
// A finished Chunk (chunk.go) writes its pages, and describes itself for the footer and the page index.
//
// What depends on the physical type is behind the encoder interface: numbers.go has numbers and booleans, and
// bytes.go and plain.go have byte arrays. choice.go decides whether a chunk uses a dictionary, and distinct.go
// spares unique strings the attempt. categories.go keeps a categorical column's values in their order,
// and bounds.go and dictionary_bounds.go find minima and maxima.
// compact.go chooses among the further encodings that a compact column may use.
//
// An entry of a page is a value, a null or an empty list. An id is a position in the chunk's dictionary,
// and an index is a position in the dictionary of an Arrow input.
package chunk
