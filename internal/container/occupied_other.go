//go:build !linux

package container

import "time"

// WhileOccupied returns at once: there are no cgroups here.
func WhileOccupied(string, time.Duration) {}
