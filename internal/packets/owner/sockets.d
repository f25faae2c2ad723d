/*
 * Tells which process uses each TCP, UDP and ICMP socket. It sends a record when that changes, and none
 * for a packet or a call. The inline "traced" comes before this text.
 */

/* Who last claimed a socket. A clash of two sockets costs only another record. */
inline int CLAIMS = 16384;
uint64_t claims[CLAIMS];

self struct sock *opening;
self int64_t since;
this struct sock *socket;
this int64_t when;
this uint64_t inode;
this int opens;
this uint16_t echo;

inline struct sock *if_internet[struct sock *S] =
	S != NULL && (S->__sk_common.skc_family == AF_INET || S->__sk_common.skc_family == AF_INET6) &&
	(S->sk_type == SOCK_STREAM && S->sk_protocol == IPPROTO_TCP || S->sk_type == SOCK_DGRAM && S->sk_protocol == IPPROTO_UDP ||
	S->sk_protocol == IPPROTO_ICMP || S->sk_protocol == IPPROTO_ICMPV6) ? S : NULL;
inline struct sock_common *common = &this->socket->__sk_common;
/* A ping's ID serves as its port. That of a raw socket shows only in its packets. */
inline uint16_t local_port = ntohs(this->socket->sk_type == SOCK_RAW ? this->echo : ((struct inet_sock *)this->socket)->inet_sport);
/* The socket, the process, and which of its programs that is. A PID has 22 bits. */
inline uint64_t stamp = this->inode << 32 | (curthread->self_exec_id & 0x3ff) << 22 | pid;
inline uint64_t half[struct in6_addr *A, int i] = common->skc_family == AF_INET6 ? ((uint64_t *)A)[i] : 0;

syscall::read:entry, syscall::readv:entry, syscall::recvfrom:entry, syscall::recvmsg:entry, syscall::recvmmsg:entry,
syscall::write:entry, syscall::writev:entry, syscall::sendto:entry, syscall::sendmsg:entry, syscall::sendmmsg:entry,
syscall::sendfile:entry, syscall::accept*:entry, syscall::bind:entry, syscall::listen:entry, syscall::connect:entry,
syscall::close:entry, syscall::accept*:return
{
	this->opens = this->echo = 0;
	this->socket = traced && (int)arg0 >= 0 ? __sock_of[fd_file[arg0]] : NULL;
	this->socket = if_internet[this->socket];
}

/* These give a socket its addresses. It is claimed by its first packet, or else by the call's return. */
syscall::sendto:entry, syscall::sendmsg:entry, syscall::sendmmsg:entry
/this->socket != NULL && local_port == 0/
{
	self->opening = this->socket;
	self->since = walltimestamp;
}

syscall::bind:entry, syscall::listen:entry, syscall::connect:entry
/this->socket != NULL/
{
	self->opening = this->socket;
	self->since = walltimestamp;
}

/* io_uring connects with no such call. */
tcp:::state-change
/args[3]->tcps_state == TCP_STATE_SYN_SENT && traced/
{
	self->opening = (struct sock *)args[3]->tcps_addr;
	self->since = walltimestamp;
}

ip:::send
{
	this->socket = self->opening != NULL && self->opening == (struct sock *)args[1]->cs_addr ? self->opening : NULL;
	this->echo = this->socket != NULL && this->socket->sk_type == SOCK_RAW ? ((uint16_t *)__after[__ip_header[arg0]])[2] : 0;
}

syscall::sendto:return, syscall::sendmsg:return, syscall::sendmmsg:return,
syscall::bind:return, syscall::listen:return, syscall::connect:return
{
	this->socket = self->opening;
	this->echo = 0;
}

ip:::send, syscall::sendto:return, syscall::sendmsg:return, syscall::sendmmsg:return,
syscall::bind:return, syscall::listen:return, syscall::connect:return
/this->socket != NULL/
{
	this->opens = 1;
	this->when = self->since;
	self->opening = NULL;
	self->since = 0;
}

syscall::close:entry
/this->socket != NULL/
{
	this->inode = (uint64_t)this->socket->sk_socket->file->f_inode->i_ino;
	if (claims[this->inode & (CLAIMS - 1)] == stamp) {
		claims[this->inode & (CLAIMS - 1)] = 0;
	}
	printf("close %d %d %d", walltimestamp, pid, this->inode);
}

syscall::read:entry, syscall::readv:entry, syscall::recvfrom:entry, syscall::recvmsg:entry, syscall::recvmmsg:entry,
syscall::write:entry, syscall::writev:entry, syscall::sendto:, syscall::sendmsg:, syscall::sendmmsg:,
syscall::sendfile:entry, syscall::accept*:, syscall::bind:return, syscall::listen:return, syscall::connect:return, ip:::send
/this->socket != NULL && local_port != 0 && this->socket->sk_socket != NULL/
{
	this->inode = (uint64_t)this->socket->sk_socket->file->f_inode->i_ino;
	this->isNews = this->opens || claims[this->inode & (CLAIMS - 1)] != stamp;
	if (this->isNews) {
		claims[this->inode & (CLAIMS - 1)] = stamp;
		printf("claim %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %s %s %s", this->opens ? this->when : walltimestamp, pid, this->inode,
		    this->opens, common->skc_net.net->ns.inum, this->socket->sk_protocol, common->skc_family,
		    local_port, common->skc_rcv_saddr, half[&common->skc_v6_rcv_saddr, 0], half[&common->skc_v6_rcv_saddr, 1],
		    ntohs(common->skc_dport), common->skc_daddr, half[&common->skc_v6_daddr, 0], half[&common->skc_v6_daddr, 1],
		    stringof(curthread->group_leader->comm), container, pod);
	}
}

proc:::exit
/traced/
{
	printf("exit %d %d", walltimestamp, pid);
}

/* Records are in order, so this one shows that all before its time have come. */
tick-10ms
{
	printf("tick %d", walltimestamp);
}
