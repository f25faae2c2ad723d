package read

import (
	"bytes"
	"math"
	"strconv"
)

// parseCount reads a number that is not negative, with or without a fraction and exponent.
func parseCount(field []byte) (float64, bool) {
	if len(field) == 0 || !isDigit(field[0]) && field[0] != '.' {
		return 0, false
	}
	const exactDigits = 15 // that a float64 always holds
	if len(field) <= exactDigits && allDigits(field) {
		n := int64(0)
		for _, c := range field {
			n = n*10 + int64(c-'0')
		}
		return float64(n), true
	}
	if bytes.ContainsAny(field, "xX_") {
		return 0, false
	}
	value, err := strconv.ParseFloat(string(field), 64)
	return value, err == nil && value <= math.MaxUint64
}

// cutCount splits a line before the number that ends it.
func cutCount(line []byte) (rest []byte, count float64, ok bool) {
	line = trimEnd(line)
	at := len(line)
	for at > 0 && !isSpace(line[at-1]) {
		at--
	}
	count, ok = parseCount(line[at:])
	return trimEnd(line[:at]), count, ok && at > 0
}

func trimEnd(line []byte) []byte {
	for len(line) > 0 && isSpace(line[len(line)-1]) {
		line = line[:len(line)-1]
	}
	return line
}

// indentOf counts leading columns, a tab as eight.
func indentOf(line []byte) int {
	columns := 0
	for _, c := range line {
		switch c {
		case ' ':
			columns++
		case '\t':
			columns += 8
		default:
			return columns
		}
	}
	return columns
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isHex(c byte) bool   { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

func allDigits[S string | []byte](s S) bool { return all(s, isDigit) }
func allHex[S string | []byte](s S) bool    { return all(s, isHex) }

func all[S string | []byte](s S, is func(byte) bool) bool {
	for i := range len(s) {
		if !is(s[i]) {
			return false
		}
	}
	return len(s) > 0
}
