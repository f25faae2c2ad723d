package check

import "github.com/dowse/dowse/internal/provider"

// AttributesOf gives the stability of a probe's name and arguments.
func AttributesOf(probe *provider.Probe) Attributes {
	switch probe.Provider {
	case "dtrace":
		return stable
	case "syscall":
		return rated("Evolving", "ISA")
	case "fbt", "rawtp", "sdt":
		return private
	}
	return rated("Evolving", "Common")
}

// Stability gives the least attributes of the probes and of the statements of one Source.
func (p *Program) Stability(source int) (probes, statements Attributes) {
	probes, statements = stable, stable
	for _, clause := range p.Clauses {
		if clause.Source != source {
			continue
		}
		statements = statements.Least(clause.Attributes)
		for _, probe := range clause.Probes {
			probes = probes.Least(AttributesOf(probe))
		}
	}
	return probes, statements
}
