package syscalls

import (
	"time"

	"github.com/dowse/dowse/internal/consume/jsonl"
)

type header struct {
	Type string `json:"type"`
	PID  int    `json:"pid"`
	TID  int    `json:"tid"`
	Time int64  `json:"time"`
}

func (l *lines) header(kind string, c *call, at time.Duration) header {
	return header{kind, c.pid, c.tid, l.wallTime(at).UnixNano()}
}

// event is a signal, an exit, or the end of a first thread by the exec of another.
type event struct {
	header
	Signal  string `json:"signal,omitempty"`
	Code    *int64 `json:"code,omitempty"`
	Sender  *int64 `json:"sender,omitempty"`
	Address string `json:"address,omitempty"`
	Status  *int64 `json:"status,omitempty"`
	By      int    `json:"by,omitempty"`
}

type callLine struct {
	header
	Name     string        `json:"name"`
	Args     []string      `json:"args"`
	Paths    []jsonl.Text  `json:"paths,omitempty"`
	Result   *int64        `json:"result,omitempty"`
	Error    string        `json:"error,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	Stack    []jsonl.Frame `json:"stack,omitempty"`
}

func (l *lines) writeCall(kind string, c *call) {
	line := callLine{header: l.header(kind, c, c.start), Name: c.shownName(), Args: []string{}, Stack: jsonl.Stack(c.stack)}
	w := writer{call: c, limit: l.StringLimit}
	for i := 0; i < len(c.args) && !c.unentered; i++ {
		if w.text = w.text[:0]; w.matters(i) {
			w.argument(i)
			line.Args = append(line.Args, string(w.text))
		}
		if path, complete := c.path(i); complete && c.args[i].isPath() {
			line.Paths = append(line.Paths, jsonl.Text(path))
		}
	}
	if c.returned {
		line.Result = new(c.value)
	}
	if errno := c.errno(); errno != 0 {
		line.Result, line.Error = new(int64(-1)), string(sets()["errno"].append(nil, errno))
	}
	if c.returned && c.start != 0 {
		line.Duration = c.end - c.start
	}
	l.Write(line)
}
