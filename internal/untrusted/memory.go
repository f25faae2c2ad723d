package untrusted

import (
	"fmt"
	"math"
	"runtime/debug"
	"runtime/metrics"
)

// Afford refuses to take on more bytes once dowse holds its share of the machine. A limit on each
// table is no limit on their sum: a sparse file, or one more name for a file, costs its owner nothing.
func Afford(size uint64) error {
	const leastShare = 1 << 30
	share := uint64(debug.SetMemoryLimit(-1))
	if share == math.MaxInt64 {
		share = max(physicalMemory()/4, leastShare)
	}
	held := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	if metrics.Read(held); held[0].Value.Uint64()+size > share {
		return fmt.Errorf("dowse would hold more than %d MB; GOMEMLIMIT can allow more", share>>20)
	}
	return nil
}
