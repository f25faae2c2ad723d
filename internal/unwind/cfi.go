package unwind

import "bytes"

// DW_CFA_ instructions. The first three keep an operand in their low six bits.
const (
	cfaAdvance = 0x40
	cfaOffset  = 0x80
	cfaRestore = 0xc0

	cfaNop             = 0x00
	cfaSetLocation     = 0x01
	cfaAdvance1        = 0x02
	cfaAdvance2        = 0x03
	cfaAdvance4        = 0x04
	cfaOffsetExtended  = 0x05
	cfaRestoreExtended = 0x06
	cfaUndefined       = 0x07
	cfaSameValue       = 0x08
	cfaRegister        = 0x09
	cfaRemember        = 0x0a
	cfaRecall          = 0x0b
	cfaDefine          = 0x0c
	cfaDefineRegister  = 0x0d
	cfaDefineOffset    = 0x0e
	cfaDefineExpr      = 0x0f
	cfaExpression      = 0x10
	cfaOffsetSigned    = 0x11
	cfaDefineSigned    = 0x12
	cfaDefineOffsetSig = 0x13
	cfaValueOffset     = 0x14
	cfaValueOffsetSig  = 0x15
	cfaValueExpression = 0x16
	cfaNegateRAWithPC  = 0x2c
	cfaNegateRAState   = 0x2d
	cfaArgsSize        = 0x2e
	cfaOffsetNegative  = 0x2f
)

// DW_OP_ operations.
const (
	opDeref      = 0x06
	opAnd        = 0x1a
	opPlus       = 0x22
	opPlusConst  = 0x23
	opShiftLeft  = 0x24
	opAtLeast    = 0x2a
	opLiteral0   = 0x30
	opRegister0  = 0x70 // DW_OP_breg0
	amd64PCIndex = 16
)

// saved is where DWARF says that a caller's register is.
type saved struct {
	how      how
	register uint64
	offset   int64
}

type how uint8

const (
	savedNowhere how = iota // it still has the caller's value
	savedUndefined
	savedAtCFA
	savedAtRegister
	savedInRegister
	savedSomehow
)

// frameState is one row of DWARF's table, with only the columns that a Rule has.
type frameState struct {
	kind                  Kind
	register              uint64
	offset                int64
	returns, frame, spare saved
}

// machine runs call frame instructions.
type machine struct {
	*cie
	state      frameState
	remembered []frameState
	location   uint64
	emit       func(uint64, Rule)
	ignored    saved
}

func (m *machine) column(state *frameState, register uint64) *saved {
	switch register {
	case m.returnColumn:
		return &state.returns
	case uint64(m.arch.FP):
		return &state.frame
	case uint64(m.arch.Spare):
		return &state.spare
	}
	return &m.ignored
}

func (m *machine) save(register uint64, where saved) { *m.column(&m.state, register) = where }

func (m *machine) restore(register uint64) { m.save(register, *m.column(&m.initial, register)) }

func (m *machine) moveTo(location uint64) {
	m.emit(m.location, m.rule())
	m.location = location
}

func (m *machine) run(program cursor) {
	for len(program.data) > 0 {
		op := program.byte()
		switch operand := uint64(op & 0x3f); op & 0xc0 {
		case cfaAdvance:
			m.moveTo(m.location + operand*m.codeUnit)
		case cfaOffset:
			m.save(operand, saved{how: savedAtCFA, offset: int64(program.uleb()) * m.dataUnit})
		case cfaRestore:
			m.restore(operand)
		default:
			if !m.control(op, &program) && !m.defineCFA(op, &program) && !m.defineRegister(op, &program) {
				program.fail()
			}
		}
	}
	if program.failed {
		m.state = frameState{}
	}
	m.emit(m.location, m.rule())
}

func (m *machine) control(op byte, p *cursor) (done bool) {
	const maxRemembered = 64
	switch n := len(m.remembered); {
	case op == cfaNop || op == cfaNegateRAState || op == cfaNegateRAWithPC: // every return address is stripped of its signature
	case op == cfaArgsSize:
		p.uleb()
	case op == cfaSetLocation:
		m.moveTo(p.pointer(m.encoding))
	case op == cfaAdvance1 || op == cfaAdvance2 || op == cfaAdvance4:
		m.moveTo(m.location + p.unsigned(1<<(op-cfaAdvance1))*m.codeUnit)
	case op == cfaRemember && n < maxRemembered:
		m.remembered = append(m.remembered, m.state)
	case op == cfaRecall && n > 0:
		m.state, m.remembered = m.remembered[n-1], m.remembered[:n-1]
	default:
		return false
	}
	return true
}

