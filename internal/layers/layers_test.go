package layers

import (
	"path"
	"slices"
	"strings"
	"testing"
)

// A name is a folder, without internal/. "x/..." is x and all below it, and "x/*" is only those below.

// layers run from the top down. A package is in the first that names it, and imports from none above.
var layers = []struct{ name, packages string }{
	{"programs", "cmd/* bench/... deploy/* e2e stress layers"},
	{"helpers of tests", "testenv engine/enginetest packets/packettest windows/etltest windows/symtest"},
	{"the command line", "cli"},
	{"subcommands", "calls complete packets/... record sdt serve/... syscalls tools top"},
	{"a run", "trace"},
	{"the stages of a run", "d/syntax d/check d/lib d/compile d/routine/... d/ir d/ring unwind/inkernel ustack consume/... event/feed event/perf"},
	{"providers", "provider/*"},
	{"engines and events", "engine/* event/... windows/..."},
	{"the system and profiles", "btfscan container machinecode perfevent procfs profile/... sockets symbol/... target tracefs unwind"},
	{"plain data", "arch atomicfile d/ctype d/diag d/format d/layout engine option printable provider spell untrusted"},
}

const bpf = "github.com/cilium/ebpf/..."

// strangers are the imports that the layers would allow, but the column "Knows nothing of" in
// docs/architecture.md does not.
var strangers = []struct{ packages, never, except string }{
	{"cli container sockets d/syntax d/check d/lib consume/... profile/...", bpf + " d/ir", ""},
	{"target tracefs machinecode symbol/... engine/kernel engine/portable windows/... d/ir", "d/...", ""},
	{"d/syntax", "d/...", "d/diag"},
	{"d/format", "d/layout", ""},
	{"d/...", "consume/... event/... engine/* provider/*", "provider/dtrace"},
	{"consume/...", "d/syntax d/check d/compile engine/* event/... provider/...", ""},
	{"profile/...", "container d/... engine/... provider/... symbol/... target", ""},
}

// confined are the imports that only a few packages may have.
var confined = []struct{ imports, only string }{
	{"github.com/spf13/...", "cli deploy/manual"},
	{"testenv engine/enginetest packets/packettest windows/etltest windows/symtest", "bench/... engine/enginetest packets/packettest windows/symtest"},
}

func among(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		parent, last := path.Split(pattern)
		below := strings.HasPrefix(name, parent)
		return name == pattern || last == "*" && below || last == "..." && (below || name+"/" == parent)
	})
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer struct{ name, packages string }) bool { return among(layer.packages, name) })
}

// objection says why one package may not import another, or is "".
func objection(from, to string) string {
	if own, other := layerOf(from), layerOf(to); other >= 0 && other < own {
		return "it is among " + layers[own].name + ", below " + layers[other].name
	}
	for _, rule := range strangers {
		if among(rule.packages, from) && among(rule.never, to) && !among(rule.except, to) {
			return "it is to know nothing of " + rule.never
		}
	}
	for _, rule := range confined {
		if among(rule.imports, to) && !among(rule.only, from) {
			return "that is only for " + rule.only
		}
	}
	return ""
}

func TestImportsRunOneWay(t *testing.T) {
	for name, files := range readPackages(t) {
		if layerOf(name) < 0 {
			t.Errorf("%s is in no layer; add it to the lowest that has all it imports", name)
		}
		for _, file := range files {
			for _, imported := range file.imports {
				if why := objection(name, imported); why != "" {
					t.Errorf("%s imports %s, but %s", file.path, imported, why)
				}
			}
		}
	}
}

func TestObjections(t *testing.T) {
	for pair, allowed := range map[[2]string]bool{
		{"cli", "trace"}:                       true,
		{"trace", "cli"}:                       false,
		{"provider/fbt", "provider"}:           true,
		{"provider", "provider/fbt"}:           false,
		{"provider/fbt", "d/compile"}:          false,
		{"d/compile", "provider/dtrace"}:       true,
		{"d/compile", "provider/fbt"}:          false,
		{"consume/render", "engine"}:           true,
		{"consume/render", "engine/kernel"}:    false,
		{"cli", "github.com/cilium/ebpf"}:      false,
		{"trace", "github.com/spf13/pflag"}:    false,
		{"cmd/dowse", "testenv"}:               false,
		{"windows/source", "windows/etltest"}:  false,
		{"engine/enginetest", "engine/kernel"}: true,
	} {
		if why := objection(pair[0], pair[1]); (why == "") != allowed {
			t.Errorf("%s importing %s: objection %q", pair[0], pair[1], why)
		}
	}
}
