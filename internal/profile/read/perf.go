package read

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/profile"
)

// perf reads the output of perf script: a heading for each sample, then its frames leaf first.
type perf struct {
	*text
	// Frames by line, leaf first. Names are tidied further in a JVM, so it has its own.
	native, java cache[[]profile.FrameID]
	processes    cache[profile.FrameID]
	fields       [][]byte
	scratch      []byte

	inSample bool
	wanted   bool // the sample is of the chosen event
	inJava   bool
	process  profile.FrameID
	period   float64
	rest     []byte // of the heading: the only frame, if no others follow

	event string // the chosen one, without modifiers
}

func newPerf(t *text) lineParser {
	return &perf{text: t, event: string(baseEvent([]byte(t.Event)))}
}

// claimsPerf looks for a heading that has a time and an event, or a frame below it.
func claimsPerf(lines [][]byte) bool {
	var p perf
	afterHeading := false
	for _, line := range lines {
		if isComment(line) || len(trimEnd(line)) == 0 {
			continue
		}
		if _, _, module, ok := cutPerfFrame(line); ok && afterHeading && (module != "" || line[0] == '\t') {
			return true
		}
		var h perfHeading
		if h, afterHeading = p.parseHeading(line); afterHeading && h.timed && len(h.event) > 0 && len(h.tid) > 0 {
			return true
		}
	}
	return false
}

func (p *perf) parse(line []byte) {
	known := &p.native
	if p.inJava {
		known = &p.java
	}
	frames, isFrame := known.get(line)
	if !isFrame {
		if len(trimEnd(line)) == 0 || line[0] == '#' && !p.inSample {
			// A sample ends at the next heading, so a stray blank line cannot split it.
			return
		}
		if p.startSample(line) {
			return
		}
		if frames, isFrame = p.parseFrames(line); isFrame {
			known.put(line, frames)
		}
	}
	if isFrame && p.inSample {
		p.stack = append(p.stack, frames...)
	} else if line[0] != '#' && !p.isSourceLine(line) {
		p.skip(line)
		if indentOf(line) == 0 {
			p.endSample() // or a damaged heading's frames would join the sample before it
		}
	}
}

// isSourceLine takes the line that "-F +srcline" adds below a frame.
func (p *perf) isSourceLine(line []byte) bool {
	if len(p.stack) == 0 || indentOf(line) != 2 {
		return false
	}
	source := strings.TrimSuffix(string(bytes.TrimSpace(line)), " (inlined)")
	if at := strings.LastIndexByte(source, ':'); at > 0 {
		number, ok := parseCount([]byte(source[at+1:]))
		if ok && number > 0 {
			last := &p.stack[len(p.stack)-1]
			frame := p.profile.Frames[*last]
			frame.File, frame.Line = source[:at], int(number)
			*last = p.profile.Intern(frame)
		}
		return ok
	}
	return strings.HasSuffix(source, "]")
}

func (p *perf) startSample(line []byte) bool {
	if line[0] == '\t' {
		return false
	}
	h, ok := p.parseHeading(line)
	if !ok {
		return false
	}
	p.endSample()
	event := baseEvent(h.event)
	if p.event == "" {
		p.event = string(event)
	}
	p.inSample, p.wanted = true, string(event) == p.event
	if !p.wanted {
		p.others[string(event)] = true
		return true
	}
	if h.period > 0 && len(p.profile.Stacks) == 0 {
		if p.profile.Unit = unitOfEvent(p.event); p.profile.Unit == profile.Nanoseconds {
			p.profile.Clock = profile.CPU
		}
	}
	p.period, p.rest = max(h.period, 1), append(p.rest[:0], h.rest...)
	p.inJava = bytes.HasPrefix(h.command, []byte("java"))
	p.process = p.processLabel(h)
	return true
}

func unitOfEvent(event string) profile.Unit {
	if event == "cpu-clock" || event == "task-clock" {
		return profile.Nanoseconds
	}
	return profile.Unit(event)
}

