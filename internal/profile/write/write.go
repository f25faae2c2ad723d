// Package write stores a profile in one of several formats, chosen by name or by extension.
package write

import (
	"fmt"
	"io"
	"strings"

	"github.com/dowse/dowse/internal/profile"
	"github.com/dowse/dowse/internal/profile/flame"
)

// Format is one way to store a profile.
type Format struct {
	Name      string
	Extension string
	MediaType string
	Graph     bool // it is drawn, and so can show a comparison
	// Write stores the profile. Formats that are not graphs ignore most of the options.
	Write func(io.Writer, *profile.Profile, flame.Options) error
}

var formats = []Format{
	{"svg", ".svg", "image/svg+xml", true, flame.SVG},
	{"html", ".html", "text/html; charset=utf-8", true, flame.HTML},
	{"pprof", ".pb.gz", "application/octet-stream", false, writePprof},
	{"folded", ".folded", "text/plain; charset=utf-8", false, writeFolded},
	{"speedscope", ".json", "application/json", false, writeSpeedscope},
}

// ByName finds a format by its name, such as "pprof".
func ByName(name string) (Format, error) {
	for _, format := range formats {
		if format.Name == name {
			return format, nil
		}
	}
	return Format{}, fmt.Errorf("unknown format %q; the formats are %s", name, Names())
}

// ByExtension finds the format that a file's name asks for.
func ByExtension(path string) (Format, error) {
	for _, format := range formats {
		if strings.HasSuffix(strings.ToLower(path), format.Extension) {
			return format, nil
		}
	}
	return Format{}, fmt.Errorf("cannot tell a format from the name %q; end it in one of %s",
		path, list(func(f Format) string { return f.Extension }))
}

// Names lists the formats' names, for help and messages.
func Names() string { return list(func(f Format) string { return f.Name }) }

func list(field func(Format) string) string {
	items := make([]string, len(formats))
	for i, format := range formats {
		items[i] = field(format)
	}
	return strings.Join(items, ", ")
}
