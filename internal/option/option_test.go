package option

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestHelpGivesTheTrueDefaults(t *testing.T) {
	checked := 0
	for _, option := range All() {
		if shown := regexp.MustCompile(`\((\w+)\)$`).FindStringSubmatch(option.Help); shown != nil {
			checked++
			options := Defaults()
			if err := options.Set(option.Name, shown[1]); err != nil || !reflect.DeepEqual(options, Defaults()) {
				t.Errorf("the default of %s is not %s (error: %v)", option.Name, shown[1], err)
			}
		}
	}
	if checked == 0 {
		t.Error("no help gives a default")
	}
}

func TestWhatAScriptMaySet(t *testing.T) {
	options := Defaults()
	for _, name := range []string{"cpppath", "cppargs", "btf", "engine", "replay"} {
		if err := options.SetFromScript(name, "kernel"); err == nil || !strings.Contains(err.Error(), "only on the command line") {
			t.Errorf("a script that sets %s gets: %v", name, err)
		}
	}
	if err := options.SetFromCommandLine("strsize", "64"); err != nil {
		t.Fatal(err)
	}
	if err := options.SetFromScript("strsize", "1k"); err != nil || options.StrSize != 64 {
		t.Errorf("strsize is %d, not the command line's (error: %v)", options.StrSize, err)
	}
	if options.SetFromScript("strsize", "many") == nil {
		t.Error("a bad value passes because the command line overrides it")
	}
}

func TestARateIsNeverZero(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"4": 250 * time.Millisecond, "4Hz": 250 * time.Millisecond, "3min": 3 * time.Minute, "2000000000hz": time.Nanosecond,
		"0": 0, "0s": 0, "-1s": 0, "1.5s": 0, "s": 0, "": 0, "999999d": 0,
	} {
		if got, err := ParseRate(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q is %v (error: %v), not %v", text, got, err, want)
		}
	}
}
