package etl

import (
	"github.com/dowse/dowse/internal/windows/damage"
	"github.com/dowse/dowse/internal/windows/etw"
)

// style is a family of record headers.
type style uint8

const (
	unknownStyle  style = iota
	kernelStyle         // SYSTEM_TRACE_HEADER, whole or compact
	perfInfoStyle       // PERFINFO_TRACE_HEADER, which has no thread
	classicStyle        // EVENT_TRACE_HEADER and EVENT_INSTANCE_GUID_HEADER
	manifestStyle       // EVENT_HEADER
	opaqueStyle         // only its size is known
)

type layout struct {
	style         style
	size, pointer uint8
}

// layouts is indexed by a header's third byte.
var layouts = [256]layout{
	1: {kernelStyle, 32, 4}, 2: {kernelStyle, 32, 8},
	3: {kernelStyle, 24, 4}, 4: {kernelStyle, 24, 8},
	10: {classicStyle, 48, 4}, 20: {classicStyle, 48, 8},
	11: {classicStyle, 72, 4}, 21: {classicStyle, 72, 8},
	12: {opaqueStyle, 8, 8}, 13: {opaqueStyle, 8, 8}, 14: {opaqueStyle, 8, 8}, 15: {opaqueStyle, 8, 8},
	16: {perfInfoStyle, 16, 4}, 17: {perfInfoStyle, 16, 8},
	18: {manifestStyle, 80, 4}, 19: {manifestStyle, 80, 8},
}

const longestHeader = 80

// Where fields are in a header: in all that have them, and then in each style.
const (
	threadAt, processAt, ticksAt, providerAt                           = 8, 12, 16, 24
	perfInfoTicksAt                                                    = 8
	kernelSizeAt, kernelKindAt                                         = 4, 6
	classicOpcodeAt, classicVersionAt                                  = 4, 6
	manifestFlagsAt, manifestIDAt, manifestVersionAt, manifestOpcodeAt = 4, 40, 42, 45
)

func layoutOf(data []byte) layout {
	const typed, message = 0xc0, 0x90
	switch {
	case data[3]&typed == typed:
		return layouts[data[2]]
	case data[3]&message == message: // from WPP
		return layout{opaqueStyle, 8, 8}
	}
	return layout{}
}

// ticks is the time in a whole header, if it has one.
func (l layout) ticks(header []byte) (int64, bool) {
	switch l.style {
	case perfInfoStyle:
		return int64(le.Uint64(header[perfInfoTicksAt:])), true
	case kernelStyle, classicStyle, manifestStyle:
		return int64(le.Uint64(header[ticksAt:])), true
	}
	return 0, false
}

// readRecord fills in r from the start of data, and returns the size of the record. One that has
// no time keeps that of the record before.
func readRecord(r *etw.Record, data []byte) (size int, err error) {
	l := layoutOf(data)
	start := int(l.size)
	if l.style == unknownStyle {
		return 0, damage.At(r.Offset, "no event begins with the bytes % x", data[:4])
	}
	if start > len(data) {
		return 0, damage.At(r.Offset, "an event's header runs past the end of its buffer")
	}
	if ticks, timed := l.ticks(data); timed {
		r.Ticks = ticks
	}
	r.Kind, r.Pointer, r.TID, r.PID = etw.Other, l.pointer, etw.Unknown, etw.Unknown
	if l.style != perfInfoStyle && l.style != opaqueStyle {
		r.TID, r.PID = le.Uint32(data[threadAt:]), le.Uint32(data[processAt:])
	}
	switch size = int(le.Uint16(data)); l.style {
	case kernelStyle, perfInfoStyle:
		r.Version, size, r.Kind = data[0], int(le.Uint16(data[kernelSizeAt:])), etw.Kind(le.Uint16(data[kernelKindAt:]))
		start += 8 * int(data[1]&7+data[1]>>7) // hardware counters, and an index of precise samples
	case classicStyle:
		r.Version, r.Kind = data[classicVersionAt], etw.KindOf(etw.ReadGUID(data[providerAt:]), 0, data[classicOpcodeAt])
	case manifestStyle:
		r.Version, r.Kind = data[manifestVersionAt], etw.KindOf(etw.ReadGUID(data[providerAt:]), le.Uint16(data[manifestIDAt:]), data[manifestOpcodeAt])
		start = skipExtensions(data, start)
	}
	if size < start || size > len(data) {
		return 0, damage.At(r.Offset, "an event cannot have %d bytes, with a header of %d and %d left in its buffer", size, start, len(data))
	}
	r.Data = data[start:size]
	return size, nil
}

// skipExtensions passes the chain of items, such as a stack, that may follow an EVENT_HEADER.
func skipExtensions(data []byte, at int) int {
	const moreAt, sizeAt, itemHeaderSize = 4, 6, 8
	for more := data[manifestFlagsAt]&1 != 0; more; {
		if at+itemHeaderSize > len(data) {
			return at + itemHeaderSize
		}
		more = data[at+moreAt]&1 != 0
		at += (itemHeaderSize + int(le.Uint16(data[at+sizeAt:])) + 7) &^ 7
	}
	return at
}
