package read

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/profile"
)

// bpftrace reads printed maps whose keys hold stacks, leaf first:
//
//	@name[sshd,
//	    vfs_read+28
//	,
//	    read+13
//	]: 12
//
// Keys that are not stacks become labels at the root.
type bpftrace struct {
	*text
	frames cache[profile.FrameID]
	labels []profile.FrameID
	open   bool
	start  int // the line on which the open entry began

	name   string // of the open entry's map
	chosen string // the map that is kept: two maps rarely measure the same thing
	early  []earlyEntry
}

func newBpftrace(t *text) lineParser {
	b := &bpftrace{text: t}
	if t.Event != "" {
		b.chosen = "@" + strings.TrimPrefix(t.Event, "@")
	}
	return b
}

// claimsBpftrace looks for an entry that continues on the next line.
func claimsBpftrace(lines [][]byte) bool {
	return slices.ContainsFunc(lines, func(line []byte) bool {
		_, keys, ok := cutMapName(trimEnd(line))
		return ok && (len(keys) == 0 || bytes.HasSuffix(keys, []byte(",")))
	})
}

func cutMapName(line []byte) (name, keys []byte, ok bool) {
	name, keys, ok = bytes.Cut(bytes.TrimPrefix(line, []byte("^C")), []byte("["))
	return name, keys, ok && bytes.HasPrefix(name, []byte("@")) && !bytes.ContainsAny(name, " ;")
}

func (b *bpftrace) parse(line []byte) {
	if id, known := b.frames.get(line); known && b.open && !b.Offsets {
		b.stack = append(b.stack, id)
		return
	}
	name, keys, opens := cutMapName(line)
	switch {
	case len(trimEnd(line)) == 0:
	case opens:
		b.finishEntry()
		b.open, b.start, b.name = true, b.number, string(name)
		b.parseKeys(line, keys)
	case !b.open:
		if len(b.profile.Stacks) > 0 {
			b.skip(line)
		}
	case bytes.ContainsAny(bytes.TrimSpace(line)[:1], ",]"):
		b.parseKeys(line, line)
	default:
		id := b.parseFrame(string(bytes.TrimSpace(line)))
		b.frames.put(line, id)
		b.stack = append(b.stack, id)
	}
}

// parseKeys takes the keys between stacks, and the value if it follows them.
func (b *bpftrace) parseKeys(line, keys []byte) {
	end := bytes.LastIndex(keys, []byte("]:"))
	var value []byte
	if end >= 0 {
		keys, value = keys[:end], bytes.TrimSpace(keys[end+2:])
	}
	for key := range bytes.SplitSeq(keys, []byte(",")) {
		if key = bytes.TrimSpace(key); len(key) > 0 {
			b.labels = append(b.labels, b.label(string(key)))
		}
	}
	if end < 0 {
		return
	}
	count, counted := parseCount(value)
	if counted && b.chosen == "" && len(b.stack) > 0 {
		b.chosen = b.name
	}
	switch {
	case !counted:
		b.whyEmpty = "the map's values are not plain numbers; use count() or sum()"
		b.dropRecord(b.start)
		b.skip(line)
	case b.chosen != "" && b.name != b.chosen:
		b.others[b.name] = true
	default:
		slices.Reverse(b.labels)
		b.stack = append(b.stack, b.labels...)
		b.early = append(b.early, earlyEntry{b.name, slices.Clone(b.stack), count})
		if b.chosen != "" {
			b.keepOnlyChosen()
		}
	}
	b.open, b.stack, b.labels = false, b.stack[:0], b.labels[:0]
}

// earlyEntry waits until a map is known to hold stacks, since its first ones may be empty.
type earlyEntry struct {
	name  string
	stack []profile.FrameID
	value float64
}

func (b *bpftrace) keepOnlyChosen() {
	for _, entry := range b.early {
		if entry.name == b.chosen {
			slices.Reverse(entry.stack)
			b.profile.AddStack(profile.Stack{Frames: entry.stack, Value: entry.value})
		} else {
			b.others[entry.name] = true
		}
	}
	b.early = b.early[:0]
}

// parseFrame takes "read+13", or "7f3a read+13 (/lib/libc.so.6)" from a stack in perf mode.
func (b *bpftrace) parseFrame(line string) profile.FrameID {
	var frame profile.Frame
	if address, symbol, module, ok := cutPerfFrame([]byte("\t" + line)); ok && symbol != "" && len(address) > 3 {
		if line = symbol; module != "" {
			frame.Module = path.Base(module)
		} else if strings.HasPrefix(address, "ffff") {
			frame.Kind = profile.Kernel
		}
	}
	name, offset := cutOffset(line)
	if frame.Function = finishRust(profile.DropParameters(name)); b.Offsets && len(b.stack) > 0 {
		frame.Function += offset
	}
	return b.profile.Intern(frame)
}

func (b *bpftrace) finishEntry() {
	b.dropRecord(b.start)
	b.labels = b.labels[:0]
}

func (b *bpftrace) finish() {
	b.finishEntry()
	b.reportOthers("the map "+b.chosen+" and left out", "there is no map "+b.chosen)
}
