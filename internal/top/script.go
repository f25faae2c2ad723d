// Package top is dowse top: a D script that adds up what each process does, a table of the results,
// and two ways to show that, on a terminal and as text or JSON.
package top

import (
	_ "embed"
	"fmt"
	"strings"
	"time"
)

//go:embed top.d
var script string

// The aggregations are emptied at each interval, and sooner if they fill.
const preamble = `#pragma D option quiet
#pragma D option aggrate=60s

inline int traced = %s;

`

// transfers counts the bytes of one direction. A socket's addresses stay numbers, which is cheaper.
const transfers = `%[1]s
/this->%[2]s != NULL/
{
	if (__regular[this->%[2]s] != NULL) {
		@%[3]s[pid, container, d_path(&this->%[2]s->f_path)] = sum(this->bytes);
	} else if (is_ip[this->sock = __sock_of[this->%[2]s]]) {
		@%[4]s[pid, container, this->sock->sk_protocol, this->sock->__sk_common.skc_num, ntohs(this->sock->__sk_common.skc_dport),
		    this->sock->__sk_common.skc_rcv_saddr, this->sock->__sk_common.skc_daddr,
		    address6[this->sock, 0], address6[this->sock, 1], address6[this->sock, 2], address6[this->sock, 3]] = sum(this->bytes);
	}
}

`

// Script returns the D program. traced is a predicate that picks the processes.
func Script(traced string, interval time.Duration) string {
	returns := func(calls ...string) string {
		return "syscall::" + strings.Join(calls, ":return, syscall::") + ":return"
	}
	clauses := fmt.Sprintf(transfers, returns("read", "readv", "pread*", "recv*", "copy_file_range", "splice", "sendfile*"), "from", "read", "received") +
		fmt.Sprintf(transfers, returns("write", "writev", "pwrite*", "send*", "copy_file_range", "splice"), "to", "written", "sent")
	return fmt.Sprintf(preamble, traced) +
		strings.NewReplacer("${transfers}\n", clauses, "${interval}", fmt.Sprint(interval.Nanoseconds())).Replace(script)
}
