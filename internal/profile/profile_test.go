package profile

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func frames(names ...string) []Frame {
	var stack []Frame
	for _, name := range names {
		stack = append(stack, Frame{Function: name})
	}
	return stack
}

func TestWalkTilesEachNodeWithItsCalleesAndItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := &Profile{Ordered: rapid.Bool().Draw(t, "ordered")}
		stack := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 4)
		for _, names := range rapid.SliceOfN(stack, 1, 30).Draw(t, "stacks") {
			p.Add(frames(names...), float64(rapid.IntRange(1, 9).Draw(t, "value")))
		}
		var path []Node
		selves := 0.0
		p.Walk(func(node Node) bool {
			if len(path) > node.Depth && node.Start < path[node.Depth].Start+path[node.Depth].Total {
				t.Fatalf("%+v overlaps %+v", node, path[node.Depth])
			}
			path = append(path[:node.Depth], node)
			if caller := path[max(node.Depth-1, 0)]; node.Start < caller.Start || node.Start+node.Total > caller.Start+caller.Total {
				t.Fatalf("%+v sticks out of %+v", node, caller)
			}
			selves += node.Self
			return true
		})
		if selves != p.Total() || path[0].Total != p.Total() {
			t.Fatalf("the nodes hold %v and the root %v, of %v", selves, path[0].Total, p.Total())
		}
	})
}

func TestLinesOfOneFunctionMergeUnderTheHeaviest(t *testing.T) {
	var p Profile
	p.Add([]Frame{{Function: "f", File: "f.c", Line: 3}}, 1)
	p.Add([]Frame{{Function: "f", File: "f.c", Line: 9}}, 2)
	var got []string
	p.Walk(func(node Node) bool {
		if node.Frame != Root {
			got = append(got, p.Frames[node.Frame].Location()+" "+Decimal(node.Total))
		}
		return true
	})
	if !slices.Equal(got, []string{"f.c:9 3"}) {
		t.Errorf("got %q", got)
	}
}

func TestTopCountsRecursionOnceAndSkipsLabels(t *testing.T) {
	p := Profile{Period: time.Millisecond}
	p.Add(append([]Frame{{Function: "app", Kind: Label}}, frames("main", "sort", "sort", "swap")...), 30)
	p.Add(frames("main", "sort", "sort"), 10)
	p.Add(frames("main", "log\x1b[2J"), 60)
	var out strings.Builder
	if err := p.WriteTop(&out, 3); err != nil {
		t.Fatal(err)
	}
	want := `SELF % TOTAL % FUNCTION 60 ms 60.0 60 ms 60.0 log\x1b[2J 30 ms 30.0 30 ms 30.0 swap ` +
		`10 ms 10.0 40 ms 40.0 sort 0 ns 0.0 100 ms 100.0 main`
	if got := strings.Join(strings.Fields(out.String()), " "); got != want {
		t.Errorf("got\n%s", out.String())
	}
}

func TestFormatting(t *testing.T) {
	tenth := 0.1
	for _, test := range [][2]string{
		{Samples.Format(1234567), "1,234,567 samples"},
		{Bytes.Format(1234.5), "1,234.5 bytes"},
		{Nanoseconds.Format(999_600), "1 ms"},
		{Nanoseconds.Brief(-35_240_000), "-35.2 ms"},
		{Decimal(tenth + 0.2), "0.3"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}
