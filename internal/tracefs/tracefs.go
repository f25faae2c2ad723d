// Package tracefs reads the kernel's lists of what can be traced, without mounting anything where
// others would see it.
package tracefs

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
)

var root = sync.OnceValues(open)

// Root returns the top of tracefs, which stays open.
func Root() (*os.Root, error) { return root() }

func read(name string) (string, error) {
	top, err := root()
	if err != nil {
		return "", err
	}
	text, err := top.ReadFile(name)
	if errors.Is(err, syscall.EPERM) {
		if mode := Lockdown(); mode != "" {
			return "", fmt.Errorf("the list of probes cannot be read: %s", mode)
		}
	}
	return string(text), err
}
