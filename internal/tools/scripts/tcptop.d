/*
 * Show which TCP connections carry the most, at intervals.
 *
 * It counts the bytes that system calls hand to a socket or take from it, but not those of
 * splice(), sendmmsg(), recvmmsg() or io_uring.
 *
 * Option: -i, --interval INTERVAL=1s: report after each such `time`
 * Option: -T, --top NUMBER=20: show this `number` of rows, the busiest last; 0 is all
 * Fields: time
 * Keys: pid comm laddr lport raddr rport direction
 * Cost: two probes at every read and write of any kind.
 */

syscall::read:entry, syscall::readv:entry, syscall::recvfrom:entry, syscall::recvmsg:entry
/traced/
{
	self->socket = fd_tcp_socket[arg0];
}

syscall::write:entry, syscall::writev:entry, syscall::sendto:entry, syscall::sendmsg:entry, syscall::sendfile:entry
/traced/
{
	self->socket = fd_tcp_socket[arg0];
	self->sends = self->socket != NULL;
}

syscall::read:return, syscall::readv:return, syscall::recvfrom:return, syscall::recvmsg:return,
syscall::write:return, syscall::writev:return, syscall::sendto:return, syscall::sendmsg:return, syscall::sendfile:return
/self->socket != NULL/
{
	this->socket = self->socket;
	self->socket = NULL;
	if (arg0 > 0 && !__has_peeked) {
		@bytes[pid, execname, tcp_socket_info[this->socket]->tcps_laddr, tcp_socket_info[this->socket]->tcps_lport,
		    tcp_socket_info[this->socket]->tcps_raddr, tcp_socket_info[this->socket]->tcps_rport,
		    self->sends ? "send" : "receive"] = sum(arg0);
	}
	self->sends = 0;
}

tick-${interval}ns, END
/opt_top/
{
	trunc(@bytes, opt_top);
}

tick-${interval}ns, END
{
	printf("\n%Y\n", walltimestamp);
}

tick-${interval}ns, END
{
	printf("%7s %-16s %15s %-5s %15s %-5s %-7s %12s\n",
	    "PID", "COMM", "LADDR", "LPORT", "RADDR", "RPORT", "DIR", "BYTES");
	printa("%7d %-16S %15S %-5d %15S %-5d %-7S %@12d\n", @bytes);
	trunc(@bytes);
}
