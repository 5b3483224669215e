package exec

import "sync/atomic"

// chain gives the parts of n operators in turn. Each is opened when it is reached, and closed with its last part.
type chain struct {
	n, at   int
	open    func(i int) (operator, error)
	current *link
	failed  atomic.Pointer[error] // from closing
}

// link is an open operator of a chain. Its users are its open parts, and the chain until it has moved on.
type link struct {
	in    operator
	users atomic.Int32
}

func chained(n int, open func(i int) (operator, error)) operator { return &chain{n: n, open: open} }

func (c *chain) Next() (part, error) {
	for ; c.at < c.n; c.at++ {
		if c.current == nil {
			in, err := c.open(c.at)
			if err != nil {
				return nil, err
			}
			c.current = &link{in: in}
			c.current.users.Add(1)
		}
		l := c.current
		p, err := l.in.Next()
		if err != nil {
			return nil, err
		}
		if p != nil {
			l.users.Add(1)
			return &funcPart{p.Next, func() {
				defer c.leave(l)
				p.Close()
			}}, nil
		}
		c.current = nil
		c.leave(l)
	}
	return nil, nil
}

func (c *chain) leave(l *link) {
	if l.users.Add(-1) == 0 {
		if err := l.in.Close(); err != nil {
			c.failed.CompareAndSwap(nil, &err)
		}
	}
}

func (c *chain) Close() error {
	if c.current != nil {
		c.leave(c.current)
	}
	if failed := c.failed.Load(); failed != nil {
		return *failed
	}
	return nil
}
