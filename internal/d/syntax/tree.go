// Package syntax turns D text into a tree, with positions. It knows nothing of types, beyond
// asking whether a name is one where C's grammar cannot tell.
package syntax

import "github.com/dowse/dowse/internal/d/diag"

// At is the position of a node.
type At struct{ Pos diag.Pos }

// Position returns where the node is: for an operation, its operator.
func (a At) Position() diag.Pos { return a.Pos }

// Node is anything with a position.
type Node interface{ Position() diag.Pos }

// File is one script, one -n argument or one library.
type File struct {
	Name  string
	Items []Node // *Clause, *Declaration, *Inline, *Translator, *Provider or *Pragma
	// Calls holds the name of each function that it calls anywhere.
	Calls map[string]bool
}

// Pragma is the words after "#pragma D".
type Pragma struct {
	At
	Words []string
}

// Clause is probe descriptions, a predicate and a body.
type Clause struct {
	At
	Descriptions []Description
	Predicate    Expr
	Body         []Statement
}

// Description is a probe description, with its macros expanded.
type Description struct {
	At
	Text string
}

// Statement is an Expr or an *If.
type Statement interface{ Node }

// If is an if statement. An "else if" is an Else of one *If.
type If struct {
	At
	Condition  Expr
	Then, Else []Statement
}

// Expr is an expression.
type Expr interface{ Node }

type (
	// Int is an integer or character constant.
	Int struct {
		At
		Value             uint64
		Unsigned, Decimal bool
		Longs             int
	}
	// String is a string constant.
	String struct {
		At
		Value string
	}
	// Name is an identifier, perhaps with a module and a backquote before it.
	Name struct {
		At
		Name string
	}
	// Scoped is self->Name or this->Name.
	Scoped struct {
		At
		Scope, Name string
	}
	// Aggregation is @Name.
	Aggregation struct {
		At
		Name string
	}
	// Unary is a prefix operator, sizeof and stringof among them, or with Postfix, ++ or --.
	Unary struct {
		At
		Op      string
		X       Expr
		Postfix bool
	}
	// Binary is an infix operator, assignments and the comma among them.
	Binary struct {
		At
		Op   string
		X, Y Expr
	}
	// Conditional is If ? Then : Else.
	Conditional struct {
		At
		If, Then, Else Expr
	}
	// Index is X[Keys].
	Index struct {
		At
		X    Expr
		Keys []Expr
	}
	// Call is Function(Args).
	Call struct {
		At
		Function string
		Args     []Expr
	}
	// Select is X.Name, or with Arrow, X->Name.
	Select struct {
		At
		X     Expr
		Name  string
		Arrow bool
	}
	// Cast is (Type)X.
	Cast struct {
		At
		Type *Parameter
		X    Expr
	}
	// SizeofType is sizeof (Type).
	SizeofType struct {
		At
		Type *Parameter
	}
	// Offsetof is offsetof(Type, Member).
	Offsetof struct {
		At
		Type   *Parameter
		Member string
	}
	// Xlate is xlate <Type> (X).
	Xlate struct {
		At
		Type *Parameter
		X    Expr
	}
)

// Declaration declares types, variables or members.
type Declaration struct {
	At
	Specifiers  Specifiers
	Declarators []Declarator
}

// Specifiers is what comes before the declarators, less the qualifiers, which mean nothing to D.
type Specifiers struct {
	Classes []string // self, this, typedef, extern and C's others
	Types   []Node   // *Keyword, *Name, *Composite or *Enum, as written
	Layout  Layout   // of all that it declares
}

// Keyword is one word of a built-in type.
type Keyword struct {
	At
	Word string
}

// Composite is a struct or union specifier.
type Composite struct {
	At
	Keyword, Tag string
	HasBody      bool
	Members      []*Declaration
	Layout       Layout
}

// Enum is an enum specifier.
type Enum struct {
	At
	Tag         string
	Enumerators []Enumerator
}

// Enumerator is one name in an enum. Value may be nil.
type Enumerator struct {
	At
	Name  string
	Value Expr
}

// Declarator is a name, which may be empty, and how its type derives from the specifiers.
type Declarator struct {
	At
	Name    string
	Derived []Derivation // applied in order to the specified type
	Bits    Expr         // the width of a bit-field
	Layout  Layout
}

// DerivationKind is a way of making one type from another.
type DerivationKind int

const (
	PointerTo DerivationKind = iota
	ArrayOf                  // with Len, or without
	KeyedBy                  // an associative array; Parameters are its keys
	FunctionOf
)

// Derivation is one *, [] or () of a declarator.
type Derivation struct {
	At
	Kind       DerivationKind
	Len        Expr
	Parameters []*Parameter
	Variadic   bool
}

// Parameter is specifiers and one declarator: a parameter, or the type in a cast.
type Parameter struct {
	Specifiers Specifiers
	Declarator
}

// Inline is a named expression.
type Inline struct {
	At
	Declared *Parameter
	Value    Expr
}

// Translator says how to compute the members of To from a value of From.
type Translator struct {
	At
	To, From *Parameter
	Members  []TranslatedMember
}

// TranslatedMember is one assignment in a translator.
type TranslatedMember struct {
	At
	Name  string
	Value Expr
}

// Provider declares an application's probes.
type Provider struct {
	At
	Name   string
	Probes []ProbeDeclaration
}

// ProbeDeclaration is one probe of a Provider, with its arguments before and after translation.
type ProbeDeclaration struct {
	At
	Name               string
	Native, Translated []*Parameter
}
