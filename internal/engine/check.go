package engine

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/cilium/ebpf/asm"
)

// MapSizeError says that an engine has no room for a map.
type MapSizeError struct {
	Map   Map
	Cause error
}

func (e *MapSizeError) Unwrap() error { return e.Cause }

func (e *MapSizeError) Error() string {
	return fmt.Sprintf("no room for map %s of %d bytes (%v): ask for a smaller size", e.Map.Name, e.Map.Size(), e.Cause)
}

// Size is the number of bytes that a full map holds; for TaskStorage, for one thread.
func (m Map) Size() int {
	switch m.Kind {
	case Array, Shared:
		return max(m.Entries, 1) * m.ValueSize
	case Hash:
		return m.Entries * (m.KeySize + m.ValueSize)
	case Ring:
		return m.Entries * max(m.Shards, 1)
	}
	return m.ValueSize
}

// Check finds what no engine could load.
func (o Object) Check() error {
	names, rings := map[string]bool{}, 0
	for _, m := range o.Maps {
		if m.Kind == Ring {
			rings++
		}
		if names[m.Name] || rings > 1 {
			return fmt.Errorf("map %s is a second ring, or a second map of that name", m.Name)
		}
		names[m.Name] = true
		if err := m.check(); err != nil {
			return err
		}
	}
	for _, p := range o.Programs {
		if p.Event == nil || len(p.Instructions) == 0 {
			return fmt.Errorf("program %s has no event or no instructions", p.Name)
		}
		for i := range p.Instructions {
			if ins := &p.Instructions[i]; ins.IsLoadFromMap() && !names[ins.Reference()] {
				return fmt.Errorf("program %s uses map %q, which is not declared", p.Name, ins.Reference())
			}
		}
	}
	return nil
}

func (m Map) check() error {
	if max(m.KeySize, m.ValueSize, m.Entries) > math.MaxInt32 {
		return &MapSizeError{Map: m, Cause: errors.New("more than BPF allows")}
	}
	valid := false
	switch m.Kind {
	case Shared, TaskStorage:
		valid = m.ValueSize > 0 && len(m.Initial) <= m.Size()
	case Array:
		valid = m.ValueSize > 0 && m.Entries > 0
	case Hash:
		valid = m.ValueSize > 0 && m.Entries > 0 && m.KeySize > 0
	case Ring:
		valid = m.Entries > 0 && m.Entries&(m.Entries-1) == 0
	}
	if !valid {
		return fmt.Errorf("map %s cannot have %d entries, keys of %d bytes and values of %d", m.Name, m.Entries, m.KeySize, m.ValueSize)
	}
	return nil
}

// HelperName is the kernel's name for a helper, such as bpf_get_stack.
func HelperName(helper asm.BuiltinFunc) string {
	words, known := strings.CutPrefix(helper.String(), "Fn")
	if !known {
		return fmt.Sprintf("helper %d", helper)
	}
	name := []rune("bpf")
	for _, c := range words {
		if unicode.IsUpper(c) {
			name = append(name, '_')
		}
		name = append(name, unicode.ToLower(c))
	}
	return string(name)
}
