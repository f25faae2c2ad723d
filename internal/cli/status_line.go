package cli

import (
	"fmt"
	"sync"
)

// statusLine is a line on a terminal that is rewritten in place, and gives way to warnings.
type statusLine struct {
	inv      *invocation
	activity string
	terminal bool

	mutex sync.Mutex
	shown bool
}

func newStatusLine(inv *invocation) *statusLine {
	return &statusLine{inv: inv, activity: "profiling", terminal: hasScreen(inv.stderr)}
}

func (s *statusLine) show(text string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.erase()
	if s.terminal && text != "" {
		fmt.Fprintf(s.inv.stderr, "%s: %s: %s ", s.inv.name, s.activity, text)
		s.shown = true
	}
}

func (s *statusLine) erase() {
	if s.shown {
		fmt.Fprint(s.inv.stderr, "\r\x1b[K")
		s.shown = false
	}
}

func (s *statusLine) warn(message string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.erase()
	s.inv.warn(message)
}
