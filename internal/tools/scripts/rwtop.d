/*
 * Show which processes read and write the most, at intervals.
 *
 * It counts the bytes of read(), write() and their kin, on files, pipes and sockets alike. Those of
 * copy_file_range(), sendfile() and splice() are both read and written. What is done through mmap(),
 * io_uring, sendmmsg() or recvmmsg(), or by cloning a file, is not seen.
 *
 * Option: -i, --interval INTERVAL=1s: report after each such `time`
 * Option: -T, --top NUMBER=20: show this `number` of rows, the busiest last; 0 is all
 * Fields: time
 * Keys: pid comm direction
 * Cost: a probe at every such call, which counts in the kernel.
 */

syscall::read:return, syscall::readv:return, syscall::pread*:return, syscall::recvfrom:return, syscall::recvmsg:return,
syscall::copy_file_range:return, syscall::splice:return, syscall::sendfile*:return
/arg0 > 0 && traced && !__has_peeked/
{
	@bytes[pid, execname, "read"] = sum(arg0);
}

syscall::write:return, syscall::writev:return, syscall::pwrite*:return, syscall::sendto:return, syscall::sendmsg:return,
syscall::copy_file_range:return, syscall::splice:return, syscall::sendfile*:return
/arg0 > 0 && traced/
{
	@bytes[pid, execname, "write"] = sum(arg0);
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
	printf("%7s %-16s %-5s %14s\n", "PID", "COMM", "DIR", "BYTES");
	printa("%7d %-16S %-5S %@14d\n", @bytes);
	trunc(@bytes);
}
