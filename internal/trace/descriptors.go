package trace

import (
	"errors"
	"fmt"
	"syscall"
)

// Much of dowse takes a file that it cannot open for one that has gone, and so would mistake a lack
// of descriptors for a process without threads or libraries. Those that it holds are held to the
// end, so a run that has a few to spare after each stage has not been short during it.
const spareDescriptors = 8

const descriptorRemedy = "raise ulimit -n"

// CheckDescriptors fails if this process can open hardly any more files.
func CheckDescriptors() error {
	if canOpen(spareDescriptors) {
		return nil
	}
	return errors.New("too few file descriptors are left: " + descriptorRemedy)
}

// explain adds what the user can do about an error of the engine.
func (s *Script) explain(err error) error {
	if errors.Is(err, syscall.EMFILE) {
		return fmt.Errorf("%w: %s", err, descriptorRemedy)
	}
	return s.mode.explain(err)
}

// ranShort warns at the end of a run if it has, and reports that.
func (r *Run) ranShort() bool {
	err := CheckDescriptors()
	if err != nil {
		r.config.Warn(fmt.Sprintf("frames may lack names, and libraries probes, since %v", err))
	}
	return err != nil
}
