package mirror

import (
	"encoding/binary"
	"math/bits"
)

// hashBytes is the hash behind PostgreSQL's hashtext and uuid_hash on a little-endian machine, a variant of Bob
// Jenkins's lookup3. Hash partitions depend on it, so no release changes it. md5 would cost the server far more.
func hashBytes(data []byte) uint32 {
	const (
		seed       = 0x9e3779b9 + 3923095
		wordBytes  = 4
		blockBytes = 3 * wordBytes
	)
	start := seed + uint32(len(data))
	words := [3]uint32{start, start, start}
	for ; len(data) >= blockBytes; data = data[blockBytes:] {
		for i := range words {
			words[i] += binary.LittleEndian.Uint32(data[i*wordBytes:])
		}
		for step, rotation := range [...]int{4, 6, 8, 16, 19, 4} {
			own := step % 3
			next := (own + 1) % 3
			previous := (own + 2) % 3
			words[own] -= words[previous]
			words[own] ^= bits.RotateLeft32(words[previous], rotation)
			words[previous] += words[next]
		}
	}
	var rest [blockBytes]byte
	copy(rest[:], data)
	words[0] += binary.LittleEndian.Uint32(rest[:])
	words[1] += binary.LittleEndian.Uint32(rest[wordBytes:])
	words[2] += binary.LittleEndian.Uint32(rest[2*wordBytes:]) << 8 // The lowest byte is set aside for the length.
	for step, rotation := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		own := (step + 2) % 3
		previous := (own + 2) % 3
		words[own] ^= words[previous]
		words[own] -= bits.RotateLeft32(words[previous], rotation)
	}
	return words[2]
}
