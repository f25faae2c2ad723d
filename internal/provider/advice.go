package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/spell"
)

// advice ends the message about a description that matches nothing.
func (c Catalog) advice(d Description) string {
	for _, repair := range []func(Description) (Description, bool){fromBpftrace, c.rename, c.respell} {
		if repaired, ok := repair(d); ok {
			return "; did you mean " + repaired.String() + "?"
		}
	}
	if name := d.Parts[ProviderPart]; !slices.ContainsFunc(c.Names(), func(known string) bool { return d.Allows(ProviderPart, known) }) {
		return fmt.Sprintf(": there is no provider %s%s; the providers are %s", name, nearestProvider(name), strings.Join(c.Names(), ", "))
	}
	if repaired, ok := c.realign(d); ok {
		return "; did you mean " + repaired.String() + "?"
	}
	return "; -l lists the probes"
}

// words is the parts that are given, without their places.
func (d Description) words() []string {
	return slices.DeleteFunc(slices.Clone(d.Parts[:]), func(word string) bool { return word == "" })
}

// fromBpftrace says in D what bpftrace calls a probe.
func fromBpftrace(d Description) (Description, bool) {
	words := d.words()
	for _, form := range []struct{ prefix, provider, name string }{
		{"kprobe:", "fbt", "entry"}, {"kretprobe:", "fbt", "return"}, {"fentry:", "fbt", "entry"}, {"fexit:", "fbt", "return"},
		{"tracepoint:syscalls:sys_enter_", "syscall", "entry"}, {"tracepoint:syscalls:sys_exit_", "syscall", "return"},
	} {
		if function, ok := strings.CutPrefix(strings.Join(words, ":"), form.prefix); ok {
			return Description{Parts: [4]string{form.provider, "", function, form.name}}, true
		}
	}
	if len(words) == 3 && words[0] == "tracepoint" {
		return Description{Parts: [4]string{"sdt", words[1], "", words[2]}}, true
	}
	return d, false
}

// rename tries D's words for the start and end of a function in place of Linux's.
func (c Catalog) rename(d Description) (Description, bool) {
	name, ok := map[string]string{"enter": "entry", "exit": "return"}[d.Parts[NamePart]]
	if !ok {
		return d, false
	}
	d.Parts[NamePart] = name
	probes, _ := c.match(d)
	return d, len(probes) > 0
}

// respell tries each part in turn as the misspelt one.
func (c Catalog) respell(d Description) (Description, bool) {
	for part, text := range d.Parts {
		if text == "" || IsPattern(text) {
			continue
		}
		wider := d
		wider.Parts[part] = ""
		probes, _ := c.match(wider)
		wider.Parts[part] = spell.Nearest(text, func(yield func(string) bool) {
			for _, probe := range probes {
				if !yield(probe.Part(Part(part))) {
					return
				}
			}
		})
		if wider.Parts[part] != "" {
			return wider, true
		}
	}
	return d, false
}

// realign tries the description's words in other fields, for a colon too few.
func (c Catalog) realign(d Description) (Description, bool) {
	words := d.words()
	var layouts [][4]string
	switch len(words) {
	case 1:
		layouts = [][4]string{{words[0]}, {2: words[0]}}
	case 2:
		layouts = [][4]string{{words[0], 3: words[1]}, {words[0], 2: words[1]}}
	case 3:
		layouts = [][4]string{{words[0], 2: words[1], 3: words[2]}}
	}
	for _, parts := range layouts {
		if probes, _ := c.match(Description{Parts: parts}); len(probes) > 0 {
			return Description{Parts: parts}, true
		}
	}
	return d, false
}

// nearestProvider says what on Linux comes closest to a provider of another DTrace.
func nearestProvider(name string) string {
	switch name {
	case "fsinfo", "vfs":
		return " (the nearest on Linux is fbt::vfs_read:entry and its kin, or syscall)"
	case "sysinfo", "vtrace", "fpuinfo":
		return " (its probes count events inside another kernel; the nearest here are syscall, sched and sdt)"
	case "mib":
		return " (the nearest on Linux are tcp, udp and ip)"
	case "nfsv3", "nfsv4":
		return " (the nearest on Linux is sdt:nfsd::)"
	case "iscsi", "fc":
		return " (the nearest on Linux is sdt:scsi::)"
	case "mach_trap":
		return " (Linux has no Mach traps; the nearest here is syscall)"
	}
	return ""
}
