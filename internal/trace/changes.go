package trace

import (
	"maps"
	"slices"
	"sync"

	"github.com/dowse/dowse/internal/symbol"
)

// changes collects the address spaces that have gained code, once someone is listening.
type changes struct {
	mutex     sync.Mutex
	listening bool
	pending   map[symbol.Space]bool
	wake      chan struct{}
}

func (c *changes) add(space symbol.Space) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.listening {
		c.pending[space] = true
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// take returns them, and listens for more.
func (c *changes) take() []symbol.Space {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	defer clear(c.pending)
	c.listening = true
	return slices.Collect(maps.Keys(c.pending))
}
