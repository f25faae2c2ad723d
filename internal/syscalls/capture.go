package syscalls

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	// Most paths are short, and a record is as large as the longest that it could hold.
	shortPath   = 248
	longestPath = 4096

	// native is the D for a program whose structures are laid out as this package expects.
	native = "self->is_64_bit"
)

// capture is one clause, which copies a piece of memory. If it faults, only that piece is missing.
// Its strings are D.
type capture struct {
	part            int
	address, length string // with no length, it is most; with no address, there is only first
	most            int
	isText          bool
	text            string // if set, the piece is this string, and nothing is copied in
	// guard is nonzero while the call has this piece. By default it is the argument.
	guard, when string
	inArray     bool   // the clause serves any argument, and self->array_index says which
	first, also string // statements before and after the copy

	atReturn  bool
	onFailure bool // at the return, even if the call failed
	retry     bool // if it faults at the entry, by the return the kernel has paged it in
	retryIf   string
}

// place is an argument of a call.
type place struct {
	*Options
	index int
	out   bool
}

// register is the argument some places after this one.
func (p place) register(after int) string { return fmt.Sprint("self->arg", p.index+after) }

// length is how much of a buffer holds data.
func (p place) length() string {
	if p.out {
		return lesser("arg0", p.register(1))
	}
	return p.register(1)
}

// bit stands in self->read for a part that was read at the entry.
func (p place) bit(part int) int { return 1 << (2*p.index + part) }

func unread(bit int) string { return fmt.Sprintf("!(self->read & %#x)", bit) }

func lesser(a, b string) string { return fmt.Sprintf("lesser[%s, %s]", a, b) }

func userWord(ctype, address string) string {
	return fmt.Sprintf("*(%s *)copyin(%s, sizeof (%[1]s))", ctype, address)
}

func (p place) bytes(address, length string, most int) capture {
	return capture{address: address, length: length, most: most, atReturn: p.out, retry: !p.out}
}

func (p place) object(size int) capture {
	c := p.bytes(p.register(0), "", size)
	c.when = native
	return c
}

func (p place) path() []capture {
	short := p.bytes(p.register(0), "", shortPath)
	short.isText = true
	long := short
	long.part, long.most, long.when = second, longestPath, fmt.Sprintf("strlen(copyinstr(%s, %d)) == %d", short.address, shortPath+1, shortPath)
	return []capture{short, long}
}

func (p place) descriptor() []capture {
	if !p.Paths {
		return nil
	}
	fd := fmt.Sprint("arg", p.index%resultIndex)
	return []capture{{part: second, guard: fmt.Sprintf("traced && is_open[%s]", fd), text: fmt.Sprintf("path_of[%s]", fd), atReturn: p.out}}
}

// array notes where an array is, for the clauses that read its elements.
func (p place) array(address, count string) capture {
	return capture{when: native, atReturn: p.out, first: fmt.Sprintf("self->count = %s;\nself->array = %s;\nself->array_index = %d;", count, address, p.index)}
}

func element(n int) string { return userWord("uint64_t", fmt.Sprint("self->array + ", 8*n)) }

func (p place) vectors(address, count string) []capture {
	all := []capture{p.array(address, count), {
		part: vector, inArray: true, guard: "self->array", address: "self->array", length: fmt.Sprint(iovecSize, " * ", lesser("self->count", fmt.Sprint(mostVectors))),
		most: iovecSize * mostVectors, atReturn: p.out,
	}}
	for n := range mostVectors {
		data := capture{part: firstEntry + n, inArray: true, guard: fmt.Sprint("self->count > ", n), address: element(2 * n), length: element(2*n + 1), most: p.StringLimit, atReturn: p.out}
		if p.out {
			data.length = lesser(data.length, "arg0")
		}
		all = append(all, data)
	}
	return all
}

// clauses returns the text after the probes of the clause at the entry and of that at the return.
// Either may be empty.
func (c capture) clauses(p place) (entry, exit string) {
	guard := cmp.Or(c.guard, p.register(0))
	body := c.body(fmt.Sprint(p.index))
	if c.inArray {
		body = c.body("self->array_index")
	}
	switch bit := p.bit(c.part); {
	case c.onFailure:
		return "", clause(body, guard, c.when)
	case c.atReturn:
		return "", clause(body, "!errno", guard, c.when)
	case c.retry:
		return clause(fmt.Sprintf("%s\nself->read |= %#x;", body, bit), guard, c.when), clause(body, guard, unread(bit), c.retryIf, c.when)
	}
	return clause(body, guard, c.when), ""
}

func (c capture) body(argument string) string {
	label := fmt.Sprintf("tid, self->serial, %s, %d", argument, c.part)
	lines := []string{c.first}
	switch {
	case c.text != "":
		lines = append(lines, fmt.Sprintf("printf(%q, %s, %s);", textFormat, label, c.text))
	case c.address == "":
	case c.isText:
		lines = append(lines, fmt.Sprintf("printf(%q, %s, copyinstr(%s, %d));", textFormat, label, c.address, c.most+1))
	case c.length == "":
		lines = append(lines, fmt.Sprintf("printf(%q, %s);", memoryFormat, label), fmt.Sprintf("tracemem(copyin(%s, %d), %[2]d);", c.address, c.most))
	default:
		lines = append(lines, fmt.Sprintf("this->size = %s;", lesser(c.length, fmt.Sprint(c.most))),
			fmt.Sprintf("this->bytes = alloca(%d);", max(c.most, 1)), fmt.Sprintf("copyinto(%s, this->size, this->bytes);", c.address),
			fmt.Sprintf("printf(%q, %s);", memoryFormat, label), fmt.Sprintf("tracemem(this->bytes, %d, this->size);", max(c.most, 1)))
	}
	return strings.TrimSpace(strings.Join(append(lines, c.also), "\n"))
}

func clause(body string, conditions ...string) string {
	predicate := strings.Join(slices.DeleteFunc(conditions, func(c string) bool { return c == "" }), " && ")
	return fmt.Sprintf("/%s/\n{\n\t%s\n}\n", predicate, strings.ReplaceAll(body, "\n", "\n\t"))
}
