package check

// foreignAdvice ends a message about a name that is another kernel's, and is otherwise "".
func foreignAdvice(name string) string {
	if linux := linuxCounterpart(name); linux != "" {
		return "; that belongs to another kernel, and the nearest on Linux is " + linux
	}
	return ""
}

// linuxCounterpart maps the types, members, variables and `symbols that scripts for Solaris,
// FreeBSD and macOS use most.
func linuxCounterpart(name string) string {
	switch name {
	case "kthread_t", "proc_t", "klwp_t", "uthread_t", "thread_t":
		return "struct task_struct"
	case "vnode_t":
		return "struct inode"
	case "file_t":
		return "struct file"
	case "vfs_t":
		return "struct super_block"
	case "buf_t":
		return "struct bio"
	case "mblk_t":
		return "struct sk_buff"
	case "kmutex_t":
		return "struct mutex"
	case "cpu_t", "cpu_info", "cpu_cpu":
		return "curcpu, with cpu_id, cpu_chip and cpu_lgrp"
	case "t_procp", "td_proc", "curproc":
		return "curthread->group_leader; for the process, its files and its folder, see curpsinfo, fds[] and cwd"
	case "t_pri", "td_priority":
		return "curlwpsinfo->pr_pri"
	case "t_tid", "td_tid":
		return "the variable tid"
	case "t_cpu", "last_processor":
		return "the variable cpu"
	case "t_lwp":
		return "curlwpsinfo"
	case "t_cred":
		return "cred"
	case "t_state":
		return "curlwpsinfo->pr_state"
	case "zonename", "jailname", "pr_zoneid":
		return "a container's host name, curthread->nsproxy->uts_ns->name.nodename"
	case "pr_projid", "pr_taskid", "pr_poolid", "pr_contract":
		return "the control group, curthread->cgroups->dfl_cgrp->kn->id"
	case "pr_pctcpu", "pr_cpu", "pr_time", "pr_ctime":
		return "a thread's CPU time, as vtimestamp or curlwpsinfo->pr_time"
	case "pr_oldpri":
		return "pr_pri"
	case "pr_wchan", "pr_stype":
		return "the stack() of a thread as it sleeps"
	case "ipl", "t_pil", "t_intr":
		return "stack(), which shows any interrupt; Linux has no interrupt priority levels"
	case "`hp_avenrun", "`averunnable":
		return "`avenrun"
	case "`utsname":
		return "curthread->nsproxy->uts_ns->name"
	case "`k_anoninfo", "`swapfs_minfree":
		return "`nr_swap_pages"
	case "`physmem", "`maxmem", "`physinstalled":
		return "`_totalram_pages"
	case "`freemem", "`availrmem":
		return "`vm_zone_stat"
	case "`ncpus", "`ncpus_online", "`mp_ncpus":
		return "`__num_online_cpus"
	case "`lbolt", "`lbolt64":
		return "`jiffies"
	case "`fsf_total":
		return "`vm_node_stat, which counts dirty and written pages"
	}
	return ""
}
