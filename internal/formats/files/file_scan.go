package files

import (
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// fileScan closes once the scan of all files has moved on, and its last part is closed.
type fileScan struct {
	source.Scan
	path    string
	columns []fitted
	users   atomic.Int32
}

func (f *fileScan) release() {
	if f.users.Add(-1) == 0 {
		f.Close()
	}
}

// currentFile is the file whose parts a scan of a set or a table is handing out.
type currentFile struct {
	scan *fileScan // nil between files
}

// nextPart returns nil once the file has no more parts, and then ends it.
func (c *currentFile) nextPart() (source.Part, error) {
	if c.scan == nil {
		return nil, nil
	}
	part, err := c.scan.Next()
	if err != nil {
		return nil, err
	}
	if part == nil {
		c.end()
		return nil, nil
	}
	c.scan.users.Add(1)
	return setPart{part, c.scan}, nil
}

func (c *currentFile) end() {
	if c.scan != nil {
		c.scan.release()
		c.scan = nil
	}
}

type setPart struct {
	source.Part
	file *fileScan
}

func (p setPart) Close() {
	p.Part.Close()
	p.file.release()
}

func (p setPart) Next() (*column.Batch, error) {
	b, err := p.Part.Next()
	if b == nil || err != nil {
		return nil, err
	}
	b, err = assemble(p.file.columns, b)
	if err != nil {
		return nil, fileio.Named(p.file.path, err)
	}
	return b, nil
}