func (p *perf) processLabel(h perfHeading) profile.FrameID {
	name := append(p.scratch[:0], h.command...)
	if p.PID || p.TID {
		if name = append(append(name, '-'), h.pid...); len(h.pid) == 0 {
			name = append(name, '?')
		}
	}
	if p.TID {
		name = append(append(name, '/'), h.tid...)
	}
	p.scratch = name
	id, known := p.processes.get(name)
	if !known {
		id = p.label(strings.ReplaceAll(string(name), " ", "_"))
		p.processes.put(name, id)
	}
	return id
}

func (p *perf) endSample() {
	if p.inSample && p.wanted {
		if len(p.stack) == 0 {
			frames, _ := p.parseFrames(p.rest)
			p.stack = append(p.stack, frames...)
		}
		p.stack = append(p.stack, p.process)
		p.addLeafFirst(p.period, 1)
	}
	p.inSample, p.stack = false, p.stack[:0]
}

func (p *perf) finish() {
	p.endSample()
	p.reportOthers("the samples of "+p.event+" and left out those of", "no sample is of the event "+p.Event)
}

// cutPerfFrame splits "7f44 read+0xd (/lib/libc.so.6)". The symbol and module may be absent.
func cutPerfFrame(line []byte) (address, symbol, module string, ok bool) {
	before, after, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
	if !allHex(before) {
		return "", "", "", false
	}
	symbol = " " + string(after)
	if unclosed, found := strings.CutSuffix(symbol, ")"); found {
		// Paths may hold parentheses, as in "(/tmp/a (deleted))", but so may symbols.
		at := max(strings.LastIndex(unclosed, " (/"), strings.LastIndex(unclosed, " (["))
		if at < 0 {
			at = strings.LastIndex(unclosed, " (")
		}
		if at >= 0 {
			symbol, module = unclosed[:at], strings.TrimSuffix(unclosed[at+2:], " (deleted)")
		}
	}
	return string(before), strings.TrimSpace(symbol), module, module != "" || indentOf(line) >= frameIndent
}

// parseFrames returns the frames of one line, leaf first.
func (p *perf) parseFrames(line []byte) ([]profile.FrameID, bool) {
	address, symbol, module, ok := cutPerfFrame(line)
	if !ok {
		return nil, false
	}
	symbol, _ = cutOffset(symbol)
	var frames []profile.FrameID
	for i, name := range splitInlined(symbol) {
		frame := profile.Frame{Kind: kindOfModule(module)}
		if module != "" && module != "[unknown]" && module != "inlined" {
			frame.Module = path.Base(module)
		}
		if name == "[unknown]" || name == "" {
			frame.Function = p.unknownName(frame.Module, address)
		} else {
			frame.Function = p.tidy(name)
		}
		if function, marked := strings.CutSuffix(frame.Function, profile.Inlined.Mark()); marked || i > 0 {
			frame.Function, frame.Kind = function, profile.Inlined
			p.profile.Marked[profile.Inlined] = true
		} else if frame.Kind == profile.Interpreted {
			frame.Function = strings.TrimSuffix(frame.Function, profile.Interpreted.Mark())
		}
		frames = append(frames, p.profile.Intern(frame))
	}
	slices.Reverse(frames)
	return frames, true
}

func (p *perf) unknownName(module, address string) string {
	if module == "" {
		module = "unknown"
	}
	if p.Addresses {
		return "[" + module + " <" + address + ">]"
	}
	return "[" + module + "]"
}

// tidy gives a symbol the name that other folders of perf output give it.
func (p *perf) tidy(name string) string {
	name = profile.DropParameters(name)
	name = strings.ReplaceAll(strings.ReplaceAll(name, `"`, ""), "'", "")
	if p.inJava {
		return dropClassPrefix(name)
	}
	return finishRust(name)
}

func kindOfModule(module string) profile.Kind {
	base := path.Base(module)
	switch {
	case module == "inlined":
		return profile.Inlined
	case strings.HasPrefix(base, "perf-") && strings.HasSuffix(base, ".map"), strings.HasPrefix(base, "jitted-"):
		return profile.Interpreted
	case module == "[unknown]", module == "[vdso]", module == "[heap]", module == "[stack]":
		return profile.User
	case strings.HasPrefix(module, "["), strings.HasPrefix(base, "vmlinux"), strings.Contains(base+".", ".ko."):
		return profile.Kernel
	}
	return profile.User
}
