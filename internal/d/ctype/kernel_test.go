package ctype

import (
	"bytes"
	"testing"

	"github.com/cilium/ebpf/btf"
)

func specOf(types ...btf.Type) (*btf.Spec, error) {
	builder, err := btf.NewBuilder(types, nil)
	if err != nil {
		return nil, err
	}
	encoded, err := builder.Marshal(nil, nil)
	if err != nil {
		return nil, err
	}
	return btf.LoadSpecFromReader(bytes.NewReader(encoded))
}

func TestEachModuleHasItsOwnStructOfAName(t *testing.T) {
	sizes := map[string]uint32{"a": 8, "b": 16, "c": 24}
	kernel := NewKernel(func() (*btf.Spec, error) { return specOf(&btf.Struct{Name: "file"}) })
	kernel.LoadModule = func(name string) (*btf.Spec, error) { return specOf(&btf.Struct{Name: "state", Size: sizes[name]}) }
	for _, module := range "abcabcba" {
		kernel.Include(string(module))
		if state, err := kernel.Lookup("struct", "state"); err != nil {
			t.Fatal(err)
		} else if want := int(sizes[string(module)]); state.Size() != want {
			t.Errorf("in module %c it has %d bytes, want %d", module, state.Size(), want)
		}
	}
}