func (m *machine) defineCFA(op byte, p *cursor) (done bool) {
	switch s := &m.state; op {
	case cfaDefine:
		s.kind, s.register, s.offset = Direct, p.uleb(), int64(p.uleb())
	case cfaDefineSigned:
		s.kind, s.register, s.offset = Direct, p.uleb(), p.sleb()*m.dataUnit
	case cfaDefineRegister:
		if s.register = p.uleb(); s.kind != Direct {
			s.kind = Unsupported
		}
	case cfaDefineOffset:
		s.offset = int64(p.uleb())
	case cfaDefineOffsetSig:
		s.offset = p.sleb() * m.dataUnit
	case cfaDefineExpr:
		s.kind, s.register, s.offset = recogniseCFA(p.take(p.uleb()))
	default:
		return false
	}
	return true
}

func (m *machine) defineRegister(op byte, p *cursor) (done bool) {
	register, where := p.uleb(), saved{how: savedSomehow}
	switch op {
	case cfaOffsetExtended:
		where = saved{how: savedAtCFA, offset: int64(p.uleb()) * m.dataUnit}
	case cfaOffsetSigned:
		where = saved{how: savedAtCFA, offset: p.sleb() * m.dataUnit}
	case cfaOffsetNegative:
		where = saved{how: savedAtCFA, offset: -int64(p.uleb()) * m.dataUnit}
	case cfaRestoreExtended:
		where = *m.column(&m.initial, register)
	case cfaUndefined:
		where.how = savedUndefined
	case cfaSameValue:
		where.how = savedNowhere
	case cfaRegister:
		where = saved{how: savedInRegister, register: p.uleb()}
	case cfaExpression:
		expression := p.take(p.uleb())
		if base, offset := registerPlusOffset(&expression); !expression.failed && len(expression.data) == 0 {
			where = saved{savedAtRegister, base, offset}
		}
	case cfaValueOffset, cfaValueOffsetSig:
		p.uleb()
	case cfaValueExpression:
		p.take(p.uleb())
	default:
		return false
	}
	m.save(register, where)
	return true
}

func registerPlusOffset(expression *cursor) (register uint64, offset int64) {
	if register = uint64(expression.byte() - opRegister0); register >= generalRegisters {
		expression.fail()
	}
	return register, expression.sleb()
}

// recogniseCFA knows the few expressions that linkers, compilers and OpenSSL write.
func recogniseCFA(expression cursor) (Kind, uint64, int64) {
	register, offset := registerPlusOffset(&expression)
	switch rest := expression.data; {
	case bytes.Equal(rest, []byte{opDeref}):
		return Indirect, register, offset
	case bytes.Equal(rest, []byte{opDeref, opPlusConst, 8}):
		return IndirectPlus8, register, offset
	case offset == 8 && len(rest) == 9 &&
		bytes.HasPrefix(rest, []byte{opRegister0 + amd64PCIndex, 0, opLiteral0 + 15, opAnd}) &&
		bytes.HasSuffix(rest, []byte{opAtLeast, opLiteral0 + 3, opShiftLeft, opPlus}):
		return PLT, register, int64(rest[4] - opLiteral0)
	}
	return Unsupported, 0, 0
}

func (m *machine) rule() Rule {
	s := &m.state
	if s.returns.how == savedUndefined {
		return Rule{Kind: Root}
	}
	rule := Rule{Kind: s.kind, Register: uint8(s.register), Offset: int32(s.offset), Return: s.place(s.returns), Frame: s.place(s.frame), Spare: s.place(s.spare)}
	if rule.Return == unchanged && m.returnColumn == uint64(m.arch.Link) {
		rule.Return = inRegister(m.arch.Link)
	}
	if s.kind == Unknown || s.kind == Unsupported || s.register >= generalRegisters || int64(rule.Offset) != s.offset || rule.Return.Mode() == NotSaved {
		return Rule{Kind: Unsupported}
	}
	return rule
}

func (s *frameState) place(where saved) Place {
	switch {
	case where.how == savedNowhere:
		return unchanged
	case where.how == savedAtCFA:
		if p := inMemory(AtCFA, where.offset); p != lost || s.kind != Direct {
			return p
		}
		return inMemory(AtRegister, s.offset+where.offset) // at the bottom of a huge frame
	case where.how == savedAtRegister && where.register == s.register:
		return inMemory(AtRegister, where.offset)
	case where.how == savedInRegister && where.register < generalRegisters:
		return inRegister(uint8(where.register))
	}
	return lost
}
