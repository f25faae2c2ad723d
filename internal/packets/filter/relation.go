package filter

import (
	"errors"
	"maps"
	"math"
	"strconv"
	"strings"

	"golang.org/x/net/bpf"

	"github.com/dowse/dowse/internal/packets"
	"github.com/dowse/dowse/internal/spell"
)

var relations = map[string]struct {
	how     bpf.JumpTest
	negated bool
}{
	"=": {bpf.JumpEqual, false}, "!=": {bpf.JumpEqual, true},
	">": {bpf.JumpGreaterThan, false}, "<=": {bpf.JumpGreaterThan, true},
	">=": {bpf.JumpGreaterOrEqual, false}, "<": {bpf.JumpGreaterOrEqual, true},
}

// In tcpdump, % and ^ take one operand from their left, and all that is on their right.
const greedy = 6

var operations = map[string]struct {
	op         bpf.ALUOp
	precedence int
}{
	"|": {bpf.ALUOpOr, 1}, "&": {bpf.ALUOpAnd, 2}, "<<": {bpf.ALUOpShiftLeft, 3}, ">>": {bpf.ALUOpShiftRight, 3},
	"+": {bpf.ALUOpAdd, 4}, "-": {bpf.ALUOpSub, 4}, "*": {bpf.ALUOpMul, 5}, "/": {bpf.ALUOpDiv, 5},
	"%": {bpf.ALUOpMod, greedy}, "^": {bpf.ALUOpXor, greedy},
}

// seesRelation tells "(len) > 5" from "(tcp)", and "80 < len" from the end of "port 443 or 80".
func (p *parser) seesRelation() bool {
	first, after := p.peek(0), p.peek(1)
	_, err := parseNumber(first.text)
	_, isNamed := namedNumbers[first.text]
	switch {
	case first.text == "len" || first.text == "-" || first.isWord && after.text == "[":
		return true
	case first.text == "(":
		after = p.tokens[first.partner+1]
	case err != nil && !isNamed:
		return false
	}
	_, relates := relations[after.text]
	_, operates := operations[after.text]
	return relates || operates
}

// relation = arithmetic ("=" | "!=" | "<" | "<=" | ">" | ">=") arithmetic
//
// It is false unless the packet has each header that it reads.
func (p *parser) relation() test {
	a := arithmetic{parser: p}
	left := a.expression(1)
	operator := p.next()
	relation, ok := relations[operator.text]
	if !ok {
		p.failf(operator, "expected a comparison, such as != 0, not %v", operator)
	}
	var result test = compare{relation.how, left, a.expression(1)}
	if relation.negated {
		result = not{result}
	}
	return both{all(a.headers...), result}
}

type arithmetic struct {
	*parser
	headers []test
	size    int
}

// arithmetic = operand { operator operand }
func (a *arithmetic) expression(least int) value {
	left := a.operand()
	for {
		operator := operations[a.peek(0).text]
		if operator.precedence < least {
			return left
		}
		a.at++
		first := a.peek(0)
		right := a.expression(operator.precedence%greedy + 1)
		first.end = a.peek(-1).end
		switch n, isConstant := right.(constant); {
		case isConstant && n == 0 && (operator.op == bpf.ALUOpDiv || operator.op == bpf.ALUOpMod):
			a.failf(first, "this divides by zero")
		case isConstant && n > 31 && (operator.op == bpf.ALUOpShiftLeft || operator.op == bpf.ALUOpShiftRight):
			a.failf(first, "a shift is of 31 bits at most")
		}
		left = operate(operator.op, left, right)
	}
}

// operand = number | "len" | "-" operand | "(" arithmetic ")" | protocol "[" arithmetic [ ":" size ] "]"
func (a *arithmetic) operand() value {
	t := a.next()
	if a.size++; a.size > mostNesting {
		a.failf(t, "a comparison may have %d operands at most", mostNesting)
	}
	switch {
	case t.text == "len":
		return a.length()
	case t.text == "-":
		return operate(bpf.ALUOpSub, constant(0), a.expression(greedy))
	case t.text == "(":
		inner := a.expression(1)
		a.expect(")")
		return inner
	case t.isWord && a.take("["):
		return a.index(t)
	}
	return constant(a.number(t, "a number", math.MaxUint32))
}

func (a *arithmetic) index(name token) value {
	first := a.peek(0)
	offset, size := a.expression(1), uint32(1)
	if n, isConstant := offset.(constant); isConstant && n >= packets.MostSnap {
		first.end = a.peek(-1).end
		a.failf(first, "an offset is from 0 to %d", packets.MostSnap-1)
	}
	if a.take(":") {
		t := a.next()
		if size, _ = parseNumber(t.text); size != 1 && size != 2 && size != 4 {
			a.failf(t, "a size is 1, 2 or 4, not %v", t)
		}
	}
	a.expect("]")

	var found test = always(true)
	var header place
	switch protocol, known := protocols[name.text]; {
	case name.text == "ether" && a.lacksHeader():
		a.failf(name, "this interface gives no link header; choose an Ethernet one with -i")
	case name.text == "ether":
	case !known:
		a.failf(name, "%v is not a protocol%s", name, suggest(name))
	case protocol.etherType != 0:
		found, header = a.hasType(protocol.etherType), a.network
	case protocol.inIP:
		found, header = a.transport4(protocol.number)
	default:
		found, header = a.transport6(protocol.number)
	}
	a.headers = append(a.headers, found)
	return load{header.plus(offset), int(size)}
}

// number takes a word that must be one.
func (p *parser) number(t token, what string, most uint32) uint32 {
	n, err := parseNumber(t.text)
	if named, isNamed := namedNumbers[t.text]; isNamed {
		n, err = named, nil
	}
	switch {
	case errors.Is(err, strconv.ErrRange) || err == nil && n > most:
		p.failf(t, "%s is from 0 to %d", what, most)
	case err != nil:
		hint := spell.Suggest(t.text, maps.Keys(namedNumbers))
		if hint == "" && t.isWord && strings.Contains(t.text, "-") {
			hint = "; to subtract, put spaces around -"
		}
		p.failf(t, "expected %s, not %v%s", what, t, hint)
	}
	return n
}

// parseNumber reads a number as C does.
func parseNumber(text string) (uint32, error) {
	n, err := strconv.ParseUint(text, 0, 32)
	return uint32(n), err
}
