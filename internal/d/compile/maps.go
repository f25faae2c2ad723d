package compile

import (
	"fmt"
	"math/bits"
	"os"
	"slices"

	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/ir"
	"github.com/dowse/dowse/internal/d/layout"
	"github.com/dowse/dowse/internal/d/ring"
	"github.com/dowse/dowse/internal/engine"
	"github.com/dowse/dowse/internal/provider"
)

// maxStateSize is the largest single value that Linux 5.10 gives a map.
const maxStateSize = 4 << 20

// stateMap hands out the memory of layout.StateMap.
type stateMap struct {
	image     []byte
	constants map[string]int
	shared    map[string]span
	reach     int // how far the verifier must believe that the map goes
}

// span is a range of offsets.
type span struct{ start, size int }

func stateAt(offset int) ir.Addr { return ir.Addr{Map: layout.StateMap, Off: offset} }

func (s *stateMap) allocate(pos diag.Pos, size int) int {
	start := len(s.image)
	if size > maxStateSize/2-start {
		diag.Fail(pos, "D_LIMIT", "the script's global variables and constants need more than %d MB; use an associative array", maxStateSize/2>>20)
	}
	s.image = append(s.image, make([]byte, words(size))...)
	return start
}

func (s *stateMap) constant(pos diag.Pos, data []byte) ir.Addr {
	start, known := s.constants[string(data)]
	if !known {
		start = s.allocate(pos, len(data))
		copy(s.image[start:], data)
		s.constants[string(data)] = start
	}
	return stateAt(start)
}

// area returns at least size bytes, zero at first, that all code with the same purpose shares.
func (s *stateMap) area(pos diag.Pos, purpose string, size int) ir.Addr {
	if s.shared[purpose].size < size {
		s.shared[purpose] = span{s.allocate(pos, size), size}
	}
	return stateAt(s.shared[purpose].start)
}

// hash is a hash map that associative arrays or aggregations of one shape share, since a program
// may use only 64 maps. Each key starts with a number that tells its owners apart.
type hash struct {
	name               string
	table              bool // of aggregations, so there is one for each generation
	keySize, valueSize int
	entries            int // if it is not for the options to say
	busy               bool
}

// exactShapes is how many shapes of each kind get a map that fits; later ones share larger ones.
const exactShapes = 8

// shortKeyLimit is the longest key of kernels that lack engine.HasLongKeys.
const shortKeyLimit = 512

func nextPowerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

// hashFor returns a map with room for such keys and values, or nil if the kernel can have none.
func (c *compiler) hashFor(table bool, keySize, valueSize int) *hash {
	if keySize > shortKeyLimit && !c.Host.Has(engine.HasLongKeys) {
		return nil
	}
	shapes := 0
	for _, h := range c.hashes {
		if h.table == table && h.entries == 0 {
			if h.keySize == keySize && h.valueSize == valueSize {
				return h
			}
			shapes++
		}
	}
	if wide := nextPowerOfTwo(max(keySize, valueSize, 64)); shapes >= exactShapes && (keySize != wide || valueSize != widestValue(table, wide)) {
		return c.hashFor(table, wide, widestValue(table, wide))
	}
	h := &hash{name: fmt.Sprintf("array%d", len(c.hashes)), table: table, keySize: keySize, valueSize: valueSize}
	if table {
		h.name = fmt.Sprintf("table%d", len(c.hashes))
		c.Layout.Tables = append(c.Layout.Tables, layout.Table{Maps: [2]string{h.generation(0), h.generation(1)}, KeySize: keySize, ValueSize: valueSize})
	}
	c.hashes = append(c.hashes, h)
	return h
}

func widestValue(table bool, keySize int) int {
	if table {
		return 8 * layout.Stddev.Words()
	}
	return keySize
}

func (h *hash) generation(n int) string { return fmt.Sprintf("%s_%d", h.name, n) }

// namedHash returns a map of the run time's own, adding it on first use.
func (c *compiler) namedHash(name string, keySize, valueSize, entries int) ir.MapRef {
	for _, h := range c.hashes {
		if h.name == name {
			return ir.MapRef(name)
		}
	}
	c.hashes = append(c.hashes, &hash{name: name, keySize: keySize, valueSize: valueSize, entries: entries})
	return ir.MapRef(name)
}

