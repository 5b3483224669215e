package postgres

import (
	"bufio"
	"encoding/binary"
	"io"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// messageHeaderBytes holds a message's type, and its length, which counts itself.
	messageHeaderBytes = 5
	// longMessage is the size from which a row claims its own memory. Shorter ones are within what is read ahead.
	longMessage = 1 << 20
)

// inflow is what the server sends, on its way to pgx. pgx allocates all that a message's header asks for, up to 1 GB,
// so inflow follows the headers, and has each long message approved before pgx sees its length.
type inflow struct {
	server io.Reader
	// approve may wait, and its error ends the connection. It is nil except during a COPY.
	approve atomic.Pointer[func(bytes int) error]

	refusal error // stays, since pgx tries to read on while it closes the connection

	header   [messageHeaderBytes]byte
	inHeader int // how much of the next header has come
	bodyLeft int
}

// watch returns a copy of a configuration whose connection reads through the inflow.
func (f *inflow) watch(config *pgconn.Config) *pgconn.Config {
	config = config.Copy()
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		*f = inflow{server: bufio.NewReaderSize(r, socketBufferBytes)} // This may be the second host that is tried.
		return pgproto3.NewFrontend(f, w)
	}
	return config
}

func (f *inflow) Read(p []byte) (int, error) {
	if f.refusal != nil {
		return 0, f.refusal
	}
	n, err := f.server.Read(p)
	rest := p[:n]
	for len(rest) > f.bodyLeft {
		rest = rest[f.bodyLeft:]
		f.bodyLeft = 0
		copied := copy(f.header[f.inHeader:], rest)
		rest = rest[copied:]
		f.inHeader += copied
		if f.inHeader < messageHeaderBytes {
			break
		}
		if err := f.startBody(); err != nil {
			return 0, err
		}
	}
	f.bodyLeft -= len(rest)
	return n, err
}

func (f *inflow) startBody() error {
	const lengthBytes = 4
	f.inHeader = 0
	f.bodyLeft = max(int(binary.BigEndian.Uint32(f.header[1:]))-lengthBytes, 0)
	if approve := f.approve.Load(); f.bodyLeft >= longMessage && approve != nil {
		f.refusal = (*approve)(f.bodyLeft)
	}
	return f.refusal
}
