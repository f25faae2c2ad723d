package syscalls

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// signalInfo is a delivered signal. Its code says whether the sender or the address means anything.
type signalInfo struct {
	number, code int64
	sender, user int64
	address      uint64
}

func (l *lines) showSignal(c *call, info signalInfo) {
	name := signalName(uint64(info.number))
	code := signalCode(name, info.code)
	line, details := event{header: l.header("signal", c, c.start), Signal: name, Code: &info.code}, ""
	switch {
	case slices.Contains([]string{"SI_USER", "SI_TKILL", "SI_QUEUE", "SI_MESGQ"}, code) || strings.HasPrefix(code, "CLD_"):
		line.Sender, details = &info.sender, fmt.Sprintf(", si_pid=%d, si_uid=%d", info.sender, info.user)
	case slices.Contains([]string{"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP"}, name) && info.code > 0:
		line.Address = string(new(writer).pointer(info.address).text)
		details = ", si_addr=" + line.Address
	}
	l.showEvent(c, line, fmt.Sprintf("--- %s {si_signo=%[1]s, si_code=%s%s} ---", name, code, details))
}

func signalCode(signal string, code int64) string {
	return cmp.Or(sets()["sicode"].byValue[uint64(uint32(code))], sets()[signal].name(uint64(code)), fmt.Sprint(code))
}
