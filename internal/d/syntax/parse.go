package syntax

import (
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/d/diag"
)

// MaxNesting is how deep expressions, statements and declarations may go. Each operator of a
// chain such as a + b + c counts as a level.
const MaxNesting = 1000

// Config is what a text needs from outside itself. Its functions may be nil. Their errors may be
// a *diag.Error, to give a tag.
type Config struct {
	Name string
	// Macro returns the text of $name, or with asString of $$name.
	Macro func(name string, asString bool) (string, error)
	// Pragma hears of each pragma before any later text is scanned.
	Pragma func(*Pragma) error
	// IsType is asked about a name that the text itself does not declare as a type.
	IsType func(name string) bool
}

type parser struct {
	scanner
	token
	typedefs map[string]bool
	calls    map[string]bool
	depth    int
}

// Parse parses a script. Its error is a *diag.Error.
func Parse(text string, config Config) (file *File, err error) {
	defer diag.Catch(&err)
	p := &parser{typedefs: map[string]bool{}, calls: map[string]bool{}}
	p.scanner = scanner{cursor: cursor{line: 1, file: config.Name}, text: text, config: config}
	file = &File{Name: config.Name, Calls: p.calls}
	for {
		p.skipSpace()
		file.Items, p.pragmas = append(file.Items, p.pragmas...), nil
		switch {
		case p.rest() == "":
			return file, nil
		case p.rest()[0] == ';':
			p.offset++
		case p.startsDeclaration():
			p.next()
			if item := p.topLevelDeclaration(); item != nil {
				file.Items = append(file.Items, item)
			}
		default:
			file.Items = append(file.Items, p.clause())
		}
	}
}

// ParseExpression parses a text that is one expression.
func ParseExpression(text string, config Config) (x Expr, err error) {
	defer diag.Catch(&err)
	p := &parser{typedefs: map[string]bool{}, calls: map[string]bool{}}
	p.scanner = scanner{cursor: cursor{line: 1, file: config.Name}, text: text, config: config}
	p.next()
	if x = p.expression(); p.kind != endOfFile {
		p.expected("the end")
	}
	return x, nil
}

// Between items there is no current token, since a probe description is not made of tokens.
// So each item's parser stops with its last token current.

func (p *parser) next() { p.token = p.scan() }

func (p *parser) is(text string) bool {
	return p.token.text == text && (p.kind == operator || p.kind == identifier)
}

func (p *parser) accept(text string) bool {
	found := p.is(text)
	if found {
		p.next()
	}
	return found
}

func (p *parser) require(text string) {
	if !p.is(text) {
		p.expected("'" + text + "'")
	}
}

func (p *parser) expect(text string) {
	p.require(text)
	p.next()
}

func (p *parser) expected(what string) {
	found := "'" + p.token.text + "'"
	if p.kind == endOfFile {
		found = "the end of the script"
	}
	diag.Fail(p.pos, "D_SYNTAX", "expected %s, but found %s", what, found)
}

func (p *parser) isName() bool { return p.kind == identifier && !isKeyword(p.token.text) }

func (p *parser) name(what string) string {
	if !p.isName() {
		p.expected(what)
	}
	text := p.token.text
	p.next()
	return text
}

// peek returns the nth token after the current one.
func (p *parser) peek(n int) token {
	saved := p.cursor
	var t token
	for range n {
		t = p.scan()
	}
	p.cursor = saved
	return t
}

// descend counts a level of nesting. Callers restore the depth that it returns.
func (p *parser) descend() (restore int) {
	if p.depth++; p.depth > MaxNesting {
		diag.Fail(p.pos, "D_LIMIT", "this is nested more than %d deep; split it, using this-> variables", MaxNesting)
	}
	return p.depth - 1
}

func (p *parser) ascend(depth int) { p.depth = depth }

func isDescriptionByte(c byte) bool {
	return isNameByte(c) || strings.IndexByte(`-+.:*?![]\<>=^~$`, c) >= 0
}

