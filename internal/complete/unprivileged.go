package complete

import (
	"os"
	"strings"

	"github.com/dowse/dowse/internal/provider"
)

// Unprivileged is a Catalog for a user who is typing after sudo. Only root may list sdt and fbt,
// so their names are taken from what anyone may read.
type Unprivileged struct{ Catalog }

// Match implements Catalog.
func (u Unprivileged) Match(d provider.Description) ([]*provider.Probe, error) {
	probes, err := u.Catalog.Match(d)
	if len(probes) > 0 {
		return probes, nil
	}
	switch d.Parts[provider.ProviderPart] {
	case "sdt", "rawtp": // the kernel's types name each tracepoint, but not its subsystem
		if d.Parts[provider.NamePart] != "" || d.Parts[provider.ModulePart] == "*" {
			d.Parts[provider.ProviderPart], d.Parts[provider.ModulePart] = "rawtp", ""
			return u.Catalog.Match(d)
		}
	case "fbt":
		return kernelFunctions(d)
	}
	return nil, err
}

// kernelFunctions includes some that cannot be probed.
func kernelFunctions(d provider.Description) (probes []*provider.Probe, err error) {
	symbols, err := os.ReadFile("/proc/kallsyms")
	for line := range strings.Lines(string(symbols)) {
		fields := append(strings.Fields(line), "vmlinux") // address, kind, name and [module]
		if len(fields) < 4 || !strings.EqualFold(fields[1], "t") || strings.Contains(fields[2], ".") || strings.HasPrefix(fields[2], "__pfx_") {
			continue
		}
		if module := strings.Trim(fields[3], "[]"); d.Allows(provider.ModulePart, module) && d.Allows(provider.FunctionPart, fields[2]) {
			for _, name := range []string{"entry", "return"} {
				probes = append(probes, &provider.Probe{Provider: "fbt", Module: module, Function: fields[2], Name: name})
			}
		}
	}
	return d.Select(probes), err
}
