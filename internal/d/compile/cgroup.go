package compile

import (
	"maps"
	"slices"
	"strings"

	"github.com/cilium/ebpf/asm"

	"github.com/dowse/dowse/internal/container"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/d/routine/source"
	"github.com/dowse/dowse/internal/engine"
)

// What a cgroup's path says is worked out once, and kept under the cgroup's serial number. No other
// cgroup ever has that number, but for the roots, which all have zero.

// cgroupTexts gives the routine behind each string, and its bound.
var cgroupTexts = map[string]struct {
	routine string
	bound   int
}{
	"__cgroup":    {"cgroup_path", 1 << 30},
	"__container": {"container", source.MaxContainer},
	"__pod":       {"pod", source.MaxPod},
}

// rememberedCgroups is how many have their strings kept. Those of the rest are worked out each time.
const rememberedCgroups = 2048

// cgroupLinks returns the offsets of the pointers that lead from a task to its cgroup in a hierarchy.
func (f *function) cgroupLinks(hierarchy string) []int {
	set := f.field("task_struct", "cgroups").start
	if hierarchy == container.Unified {
		return []int{set, f.field("css_set", "dfl_cgrp").start}
	}
	return []int{set, f.field("css_set", "subsys").start + 8*f.controllerNumber(hierarchy), f.field("cgroup_subsys_state", "cgroup").start}
}

func (f *function) controllerNumber(name string) int {
	number, known := f.controllers[name]
	if !known {
		var err error
		if number, err = f.Enumerator("cgroup_subsys_id", strings.TrimPrefix(name, "blk")+"_cgrp_id"); err != nil { // v1's blkio is io
			diag.Fail(f.pos, "D_KERNEL", "this needs the kernel's own types: %v", err)
		}
		f.controllers[name] = number
	}
	return number
}

// cgroupOf is the address of a task's cgroup.
func (f *function) cgroupOf(task ir.Value, hierarchy string) ir.Value {
	for _, offset := range f.cgroupLinks(hierarchy) {
		task = f.peekAt(f.Op(asm.Add, task, ir.Imm(offset)), 8)
	}
	return task
}

func (f *function) serialOf(cgroup ir.Value) ir.Value {
	return f.peek(cgroup, "cgroup", "self", "serial_nr")
}

// currentSerial is that of the current thread's cgroup, by the fastest way.
func (f *function) currentSerial(hierarchy string) ir.Value {
	if !f.Host.Has(engine.HasTypedTask) {
		return f.serialOf(f.cgroupOf(f.task(), hierarchy))
	}
	pointer := f.typedTask()
	for _, offset := range f.cgroupLinks(hierarchy) {
		pointer = f.LoadPointer(pointer.At(offset))
	}
	return f.Load(pointer.At(f.field("cgroup", "self", "serial_nr").start), 8)
}

// cgroupRoutine calls a routine whose arguments end with a cgroup and the offsets to walk it by.
func (f *function) cgroupRoutine(name string, args ...ir.Value) ir.Value {
	return f.routine(name, append(args, f.offsetOf("cgroup", "self", "parent"), f.offsetOf("cgroup", "kn"), f.offsetOf("kernfs_node", "name"))...)
}

func (f *function) nameBuffer() ir.Addr { return f.frameTemporary(room(source.MaxName) + 8) }

// firstBelowRoot runs find for each of the main hierarchies, until it gives a serial number other than zero.
func (f *function) firstBelowRoot(find func(hierarchy string) ir.Value) ir.Value {
	serial := f.Copy(ir.Imm(0))
	for _, hierarchy := range f.Hierarchies() {
		f.when(asm.JEq, serial, ir.Imm(0), func() { f.Set(serial, find(hierarchy)) })
	}
	return serial
}

// cgroupText computes cgroup, container or pod.
func (f *function) cgroupText(name string, result text) {
	kind := cgroupTexts[name]
	cache := f.namedHash(kind.routine+"s", 8, room(result.bound), entriesIn(min(rememberedCgroups*(room(result.bound)+entryOverhead), busyTableSize), 8, room(result.bound)))
	f.Store(f.word(), 8, f.firstBelowRoot(f.currentSerial))
	known := f.PointerHelper(asm.FnMapLookupElem, cache, f.word())
	f.either(asm.JNE, known, ir.Imm(0), func() { f.copyText(result.Addr, result.bound, text{Addr: known.At(0), bound: result.bound}, false) }, func() {
		cgroup := f.Copy(ir.Imm(0))
		serial := f.firstBelowRoot(func(hierarchy string) ir.Value { // again, since the thread may have been moved
			f.Set(cgroup, f.cgroupOf(f.task(), hierarchy))
			return f.serialOf(cgroup)
		})
		args := []ir.Value{result.Addr, cgroup}
		if name != "__cgroup" {
			args = []ir.Value{result.Addr, f.nameBuffer(), cgroup}
		}
		f.faultIf(asm.JSLT, f.cgroupRoutine(kind.routine, args...), ir.Imm(0), problem{fault: layout.IllegalOperation, hint: "the cgroup is nested too deeply to follow"})
		f.Store(f.word(), 8, serial)
		f.Helper(asm.FnMapUpdateElem, cache, f.word(), result.Addr, ir.Imm(updateAbsent))
	})
}

// supportCgroups forgets the strings of a cgroup once the kernel has no more use for it.
func (c *compiler) supportCgroups() {
	used := slices.DeleteFunc(slices.Sorted(maps.Keys(cgroupTexts)), func(name string) bool {
		return !slices.ContainsFunc(c.hashes, func(h *hash) bool { return h.name == cgroupTexts[name].routine+"s" })
	})
	if len(used) == 0 || c.Host.Has(engine.Interprets) {
		return
	}
	f := c.supportFunction(engine.Tracepoint{Name: "cgroup_release"})
	serial := f.serialOf(f.Load(f.context.At(0), 8))
	f.returnIf(asm.JEq, serial, ir.Imm(0))
	f.Store(f.word(), 8, serial)
	for _, name := range used {
		f.Helper(asm.FnMapDeleteElem, ir.MapRef(cgroupTexts[name].routine+"s"), f.word())
	}
	f.Return(ir.Imm(0))
}
