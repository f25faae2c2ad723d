package check

import (
	"math"
	"slices"

	"github.com/dowse/dowse/internal/d/ctype"
	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/d/syntax"
	"github.com/dowse/dowse/internal/spell"
)

// aggregatingFunctions are named in the order of layout.Function.
func aggregatingFunctions() []string {
	return []string{"count", "sum", "avg", "min", "max", "stddev", "quantize", "lquantize", "llquantize"}
}

// FunctionName is what a script calls an aggregating function.
func FunctionName(f layout.Function) string { return aggregatingFunctions()[f] }

// aggregationRef is @name or @name[keys] as an operand. It never reaches the Program.
type aggregationRef struct {
	typed
	*Aggregation
	keys []Expr
}

func isAggregation(x syntax.Expr) bool {
	for {
		index, ok := x.(*syntax.Index)
		if !ok {
			_, ok = x.(*syntax.Aggregation)
			return ok
		}
		x = index.X
	}
}

func (c *Checker) aggregation(x *syntax.Aggregation) *Aggregation {
	if c.aggregations[x.Name] == nil {
		c.aggregations[x.Name] = &Aggregation{Aggregation: &layout.Aggregation{ID: len(c.program.Aggregations), Name: x.Name}}
		c.program.Aggregations = append(c.program.Aggregations, c.aggregations[x.Name])
	}
	return c.aggregations[x.Name]
}

func (c *Checker) suggestAggregation(name string) string {
	var defined []string
	for _, a := range c.program.Aggregations {
		if a.defined {
			defined = append(defined, "@"+a.Name)
		}
	}
	return spell.Suggest("@"+name, slices.Values(defined))
}

// update checks "@name[keys] = function(arguments)".
func (c *Checker) update(x *syntax.Binary) *Update {
	ref := c.expr(x.X).(*aggregationRef)
	call, function := c.aggregatingCall(x.Y)
	name := FunctionName(function)
	update := &Update{at: at{ref.Pos()}, Aggregation: ref.Aggregation}
	shape := layout.Aggregation{ID: ref.ID, Name: ref.Name, Function: function}

	switch function {
	case layout.Count:
		requireCount(call, name, 0, 0)
	case layout.Quantize:
		requireCount(call, name, 1, 2)
		update.Weight = c.weight(call, name, 1)
	case layout.Lquantize:
		requireCount(call, name, 3, 5)
		c.linearBuckets(call, &shape)
		update.Weight = c.weight(call, name, 4)
	case layout.Llquantize:
		requireCount(call, name, 5, 6)
		c.logLinearBuckets(call, &shape)
		update.Weight = c.weight(call, name, 5)
	default:
		requireCount(call, name, 1, 1)
	}
	if function != layout.Count {
		update.Value = convert(c.truth(call.Args[0], "D_AGG_SCALAR", "the value for "+name+"()"), ctype.Long)
	}

	if a := ref.Aggregation; a.defined {
		c.keyTypes(ref.keys, true)
		requireSameShape(call.Pos, a, shape)
	} else {
		*a.Aggregation, a.Keys, a.defined, a.pos = shape, c.keyTypes(ref.keys, true), true, ref.Pos()
	}
	update.Keys = c.matchKeys(ref.Pos(), "@"+ref.Name, ref.keys, ref.Keys, false)
	c.noteEffect(x.Pos, "")
	return update
}

func (c *Checker) aggregatingCall(x syntax.Expr) (*syntax.Call, layout.Function) {
	if function := slices.Index(aggregatingFunctions(), calledName(x)); function >= 0 {
		return x.(*syntax.Call), layout.Function(function)
	}
	c.expr(x)
	diag.Fail(x.Position(), "D_AGG_FUNC", "an aggregation is assigned an aggregating function, such as count(), sum(x) or quantize(x)")
	return nil, 0
}

func (c *Checker) weight(call *syntax.Call, name string, index int) Expr {
	if index >= len(call.Args) {
		return nil
	}
	return convert(c.truth(call.Args[index], "D_PROTO_ARG", "the increment for "+name+"()"), ctype.Long)
}

