package syscalls

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// writer appends the parts of a call to text. All that it writes is printable ASCII.
type writer struct {
	*call
	text  []byte
	limit int // the most bytes to show of a string that is not a path
}

func (w *writer) put(text string) *writer {
	w.text = append(w.text, text...)
	return w
}

func (w *writer) signed(n int64) *writer {
	w.text = strconv.AppendInt(w.text, n, 10)
	return w
}

func (w *writer) unsigned(n uint64) *writer {
	w.text = strconv.AppendUint(w.text, n, 10)
	return w
}

func (w *writer) hex(n uint64) *writer {
	w.text = appendHex(w.text, n)
	return w
}

func (w *writer) pointer(address uint64) *writer {
	if address == 0 {
		return w.put("NULL")
	}
	return w.hex(address)
}

func (w *writer) mode(n uint64) *writer {
	w.text = fmt.Appendf(w.text, "%#03o", n)
	return w
}

func (w *writer) named(set string, value uint64) *writer {
	w.text = sets()[set].append(w.text, value)
	return w
}

// padded writes n with at least some digits, after fill.
func (w *writer) padded(n int64, digits int, fill byte) *writer {
	var room [20]byte
	number := strconv.AppendInt(room[:0], n, 10)
	for range digits - len(number) {
		w.text = append(w.text, fill)
	}
	w.text = append(w.text, number...)
	return w
}

// fraction writes the point and the microseconds of a time in seconds.
func (w *writer) fraction(d time.Duration) *writer {
	return w.put(".").padded((d % time.Second).Microseconds(), 6, '0')
}

// quoted writes a string, and ... if it was longer.
func (w *writer) quoted(text []byte, cut bool) *writer {
	if w.put(`"`).escaped(text).put(`"`); cut {
		w.put("...")
	}
	return w
}

// limited writes a string of which one more byte than the limit was read.
func (w *writer) limited(text []byte) *writer {
	return w.quoted(text[:min(len(text), w.limit)], len(text) > w.limit)
}

func (w *writer) escaped(text []byte) *writer {
	const special, letters = "\"\\\f\n\r\t\v", `"\fnrtv`
	for i, char := range text {
		if char >= ' ' && char <= '~' && char != '"' && char != '\\' {
			w.text = append(w.text, char)
		} else if at := strings.IndexByte(special, char); at >= 0 {
			w.text = append(w.text, '\\', letters[at])
		} else if i+1 < len(text) && text[i+1] >= '0' && text[i+1] <= '7' { // a short escape would take in the digit
			w.text = append(w.text, '\\', '0'+char>>6, '0'+char>>3&7, '0'+char&7)
		} else {
			w.text = strconv.AppendUint(append(w.text, '\\'), uint64(char), 8)
		}
	}
	return w
}

// list writes the first shown of some elements, in brackets.
func (w *writer) list(shown int, total uint64, element func(i int)) *writer {
	w.put("[")
	separator := ""
	for i := range shown {
		w.put(separator)
		element(i)
		separator = ", "
	}
	if uint64(shown) < total {
		w.put(separator).put("...")
	}
	return w.put("]")
}

// argument writes one argument. Memory that could not be read is shown by its address.
func (w *writer) argument(i int) {
	k := w.args[i].kind
	if k.showMemory == nil {
		k.show(w, i)
	} else if m, read := w.memory(i, whole); read {
		k.showMemory(w, i, m)
	} else {
		w.pointer(w.registers[i])
	}
}

// matters reports whether the call pays any heed to an argument.
func (w *writer) matters(i int) bool {
	return w.args[i].ignored == nil || !w.args[i].ignored(w.call, i)
}
