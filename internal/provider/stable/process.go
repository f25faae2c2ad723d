package stable

const (
	process = "psinfo_t *<struct task_struct *"
	thread  = "lwpsinfo_t *<struct task_struct *"
)

func proc() []definition {
	const (
		isProcess = "curthread->pid == curthread->tgid"
		reason    = "__exit_reason[curthread->exit_code]"
		ignored   = "arg4 == 1" // TRACE_SIGNAL_IGNORED
		// However a process ends, its threads are given SIGKILL. A signal that dumps core has been seen already.
		fatal     = "(curthread->signal->group_exit_code & 0x7f)"
		dumpsCore = "0x830009f9" // a bit for each such signal, and for none
		isKilled  = isProcess + " && (" + fatal + " > 31 || !(" + dumpsCore + " >> " + fatal + " & 1))"
	)
	// A new thread's first act is to return from the call that made it.
	born := syscalls("return", "*fork", "clone*")
	return []definition{
		probe("create", takes(process), on(raw("sched_process_fork"), "args[1]->pid == args[1]->tgid", "arg1")),
		probe("lwp-create", takes(thread, process), on(raw("sched_process_fork"), "", "arg1", "arg1")),
		probe("start", nil, on(entry("schedule_tail"), isProcess)).or(on(born, "arg0 == 0 && "+isProcess)),
		probe("lwp-start", nil, on(returns("schedule_tail"), "")).or(on(born, "arg0 == 0")),
		probe("exec", takes("string"), on(syscalls("entry", "execve"), "", "arg0"), on(syscalls("entry", "execveat"), "", "arg1")),
		probe("exec-success", nil, on(raw("sched_process_exec"), "")),
		probe("exec-failure", takes("int"), on(syscalls("return", "execve*"), "errno != 0", "errno")),
		// It must come before exit, wherever that is, and after the thread's exit_code is set.
		probe("lwp-exit", nil, on(rawWith("sched_process_exit", 2), "")).or(on(entry("taskstats_exit"), "")).or(on(raw("sched_process_exit"), "")),
		// Only the kernel knows for sure which of two threads that exit together is the last.
		probe("exit", takes("int"), on(rawWith("sched_process_exit", 2), "arg1", reason)).
			or(on(entry("taskstats_exit"), "(int)arg1", reason)).
			or(on(raw("sched_process_exit"), "curthread->signal->live.counter == 0", reason)),
		probe("signal-send", takes(thread, process, "int"), on(raw("signal_generate"), "!("+ignored+")", "arg2", "arg2", "arg0")),
		probe("signal-discard", takes(thread, process, "int"), on(raw("signal_generate"), ignored, "arg2", "arg2", "arg0")),
		probe("signal-handle", takes("int", "siginfo_t *<struct kernel_siginfo *", "void *"),
			on(raw("signal_deliver"), "arg0 != SIGKILL || "+isKilled, "arg0 == SIGKILL ? "+fatal+" : arg0", "arg1", "args[2]->sa.sa_handler")),
		probe("signal-clear", takes("int"), on(syscalls("return", "rt_sigtimedwait*"), "arg0 > 0", "arg0")),
		probe("fault", takes("int", "siginfo_t *<struct kernel_siginfo *"), on(raw("signal_generate"), "__is_fault[arg0, args[1]]", "arg0", "arg1")),
	}
}

func sched() []definition {
	const (
		// sched_switch has whether it is a preemption, the thread that leaves and the one that comes.
		sleeps    = "(!arg0 && __state_bits[args[1]] != 0)"
		preempted = "!" + sleeps + " && args[1]->pid != 0"
	)
	switches, queued := raw("sched_switch"), takes(thread, process, "cpuinfo_t *", "int")
	enters := func(b base) source { return on(b, "", "arg0", "arg0", "__cpu(args[0]->wake_cpu)", "0") }
	return []definition{
		probe("sleep", nil, on(switches, sleeps)),
		probe("preempt", nil, on(switches, preempted)),
		probe("wakeup", takes(thread, process), on(raw("sched_waking"), "", "arg0", "arg0")),
		probe("enqueue", queued, enters(raw("sched_wakeup")), enters(raw("sched_wakeup_new")),
			on(switches, preempted, "arg1", "arg1", "curcpu", "0")),
		probe("dequeue", queued[:3], on(switches, "args[2]->pid != 0", "arg2", "arg2", "curcpu")),
		probe("off-cpu", takes(thread, process), on(switches, "", "arg2", "arg2")),
		probe("on-cpu", nil, on(raw("sched_exit_tp"), "arg0")).or(on(entry("finish_task_switch"), "")),
		probe("remain-cpu", nil, on(raw("sched_exit_tp"), "!arg0")),
		probe("surrender", takes(thread, process), on(syscalls("entry", "sched_yield"), "", "curthread", "curthread")),
		probe("change-pri", takes(thread, process, "pri_t"),
			on(raw("sched_pi_setprio"), "", "arg0", "arg0", "args[1] != NULL && args[1]->prio < args[0]->normal_prio ? args[1]->prio : args[0]->normal_prio")),
		probe("tick", takes(thread, process), on(entry("sched_tick"), "", "curthread", "curthread")).
			or(on(entry("scheduler_tick"), "", "curthread", "curthread")),
	}
}
