package kernel

import (
	"errors"
	"fmt"
	"math"

	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"github.com/dowse/dowse/internal/engine"
)

// trials holds, for each feature, the least that uses it.
var trials = [...]struct {
	name string
	maps []engine.Map
	code func() asm.Instructions
	// test stands for maps and code where only attaching can tell.
	test func() bool
}{
	engine.HasCookies: {test: func() bool {
		return loads(programAttr{kind: unix.BPF_PROG_TYPE_KPROBE}, nil, asm.FnGetAttachCookie.Call())
	}},
	engine.HasManyUprobes: {test: hasManyUprobes},
	engine.HasManyKprobes: {test: hasManyKprobes},
	engine.HasTrampolines: {test: hasTrampolines},
	engine.Interprets:     {test: func() bool { return false }},
	engine.HasTaskStorage: {
		name: "task storage",
		maps: []engine.Map{{Name: "trial", Kind: engine.TaskStorage, ValueSize: 8}},
		code: func() asm.Instructions {
			return asm.Instructions{
				asm.FnGetCurrentTaskBtf.Call(), asm.Mov.Reg(asm.R2, asm.R0),
				asm.LoadMapPtr(asm.R1, 0).WithReference("trial"), asm.FnTaskStorageDelete.Call(),
			}
		},
	},
	engine.HasTypedTask: {
		name: "bpf_get_current_task_btf",
		code: func() asm.Instructions { return asm.Instructions{asm.FnGetCurrentTaskBtf.Call()} },
	},
	engine.HasLongKeys: {
		name: "long hash keys",
		maps: []engine.Map{{Name: "trial", Kind: engine.Hash, KeySize: 520, ValueSize: 8, Entries: 1}},
	},
	engine.HasTaskRegisters: {
		name: "bpf_task_pt_regs",
		code: func() asm.Instructions {
			return asm.Instructions{asm.FnGetCurrentTaskBtf.Call(), asm.Mov.Reg(asm.R1, asm.R0), asm.FnTaskPtRegs.Call()}
		},
	},
}

// Has implements engine.Host by trying the feature, once. If the trial fails for some other reason
// than the feature's absence, Has says no, but the next Load fails with that reason.
func (h *Host) Has(feature engine.Feature) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if present, known := h.features[feature]; known {
		return present
	}
	if test := trials[feature].test; test != nil {
		h.features[feature] = test()
		return h.features[feature]
	}
	err := h.try(feature)
	if err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.E2BIG) {
		h.doubt = fmt.Errorf("could not tell whether this kernel has %s: %w", trials[feature].name, err)
		return false
	}
	h.features[feature] = err == nil
	return err == nil
}

func (h *Host) try(feature engine.Feature) error {
	trial := trials[feature]
	object := engine.Object{Maps: trial.maps}
	if trial.code != nil {
		code := append(trial.code(), asm.Mov.Imm(asm.R0, 0), asm.Return())
		object.Programs = []engine.Program{{Name: "trial", Event: engine.Manual{}, Instructions: code}}
	}
	loaded := &loaded{host: h}
	return errors.Join(loaded.load(object), loaded.Close())
}

func (h *Host) takeDoubt() (doubt error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	doubt, h.doubt = h.doubt, nil
	return doubt
}

// loads reports whether a small program loads, and passes a further test if there is one.
func loads(attr programAttr, test func(program uint32) bool, instructions ...asm.Instruction) bool {
	program, err := loadSmall(attr, instructions...)
	if err != nil {
		return false
	}
	defer unix.Close(program)
	return test == nil || test(uint32(program))
}

// hasManyUprobes asks for links that cannot be made, and goes by the errors. The change that made
// them fire in all of a process's threads also made a negative PID invalid.
func hasManyUprobes() bool {
	return loads(programAttr{kind: unix.BPF_PROG_TYPE_KPROBE, attachKind: unix.BPF_TRACE_UPROBE_MULTI}, func(program uint32) bool {
		attr := uprobesAttr{linkHeader: linkHeader{program: program, kind: unix.BPF_TRACE_UPROBE_MULTI}, path: cString("/"), offsets: new(uint64), count: 1}
		_, notAFile := bpf(unix.BPF_LINK_CREATE, &attr)
		attr.pid = math.MaxUint32
		_, notAProcess := bpf(unix.BPF_LINK_CREATE, &attr)
		return errors.Is(notAFile, unix.EBADF) && errors.Is(notAProcess, unix.EINVAL)
	})
}

func hasManyKprobes() bool {
	return loads(programAttr{kind: unix.BPF_PROG_TYPE_KPROBE, attachKind: unix.BPF_TRACE_KPROBE_MULTI}, func(program uint32) bool {
		_, err := bpf(unix.BPF_LINK_CREATE, &kprobesAttr{
			linkHeader: linkHeader{program: program, kind: unix.BPF_TRACE_KPROBE_MULTI}, names: new(cString("no such function")), count: 1,
		})
		return errors.Is(err, unix.ESRCH) || errors.Is(err, unix.ENOENT)
	})
}

// hasTrampolines attaches to a function that the kernel keeps for tests, and never calls.
func hasTrampolines() bool {
	scan, err := Scan("")
	if err != nil || !DescribesItself() {
		return false
	}
	function, found := scan.Function("bpf_fentry_test1")
	var attr programAttr
	aimAtTrampoline(&attr, engine.Trampoline{ID: function.ID})
	return found && loads(attr, func(program uint32) bool {
		link, err := openTracepoint(nil, int(program))
		return err == nil && unix.Close(link) == nil
	})
}

// Offers reports whether the kernel allows a trampoline on a function, as it does not on some.
func (h *Host) Offers(event engine.Trampoline) bool {
	var attr programAttr
	aimAtTrampoline(&attr, event)
	return h.Has(engine.HasTrampolines) && loads(attr, nil)
}
