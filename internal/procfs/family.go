package procfs

import (
	"os"
	"slices"
	"strconv"
)

// Family returns some processes, and after them all their descendants.
func Family(roots ...int) []int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc") // other systems have none
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if s, exists := ReadStat(pid); exists {
				children[s.Parent] = append(children[s.Parent], pid)
			}
		}
	}
	family := slices.Clone(roots)
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
		delete(children, family[i])
	}
	return family
}
