package trace

import (
	"slices"

	"github.com/dowse/dowse/internal/arch"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/option"
	"github.com/dowse/dowse/internal/provider"
)

// Offer is what one provider has on this machine.
type Offer struct {
	Name      string `json:"name"`
	Available bool   `json:"available"`
	Probes    int    `json:"probes"`  // zero for a provider whose probes are in processes
	Problem   string `json:"problem"` // why it has none, or lacks some
}

// Survey asks each provider for all its probes, on the engine that a run would have.
func Survey(options *option.Options) (offers []Offer, err error) {
	s := &Script{config: Config{Options: options, Warn: func(string) {}}, surveying: true}
	if err := s.open(); err != nil {
		return nil, err
	}
	defer s.Close()
	for _, p := range s.providers(arch.Native()) {
		offers = append(offers, s.offerOf(p))
	}
	return offers, nil
}

func (s *Script) offerOf(p provider.Provider) Offer {
	offer := Offer{Name: p.Name()}
	var probes []*provider.Probe
	var problem error
	if slices.Contains(s.processes.Providers(), p) {
		problem = s.mode.checkBreakpoints(engine.UserInstruction)
		offer.Available = problem == nil
	} else {
		probes, problem = p.Match(provider.Description{Parts: [4]string{p.Name()}})
		offer.Available, offer.Probes = len(probes) > 0, len(provider.Distinct(probes))
	}
	if refusal := s.mode.refusal(p, probes); refusal != nil {
		offer.Available, problem = false, refusal
	}
	if problem != nil {
		offer.Problem = problem.Error()
	}
	return offer
}