// table returns a Shared map of the run time's own, adding it on first use.
func (c *compiler) table(name string, size int) ir.Addr {
	if !slices.ContainsFunc(c.Object.Maps, func(m engine.Map) bool { return m.Name == name }) {
		c.Object.Maps = append(c.Object.Maps, engine.Map{Name: name, Kind: engine.Shared, KeySize: 4, ValueSize: size, Entries: 1})
	}
	return ir.Addr{Map: name}
}

// Default sizes. The kernel clears a map when it is made, so size costs start-up time.
const (
	busyTableSize   = 2 << 20
	tableSizePerCPU = 256 << 10 // since each CPU has its own cell for a key
	quietTableSize  = 64 << 10
	streamRingSize  = 16 << 20
	spillRingSize   = 8 << 20
	quietRingSize   = 128 << 10
	maxMapSize      = 1 << 30

	entryOverhead = 64 // the kernel's, for each entry of a hash
	minEntries    = 4
)

func entriesIn(size, keySize, valueSize int) int {
	return max(min(size, maxMapSize)/(keySize+valueSize+entryOverhead), minEntries)
}

// ringPlan is how much traffic the ring must be ready for.
type ringPlan struct {
	ring.Ring
	floor int
	burst int // the bytes of one record from every clause
}

// planRing leaves the ring whole if only rare probes will use it.
func (c *compiler) planRing(sites []*provider.Site) {
	shards := c.Options.Rings
	if !slices.ContainsFunc(sites, func(site *provider.Site) bool { return !site.Rare }) {
		shards = 1
	}
	c.ring.Ring = ring.New(c.Host.Parallelism(), shards)
}

// ringSize is that of one shard. One busy thread may fill it, so it does not shrink as far as their number grows.
func (c *compiler) ringSize() int {
	size := c.Options.BufSize
	if size == 0 || c.Options.BufPolicy != "switch" { // then bufsize is what the consumer keeps
		size = max(size, quietRingSize, c.ring.floor/min(c.ring.Shards, 4), 16*c.ring.burst)
	}
	return nextPowerOfTwo(min(max(size, os.Getpagesize()), maxMapSize))
}

func (c *compiler) describeMaps(frameSize int) {
	add := func(m engine.Map) { c.Object.Maps = append(c.Object.Maps, m) }
	add(engine.Map{Name: layout.StateMap, Kind: engine.Shared, KeySize: 4, ValueSize: max(len(c.state.image), c.state.reach), Entries: 1, Initial: c.state.image})
	add(engine.Map{Name: layout.RingMap, Kind: engine.Ring, Entries: c.ringSize(), Shards: c.ring.Shards})
	if c.Layout.SlotsSize > 0 {
		add(engine.Map{Name: layout.SlotsMap, Kind: engine.Shared, KeySize: 4, ValueSize: 2 * c.Layout.CPUs * c.Layout.SlotsSize, Entries: 1})
	}
	if c.frames.used {
		add(engine.Map{Name: frameMap, Kind: engine.Array, KeySize: 4, ValueSize: roundUp(frameSize, cacheLine), Entries: framesPerCPU * c.Layout.CPUs})
	}
	for _, table := range c.ProbeTables {
		if table.rowSize > 0 {
			add(table.describe())
		}
		if table.byCookie && !c.Host.Has(engine.HasCookies) {
			c.cookies()
		}
	}
	if c.walker != nil {
		c.Walks = framesPerCPU * c.Layout.CPUs
		c.Object.Maps = append(c.Object.Maps, c.walker.Maps(c.Walks, c.UnwindSize(c.UserClauses))...)
	}
	if c.threads.used && c.hasTaskStorage() {
		add(engine.Map{Name: threadMap, Kind: engine.TaskStorage, KeySize: 4, ValueSize: c.threads.size})
	}
	for _, h := range c.hashes {
		m := engine.Map{Name: h.name, Kind: engine.Hash, KeySize: h.keySize, ValueSize: h.valueSize, Entries: h.entries}
		if !h.table {
			if m.Entries == 0 {
				m.Entries = entriesIn(c.Options.DynVarSize, h.keySize, h.valueSize)
			}
			add(m)
			continue
		}
		size := c.Options.AggSize
		if size == 0 && h.busy {
			size = max(busyTableSize, tableSizePerCPU*c.Host.Parallelism())
		} else if size == 0 {
			size = quietTableSize
		}
		for generation := range 2 {
			m.Name, m.Entries = h.generation(generation), entriesIn(size, h.keySize, h.valueSize)
			add(m)
		}
	}
}
