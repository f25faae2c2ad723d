package mangled

import (
	"strings"
	"testing"
)

func TestForms(t *testing.T) {
	const name = "_ZN2ns5twiceIiEET_S1_"
	got, want := [3]string{Full(name), Short(name), Template(name)}, [3]string{"int ns::twice<int>(int)", "ns::twice<int>", "ns::twice"}
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNameThatWouldOverflowTheStack(t *testing.T) {
	if name := "_Z1f" + strings.Repeat("P", 16<<20) + "i"; Full(name) != name {
		t.Error("it was not left as it is")
	}
}

func FuzzName(f *testing.F) {
	for _, seed := range []string{
		"_ZN2ns5twiceIiEET_S1_", "_ZNSt6vectorIS_IiSaIiEESaIS1_EE9push_backERKS1_", "_ZZ4mainENKUlDpT_E_clIJiiEEEDaS0_",
		"_ZN4core3fmt5write17h0123456789abcdefE", "_RINvNtC3std3mem8align_ofTRNtB2_1AQSlEEC3foo",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		for _, readable := range []string{Full(name), Short(name), Template(name)} {
			if len(readable) > max(len(name), 1<<14) {
				t.Errorf("%d bytes became %d", len(name), len(readable))
			}
		}
	})
}
