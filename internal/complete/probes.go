package complete

import (
	"maps"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/provider"
)

// Catalog is where probes are looked up.
type Catalog interface {
	Names() []string
	Match(provider.Description) ([]*provider.Probe, error)
}

// Probe completes, by one field, the description that ends some D. last is the part that the flag's
// descriptions end with. A candidate is the whole of the D, and ends in a colon if a field must follow.
func Probe(catalog Catalog, text string, last provider.Part) (candidates []string) {
	start := strings.LastIndexAny(text, " \t\n,}") + 1
	before, fields := text[:start], strings.Split(text[start:], ":")
	if !awaitsDescription(before) || len(fields) > int(last)+1 || provider.IsPattern(fields[0]) {
		return nil
	}
	for _, ending := range endings(catalog, fields, last) {
		if isPlain(ending) && !strings.ContainsAny(ending, " ,") {
			candidates = append(candidates, before+strings.Join(append(fields[:len(fields)-1], ending), ":"))
		}
	}
	return candidates
}

// awaitsDescription reports whether some D stops at the start of a clause, or after a description's comma.
func awaitsDescription(text string) bool {
	if strings.Count(text, "{") != strings.Count(text, "}") {
		return false
	}
	clause := strings.TrimSpace(text[strings.LastIndexByte(text, '}')+1:])
	return clause == "" || strings.HasSuffix(clause, ",") && !strings.Contains(clause, "(")
}

// endings returns what the last of the fields may become. They are read from the left if the first
// is a provider, and otherwise as D reads them, from the right.
func endings(catalog Catalog, fields []string, last provider.Part) []string {
	if len(fields) == 1 {
		if found := firstFields(catalog, fields[0], last); len(found) > 0 || last == provider.ProviderPart {
			return found
		}
	} else if found := nextField(catalog, fields, provider.ProviderPart, last); len(found) > 0 {
		return found
	}
	if first := last + 1 - provider.Part(len(fields)); first != provider.ProviderPart {
		return nextField(catalog, fields, first, last)
	}
	return nil
}

// firstFields returns the providers, and the probes that are written without one.
func firstFields(catalog Catalog, start string, last provider.Part) (found []string) {
	for _, name := range Among(catalog.Names(), start) {
		switch {
		case name == "pid" || name == "USDT": // theirs are named for a process
		case last == provider.ProviderPart:
			found = append(found, name)
		default:
			found = append(found, name+":")
		}
	}
	if last == provider.NamePart {
		for _, name := range []string{"dtrace", "profile"} {
			found = append(found, nextField(catalog, []string{name, "", "", start}, provider.ProviderPart, last)...)
		}
	}
	return found
}

// nextField is given fields that begin at the part first.
func nextField(catalog Catalog, fields []string, first, last provider.Part) []string {
	var d provider.Description
	copy(d.Parts[first:], fields)
	part := first + provider.Part(len(fields)-1)
	start := d.Parts[part]
	d.Parts[part] += "*"
	if strings.HasPrefix(d.Parts[provider.ProviderPart], "pid") && part != provider.NamePart {
		d.Parts[provider.NamePart] = "entry" // or every instruction would be listed
	}
	probes, _ := catalog.Match(d) // a shell has nowhere to say why there are none

	// For each value of the field, the next part in which any of its probes has a name.
	next := map[string]provider.Part{}
	for _, probe := range probes {
		value, following := probe.Part(part), min(part+1, last)
		if part == provider.ModulePart && part != last && start == "" && provider.IsKernelModule(value) {
			value = "" // as people write it
		}
		for following < last && probe.Part(following) == "" {
			following++
		}
		if known, seen := next[value]; strings.HasPrefix(value, start) && (value != "" || part != last) && (!seen || following < known) {
			next[value] = following
		}
	}
	values := slices.Sorted(maps.Keys(next))
	for i, value := range values {
		values[i] += strings.Repeat(":", int(next[value]-part))
	}
	return values
}