// startsDeclaration tells "pid_t *p;" from "tick-1s" by the first word and what follows it.
func (p *parser) startsDeclaration() bool {
	saved := p.cursor
	defer func() { p.cursor = saved }()
	word := p.take(isNameByte)
	if word == "" {
		return false
	}
	p.take(func(c byte) bool { return c == '*' })
	if isKeyword(standardSpelling(word)) || isAnnotation(word) {
		return !strings.ContainsAny(p.take(isDescriptionByte), ":")
	}
	if p.take(isDescriptionByte) != "" {
		return false
	}
	p.skipSpace()
	if p.take(func(c byte) bool { return c == '*' || c == ' ' }); p.take(isNameByte) == "" {
		return p.typedefs[word]
	}
	p.skipSpace()
	return p.rest() == "" || strings.IndexByte("{/:", p.rest()[0]) < 0
}

// clause = description {"," description} ["/" expression "/"] ["{" statements "}"]
func (p *parser) clause() *Clause {
	clause := &Clause{At: At{p.position()}}
	for {
		p.skipSpace()
		description := Description{At: At{p.position()}}
		if description.Text = p.description(); description.Text == "" {
			p.next()
			p.expected("a probe description, such as BEGIN or syscall::read:entry")
		}
		clause.Descriptions = append(clause.Descriptions, description)
		if p.next(); !p.is(",") {
			break
		}
	}
	if p.accept("/") {
		clause.Predicate = p.expression()
		if p.kind != endOfPredicate {
			p.expected("'/' to end the predicate, then '{'")
		}
		p.next()
	}
	if p.kind == endOfFile {
		return clause
	}
	if !p.accept("{") {
		p.expected("'{', a /predicate/, or ',' and another probe description")
	}
	clause.Body = p.statements()
	return clause
}

// description scans one. The middle of it may be a path, or a name from Go or C++, whose other
// characters would elsewhere start a predicate.
func (p *parser) description() string {
	text := p.expanded(isDescriptionByte)
	for {
		word, _, _ := strings.Cut(p.rest()[:min(len(p.rest()), 4096)], ":")
		colons := strings.Count(text, ":")
		inMiddle := colons == 1 && strings.HasPrefix(strings.TrimLeft(text[strings.IndexByte(text, ':')+1:]+word, "."), "/") ||
			strings.HasPrefix(text, "pid") && (colons == 1 || colons == 2)
		if !inMiddle || word == "" || !strings.ContainsAny(word[:1], "/()@%") || strings.ContainsAny(word, " \t\n{") || word == p.rest() {
			return text
		}
		p.offset++
		text += word[:1] + p.expanded(isDescriptionByte)
	}
}

// statements = {[statement] ";"}, where the last ";" may be left out
func (p *parser) statements() []Statement {
	var list []Statement
	for !p.is("}") {
		if p.kind == endOfFile {
			p.expected("'}'")
		}
		if !p.accept(";") {
			list = append(list, p.statement())
		}
	}
	return list
}

// statement = expression ";" | "if" "(" expression ")" branch ["else" branch]
func (p *parser) statement() Statement {
	defer p.ascend(p.descend())
	at := At{p.pos}
	if p.accept("if") {
		p.expect("(")
		statement := &If{At: at, Condition: p.expression()}
		p.expect(")")
		if statement.Then = p.branch(); p.accept("else") {
			statement.Else = p.branch()
		}
		return statement
	}
	if p.kind == identifier && slices.Contains([]string{"for", "while", "do", "switch", "goto", "return", "break", "continue"}, p.token.text) {
		diag.Fail(p.pos, "D_SYNTAX", "D has no '%s': a probe must always finish; use predicates, if, or several clauses", p.token.text)
	}
	if p.kind == identifier && (isTypeKeyword(p.token.text) || p.is("typedef")) {
		diag.Fail(p.pos, "D_SYNTAX", "declarations go outside clauses; inside one, assigning to a name declares it")
	}
	expression := p.expression()
	if !p.is("}") {
		p.expect(";")
	}
	return expression
}

// branch = "{" statements "}" | statement
func (p *parser) branch() []Statement {
	if p.accept(";") {
		return nil
	}
	if !p.accept("{") {
		return []Statement{p.statement()}
	}
	list := p.statements()
	p.next()
	return list
}
