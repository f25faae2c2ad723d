package kallsyms

import (
	"errors"
	"strings"
	"testing"
)

const listing = `0000000000000000 A fixed_percpu_data
ffffffff81000000 T startup
ffffffff81000000 T _stext
ffffffff81000100 t helper
ffffffff81000200 t helper
ffffffff81000300 T last
ffffffff81000400 T _etext
ffffffff82000000 D jiffies
ffffffffc0002000 t mount_it	[toyfs]
ffffffffc0001000 t helper	[toyfs]
ffffffffc0001800 t $x	[toyfs]
ffffffffc0009000 t bpf_prog_0123456789abcdef_count	[bpf]
`

func sample(t *testing.T, text string) *Table {
	table, err := read(strings.NewReader(text), "toyfs 8192 0 - Live 0xffffffffc0001000\n", func() map[uint64]uint64 { return map[uint64]uint64{0xffffffffc0009000: 0x40} })
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestLookupStopsWhereCodeDoes(t *testing.T) {
	table := sample(t, listing)
	for address, want := range map[uint64]string{
		0x1000:             "",
		0xffffffff81000001: "kernel`startup",
		0xffffffff810003ff: "kernel`last",
		0xffffffff81000400: "",
		0xffffffff82000000: "kernel`jiffies",
		0xffffffffa0000000: "",
		0xffffffffc0001900: "toyfs`helper",
		0xffffffffc0002fff: "toyfs`mount_it",
		0xffffffffc0003000: "",
		0xffffffffc000903f: "bpf`bpf_prog_0123456789abcdef_count",
		0xffffffffc0009040: "",
	} {
		var got string
		if s, ok := table.Lookup(address); ok {
			got = s.Module + "`" + s.Name
		}
		if got != want {
			t.Errorf("%#x is %q, want %q", address, got, want)
		}
	}
}

func TestAddress(t *testing.T) {
	const bss = "ffffffff83000000 b counter\n"
	for _, c := range []struct {
		extra, module, name string
		want                uint64
		why                 string
	}{
		{"", "", "jiffies", 0xffffffff82000000, ""},
		{"", "toyfs", "helper", 0xffffffffc0001000, ""},
		{"", "", "mount_it", 0xffffffffc0002000, ""},
		{"", "kernel", "helper", 0, "2 symbols named helper"},
		{"", "ext9", "helper", 0, "no kernel module named ext9"},
		{"", "", "max_pfn", 0, "CONFIG_KALLSYMS_ALL"},
		{bss, "", "jiff", 0, "has no symbol named jiff"},
	} {
		got, err := sample(t, listing+c.extra).Address(c.module, c.name)
		if got != c.want || (err == nil) != (c.why == "") || err != nil && !strings.Contains(err.Error(), c.why) {
			t.Errorf("%s`%s: got %#x, %v", c.module, c.name, got, err)
		}
	}
}

func TestHidden(t *testing.T) {
	if _, err := read(strings.NewReader("0000000000000000 T _stext\n0000000000000000 T vfs_read\n"), "", nil); !errors.Is(err, ErrHidden) {
		t.Errorf("got %v", err)
	}
}
