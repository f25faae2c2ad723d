package trace

import "sync"

// courier shows a run's messages, in order. Standard error may be blocked, and whoever warns may
// hold a lock that a supervised process is waiting for. So once detached, it makes nobody wait.
type courier struct {
	show func(string)

	mutex sync.Mutex
	shown chan struct{} // closed once the last message is out; nil until detached
}

func (c *courier) detach() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.shown == nil {
		c.shown = make(chan struct{})
		close(c.shown)
	}
}

func (c *courier) warn(message string) {
	c.mutex.Lock()
	earlier, shown := c.shown, make(chan struct{})
	if earlier == nil {
		c.mutex.Unlock()
		c.show(message)
		return
	}
	c.shown = shown
	c.mutex.Unlock()
	go func() {
		defer close(shown)
		<-earlier
		c.show(message)
	}()
}

// flush waits until the messages so far are out.
func (c *courier) flush() {
	c.mutex.Lock()
	shown := c.shown
	c.mutex.Unlock()
	if shown != nil {
		<-shown
	}
}
