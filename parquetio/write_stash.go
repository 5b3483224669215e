package parquetio

import (
	"os"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// maxStashedInMemory is enough for the footer and the page index of some 20,000 column chunks.
const maxStashedInMemory = 4 << 20

// stash keeps what a file's end will say of its row groups. For thousands of columns that is megabytes for each row
// group, so all but the first few go to a temporary file. If none can be written, they stay in memory.
type stash struct {
	inMemory int
	file     *os.File
	size     int64 // of file
}

// stashed is some bytes in a stash.
type stashed struct {
	data []byte // nil if they are in the file
	at   int64
	size int
}

// put keeps data, which the caller must not change afterwards.
func (s *stash) put(data []byte) stashed {
	if s.inMemory+len(data) > maxStashedInMemory && s.write(data) == nil {
		return stashed{at: s.size - int64(len(data)), size: len(data)}
	}
	s.inMemory += len(data)
	return stashed{data: data, size: len(data)}
}

func (s *stash) write(data []byte) error {
	if s.file == nil {
		file, err := os.CreateTemp("", "ursus-footer-")
		if err != nil {
			return err
		}
		_ = os.Remove(file.Name()) // where an open file can be unlinked, not even a killed process leaves it behind
		s.file = file
	}
	if _, err := s.file.WriteAt(data, s.size); err != nil {
		return err
	}
	s.size += int64(len(data))
	return nil
}

func (s *stash) get(kept stashed) ([]byte, error) {
	if len(kept.data) == kept.size {
		return kept.data, nil
	}
	data := make([]byte, kept.size)
	if _, err := s.file.ReadAt(data, kept.at); err != nil {
		return nil, errs.New(errs.IO, "reading the Parquet footer back from the temporary directory: %w", err)
	}
	return data, nil
}

// close may be called again.
func (s *stash) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
		s.file = nil
	}
}
