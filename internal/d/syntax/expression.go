package syntax

import "github.com/dowse/dowse/internal/d/diag"

// expression = assignment {"," assignment}
func (p *parser) expression() Expr {
	defer p.ascend(p.depth)
	x := p.assignment()
	for p.is(",") {
		p.descend()
		at := At{p.pos}
		p.next()
		x = &Binary{at, ",", x, p.assignment()}
	}
	return x
}

// assignment = conditional [("=" | "+=" | ...) assignment]
func (p *parser) assignment() Expr {
	defer p.ascend(p.descend())
	x := p.conditional()
	switch op, at := p.token.text, (At{p.pos}); op {
	case "=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=":
		p.next()
		return &Binary{at, op, x, p.assignment()}
	}
	return x
}

// conditional = binary ["?" expression ":" conditional]
func (p *parser) conditional() Expr {
	x := p.binary(1)
	at := At{p.pos}
	if !p.accept("?") {
		return x
	}
	defer p.ascend(p.descend())
	then := p.expression()
	p.expect(":")
	return &Conditional{at, x, then, p.conditional()}
}

// precedence is zero for what is not a binary operator.
func (p *parser) precedence() int {
	if p.kind != operator {
		return 0
	}
	switch p.token.text {
	case "||":
		return 1
	case "^^":
		return 2
	case "&&":
		return 3
	case "|":
		return 4
	case "^":
		return 5
	case "&":
		return 6
	case "==", "!=":
		return 7
	case "<", "<=", ">", ">=":
		return 8
	case "<<", ">>":
		return 9
	case "+", "-":
		return 10
	case "*", "/", "%":
		return 11
	}
	return 0
}

// binary = unary {operator unary}, for operators that bind at least as tightly as lowest
func (p *parser) binary(lowest int) Expr {
	defer p.ascend(p.depth)
	x := p.unary()
	for level := p.precedence(); level >= lowest; level = p.precedence() {
		p.descend()
		op, at := p.token.text, At{p.pos}
		p.next()
		x = &Binary{at, op, x, p.binary(level + 1)}
	}
	return x
}

// unary = prefix-operator unary | "sizeof" "(" type ")" | "(" type ")" unary | postfix
func (p *parser) unary() Expr {
	op, at := p.token.text, At{p.pos}
	switch op {
	case "++", "--", "&", "*", "+", "-", "~", "!", "stringof", "sizeof":
		defer p.ascend(p.descend())
		if p.next(); op == "sizeof" && p.parenthesizesType(true) {
			return &SizeofType{at, p.enclosedType("(", ")")}
		}
		return &Unary{At: at, Op: op, X: p.unary()}
	}
	if p.parenthesizesType(false) {
		defer p.ascend(p.descend())
		return &Cast{at, p.enclosedType("(", ")"), p.unary()}
	}
	return p.postfix(p.primary())
}

// parenthesizesType tells (type) from (expression). It asks whether a name is a type only when
// nothing else decides, since the answer may mean reading the kernel's types.
func (p *parser) parenthesizesType(afterSizeof bool) bool {
	if !p.is("(") {
		return false
	}
	first := p.peek(1)
	if first.kind != identifier || isKeyword(first.text) {
		return first.kind == identifier && isTypeKeyword(first.text)
	}
	switch second := p.peek(2); second.text {
	case "*":
		third := p.peek(3).text
		return third == ")" || isQualifier(third) || third == "*" && p.isType(first.text)
	case "[":
		return afterSizeof && p.isType(first.text)
	case ")":
		third := p.peek(3)
		switch {
		case afterSizeof, third.text == "+", third.text == "-", third.text == "*", third.text == "&", third.text == "++", third.text == "--":
			return p.isType(first.text)
		case third.kind == operator:
			return third.text == "(" || third.text == "!" || third.text == "~"
		}
		return third.kind == identifier || third.kind == literal
	default:
		return isQualifier(second.text)
	}
}

func (p *parser) isType(name string) bool {
	return p.typedefs[name] || p.config.IsType != nil && p.config.IsType(name)
}

func (p *parser) enclosedType(open, closing string) *Parameter {
	p.expect(open)
	t := p.typeName()
	p.expect(closing)
	return t
}

// postfix = primary {"[" arguments "]" | "(" [arguments] ")" | ("." | "->") name | "++" | "--"}
func (p *parser) postfix(x Expr) Expr {
	defer p.ascend(p.depth)
	for p.kind == operator {
		op, at := p.token.text, At{p.pos}
		switch op {
		case "[":
			p.next()
			x = &Index{at, x, p.arguments("]")}
		case "(":
			function, ok := x.(*Name)
			if !ok {
				diag.Fail(p.pos, "D_FUNC_IDENT", "only a function's name can be called")
			}
			call := &Call{At: function.At, Function: function.Name}
			p.calls[call.Function] = true
			if p.next(); !p.accept(")") {
				call.Args = p.arguments(")")
			}
			x = call
		case ".", "->":
			p.next()
			x = &Select{At{p.pos}, x, p.memberName(), op == "->"}
		case "++", "--":
			p.next()
			x = &Unary{at, op, x, true}
		default:
			return x
		}
		p.descend()
	}
	return x
}

// memberName allows keywords, since the kernel's structs are not written with D's in mind.
func (p *parser) memberName() string {
	if p.kind != identifier {
		p.expected("a name")
	}
	text := p.token.text
	p.next()
	return text
}

func (p *parser) arguments(closing string) []Expr {
	list := []Expr{p.assignment()}
	for p.accept(",") {
		list = append(list, p.assignment())
	}
	if !p.accept(closing) {
		p.expected("',' or '" + closing + "'")
	}
	return list
}

func (p *parser) primary() Expr {
	t, at := p.token, At{p.pos}
	switch {
	case t.kind == literal:
		p.next()
		return p.joinStrings(t.value)
	case t.kind == aggregationName:
		p.next()
		return &Aggregation{at, t.text[1:]}
	case p.accept("("):
		x := p.expression()
		p.expect(")")
		return x
	case p.accept("self"), p.accept("this"):
		if !p.accept("->") {
			diag.Fail(t.pos, "D_SYNTAX", "%s is followed by -> and a variable's name, as in %s->start", t.text, t.text)
		}
		return &Scoped{at, t.text, p.memberName()}
	case p.accept("offsetof"):
		x := &Offsetof{at, p.enclosedType("(", ","), p.memberName()}
		p.expect(")")
		return x
	case p.accept("xlate"):
		x := &Xlate{At: at, Type: p.enclosedType("<", ">")}
		p.expect("(")
		x.X = p.expression()
		p.expect(")")
		return x
	}
	return &Name{at, p.name("an expression")}
}

// joinStrings makes one constant of strings that stand side by side.
func (p *parser) joinStrings(x Expr) Expr {
	first, ok := x.(*String)
	if !ok {
		return x
	}
	joined := []byte(first.Value)
	for more, ok := p.value.(*String); ok; more, ok = p.value.(*String) {
		joined = append(joined, more.Value...)
		p.next()
	}
	return &String{first.At, string(joined)}
}
