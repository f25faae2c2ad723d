/* What a descriptor of the current process stands for. Each is NULL if it is something else. */
inline struct file *fd_file[int fd] = __file_in[curthread->files == NULL ? NULL : curthread->files->fdt, fd];

inline int __file_type[struct file *F] = F == NULL ? 0 : F->f_inode->i_mode & 0170000;
inline struct file *__regular[struct file *F] = __file_type[F] == 0100000 ? F : NULL;
inline struct file *fd_regular_file[int fd] = __regular[fd_file[fd]];

/* A socket's name in a folder, opened with O_PATH, has no socket behind it. */
inline struct sock *__sock_of[struct file *F] =
	__file_type[F] == 0140000 && F->private_data != NULL ? ((struct socket *)F->private_data)->sk : NULL;
inline struct sock *__if_tcp[struct sock *S] = S != NULL && S->sk_type == SOCK_STREAM && S->sk_protocol == IPPROTO_TCP &&
	(S->__sk_common.skc_family == AF_INET || S->__sk_common.skc_family == AF_INET6) ? S : NULL;
inline struct sock *fd_tcp_socket[int fd] = __if_tcp[__sock_of[fd_file[fd]]];

/* A TCP socket as the tcp provider describes it. */
inline tcpsinfo_t *tcp_socket_info[struct sock *S] =
	xlate <tcpsinfo_t *> (__socket_flow[(uint64_t)S, __TO_PEER, S->__sk_common.skc_state]);

/* The bytes of the messages that sendmmsg() or recvmmsg() has just handled. */
inline int64_t mmsg_bytes[uintptr_t headers, int count] = __message_bytes(headers, count, __word_size[__first_stack[curthread]]);

/* At the return of a system call, whether it has only looked at what a socket holds. */
inline int __has_peeked = MSG_PEEK & (probefunc == "recvmsg" ? arg4 : probefunc == "recvfrom" || probefunc == "recvmmsg" ? arg5 : 0);
