package complete

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/dowse/dowse/internal/option"
)

// Option completes the NAME[=VALUE] of -x. A name that takes a value ends in =, and its help follows a tab.
func Option(word string) (candidates []string) {
	name, value, hasValue := strings.Cut(word, "=")
	for _, o := range option.All() {
		switch {
		case hasValue && o.Name == name:
			for _, choice := range values(o, value) {
				candidates = append(candidates, name+"="+choice)
			}
		case hasValue || !strings.HasPrefix(o.Name, name) || o.Help == option.NoEffect:
		case o.Value == "":
			candidates = append(candidates, o.Name+"\t"+o.Help)
		default:
			candidates = append(candidates, o.Name+"=\t"+o.Help)
		}
	}
	return candidates
}

func values(o option.Option, start string) []string {
	switch {
	case strings.Contains(o.Value, "|"):
		return Among(strings.Split(o.Value, "|"), start)
	case o.Value == "file" || o.Value == "folder":
		return paths(start)
	}
	return nil
}

// paths is for a file's name in the middle of a word, where not every shell looks for one.
func paths(start string) (found []string) {
	folder, name := filepath.Split(start)
	entries, _ := os.ReadDir(cmp.Or(folder, "."))
	for _, entry := range entries {
		if path := folder + entry.Name(); strings.HasPrefix(entry.Name(), name) && isPlain(entry.Name()) {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				path += "/"
			}
			found = append(found, path)
		}
	}
	return found
}

// Among returns the words that begin with start.
func Among(words []string, start string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.HasPrefix(word, start) })
}

// isPlain keeps a name that someone else chose from acting on the shell or the terminal.
func isPlain(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune("'\"`$!\\", r) })
}
