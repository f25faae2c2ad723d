package provider

import (
	"fmt"
)

// Catalog is every provider of a run.
type Catalog []Provider

// Match returns the probes that fit a description. If there are none, its error says why,
// and what comes nearest.
func (c Catalog) Match(d Description) ([]*Probe, error) {
	probes, reason := c.match(d)
	if len(probes) > 0 {
		return probes, nil
	}
	if reason != nil {
		return nil, fmt.Errorf("%s matches no probe: %w", d, reason)
	}
	return nil, fmt.Errorf("%s matches no probe%s", d, c.advice(d))
}

func (c Catalog) match(d Description) (probes []*Probe, reason error) {
	for _, provider := range c {
		if claims(provider, d) {
			found, err := provider.Match(d)
			probes = append(probes, found...)
			if err != nil {
				reason = err
			}
		}
	}
	return probes, reason
}

func claims(p Provider, d Description) bool {
	if dynamic, ok := p.(Dynamic); ok {
		return dynamic.Claims(d)
	}
	return d.Allows(ProviderPart, p.Name())
}

// Later returns the Site of the probes that a description may yet match, or nil.
func (c Catalog) Later(d Description) *Site {
	for _, provider := range c {
		if dynamic, ok := provider.(Dynamic); ok && dynamic.Claims(d) {
			return dynamic.Later(d)
		}
	}
	return nil
}

// Names lists the providers.
func (c Catalog) Names() []string {
	var names []string
	for _, provider := range c {
		names = append(names, provider.Name())
	}
	return names
}
