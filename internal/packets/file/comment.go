package file

import (
	"fmt"
	"strings"

	"github.com/dowse/dowse/internal/packets"
)

// A packet's owners are kept in its comments, which Wireshark shows and can filter by:
//
//	from pid=4242 comm="curl"
//	to pid=77 comm="nginx" container="3f2a1b9c0d4e" pod="..."
const (
	fromPrefix = "from "
	toPrefix   = "to "
	// mostRemembered bounds the caches of comments.
	mostRemembered = 4096
)

func comment(o *packets.Owner) string {
	text := fmt.Sprintf("pid=%d comm=%q", o.PID, o.Command)
	if o.Container != "" {
		text += fmt.Sprintf(" container=%q", o.Container)
	}
	if o.Pod != "" {
		text += fmt.Sprintf(" pod=%q", o.Pod)
	}
	return text
}

// parseComment returns nil for a comment that names no owner.
func parseComment(text string) *packets.Owner {
	var o packets.Owner
	if read, _ := fmt.Sscanf(text, "pid=%d comm=%q container=%q pod=%q", &o.PID, &o.Command, &o.Container, &o.Pod); read < 2 {
		return nil
	}
	return &o
}

func (r *Reader) readOwners(comments []string) {
	for _, text := range comments {
		if owner, ok := strings.CutPrefix(text, fromPrefix); ok {
			r.packet.From = remember(r.owners, owner, parseComment)
		} else if owner, ok := strings.CutPrefix(text, toPrefix); ok {
			r.packet.To = remember(r.owners, owner, parseComment)
		}
	}
}

func remember[K comparable, V any](cache map[K]V, key K, compute func(K) V) V {
	value, known := cache[key]
	if !known {
		if len(cache) >= mostRemembered {
			clear(cache)
		}
		value = compute(key)
		cache[key] = value
	}
	return value
}
