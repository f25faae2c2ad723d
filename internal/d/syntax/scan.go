package syntax

import (
	"strings"
	"unicode/utf8"

	"github.com/dowse/dowse/internal/d/diag"
)

type tokenKind int

const (
	endOfFile tokenKind = iota
	identifier
	aggregationName
	literal // an *Int or a *String
	operator
	endOfPredicate
)

type token struct {
	kind  tokenKind
	text  string
	value Expr
	pos   diag.Pos
	start cursor
}

// cursor is a place in the text that scanning can go back to.
type cursor struct {
	offset    int
	lineStart int
	line      int
	file      string
}

type scanner struct {
	cursor
	text   string
	config Config

	pragmas       []Node
	directivesEnd int // those before this offset have been acted on
	lineText      string
	lineTextStart int
}

func (s *scanner) position() diag.Pos {
	if s.lineText == "" || s.lineTextStart != s.lineStart {
		s.lineText, _, _ = strings.Cut(s.text[s.lineStart:], "\n")
		s.lineTextStart = s.lineStart
	}
	return diag.Pos{File: s.file, Line: s.line, Column: s.offset - s.lineStart + 1, Text: s.lineText}
}

func (s *scanner) rest() string { return s.text[s.offset:] }

func (s *scanner) advance(n int) {
	passed := s.text[s.offset : s.offset+n]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		s.line += strings.Count(passed, "\n")
		s.lineStart = s.offset + last + 1
	}
	s.offset += n
}

// take consumes the bytes for which accept holds.
func (s *scanner) take(accept func(byte) bool) string {
	start := s.offset
	for s.offset < len(s.text) && accept(s.text[s.offset]) {
		s.offset++
	}
	return s.text[start:s.offset]
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isLetter(c byte) bool   { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' }
func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) }
func isNameByte(c byte) bool { return isWordByte(c) || c == '`' }
func notNewline(c byte) bool { return c != '\n' }

const noBreakSpace = "\u00a0" // what indentation often is when copied from a web page

// skipSpace passes white space, comments and directives.
func (s *scanner) skipSpace() {
	for s.offset < len(s.text) {
		rest := s.rest()
		switch {
		case strings.IndexByte(" \t\n\r\f\v", rest[0]) >= 0:
			s.advance(1)
		case strings.HasPrefix(rest, "\\\n"), strings.HasPrefix(rest, noBreakSpace):
			s.advance(2)
		case strings.HasPrefix(rest, "//"):
			s.take(notNewline)
		case strings.HasPrefix(rest, "/*"):
			end := strings.Index(rest[2:], "*/")
			if end < 0 {
				diag.Fail(s.position(), "D_SYNTAX", "this comment never ends; close it with */")
			}
			s.advance(end + 4)
		case rest[0] == '#' && strings.TrimLeft(s.text[s.lineStart:s.offset], " \t\f\v"+noBreakSpace) == "":
			s.directive()
		default:
			return
		}
	}
}

// operators are ordered so that the longest matches first.
var operators = []string{
	"<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "^^",
	"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
}

func (s *scanner) scan() token {
	s.skipSpace()
	t := token{pos: s.position(), start: s.cursor}
	rest := s.rest()
	switch {
	case rest == "":
		return t
	case isDigit(rest[0]):
		t.kind, t.value = literal, s.number()
	case rest[0] == '"':
		t.kind, t.value = literal, s.stringConstant()
	case rest[0] == '\'':
		t.kind, t.value = literal, s.characterConstant()
	case rest[0] == '$':
		return s.macro(t)
	case rest[0] == '@':
		s.offset++
		s.take(isWordByte)
		t.kind = aggregationName
	case isNameByte(rest[0]):
		t.kind, t.text = identifier, standardSpelling(s.take(isNameByte))
		return t
	case rest[0] == '/' && s.endsPredicate():
		s.offset++
		t.kind = endOfPredicate
	default:
		s.offset += s.operatorLength()
		t.kind = operator
	}
	t.text = s.text[t.start.offset:s.offset]
	return t
}

// endsPredicate tells the slash that closes a predicate from division, by what follows it.
func (s *scanner) endsPredicate() bool {
	slash := s.cursor
	s.offset++
	s.skipSpace()
	ends := s.rest() == "" || strings.IndexByte("{;/", s.rest()[0]) >= 0
	s.cursor = slash
	return ends
}

func (s *scanner) operatorLength() int {
	rest := s.rest()
	for _, op := range operators {
		if op[0] == rest[0] && strings.HasPrefix(rest, op) {
			return len(op)
		}
	}
	if strings.IndexByte("+-*/%&|^~!<>=?:;,.(){}[]", rest[0]) < 0 {
		s.strayCharacter()
	}
	return 1
}

func (s *scanner) strayCharacter() {
	r, _ := utf8.DecodeRuneInString(s.rest())
	switch r {
	case '“', '”', '„':
		diag.Fail(s.position(), "D_SYNTAX", `%c is a curly quote, as web pages and word processors write them; use a plain "`, r)
	case '‘', '’':
		diag.Fail(s.position(), "D_SYNTAX", "%c is a curly quote, as web pages and word processors write them; use a plain '", r)
	case '–', '—', '−':
		diag.Fail(s.position(), "D_SYNTAX", "%c is a typographic dash; use a plain -", r)
	case 0:
		diag.Fail(s.position(), "D_SYNTAX", "there is a NUL byte here; a script is plain text, so save it as UTF-8")
	case '#':
		diag.Fail(s.position(), "D_SYNTAX", "# starts a directive only at the start of a line; comments are /* ... */ or // ...")
	}
	diag.Fail(s.position(), "D_SYNTAX", "the character %+q has no meaning in D", r)
}
