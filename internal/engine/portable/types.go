package portable

import (
	"fmt"
	"strings"

	"github.com/cilium/ebpf/btf"
)

// Member finds what generated code needs in the machine's tasks, as kernel.Member does in real ones.
func Member(structure string, path ...string) (offset, size int, err error) {
	name := strings.Join(append([]string{structure}, path...), ".")
	switch name {
	case "task_struct.real_parent":
		return taskParent, 8, nil
	case "task_struct.group_leader", "task_struct.mm":
		return taskLeader, 8, nil
	case "task_struct.thread_pid":
		return taskSelf, 8, nil
	case "task_struct.tgid":
		return taskPID, 4, nil
	case "task_struct.pid":
		return taskTID, 4, nil
	case "task_struct.comm":
		return taskCommand, commandSize, nil
	case "task_struct.start_time":
		return taskImage, 8, nil
	case "task_struct.self_exec_id", "task_struct.blocked", "task_struct.ptrace":
		return taskZero, 8, nil
	case "task_struct.thread_info.status":
		return taskStatus, 4, nil
	case "mm_struct.arg_start":
		return taskTextStart, 8, nil
	case "mm_struct.arg_end":
		return taskTextEnd, 8, nil
	case "pid.numbers":
		return taskTID, 0, nil
	case "upid", "upid.nr":
		return 0, 4, nil
	}
	return 0, 0, fmt.Errorf("the portable engine has no %s", name)
}

// Types describes the part of the machine's tasks that scripts can read, with the credentials and
// command lines if the Source has them.
func Types(credentials, commandLines bool) (*btf.Spec, error) {
	integer := &btf.Int{Name: "int", Size: 4, Encoding: btf.Signed}
	at := func(offset int, name string, t btf.Type) btf.Member {
		return btf.Member{Name: name, Type: t, Offset: btf.Bits(8 * offset)}
	}
	pointer := func(name string, members ...btf.Member) btf.Type {
		return &btf.Pointer{Target: &btf.Struct{Name: name, Size: taskSize, Members: members}}
	}
	task := &btf.Struct{Name: "task_struct", Size: taskSize}
	task.Members = []btf.Member{
		at(taskParent, "real_parent", &btf.Pointer{Target: task}),
		at(taskLeader, "group_leader", &btf.Pointer{Target: task}),
		at(taskSelf, "thread_pid", pointer("pid")),
		at(taskTID, "pid", integer),
		at(taskPID, "tgid", integer),
		at(taskCommand, "comm", &btf.Array{Index: integer, Type: &btf.Int{Name: "char", Size: 1, Encoding: btf.Signed}, Nelems: commandSize}),
	}
	if credentials {
		id := &btf.Struct{Size: 4, Members: []btf.Member{at(0, "val", &btf.Int{Name: "unsigned int", Size: 4})}}
		task.Members = append(task.Members, at(taskLeader, "cred", pointer("cred", at(taskUID, "uid", id), at(taskGID, "gid", id))))
	}
	if commandLines {
		task.Members = append(task.Members, at(taskLeader, "mm", pointer("mm_struct", at(taskTextEnd, "arg_end", &btf.Int{Name: "unsigned long", Size: 8}))))
	}
	builder, err := btf.NewBuilder(append(callTypes(), task), nil)
	if err != nil {
		return nil, err
	}
	return builder.Spec()
}

// callTypes are the kernel's names for the numbers that system calls take.
func callTypes() (types []btf.Type) {
	for _, group := range []struct {
		*btf.Int
		names string
	}{
		{&btf.Int{Name: "unsigned short", Size: 2}, "umode_t"},
		{&btf.Int{Name: "int", Size: 4, Encoding: btf.Signed}, "__s32 clockid_t key_serial_t key_t mqd_t rwf_t timer_t"},
		{&btf.Int{Name: "unsigned int", Size: 4}, "__u32 u32 qid_t"},
		{&btf.Int{Name: "long", Size: 8, Encoding: btf.Signed}, "loff_t __kernel_old_time_t"},
		{&btf.Int{Name: "unsigned long", Size: 8}, "__u64 u64 aio_context_t cap_user_data_t cap_user_header_t"},
	} {
		for name := range strings.FieldsSeq(group.names) {
			types = append(types, &btf.Typedef{Name: name, Type: group.Int})
		}
	}
	return types
}
