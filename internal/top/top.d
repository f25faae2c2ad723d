/* The kernel counts each thread's time on a CPU. What is new is taken when it leaves, or at a timer. */
self uint64_t ran;
inline uint64_t has_run = curthread->se.sum_exec_runtime;
inline string name = stringof(curthread->group_leader->comm);

BEGIN
{
	began = timestamp;
}

sched:::off-cpu, profile-50
/curthread->pid != 0 && traced/
{
	this->ran = has_run;
	@cpu[pid, container, name, pod, curthread->self_exec_id] =
	    sum(self->ran || curthread->start_time > began ? this->ran - self->ran : 0);
	self->ran = this->ran;
}

proc:::exit
/traced/
{
	@exits[pid] = count();
}

syscall:::entry
/traced/
{
	@calls[pid, container, probefunc] = count();
}

/* At a return, the call's arguments start at arg2. */
this struct file *from, *to;
this struct sock *sock;
this int64_t bytes;

syscall::read:return, syscall::readv:return, syscall::pread*:return,
syscall::copy_file_range:return, syscall::splice:return, syscall::recv*:return
/arg0 > 0 && traced && !__has_peeked/
{
	this->from = fd_file[arg2];
	this->bytes = arg0;
}

syscall::write:return, syscall::writev:return, syscall::pwrite*:return, syscall::send*:return
/arg0 > 0 && traced/
{
	this->to = fd_file[arg2];
	this->bytes = arg0;
}

syscall::copy_file_range:return, syscall::splice:return
/this->bytes/
{
	this->to = fd_file[arg4];
}

syscall::sendfile*:return
/this->bytes/
{
	this->from = fd_file[arg3];
}

syscall::sendmmsg:return, syscall::recvmmsg:return
/this->bytes/
{
	this->bytes = mmsg_bytes[arg3, arg0];
}

inline int is_ip[struct sock *S] = S != NULL && (S->__sk_common.skc_family == AF_INET || S->__sk_common.skc_family == AF_INET6);

/* The halves of the remote address, then of the local one, which follows it. */
inline uint64_t address6[struct sock *S, int half] = exists(S->__sk_common.skc_v6_daddr) ?
	(S->__sk_common.skc_family == AF_INET6 ? ((uint64_t *)&S->__sk_common.skc_v6_daddr)[half] : 0) : 0;

${transfers}
tick-${interval}ns, END
{
	printa(@cpu);
	printa(@exits);
	printa(@calls);
	printa(@read);
	printa(@written);
	printa(@received);
	printa(@sent);
	printf("%Y\n", walltimestamp);
	trunc(@cpu);
	trunc(@exits);
	trunc(@calls);
	trunc(@read);
	trunc(@written);
	trunc(@received);
	trunc(@sent);
}
