package sql

import (
	"sync"
)

// cache keeps recent scripts in two generations, and drops the older when the newer is full.
type cache struct {
	mu         sync.Mutex
	young, old map[string]*Script
	bytes      int // of the young generation
}

const (
	// cacheBytes is how much text one generation holds. Its trees take some fifty times as much.
	cacheBytes = 256 << 10
	// cacheEntryBytes is added to the size of each text, so that tiny texts are bounded in number too.
	cacheEntryBytes = 64
)

// scripts is the cache of the whole process. A Script depends on nothing but its text, so databases can share it.
var scripts cache

func (c *cache) get(text string) *Script {
	c.mu.Lock()
	s, aged := c.young[text], c.old[text]
	c.mu.Unlock()
	if s == nil && aged != nil {
		c.put(aged)
		return aged
	}
	return s
}

func (c *cache) put(s *Script) {
	size := len(s.text) + cacheEntryBytes
	if size > cacheBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes += size
	if c.young == nil || c.bytes > cacheBytes {
		c.old = c.young
		c.young = map[string]*Script{}
		c.bytes = size
	}
	c.young[s.text] = s
}
