package cli

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/pflag"
)

// refuseRepeats is for flags that could be taken for lists, where the last value would silently win.
func refuseRepeats(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flag := flags.Lookup(name)
		flag.Value = &soleValue{Value: flag.Value}
	}
}

// soleValue may be given its value again, since completion parses a line twice.
type soleValue struct {
	pflag.Value
	given *string
}

func (v *soleValue) Set(text string) error {
	if v.given != nil && *v.given != text {
		return fmt.Errorf("it takes only one, and already has %q; run dowse once for each", *v.given)
	}
	v.given = &text
	return v.Value.Set(text)
}

func addDurationFlag(flags *pflag.FlagSet, letter string, duration *time.Duration) {
	flags.FuncP("duration", letter, "stop after this `time`, such as 10s or 2m", func(text string) error {
		var ok bool
		if *duration, ok = parseDuration(text); !ok {
			return errors.New("write a time above zero, such as 10s or 2m")
		}
		return nil
	})
}

// parseDuration takes a bare number as seconds, and only a time above zero.
func parseDuration(text string) (duration time.Duration, ok bool) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil && duration > 0
}