// bucketParameter reads a constant argument. tag ends in TYPE if it is not one, and in VAL if it
// is out of range.
func (c *Checker) bucketParameter(x syntax.Expr, tag, what string, low, high int64) int64 {
	value, ok := integerConstant(c.expr(x))
	if !ok || value < 1 && low == 1 {
		diag.Fail(x.Position(), tag+"TYPE", "%s must be an integer constant from %d to %d", what, low, high)
	}
	if value < low || value > high {
		diag.Fail(x.Position(), tag+"VAL", "%s must be from %d to %d, not %d", what, low, high, value)
	}
	return value
}

func (c *Checker) linearBuckets(call *syntax.Call, a *layout.Aggregation) {
	a.Low = c.bucketParameter(call.Args[1], "D_LQUANT_BASE", "the lower bound", math.MinInt32, math.MaxInt32)
	a.High = c.bucketParameter(call.Args[2], "D_LQUANT_LIM", "the upper bound", math.MinInt32, math.MaxInt32)
	if a.High <= a.Low {
		diag.Fail(call.Args[2].Position(), "D_LQUANT_MISMATCH", "the upper bound must be above the lower bound, %d", a.Low)
	}
	if a.Step = 1; len(call.Args) > 3 {
		a.Step = c.bucketParameter(call.Args[3], "D_LQUANT_STEP", "the step", 1, math.MaxUint16)
	}
	switch levels := (a.High - a.Low) / a.Step; {
	case levels == 0:
		diag.Fail(call.Pos, "D_LQUANT_STEPLARGE", "a step of %d is wider than the whole range", a.Step)
	case levels > math.MaxUint16:
		diag.Fail(call.Pos, "D_LQUANT_STEPSMALL", "this makes %d buckets, and the most is %d; widen the step", levels, math.MaxUint16)
	}
}

func (c *Checker) logLinearBuckets(call *syntax.Call, a *layout.Aggregation) {
	a.Factor = c.bucketParameter(call.Args[1], "D_LLQUANT_FACTOR", "the factor", 2, math.MaxUint16)
	a.LowMag = c.bucketParameter(call.Args[2], "D_LLQUANT_LMAG", "the low magnitude", 0, math.MaxUint16)
	a.HighMag = c.bucketParameter(call.Args[3], "D_LLQUANT_HMAG", "the high magnitude", 0, math.MaxUint16)
	a.Steps = c.bucketParameter(call.Args[4], "D_LLQUANT_STEP", "the number of steps", 1, math.MaxUint16)
	magnitudes := a.Magnitudes()
	if len(magnitudes) == 0 {
		diag.Fail(call.Args[3].Position(), "D_LLQUANT_HMAGVAL", "the high magnitude must be at least the low one, and %d to its next power must fit in 64 bits", a.Factor)
	}
	firstEnd := uint64(a.Factor) * max(magnitudes[0].Start, uint64(a.Factor))
	if max(a.Steps, a.Factor)%min(a.Steps, a.Factor) != 0 || firstEnd%uint64(a.Steps) != 0 {
		diag.Fail(call.Args[4].Position(), "D_LLQUANT_STEPVAL", "the number of steps must divide the factor, or be a multiple of it that divides %d", firstEnd)
	}
}

func requireSameShape(pos diag.Pos, a *Aggregation, now layout.Aggregation) {
	if a.Function != now.Function {
		diag.Fail(pos, "D_AGG_REDEF", "@%s is a %s() from line %d, so it cannot also be a %s(); give this one another name",
			a.Name, FunctionName(a.Function), a.pos.Line, FunctionName(now.Function))
	}
	for _, parameter := range []struct {
		tag, name string
		was, is   int64
	}{
		{"D_LQUANT_MATCHBASE", "lower bound", a.Low, now.Low},
		{"D_LQUANT_MATCHLIM", "upper bound", a.High, now.High},
		{"D_LQUANT_MATCHSTEP", "step", a.Step, now.Step},
		{"D_LLQUANT_MATCHFACTOR", "factor", a.Factor, now.Factor},
		{"D_LLQUANT_MATCHLMAG", "low magnitude", a.LowMag, now.LowMag},
		{"D_LLQUANT_MATCHHMAG", "high magnitude", a.HighMag, now.HighMag},
		{"D_LLQUANT_MATCHSTEPS", "number of steps", a.Steps, now.Steps},
	} {
		if parameter.was != parameter.is {
			diag.Fail(pos, parameter.tag, "the %s of @%s is %d on line %d, but %d here", parameter.name, a.Name, parameter.was, a.pos.Line, parameter.is)
		}
	}
}
