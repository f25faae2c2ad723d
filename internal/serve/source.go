package serve

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/d/syntax"
	"github.com/dowse/dowse/internal/printable"
	"github.com/dowse/dowse/internal/serve/metrics"
	"github.com/dowse/dowse/internal/tools"
	"github.com/dowse/dowse/internal/untrusted"
)

// Source is a script's text.
type Source struct {
	metrics.Script
	Path string // for messages
	Text string

	err error // why there is no text
}

// ToolSource is a ready-made tool as a script.
func ToolSource(tool *tools.Tool, settings tools.Settings) (Source, error) {
	source := Source{Script: metrics.Script{Name: tool.Name, Summary: tool.Summary, Keys: tool.Keys}, Path: tool.Name}
	switch {
	case tool.NeedsTarget() && !settings.HasTarget:
		return source, fmt.Errorf("%s needs a process; give one with -p", tool.Name)
	case tool.TakesFunctions() && settings.Functions == "":
		return source, fmt.Errorf("%s needs the functions to trace; give them as in --tool '%[1]s FUNCTIONS'", tool.Name)
	}
	var err error
	source.Text, err = tool.Script(settings)
	return source, err
}

func isScript(name string) bool {
	return strings.HasSuffix(name, ".d") && !strings.HasPrefix(name, ".")
}

// sources returns everything that should be running.
func (s *server) sources() ([]Source, error) {
	files, err := s.readFolder()
	all := slices.Concat(s.Fixed, files)
	for i, source := range all {
		if first := slices.IndexFunc(all, func(other Source) bool { return other.Name == source.Name }); first < i {
			all[i].Name, all[i].err = source.Name+".d", fmt.Errorf("%s has the name of another script or a --tool; rename it", source.Path)
		}
	}
	return append(all, s.profilerSource()...), err // last, so that it knows the names of the others' code
}

func (s *server) readFolder() (files []Source, err error) {
	if s.Folder == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(s.Folder)
	for _, entry := range entries {
		path := filepath.Join(s.Folder, entry.Name())
		if info, err := os.Stat(path); isScript(entry.Name()) && (err != nil || !info.IsDir()) {
			files = append(files, s.readSource(path))
		}
	}
	if err == nil && len(files) == 0 {
		s.Log.Warn("the folder has no scripts; their names must end in .d, and those in folders below it are not run", "folder", s.Folder)
	}
	return files, err
}

func (s *server) readSource(path string) Source {
	source := Source{Script: metrics.Script{Name: printable.Text(strings.TrimSuffix(filepath.Base(path), ".d"))}, Path: path}
	if source.Name == profilerName {
		source.Name, source.err = filepath.Base(path), errors.New("its name is kept for the profiler; rename the file")
		return source
	}
	file, err := untrusted.Open(path) // which a pipe cannot hang
	if err == nil {
		defer file.Close()
		source.Text, err = syntax.ReadSource(file)
	}
	if source.err = err; err != nil {
		return source
	}
	if tool := tools.Recognize(source.Name, source.Text); tool != nil {
		settings := s.Tools
		settings.FromFile = true
		source, err = ToolSource(tool, settings)
		source.Path, source.err = path, err
	}
	return source
}
